"""A sample in one set of coordinates, with the EM steps that fit all of its folds at once.

Shapes: b fits (one per fold and last the one on all rows, or just one for a large sample), k terms, n rows, d columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from denshare.density import Floats, Indices, Part, Terms, Warp
from denshare.density.terms import LOG_2PI, blocks, log_sum_exp
from denshare.density.warp import log_jacobian, warped
from denshare.target.joint.sample import Sample

_MIRROR_REACH = 3.0  # in spreads; a bound farther from a row than this adds little to its density
_MAX_MIRRORS = 8
_FARTHEST = 1e4  # in spreads; squares of larger coordinates would drown the other rows in rounding
_THINNEST = 1e-8
_TINY = 1e-300
_ABSENT = -1e30  # the log weight of a mirror image that is only padding

# Tuned; benchmarks/speed/bounded.py times a change.
_FEWEST_IN_A_ROUND = 4000  # rows
_GROWTH = 3


@dataclass(frozen=True, eq=False)
class Fits:
    """Mixtures: `weights` (b, k), `means` (b, k, d) and `covariances` (b, k, d, d)."""

    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def repeated(cls, terms: Terms, count: int) -> Self:
        return cls(*(np.repeat(array[None], count, 0) for array in (terms.weights, terms.means, terms.covariances)))

    def terms(self, fit: int) -> Terms:
        return Terms(self.weights[fit], self.means[fit], self.covariances[fit])

    def moments(self) -> tuple[Floats, Floats]:
        """Each mixture's mean (b, d) and covariance (b, d, d)."""
        mean = np.einsum("bk,bkd->bd", self.weights, self.means)
        offsets = self.means - mean[:, None]
        return mean, np.einsum("bk,bkij->bij", self.weights, self.covariances + outer(offsets, offsets))


@dataclass(frozen=True, eq=False)
class Sums:
    """Over the rows that each term accounts for: the sums of 1 (b, k), x (b, k, d) and xx' (b, k, d, d)."""

    counts: Floats
    firsts: Floats
    seconds: Floats

    def scatter(self, means: Floats) -> Floats:
        """The sum of outer products about `means`."""
        cross = outer(self.firsts, means)
        return self.seconds - cross - cross.mT + self.counts[..., None, None] * outer(means, means)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A density fitted to all rows, and each scored row's log density under such a fit that never saw it."""

    part: Part
    held_out: Floats
    frame: "Frame"
    fits: Fits


class Frame:
    """The sample after `warps`, standardised."""

    def __init__(self, sample: Sample, warps: tuple[Warp, ...]) -> None:
        self._warps, self._scored = warps, sample.scored
        below, self._middle, above = warped(warps, sample.middle + np.outer([-1, 0, 1], sample.spread))
        self._spread = np.maximum((above - below) / 2, 16 * np.spacing(np.abs(self._middle)))
        standard = (warped(warps, sample.x) - self._middle) / self._spread
        self.points = np.clip(standard, -_FARTHEST, _FARTHEST)
        self.size, self.width = self.points.shape
        self._in_reach = (standard == self.points).all(axis=1)
        self.training, self._folds = sample.training, sample.folds
        if sample.is_large:
            self.training, self._folds = np.ones((1, self.size)), np.zeros_like(sample.folds)
            self.training[:, sample.scored] = 0
        self._dealt = np.flatnonzero(self.training[-1])
        if self.size > _FEWEST_IN_A_ROUND:
            np.random.default_rng(0).shuffle(self._dealt)

        self._log_jacobian = log_jacobian(warps, sample.x) - np.log(self._spread).sum()
        self._stray = np.where(self._in_reach, sample.stray_level - self._log_jacobian, 0)
        self._floor = np.diag((sample.steps / sample.spread) ** 2 / 12)
        box = sample.box.warped(warps).moved(-self._middle / self._spread, 1 / self._spread)
        self._images, present = box.nearest_images(self.points, _MIRROR_REACH, _MAX_MIRRORS)
        self._log_present = np.where(present, 0, _ABSENT)
        self._pairs = np.triu_indices(self.width)
        self._all_features = self._features(self._dealt) if self.size <= _FEWEST_IN_A_ROUND else None

    def start_from(self, terms: Terms) -> Fits:
        """Terms in the warped units, as the same fit for every fold."""
        return Fits.repeated(terms.moved(-self._middle / self._spread, 1 / self._spread), len(self.training))

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The count (b,), mean (b, d) and covariance (b, d, d) of each fit's rows, leaving out wild ones."""
        seen = (self.training * (np.abs(self.points).max(axis=1) < 10))[:, None]
        sums = Sums(seen.sum(axis=-1), seen @ self.points, ((seen * self.points.T) @ self.points)[:, None])
        counts = sums.counts + _THINNEST
        means = sums.firsts / counts[..., None]
        return counts[:, 0], means[:, 0], self.floored(sums.scatter(means) / counts[..., None, None])[:, 0]

    def floored(self, covariances: Floats) -> Floats:
        """Covariances that can be factorised, and are no thinner than the recording step can show."""
        identity = np.eye(self.width)
        variances = covariances * identity
        return np.asarray(covariances + np.maximum(self._floor - variances, 0) + _THINNEST * (identity + variances))

    def expect(self, fits: Fits, rounds_left: int = 0) -> Sums:
        """The E step: shares each fit's rows, and their mirror images, among its terms.

        Later rounds undo most of an early one's error. So it takes a batch of the rows, the smaller the more are left.
        """
        count = min(max(len(self._dealt) // _GROWTH**rounds_left, _FEWEST_IN_A_ROUND), len(self._dealt))
        batch, totals = self._dealt.take(rounds_left * count + np.arange(count), mode="wrap"), np.zeros(1)
        for rows, features, logs in self._log_joints(fits, batch):
            top = np.maximum(logs.max(axis=(1, 2)), self._stray[rows])
            logs -= top[:, None, None]
            shares = np.exp(logs.clip(-200, 0, out=logs), out=logs)  # the cut spares exp its slow underflow
            whole = shares.sum(axis=(1, 2)) + np.exp(self._stray[rows] - top)
            shares *= (self.training[:, rows] * self._in_reach[rows] / whole)[:, None, None]
            totals = totals + shares.reshape(fits.weights.size, -1) @ features.T
        totals = totals.reshape(*fits.weights.shape, -1) * (len(self._dealt) / count)
        seconds, (first, second) = np.empty_like(fits.covariances, order="C"), self._pairs
        seconds[..., first, second] = seconds[..., second, first] = totals[..., 2 + self.width :]
        return Sums(totals[..., 1], totals[..., 2 : 2 + self.width], seconds)

    def candidate(self, fits: Fits) -> Candidate:
        held_out = self._log_jacobian.copy()
        for rows, _, logs in self._log_joints(fits, self._scored):
            own = logs[self._folds[rows], :, :, np.arange(len(rows))]
            held_out[rows] += log_sum_exp(own.reshape(len(rows), -1), axis=1)
        part = Part(self._warps, fits.terms(-1).moved(self._middle, self._spread))
        return Candidate(part, np.where(self._in_reach, held_out, -np.inf)[self._scored], self, fits)

    def _features(self, rows: Indices) -> Floats:
        """Of each image: its log weight, 1, its coordinates and their products. Returns (features, images, rows)."""
        features = np.empty((2 + self.width + len(self._pairs[0]), self._images.shape[2], len(rows)))
        images, end = features[2 : 2 + self.width], 2 + self.width
        features[0], features[1], images[:] = self._log_present[rows].T, 1, self._images[rows].transpose(1, 2, 0)
        for column, own in enumerate(images):
            np.multiply(own, images[column:], out=features[end : (end := end + self.width - column)])
        return features

    def _log_joints(self, fits: Fits, batch: Indices) -> Iterator[tuple[Indices, Floats, Floats]]:
        """Runs of rows, the features of their images, and log(weight x term) at those, (b, k, images, rows)."""
        precisions, volumes = inverse_and_volume(fits.covariances)
        pulls, (first, second) = np.matvec(precisions, fits.means), self._pairs
        constants = np.log(fits.weights + _TINY) - (volumes + self.width * LOG_2PI + np.vecdot(pulls, fits.means)) / 2
        quadratic = precisions[..., first, second] / np.where(first == second, -2, -1)
        leading = np.stack([np.ones_like(constants), constants], axis=-1)
        coefficients = np.concatenate([leading, pulls, quadratic], axis=-1).reshape(constants.size, -1)
        images = self._log_present.shape[1]
        for run in blocks(len(batch), max(coefficients.shape) * images, at_least=128):
            rows = batch[run]
            features = self._features(rows) if self._all_features is None else self._all_features[..., run]
            features = features.reshape(len(features), -1)
            yield rows, features, (coefficients @ features).reshape(*constants.shape, images, -1)


def outer(left: Floats, right: Floats) -> Floats:
    return left[..., :, None] * right[..., None, :]


def inverse(matrices: Floats) -> Floats:
    return inverse_and_volume(matrices)[0]


def inverse_and_volume(matrices: Floats) -> tuple[Floats, Floats]:
    """Of positive definite matrices (..., d, d): their inverses and log determinants.

    It sweeps one column at a time across all of them, since LAPACK would be called once for each.
    """
    width = matrices.shape[-1]
    swept = matrices.reshape(-1, width, width).transpose(1, 2, 0).copy()
    pivots = np.empty(swept.shape[1:])
    for column in range(width):
        pivots[column] = swept[column, column]
        slopes = swept[column] / pivots[column]
        swept -= swept[column][:, None] * slopes
        swept[column] = swept[:, column] = slopes
        swept[column, column] = -1 / pivots[column]
    inverses = np.negative(swept.transpose(2, 0, 1), order="C").reshape(matrices.shape)
    return inverses, np.log(np.abs(pivots)).sum(axis=0).reshape(matrices.shape[:-2])
