"""The grid that a column's values were recorded on. Bins that ignored it would turn it into a comb of spikes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import OFF_THE_GRID
from denshare.density import Floats
from denshare.privacy.tallies import PHASES

_DECADES = 7
_DRIFT = 0.02  # of a step that was found through rounded values


@dataclass(frozen=True)
class Grid:
    """The values (k + phase) * step, for whole k. A step of zero is no grid."""

    step: float = 0.0
    phase: float = 0.0

    @staticmethod
    def round_steps(magnitude: float) -> Floats:
        """Up to `magnitude`, each a multiple of the one before."""
        top = int(np.ceil(np.log10(magnitude)))
        return np.array([float(f"{digit}e{power}") for power in range(top - _DECADES, top) for digit in (1, 5)])

    @classmethod
    def of_roundness(cls, steps: Floats, counts: Floats, deviation: float) -> Self:
        """The coarsest of `steps` that no clear count tells against, from the counts of a `Roundness` tally."""
        least_round = int(np.argmax(counts > max(3.5 * deviation, OFF_THE_GRID * counts.sum())))
        return cls(float(steps[least_round - 1])) if 0 < least_round < len(steps) else cls()

    @classmethod
    def of_phases(cls, step: float, counts: Floats, deviation: float) -> Self:
        """A declared `step`, from the counts of a `Phases` tally."""
        is_plain = counts.max() > max(counts.sum() / 3, 3.5 * deviation)
        return cls(step, int(counts.argmax()) / PHASES if is_plain else 0.0)

    def coarser_through(self, values: Floats) -> Self | None:
        """If rising `values` are evenly spaced but for this grid's rounding, as after a change of units."""
        teeth = np.cumulative_sum(np.rint(np.diff(values) / np.diff(values).min()), include_initial=True)
        step, first = np.polyfit(teeth, values, 1)
        # Most units share their zero, which tells the step far better than a few gaps do.
        wholes = teeth + np.rint(first / step) + np.arange(-3, 4)[:, None]
        steps = wholes @ values / np.square(wholes).sum(axis=1)
        best = np.abs(steps[:, None] * wholes - values).max(axis=1).argmin()
        for own, phase in ((steps[best], 0.0), (step, (first / step + 0.5) % 1 - 0.5)):
            found = type(self)(float(f"{own:.6g}"), float(phase))
            if own > 1.5 * self.step and np.abs(found.nearest(values) - values).max() <= self.slack_in(found):
                return found
        return None

    def with_another_digit(self) -> Self:
        return type(self)(float(f"1e{int(np.ceil(np.log10(self.step))) - 1}"))

    def misses(self, coarser: Self, edges: Floats) -> NDArray[np.bool_]:
        """The bins that hold none of its values. Remainders cannot tell a value from one that is far smaller."""
        nearest = coarser.nearest(middles := edges[1:] / 2 + edges[:-1] / 2)
        slack = np.minimum(self.slack_in(coarser), self.step + _DRIFT * np.abs(nearest))
        return np.asarray(np.abs(nearest - middles) > np.diff(edges) / 2 + slack)

    def slack_in(self, coarser: Self) -> float:
        """How far from its values those may lie that were rounded to this grid afterwards."""
        return 0.6 * self.step + _DRIFT * coarser.step

    def nearest(self, values: Floats) -> Floats:
        """`values` as they would be recorded."""
        return (np.rint(values / self.step - self.phase) + self.phase) * self.step if self.step else values

    def between_values(self, edges: Floats) -> Floats:
        """Each moved to midway between two recorded values, on the same side of all of them."""
        return (np.floor(edges / self.step - self.phase) + self.phase + 0.5) * self.step if self.step else edges

    def around(self, values: Floats) -> Floats:
        """The two edges (2, n) of the bin that holds each value alone."""
        if self.step:
            return self.between_values(self.nearest(values) + np.array([[-0.5], [0.5]]) * self.step)
        return np.array([np.nextafter(values, -np.inf), values])

    def holds_one_value(self, edges: Floats) -> NDArray[np.bool_]:
        return np.asarray((np.diff(edges) < 1.5 * self.step) | (np.nextafter(edges[:-1], np.inf) == edges[1:]))

    def values_in(self, edges: Floats) -> Floats:
        """Of each bin, if it holds just one."""
        if not self.step:
            return edges[1:]
        return np.array([float(f"{value:z.12g}") for value in self.nearest(edges[1:] / 2 + edges[:-1] / 2)])
