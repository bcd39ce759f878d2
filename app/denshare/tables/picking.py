"""The rows that a caller picks by their cells, or leaves out by their numbers."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.errors import InvalidInput
from denshare.formats.options import Data
from denshare.notices import about_rows
from denshare.tables.cells import Mask
from denshare.tables.dates import days_in
from denshare.tables.table import Table

_ANY_VALUE = "*"
_EMPTY_DECIMALS = r"^(-?[0-9]+)[.,]0{1,2}$"
_DATE, _NUMBER = r"\d{4}-\d\d-\d\d", r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?"
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def picked(table: Table, data: Data) -> tuple[Table, Mask]:
    """The table of those rows, and which of its records they are."""
    kept, notices = np.ones(len(table), dtype=bool), list(table.notices)
    if exclude := getattr(data, "exclude", None):
        if len(unknown := np.setdiff1d(exclude, table.row_numbers)):
            raise InvalidInput("no_such_row", field="exclude", rows=unknown)
        kept = ~np.isin(table.row_numbers, exclude)
        notices += about_rows("rows_excluded", table.row_numbers[~kept])
    for name, choice in data.where.items():
        for sign, wanted in _conditions(choice).items():
            holds = _holds(table, name, sign, wanted, data)
            code = "rows_not_picked" if sign == "=" else "rows_fail_condition"
            # A typed A,B stands for itself and for its parts, which need not be named twice.
            named = [own for own in wanted if "," not in own or own.split(",")[0].strip() not in wanted]
            notices += about_rows(code, table.row_numbers[kept & ~holds], name=name, sign=sign, wanted=named)
            kept &= holds
    return table if kept.all() else replace(table.take(kept), notices=notices), kept


def takes_any(choice: Any) -> bool:
    return _ANY_VALUE in _conditions(choice).get("=", ())


def as_texts(values: Sequence[str | float]) -> list[str]:
    return [value if isinstance(value, str) else re.sub(r"\.0$", "", repr(value)) for value in values]


def _conditions(choice: Any) -> dict[str, list[str]]:
    by_sign = choice if isinstance(choice, Mapping) else {"=": choice}
    return {sign: as_texts([own] if isinstance(own, str | float) else own) for sign, own in by_sign.items()}


def _holds(table: Table, name: str, sign: str, wanted: list[str], data: Data) -> Mask:
    """An empty cell differs from every value, and lies neither before nor after any."""
    if sign in _ORDERS:
        return np.asarray(np.all([_ORDERS[sign](*_compared(table, name, bound, data)) for bound in wanted], axis=0))
    if sign == "=" and _ANY_VALUE in wanted:
        return np.ones(len(table), dtype=bool)
    if all(re.fullmatch(_DATE, own) for own in wanted):
        return np.asarray(np.isin(days_in(table, name, data), list(map(_day, wanted))) == (sign == "="))
    codes, labels = table.column(name).labels()
    has_it = pc.is_in(_spelling(pa.array(labels, pa.string())), _spelling(pa.array(wanted, pa.string())))
    return np.asarray(np.asarray(has_it, dtype=bool)[codes] == (sign == "="))


def _compared(table: Table, name: str, bound: str, data: Data) -> tuple[Any, Any]:
    """The cells and the bound as dates, as numbers or as places in the alphabet, whichever the bound is."""
    if re.fullmatch(_DATE, bound := bound.strip().lower()):
        return days_in(table, name, data), _day(bound)
    if re.fullmatch(_NUMBER, bound):
        cells = table.observations({table.spelling(name): table.column(name)}, as_texts(data.missing))
        past_its_limit = np.nextafter(cells.values, np.where(np.isinf(cells.low), cells.low, cells.high))
        return past_its_limit[:, 0], float(bound.replace(",", "."))
    if re.match(r"\d+[-/.]\d", bound):
        raise InvalidInput("bound_not_a_date", field="where")
    codes, labels = table.column(name).labels()
    return np.array([(own > bound) - (own < bound) if own else np.nan for own in map(str.lower, labels)])[codes], 0


def _day(text: str) -> np.datetime64:
    try:
        return np.datetime64(text, "D")
    except ValueError:
        raise InvalidInput("bound_not_a_date", field="where") from None


def _spelling(text: pa.Array) -> pa.Array:
    """What two ways of writing one value share."""
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(text)), _EMPTY_DECIMALS, r"\1")
