"""A column's law at an exact age, between the laws of the fine steps on either side of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.data.groups import Groups
from denshare.density import Floats, Indices
from denshare.density.laws import KNOTS
from denshare.target.estimate import Estimate
from denshare.target.panel.column import ColumnLaws

SCORES = np.union1d(np.linspace(-5, 5, 101).round(1), KNOTS)
_SPREAD_AT = SCORES.searchsorted([-1, 0, 1])
_MOST_DRIFT = 0.5  # of a step's variance


@dataclass(frozen=True, eq=False)
class Curve:
    """Arrays have a row for each group, which is NaN if it is withheld."""

    laws: ColumnLaws
    groups: Groups
    quantiles: Floats
    """Warped, at `SCORES`, for the middle of each step."""
    standard_errors: Floats
    middles: Floats
    """Of each group's step, on the scale on which the curve is straight."""
    neighbours: Indices
    """The younger and the older group, (2, groups). A group that lacks one stands in for it."""

    @classmethod
    def of(cls, laws: ColumnLaws, groups: Groups) -> Self:
        axis, own, released = groups.smooth, laws.estimate, list(laws.places)
        assert axis is not None
        quantiles, errors = (np.full((len(groups), len(at)), np.nan) for at in (SCORES, KNOTS))
        quantiles[released], errors[released] = own.laws.at(SCORES), own.standard_errors
        numbers = np.arange(len(groups))
        stride = groups.within({name: level for name, level in groups.listed[0].items() if name != axis.name})[1]
        steps = numbers // stride % len(axis)
        neighbours = np.array([numbers - stride * (steps > 0), numbers + stride * (steps < len(axis) - 1)])
        neighbours = np.where(np.isin(neighbours, released), neighbours, numbers)
        ends = straightened(np.array(axis.edges), axis.edges[0])
        middles = (ends[steps] + ends[steps + 1]) / 2

        # A step's law is wider than any one age's, by how far the curve drifts across it.
        low, median, high = quantiles[:, _SPREAD_AT].T
        slopes = np.diff(median[neighbours], axis=0)[0] / np.maximum(np.ptp(middles[neighbours], axis=0), 1e-300)
        drifts = np.minimum(np.abs(slopes) * np.diff(ends)[steps] / np.maximum((high - low) / 2, 1e-300), 12) ** 2 / 12
        narrowed = median[:, None] + np.sqrt(1 - drifts.clip(0, _MOST_DRIFT))[:, None] * (quantiles - median[:, None])
        is_atom = np.isin(quantiles, own.warp.forward(own.atoms))
        quantiles = np.maximum.accumulate(np.where(is_atom, quantiles, narrowed), axis=1)
        return cls(laws, groups, quantiles, errors, middles, neighbours)

    def estimate_at(self, group: int, age: float) -> Estimate:
        tables, own = (self.quantiles, self.standard_errors), self.laws.estimate
        quantiles, errors = (self._between(table, np.array([group]), np.array([age])) for table in tables)
        return Estimate([self._unwarped(quantiles[0])], [SCORES], own.warp, errors)

    def values_at(self, scores: Floats, groups: Indices, ages: Floats) -> Floats:
        """For each row, (rows, m). The `scores` are among the knots."""
        values = self._unwarped(self._between(self.quantiles[:, SCORES.searchsorted(scores)], groups, ages))
        return values.clip(self.laws.box.low, self.laws.box.high)

    def at_step(self, values: Floats, groups: Indices, ages: Floats) -> Floats:
        """What results would be under their step's law, if they are to be as unusual as they are at their age."""
        warp, of_steps = self.laws.estimate.warp, np.full((len(self.groups), 3), np.nan)
        of_steps[list(self.laws.places)] = self.laws.estimate.laws.at(SCORES[_SPREAD_AT])
        here, there = self._between(self.quantiles[:, _SPREAD_AT], groups, ages), of_steps[groups]
        ratios = (np.ptp(there, axis=1) + 1e-300) / (np.ptp(here, axis=1) + 1e-300)
        moved = warp.inverse(there[:, 1] + ratios * (warp.forward(values) - here[:, 1]))
        return np.where(np.isin(values, self.laws.estimate.atoms), values, moved)

    def _between(self, table: Floats, groups: Indices, ages: Floats) -> Floats:
        assert self.groups.smooth is not None
        offsets = straightened(ages, self.groups.smooth.edges[0]) - self.middles[groups]
        others = self.neighbours[1 * (offsets > 0), groups]
        gaps = self.middles[others] - self.middles[groups]
        parts = np.divide(offsets, gaps, out=np.zeros(len(ages)), where=gaps != 0)
        return np.asarray(table[groups] + parts[:, None] * (table[others] - table[groups]))

    def _unwarped(self, warped: Floats) -> Floats:
        own = self.laws.estimate
        values = own.warp.inverse(warped)
        for atom in own.atoms:
            values = np.where(warped == own.warp.forward(atom), atom, values)
        return values


def straightened(ages: Floats, first: float) -> Floats:
    """A square root gives the first weeks room."""
    return np.sqrt(np.maximum(ages - min(first, 0), 0))
