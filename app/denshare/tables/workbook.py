"""An xlsx workbook's sheet into a table."""

import io
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from denshare.data.columns import name_key
from denshare.errors import InvalidInput
from denshare.notices import about_rows
from denshare.tables.cells import Cells, Percentage
from denshare.tables.layout import HEAD_ROWS, Options, find_header, table_under
from denshare.tables.sheet_sizes import Part, cells_in_styles, check_workbook
from denshare.tables.spelling import UNCALCULATED, is_number
from denshare.tables.table import Table

_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number's format


def read_workbook(content: bytes, sheet: str | None, options: Options) -> Table:
    parts = check_workbook(content)
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        rows = _rows(book, title := _chosen(book, sheet))
    with ZipFile(io.BytesIO(content)) as archive:
        names = {name.lower().replace("\\", "/").rpartition("/")[2]: name for name in parts}
        part, styles = Part(), _percent_styles(archive.read(names["styles.xml"])) if "styles.xml" in names else []
        if styles or any(own.hidden or own.formulas for own in parts.values()):
            name, awaits_calculation = _part_of(title, archive, names)
            if styles:
                with archive.open(name) as stream:
                    _mark_percentages(rows, cells_in_styles(stream, styles))
            _mark_uncalculated(rows, part := parts[name], awaits_calculation)
    head = rows[: HEAD_ROWS + (options.header_row or 0)]
    header = find_header([[_text(_native(cell)) for cell in row] for row in head], options)
    del rows[: header.end]
    grid = [_column([_native(row[position]) for row in rows]) for position in range(len(rows[0]) if rows else 0)]
    table = table_under(header, grid, options, "xlsx")
    hidden = table.row_numbers[np.isin(table.row_numbers, np.concatenate([[], *part.hidden]))]
    return replace(table, notices=table.notices + about_rows("hidden_rows", hidden))


def _part_of(title: str, archive: ZipFile, names: dict[str, str]) -> tuple[str, bool]:
    """The name of a sheet's XML, and whether the workbook asks to be calculated when it is opened."""
    book, links = (fromstring(archive.read(names[name])) for name in ("workbook.xml", "workbook.xml.rels"))
    sheet = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(own.get("Target", "") for own in links if own.get("Id") == link)
    awaits = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    return names[target.lower().rpartition("/")[2]], awaits


def _percent_styles(xml: bytes) -> list[int]:
    """The reader tells no cell's format."""
    styles = fromstring(xml)
    codes = {"9": "%", "10": "%"} | {
        own.get("numFmtId"): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    scales = {number for number, code in codes.items() if "%" in _LITERAL.sub("", code)}
    return [at for at, own in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if own.get("numFmtId") in scales]


def _mark_percentages(rows: list[list[Any]], places: Iterable[list[int]]) -> None:
    """5.4% is stored as 0.054, and nothing tells which of the two is meant."""
    for number, column in places:
        if number <= len(rows) and column <= len(row := rows[number - 1]) and type(row[column - 1]) in (int, float):
            row[column - 1] = Percentage(row[column - 1])


def _mark_uncalculated(rows: list[list[Any]], part: Part, awaits_calculation: bool) -> None:
    """Programs that write formulas save them with no value, or with 0."""
    are_all_zero = 2 < part.formulas == sum(map(len, part.zeros))
    if stale := [places for places in part.blanks + part.zeros * (awaits_calculation or are_all_zero) if len(places)]:
        rows += [[] for _ in range(part.height - len(rows))]
        for row in rows:
            row += [None] * (part.width - len(row))
        for number, column in np.concatenate(stale).tolist():
            rows[number - 1][column - 1] = UNCALCULATED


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
