"""The grid that each column's values were recorded on. Bins that ignored it would turn it into a comb of spikes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from denshare.density import Floats
from denshare.privacy.tallies import PHASES, Phases, Roundness
from denshare.source.pilot.location import Window
from denshare.source.pilot.survey import Survey

_COARSE = 0.05  # of half a window: for finer steps, where the grid starts does not matter


@dataclass(frozen=True)
class Grid:
    """The values (k + phase) * step, for whole k. A step of zero is no grid."""

    step: float = 0.0
    phase: float = 0.0
    declared: bool = False

    @property
    def below_zero(self) -> float:
        """The edge between the negative values and the others."""
        return (self.phase - 0.5) * self.step

    def nearest(self, values: Floats) -> Floats:
        """`values` as they would be recorded."""
        return (np.rint(values / self.step - self.phase) + self.phase) * self.step if self.step else values

    def between_values(self, edges: Floats) -> Floats:
        """Moves `edges` to midway between recorded values, and adds an empty step beyond each end."""
        if not self.step:
            return edges
        offset = self.phase + 0.5
        cells = edges / self.step - offset
        ends = [np.floor(cells.min()) - 1, np.ceil(cells.max()) + 1]
        moved: Floats = (np.append(np.rint(cells), ends) + offset) * self.step
        return moved


def find_grids(survey: Survey, windows: Sequence[Window], declared: Sequence[float | None]) -> list[Grid]:
    """For a declared step, where its grid starts. Otherwise a step such as 0.5, 1 or 10, if the rows keep to one."""
    spans = survey.curator.box.high - survey.curator.box.low
    grids = [
        Grid(min(step, span), declared=True) if step else Grid() for step, span in zip(declared, spans, strict=True)
    ]
    coarse = {
        column: grid.step for column, grid in enumerate(grids) if grid.step > _COARSE * windows[column].half_width
    }
    for column, noisy in survey.remainders(Phases(coarse)).items():
        if noisy.values.max() > survey.rows / 3:
            grids[column] = replace(grids[column], phase=int(noisy.values.argmax()) / PHASES)

    ladders = {column: _round_steps(windows[column]) for column, grid in enumerate(grids) if not grid.step}
    for column, noisy in survey.remainders(Roundness(ladders)).items():
        least_round = int(np.argmax(noisy.values > max(3.5 * noisy.deviation, 0.02 * survey.rows)))
        if 0 < least_round < len(ladders[column]):
            grids[column] = Grid(float(ladders[column][least_round - 1]))
    return grids


def _round_steps(window: Window) -> Floats:
    """Steps from far finer than a bin to wider than the window, each a multiple of the one before."""
    decades = 10.0 ** (np.floor(np.log10(window.half_width)) + np.arange(-2, 2))
    return np.outer(decades, [1, 5]).ravel()
