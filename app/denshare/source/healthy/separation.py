"""One column of routine results. Its groups share the shape of a mixture, and each has its own frame for it.

One histogram of all groups, each in its frame, shows the mixture. The log then tells how far each group's healthy part
lies from where its frame puts it, while the share and the place of its ill people are left free.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.density import Floats
from denshare.density.illness import Overlap, indistinct
from denshare.density.laws import KNOTS, LIMITS
from denshare.formats.release import HealthyPart
from denshare.source.cells.log import Log
from denshare.source.cells.regression import Fit
from denshare.source.healthy.borrowing import borrowed
from denshare.source.healthy.counts import Counts
from denshare.source.healthy.frames import Frames
from denshare.source.healthy.mixture import SCORES, Parts
from denshare.source.panel import Estimate

# Tuned; benchmarks/routine.py measures a change.
_WEIGHTS = np.array([0.4, 0.4, 0.25])  # of the features for middle, spread and skew
_USUAL = np.array([0.4, 0.25, 0.08])  # by which groups differ in the three
_ILL_VARIANCE = 0.5  # by which they differ in the log share and the place of their ill people
_MISFIT = 0.015  # in spreads: no group has quite the shared shape
_MOST_MISFIT, _MOST_ERROR = 3.0, 0.5

_MOST_POINTS, _STEPS = 80, 3
_NUDGES = np.diag([0.1, 0.02, 0.02])


@dataclass(frozen=True, eq=False)
class Separation:
    log: Log
    edges: Floats
    """Of the histogram, for each group, (groups, edges)."""
    counts: Floats
    deviation: float
    frames: Frames
    frame_covariances: Floats  # (groups, 3, 3)
    masses: Floats
    """The shares (groups, bins) of atoms amid the values. They are left out of the histogram, and count as healthy."""

    @staticmethod
    def edges_for(log: Log, frames: Frames, count: int) -> Floats:
        """About even over the middle, and ever wider outward. A floor or a censored row falls in the outermost bin."""
        edges = log.bins.grid.between_values(frames.values(2.5 * np.sinh(np.linspace(-2.1, 2.1, count))))
        return edges.clip(*log.bins.edges[list(log.bins.seen)])

    @classmethod
    def first(cls, fit: Fit, frames: Frames, edges: Floats, counts: Floats, deviation: float) -> Self:
        """Its frames are set so that the histogram's bulk has the middle 0 and the spread 1."""
        log, masses = fit.log, fit.log.bins.in_masses(fit.shares)
        places = np.ravel([own.searchsorted(log.bins.grid.values_in(log.bins.edges)) for own in edges])
        counts = counts - np.bincount(places, (log.rows[:, None] * masses).ravel(), len(counts))
        shares = counts.cumsum()[:-1] / max(counts.sum(), deviation)
        standard, is_bulk = np.average(frames.standard(edges), axis=0, weights=log.rows), np.abs(shares - 0.5) < 0.3
        if len(np.unique(standard[is_bulk])) > 2:
            spread, middle = np.polyfit(ndtri(shares[is_bulk]), standard[is_bulk], 1)
            frames = frames.moved(np.array([middle, np.log(max(spread, 0.1)), 0]))
        return cls(log, edges, counts, deviation, frames, np.zeros((len(edges), 3, 3)), masses)

    def aligned(self) -> Counts:
        """The histogram, as the frames now stand."""
        rows, frames, standard = self.log.rows, self.frames, self.frames.standard(self.edges)
        grid = np.unique(standard)
        grid = grid if len(grid) <= _MOST_POINTS else np.quantile(grid, np.linspace(0, 1, _MOST_POINTS))
        # Each bin's share is linear in those between the grid's points, since the cdf is interpolated there.
        places = np.interp(standard, grid, np.arange(len(grid)))
        below = np.tensordot(rows / rows.sum(), np.clip(places[..., None] + 1 - np.arange(len(grid) + 1), 0, 1), 1)
        reach = np.diff(below, axis=0, prepend=0, append=1)
        is_used, scale = reach.any(axis=1), frames.warp.scale
        spread = float(np.average(frames.spreads[:, 0], weights=rows)) / scale if scale else None
        return Counts(grid, reach[is_used], self.counts[is_used], self.deviation, spread)

    def features(self, parts: Parts) -> tuple[Floats, Floats]:
        """The efficient scores (groups, 3, bins) of the three figures, and the shares of the bins."""
        shares, slopes = self._shares_and_slopes(parts, self.frames)
        scores = slopes / (shares + 1e-4 / np.sqrt(shares.shape[1]))[..., None]
        freedom = np.r_[np.full(3, 1e-3), np.full(slopes.shape[2] - 3, 1 / 500)]
        efficient = (scores @ np.linalg.inv(scores.mT @ slopes + np.diag(freedom))[..., :3]).mT
        return efficient * _WEIGHTS[:, None] / np.sqrt(efficient**2 @ shares[..., None] + 1e-12), shares

    def refitted(self, parts: Parts, log: Log, loadings: Floats) -> Self:
        """With the frames that best explain each group's answers in `log`, by Gauss-Newton steps."""
        (queries, answers, variances), rows, frames = log.by_group, log.rows[:, None, None], self.frames
        for _ in range(_STEPS):
            shares, slopes = self._shares_and_slopes(parts, frames)
            means, jacobian = queries @ shares[..., None], rows * (queries @ slopes)
            noise = rows * ((queries - means) * shares[:, None]) @ queries.mT + variances[..., None] * np.eye(
                len(means[0])
            )
            noise += log.row_variances[:, None, None] * means * means.mT
            weighted = np.linalg.solve(noise, jacobian).mT
            covariance = np.linalg.inv(weighted @ jacobian + np.diag([1] * 3 + [1 / _ILL_VARIANCE] * 4))[:, :3]
            moves = (covariance @ weighted @ (answers[..., None] - rows * means))[..., 0]
            usual = _USUAL * np.average(frames.units, axis=0, weights=log.rows)
            units = (frames.units / usual)[..., None] * (frames.units / usual)[:, None]
            doubt = (covariance[..., :3] + _MISFIT**2 * np.eye(3)) * units
            figures, doubt = borrowed(frames.moved(moves).figures / usual, doubt, loadings)
            frames = frames.towards(figures * usual, log.rows)
        return replace(self, log=log, frames=frames, frame_covariances=doubt / units)

    def estimate(self, parts: Parts) -> Estimate:
        """By `parts`, which may be those of the round before, since frames move only against each other."""
        standard = np.interp(KNOTS, SCORES, parts.healthy)
        overlap = Overlap(parts.share, np.ptp(np.interp(standard[LIMITS], parts.grid, parts.ill[:-1])))
        errors = np.hypot(parts.errors, overlap.errors)
        is_distinct = overlap.is_apart and parts.misfit < _MOST_MISFIT and errors[LIMITS].min() < _MOST_ERROR
        errors = errors if is_distinct else indistinct(errors)
        effects = np.array([standard**0, standard, standard**2 / 2])
        of_frames = np.sum(effects * (self.frame_covariances @ effects), axis=1)
        at_limits = round(float(np.sqrt(np.mean(errors[LIMITS] ** 2))), 3)
        healthy = self._by_part(parts, self.frames)[0]
        shares = healthy.sum(axis=1)
        share = round(float(np.average(shares, weights=self.log.rows)), 3)
        return Estimate(
            self.log.bins,
            healthy / shares[:, None],
            np.sqrt(errors**2 + of_frames * np.gradient(KNOTS, standard + 1e-9 * KNOTS) ** 2),
            self.log.rows * shares,
            np.sqrt(self.log.row_variances) * shares,
            HealthyPart(share=share, distinct=bool(is_distinct), doubt=at_limits),
        )

    def _by_part(self, parts: Parts, frames: Frames) -> Floats:
        """The shares (3, groups, bins) of the healthy, of the ill below them and of the ill above them."""
        standard = frames.standard(self.log.bins.edges[1:-1])
        ill = np.interp(standard, parts.grid, parts.ill[:-1])
        low = np.interp(np.interp(0, SCORES, parts.healthy), parts.grid, parts.ill[:-1])
        below = parts.share * ndtr(np.interp(standard, parts.healthy, SCORES)), ill.clip(max=low), (ill - low).clip(0)
        totals = parts.share, low, parts.ill[-1] - low
        shares = [np.diff(own, prepend=0, append=total).clip(0) for own, total in zip(below, totals, strict=True)]
        recorded = self.log.bins.as_recorded(np.array(shares)) * (1 - self.masses.sum(axis=1, keepdims=True))
        recorded[0] += self.masses
        return np.asarray(recorded)

    def _shares_and_slopes(self, parts: Parts, frames: Frames) -> tuple[Floats, Floats]:
        """(groups, bins), and how the three figures, the two shares of the ill and their two places move them."""
        now = self._by_part(parts, frames)
        moved = [
            (self._by_part(parts, frames.moved(nudge)) - self._by_part(parts, frames.moved(-nudge))) / (2 * nudge.max())
            for nudge in _NUDGES
        ]
        shares = now.sum(axis=0)
        more_ill = [own - shares * own.sum(axis=1, keepdims=True) for own in now[1:]]
        return shares, np.stack([*(own.sum(axis=0) for own in moved), *more_ill, *moved[0][1:]], axis=-1)
