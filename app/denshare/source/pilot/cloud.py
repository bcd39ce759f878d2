"""Made-up weighted rows that stand for what has been measured, and mixtures fitted to them at no cost in privacy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.vq import vq
from scipy.special import entr, ndtri

from denshare.density import Density, Floats, Terms

_THINNEST = 1e-4  # a term's least deviation in any direction, as a share of the columns' own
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
        for _ in range(rounds):
            logs = _quadratic_forms(standard) @ self._monomials
            logs -= logs.max(axis=0)
            heights = np.exp(logs.astype(np.float32).clip(-50))  # half the work, and precise enough for a share
            standard = self._standard_terms(heights / heights.sum(axis=0))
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
        return self._standard_terms(shares).moved(*self._frame)

    def _standard_terms(self, shares: Floats) -> Terms:
        size, width = self.points.shape
        sums = (shares @ self._products).reshape(-1, width + 1, width + 1)
        masses = sums[:, :1, :1] + 1e-12
        means = sums[:, :1, 1:] / masses
        scatters = sums[:, 1:, 1:] - masses * means.mT * means
        prior = 0.5 / size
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
    def _monomials(self) -> Floats:
        """Each point's (1, x)(1, x)', flat, in a column. One matrix product then gives every term's log density."""
        vectors = np.vstack([np.ones(len(self.points)), self._standard.T])
        return np.asarray(vectors[:, None] * vectors).reshape(-1, len(self.points))

    @cached_property
    def _products(self) -> Floats:
        """The same, weighted and in rows, so that one matrix product gives every term's moments."""
        return np.ascontiguousarray((self._monomials * self.weights).T)


def _quadratic_forms(terms: Terms) -> Floats:
    """Each term's weighted log density, but for a shared constant, as coefficients of (1, x)(1, x)', flat."""
    whitening = terms.whitening
    affine = np.concatenate([-whitening @ terms.means[:, :, None], whitening], axis=2)
    forms: Floats = -affine.mT @ affine / 2
    forms[:, 0, 0] += np.log(terms.weights) - np.log(np.diagonal(terms.roots, axis1=1, axis2=2)).sum(axis=1)
    return forms.reshape(len(terms), -1)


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
