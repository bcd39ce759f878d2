"""The columns of a wide table: those that a reference has it reduce, and those that are carried through."""

from collections.abc import Sequence
from dataclasses import replace

from denshare.data.columns import name_key
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.tables.table import Table

_MOST_COLUMNS = 1000


def reference_in(table: Table, keep: Sequence[str]) -> Observations:
    """A reference's measurements. The private table has no say in which those are."""
    kept = [table.spelling(name) for name in keep]
    columns = [name for name in table.numeric_names if name not in kept]
    if not table.has_header or not 2 <= len(columns) <= _MOST_COLUMNS:
        raise InvalidInput("reference_shape", most_columns=_MOST_COLUMNS)
    return measurements(table, columns)


def measurements(table: Table, columns: Sequence[str]) -> Observations:
    """The rows that have a number in each of `columns`, however many those are."""
    chosen = {table.spelling(name): table.column(name) for name in columns}
    if len(chosen) < len(columns):
        raise InvalidInput("reference_columns_alike")
    rows = table.observations(chosen).complete()
    if not len(rows):
        raise InvalidInput("nothing_to_reduce")
    return rows


def carried(table: Table, reduced: Sequence[str], added: Sequence[str]) -> Table:
    """The table without the `reduced` columns. The rest must leave the `added` names free."""
    left = [at for at, name in enumerate(table.names) if name not in reduced]
    names = [table.names[at] for at in left]
    if taken := [name for name in names if name_key(name) in added]:
        raise InvalidInput("coordinate_name_taken", column=taken[0])
    return replace(table, names=names, cells=[table.cells[at] for at in left], units=[])
