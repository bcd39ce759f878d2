"""The ways in which a target may differ from an anchored density, and how likely each is before any pair is seen."""

from functools import cache
from typing import Literal

import numpy as np
from scipy.special import ndtri, softmax

from denshare.density import Floats
from denshare.density.warp import warped
from denshare.transfer.curve.tilting import log_slopes
from denshare.transfer.pairs.anchor import Anchor

Family = Literal["move", "skew", "kurtosis", "weights", "means", "spreads", "tilt", "ripple", "tail_tilt", "tail_ripple"]
Change = dict[Family, float]
"""The prior deviation of the coefficients in each family that changes at all."""

# With their prior weights. Round figures near those that did best on random shifts of common laws.
CHANGES: list[tuple[float, Change]] = [
    (0.08, {"move": 0.03}),
    (0.12, {"move": 0.3}),
    (0.04, {"move": 0.2, "tilt": 0.03, "ripple": 0.015, "tail_ripple": 0.04}),  # the error of a private center
    (0.12, {"move": 0.3, "skew": 0.02, "kurtosis": 0.006, "tail_tilt": 0.08}),
    (0.05, {"move": 0.03, "skew": 0.05, "kurtosis": 0.015}),
    (0.05, {"move": 0.1, "skew": 0.05, "kurtosis": 0.015, "tail_tilt": 0.2}),
    (0.04, {"move": 0.2, "skew": 0.05, "kurtosis": 0.015, "tail_ripple": 0.2}),
    (0.04, {"move": 0.2, "kurtosis": 0.04}),
    (0.03, {"move": 0.03, "tail_tilt": 0.5}),
    (0.08, {"move": 0.03, "weights": 0.5}),
    (0.06, {"move": 0.03, "weights": 0.3, "means": 0.25}),
    (0.10, {"move": 0.05, "weights": 0.3, "means": 0.25, "spreads": 0.12}),
    (0.08, {"move": 0.3, "weights": 0.3, "means": 0.25, "spreads": 0.12}),
    (0.06, {"move": 0.3, "tilt": 0.75}),
    (0.01, {"move": 0.3, "tilt": 0.5, "ripple": 0.4, "skew": 0.05, "weights": 0.5, "means": 0.4, "spreads": 0.3}),
    (0.002, {"move": 0.5, "tilt": 2, "ripple": 1.5, "spreads": 0.3}),
]

_TILT_LENGTH, _RIPPLE_LENGTH = 1.5, 0.6  # in spreads
_MOVABLE_TERMS = 8


def features(anchor: Anchor, points: Floats) -> dict[Family, Floats]:
    """What a unit of each coefficient adds to the log density at `points` (n, d), family by family, each (n, f)."""
    of_move, standard = anchor.log_slopes(points), anchor.standardised(points)
    # Far out, polynomials and waves of the plain coordinate would be wild.
    near, slopes = 3 * np.arcsinh(standard / 3), 1 / np.hypot(1, standard / 3)
    remoteness = np.mean(near**2, axis=1, keepdims=True)
    in_tails = 3 * remoteness / (6 + remoteness)
    tilt, ripple = _waves(near / _TILT_LENGTH), _waves(near / _RIPPLE_LENGTH)
    # Mass that flows at speed v along a column changes the log density by v times its downward slope, less dv/dx.
    downhill = of_move[:, : anchor.width] * np.exp(anchor.move[anchor.width :])
    of_terms = _term_slopes(anchor, points)
    return {
        "move": of_move,
        "skew": (near**2 - 1) * downhill - 2 * near * slopes,
        "kurtosis": (near**3 - 2 * near) * downhill - (3 * near**2 - 2) * slopes,
        "weights": of_terms[:, 0],
        "means": of_terms[:, 1 : 1 + anchor.width].reshape(len(points), -1),
        "spreads": of_terms[:, 1 + anchor.width :].reshape(len(points), -1),
        "tilt": tilt,
        "ripple": ripple,
        "tail_tilt": tilt * in_tails,
        "tail_ripple": ripple * in_tails,
    }


def _term_slopes(anchor: Anchor, points: Floats) -> Floats:
    """How the log density changes with each coordinate of the heaviest terms. Returns (n, c, k)."""
    terms, inner = anchor.part.terms, warped(anchor.part.warps, points)
    shares = softmax(terms.log_terms(inner) + np.log(terms.weights)[:, None], axis=0)
    heaviest = np.argsort(-terms.weights)[:_MOVABLE_TERMS]
    slopes: Floats = log_slopes(terms.take(heaviest), inner) * shares[heaviest, None]
    return slopes.T


def _waves(points: Floats) -> Floats:
    """Fourier features, whose sum is a Gaussian process of variance 1 that varies over a unit in every column."""
    frequencies = _frequencies(points.shape[1])
    phases = points @ frequencies.T
    return np.hstack([np.cos(phases), np.sin(phases)]) / len(frequencies) ** 0.5


@cache
def _frequencies(width: int) -> Floats:
    if width == 1:
        return np.asarray(ndtri(0.5 + (np.arange(12)[:, None] + 0.5) / 24))
    return np.random.default_rng(0).normal(scale=width**-0.5, size=(24, width))
