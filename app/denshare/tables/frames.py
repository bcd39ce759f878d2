"""Data frames and lists into tables, so that they are read as files are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa

from denshare.data.arrays import as_cells, as_grid
from denshare.data.columns import per_column
from denshare.errors import InvalidInput
from denshare.limits import MAX_TABLE_COLUMNS
from denshare.tables.cells import Cells
from denshare.tables.summaries import without_summaries
from denshare.tables.table import Table


@dataclass(frozen=True, repr=False)
class Listed:
    """A list that may hold text, column by column."""

    cells: list[Cells]
    quoted: Mapping[int, int] = field(default_factory=dict)
    """For each column of JSON that has a number in quotes, the first such row. That can be a label, but no result."""

    @classmethod
    def of(cls, x: Any) -> Self:
        if isinstance(x, cls):
            return x
        grid = as_grid(x)
        return cls([_cells_of(column) for column in (as_cells(x, most=MAX_TABLE_COLUMNS) if grid is None else grid).T])

    def as_table(self, names: Sequence[str] | None, numbers: Sequence[int] | None, private: bool) -> Table:
        per_column(names, [""] * len(self.cells), "columns")
        names = list(names or (f"x{number + 1}" for number in range(len(self.cells))))
        row_numbers = np.array(numbers) if numbers else np.arange(1, len(self.cells[0]) + 1)
        if len(row_numbers) != len(self.cells[0]):
            raise InvalidInput("one_number_a_row", field="row_numbers")
        return Table("parquet", names, self.cells, row_numbers, decimal=".", private=private, is_file=False)


def as_table(frame: Any, private: bool) -> Table:
    """From a frame of pandas, or of any library that speaks Arrow. Its rows are numbered from 1."""
    if hasattr(frame, "iloc"):
        names, cells = list(frame.columns), [_cells_of(column) for _, column in frame.items()]
    else:
        names, cells = (packed := pa.table(frame)).column_names, [Cells(column) for column in packed.columns]
    table = Table("parquet", names, cells, np.arange(1, len(frame) + 1), private=private, is_file=False)
    if not len(table) or table.cells[0][:1].count_numbers() or table.cells[0].is_numeric:
        return table  # only labels can show a summary here, since a frame has no layout
    try:
        return without_summaries(table, from_the_top=False)
    except InvalidInput as doubt:
        raise InvalidInput("summaries_in_frame", rows=doubt.notices[0].rows) from None


def _cells_of(column: Any) -> Cells:
    """A column may mix numbers and text, as a sheet's does."""
    try:
        values = pa.table([pa.array(column, from_pandas=True)], [""])[0]
    except (pa.ArrowException, OverflowError, TypeError):
        native = np.array([getattr(cell, "item", lambda cell=cell: cell)() for cell in column], dtype=object)
        native[np.asarray(column.isna()) if hasattr(column, "isna") else native != native] = None
        return Cells(pa.chunked_array([["" if cell is None else str(cell) for cell in native]]), native)
    return Cells(values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values)
