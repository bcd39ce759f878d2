"""An xlsx workbook's sheet into a table."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from denshare.data.columns import name_key
from denshare.errors import InvalidInput
from denshare.tables.cells import Cells
from denshare.tables.layout import HEAD_ROWS, find_header, table_under
from denshare.tables.sheet_sizes import check_workbook
from denshare.tables.spelling import is_number
from denshare.tables.table import Table


def read_workbook(content: bytes, sheet: str | None) -> Table:
    check_workbook(content)
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        rows = _rows(book, _chosen(book, sheet))
    header = find_header([[_text(_native(cell)) for cell in row] for row in rows[:HEAD_ROWS]])
    del rows[: header.end]
    grid = [_column([_native(row[position]) for row in rows]) for position in range(len(rows[0]) if rows else 0)]
    return table_under(header, grid, "xlsx")


def _chosen(book: CalamineWorkbook, name: str | None) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if name is None:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        found = (
            visible if len(visible) == 1 else [title for title in visible if _has_numbers(book, title)] or visible[:1]
        )
    else:
        found = [title for title in titles if name_key(title) == name_key(name)]
    if len(found) != 1:
        raise InvalidInput("several_sheets" if found else "no_such_sheet", field="sheet", sheets=found or titles)
    return found[0]


def _has_numbers(book: CalamineWorkbook, title: str) -> bool:
    return any(is_number(_text(_native(cell)).strip()) for row in _rows(book, title, HEAD_ROWS) for cell in row)


def _rows(book: CalamineWorkbook, title: str, most: int | None = None) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True, empty_as_none=True)


def _column(cells: list[Any]) -> Cells:
    return Cells(pa.chunked_array([[_text(cell) for cell in cells]], pa.string()), np.array(cells, dtype=object))


def _native(cell: Any) -> Any:
    """A sheet's numbers are all floats. Past 15 digits one stays so, which shows that it may have been rounded."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    return cell.value if type(cell) is CellError else cell


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell)
