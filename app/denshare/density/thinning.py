"""A sum of too many mirror images, as one of fewer: the heavy ones stay, and some light ones stand for the others."""

import numpy as np

from denshare.density.terms import Floats, Indices

_FEWEST_A_TERM = 2.1


def thinned(shares: Floats, owners: Indices, weights: Floats, most: int) -> tuple[Indices, Floats]:
    """Which images to keep, and their new shares, by Fearnhead and Clifford's resampling at fixed places.

    `owners` (m,), which rise, are the images' terms, and `shares` (m,) their parts of those. The terms have `weights`
    (k,). About `most` images are kept, and more if that is what it takes to keep the whole mass of every term.

    >>> thinned(np.array([0.7, 0.1, 0.1, 0.05, 0.05]), np.zeros(5, dtype=int), np.ones(1), most=3)
    (array([0, 1, 3]), array([0.7 , 0.15, 0.15]))
    """
    most = max(most, int(_FEWEST_A_TERM * len(weights)) + 1)
    if len(shares) <= most:
        return np.arange(len(shares)), shares
    masses = np.bincount(owners, shares, len(weights))
    # Half of the room is divided evenly, since a light term may be all that there is at a far point.
    claims = shares / masses[owners] * (weights / weights.sum() + 1 / len(weights))[owners]
    rising = np.sort(claims)
    # With the heaviest few kept for certain, the others divide the room that is left. The lowest such level fills it.
    levels = rising.cumsum()[-most:] / np.arange(1, most + 1)
    chances = np.minimum(claims / levels.min(), 1)
    kept = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
    owners, shares = owners[kept], shares[kept] / chances[kept]
    return kept, shares * masses[owners] / np.bincount(owners, shares)[owners]
