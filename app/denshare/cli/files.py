"""The user's files. A table is read here whoever does the work, so only the chosen columns go any further."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from denshare.cli.terminal import progress, remark
from denshare.cli.vocabulary import FLAGS
from denshare.errors import InvalidInput, adding
from denshare.formats.center import Center
from denshare.formats.options import ReadOptions
from denshare.formats.panel import Panel, any_center
from denshare.formats.reading import Reading
from denshare.present import lines
from denshare.tables import Kind, Table, read_table
from denshare.tables.limits import codes_in, inserts_in

_KINDS: dict[str, Kind] = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet", ".xlsx": "xlsx"}


def read(file: Path, reading: Mapping[str, Any], *, private: bool = False) -> Table:
    with progress(f"Reading {file}"):
        return read_table(file.read_bytes(), **dict(ReadOptions.checked(reading)), private=private)


def read_center(file: Path) -> Center | Panel:
    with adding("should_be_center", path=str(file)):
        return any_center(file.read_bytes())


def read_insert(file: Path, name: str | None) -> dict[str, Any]:
    """The options `insert` and `limits`. An insert that nothing else names goes by its file's name."""
    with adding("in_that_file", path=str(file)):
        name, lines = inserts_in(read_table(file.read_bytes(), private=False), name)
    return {"insert": name or file.stem, "limits": lines}


def read_codes(file: Path) -> dict[str, dict[str, str]]:
    with adding("in_that_file", path=str(file)):
        return codes_in(read_table(file.read_bytes(), private=False))


def mention(reading: Reading | None) -> None:
    for line in lines.reading(reading, FLAGS) if reading else ():
        remark(line)


def kind_of(output: Path | None) -> Kind:
    """By the name's ending. With none, as for a pipe, it is CSV."""
    if kind := _KINDS.get(output.suffix.lower() if output and output.suffix else ".csv"):
        return kind
    raise InvalidInput("table_ending", field="output", endings=list(_KINDS))
