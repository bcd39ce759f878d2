"""How unusual a point is: the share of the population that lies at a lower density."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from denshare.density.mixture import Density
from denshare.density.terms import Floats, Indices

_DRAWS = 20_000  # a p-value of 0.05 is then right to about 0.0015
_DRAWS_FOR_BLAME = 2000
_CELLS = 4000
_IMAGES, _IMAGES_FOR_BLAME = 2000, 1500  # errors of a tenth of a nat average out over the draws
_RAREST, _IMAGES_FOR_RAREST = 0.2, 10_000


@dataclass(frozen=True, eq=False)
class Scorer:
    """Its reference points are fixed, so a point always gets the same score."""

    density: Density

    def p_values(self, points: Floats) -> Floats:
        """Never less than the reference can resolve, except outside the bounds, where it is 0."""
        levels, shares = self._reference
        logs = self._levels(self.density, points)
        # The slack lets a flat stretch count as one level, rather than be ranked by its rounding errors.
        below = levels.searchsorted(logs + 1e-9, side="right")
        return np.where(np.isneginf(logs), 0.0, np.minimum(shares[np.maximum(below - 1, 0)], 1))

    def culprits(self, points: Floats) -> Indices:
        """For each point, the column whose value is the most surprising given the point's other values."""
        box = self.density.box
        if self.density.width == 1:
            return np.zeros(len(points), dtype=np.intp)
        outside = (points < box.low) | (points > box.high)
        surprises = self._usual_conditionals - self._conditionals(np.clip(points, box.low, box.high))
        return np.asarray(np.where(outside, np.inf, surprises).argmax(axis=1))

    def _levels(self, density: Density, points: Floats) -> Floats:
        """The log density. Among several columns a mass's peak must not excuse a row's other values."""
        logs = density.logpdf(points)
        return logs - self._peak_heights(points).sum(axis=1) if self.density.width > 1 else logs

    def _peak_heights(self, points: Floats) -> Floats:
        """For each cell at a mass, the log of how far its peak stands above the column's other values, (n, d)."""
        heights = np.zeros(points.shape)
        for column, value, height in self._peaks:
            heights[points[:, column] == value, column] = height
        return heights

    @cached_property
    def _peaks(self) -> list[tuple[int, float, float]]:
        """Less its height, a mass is as dense as if its share were spread like the column's other values."""
        peaks = []
        for column, masses in enumerate(self.density.masses):
            if masses and (smooth := (marginal := self.density.marginal([column])).smooth):
                rest = smooth[0]
                usual = np.median(rest.logpdf(rest.sample(_DRAWS_FOR_BLAME, np.random.default_rng(0))))
                heights = marginal.logpdf(np.array(list(masses))[:, None]) - np.log(list(masses.values())) - usual
                peaks += [(column, value, height) for value, height in zip(masses, heights.clip(0), strict=True)]
        return peaks

    @cached_property
    def _reference(self) -> tuple[Floats, Floats]:
        """Log densities in rising order, and the share of the population at or below each."""
        if self.density.width > 1:
            points, masses = self.density.sample(_DRAWS, np.random.default_rng(0)), np.full(_DRAWS, 1 / _DRAWS)
        else:
            # Cells between quantiles, which get finer towards both tails.
            edges = (1 - np.cos(np.linspace(0, np.pi, _CELLS + 1))) / 2
            points, masses = self.density.ppf((edges[:-1] + edges[1:]) / 2)[:, None], np.diff(edges)
        with threadpool_limits(1):  # BLAS's own threads would double the work, and save no time
            logs = self._levels(self._rough, points)
            if self._rough is not self.density:
                # Errors widen the spread of the levels, and so raise small p-values where the density is nearly flat.
                rarest = logs <= np.quantile(logs, _RAREST)
                logs[rarest] = self._levels(self.density.rough(_IMAGES_FOR_RAREST), points[rarest])
        order = np.argsort(logs)
        return logs[order], np.cumsum(masses[order])

    @cached_property
    def _rough(self) -> Density:
        return self.density.rough(_IMAGES)

    @cached_property
    def _usual_conditionals(self) -> Floats:
        count = _DRAWS_FOR_BLAME if self._rough is self.density else _DRAWS_FOR_BLAME // 4
        draws = self.density.sample(count, np.random.default_rng(0))
        with threadpool_limits(1):
            return np.asarray(np.median(self._conditionals(draws), axis=0))

    @cached_property
    def _without_each(self) -> list[Density]:
        columns = range(self.density.width)
        rests = ([other for other in columns if other != column] for column in columns)
        return [self.density.marginal(rest).rough(_IMAGES_FOR_BLAME) for rest in rests]

    def _conditionals(self, points: Floats) -> Floats:
        """The log density of each column's value given the others, (n, d)."""
        rests = [rest.logpdf(np.delete(points, column, axis=1)) for column, rest in enumerate(self._without_each)]
        return self._rough.logpdf(points)[:, None] - np.column_stack(rests) - self._peak_heights(points)
