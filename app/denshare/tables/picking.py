"""The rows that a caller picks by their cells, or leaves out by their numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.errors import InvalidInput
from denshare.formats.options import Data
from denshare.notices import about_rows
from denshare.tables.cells import Mask
from denshare.tables.table import Table

ANY_VALUE = "*"
_EMPTY_DECIMALS = r"^(-?[0-9]+)[.,]0{1,2}$"


def picked(table: Table, data: Data) -> tuple[Table, Mask]:
    """The table of those rows, and which of its records they are."""
    kept, notices = np.ones(len(table), dtype=bool), list(table.notices)
    if exclude := getattr(data, "exclude", None):
        if len(unknown := np.setdiff1d(exclude, table.row_numbers)):
            raise InvalidInput("no_such_row", field="exclude", rows=unknown)
        kept = ~np.isin(table.row_numbers, exclude)
        notices += about_rows("rows_excluded", table.row_numbers[~kept])
    for name, choice in data.where.items():
        wanted, cells = wanted_of(choice), table.column(name)
        if ANY_VALUE not in wanted:
            has_it = np.asarray(pc.is_in(_spelling(cells.text()), _spelling(pa.array(wanted, pa.string()))), dtype=bool)
            notices += about_rows("rows_not_picked", table.row_numbers[kept & ~has_it], name=name, wanted=wanted)
            kept &= has_it
    return table if kept.all() else replace(table.take(kept), notices=notices), kept


def wanted_of(choice: str | float | Sequence[str | float]) -> list[str]:
    return as_texts([choice] if isinstance(choice, str | float) else choice)


def as_texts(values: Sequence[str | float]) -> list[str]:
    return [value if isinstance(value, str) else re.sub(r"\.0$", "", repr(value)) for value in values]


def _spelling(text: pa.Array) -> pa.Array:
    """What two ways of writing one value share."""
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(text)), _EMPTY_DECIMALS, r"\1")
