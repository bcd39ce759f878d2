"""An xlsx workbook's sheet into a table. Rows are streamed, so that a limit stops the reading midway."""

import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice, zip_longest
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from denshare.errors import InvalidInput
from denshare.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from denshare.tables.cells import Cells
from denshare.tables.layout import HEAD_ROWS, find_header, table_under
from denshare.tables.sizes import check_count, check_shape, check_unpacked
from denshare.tables.spelling import is_number
from denshare.tables.table import Table, name_key


def read_workbook(content: bytes, sheet: str | None) -> Table:
    import openpyxl  # slow to import, and most runs see no workbook

    with ZipFile(io.BytesIO(content)) as archive:  # zipfile never unpacks more than a part declares
        check_unpacked(sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES)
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
    width = visited = characters = 0
    for count, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
        row = list(cells)
        while row and row[-1] is None:
            row.pop()
        width, visited = max(width, len(row)), visited + len(cells)
        characters += sum(len(cell) for cell in row if isinstance(cell, str))  # a text is stored once for many cells
        check_shape(count, width)
        check_count(max(count * width, visited), MAX_SHEET_CELLS, "cells in its sheet")
        check_unpacked(characters, MAX_WORKBOOK_BYTES)
        yield row


def _text(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time.min:
        return cell.date().isoformat()
    return "" if cell is None else str(cell)
