"""One column of a panel: what to ask of its cells next, and what the noisy answers say."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from denshare.density import Floats
from denshare.density.centiles import KNOTS, MOVE_COVARIANCE, STEP_MEANS, STEP_SLOPES, Centiles, moves_for, steps_at
from denshare.source.panel.borrowing import borrowed
from denshare.source.panel.survey import Survey, on_the_grid

UNIT = 100
"""Features are whole hundredths."""

_EDGES = 120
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
_INNER = slice(1, -1)
_TAIL_DOUBT = 0.45  # of the gap from a limit to its outer knot
_UNSEEN_DOUBT = 0.4  # for each score by which a knot lies past a detection limit


@dataclass(frozen=True, eq=False)
class Estimate:
    survey: Survey
    rows: Floats  # (groups,)
    centiles: Centiles
    doubts: Floats  # (groups, knots), standard deviations in scores
    seen: Floats
    """The knots as all rounds so far have shown them, before groups borrow from each other."""
    noises: Floats  # (groups,), the variance that privacy adds to a weighted step's mean in `seen`
    is_constant: NDArray[np.bool_] | bool = False
    is_far: bool = True
    """Whether the curves may still be far from their cells."""

    @classmethod
    def first(cls, survey: Survey, rows: Floats) -> Self:
        knots = np.tile(survey.pooled.knots, (len(rows), 1))
        return cls(survey, rows, Centiles(knots), np.ones_like(knots), knots, np.full(len(rows), np.inf))

    @cached_property
    def edges(self) -> Floats:
        """As many in each group's range, however narrow that is."""
        values = self.centiles.at(np.linspace(-3.4, 3.4, _EDGES))
        edges = self.survey.warp.inverse(np.quantile(values, np.linspace(0, 1, _EDGES)))
        return np.unique(on_the_grid(edges, self.survey.step, self.survey.inside))

    @property
    def moments(self) -> NDArray[np.int8]:
        """Features for a cell's position and spread, beside its present curve."""
        scores = np.clip(self._scores_in_bins, -_CLIPPED_SCORE, _CLIPPED_SCORE)
        return whole(self._for_each_code(_MOMENT_WEIGHTS * np.stack([scores, scores**2 - 1], axis=-1)))

    def after_moments(self, sums: Floats, noise: float, kernels: Floats) -> Self:
        """`sums` (groups, 2) are of the `moments`."""
        rows = self.rows[:, None]
        variances = (noise / _MOMENT_WEIGHTS / rows) ** 2 + [1, 2] / rows
        position, square = borrowed(sums / rows / _MOMENT_WEIGHTS, variances, kernels, _USUAL[[0, 0]])[0].T
        spread = np.sqrt(np.clip(1 + square - position**2, 0.1, 4))
        knots = self.centiles.at(position[:, None] + spread[:, None] * KNOTS)
        is_far = bool(np.any((np.abs(position) > _FAR_MOVE) | (np.abs(np.log(spread)) > _FAR_MOVE)))
        return replace(self, centiles=self._extended(knots), is_far=is_far)

    @cached_property
    def steps(self) -> NDArray[np.int8]:
        """Features for the side of each knot on which a cell lies."""
        return whole(self._for_each_code(_STEP_WEIGHTS * (steps_at(self._scores_in_bins) - STEP_MEANS)))

    def after_steps(self, sums: Floats, noise: float, kept: float, kernels: Floats) -> Self:
        """`sums` (groups, knots) are of the `steps`. A row in a tail `kept` so much of its weight in its group."""
        features = self.steps[:, : len(self.edges) + 1] / UNIT
        rows = self.rows * kept
        excess = sums / self.rows[:, None] - np.einsum("gb,gbk->gk", self._chances, features)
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
        # No curve shrinks to a point in a few rounds, but all of a constant cell's rows stay between its middle knots.
        middle = np.diff((STEP_MEANS + excess)[:, [2, 4]])[:, 0]
        is_constant = middle - 2 * noise / rows / _STEP_WEIGHTS[2] > _CONSTANT_SHARE
        centiles = self._extended(knots)
        return replace(self, centiles=centiles, doubts=doubts, seen=seen, noises=noises, is_constant=is_constant)

    @property
    def doubts_past_detection(self) -> Floats:
        return np.hypot(np.hypot(self.doubts, _MISFIT), _UNSEEN_DOUBT * self._past_detection(self.centiles))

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

    @cached_property
    def _shares(self) -> Floats:
        """Below each bin's two ends, (groups, bins + 1)."""
        edges = np.concatenate([[-np.inf], self.survey.warp.forward(self.edges), [np.inf]])
        return np.array([self.centiles.shares_below(edges, group) for group in range(len(self.rows))])

    @property
    def _chances(self) -> Floats:
        return np.diff(self._shares) + 1e-15

    @property
    def _scores_in_bins(self) -> Floats:
        """A few for each bin, spread evenly by chance, (groups, bins, points). Only a step or a bound widens a bin."""
        points = 1 if len(self.edges) == _EDGES else 8
        shares = self._shares[:, :-1, None] + np.diff(self._shares)[..., None] * (np.arange(points) + 0.5) / points
        return np.asarray(ndtri(np.clip(shares, ndtr(-7), ndtr(7))))

    def _for_each_code(self, features: Floats) -> Floats:
        return for_each_code(features.mean(axis=2), self._chances)


def for_each_code(exact: Floats, chances: Floats) -> Floats:
    """From the features of each bin. A censored cell gets the mean of all past it, and a missing one nothing."""
    chances = chances[..., None]
    below = (exact * chances).cumsum(axis=1) / chances.cumsum(axis=1)
    above = ((exact * chances)[:, ::-1].cumsum(axis=1) / chances[:, ::-1].cumsum(axis=1))[:, ::-1]
    return np.concatenate([exact, below, above, np.zeros_like(exact[:, :1])], axis=1)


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


def whole(features: Floats) -> NDArray[np.int8]:
    return np.rint(np.clip(UNIT * features, -127, 127)).astype(np.int8)
