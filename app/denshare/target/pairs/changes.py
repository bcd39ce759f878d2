"""The ways in which a target may differ from an anchored density, and how likely each is before any pair is seen."""

from functools import cache
from typing import Literal

import numpy as np
from scipy.special import ndtri

from denshare.density import Floats
from denshare.density.warp import warped
from denshare.solver.curve.coordinates import log_slopes
from denshare.target.pairs.anchor import Anchor

Family = Literal["move", "skew", "kurtosis", "wings", "bumps", "weights", "means", "spreads", "tilt", "ripple", "tails"]
Change = dict[Family, float | Floats]
"""The prior deviation of the coefficients in each family that changes at all. An array repeats to fill its family."""
Changes = list[tuple[float, Change]]

# Tuned; benchmarks/pairs.py measures a change.
_BUMP_PLACES = np.array([-2.4, -1.8, -1.2, 1.2, 1.8, 2.4])  # in spreads, like the next three
_BUMP_WIDTH, _TILT_LENGTH, _RIPPLE_LENGTH = 0.6, 1.5, 0.6
_BUMP_MASS = 0.08
_MOVABLE_TERMS = 8

# With their prior weights: round figures near those that did best on random shifts of common laws.
CHANGES: Changes = [
    (0.07, {"move": 0.02}),
    (0.14, {"move": 0.25}),
    (0.04, {"move": 0.2, "tilt": 0.03, "ripple": 0.015, "tails": 0.02}),  # the error of a private center
    (0.10, {"move": 0.25, "skew": 0.025, "kurtosis": 0.005}),
    (0.05, {"move": 0.25, "skew": 0.05, "kurtosis": 0.015, "tails": 0.2}),
    (0.04, {"move": 0.03, "skew": 0.05, "kurtosis": 0.005}),
    (0.04, {"move": 0.1, "skew": 0.12, "kurtosis": 0.012, "wings": 0.4}),
    (0.04, {"move": 0.06, "kurtosis": 0.025}),
    (0.03, {"move": 0.15, "wings": 0.7}),
    (0.12, {"move": 0.02, "weights": 0.45}),
    (0.05, {"move": 0.03, "weights": 0.2, "means": 0.3}),
    (0.10, {"move": 0.06, "weights": 0.3, "means": 0.25, "spreads": 0.12}),
    (0.06, {"move": 0.25, "weights": 0.3, "means": 0.25, "spreads": 0.12}),
    (0.04, {"move": 0.25, "tilt": 0.5}),
    (0.01, {"move": 0.3, "tilt": 0.5, "ripple": 0.4, "skew": 0.05, "weights": 0.5, "means": 0.4, "spreads": 0.3}),
    (0.002, {"move": 0.5, "tilt": 2, "ripple": 1.5, "spreads": 0.3}),
]
CHANGES += [(0.012, {"move": 0.1, "bumps": place}) for place in np.eye(len(_BUMP_PLACES))]


def features(anchor: Anchor, points: Floats) -> dict[Family, Floats]:
    """What a unit of each coefficient adds to the log density at `points` (n, d), family by family, each (n, f)."""
    of_move, standard = anchor.log_slopes(points), anchor.standardised(points)
    # Far out, polynomials and waves of the plain coordinate would be wild.
    near, slopes = 3 * np.arcsinh(standard / 3), 1 / np.hypot(1, standard / 3)
    remoteness, tilt = np.mean(near**2, axis=1, keepdims=True), _waves(near / _TILT_LENGTH)
    # Mass that flows at speed v along a column changes the log density by v times its downward slope, less dv/dx.
    downhill = of_move[:, : anchor.width] * np.exp(anchor.move[anchor.width :])
    of_terms = _term_slopes(anchor, points)
    return {
        "move": of_move,
        "skew": _levelled((near**2 - 1) * downhill - 2 * near * slopes, 30),
        "kurtosis": _levelled((near**3 - 2 * near) * downhill - (3 * near**2 - 2) * slopes, 60),
        "wings": _levelled(np.logaddexp(0, 2 * np.hstack([standard, -standard]) - 3.6) ** 2 / 4, 5),
        "bumps": _bumps(standard),
        "weights": of_terms[:, 0],
        "means": _levelled(of_terms[:, 1 : 1 + anchor.width].reshape(len(points), -1), 6),
        "spreads": _levelled(of_terms[:, 1 + anchor.width :].reshape(len(points), -1), 12),
        "tilt": tilt,
        "ripple": _waves(near / _RIPPLE_LENGTH),
        "tails": tilt * 3 * remoteness / (6 + remoteness),
    }


def _levelled(values: Floats, ceiling: float) -> Floats:
    """A feature that grew without end would let a far tail outweigh the whole density."""
    return ceiling * np.tanh(values / ceiling)


def _bumps(standard: Floats) -> Floats:
    """The change that a small new mode makes to a normal curve, for each column and each place."""
    column = standard[:, :, None].clip(-10, 10)
    log_ratios = 0.5 * (column**2 - ((column - _BUMP_PLACES) / _BUMP_WIDTH) ** 2)
    changes: Floats = np.log1p(_BUMP_MASS / _BUMP_WIDTH * np.exp(log_ratios))
    return changes.reshape(len(standard), -1)


def _term_slopes(anchor: Anchor, points: Floats) -> Floats:
    """How the log density changes with each coordinate of the heaviest terms. Returns (n, c, k)."""
    terms, inner = anchor.part.terms, warped(anchor.part.warps, points)
    heaviest = np.argsort(-terms.weights)[:_MOVABLE_TERMS]
    slopes: Floats = log_slopes(terms.take(heaviest), inner) * terms.responsibilities(inner)[heaviest, None]
    return slopes.T


def _waves(points: Floats) -> Floats:
    """Fourier features, whose sum is a Gaussian process of variance 1 that varies over a unit in every column."""
    frequencies = _frequencies(points.shape[1])
    phases = points @ frequencies.T
    waves: Floats = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(len(frequencies))
    return waves


@cache
def _frequencies(width: int) -> Floats:
    if width == 1:
        return np.asarray(ndtri(0.5 + (np.arange(12)[:, None] + 0.5) / 24))
    return np.random.default_rng(0).normal(scale=width**-0.5, size=(24, width))
