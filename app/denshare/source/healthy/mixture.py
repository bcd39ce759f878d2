"""A histogram as a healthy law, ill ones beside it, and strays.

The healthy law is power-normal, with tails that may be a little heavier. The ill start as a bump or two on either side,
and a smooth random factor then gives them any shape. Each arrangement is fitted from several starts, and all are
averaged by their evidence (Laplace's), so what the counts cannot decide widens the ranges.

Values are in spreads from the middle of all rows, on a scale that is logarithmic unless some are negative.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares
from scipy.special import exprel, ndtr, softmax

from denshare.density import Floats
from denshare.density.laws import KNOTS, MAX_SCORE

SCORES = np.linspace(-MAX_SCORE, MAX_SCORE, 141)

# Tuned; benchmarks/routine.py measures a change. A pair is a prior's mean and deviation.
_PLACE, _LOG_SPREAD, _HEAVINESS, _LOG_SHARE, _LOG_STRAYS = (
    (0, 0.5),
    (-0.1, 0.4),
    (0.035, 0.06),
    (-0.2, 0.3),
    (-5.5, 1.5),
)
_POWER, _SKEW_SPREAD = (0.25, 0.38), 0.06  # a power of 0 is log-normal, and 1 is normal
_ILL_LOG_SHARE, _ILL_LOG_DISTANCE, _ILL_LOG_SPREAD = (-2.1, 1.0), (1.0, 0.55), (0.05, 0.65)
_ILL_POWER, _ILL_SKEW_SPREAD, _NEAREST_ILL = (0.6, 0.5), 0.35, 0.5
_RESHAPING, _RESHAPED_AT, _RESHAPING_REACH = 0.4, np.arange(-1.4, 1.7, 0.28), 0.3
_MOST_ILL = 0.38  # past this share the prior falls steeply, or the ill could be taken for the healthy
_MISFIT = 0.015  # of each count: no real law is in any family, and without this a million rows would show that
_TAILS, _TEMPER = 0.7, 1.3
_JAG_ORDER, _JAGS_BY_CHANCE = 3, 1.2
_PRICES = {(): 0, (1,): 1.8, (-1,): 1.8, (1, -1): 1.4, (1, 1, -1): 2.4}  # in log odds, by the side of each bump
# In prior deviations: the healthy log spread, and the bumps' log share, log distance and log spread.
_STARTS = ((0, 0, 0, 0), (-0.6, 0.7, -0.8, -1), (-0.6, 0.7, 0.8, 0.8))

_HEALTHY, _BUMP = 6, 4  # parameters
_STEP = 1e-5


@dataclass(frozen=True, eq=False)
class Counts:
    """`reach` (bins, len(grid) + 1) turns the shares of rows between the points of `grid` into those of the bins."""

    grid: Floats
    reach: Floats
    noisy: Floats
    noise: float
    log_spread: float | None
    """What one unit is on the logarithmic scale."""
    slack: float = 0.2
    """In bins. Rounding to a step that nobody knows acts as if each edge were moved by about so much."""

    @cached_property
    def whitening(self) -> Floats:
        """Makes the counts' errors independent, with the variance 1."""
        own, of_edges = self._covariances
        return np.linalg.inv(np.linalg.cholesky(own + self.slack**2 * of_edges))

    def of(self, shares: Floats) -> Floats:
        return np.asarray(self.noisy.sum() * shares @ self.reach.T)

    def with_slack_for(self, expected: Floats) -> Self:
        """Rounding makes the residuals jagged, where a wrong shape leaves them smooth."""
        jags = np.diff(np.eye(len(expected)), _JAG_ORDER, axis=0)
        own, of_edges = (np.trace(jags @ covariance @ jags.T) for covariance in self._covariances)
        excess = np.sum((jags @ (self.noisy - expected)) ** 2) - _JAGS_BY_CHANCE * own
        return replace(self, slack=float(np.sqrt(max(excess, 0) / (of_edges + 1e-9))))

    @cached_property
    def _covariances(self) -> tuple[Floats, Floats]:
        """Of the counts by themselves, and for a slack of 1."""
        counts = np.maximum(self.noisy, 0)
        usual = gaussian_filter1d(np.r_[0, counts[1:-1], 0], 1.5)  # the outermost bins have no width
        of_edges = np.diff(np.eye(len(counts)), axis=1) * (usual[1:] + usual[:-1]) / 2
        own = self.noise**2 + 1 + np.maximum(counts, usual / 2) + (_MISFIT * counts) ** 2
        return np.diag(own), of_edges @ of_edges.T


class Parts(NamedTuple):
    healthy: Floats
    """Its quantiles at `SCORES`."""
    errors: Floats
    """The standard errors of those at `KNOTS`, in scores."""
    share: float
    grid: Floats
    ill: Floats
    """Their share of all rows below each point of the `grid`, and then in all."""
    expected: Floats
    """Of each bin."""
    misfit: float
    """The mean square of the residuals, which is about 1 if the parts explain the counts."""


@dataclass(frozen=True, order=True)
class _Fit:
    evidence: float
    sides: tuple[int, ...] = field(compare=False)
    at: Floats = field(compare=False)
    parts: Parts = field(compare=False)


def separated(counts: Counts) -> Parts:
    with np.errstate(all="ignore"):  # a search passes through wild parameters
        counts = counts.with_slack_for(max(_Arrangement(counts, (1, -1)).fits([])).parts.expected)
        found: list[_Fit] = []
        for sides in _PRICES:
            found += _Arrangement(counts, sides).fits(found)
    weights = softmax(np.array([fit.evidence for fit in found]) / _TEMPER)
    healthy, errors, share, _, ill, expected, misfit = (
        np.array(each) for each in zip(*(fit.parts for fit in found), strict=True)
    )
    mean = weights @ healthy
    scores = np.array([np.interp(np.interp(KNOTS, SCORES, own), mean, SCORES) for own in healthy])
    errors = np.sqrt(weights @ (errors**2 + (scores - KNOTS) ** 2))
    return Parts(
        mean, errors, float(weights @ share), counts.grid, weights @ ill, weights @ expected, float(weights @ misfit)
    )


def bent(values: Floats, skew: Floats) -> Floats:
    """Box and Cox's transform of exp(values), with the power `skew`."""
    return np.asarray(values * exprel(np.minimum(skew * values, 30)))


def unbent(values: Floats, skew: Floats) -> Floats:
    """The inverse. Values that no bending reaches go far out, in their order."""
    stretched = skew * values
    inside = np.maximum(stretched, -0.98)
    ratios = np.where(np.abs(inside) < 1e-9, 1, np.log1p(inside) / np.where(inside, inside, 1))
    return np.asarray(values * ratios)


@dataclass(frozen=True, eq=False)
class _Arrangement:
    """Parameters come in batches (s, p), in deviations from their prior means."""

    counts: Counts
    sides: tuple[int, ...]

    def fits(self, earlier: list[_Fit]) -> list[_Fit]:
        """From fixed starts, and from the best of the `earlier` fits that lacks just one of the bumps."""
        starts = [self._start(*own) for own in _STARTS[: len(_STARTS) if self.sides else 1]]
        if smaller := [fit for fit in earlier if fit.sides and len(fit.sides) == len(self.sides) - 1]:
            starts.append(self._grown(max(smaller)))
        price = _PRICES[self.sides] + np.log(len(starts))
        return [replace(fit, evidence=fit.evidence - price) for fit in map(self._fit, starts)]

    def _start(self, log_spread: float, *bump: float) -> Floats:
        first = np.zeros(self._prior.shape[1])
        bumps = first[self._bumps].reshape(-1, _BUMP)
        first[:2], bumps[:, :3] = (-0.3 * bump[0] * sum(set(self.sides)), log_spread), bump
        bumps[:2, 1] += [1, -0.5] if len(self.sides) > 2 else 0  # two on one side must start apart
        return first

    def _grown(self, smaller: _Fit) -> Floats:
        place = 0 if smaller.sides == self.sides[1:] else len(smaller.sides)
        return np.insert(smaller.at, _HEALTHY + _BUMP * place, [-1.5, 0, 0, 0])

    def _fit(self, first: Floats) -> _Fit:
        nudges = np.vstack([np.zeros_like(first), _STEP * np.eye(len(first))])

        def slopes(at: Floats) -> Floats:
            residuals = self._residuals(at + nudges)
            return np.asarray((residuals[1:] - residuals[0]).T / _STEP)

        best = least_squares(
            lambda at: self._residuals(at[None])[0], first, slopes, method="lm", ftol=2e-4, x_scale=1, max_nfev=60
        )
        root = np.asarray(np.linalg.qr(best.jac, mode="r"))  # of the posterior's precision
        quantiles = self._quantiles(best.x + nudges)
        in_scores = (quantiles[1:] - quantiles[0]) / _STEP / np.gradient(quantiles[0], SCORES).clip(1e-9)
        errors = np.interp(KNOTS, SCORES, np.linalg.norm(np.linalg.solve(root.T, in_scores), axis=0))
        healthy, ill = (own[0] for own in self._shares(best.x[None]))
        total, misfit = healthy.sum() + ill.sum(), np.mean(best.fun[: len(self.counts.noisy)] ** 2)
        share, below, expected = healthy.sum() / total, ill.cumsum() / total, self.counts.of(healthy + ill)
        parts = Parts(quantiles[0], errors, share, self.counts.grid, below, expected, misfit)
        return _Fit(-best.cost - np.log(np.abs(np.diag(root))).sum(), self.sides, best.x, parts)

    def _residuals(self, at: Floats) -> Floats:
        counts, (healthy, ill) = self.counts, self._shares(at)
        misses = (counts.of(healthy + ill) - counts.noisy) @ counts.whitening.T
        ill_share = ill.sum(axis=1) / (healthy + ill).sum(axis=1)
        residuals = np.column_stack([misses, at, (ill_share / _MOST_ILL) ** 6])
        return np.where(np.isfinite(residuals), residuals, 1e6)

    def _shares(self, at: Floats) -> tuple[Floats, Floats]:
        """Of the healthy and of the others, between the points of the grid."""
        values = self._values(at)
        place, log_spread, skew, heaviness, log_share, log_strays = values.T[:_HEALTHY, :, None]
        standard, tails = (self.counts.grid - place) / np.exp(log_spread), np.exp(-heaviness)
        healthy = np.exp(log_share) * _between(ndtr(np.sinh(tails * np.arcsinh(bent(standard, skew))) / tails))
        strays = np.exp(log_strays) * _between(np.arctan(standard / 6) / np.pi + 0.5)
        if not self.sides:
            return healthy, strays
        log_shares, log_distances, log_spreads, skews = np.moveaxis(
            values[:, self._bumps].reshape(len(at), -1, _BUMP, 1), 2, 0
        )
        places = np.array(self.sides)[:, None] * (_NEAREST_ILL + np.exp(log_distances))
        below = ndtr(bent((standard[:, None] - places) / np.exp(log_spreads), skews))
        cut = ndtr(-1 / np.abs(skews))  # a bent normal law ends on one side
        bumps = np.exp(log_shares) * _between((below - cut * (skews > 0)) / (1 - cut))
        reshaping = values[:, self._bumps.stop :] @ self._reshapings
        return healthy, strays + bumps.sum(axis=1) * np.exp(log_share + reshaping)

    def _quantiles(self, at: Floats) -> Floats:
        place, log_spread, skew, heaviness = self._values(at).T[:4, :, None]
        tails = np.exp(-heaviness)
        return np.asarray(place + np.exp(log_spread) * unbent(np.sinh(np.arcsinh(SCORES * tails) / tails), skew))

    def _values(self, at: Floats) -> Floats:
        """Some analytes are far more skewed or heavy than most, but tails that are much lighter mean two peaks."""
        skew, heaviness = np.sinh(_TAILS * at[:, [2]]) / _TAILS, np.expm1(_TAILS * at[:, [3]]) / _TAILS
        return np.asarray(self._prior[0] + self._prior[1] * np.hstack([at[:, :2], skew, heaviness, at[:, 4:]]))

    @property
    def _bumps(self) -> slice:
        return slice(_HEALTHY, _HEALTHY + _BUMP * len(self.sides))

    @cached_property
    def _prior(self) -> Floats:
        healthy = [_PLACE, _LOG_SPREAD, self._skew(_POWER, _SKEW_SPREAD), _HEAVINESS, _LOG_SHARE, _LOG_STRAYS]
        bump = [_ILL_LOG_SHARE, _ILL_LOG_DISTANCE, _ILL_LOG_SPREAD, self._skew(_ILL_POWER, _ILL_SKEW_SPREAD)]
        return np.transpose(healthy + bump * len(self.sides) + [(0, _RESHAPING)] * len(_RESHAPED_AT) * bool(self.sides))

    def _skew(self, power: tuple[float, float], deviation: float) -> tuple[float, float]:
        if (spread := self.counts.log_spread) is None:
            return 0, np.hypot(0.2, deviation)
        return power[0] * min(spread, 1.5), np.hypot(power[1] * min(spread, 1.5), deviation)

    @cached_property
    def _reshapings(self) -> Floats:
        """Bell curves that are wider the farther out they lie, and whose squares add up to about 1."""
        grid = self.counts.grid
        middles = np.arcsinh(np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]] / 4)
        bells = np.exp(-(((middles - _RESHAPED_AT[:, None]) / _RESHAPING_REACH) ** 2) / 2)
        return np.asarray(bells / np.sqrt(np.square(bells).sum(axis=0) + 0.01))


def _between(below: Floats) -> Floats:
    return np.concatenate([below[..., :1], below[..., 1:] - below[..., :-1], 1 - below[..., -1:]], axis=-1)
