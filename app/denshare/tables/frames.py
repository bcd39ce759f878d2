"""Data frames into tables, so that they are read as files are."""

from typing import Any

import numpy as np
import pyarrow as pa

from denshare.tables.cells import Cells
from denshare.tables.table import Table


def as_table(frame: Any) -> Table:
    """From a frame of pandas, or of any library that speaks Arrow. Its rows are numbered from 1."""
    if hasattr(frame, "iloc"):
        names, cells = list(frame.columns), [_cells_of(column) for _, column in frame.items()]
    else:
        names, cells = (packed := pa.table(frame)).column_names, [Cells(column) for column in packed.columns]
    return Table("parquet", names, cells, np.arange(1, len(frame) + 1))


def _cells_of(column: Any) -> Cells:
    """A column of pandas may mix numbers and text, as a sheet's does."""
    try:
        values = pa.table([pa.array(column, from_pandas=True)], [""])[0]
    except (pa.ArrowException, OverflowError, TypeError):
        native = np.array([getattr(cell, "item", lambda cell=cell: cell)() for cell in column], dtype=object)
        native[np.asarray(column.isna())] = None
        return Cells(pa.chunked_array([["" if cell is None else str(cell) for cell in native]]), native)
    return Cells(values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values)
