"""A panel: the center of a whole table, with a law for each column in each group."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from denshare.data.columns import matches_of, per_column
from denshare.data.groups import Groups
from denshare.density import Floats, Warp
from denshare.density.laws import KNOTS, MAX_SCORE, Laws, fewest_points
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.document import Document, Number
from denshare.formats.options import By
from denshare.formats.release import Asinh, Release, fields_in, warp_of
from denshare.limits import MAX_CELL_POINTS, MAX_MAGNITUDE, MIN_SPREAD

if TYPE_CHECKING:
    from denshare.formats.limits import CellLimits
    from denshare.target.distribution import Distribution
    from denshare.target.panel.model import PanelLaws

_PER_KNOT = Field(min_length=len(KNOTS), max_length=len(KNOTS))
_PER_POINT = Field(min_length=2, max_length=MAX_CELL_POINTS)
_TOLERANCE = 0.01  # in score, between a law and the cell that stands for it
_MOST_POINTS = 64  # that are written, unless atoms need more

Rows = Annotated[int, Field(ge=0, le=10**15)]
StandardErrors = Annotated[list[Annotated[float, Field(ge=0, le=1000)]], _PER_KNOT]


class Cell(Document):
    """One group's law, as `density.laws` describes it. The share that lies past a bound is a mass at that bound."""

    withheld: bool = False
    rows: Rows = 0
    """In a center the count is noisy."""
    quantiles: Annotated[list[Number], _PER_POINT] | None = None
    scores: Annotated[list[Annotated[float, Field(ge=-MAX_SCORE, le=MAX_SCORE)]], _PER_POINT] | None = None
    standard_errors: StandardErrors | None = None
    """Of the quantiles at the scores `KNOTS`, in scores."""

    @classmethod
    def of(cls, rows: float, quantiles: Floats, scores: Floats, standard_errors: Floats, warp: Warp) -> Self:
        """From a fine polyline in the column's own units, with no more points and digits than matter."""
        quantiles, scores = quantiles.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE), scores.clip(-MAX_SCORE, MAX_SCORE)
        first, last = np.searchsorted(scores, -MAX_SCORE, "right"), np.searchsorted(scores, MAX_SCORE)
        inside = slice(max(first - 1, 0), last + 1)
        quantiles, scores = quantiles[inside], scores[inside]
        kept = fewest_points(warp.forward(quantiles), scores, _TOLERANCE, _MOST_POINTS)
        return cls(
            rows=round(rows),
            quantiles=_rounded(quantiles[kept], scores[kept], warp),
            scores=scores[kept].round(3).tolist(),
            standard_errors=standard_errors.clip(0, 1000).round(3).tolist(),
        )

    @model_validator(mode="after")
    def _is_a_law(self) -> Self:
        if self.withheld:
            return self
        if not (self.quantiles and self.scores and self.standard_errors) or len(self.quantiles) != len(self.scores):
            raise InvalidInput("cell_incomplete")
        is_atom = self.quantiles[0] == self.quantiles[-1]
        if not (_rises(self.scores) and (_rises(self.quantiles) or (is_atom and len(set(self.quantiles)) == 1))):
            raise InvalidInput("cell_incomplete")
        return self


class CellOfFormat2(Document):
    """Seven quantiles, at the scores `KNOTS`. It is written as it was read, so that its panel keeps its hash."""

    withheld: bool = False
    rows: Rows = 0
    quantiles: Annotated[list[Number], _PER_KNOT] | None = None
    doubts: StandardErrors | None = None

    @property
    def standard_errors(self) -> list[float] | None:
        return self.doubts

    @model_validator(mode="after")
    def _is_a_law(self) -> Self:
        if not self.withheld and not (self.doubts and self.quantiles and _rises(self.quantiles)):
            raise InvalidInput("cell_incomplete")
        return self


def _format_of(cell: Any) -> str:
    return "format 2" if isinstance(cell, CellOfFormat2) or (isinstance(cell, dict) and "doubts" in cell) else "cell"


AnyCell = Annotated[Annotated[Cell, Tag("cell")] | Annotated[CellOfFormat2, Tag("format 2")], Discriminator(_format_of)]


def _rises(values: list[float]) -> bool:
    return values == sorted(values) and values[-1] - values[0] >= MIN_SPREAD


def _rounded(quantiles: Floats, scores: Floats, warp: Warp) -> list[float]:
    """Each to about a thousandth of a score, and an atom as it is."""
    gaps = np.diff(warp.forward(quantiles)) / np.maximum(np.diff(scores), 0.1)
    steps = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)) / warp.slope(quantiles)
    steps = np.minimum(steps, 100 * np.minimum(np.diff(quantiles, append=np.inf), np.diff(quantiles, prepend=-np.inf)))
    return [
        round(value, 3 - math.floor(math.log10(step))) if step > 0 else value
        for value, step in zip(quantiles.tolist(), steps.tolist(), strict=True)
    ]


class Panel(Release):
    format: Literal[2, 3] = 3
    by: By
    transforms: list[Asinh | None]
    """A column has one, with its origin at 0, if and only if it is never negative."""
    cells: list[list[AnyCell]]
    """For each column, one for each group."""

    @property
    def groups(self) -> Groups:
        return Groups.of(self.by)

    @property
    def laws(self) -> "PanelLaws":
        """The source's own population, to ask questions of."""
        from denshare.target.panel.model import PanelLaws

        return PanelLaws.of_panel(self)

    def points_of(self, position: int) -> tuple[list[Floats], list[Floats]]:
        """The quantiles and the scores of a column's laws, for the groups that are not withheld."""
        warp, cells = warp_of(self.transforms[position]), [cell for cell in self.cells[position] if not cell.withheld]
        quantiles = [np.array(cell.quantiles) for cell in cells]
        if self.format == 3:
            return quantiles, [np.array(cell.scores) for cell in cells if isinstance(cell, Cell)]
        laws = Laws.through_knots(warp.forward(np.array(quantiles)))
        return [warp.inverse(own).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE) for own in laws.values], list(laws.scores)

    def quantiles_of(self, position: int, scores: Floats) -> Floats:
        warp, (quantiles, own_scores) = warp_of(self.transforms[position]), self.points_of(position)
        return warp.inverse(Laws.through(map(warp.forward, quantiles), own_scores).at(scores))

    def cell(self, column: str, **group: str | float) -> "Distribution":
        """For example `cell("alp", sex="F", age=3.2)`."""
        return self.laws.cell(column, **group)

    def intervals(self, **options: Any) -> "list[CellLimits]":
        return self.laws.intervals(**options)

    @model_validator(mode="after")
    def _has_every_cell(self) -> Self:
        per_column(self.transforms, self.columns, "transforms")
        per_column(self.cells, self.columns, "cells")
        if set(map(len, self.cells)) != {len(self.groups)}:
            raise InvalidInput("cell_count", field="cells", count=len(self.groups))
        kind = CellOfFormat2 if self.format == 2 else Cell
        if not all(cell.withheld or isinstance(cell, kind) for own in self.cells for cell in own):
            raise InvalidInput("cell_incomplete", field="cells")
        if any(transform and transform.origin for transform in self.transforms):
            raise InvalidInput("panel_origin", field="transforms")
        return self


def any_center(given: Any) -> Center | Panel:
    """From either, from its JSON text, or from its document as a caller has parsed it."""
    fields = fields_in(given) if isinstance(given, str | bytes) else given
    is_panel = isinstance(fields, Panel) or (isinstance(fields, dict) and "by" in fields)
    return Panel.given(fields) if is_panel else Center.given(fields)


def all_columns(centers: Sequence[Center | Panel]) -> list[str]:
    """The first center's, and any that further panels add."""
    names = list(centers[0].columns)
    for center in centers[1:]:
        names += [name for name in center.columns if center.groups and not matches_of(name, names)]
    return names
