"""One column of routine results. Its groups share the shape of a mixture, and each has its own frame for it.

One histogram of all groups, each in its frame, shows the mixture. Then features that the ill do not move tell how far
each group's healthy part lies from where its frame puts it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from denshare.density import Floats, Warp
from denshare.density.centiles import KNOTS, LIMITS, SCORES, Centiles
from denshare.formats.release import HealthyPart
from denshare.limits import MAX_MAGNITUDE
from denshare.source.panel.bins import UNIT, for_each_slot, whole
from denshare.source.panel.borrowing import borrowed
from denshare.source.panel.column import Estimate
from denshare.source.panel.view import on_the_grid
from denshare.source.routine.mixture import Counts, Parts, bent, separated, unbent

# Tuned; benchmarks/routine.py measures a change.
WEIGHTS = np.array([0.4, 0.4, 0.25])
"""The deviations of the features for position, spread and skew."""
_USUAL = np.array([0.4, 0.25, 0.08])  # by which groups differ in the three
_ILL_RIDGE = 1 / 500  # keeps the ill's own share and place from being quite free, where there are hardly any ill
_MISSED_BY_A_MOVE = 0.3
# The doubt that no model shows, in scores: always, by the ill share, and by the share of it inside the interval.
_UNSEEN = np.array([0.04, 0.25, 2.2])
_LEAST_SHARE, _MOST_OVERLAP, _MOST_MISFIT, _MOST_DOUBT, _INDISTINCT_DOUBT = 0.6, 0.15, 3.0, 0.5, 0.8

_MOST_POINTS = 80
_STEP = 0.02


@dataclass(frozen=True, eq=False)
class Frames:
    """For each group a middle, a log spread and a skew, (groups, 3), of values under `warp`."""

    warp: Warp
    figures: Floats

    @classmethod
    def of(cls, estimate: Estimate) -> Self:
        survey = estimate.survey
        values = survey.warp.inverse(estimate.centiles.at(np.array([-0.8, 0, 0.8])))
        # The survey's warp runs straight through zero. A power-normal law needs the logarithm, unless zeros are many.
        scale = survey.warp.scale
        if scale and values.min() > survey.inside[0]:
            scale = min(scale, values.min() / 4)
        nearer_log = Warp(0, scale and scale / 8)
        low, middle, high = nearer_log.forward(np.maximum(values, survey.inside[0] / 2)).T
        spreads = np.maximum((high - low) / 1.6, 1e-3 * np.max(high - low) + 1e-9 * np.abs(middle) + 1e-60)
        return cls(nearer_log, np.column_stack([middle, np.log(spreads), np.zeros_like(middle)]))

    @property
    def spreads(self) -> Floats:
        return np.exp(self.figures[:, [1]])

    def standard(self, values: Floats) -> Floats:
        return bent((self.warp.forward(values) - self.figures[:, [0]]) / self.spreads, self.figures[:, [2]])

    def warped(self, standard: Floats) -> Floats:
        return np.asarray(self.figures[:, [0]] + self.spreads * unbent(standard, self.figures[:, [2]]))

    def moved(self, moves: Floats) -> Self:
        """Their middles move in spreads."""
        return replace(self, figures=self.figures + moves * np.pad(self.spreads, [(0, 0), (0, 2)], constant_values=1))


@dataclass(frozen=True, eq=False)
class Separation:
    rough: Estimate
    """Of all rows, ill and healthy."""
    bins: Floats  # (groups, edges)
    noisy: Floats
    noise: float
    frames: Frames
    doubts: Floats  # (groups, 3), of the frames
    seen: Floats
    """The frames' figures as all rounds so far have shown them, before groups borrow from each other."""
    variances: Floats  # of `seen`

    @staticmethod
    def bins_for(rough: Estimate, count: int) -> Floats:
        """About even over the middle, and ever wider outward. All that is censored falls in the outermost."""
        frames, survey = Frames.of(rough), rough.survey
        edges = frames.warp.inverse(frames.warped(2.5 * np.sinh(np.linspace(-2.1, 2.1, count))))
        return on_the_grid(edges, survey.step, survey.inside).clip(*survey.detection)

    @classmethod
    def first(cls, rough: Estimate, bins: Floats, noisy: Floats, noise: float) -> Self:
        """Its frames are set so that the histogram's bulk has the middle 0 and the spread 1."""
        frames, shares = Frames.of(rough), noisy.cumsum()[:-1] / max(noisy.sum(), noise)
        edges, is_bulk = np.average(frames.standard(bins), axis=0, weights=rough.rows), np.abs(shares - 0.5) < 0.3
        if len(np.unique(edges[is_bulk])) > 2:
            spread, middle = np.polyfit(ndtri(shares[is_bulk]), edges[is_bulk], 1)
            frames = frames.moved(np.array([middle, np.log(max(spread, 0.1)), 0]))
        none = np.zeros_like(frames.figures)
        return cls(rough, bins, noisy, noise, frames, none, frames.figures, none + np.inf)

    @cached_property
    def parts(self) -> Parts:
        rows, frames = self.rough.rows, self.frames
        # Each bin's share is linear in those between the grid's points, since the cdf is interpolated there.
        places = np.interp(frames.standard(self.bins), self._grid, np.arange(len(self._grid)))
        below = np.tensordot(
            rows / rows.sum(), np.clip(places[..., None] + 1 - np.arange(len(self._grid) + 1), 0, 1), 1
        )
        reach = np.diff(below, axis=0, prepend=0, append=1)
        is_used = reach.any(axis=1)
        spread = (
            float(np.average(frames.spreads[:, 0], weights=rows)) / frames.warp.scale if frames.warp.scale else None
        )
        return separated(Counts(self._grid, reach[is_used], self.noisy[is_used], self.noise, spread))

    @cached_property
    def features(self) -> NDArray[np.int8]:
        """For each slot, the efficient scores of the three figures when the ill's share and place are unknown."""
        chances, slopes = self._chances_and_slopes
        scores = slopes / (chances + 1e-4 / np.sqrt(chances.shape[1]))[..., None]
        freedom = np.r_[np.full(3, 1e-3), np.full(slopes.shape[2] - 3, _ILL_RIDGE)]
        efficient = scores @ np.linalg.inv(scores.mT @ slopes + np.diag(freedom))[..., :3]
        efficient *= WEIGHTS / np.sqrt(np.einsum("gb,gbk->gk", chances, efficient**2) + 1e-12)[:, None]
        return whole(for_each_slot(efficient, chances + 1e-15))

    def after(self, sums: Floats, noise: float, kernels: Floats) -> Self:
        """`sums` (groups, 3) are of the `features`."""
        (chances, slopes), rows = self._chances_and_slopes, self.rough.rows[:, None]
        features = self.features[:, : chances.shape[1]] / UNIT
        gains = np.maximum(np.einsum("gbk,gbk->gk", features, slopes[..., :3]), WEIGHTS / 20)
        moves = np.clip((sums / rows - np.einsum("gb,gbk->gk", chances, features)) / gains, -1, 1)
        # What all groups share is the histogram's to say, and has been said.
        moves -= np.average(moves, axis=0, weights=rows[:, 0])
        private = (noise / rows / gains) ** 2
        earlier = private / (private + self.variances)
        seen = earlier * self.seen + (1 - earlier) * self.frames.moved(moves).figures
        variances, units = private * (1 - earlier), np.array([np.average(self.frames.spreads, weights=rows), 1, 1])
        sizes = self.frames.moved(np.ones(3)).figures - self.frames.figures
        figures, doubts = borrowed(
            seen / units, (variances + (WEIGHTS / gains) ** 2 / rows) * (sizes / units) ** 2, kernels, _USUAL
        )
        figures[:, 2] = figures[:, 2].clip(-0.3, 0.3)
        missed = np.sum((_MISSED_BY_A_MOVE * (figures * units - self.frames.figures) / sizes) ** 2, axis=1)[:, None]
        frames, doubts = replace(self.frames, figures=figures * units), np.sqrt(doubts * (units / sizes) ** 2 + missed)
        return replace(self, frames=frames, doubts=doubts, seen=seen, variances=variances + missed)

    def healthy(self, parts: Parts) -> tuple[Estimate, HealthyPart]:
        """By `parts`, which may be those of the round before, since frames move only against each other."""
        standard = np.interp(KNOTS, SCORES, parts.healthy)
        values = self.frames.warp.inverse(self.frames.warped(standard)).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        of_frames = self.doubts**2 @ np.square([standard**0, standard, standard**2 / 2])
        overlap = np.ptp(np.interp(standard[LIMITS], parts.grid, parts.ill[:-1]))
        unseen = np.linalg.norm(_UNSEEN * [1, 1 - parts.share, overlap]) * np.maximum(np.abs(KNOTS) / 2, 0.4)
        doubts = np.hypot(parts.doubts, unseen)
        is_apart = parts.share > _LEAST_SHARE and overlap < _MOST_OVERLAP
        is_distinct = is_apart and parts.misfit < _MOST_MISFIT and doubts[LIMITS].min() < _MOST_DOUBT
        if not is_distinct:
            doubts = np.maximum(doubts, _INDISTINCT_DOUBT * np.maximum(np.abs(KNOTS) / 2, 0.6))
        estimate = replace(
            self.rough,
            values=self.rough.values * parts.share,
            codes=self.rough.codes * parts.share,
            # A rough curve that ill people have made too wide also holds all rows between its middle knots.
            is_unfit=self.rough.is_unfit & (self.frames.spreads[:, 0] < np.median(self.frames.spreads) / 2),
            centiles=Centiles.rising(self.rough.survey.warp.forward(values)),
            doubts=np.sqrt(doubts**2 + of_frames * np.gradient(KNOTS, standard + 1e-9 * KNOTS) ** 2),
        )
        doubt = float(np.sqrt(np.mean(doubts[LIMITS] ** 2)))
        return estimate, HealthyPart(share=round(parts.share, 3), distinct=bool(is_distinct), doubt=round(doubt, 3))

    @cached_property
    def _grid(self) -> Floats:
        edges = np.unique(self.frames.standard(self.bins))
        return edges if len(edges) <= _MOST_POINTS else np.quantile(edges, np.linspace(0, 1, _MOST_POINTS))

    @cached_property
    def _chances_and_slopes(self) -> tuple[Floats, Floats]:
        """Each bin's of the rough estimate, (groups, bins), and how the three figures and the ill move them."""
        parts, edges = self.parts, self.rough.bins.edges
        low = np.interp(np.interp(0, SCORES, parts.healthy), self._grid, parts.ill[:-1])

        def between(below: Floats, total: float) -> Floats:
            return np.diff(below, prepend=0, append=total)

        def shares(frames: Frames) -> Floats:
            """The healthy, the ill below them and the ill above them."""
            standard = frames.standard(edges)
            ill = np.interp(standard, self._grid, parts.ill[:-1])
            return np.array(
                [
                    parts.share * between(ndtr(np.interp(standard, parts.healthy, SCORES)), 1),
                    between(np.minimum(ill, low), low),
                    between(np.maximum(ill - low, 0), parts.ill[-1] - low),
                ]
            )

        now = shares(self.frames)
        moved = [
            (shares(self.frames.moved(step)) - shares(self.frames.moved(-step))) / (2 * _STEP)
            for step in _STEP * np.eye(3) * [5, 1, 1]
        ]
        moved[0] /= 5
        chances = now.sum(axis=0)
        more_ill = [own - chances * own.sum(axis=1, keepdims=True) for own in now[1:]]
        return chances, np.stack([*(own.sum(axis=0) for own in moved), *more_ill, *moved[0][1:]], axis=-1)
