"""Tables that are about tests, with a row for each: an insert's limits, and the codes of an information system."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from denshare.data.columns import bare_key
from denshare.data.headings import names_a_sex, words_of
from denshare.data.units import factor_between, split_unit
from denshare.errors import InvalidInput
from denshare.tables.cells import matching
from denshare.tables.frames import as_table
from denshare.tables.table import Table

_HEADINGS = {
    "column": r"column|tests?( name)?|analytes?|parameter|measurand",
    "name": r"name|insert",
    "unit": r"units?",
    "lower": r"lower( limit)?|low|min",
    "upper": r"upper( limit)?|high|max",
    "age_from": r"age (from|min|low)|(from|min) age",
    "age_below": r"age (below|under)",
    "age_to": r"age (to|max|high)|(to|max) age",
    "age_unit": r"age units?",
    "code": r"((local|lab|test|lis) )?code",
    "loinc": r"loinc( (code|num|number))?",
}
_ANY = ("", "all", "any", "both", "*", "m/f", "f/m")
_NOT_KNOWN = r"(?i)^(#|\?$|unknown$|missing$)"  # any other missing value is an open end


def lines_of(limits: Any, insert: str | None = None) -> Any:
    """From a table or a data frame, the lines of `insert` or of its only one. Anything else is left as it is."""
    if not (isinstance(limits, Table) or hasattr(limits, "iloc")):
        return limits
    return inserts_in(limits if isinstance(limits, Table) else as_table(limits, private=False), insert)[1]


def inserts_in(table: Table, wanted: str | None) -> tuple[str | None, list[dict[str, Any]]]:
    """The insert's name, if it was `wanted` or the table gives one, and its lines."""
    found = _headings_in(table)
    if "column" not in found or not {"lower", "upper"} & found.keys():
        raise InvalidInput("limits_table_headings", field="limits", headings=table.names[:30])
    names = _texts(table, found.get("name"))
    if len(distinct := list(dict.fromkeys(filter(None, names)))) > 1:
        if wanted not in distinct:
            raise InvalidInput("which_insert", field="insert", names=distinct[:10])
        table = table.take(np.array(names) == wanted)
    if unread := [name for name in table.names if words_of(split_unit(name)[0]) == "age"]:
        raise InvalidInput("limits_table_ages", field="limits", column=unread[0])
    sexes = _texts(table, next(filter(names_a_sex, table.names), None))
    lines = []
    for at, (column, unit, ends, band) in enumerate(
        zip(
            *(_texts(table, found.get(role)) for role in ("column", "unit")),
            _ends(table, found),
            _bands(table, found),
            strict=True,
        )
    ):
        group: dict[str, Any] = {} if sexes[at].lower() in _ANY else {"sex": sexes[at]}
        group |= {"age": band} if band != [None, None] else {}
        if not column:
            raise InvalidInput("limits_table_no_test", field="limits", rows=[table.row_numbers[at]])
        name, in_name = split_unit(column)
        if ends != [None, None]:
            lines.append({"column": name, "unit": unit or in_name, "group": group, "lower": ends[0], "upper": ends[1]})
    return wanted or next(iter(distinct), None), lines


def codes_in(table: Table) -> dict[str, dict[str, str]]:
    """The options `code` and `loinc`."""
    found = _headings_in(table)
    if "column" not in found or not {"code", "loinc"} & found.keys():
        raise InvalidInput("codes_table_headings", field="codes", headings=table.names[:30])
    codes: dict[str, dict[str, str]] = {"code": {}, "loinc": {}}
    for kind, own in codes.items():
        for column, code in zip(_texts(table, found["column"]), _texts(table, found.get(kind)), strict=True):
            if column and code and own.setdefault(bare_key(column), code) != code:
                raise InvalidInput("two_codes", field="codes", column=column)
    return codes


def _headings_in(table: Table) -> dict[str, str]:
    words = {name: words_of(split_unit(name)[0]) for name in reversed(table.names)}
    found = {role: name for role, form in _HEADINGS.items() for name, own in words.items() if re.fullmatch(form, own)}
    if "column" not in found and "name" in found:
        found["column"] = found.pop("name")
    return found


def _texts(table: Table, heading: str | None) -> list[str]:
    return table.column(heading).trimmed().to_pylist() if heading else [""] * len(table)


def _numbers(table: Table, found: Mapping[str, str], *roles: str) -> list[Any]:
    """The low and the high end of each role's cells, (rows, roles). One reading, so they share a decimal mark."""
    given = [role for role in roles if role in found]
    for heading in map(found.__getitem__, given):
        if (is_unknown := matching(table.column(heading).trimmed(), _NOT_KNOWN)).any():
            raise InvalidInput("limit_not_known", field="limits", column=heading, rows=table.row_numbers[is_unknown])
    ends = np.full((2, len(table), len(roles)), np.nan)
    read = table.observations({found[role]: table.column(found[role]) for role in given})
    ends[:, :, list(map(roles.index, given))] = read.low, read.high
    return list(ends)


def _ends(table: Table, found: Mapping[str, str]) -> list[list[float | None]]:
    """An upper limit of <5 is 5, and a lower one of <5 is open."""
    low, high = _numbers(table, found, "lower", "upper")
    return [
        [end if np.isfinite(end) else None for end in own] for own in np.column_stack([low[:, 0], high[:, 1]]).tolist()
    ]


def _bands(table: Table, found: Mapping[str, str]) -> Iterator[list[float | None]]:
    """In years. Up to 17 includes the 17-year-olds, unless the table's bands meet at their ends."""
    roles = "age_from", "age_below", "age_to"
    (start, _, _), (_, below, last) = (own.T for own in _numbers(table, found, *roles))
    is_included = np.isfinite(_numbers(table, found, "age_to")[0][:, 0]) & ~np.isin(last, start).any()
    in_heading = next((table.unit_of(found[role]) for role in roles if role in found), None)
    for at, unit in enumerate(_texts(table, found.get("age_unit"))):
        if not (factor := factor_between(unit or in_heading or "years", "years")):
            raise InvalidInput("limits_table_age_unit", field="limits", rows=[table.row_numbers[at]])
        ends = start[at], np.fmin(below[at], last[at] + is_included[at])
        yield [round(float(end) * factor, 8) if np.isfinite(end) else None for end in ends]
