"""Which of a table's columns a fit, an adaptation or a question uses.

An entry of `columns` is a column's name, or NAME=HEADING for a column that the table heads otherwise.
"""

from collections.abc import Sequence

import numpy as np

from denshare.data.columns import Column, matches_of, name_key
from denshare.data.ids import numbers_of
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats.options import Data
from denshare.tables.frames import as_table
from denshare.tables.table import Table

Headings = dict[str, str]
"""The table's heading for each column that is used, by that column's name."""

_LISTED = 30


def selected(data: Data, known: Sequence[str] | None) -> Observations:
    """Every record of the file's table or the data frame in `data`, with NaN where a value is missing."""
    table = data.x if isinstance(data.x, Table) else as_table(data.x)
    return observations_in(table, headings_for(table, data, known), data)


def observations_in(table: Table, headings: Headings, data: Data) -> Observations:
    y, person = _named(data, "y"), _named(data, "person")
    cells = table.numbers(table.chosen([*headings.values(), *filter(None, [y])], person))
    x = cells[:, :-1] if y else cells
    return Observations(
        x,
        x,
        [Column(name) for name in headings],
        table.row_numbers,
        y=cells[:, -1] if y else None,
        people=numbers_of(table.people(person)) if person else None,
        kept=np.ones(len(table), dtype=bool),
    )


def headings_for(table: Table, data: Data, known: Sequence[str] | None) -> Headings:
    """A source's are chosen for it only where there is nothing to choose. A target's are those of the `known`."""
    taken = {name_key(name) for name in (_named(data, "y"), _named(data, "person")) if name}
    others = [name for name in table.names if name_key(name) not in taken]
    is_frame = table is not data.x
    if data.columns:
        pairs = _pairs(table, data.columns, others, by_order=is_frame or not table.has_header)
        table.require_legible([name for name, _ in pairs])
        headings = {name if known is None else _spelled(name, known): heading for name, heading in pairs}
        if len(set(map(name_key, headings))) < len(pairs):
            raise InvalidInput("same_names", field="columns")
        return headings
    if known is not None:
        return _known(table, known, others)
    if is_frame:
        numeric = [name for name in others if table.column(name).is_numeric or table.column(name).native is not None]
        return {name: name for name in numeric or [_only_measurement(table, others)]}
    heading = _only_measurement(table, others)
    return {heading if table.has_header else "x1": heading}


def _named(data: Data, field: str) -> str | None:
    """The heading, where `y` or `person` is given as one."""
    value = getattr(data, field, None)
    return value if isinstance(value, str) else None


def _pairs(table: Table, entries: Sequence[str], others: Sequence[str], by_order: bool) -> list[tuple[str, str]]:
    """Each column's name and heading. If the table has none of the names, it may take them `by_order`."""
    are_new_names = all(name[:1].isalpha() and "=" not in name and not table.has(name) for name in entries)
    if by_order and are_new_names and len(entries) == len(others):
        return list(zip(entries, others, strict=True))
    pairs = []
    for entry in entries:
        name, _, heading = entry.partition("=")
        pairs.append((name.strip(), heading) if name and heading and not table.has(entry) else (entry, entry))
    return pairs


def _spelled(name: str, known: Sequence[str]) -> str:
    if not (positions := matches_of(name, known)):
        raise InvalidInput("unknown_name", field="columns", column=name, name=name, known=list(known), example=known[0])
    return known[positions[0]]


def _known(table: Table, known: Sequence[str], others: Sequence[str]) -> Headings:
    if not table.has_header and len(others) == len(known):
        return dict(zip(known, others, strict=True))
    if any(not name.isascii() and not table.has(name) for name in known):
        table.require_legible(others)  # or a column that the file does have would be taken for absent
    if headings := {name: name for name in known if matches_of(name, others)}:
        return headings
    heading = next((name for name in table.numeric_names if name in others), "HEADING")
    raise InvalidInput(
        "no_known_column", known=" or ".join(known), headings=table.names[:_LISTED], example=known[0], heading=heading
    )


def _only_measurement(table: Table, others: Sequence[str]) -> str:
    """A single number in a second column stops the choice, so no row can move it from one column to another."""
    found, listed = [name for name in table.names_with_numbers() if name in others], table.names[:_LISTED]
    if not found:
        raise InvalidInput("no_numbers", headings=listed)
    if len(found) > 1:
        suggested = [name for name in found if name in table.numeric_names] or found
        raise InvalidInput("choose_columns", field="columns", suggested=suggested[:8], headings=listed)
    [heading] = found
    table.require_legible([heading])
    # The heading is published, so it must not be a record's cell.
    is_clear = table.header_is_clear and heading[:1].isalpha() if table.has_header else len(others) == 1
    if not is_clear or heading not in table.numeric_names:
        raise InvalidInput("name_the_column", field="columns", headings=listed)
    return heading
