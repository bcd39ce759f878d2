"""The Gaussian kernel of height 1, and the coordinates in which the companions use it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from denshare.density import Floats
from denshare.density.robust import median_and_spread
from denshare.density.terms import blocks


def gaussian(left: Floats, right: Floats, width: float) -> Floats:
    """exp(-|x - z|^2 / (2 width^2)) for each x of `left` (n, d) and z of `right` (m, d). Returns (n, m)."""
    values: Floats = cdist(left, right, "sqeuclidean")
    values *= -0.5 / width**2
    return np.exp(values, out=values)


def gaussian_sum(x: Floats, points: Floats, weights: Floats, width: float) -> Floats:
    """`gaussian(x, points, width) @ weights`, without holding the whole matrix."""
    sums = np.empty((len(x), *weights.shape[1:]))
    for block in blocks(len(x), len(points), at_least=32):
        sums[block] = gaussian(x[block], points, width) @ weights
    return sums


@dataclass(frozen=True, eq=False)
class Scaling:
    """Columns less their median, over a spread that a heavy tail does not inflate."""

    middle: Floats
    spread: Floats

    @classmethod
    def of(cls, rows: Floats) -> Self:
        middle, spread = median_and_spread(rows)
        spread = np.where(spread > 0, spread, rows.std(axis=0))
        return cls(middle, np.where(spread > 0, spread, 1.0))

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.middle) / self.spread
