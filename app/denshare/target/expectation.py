"""What is expected of a column's bias before its own results are seen.

A panel's columns share a size of their shifts and one of their stretches. Those two are mostly the same, so the shifts,
which a few results show well, also tell how far to believe in a stretch.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from denshare.density import Floats
from denshare.density.laws import normal_density
from denshare.target import priors
from denshare.target.reference import Reference

_SIZES = 1.6 ** np.arange(-6, 7)  # over the usual one
_LEAST_TO_VERIFY = 0.2
_OFFSET_SHARES = np.array([0, 0.5, 1])  # of a shift


class Expectation(NamedTuple):
    none: float
    """The chance of no bias, where the target differs as a subpopulation does."""
    sizes: Floats
    """Otherwise, the chance of each size of shift and of stretch."""

    @classmethod
    def usual(cls) -> Self:
        each = softmax(-((np.log(_SIZES) / priors.SIZE_DEVIATION) ** 2) / 2)
        return cls(priors.UNBIASED, priors.SAME_SIZE * np.diag(each) + (1 - priors.SAME_SIZE) * np.outer(each, each))

    @classmethod
    def open_minded(cls) -> Self:
        """For a verification, which must not presume that a bias is small."""
        each = (_SIZES > _LEAST_TO_VERIFY) / np.sum(_SIZES > _LEAST_TO_VERIFY)
        return cls(0.01, np.outer(each, each))

    @classmethod
    def from_others(cls, evidence: Floats) -> list[Self]:
        """For each column, given the others' log `evidence` for each pair of sizes."""
        none, sizes = cls.usual()
        return [cls(none, softmax(np.log(sizes) + evidence.sum(axis=0) - own)) for own in evidence]


class BiasPrior(NamedTuple):
    """Densities over a grid of shifts and stretches."""

    of_shifts: Floats  # (sizes, shifts)
    of_stretches: Floats  # (sizes, shifts, stretches)
    vague: Floats  # (shifts, stretches)

    @classmethod
    def of(cls, reference: Reference, shown: tuple[float, float], shifts: Floats, stretches: Floats) -> Self:
        """An analyser errs by a factor, by an offset or by both. On a logarithmic scale an offset also stretches.

        With a small chance the center says nothing, and the bias is near what the results have `shown`.
        """
        middles = reference.warp.inverse(np.median(reference.medians) + reference.spread * np.append(0, shifts))
        log_slopes = reference.warp.log_slope(middles.clip(-1e100, 1e100))
        by_offset = _OFFSET_SHARES[:, None, None] * np.clip(log_slopes[1:] - log_slopes[0], -9, 9)[:, None]
        variation = priors.USUAL_VARIATION  # it means nothing for a column that may be negative
        if reference.warp.scale and middles[0] > 0:
            variation = np.clip(reference.spread / np.exp(log_slopes[0]) / middles[0], *priors.VARIATIONS)
        usual_shift = priors.SHIFT * (variation / priors.USUAL_VARIATION) ** priors.BY_VARIATION
        of_shifts = student_shares(shifts, usual_shift * _SIZES) / np.gradient(shifts)
        of_stretches = student_shares(stretches - by_offset, priors.STRETCH * _SIZES) / np.gradient(stretches)
        vague = np.outer(
            _normal(shifts - shown[0], priors.VAGUE_SHIFT * max(np.exp(shown[1]), 1)),
            _normal(stretches - shown[1], priors.VAGUE_STRETCH),
        )
        share = 1 if reference.is_bell else priors.ANY_BIAS
        return cls((1 - share) * of_shifts, of_stretches.mean(axis=1), share * vague + 1e-300)

    def logs(self, sizes: Floats) -> Floats:
        """Under the chances of the `sizes`."""
        return np.asarray(np.log(np.einsum("ts,tsb->sb", sizes.T @ self.of_shifts, self.of_stretches) + self.vague))

    def summed(self, table: Floats) -> Floats:
        """With a `table` over the grid, for each size of shift and of stretch."""
        return np.asarray(self.of_shifts @ np.vecdot(self.of_stretches, table).T + np.sum(self.vague * table))


def student_shares(points: Floats, scales: Floats) -> Floats:
    """With three degrees of freedom, in the cell about each of some rising `points`: (scales, ..., points).

    Densities at the points would not do: a law that is narrower than a cell would count several times over.
    The closed form is many times quicker than scipy's `stdtr`.
    """
    padded = np.pad(points, [(0, 0)] * (points.ndim - 1) + [(1, 1)], "reflect", reflect_type="odd")
    edges = np.multiply.outer(1 / scales / np.sqrt(3), (padded[..., 1:] + padded[..., :-1]) / 2).clip(-1e100, 1e100)
    return np.asarray(np.diff(np.arctan(edges) + edges / (1 + edges**2)).clip(1e-300) / np.pi)


def _normal(values: Floats, deviation: float) -> Floats:
    return normal_density(values / deviation) / deviation
