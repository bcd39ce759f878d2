"""A histogram as a healthy law, ill ones beside it, and strays.

The healthy law is power-normal, with tails that may be a little heavier. The ill start as a bump or two on either side,
and a smooth random factor then gives them any shape. Each arrangement is fitted from several starts, and all are
averaged by their evidence (Laplace's), so what the counts cannot decide widens the ranges.

Values are in spreads from the middle of all rows, on a scale that is logarithmic unless many are negative.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import exprel, ndtr, softmax

from denshare.density import Floats
from denshare.density.laws import KNOTS, MAX_SCORE
from denshare.source.healthy.counts import Counts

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
_TAILS, _TEMPER = 0.7, 1.3
_PRICES = {(): 0, (1,): 1.8, (-1,): 1.8, (1, -1): 1.4, (1, 1, -1): 2.4}  # in log odds, by the side of each bump
# In prior deviations: the healthy log spread, and the bumps' log share, log distance and log spread.
_STARTS = ((0, 0, 0, 0), (-0.6, 0.7, -0.8, -1), (-0.6, 0.7, 0.8, 0.8))

_HEALTHY, _BUMP = 6, 4  # parameters
_STEP = 1e-5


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


def roughly_separated(counts: Counts) -> Parts:
    """By the best fit of the usual arrangement."""
    return max(_Arrangement(counts, (1, -1)).fits([])).parts


def separated(counts: Counts) -> Parts:
    counts = counts.with_slack_for(roughly_separated(counts).expected)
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
    """Parameters are in deviations from their prior means, and some methods take batches of them, (s, p)."""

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

    @np.errstate(all="ignore")  # a search passes through wild parameters
    def _fit(self, first: Floats) -> _Fit:
        linearised = lru_cache(1)(lambda at: self._linearised(np.frombuffer(at)))  # the search asks for each half apart
        best = least_squares(
            lambda at: linearised(at.tobytes())[0],
            first,
            lambda at: linearised(at.tobytes())[1],
            method="lm",
            ftol=2e-4,
            x_scale=1,
            max_nfev=60,
        )
        root = np.asarray(np.linalg.qr(best.jac, mode="r"))  # of the posterior's precision
        quantiles = self._quantiles(best.x + _STEP * np.eye(len(first) + 1, len(first), -1))
        in_scores = (quantiles[1:] - quantiles[0]) / _STEP / np.gradient(quantiles[0], SCORES).clip(1e-9)
        errors = np.interp(KNOTS, SCORES, np.linalg.norm(np.linalg.solve(root.T, in_scores), axis=0))
        shares, misfit = self._shares_and_slopes(best.x)[0], np.mean(best.fun[: len(self.counts.noisy)] ** 2)
        share, below = shares[0].sum() / shares.sum(), shares[1:].sum(axis=0).cumsum() / shares.sum()
        parts = Parts(quantiles[0], errors, share, self.counts.grid, below, self.counts.of(shares.sum(axis=0)), misfit)
        return _Fit(-best.cost - np.log(np.abs(np.diag(root))).sum(), self.sides, best.x, parts)

    def _linearised(self, at: Floats) -> tuple[Floats, Floats]:
        """The residuals of the counts, of the priors and of the share of the ill; and their Jacobian."""
        counts, (shares, slopes) = self.counts, self._shares_and_slopes(at)
        together = shares.sum(axis=0)
        healthy = shares[0].sum() / (total := together.sum())
        ill = (1 - healthy) / _MOST_ILL
        of_ill = healthy / _MOST_ILL * (slopes.sum(axis=1) / total - self._prior[1] * self._sizing[:, 0, 0])
        residuals = np.concatenate([counts.whitening @ (counts.of(together) - counts.noisy), at, [ill**6]])
        jacobian = np.concatenate([counts.whitening @ counts.of(slopes).T, np.eye(len(at)), [6 * ill**5 * of_ill]])
        return np.where(np.isfinite(residuals), residuals, 1e6), np.where(np.isfinite(jacobian), jacobian, 0)

    def _shares_and_slopes(self, at: Floats) -> tuple[Floats, Floats]:
        """Of each part between the points of the grid; and how each parameter moves their sum."""
        values = self._values(at + self._nudges)
        shapes, sizes = self._shapes(values), np.exp(np.einsum("p,pcg->cg", values[0], self._sizing))
        shares, moves = shapes[0] * sizes, (shapes[1:] - shapes[0]) * sizes / _STEP
        slopes = self._shaping.reshape(len(at), -1) @ moves.reshape(-1, shares.shape[1])
        return shares, slopes + self._prior[1][:, None] * np.einsum("pcg,cg->pg", self._sizing, shares)

    def _shapes(self, values: Floats) -> Floats:
        """The laws (s, parts, grid + 1) of the healthy, of the strays and of each bump."""
        place, log_spread, skew, heaviness = values.T[:4, :, None]
        standard, tails = (self.counts.grid - place) / np.exp(log_spread), np.exp(-heaviness)
        below = np.zeros((len(values), 2 + len(self.sides), len(self.counts.grid) + 2))
        below[:, 0, 1:-1] = ndtr(np.sinh(tails * np.arcsinh(bent(standard, skew))) / tails)
        below[:, 1, 1:-1] = np.arctan(standard / 6) / np.pi + 0.5
        bumps = values[:, self._bumps].reshape(len(values), -1, _BUMP, 1)
        _, log_distances, log_spreads, skews = bumps.transpose(2, 0, 1, 3)
        places = np.array(self.sides)[:, None] * (_NEAREST_ILL + np.exp(log_distances))
        uncut = ndtr(bent((standard[:, None] - places) / np.exp(log_spreads), skews))
        cut = ndtr(-1 / np.abs(skews))  # a bent normal law ends on one side
        below[:, 2:, 1:-1], below[..., -1] = (uncut - cut * (skews > 0)) / (1 - cut), 1
        return below[..., 1:] - below[..., :-1]

    @cached_property
    def _shaping(self) -> Floats:
        """(parameters, nudges, parts): where to find how a parameter shapes a part. One nudge serves all parts."""
        found = np.zeros((self._prior.shape[1], 5, 2 + len(self.sides)))
        found[0, 0], found[1, 1], found[2, 2, 0], found[3, 3, 0] = 1, 1, 1, 1
        for part, first in enumerate(range(_HEALTHY, self._bumps.stop, _BUMP), 2):
            found[first + 1 : first + _BUMP, 2:, part] = np.eye(_BUMP - 1)
        return found

    @cached_property
    def _nudges(self) -> Floats:
        return np.pad(_STEP * self._shaping.max(axis=2).T, ((1, 0), (0, 0)))

    @cached_property
    def _sizing(self) -> Floats:
        """(parameters, parts, grid + 1): the log of each part's size is linear in the values."""
        found = np.zeros((self._prior.shape[1], 2 + len(self.sides), len(self.counts.grid) + 1))
        found[4, 0], found[5, 1], found[4, 2:] = 1, 1, 1
        for part, first in enumerate(range(_HEALTHY, self._bumps.stop, _BUMP), 2):
            found[first, part], found[self._bumps.stop :, part] = 1, self._reshapings
        return found

    def _quantiles(self, at: Floats) -> Floats:
        place, log_spread, skew, heaviness = self._values(at).T[:4, :, None]
        tails = np.exp(-heaviness)
        return np.asarray(place + np.exp(log_spread) * unbent(np.sinh(np.arcsinh(SCORES * tails) / tails), skew))

    def _values(self, at: Floats) -> Floats:
        """Some analytes are far more skewed or heavy than most, but tails that are much lighter mean two peaks."""
        at = at.copy()
        at[:, 2], at[:, 3] = np.sinh(_TAILS * at[:, 2]) / _TAILS, np.expm1(_TAILS * at[:, 3]) / _TAILS
        return np.asarray(self._prior[0] + self._prior[1] * at)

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
