"""Round places for a published center's points, so that none of them is a submitted x."""

import numpy as np

from denshare.density import Floats


def on_lattice(points: Floats, spacings: Floats, submitted: Floats) -> Floats:
    """Moves each of `points` (k, d) to the middle of its cell, whose sides are powers of two up to `spacings`."""
    sides = 2.0 ** np.floor(np.log2(np.maximum(spacings, 16 * np.spacing(np.abs(points)))))
    sites: Floats = (np.floor(points / sides) + 0.5) * sides
    # Submitted values may be round too. A small irrational step leaves any grid and costs no accuracy.
    while (taken := np.isin(sites[:, 0], submitted[:, 0])).any():
        sites[taken, 0] += np.maximum(sides[taken, 0] / (16 * np.pi), np.spacing(np.abs(sites[taken, 0])))
    return sites
