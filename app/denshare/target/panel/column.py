"""One column of a panel as laws, one for each group that has one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from denshare.data.columns import Column, Ends
from denshare.density import Box, Density, Floats, Warp
from denshare.density.centiles import KNOTS, SCORES, Centiles
from denshare.density.layout import box_under, laid_out
from denshare.formats.limits import End
from denshare.formats.panel import Cell, Panel
from denshare.formats.release import warp_of
from denshare.limits import MAX_MAGNITUDE

_LEAST_MASS = 1e-4  # at a bound; less is folded back


@dataclass(frozen=True, eq=False)
class ColumnLaws:
    column: Column
    warp: Warp
    places: dict[int, int]
    """For each group that is not withheld, its row in the arrays."""
    centiles: Centiles
    doubts: Floats
    rows: list[int]
    detection_limits: Ends = (None, None)

    @classmethod
    def of(cls, panel: Panel, position: int, detection_limits: Ends = (None, None)) -> Self:
        warp, column = warp_of(panel.transforms[position]), panel.column(position)
        cells = {group: cell for group, cell in enumerate(panel.cells[position]) if not cell.withheld}
        doubts = np.reshape([np.array(cell.standard_errors) for cell in cells.values()], (-1, len(KNOTS)))
        knots = panel.laws_of(position).at(KNOTS)
        if panel.format == 2:
            knots = warp.forward(np.reshape([np.array(cell.quantiles) for cell in cells.values()], (-1, len(KNOTS))))
        places, rows = {group: place for place, group in enumerate(cells)}, [cell.rows for cell in cells.values()]
        return cls(column, warp, places, Centiles.rising(knots), doubts, rows, detection_limits)

    @cached_property
    def box(self) -> Box:
        return box_under(self.warp, self.column.bounds)

    def values_at(self, scores: Floats) -> Floats:
        """(laws, m)."""
        values = self.warp.inverse(self.centiles.at(scores)).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return values.clip(self.box.low, self.box.high)

    def shares_below(self, values: Floats, place: int) -> Floats:
        shares = self.centiles.shares_below(self.warp.forward(values), place)
        return np.select([values < self.box.low, values >= self.box.high], [0, 1], shares)

    def ends(self, share: float, confidence: float) -> list[End]:
        """Each law's quantile, with its range. Past the outer knots the doubt grows with the distance."""
        score = float(ndtri(share))
        doubts = np.array([np.interp(score, KNOTS, own) for own in self.doubts]) * max(1, abs(score) / KNOTS[-1]) ** 2
        reach = np.outer(doubts, [0, -1, 1]) * ndtri((1 + confidence) / 2)
        return [
            End.of(at, low, high, self.detection_limits) for at, low, high in self.values_at(score + reach).tolist()
        ]

    def density(self, place: int) -> Density:
        curve = Centiles(self.centiles.knots[[place]])
        return Density(tuple(laid_out(curve, self.warp, self.box, self.column.step, _LEAST_MASS)), self.box)

    def cells(self, groups: int) -> list[Cell]:
        quantiles = self.warp.inverse(self.centiles.table)
        found = {
            group: Cell.of(self.rows[at], quantiles[at], SCORES, self.doubts[at], self.warp)
            for group, at in self.places.items()
        }
        return [found.get(group, Cell(withheld=True)) for group in range(groups)]
