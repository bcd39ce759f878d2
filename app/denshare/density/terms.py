"""A weighted sum of Gaussian terms on the whole space."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

LOG_2PI = float(np.log(2 * np.pi))
_BLOCK_VALUES = 65_536  # half a megabyte, so that a block's passes stay in the cache


def blocks(length: int, values_each: int, at_least: int = 1) -> Iterator[slice]:
    """Cuts `length` items, each of which needs `values_each` numbers of scratch space, into small runs."""
    step = max(at_least, _BLOCK_VALUES // max(1, values_each))
    return (slice(start, start + step) for start in range(0, length, step))


def log_sum_exp(logs: Floats, axis: int = 0) -> Floats:
    """As scipy's `logsumexp`, whose generality costs several times the sum itself."""
    top = np.maximum(logs.max(axis=axis, keepdims=True), np.finfo(float).min)
    with np.errstate(divide="ignore"):
        total: Floats = np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)
    return total


@dataclass(frozen=True, eq=False)
class Terms:
    """`weights` (k,), `means` (k, d) and `covariances` (k, d, d). The weights need not sum to 1.

    >>> normal = Terms(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    >>> np.exp(normal.logpdf(np.zeros((1, 1)))).round(4)
    array([0.3989])
    """

    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def kernels(cls, points: Floats, covariance: Floats) -> Self:
        """Equal terms at `points` (k, d) that share one `covariance` (d, d)."""
        count, width = points.shape
        return cls(np.full(count, 1 / count), points, np.broadcast_to(covariance, (count, width, width)))

    @classmethod
    def joined(cls, groups: Sequence["Terms"]) -> Self:
        return cls(
            np.concatenate([group.weights for group in groups]),
            np.concatenate([group.means for group in groups]),
            np.concatenate([group.covariances for group in groups]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int:
        return int(self.means.shape[1])

    @property
    def mass(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def deviations(self) -> Floats:
        """Each term's standard deviation in each column, (k, d)."""
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))

    @property
    def are_upright(self) -> NDArray[np.bool_]:
        """Whether each term's columns are independent."""
        return np.asarray(np.count_nonzero(self.covariances, axis=(1, 2)) == self.width)

    def take(self, which: Indices | NDArray[np.bool_]) -> "Terms":
        return Terms(self.weights[which], self.means[which], self.covariances[which])

    def with_weights(self, weights: Floats) -> "Terms":
        return replace(self, weights=weights)

    def with_mass(self, mass: float) -> "Terms":
        return self.with_weights(self.weights * (mass / self.mass))

    def moved(self, shift: ArrayLike, scale: ArrayLike) -> "Terms":
        """The law of `scale * x + shift`, column by column."""
        factors = np.broadcast_to(np.asarray(scale, dtype=float), self.width)
        means = self.means * factors + np.asarray(shift, dtype=float)
        return Terms(self.weights, means, self.covariances * np.outer(factors, factors))

    def widened(self, factors: Floats | float) -> "Terms":
        """Each term scaled about its own mean, by one factor or by (k, d) of them. A negative one flips it."""
        each = np.broadcast_to(factors, self.means.shape)
        return replace(self, covariances=self.covariances * each[:, :, None] * each[:, None, :])

    def marginal(self, columns: Sequence[int]) -> "Terms":
        kept = list(columns)
        return Terms(self.weights, self.means[:, kept], self.covariances[:, kept][:, :, kept])

    def moments(self) -> tuple[Floats, Floats]:
        """The mean (d,) and covariance (d, d) of the whole."""
        shares = self.weights / self.mass
        mean = shares @ self.means
        offsets = self.means - mean
        return mean, np.tensordot(shares, self.covariances, 1) + (offsets.T * shares) @ offsets

    def log_terms(self, points: Floats) -> Floats:
        """The log density of each term, without its weight, at `points` (n, d). Returns (k, n)."""
        whitening, offsets, log_heights = self._whitened
        standard = whitening @ (points - self.means[0]).T
        standard -= offsets
        standard *= standard
        logs: Floats = log_heights - 0.5 * standard.reshape(len(self), self.width, -1).sum(axis=1)
        return logs

    def logpdf(self, points: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            log_weights = np.log(self.weights)[:, None]
        logs = np.empty(len(points))
        for block in blocks(len(points), self.means.size):
            logs[block] = log_sum_exp(self.log_terms(points[block]) + log_weights)
        return logs

    def responsibilities(self, points: Floats) -> Floats:
        """Each term's share of each point, (k, n)."""
        logs = self.log_terms(points) + np.log(self.weights)[:, None]
        shares: Floats = np.exp(np.maximum(logs - logs.max(axis=0), -50))
        shares /= shares.sum(axis=0)
        return shares

    def overlaps(self, other: "Terms") -> Floats:
        """The integral of each term here times each term there, without their weights. Returns (k, other's k)."""
        integrals = np.empty((len(self), len(other)))
        ours, theirs = self.covariances.T.copy(), other.covariances.T.copy()
        for block in blocks(len(self), other.covariances.size):
            covariances = ours[:, :, block, None] + theirs[:, :, None]
            gaps = self.means.T[:, block, None] - other.means.T[:, None]
            exponent = np.full(gaps.shape[1:], self.width * LOG_2PI)
            # Elimination by columns, across all pairs at once: LAPACK would be called once per pair.
            for _ in range(self.width):
                variance = covariances[0, 0]
                exponent += gaps[0] ** 2 / variance + np.log(variance)
                slopes = covariances[1:, 0] / variance
                gaps = gaps[1:] - slopes * gaps[0]
                covariances = covariances[1:, 1:] - slopes[:, None] * covariances[0, 1:]
            integrals[block] = np.exp(-0.5 * exponent)
        return integrals

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        draws = rng.standard_normal((size, self.width))
        ends = np.cumsum(rng.multinomial(size, self.weights / self.mass))[:-1]
        for rows, mean, root in zip(np.split(draws, ends), self.means, self.roots, strict=True):
            rows[:] = mean + rows @ root.T
        return rng.permutation(draws)

    @cached_property
    def roots(self) -> Floats:
        """The lower Cholesky factors, (k, d, d)."""
        return np.asarray(np.linalg.cholesky(self.covariances), dtype=float)

    @property
    def whitening(self) -> Floats:
        """Their inverses, found in each term's own deviations, since columns may differ widely in scale."""
        return np.asarray(np.linalg.inv(self.roots / self.deviations[:, :, None]) / self.deviations[:, None, :])

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats, Floats]:
        """One matrix that whitens a point for every term. It works from the first mean, to spare a large offset."""
        whitening = self.whitening
        offsets = whitening @ (self.means - self.means[0])[:, :, None]
        log_heights = -np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1) - 0.5 * self.width * LOG_2PI
        return whitening.reshape(-1, self.width), offsets.reshape(-1, 1), log_heights[:, None]
