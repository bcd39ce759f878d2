"""Tells a file's kind by its content, and keeps the readers' own errors in."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from denshare.errors import InvalidInput
from denshare.tables.delimited import read_delimited
from denshare.tables.numbers import DecimalMark
from denshare.tables.parquet import read_parquet
from denshare.tables.table import Table
from denshare.tables.workbook import read_workbook

T = TypeVar("T")

_PARQUET, _ZIP, _OLD_OFFICE = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(content: bytes, *, sheet: str | None = None, decimal: DecimalMark | None = None) -> Table:
    """Reads a CSV, TSV, Parquet or xlsx file. `sheet` and `decimal` are needed only where the file leaves doubt.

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
    return replace(guarded(lambda: _read(content, sheet)), decimal=decimal)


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


def _read(content: bytes, sheet: str | None) -> Table:
    if content.startswith(_ZIP):
        return read_workbook(content, sheet)
    if is_parquet(content):
        return read_parquet(content)
    return read_delimited(content)
