"""Tells a file's kind by its content, and keeps the readers' own errors in."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from denshare.errors import InvalidInput
from denshare.formats.options import DecimalMark
from denshare.notices import about_rows
from denshare.tables.delimited import read_delimited
from denshare.tables.layout import Options
from denshare.tables.parquet import read_parquet
from denshare.tables.summaries import without_summaries
from denshare.tables.table import Table
from denshare.tables.workbook import read_workbook

T = TypeVar("T")

_PARQUET, _ZIP, _OLD_OFFICE = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_TYPED_BY_HAND = 100_000  # a longer Parquet file was written by a program, and has no summaries


def read_table(
    content: bytes,
    *,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    rows: tuple[int | None, int | None] | None = None,
    private: bool = True,
) -> Table:
    """Reads a CSV, TSV, Parquet or xlsx file. The options are needed only where the file leaves doubt.

    `header_row` is 0 for a file with no header. `rows` are the first and the last record's, as a spreadsheet numbers
    them; an end that is None is looked for. `private` is for a source's file: see `Table.private`.

    >>> table = read_table(b"Lab export\\n\\nid;Glucose\\nA;5,4\\nB;n/a\\nC;6,25\\n")
    >>> selection = table.select(["glucose"])
    >>> selection.rows.tolist(), selection.skipped
    ([[5.4], [6.25]], 1)
    """
    if decimal not in (None, ".", ","):
        raise InvalidInput("bad_decimal_mark", field="decimal")
    if sheet is not None and not content.startswith(_ZIP):
        raise InvalidInput("sheet_of_no_workbook", field="sheet")
    if content.startswith(_OLD_OFFICE):
        raise InvalidInput("old_workbook")
    first, last = rows or (None, None)
    if header_row is not None and (header_row < 0 or is_parquet(content)):
        raise InvalidInput("bad_header_row", field="header_row")
    ends = [end for end in (first, last) if end is not None]
    if ends and not (header_row or 0) < ends[0] <= ends[-1]:
        raise InvalidInput("bad_range_of_rows", field="rows")
    return guarded(lambda: _read(content, sheet, Options(decimal, encoding, header_row, first, last, private)))


def is_parquet(start: bytes) -> bool:
    return start.startswith(_PARQUET) and b"\0" in start  # a header may start with PAR1 too


def guarded(work: Callable[[], T], failure: str = "file_damaged") -> T:
    """What `work` returns, or an error that quotes nothing from the file."""
    try:
        return work()
    except (InvalidInput, MemoryError):
        raise
    except BaseException as error:
        # Libraries raise errors of many types, and raising in here would chain one that quotes the file.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # Rust's is no Exception
            raise
    raise InvalidInput(failure)


def _read(content: bytes, sheet: str | None, options: Options) -> Table:
    if content.startswith(_ZIP):
        table = read_workbook(content, sheet, options)
    elif is_parquet(content):
        table = _within(read_parquet(content), options)
    else:
        table = read_delimited(content, options)
    table = replace(table, decimal=options.decimal, private=options.private)
    is_settled = options.last is not None or (table.kind == "parquet" and len(table) > _MOST_TYPED_BY_HAND)
    return table if is_settled else without_summaries(table, from_the_top=options.first is None)


def _within(table: Table, options: Options) -> Table:
    if options.first is None and options.last is None:
        return table
    is_inside = (table.row_numbers >= (options.first or 0)) & (table.row_numbers <= (options.last or np.inf))
    if not is_inside.any():
        raise InvalidInput("no_records")
    return replace(table.take(is_inside), notices=about_rows("rows_outside", table.row_numbers[~is_inside]))
