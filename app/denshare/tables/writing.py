"""A table back into a file, with more columns. Nothing in it can run as a formula."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from denshare.errors import InvalidInput
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.spelling import CODE, NUMBER, NUMBER_WITH
from denshare.tables.table import Dialect, Kind, Table, name_key

_FORMULA = r"^\s*[-+=@]\s*\S"
_SHEET_ROWS = 2**20
_DATE_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def with_columns(
    table: Table, kept: Mask, added: Mapping[str, Sequence[Any] | np.ndarray], kind: Kind | None = None
) -> bytes:
    """The table's own columns, then `added`, which hold a value for each `kept` row and are empty in the others.

    >>> from denshare.tables import read_table
    >>> table = read_table(b"id;level\\n=A;-1,5\\nB;\\n")
    >>> print(with_columns(table, table.select(["level"]).kept, {"p_value": [0.25]}).decode(), end="")
    id;level;p_value
    '=A;-1,5;0,25
    B;;
    """
    table.require_legible(table.names, table.cells)
    kind = kind or table.kind
    places = pa.array(np.cumsum(kept) - 1, mask=~np.asarray(kept))
    new = [Cells(pa.chunked_array([pa.array(values, from_pandas=True).take(places)])) for values in added.values()]
    names = _distinct([*table.names, *added])
    if kind in ("csv", "tsv"):
        return _delimited(table, names, new, kind)
    if kind == "parquet":
        return _parquet(names, [*(_typed(table, cells) for cells in table.cells), *(cells.values for cells in new)])
    if len(table) >= _SHEET_ROWS:
        raise InvalidInput("the table has more rows than a sheet can hold; write it as CSV or Parquet")
    own = [_typed(table, cells).to_pylist() if cells.native is None else cells.native for cells in table.cells]
    return _workbook(names, [*own, *(cells.values.to_pylist() for cells in new)])


def _distinct(names: Iterable[str]) -> list[str]:
    """A file that is scored twice keeps both scores."""
    taken: dict[str, str] = {}
    for name in names:
        spellings = (f"{name}_{number}" if number > 1 else name for number in count(1))
        free = next(spelling for spelling in spellings if name_key(spelling) not in taken)
        taken[name_key(free)] = free
    return list(taken.values())


def _delimited(table: Table, names: list[str], new: list[Cells], kind: Kind) -> bytes:
    dialect = table.dialect or Dialect(encoding="utf-8-sig")  # without the mark, Excel garbles accents
    if kind != table.kind:
        dialect = replace(dialect, delimiter="\t" if kind == "tsv" else ",", declared=False)
    comma = table.dialect is not None and _has_decimal_commas(table)
    delimiter = dialect.delimiter or (";" if comma else ",")
    texts = [
        pc.replace_substring(cells.text(), ".", ",") if comma and cells.is_numeric else cells.text()
        for cells in (*table.cells, *new)
    ]
    stream = io.StringIO(newline="")
    if dialect.declared:
        stream.write(f"sep={delimiter}{dialect.line_end}")
    writer = csv.writer(stream, delimiter=delimiter, lineterminator=dialect.line_end)
    writer.writerow(_inert(pa.chunked_array([names])))
    writer.writerows(zip(*map(_inert, texts), strict=True))
    return stream.getvalue().encode(dialect.encoding)


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal:
        return table.decimal == ","
    texts = [cells[:1000].spelled() for cells in table.cells]
    points, commas = (sum(matching(text, NUMBER_WITH[mark]).sum() for text in texts) for mark in ".,")
    return bool(commas > points or (commas == points and table.dialect and table.dialect.delimiter == ";"))


def _inert(text: pa.ChunkedArray) -> list[str]:
    """An apostrophe makes a spreadsheet take what follows for text."""
    is_formula = matching(text, _FORMULA) & ~matching(pc.utf8_trim_whitespace(text), NUMBER)
    return list(pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text).to_pylist())


def _typed(table: Table, cells: Cells) -> pa.ChunkedArray:
    """Numbers, for a column of text that holds nothing else."""
    if table.kind == "parquet":
        return cells.values
    if not matching(cells.spelled(), CODE).any():
        with suppress(InvalidInput):
            [numbers] = table.number_reader.read({"": cells})
            return pa.chunked_array([pa.array(numbers, from_pandas=True)])
    return cells.values


def _parquet(names: list[str], columns: list[pa.ChunkedArray]) -> bytes:
    stream = io.BytesIO()
    pq.write_table(pa.table(columns, names=names), stream)
    return stream.getvalue()


def _workbook(names: list[str], columns: list[Iterable[Any]]) -> bytes:
    import xlsxwriter  # slow to import, and most runs write no workbook

    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _DATE_FORMATS.items()}
        for position, (name, column) in enumerate(zip(names, columns, strict=True)):
            for row, cell in enumerate((name, *column)):
                if type(cell) in formats:
                    sheet.write_datetime(row, position, cell, formats[type(cell)])
                elif _is_exact_in_a_sheet(cell):
                    sheet.write(row, position, cell)
                elif cell not in (None, ""):
                    sheet.write_string(row, position, str(cell))
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return stream.getvalue()


def _is_exact_in_a_sheet(cell: Any) -> bool:
    return abs(cell) < 10**15 if isinstance(cell, int) else isinstance(cell, float | Decimal) and math.isfinite(cell)
