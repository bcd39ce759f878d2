"""A panel: the center of a whole table, with a law for each column in each group."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from denshare.data.columns import per_column
from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.density.centiles import KNOTS
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.document import Document, Number
from denshare.formats.options import By
from denshare.formats.release import Asinh, Release, fields_in

if TYPE_CHECKING:
    from denshare.formats.limits import CellLimits
    from denshare.target.panel.model import PanelLaws

_PER_KNOT = Field(min_length=len(KNOTS), max_length=len(KNOTS))


class Cell(Document):
    withheld: bool = False
    rows: Annotated[int, Field(ge=0, le=10**15)] = 0
    """In a center the count is noisy."""
    quantiles: Annotated[list[Number], _PER_KNOT] | None = None
    """At the scores `KNOTS`. The share of the curve that lies past a bound is a mass at that bound."""
    doubts: Annotated[list[Annotated[float, Field(ge=0, le=1000)]], _PER_KNOT] | None = None
    """Each quantile's standard error, in scores."""

    @classmethod
    def of(cls, rows: float, quantiles: Floats, doubts: Floats) -> Self:
        """With no more digits than matter."""
        places = 3 - math.floor(math.log10(max(min(high - low for low, high in pairwise(quantiles)), 1e-40)))
        return cls(
            rows=round(rows),
            quantiles=[round(value, places) for value in quantiles.tolist()],
            doubts=doubts.clip(0, 1000).round(3).tolist(),
        )

    @model_validator(mode="after")
    def _is_a_law(self) -> Self:
        if not self.withheld and not (self.doubts and self.quantiles and self.quantiles[0] < self.quantiles[-1]):
            raise InvalidInput("cell_incomplete")
        if self.quantiles and self.quantiles != sorted(self.quantiles):
            raise InvalidInput("cell_incomplete")
        return self


class Panel(Release):
    format: Literal[2] = 2
    by: By
    transforms: list[Asinh | None]
    cells: list[list[Cell]]
    """For each column, one for each group."""

    @property
    def groups(self) -> Groups:
        return Groups.of(self.by)

    @property
    def laws(self) -> "PanelLaws":
        """The source's own population, to ask questions of."""
        from denshare.target.panel.model import PanelLaws

        return PanelLaws.of_panel(self)

    def intervals(self, **options: Any) -> "list[CellLimits]":
        return self.laws.intervals(**options)

    @model_validator(mode="after")
    def _has_every_cell(self) -> Self:
        per_column(self.transforms, self.columns, "transforms")
        per_column(self.cells, self.columns, "cells")
        if set(map(len, self.cells)) != {len(self.groups)}:
            raise InvalidInput("cell_count", field="cells", count=len(self.groups))
        return self


def any_center(given: Any) -> Center | Panel:
    """From either, from its JSON text, or from its document as a caller has parsed it."""
    fields = fields_in(given) if isinstance(given, str | bytes) else given
    is_panel = isinstance(fields, Panel) or (isinstance(fields, dict) and "by" in fields)
    return Panel.given(fields) if is_panel else Center.given(fields)
