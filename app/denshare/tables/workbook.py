"""An xlsx workbook's sheet into a table. Rows are streamed, so that a limit stops the reading midway."""

import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice, repeat, zip_longest
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_COLUMNS, MAX_FILE_ROWS, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from denshare.tables.cells import Cells
from denshare.tables.layout import HEAD_ROWS, find_header, table_under
from denshare.tables.sizes import check_count, check_unpacked
from denshare.tables.spelling import is_number
from denshare.tables.table import Table, name_key

# A real workbook unpacks to about ten times its size, and a bomb to a thousand times.
_MOST_INFLATION = 100
_ALWAYS_UNPACKED = 2**23


def read_workbook(content: bytes, sheet: str | None) -> Table:
    import openpyxl  # slow to import, and most runs see no workbook

    with ZipFile(io.BytesIO(content)) as archive:  # zipfile never unpacks more than a part declares
        unpacked = sum(part.file_size for part in archive.infolist())
    check_unpacked(unpacked, min(MAX_WORKBOOK_BYTES, _ALWAYS_UNPACKED + _MOST_INFLATION * len(content)))
    with (
        warnings.catch_warnings(action="ignore"),  # they quote cells
        closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)) as book,
    ):
        rows = list(_rows(_chosen(book.worksheets, sheet)))
    header = find_header([[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]])
    grid = [
        Cells(pa.chunked_array([[_text(cell) for cell in column]], pa.string()), np.array(column, dtype=object))
        for column in zip_longest(*rows[header.end :])
    ]
    return table_under(header, grid, "xlsx")


def _chosen(sheets: list[Any], name: str | None) -> Any:
    if name is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        found = visible if len(visible) == 1 else list(filter(_has_numbers, visible)) or visible[:1]
    else:
        found = [sheet for sheet in sheets if name_key(sheet.title) == name_key(name)]
    if len(found) != 1:
        cause = "several sheets hold numbers" if found else "the workbook has no such sheet"
        raise InvalidInput(f"sheet: {cause}; name one of {', '.join(sheet.title for sheet in found or sheets)}")
    return found[0]


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(_text(cell).strip()) for row in islice(_rows(sheet), HEAD_ROWS) for cell in row)


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs declare too few rows
    width = visited = characters = given = 0
    for count, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
        row = list(cells)
        while row and row[-1] is None:
            row.pop()
        width, visited = max(width, len(row)), visited + len(cells)
        characters += sum(len(cell) for cell in row if isinstance(cell, str))  # a text is stored once for many cells
        check_count(count, MAX_FILE_ROWS, "rows")
        check_count(width, MAX_FILE_COLUMNS, "columns")
        check_count(max(count * width if row else 0, visited), MAX_SHEET_CELLS, "cells in its sheet")
        check_unpacked(characters, MAX_WORKBOOK_BYTES)
        if row:  # the empty rows at the end, which may be a million with a format, are left out
            yield from repeat([], count - given - 1)
            yield row
            given = count


def _text(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time.min:
        return cell.date().isoformat()
    return "" if cell is None else str(cell)
