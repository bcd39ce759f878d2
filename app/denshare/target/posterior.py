"""How well a model knows its own quantiles.

A model keeps the posterior percentiles of the population's cdf at its own quantiles, since
the true quantile at p lies below x exactly when the true cdf at x is above p. All of it is kept as normal scores,
z = Phi^-1(level), on which it is nearly straight and can be interpolated.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from denshare.density import Density, Floats
from denshare.density.laws import MAX_SCORE, scores_of
from denshare.formats.release import Release
from denshare.privacy.accounting import rho_for
from denshare.target.estimate import Estimate

Weighted = tuple[Floats, Floats]
"""A column's cdf at k values under each of s draws, (s, k), and the draws' weights (s,), which sum to 1."""
Levels = Callable[[Floats], Weighted]

REFERENCE_LIMITS = np.array([0.025, 0.975])

# Stored models rest on these two.
_KNOTS = np.r_[-6:-3:0.5, -3:3:0.25, 3:6.1:0.5]  # the model's own scores
_BANDS = np.r_[-2.5:2.6:0.5]  # the scores of the percentiles of the draws

# Tuned; benchmarks/limits.py measures a change.
_NOISY_BINS = 4  # a quantile adds up the noise of about this many of the source's tallies
_ROWS_LENT = 8  # what a fit's smoothness and its source add to the knowledge of a quantile
_SLOPE_DOUBT = 0.25  # in normal scores: how far a slope differs from the source's, before any row is seen
_CURVATURE = 0.8  # the doubt about how one column bends with another, beside that about its slope

_ROWS_OF_A_CURVE = 1e9  # as good as exact; more would only slow the beta quantiles
_LIMIT_VARIANCE = 7.1  # of a 95% limit, in scores, that one row's quantile would give


@dataclass(frozen=True, eq=False)
class Posterior:
    bands: Floats
    """For each column, each percentile of the true score at each of the model's own: (d, bands, knots)."""
    leverage: float = 0.0
    """How many times the variance of a median is added by the values that are given."""

    @classmethod
    def of_estimates(cls, columns: Sequence[Estimate], density: Density | None = None) -> Self:
        """With the ranges that each column's estimate has. A joint `density` may put its quantiles elsewhere."""
        bands, scores = [], np.linspace(-MAX_SCORE, MAX_SCORE, 280)
        for at, estimate in enumerate(columns):
            own = _KNOTS
            if density:
                [own] = estimate.scores_nearest(density.marginal([at]).ppf(ndtr(_KNOTS))[None], _KNOTS)
            # Far out the errors may grow faster than the scores, and an end then stays where it was.
            lower, upper = np.split(scores - _BANDS[:, None] * estimate.errors_at(scores), 2, axis=1)
            ends = np.hstack([np.minimum.accumulate(lower[:, ::-1], 1)[:, ::-1], np.maximum.accumulate(upper, 1)])
            bands.append([np.interp(own, end, scores) for end in ends])
        return cls(np.array(bands))

    @classmethod
    def of_draws(cls, density: Density, columns: Sequence[Levels]) -> Self:
        """From draws of each column's cdf."""
        quantiles = (density.marginal([at]).ppf(ndtr(_KNOTS)) for at in range(len(columns)))
        return cls(
            np.array([scores_of(_percentiles(*levels(x))) for levels, x in zip(columns, quantiles, strict=True)])
        )

    @classmethod
    def of_sample(cls, rows: Floats | float, width: int) -> Self:
        """For a density that is known as well as by so many `rows`, and whose draws are not at hand."""
        bands = scores_of(_beta_quantiles(ndtr(_KNOTS), rows, _BANDS))
        return cls(np.stack([bands] * width))

    @classmethod
    def of_center(cls, center: Release) -> Self:
        return cls.of_sample(worth_in_rows(center, ndtr(_KNOTS)), len(center.columns))

    def marginal(self, columns: Sequence[int]) -> Self:
        return replace(self, bands=self.bands[list(columns)])

    def given(self, left: Sequence[int], shares: Floats) -> Self:
        """For the columns `left`, where the others have values with these `shares` of the population below them.

        A slope on a standardised column is known as well as a median is, and a conditional has one for each value.
        """
        bands, squares = self.bands[list(left)], scores_of(shares).clip(-4, 4) ** 2
        # Where the draws put a marginal's quantile says nothing of where a conditional's is.
        centered = bands - bands[:, [len(_BANDS) // 2]] + _KNOTS
        return type(self)(centered, self.leverage + float(np.sum(squares + _CURVATURE * (1 + (squares - 1) ** 2 / 2))))

    def range_of(self, shares: Floats, confidence: float) -> Floats:
        """The model's own levels (2, n) between which the first column's true quantiles at `shares` (n,) lie."""
        middle, reach = len(_BANDS) // 2, float(ndtri((1 + confidence) / 2))
        bands = self.bands[0]
        at_median = np.diff(bands[[middle - 2, middle + 2], len(_KNOTS) // 2]) / 2
        slope = at_median / np.hypot(1, at_median / _SLOPE_DOUBT)
        bands, scores = _widened(bands, slope * math.sqrt(self.leverage)), ndtri(shares)
        ends = np.array([np.interp(scores, np.maximum.accumulate(band), _KNOTS) for band in bands]).T
        stretch = max(1, reach / _BANDS[-1])  # past the outermost band
        found = [np.interp([reach, -reach], _BANDS, end) * stretch + end[middle] * (1 - stretch) for end in ends]
        return np.asarray(ndtr(np.transpose(found).clip(-MAX_SCORE, MAX_SCORE)))


def worth_in_rows(center: Release, levels: Floats) -> Floats:
    """How many rows without noise would know each of a center's `levels` as well as it does."""
    privacy, healthy = center.privacy, center.healthy_part(0)
    rows, variance = privacy.noisy_rows or _ROWS_OF_A_CURVE, 0.0
    if privacy.epsilon and privacy.delta and (rho := rho_for(min(privacy.epsilon, 100), privacy.delta)):
        variance = (privacy.max_rows_per_person or 1) ** 2 * _NOISY_BINS / (2 * rho)
    # Past the last few rows a center follows a curve, not its tallies.
    spread = np.maximum(levels * (1 - levels), 0.02)
    of_the_ill = healthy.doubt**2 / _LIMIT_VARIANCE if healthy else 0
    return np.asarray(1 / ((1 + variance / (rows * spread)) / rows + of_the_ill))


def worth_of_fit(rows: int, source_share: float) -> float:
    """How many rows' own quantiles would be as good as those of a smooth fit to so many `rows`."""
    return rows + _ROWS_LENT * (1 + source_share) / 2


def _beta_quantiles(levels: Floats, rows: Floats | float, scores: Floats) -> Floats:
    inner = levels.clip(1e-12, 1 - 1e-12)
    return np.asarray(betaincinv(rows * inner, rows * (1 - inner), ndtr(scores)[:, None]))


def _percentiles(levels: Floats, weights: Floats) -> Floats:
    """At each value, over the draws: (bands, k)."""
    order = np.argsort(levels, axis=0)
    ranks = np.cumsum(weights[order], axis=0) - weights[order] / 2
    rising = np.take_along_axis(levels, order, axis=0)
    return np.transpose([np.interp(ndtr(_BANDS), *column) for column in zip(ranks.T, rising.T, strict=True)])


def _widened(bands: Floats, deviation: Floats | float) -> Floats:
    """With an independent normal error added."""
    middle = bands[len(_BANDS) // 2]
    return np.asarray(middle + np.sign(_BANDS)[:, None] * np.hypot(bands - middle, _BANDS[:, None] * deviation))
