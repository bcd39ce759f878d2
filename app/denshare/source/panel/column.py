"""One column of a panel: what to ask of its cells next, and what the noisy answers say."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from denshare.density import Floats
from denshare.density.centiles import (
    KNOTS,
    LIMITS,
    MOVE_COVARIANCE,
    STEP_MEANS,
    STEP_SLOPES,
    Centiles,
    moves_for,
    steps_at,
)
from denshare.source.panel.bins import UNIT, Bins
from denshare.source.panel.borrowing import borrowed
from denshare.source.panel.strays import CLEAR
from denshare.source.panel.view import Survey

_CLIPPED_SCORE, _MOMENT_WEIGHTS = 2.4, np.array([0.5, 0.25])
_STEP_WEIGHTS = np.array([0.6, 1.25, 0.38, 0.25, 0.38, 1.25, 0.6])  # the limits get most of a row's length
_MISSED_BY_A_MOVE = 0.6  # a large move is only roughly right, and the next round mends it
# How much groups tend to differ in position and in spread, and then in each finer feature of their shape.
_USUAL = np.array([0.4, 0.25, 0.12, 0.06, 0.04])
_LEAST_TAIL = 0.6  # of what the other groups' tails would suggest
_KEPT_BY_NOISE, _MOST_KEPT = 25, 0.6  # of a gap between knots, for a unit of noise on a step's mean over all groups
_MISFIT = 0.04  # in scores: what seven knots and a few rounds leave of any law
_USUAL_BEND = 1.2  # real tails are heavier than a normal law's
_CONSTANT_SHARE = 0.87  # where any other law has two thirds
_FAR_MOVE = 0.45
_MOMENTS, _MOMENTS_AFTER_A_LEAP = 3, 5  # rounds at most; only a column whose groups lie far apart needs more than one
_LEAP, _LEAP_SPREAD = 1.1, 0.5  # of the span between its fences: where a lost cell is sought
_UNFIT_SHARE = 0.25  # of a cell's rows, on the wrong side of a knot
_USUAL_TAIL = 0.005  # by which groups differ in their share past an outer knot
_SCATTERED = 2  # times the scores by which an outer knot is surely short
_INNER = slice(1, -1)
_TAIL_DOUBT = 0.45  # of the gap from a limit to its outer knot
_UNSEEN_DOUBT = 0.4  # for each score by which a knot lies past a detection limit


@dataclass(frozen=True, eq=False)
class Estimate:
    survey: Survey
    values: Floats  # (groups,), strays included
    centiles: Centiles
    doubts: Floats  # (groups, knots), standard deviations in scores
    seen: Floats
    """The knots as all rounds so far have shown them, before groups borrow from each other."""
    noises: Floats  # (groups,), the variance that privacy adds to a weighted step's mean in `seen`
    codes: float
    """The values of all groups that were codes, if they stand out of the noise."""
    strays: Floats | float = 0.0
    """The share of each cell's values that are strays."""
    is_lost: NDArray[np.bool_] | bool = False
    """Whether most of a cell's values lie past its fences, so that it is the curve that is in the wrong place."""
    was_lost: NDArray[np.bool_] | bool = False
    is_unfit: NDArray[np.bool_] | bool = False
    """Whether a curve is still far from its cell's values, as it stays if they are all the same."""
    moments_left: int = _MOMENTS

    @classmethod
    def first(cls, survey: Survey, values: Floats, codes: float) -> Self:
        knots = np.tile(survey.pooled.knots, (len(values), 1))
        return cls(survey, values, Centiles(knots), np.ones_like(knots), knots, np.full(len(values), np.inf), codes)

    @property
    def rows(self) -> Floats:
        return self.values * (1 - self.strays)

    @property
    def left_out(self) -> float:
        """The share of the column's values that are codes or strays."""
        return float(1 - self.rows.sum() / (self.values.sum() + self.codes))

    @cached_property
    def bins(self) -> Bins:
        return Bins(self.survey, self.centiles)

    @property
    def moments(self) -> NDArray[np.int8]:
        """Features for a cell's position and spread, beside its present curve."""
        scores = np.clip(self.bins.scores, -_CLIPPED_SCORE, _CLIPPED_SCORE)
        return self.bins.table(_MOMENT_WEIGHTS * np.stack([scores, scores**2 - 1], axis=-1))

    def after_moments(self, sums: Floats, noise: float, kernels: Floats) -> Self:
        """`sums` (groups, 4) are of the `moments`."""
        counted = self._with_strays(sums[:, -2:], noise, kernels)
        rows = counted.rows[:, None]
        variances = (noise / _MOMENT_WEIGHTS / rows) ** 2 + [1, 2] / rows
        position, square = borrowed(sums[:, :2] / rows / _MOMENT_WEIGHTS, variances, kernels, _USUAL[[0, 0]])[0].T
        # Scores that are all clipped show no spread, and then the rows lie further off than their mean.
        least = np.maximum(2 * (position / _CLIPPED_SCORE) ** 8, 0.1)
        spread = np.sqrt(np.clip(1 + square - position**2, least, 4))
        knots = self.centiles.at(position[:, None] + spread[:, None] * KNOTS)
        is_far = bool(np.any((np.abs(position) > _FAR_MOVE) | (np.abs(np.log(spread)) > _FAR_MOVE)))
        if not np.any(counted.is_lost):
            return replace(counted, centiles=self._extended(knots), moments_left=(self.moments_left - 1) * is_far)
        leaps = _LEAP * np.diff(sums[:, -2:] / rows).clip(-1, 1) + _LEAP_SPREAD * KNOTS
        sought = self.centiles.medians[:, None] + np.diff(self.bins.fences) * leaps
        knots[counted.is_lost] = sought[counted.is_lost]
        return replace(
            counted,
            centiles=self._extended(knots),
            was_lost=self.was_lost | counted.is_lost,
            moments_left=_MOMENTS_AFTER_A_LEAP,
        )

    @cached_property
    def steps(self) -> NDArray[np.int8]:
        """Features for the side of each knot on which a cell lies."""
        return self.bins.table(_STEP_WEIGHTS * (steps_at(self.bins.scores) - STEP_MEANS))

    def after_steps(self, sums: Floats, noise: float, kept: float, kernels: Floats) -> Self:
        """`sums` are of the `steps`. A row in a tail `kept` so much of its weight in its group."""
        features = self.steps[:, : len(self.bins.edges) + 1, :-2] / UNIT
        rows = self.rows * kept
        excess = sums[:, :-2] / self.rows[:, None] - np.einsum("gb,gbk->gk", self.bins.chances, features)
        common = np.average(excess, axis=0, weights=self.rows)
        excess, noises = (common + (excess - common) / kept) / _STEP_WEIGHTS, (noise / rows) ** 2
        # Only what stands out of the noise takes the exact move, which is not linear and would turn noise into bias.
        sure = excess**3 / (excess**2 + 4 * noises[:, None] / _STEP_WEIGHTS**2)
        moves = moves_for(sure)
        slopes = self.centiles.slopes
        found = self.centiles.at(KNOTS + moves) - slopes * (excess - sure) / STEP_SLOPES
        earlier = (noises / (noises + self.noises))[:, None]
        seen, noises = earlier * self.seen + (1 - earlier) * found, 1 / (1 / noises + 1 / self.noises)
        inner, doubts = self._borrowed(seen[:, _INNER], noises, kernels)
        inner = _not_collapsed(inner, self.centiles.knots[:, _INNER], noises)
        inner = _not_flattened(inner, 1 / (noises + 1 / self.rows))
        outer, doubt = self._outer(inner, seen[:, [0, -1]], noises)
        knots = np.column_stack([outer[:, 0], inner, outer[:, 1]])
        doubts = np.column_stack([np.hypot(doubts[:, 0], doubt), doubts, np.hypot(doubts[:, -1], doubt)])
        missed = _MISSED_BY_A_MOVE * (knots - self.centiles.knots) / slopes
        noises += (missed * _STEP_WEIGHTS * STEP_SLOPES).var(axis=1)
        doubts = np.hypot(doubts, np.minimum(np.abs(missed), 1))
        doubts[:, LIMITS] = np.hypot(doubts[:, LIMITS], self._tails_missed(excess, noise / rows, kernels))
        return replace(
            self._with_strays(sums[:, -2:], noise, kernels),
            centiles=self._extended(knots),
            doubts=doubts,
            seen=seen,
            noises=noises,
            is_unfit=self._is_unfit(excess, noise / rows),
        )

    @property
    def doubts_past_detection(self) -> Floats:
        return np.hypot(np.hypot(self.doubts, _MISFIT), _UNSEEN_DOUBT * self._past_detection(self.centiles))

    def _tails_missed(self, excess: Floats, noises: Floats, kernels: Floats) -> Floats:
        """In scores, (groups, 2). Many rows past an outer knot mean that a limit lies among scattered values."""
        variances = np.outer((noises / _STEP_WEIGHTS[0]) ** 2 + STEP_MEANS[0] / self.rows, [1, 1])
        more, variances = borrowed(excess[:, [0, -1]] * [1, -1], variances, kernels, np.full(2, _USUAL_TAIL))
        surely = np.clip(more - 2 * np.sqrt(variances), 0, 0.5)
        return np.asarray(_SCATTERED * (ndtri(STEP_MEANS[0] + surely) - ndtri(STEP_MEANS[0])))

    def _is_unfit(self, excess: Floats, noises: Floats) -> NDArray[np.bool_]:
        """A curve that had to be sought must show that it fits. Any other is near enough for its last move."""
        doubts = noises * ~np.array(self.was_lost) / _STEP_WEIGHTS[2]
        # No curve shrinks to a point in a few rounds, but all of a constant cell's rows stay between its middle knots.
        is_wide = np.diff((STEP_MEANS + excess)[:, [2, 4]])[:, 0] - 2 * doubts > _CONSTANT_SHARE
        return np.asarray(is_wide | self.was_lost & (np.abs(excess[:, [2, 4]]).max(axis=1) > _UNFIT_SHARE))

    def _with_strays(self, counts: Floats, noise: float, kernels: Floats) -> Self:
        """From the `counts` (groups, 2) past each fence."""
        shares, doubts = counts / self.values[:, None], noise / self.values
        is_lost = shares.sum(axis=1) > np.maximum(0.5, CLEAR * np.sqrt(2) * doubts)
        shares[is_lost] = 0
        if not self.survey.has_strays.any():
            return replace(self, is_lost=is_lost)
        shares = borrowed(shares, np.outer(doubts**2, [1, 1]), kernels, _USUAL[[2, 2]])[0]
        return replace(self, strays=np.clip(shares @ self.survey.has_strays, 0, 0.5), is_lost=is_lost)

    def _borrowed(self, seen: Floats, noises: Floats, kernels: Floats) -> tuple[Floats, Floats]:
        """The inner knots and their doubts. A curve is taken apart into polynomials whose noises are independent."""
        spreads, scores = self.centiles.spreads[:, None], KNOTS[_INNER]
        shape = self._mean((self.centiles.knots - self.centiles.medians[:, None]) / spreads)[_INNER]
        slopes = self._mean(self.centiles.slopes / spreads)[_INNER]
        slopes = np.maximum(slopes, slopes.max() / 10)
        private = np.diag((slopes / (_STEP_WEIGHTS * STEP_SLOPES)[_INNER]) ** 2)
        sampled = MOVE_COVARIANCE[_INNER, _INNER] * np.outer(slopes, slopes)
        root = np.linalg.cholesky(self._mean(noises) * private + sampled * self._mean(1 / self.rows))
        powers = np.column_stack([scores**0, shape, *(slopes * scores**power for power in range(2, len(scores)))])
        basis = root @ np.linalg.qr(np.linalg.solve(root, powers))[0]
        basis /= np.abs(basis).max(axis=0)
        parts, usual = np.linalg.inv(basis), self._mean(spreads)
        variances = np.outer(noises, np.diag(parts @ private @ parts.T))
        variances += np.outer(1 / self.rows, np.diag(parts @ sampled @ parts.T))
        figures, variances = borrowed(seen @ parts.T / usual, variances * (spreads / usual) ** 2, kernels, _USUAL)
        return usual * figures @ basis.T, usual / spreads * np.sqrt(variances @ basis.T**2) / slopes

    def _outer(self, inner: Floats, seen: Floats, noises: Floats) -> tuple[Floats, Floats]:
        """The two outer knots and their doubt. Few rows lie there, so all groups share one bend away from the inner."""
        slopes = np.maximum(np.diff(inner) / np.diff(KNOTS[_INNER]), self.centiles.spreads[:, None] / 20)
        bend = np.clip(self._mean(slopes[:, [0, -1]]) / self._mean(slopes[:, [1, -2]]), 1, 2) ** 0.5 * _USUAL_BEND
        reach = KNOTS[-1] - KNOTS[-2]
        gaps = slopes[:, [0, -1]] * bend * [-reach, reach]
        precisions = reach**2 / (noises / (_STEP_WEIGHTS * STEP_SLOPES)[0] ** 2 + MOVE_COVARIANCE[0, 0] / self.rows)
        precision = precisions.sum() + _TAIL_DOUBT**-2
        ratios = 1 + precisions @ ((seen - inner[:, [0, -1]]) / gaps - 1) / precision
        return inner[:, [0, -1]] + gaps * np.clip(ratios, 0.4, 4), reach * np.hypot(precision**-0.5, _TAIL_DOUBT / 2)

    def _mean(self, figures: Floats) -> Floats:
        """Over the groups, so that those with next to no rows have no say."""
        return np.asarray(np.average(figures, axis=0, weights=self.rows**2))

    def _extended(self, knots: Floats) -> Centiles:
        """Where a curve crosses a detection limit settles one knot past it. The others go on straight."""
        knots = Centiles.rising(knots).knots
        for end, limit in zip((1, -1), self.survey.warp.forward(np.array(self.survey.detection)), strict=True):
            for own in knots[:, ::end]:
                if 0 < (near := int(np.sum(end * own < end * limit)) - 1) < len(KNOTS) - 1:
                    far = min(near + 2, len(KNOTS) - 1)
                    slope = (own[far] - own[near]) / (KNOTS[far] - KNOTS[near])
                    own[:near] = own[near] + slope * (KNOTS[:near] - KNOTS[near])
        return Centiles(knots)

    def _past_detection(self, centiles: Centiles) -> Floats:
        limits = self.survey.warp.forward(np.array(self.survey.detection))
        scores = np.array([centiles.scores_of(limits, group) for group in range(len(centiles))])
        margin = 0.3 * (np.abs(scores) < 7)  # a soft step reaches past its knot
        return np.asarray(
            np.maximum(np.maximum(scores[:, :1] + margin[:, :1] - KNOTS, KNOTS - scores[:, 1:] + margin[:, 1:]), 0)
        )


def _not_collapsed(inner: Floats, before: Floats, noises: Floats) -> Floats:
    """A round moves a knot by the gaps beside it, so one that noise has closed in every group would stay closed."""
    knots, least = inner.copy(), np.diff(before) * min(_KEPT_BY_NOISE / np.sqrt(np.sum(1 / noises)), _MOST_KEPT)
    for below, above in ((1, 3), (0, 4)):
        knots[:, below] = np.minimum(knots[:, below], knots[:, below + 1] - least[:, below])
        knots[:, above] = np.maximum(knots[:, above], knots[:, above - 1] + least[:, above - 1])
    return knots


def _not_flattened(inner: Floats, weights: Floats) -> Floats:
    """Noise may push one group's limit onto the next knot, and no later round could draw it out of so short a tail."""
    nearer, tails = inner[:, [1, 3]] - inner[:, [2]], inner[:, [0, 4]] - inner[:, [1, 3]]
    usual = np.abs(weights @ tails) / (np.abs(weights @ nearer) + 1e-300)
    least = inner[:, [1, 3]] + nearer * _LEAST_TAIL * np.minimum(usual, 1)
    return np.column_stack([np.minimum(inner[:, 0], least[:, 0]), inner[:, 1:4], np.maximum(inner[:, 4], least[:, 1])])
