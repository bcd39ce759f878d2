"""Columns into an xlsx workbook. A value that a sheet would change is written as text."""

import io
import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.tables.cells import Percentage
from denshare.tables.text import TICKS_A_SECOND, as_text

_SHEET_ROWS = 2**20
_CELL_CHARACTERS = 2**15 - 1
_DATE_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_FIRST_DAY = date(1900, 3, 1)  # spreadsheets disagree on earlier ones
_DAY = 86_400
_SECONDS = [(day - date(1970, 1, 1)).days * _DAY for day in (_FIRST_DAY, date.max)]


class _Exact(float):
    """XlsxWriter would print 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).upper().removesuffix(".0")


def write_workbook(names: list[str], columns: Sequence[pa.ChunkedArray | np.ndarray], row_numbers: Indices) -> bytes:
    import xlsxwriter  # slow to import, and most runs write no workbook

    if len(row_numbers) >= _SHEET_ROWS:
        raise InvalidInput("too_many_rows_for_sheet")
    stream = io.BytesIO()
    book = xlsxwriter.Workbook(stream, {"in_memory": True})
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _DATE_FORMATS.items()}
    as_percent = book.add_format({"num_format": "0.0###%"})
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        cells = column if isinstance(column, np.ndarray) else (cell for part in column.chunks for cell in _cells(part))
        for row, cell in enumerate(map(_as_held, (name, *cells))):
            if type(cell) in formats:
                sheet.write_datetime(row, position, cell, formats[type(cell)])
            elif isinstance(cell, bool):
                sheet.write_boolean(row, position, cell)
            elif not isinstance(cell, str):
                sheet.write_number(row, position, _Exact(cell), as_percent if type(cell) is Percentage else None)
            elif len(cell.encode("utf-16-le")) > 2 * _CELL_CHARACTERS:
                place = {"rows": [row_numbers[row - 1]], "column": name} if row else {"column": position + 1}
                raise InvalidInput("text_too_long", **place, limit=_CELL_CHARACTERS)
            elif cell.startswith("<r>"):  # in one piece, XlsxWriter would take it for its own markup
                sheet.write_rich_string(row, position, cell[0], cell[1], cell[2:])
            elif cell:
                sheet.write_string(row, position, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofit()
    book.close()
    return stream.getvalue()


def _cells(values: pa.Array) -> Iterable[Any]:
    kind = values.type
    if any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    ):
        return list(values.to_pylist())
    text = as_text(values).to_pylist()
    if not pa.types.is_temporal(kind) or getattr(kind, "tz", None):  # a sheet has no zones
        return list(text)
    return [spelled if held is None else held for held, spelled in zip(_times(values), text, strict=True)]


def _times(values: pa.Array) -> list[Any]:
    """As Python's types, or None where they are out of a sheet's range or finer than its milliseconds."""
    kind = values.type
    if pa.types.is_date(kind):
        return [moment and moment.date() for moment in _times(values.cast(pa.timestamp("s")))]
    ticks = np.asarray(values.view(pa.int64() if kind.bit_width == 64 else pa.int32()).fill_null(0), dtype=np.int64)
    seconds, rest = np.divmod(ticks, TICKS_A_SECOND[kind.unit])
    first, last = _SECONDS if pa.types.is_timestamp(kind) else (0, _SECONDS[1])
    fits = (seconds >= first) & (seconds < last + _DAY) & (rest * 1000 % TICKS_A_SECOND[kind.unit] == 0)
    coarse = pa.timestamp if pa.types.is_timestamp(kind) else pa.duration if pa.types.is_duration(kind) else pa.time64
    return list(pc.if_else(fits, values, None).cast(coarse("us")).to_pylist())


def _as_held(cell: Any) -> Any:
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(cell)
    if isinstance(cell, int | Decimal) and not isinstance(cell, bool):
        is_exact = -(10**15) < cell < 10**15 and Decimal(f"{float(cell):.15g}") == cell
        return cell if is_exact else f"{Decimal(cell):f}"
    if isinstance(cell, date) and cell.toordinal() < _FIRST_DAY.toordinal():
        return str(cell)
    return "" if cell is None else cell
