"""Dates in cells, and ages from them. A time of day is ignored."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.data.columns import matches_of
from denshare.data.groups import category_key
from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.formats.options import Data, DateOrder
from denshare.tables.cells import Cells
from denshare.tables.table import Table

AGE = "age"
Days = NDArray[np.datetime64]

_TIME = r"(?:[ t,]+\d{1,2}[:.]\d\d.*)?$"
_YEAR_FIRST = r"^(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)" + _TIME
_PACKED = r"^(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:\d{4}|\d{6}|\.0)?$"
_WITH_POINTS = r"^(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4})" + _TIME
_DAY_THEN_NAME = r"^(?P<d>\d\d?)[-/ .]*(?P<m>[a-z]{3})[a-z]*[-/ .,]*(?P<y>\d{4})" + _TIME
_NAME_THEN_DAY = r"^(?P<m>[a-z]{3})[a-z]*[-/ .]+(?P<d>\d\d?)[-/ ,]+(?P<y>\d{4})" + _TIME
_EITHER = r"^(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/](?P<y>\d{4})" + _TIME
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_SPELLINGS = pa.array([*_MONTHS, *(f"{at:02}" for at in range(1, 13)), *map(str, range(1, 10))])


def days_in(table: Table, heading: str, data: Data) -> Days:
    """NaT where a cell is missing. Only a target's column may settle its order of day and month itself."""
    encoded = pc.ascii_lower(table.column(heading).present()).fill_null("").combine_chunks().dictionary_encode()
    texts, places = encoded.dictionary, np.asarray(encoded.indices)
    missing = pa.array(["", *map(category_key, data.missing)])
    days, is_unread = np.full(len(texts), np.datetime64("NaT", "D")), ~np.asarray(pc.is_in(texts, missing))
    for pattern in (_YEAR_FIRST, _WITH_POINTS, _PACKED, _DAY_THEN_NAME, _NAME_THEN_DAY, _EITHER):
        unread = np.flatnonzero(is_unread)
        found = pc.extract_regex(texts.take(unread), pattern)
        if not len(unread := unread[np.asarray(found.is_valid())]):
            continue
        year, month, day = (found.drop_null().field(name) for name in "ymd")
        if pattern == _EITHER and (data.date_order or _shown_order(day, month, table, heading)) == "mdy":
            month, day = day, month
        days[unread] = _days_of(year, month, day)
        is_unread = is_unread & np.isnat(days)
    if (is_wrong := is_unread[places]).any():
        raise InvalidInput("not_a_date", column=table.spelling(heading), rows=table.row_numbers[is_wrong])
    return np.asarray(days[places])


def with_age(table: Table, data: Data) -> Table:
    """With the column that `age` asks for, in place of any other of that name."""
    if not data.age:
        return table
    born, on = (days_in(table, heading, data) for heading in (data.age.born, data.age.on))
    kept = [at for at, name in enumerate(table.names) if not matches_of(AGE, [name])]
    return replace(
        table,
        names=[*(table.names[at] for at in kept), AGE],
        cells=[
            *(table.cells[at] for at in kept),
            Cells(pa.chunked_array([pa.array(ages(born, on), from_pandas=True)])),
        ],
        units=[*(table.units[at] for at in kept), None],
    )


def ages(born: Days, on: Days) -> NDArray[np.float64]:
    """In years, and whole on each birthday.

    >>> ages(*np.array([["2008-03-01", "2008-03-01"], ["2026-02-28", "2026-03-01"]], "datetime64[D]")).round(3).tolist()
    [17.997, 18.0]
    """
    is_known = ~np.isnat(born) & ~np.isnat(on)
    born, on = (np.where(is_known, own, np.datetime64("2000-01-01")) for own in (born, on))
    month = born.astype("datetime64[M]")

    def birthday(years: Indices) -> Days:
        return np.asarray((month + 12 * years).astype("datetime64[D]") + (born - month))

    years = (on.astype("datetime64[Y]") - born.astype("datetime64[Y]")).astype(np.intp)
    years -= birthday(years) > on
    return np.where(is_known, (years + (on - birthday(years)).astype(float) / 365.25).round(8), np.nan)


def _shown_order(first: pa.Array, second: pa.Array, table: Table, heading: str) -> DateOrder:
    is_dmy, is_mdy = (pc.max(own.cast(pa.int64())).as_py() > 12 for own in (first, second))
    if table.private or is_dmy == is_mdy:
        raise InvalidInput("date_order_in_doubt", column=table.spelling(heading))
    return "dmy" if is_dmy else "mdy"


def _days_of(year: pa.Array, month: pa.Array, day: pa.Array) -> Days:
    """NaT where there is no such day."""
    spelling = np.asarray(pc.index_in(month, _MONTH_SPELLINGS).fill_null(-1))
    months = (12 * (np.asarray(year.cast(pa.int64())) - 1970) + spelling % 12).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.asarray(day.cast(pa.int64())) - 1
    return np.where((spelling >= 0) & (days.astype("datetime64[M]") == months), days, np.datetime64("NaT", "D"))
