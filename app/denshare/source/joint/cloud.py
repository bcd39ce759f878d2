"""Made-up weighted rows that stand for what has been measured, and mixtures fitted to them at no cost in privacy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq
from scipy.special import entr, ndtri

from denshare.density import Density, Floats, Indices, Terms

_THINNEST = 1e-4  # a term's least deviation in any direction, as a share of the columns' own
_LEANING = 0.1  # points' worth of the other terms' shape, in each term's own
_LEAST_GAIN = 0.002  # nats, for which a term is split


@dataclass(frozen=True, eq=False)
class Cloud:
    """`points` (n, d), in warped units, and `weights` (n,) that sum to 1."""

    points: Floats
    weights: Floats

    @classmethod
    def from_terms(cls, terms: Terms, size: int, rng: np.random.Generator) -> "Cloud":
        """Evenly spread draws. Light terms get more than their share of them, at lower weight."""
        shares = terms.weights / terms.mass
        counts = np.ceil(size * (shares + 1 / len(terms)) / 2).astype(int)
        scores = np.split(_normal_scores(counts.sum(), terms.width, rng), counts.cumsum()[:-1])
        points = [mean + z @ root.T for mean, z, root in zip(terms.means, scores, terms.roots, strict=True)]
        return cls(np.concatenate(points), np.repeat(shares / counts, counts))

    @classmethod
    def from_copula(
        cls, marginals: Sequence[Density], correlation: Floats, size: int, rng: np.random.Generator
    ) -> "Cloud":
        """Draws with these marginals and a Gaussian dependence."""
        scores = _normal_scores(size, len(marginals), rng) @ np.linalg.cholesky(correlation).T
        columns = []
        for marginal, ranks in zip(marginals, scores.T.argsort().argsort(), strict=True):
            (part,) = marginal.parts
            plenty = marginal.box.warped(part.warps).fold(part.terms.sample(9 * size, rng))
            columns.append(np.sort(plenty[:, 0])[9 * ranks + 4])
        return cls(np.column_stack(columns), np.full(size, 1 / size))

    def mixture(self, count: int, rng: np.random.Generator) -> Terms:
        """`count` terms, started around points picked at random."""
        nearest = vq(self._standard, rng.choice(self._standard, count, replace=False))[0]
        return self.refined(self.terms_for(np.eye(count)[:, nearest]), rounds=30)

    def refined(self, terms: Terms, rounds: int) -> Terms:
        """Expectation-maximisation from `terms`."""
        mean, spread = self._frame
        standard = terms.moved(-mean / spread, 1 / spread)
        heights = np.empty((len(terms), len(self.points)), np.float32)  # half the work, and precise enough for a share
        for _ in range(rounds):
            logs = _quadratic_forms(standard) @ self.monomials
            np.subtract(logs, logs.max(axis=0), out=heights)
            np.exp(heights.clip(-50, 0, out=heights), out=heights)
            standard = self._standard_terms(heights, self.weights / heights.sum(axis=0))
        return standard.moved(mean, spread)

    def split(self, terms: Terms, cuts: Floats, most: int) -> Terms:
        """Splits one term after another, up to `most`, by whichever of `cuts` gains most likelihood.

        `cuts` (m, n) holds the share of each point that goes to one side.
        """
        pieces = [self._best_split(shares, cuts) for shares in terms.responsibilities(self.points)]
        while len(pieces) < most and (best := max(pieces, key=lambda piece: piece.gain)).gain > _LEAST_GAIN:
            pieces.remove(best)
            pieces += [self._best_split(best.shares * side, cuts) for side in (cuts[best.cut], 1 - cuts[best.cut])]
        return self.terms_for(np.array([piece.shares for piece in pieces]))

    def whitened_products(self, means: Floats, whitening: Floats) -> Floats:
        """For each of k terms, the matrix that turns `monomials` into the same products of (1, z), (k, p, p)."""
        (mean, spread), (count, width) = self._frame, means.shape
        affine = np.tile(np.eye(width + 1), (count, 1, 1))
        affine[:, 1:, 0], affine[:, 1:, 1:] = np.matvec(whitening, mean - means), whitening * spread
        first, second = pairs(width)
        one, other = affine[:, first], affine[:, second]
        return np.asarray(
            one[..., first] * other[..., second] + (first != second) * one[..., second] * other[..., first]
        )

    def _best_split(self, shares: Floats, cuts: Floats) -> "_Piece":
        mine = shares > 0.01
        weights, sides = (self.weights * shares)[mine], cuts[:, mine]
        enough = np.minimum(sides @ shares[mine], (1 - sides) @ shares[mine]) >= 4 * self.points.shape[1]
        if not enough.any():
            return _Piece(shares, 0, 0.0)
        cloud = Cloud(self.points[mine], weights / weights.sum())
        fitted = cloud.terms_for(np.vstack([sides, 1 - sides, np.ones(len(weights))]))
        worth = fitted.weights * (np.log(fitted.weights) - np.linalg.slogdet(fitted.covariances)[1] / 2)
        gains = worth[:-1].reshape(2, -1).sum(axis=0) - worth[-1] + (entr(sides) + entr(1 - sides)) @ cloud.weights
        gains = np.where(enough, gains * weights.sum(), 0)
        return _Piece(shares, int(gains.argmax()), float(gains.max()))

    def terms_for(self, shares: Floats) -> Terms:
        """The term that fits each weighting of the points, (k, n). One with few points leans on the others' shape."""
        return self._standard_terms(shares, self.weights).moved(*self._frame)

    def _standard_terms(self, shares: NDArray[np.floating], weights: Floats) -> Terms:
        size, width = self.points.shape
        sums, (first, second) = np.empty((len(shares), width + 1, width + 1)), pairs(width)
        sums[:, first, second] = sums[:, second, first] = shares @ (self.monomials * weights).T
        masses = sums[:, :1, :1] + 1e-12
        means = sums[:, :1, 1:] / masses
        scatters = sums[:, 1:, 1:] - masses * means.mT * means
        prior = _LEANING / size
        covariances = (scatters + prior * scatters.sum(axis=0) / masses.sum()) / (masses + prior)
        return thickened(Terms(masses.ravel(), means[:, 0], covariances), np.ones(width))

    @cached_property
    def _frame(self) -> tuple[Floats, Floats]:
        mean = self.points[0] + self.weights @ (self.points - self.points[0])
        spread = np.sqrt(self.weights @ (self.points - mean) ** 2)
        return mean, np.maximum(spread, np.spacing(np.abs(mean)))

    @cached_property
    def _standard(self) -> Floats:
        mean, spread = self._frame
        standard: Floats = (self.points - mean) / spread
        return standard

    @cached_property
    def monomials(self) -> Floats:
        """Each point's distinct products of (1, x), in a column. One matrix product then serves every term."""
        vectors = np.vstack([np.ones(len(self.points)), self._standard.T])
        first, second = pairs(self.points.shape[1])
        return np.asarray(vectors[first] * vectors[second])


@cache
def pairs(width: int) -> tuple[Indices, ...]:
    """The two factors of each distinct product of (1, x)."""
    return np.triu_indices(width + 1)


def _quadratic_forms(terms: Terms) -> Floats:
    """Each term's weighted log density, but for a shared constant, as coefficients of those products."""
    whitening = terms.whitening
    affine = np.concatenate([-whitening @ terms.means[:, :, None], whitening], axis=2)
    forms: Floats = -affine.mT @ affine / 2
    forms[:, 0, 0] += np.log(terms.weights) - np.log(np.diagonal(terms.roots, axis1=1, axis2=2)).sum(axis=1)
    first, second = pairs(terms.width)
    return np.asarray(forms[:, first, second] * (2 - (first == second)))


@dataclass(frozen=True, eq=False)
class _Piece:
    shares: Floats
    cut: int
    gain: float


def thickened(terms: Terms, column_variances: Floats) -> Terms:
    """The terms, just thick enough to be factorised where columns are collinear or rows share a value."""
    variances = np.maximum(np.diagonal(terms.covariances, axis1=1, axis2=2), column_variances)
    floors = _THINNEST**2 * variances[:, :, None] * np.eye(terms.width)
    return Terms(terms.weights, terms.means, terms.covariances + floors)


def _normal_scores(size: int, width: int, rng: np.random.Generator) -> Floats:
    from scipy.stats.qmc import Sobol  # scipy.stats would add a fifth to the start of every process

    shares = Sobol(width, rng=rng).random_base2(int(np.ceil(np.log2(size))))[:size]
    return np.asarray(ndtri(shares.clip(1e-9, 1 - 1e-9)))
