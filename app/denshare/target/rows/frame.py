"""A sample in one set of coordinates, with the EM steps that fit all of its folds at once.

Shapes: b fits (one per fold, and last the one on all rows), k terms, n rows, d columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density import Floats, Part, Terms, Warp
from denshare.density.terms import LOG_2PI, blocks, log_sum_exp
from denshare.density.warp import log_jacobian, warped
from denshare.target.rows.sample import Sample

_MIRROR_REACH = 3.0  # in spreads; a bound farther from a row than this adds little to its density
_MAX_MIRRORS = 8
_FARTHEST = 1e4  # in spreads; squares of larger coordinates would drown the other rows in rounding
_THINNEST = 1e-8
_TINY = 1e-300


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
    """A density fitted to all rows, and each row's log density under the same fit made without its fold."""

    part: Part
    held_out: Floats
    frame: "Frame"
    fits: Fits


class Frame:
    """The sample after `warps`, standardised."""

    def __init__(self, sample: Sample, warps: tuple[Warp, ...]) -> None:
        self._warps, self._folds = warps, sample.folds
        below, self._middle, above = warped(warps, sample.middle + np.outer([-1, 0, 1], sample.spread))
        self._spread = np.maximum((above - below) / 2, 16 * np.spacing(np.abs(self._middle)))
        standard = (warped(warps, sample.x) - self._middle) / self._spread
        self.points = np.clip(standard, -_FARTHEST, _FARTHEST)
        self.size, self.width = self.points.shape
        self._in_reach = (standard == self.points).all(axis=1)
        self.training = sample.training

        self._log_jacobian = log_jacobian(warps, sample.x) - np.log(self._spread).sum()
        self._stray = np.where(self._in_reach, sample.stray_level - self._log_jacobian, 0)
        self._floor = np.diag((sample.steps / sample.spread) ** 2 / 12)
        box = sample.box.warped(warps).moved(-self._middle / self._spread, 1 / self._spread)
        images, present = box.nearest_images(self.points, _MIRROR_REACH, _MAX_MIRRORS)
        self._log_present = np.where(present, 0, -np.inf)
        squares = outer(images, images).reshape(*images.shape[:2], -1)
        self._features = np.concatenate([np.ones_like(images[..., :1]), images, squares], axis=-1)

    def start_from(self, terms: Terms) -> Fits:
        """Terms in the warped units, as the same fit for every fold."""
        return Fits.repeated(terms.moved(-self._middle / self._spread, 1 / self._spread), len(self.training))

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The count (b,), mean (b, d) and covariance (b, d, d) of each fit's rows, leaving out wild ones."""
        tame = np.abs(self.points).max(axis=1) < 10
        sums = self._sums((self.training * tame)[:, None] @ self._features[0])
        counts = sums.counts + _THINNEST
        means = sums.firsts / counts[..., None]
        return counts[:, 0], means[:, 0], self.floored(sums.scatter(means) / counts[..., None, None])[:, 0]

    def floored(self, covariances: Floats) -> Floats:
        """Covariances that can be factorised, and are no thinner than the recording step can show."""
        identity = np.eye(self.width)
        variances = covariances * identity
        return np.asarray(covariances + np.maximum(self._floor - variances, 0) + _THINNEST * (identity + variances))

    def expect(self, fits: Fits) -> Sums:
        """The E step: shares each fit's rows, and their mirror images, among its terms."""
        totals = np.zeros((fits.weights.size, self._features.shape[-1]))
        for rows, features, logs in self._log_joints(fits):
            top = np.maximum(logs.max(axis=(1, 2)), self._stray[rows])
            logs -= top[:, None, None]
            shares = np.exp(logs.clip(-200, 0, out=logs), out=logs)  # the cut spares exp its slow underflow
            whole = shares.sum(axis=(1, 2)) + np.exp(self._stray[rows] - top)
            shares *= (self.training[:, rows] * self._in_reach[rows] / whole)[:, None, None]
            totals += shares.reshape(len(totals), -1) @ features
        return self._sums(totals.reshape(*fits.weights.shape, -1))

    def candidate(self, fits: Fits) -> Candidate:
        held_out = self._log_jacobian.copy()
        for rows, _, logs in self._log_joints(fits):
            folds = self._folds[rows]
            held_out[rows] += log_sum_exp(logs[folds, :, :, np.arange(len(folds))].reshape(len(folds), -1), axis=1)
        terms = fits.terms(-1).moved(self._middle, self._spread)
        return Candidate(Part(self._warps, terms), np.where(self._in_reach, held_out, -np.inf), self, fits)

    def _sums(self, totals: Floats) -> Sums:
        """From the totals of the features, (b, k, features)."""
        counts, firsts, seconds = np.split(totals, [1, 1 + self.width], axis=-1)
        return Sums(counts[..., 0], firsts, seconds.reshape(*firsts.shape, self.width))

    def _log_joints(self, fits: Fits) -> Iterator[tuple[slice, Floats, Floats]]:
        """Runs of rows, the features of their images, and log(weight x term) at those, (b, k, images, rows)."""
        precisions = inverse(fits.covariances)
        pulls = np.matvec(precisions, fits.means)
        volumes = np.linalg.slogdet(fits.covariances).logabsdet + self.width * LOG_2PI
        constants = np.log(fits.weights + _TINY) - 0.5 * (volumes + np.vecdot(pulls, fits.means))
        quadratic = -0.5 * precisions.reshape(*constants.shape, -1)
        coefficients = np.concatenate([constants[..., None], pulls, quadratic], axis=-1).reshape(constants.size, -1)
        images = len(self._features)
        for rows in blocks(self.size, constants.size * images, at_least=128):
            features = self._features[:, rows].reshape(-1, coefficients.shape[1])
            logs = (coefficients @ features.T).reshape(*constants.shape, images, -1)
            logs += self._log_present[:, rows]
            yield rows, features, logs


def outer(left: Floats, right: Floats) -> Floats:
    return left[..., :, None] * right[..., None, :]


def inverse(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrices), dtype=float)
