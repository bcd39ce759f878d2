"""Numbers that were handed out and not measured, under a heading that does not say so."""

from collections.abc import Iterable

import numpy as np

from denshare.data.units import split_unit
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.tables.numbers import loosely
from denshare.tables.table import Table

_GLANCE_ROWS, _LEAST_DISTINCT = 5000, 100
_LONG, _VERY_LONG = 1e4, 1e7
_SHARES = np.linspace(0, 1, 11)


def refuse_serials(table: Table, headings: Iterable[str]) -> None:
    """To leave such a column out unasked would let the rows decide what is published."""
    for heading in headings:
        if not split_unit(heading)[1] and _are_serial(loosely(table.column(heading)[:_GLANCE_ROWS])):
            raise InvalidInput("column_of_ids", column=heading, name=heading)


def _are_serial(values: Floats) -> bool:
    """Whole numbers that repeat less than chance would have it, or count up, or are long and have no hump."""
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) < max(_LEAST_DISTINCT, len(values) / 5) or (distinct % 1).any() or distinct[0] < 0:
        return False
    deciles = np.quantile(distinct, _SHARES)
    repeats_by_chance = len(values) ** 2 / (2 * (deciles[-2] - deciles[1]) / 0.8)
    is_flat = np.abs((deciles - deciles[0]) / np.ptp(deciles) - _SHARES).max() < 0.05
    counts_up = (np.diff(distinct) == 1).mean() > 0.99
    is_long = distinct[0] >= _VERY_LONG or (is_flat and deciles[1] >= _LONG)
    return bool(is_long or counts_up or (len(distinct) == len(values) and repeats_by_chance > 20))
