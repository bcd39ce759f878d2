"""Which of a panel's groups each row is in."""

from collections.abc import Mapping, Sequence

import numpy as np

from denshare.data.columns import per_column
from denshare.data.groups import NO_GROUP, UNKNOWN_GROUP, Axis, Groups, category_key
from denshare.data.headings import names_an_age
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.options import Data, TargetInput
from denshare.tables.picking import as_texts
from denshare.tables.spelling import MISSING
from denshare.tables.table import Table

_QUOTED_LETTERS, _QUOTED_TEXTS = 40, 5
_MOSTLY = 0.9


def groups_in(table: Table, groups: Groups, headings: Mapping[str, str], data: Data) -> Indices:
    """An adaptation refuses a row that is in none, since its volunteer was meant to count."""
    numbers, labels = np.zeros(len(table), dtype=np.intp), per_column(data.labels, groups.names, "labels")
    for position, axis in enumerate(groups.axes):
        heading, missing = headings[axis.name], as_texts(data.missing)
        if axis.categories:
            levels = _categories(table, heading, axis, labels.get(position, {}), missing)
        else:
            levels = _bands(table, heading, axis, missing, data.is_private)
        if isinstance(data, TargetInput) and (outside := levels == NO_GROUP).any():
            raise _in_no_group(table.take(outside), heading, axis)
        numbers = np.where(
            (numbers < 0) | (levels < 0), np.minimum(numbers, levels), numbers * len(axis.levels) + levels
        )
    return numbers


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


def _bands(table: Table, heading: str, axis: Axis, missing: Sequence[str], are_declared: bool) -> Indices:
    """An age such as >89 counts as just past its limit."""
    cells = table.observations({table.spelling(heading): table.column(heading)}, missing)
    values = np.where(np.isneginf(cells.low), np.nextafter(cells.high, -np.inf), cells.low)[:, 0]
    if are_declared and not (names_an_age(axis.name) or names_an_age(heading)) and _are_codes(values, axis.edges):
        raise axis.mistaken_for_bands()
    levels = np.searchsorted(axis.edges, values, side="right") - 1
    return np.where(np.isnan(values), UNKNOWN_GROUP, np.where(levels < len(axis.levels), levels, NO_GROUP))


def _are_codes(values: Floats, edges: Sequence[float]) -> bool:
    """Whether the values lie on the edges and not between them, so that bands would drop all rows of the last code."""
    if not (are_last := values == edges[-1]).any():
        return False
    below = values[(values >= edges[0]) & (values < edges[-1])]
    return bool(np.isin(below, edges).mean() > _MOSTLY if len(below) else are_last.mean() > _MOSTLY)
