"""The user's files. A table is read here whoever does the work, so only the chosen columns go any further."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from denshare.cli.options import Reading
from denshare.cli.terminal import progress, remark
from denshare.cli.wording import counted
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.service.files import FileInput
from denshare.service.parts import CheckedParts
from denshare.tables import Kind, Table, read_table, with_columns
from denshare.tables.table import Dialect

_KINDS: dict[str, Kind] = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet", ".xlsx": "xlsx"}


def read(file: Path, reading: Reading) -> Table:
    with progress(f"Reading {file}"):
        return read_table(file.read_bytes(), sheet=reading.sheet, decimal=reading.decimal)


def read_center(file: Path) -> Center:
    try:
        return Center.load(file)
    except InvalidInput as error:
        error.add_note(f"{file} should be the file that `denshare fit` or `denshare export` saved")
        raise


def mention_skipped(rows: FileInput | CheckedParts) -> None:
    if rows.skipped:
        remark(f"Skipped {counted(rows.skipped, 'row')} with a missing value, of {rows.total:,}.")


def kind_of(output: Path | None) -> Kind:
    """By the name's ending. With none, as for a pipe, it is CSV."""
    if kind := _KINDS.get(output.suffix.lower() if output and output.suffix else ".csv"):
        return kind
    raise InvalidInput("table_ending", field="output", endings=list(_KINDS))


def new_table(columns: Mapping[str, Sequence[Any] | np.ndarray], kind: Kind) -> bytes:
    length = len(next(iter(columns.values())))
    blank = Table("csv", [], [], np.arange(length), dialect=Dialect())
    return with_columns(blank, np.ones(length, dtype=bool), columns, kind)
