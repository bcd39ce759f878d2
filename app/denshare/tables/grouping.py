"""Which of a panel's groups each row is in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from denshare.data.columns import Column, per_column
from denshare.data.groups import NO_GROUP, UNKNOWN_GROUP, Axis, Groups, category_key
from denshare.data.headings import names_an_age
from denshare.data.units import factor_between, is_known, split_unit
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.options import Data, TargetInput
from denshare.tables.picking import as_texts
from denshare.tables.spelling import MISSING
from denshare.tables.table import Table

_QUOTED_LETTERS, _QUOTED_TEXTS = 40, 5
_MOSTLY = 0.9
_PAST_ANY_YEARS = 200
_DECIMALS = 8  # so that 216 months are 18 years, and not just under


def groups_in(table: Table, groups: Groups, headings: Mapping[str, str], data: Data) -> Indices:
    """An adaptation refuses a row that is in none, if it is a volunteer's and so was meant to count."""
    numbers, labels = np.zeros(len(table), dtype=np.int16), per_column(data.labels, groups.names, "labels")
    typed = groups.units_apart(data.typed_units)[0]
    for position, axis in enumerate(groups.axes):
        heading, missing = headings[axis.name], as_texts(data.missing)
        if axis.categories:
            levels = _categories(table, heading, axis, labels.get(position, {}), missing)
        else:
            factor = _factor_from(axis, heading, _unit_of(table, heading, typed.get(position)))
            levels = _bands(table, heading, axis, missing, data.is_private, factor)
        if isinstance(data, TargetInput) and not data.routine and (outside := levels == NO_GROUP).any():
            raise _in_no_group(table.take(outside), heading, axis)
        levels = levels.astype(np.int16)  # with millions of rows, wider temporaries would count
        numbers = np.where((numbers < 0) | (levels < 0), np.minimum(numbers, levels), numbers * len(axis) + levels)
    return numbers.astype(np.intp)


def ages_in(table: Table, groups: Groups, headings: Mapping[str, str], data: Data) -> Floats | None:
    """The values of the smooth key, in its unit."""
    if not (axis := groups.smooth):
        return None
    typed, heading = groups.units_apart(data.typed_units)[0].get(groups.axes.index(axis)), headings[axis.name]
    return _values(table, heading, as_texts(data.missing), _factor_from(axis, heading, _unit_of(table, heading, typed)))


def with_units_of(table: Table, groups: Groups, headings: Mapping[str, str], data: Data) -> Groups:
    """A source's edges are in its column's unit, which is published in the axis's name."""
    typed = groups.units_apart(data.typed_units)[0]
    return Groups(
        tuple(
            axis.in_unit(_unit_of(table, headings[axis.name], typed.get(at))) if axis.edges else axis
            for at, axis in enumerate(groups.axes)
        )
    )


def _unit_of(table: Table, heading: str, typed: str | None) -> str | None:
    column = Column(table.spelling(heading), table.unit_of(heading))
    if typed:
        column.check_unit(typed)
    return typed or (column.unit if column.unit and is_known(column.unit) else None)


def _factor_from(axis: Axis, heading: str, unit: str | None) -> float:
    """From the unit of the edges to the column's."""
    if not (unit and axis.unit):
        return 1.0
    told: dict[str, Any] = {"column": heading, "yours": unit, "name": axis.name}
    if not (factor := factor_between(axis.unit, unit)):
        raise InvalidInput("other_unit_of_bands", theirs=axis.unit, **told)
    if factor != 1 and not split_unit(axis.name)[1] and axis.edges[-1] > _PAST_ANY_YEARS:
        raise InvalidInput("bands_without_unit", last=axis.edges[-1], **told)
    return factor


def _in_no_group(outside: Table, heading: str, axis: Axis) -> InvalidInput:
    """It leaves the category open, since a guess would be copied."""
    texts = [text[:_QUOTED_LETTERS] for text in outside.column(heading).labels()[1][:_QUOTED_TEXTS]]
    code, quoted = ("other_category", map(repr, texts)) if axis.categories else ("outside_bands", iter(texts))
    told = {"text": " or ".join(quoted), "name": axis.name, "covered": axis.in_words}
    example = ",".join(f"{text}:CATEGORY" for text in texts)
    return InvalidInput(code, column=heading, rows=outside.row_numbers, example=example, **told)


def _categories(table: Table, heading: str, axis: Axis, labels: Mapping[str, str], missing: Sequence[str]) -> Indices:
    levels = dict.fromkeys([*MISSING, *map(category_key, missing)], UNKNOWN_GROUP)
    for spelling, category in {**dict(zip(axis.categories, axis.categories, strict=True)), **labels}.items():
        if (level := axis.level_of(category)) == NO_GROUP:
            raise InvalidInput("no_such_category", field="labels", text=category, covered=axis.in_words)
        levels[category_key(spelling)] = level
    codes, found = table.column(heading).labels()
    return np.array([levels.get(category_key(label), NO_GROUP) for label in found], dtype=np.intp)[codes]


def _bands(
    table: Table, heading: str, axis: Axis, missing: Sequence[str], are_declared: bool, factor: float
) -> Indices:
    values, are_declared = _values(table, heading, missing, factor), are_declared and not axis.is_smooth
    if are_declared and not (names_an_age(axis.name) or names_an_age(heading)) and _are_codes(values, axis.edges):
        raise axis.mistaken_for_bands()
    levels = np.searchsorted(axis.edges, values, side="right")
    levels -= 1
    levels[levels == len(axis)] = NO_GROUP
    levels[np.isnan(values)] = UNKNOWN_GROUP
    return levels


def _values(table: Table, heading: str, missing: Sequence[str], factor: float) -> Floats:
    """An age such as >89 counts as just past its limit."""
    cells = table.observations({table.spelling(heading): table.column(heading)}, missing)
    low, high = (ends if factor == 1 else (ends / factor).round(_DECIMALS) for ends in (cells.low, cells.high))
    return (low if low is high else np.where(np.isneginf(low), np.nextafter(high, -np.inf), low))[:, 0]


def _are_codes(values: Floats, edges: Sequence[float]) -> bool:
    """Whether the values lie on the edges and not between them, so that bands would drop all rows of the last code."""
    if not (are_last := values == edges[-1]).any():
        return False
    below = values[(values >= edges[0]) & (values < edges[-1])]
    return bool(np.isin(below, edges).mean() > _MOSTLY if len(below) else are_last.mean() > _MOSTLY)
