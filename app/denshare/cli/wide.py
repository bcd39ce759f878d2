"""The columns of a wide table: those that a reference has it reduce, and those that are carried through."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from denshare.cli import files
from denshare.cli.options import Reading
from denshare.data.columns import name_key
from denshare.errors import InvalidInput
from denshare.limits import MAX_MAGNITUDE
from denshare.tables import Selection, Table

_MOST_COLUMNS = 1000


def read_reference(file: Path, reading: Reading, keep: Sequence[str]) -> Selection:
    """Its measurements. The private table has no say in which those are, nor `--sheet` in where."""
    try:
        table = files.read(file, replace(reading, sheet=None))
        kept = [table.spelling(name) for name in keep]
        columns = [name for name in table.numeric_names if name not in kept]
        if not table.has_header or not 2 <= len(columns) <= _MOST_COLUMNS:
            raise InvalidInput("reference_shape", most_columns=_MOST_COLUMNS)
        return measurements(table, columns)
    except InvalidInput as error:
        error.add_note(f"This is about the reference, {file}")
        raise


def measurements(table: Table, columns: Sequence[str]) -> Selection:
    """The rows that have a number in each of `columns`, however many those are."""
    chosen = {table.spelling(name): table.column(name) for name in columns}
    if len(chosen) < len(columns):
        raise InvalidInput("reference_columns_alike")
    rows = table.numbers(chosen)
    if (is_huge := np.abs(rows) > MAX_MAGNITUDE).any():
        row, column = np.argwhere(is_huge)[0]
        raise InvalidInput("too_large", rows=[table.row_numbers[row]], column=columns[column], limit=MAX_MAGNITUDE)
    kept = np.asarray(~np.isnan(rows).any(axis=1))
    if not kept.any():
        raise InvalidInput("nothing_to_reduce")
    return Selection(list(chosen), rows[kept], None, kept)


def carried(table: Table, reduced: Sequence[str], added: Sequence[str]) -> Table:
    """The table without the `reduced` columns. The rest must leave the `added` names free."""
    left = [at for at, name in enumerate(table.names) if name not in reduced]
    names = [table.names[at] for at in left]
    if taken := [name for name in names if name_key(name) in added]:
        raise InvalidInput("coordinate_name_taken", column=taken[0])
    return replace(table, names=names, cells=[table.cells[at] for at in left])
