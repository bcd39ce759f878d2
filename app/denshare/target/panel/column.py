"""One column of a panel as laws, one for each group that has one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from denshare.data.columns import Column, Ends
from denshare.density import Box, Density, Floats
from denshare.density.laws import KNOTS
from denshare.density.layout import box_under, laid_out
from denshare.formats.limits import End
from denshare.formats.panel import Cell, Panel
from denshare.formats.release import warp_of
from denshare.target.estimate import Estimate

_TERMS = 100


@dataclass(frozen=True, eq=False)
class ColumnLaws:
    column: Column
    places: dict[int, int]
    """For each group that is not withheld, its place in the estimate."""
    estimate: Estimate
    rows: list[int]
    detection_limits: Ends = (None, None)

    @classmethod
    def of(cls, panel: Panel, position: int, detection_limits: Ends = (None, None)) -> Self:
        cells = {group: cell for group, cell in enumerate(panel.cells[position]) if not cell.withheld}
        errors = np.reshape([np.array(cell.standard_errors) for cell in cells.values()], (-1, len(KNOTS)))
        estimate = Estimate(*panel.points_of(position), warp_of(panel.transforms[position]), errors)
        places, rows = {group: place for place, group in enumerate(cells)}, [cell.rows for cell in cells.values()]
        return cls(panel.column(position), places, estimate, rows, detection_limits)

    @cached_property
    def box(self) -> Box:
        return box_under(self.estimate.warp, self.column.bounds)

    def values_at(self, scores: Floats) -> Floats:
        """(laws, m)."""
        return self.estimate.values_at(scores).clip(self.box.low, self.box.high)

    def shares_below(self, values: Floats, place: int) -> Floats:
        shares = self.estimate.shares_below(values, place)
        return np.select([values < self.box.low, values >= self.box.high], [0, 1], shares)

    def ends(self, share: float, confidence: float, lines: Sequence[list[int]] = ()) -> list[End]:
        """Each law's quantile with its range, or for `lines` of some laws each, the mean of their warped ones."""
        warp, found = self.estimate.warp, self.estimate.ranges(share, confidence).clip(self.box.low, self.box.high)
        if any(len(places) > 1 for places in lines):
            merged = (found[places] for places in lines)
            found = np.array(
                [np.where(np.ptp(own, 0), warp.inverse(warp.forward(own).mean(0)), own[0]) for own in merged]
            )
        elif lines:
            found = found[[place for [place] in lines]]
        return [End.of(at, low, high, self.detection_limits) for at, low, high in found.tolist()]

    def density(self, place: int) -> Density:
        own = self.estimate
        parts = laid_out(own.quantiles[place], own.scores[place], own.warp, self.box, self.column.step, _TERMS)
        return Density(tuple(parts), self.box)

    def cells(self, groups: int) -> list[Cell]:
        found = dict(zip(self.places, self._cells(), strict=True))
        return [found.get(group, Cell(withheld=True)) for group in range(groups)]

    def as_stored(self) -> Self:
        """With the few points and digits that its cells keep."""
        cells = self._cells()
        quantiles, scores = [np.array(cell.quantiles) for cell in cells], [np.array(cell.scores) for cell in cells]
        errors = np.array([cell.standard_errors for cell in cells])
        return replace(self, estimate=Estimate(quantiles, scores, self.estimate.warp, errors))

    def _cells(self) -> list[Cell]:
        own = self.estimate
        lines = zip(self.rows, own.quantiles, own.scores, own.standard_errors, strict=True)
        return [Cell.of(*line, own.warp) for line in lines]
