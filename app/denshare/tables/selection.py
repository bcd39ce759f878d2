"""Which of a table's columns a fit, an adaptation or a question uses.

An entry of `columns` is a column's name, or NAME=HEADING for a column that the table heads otherwise.
"""

from collections.abc import Sequence
from dataclasses import replace

from denshare.data.columns import bare_key, matches_of, name_key
from denshare.data.ids import numbers_of
from denshare.data.observations import Observations
from denshare.data.units import split_unit
from denshare.errors import InvalidInput
from denshare.formats.options import Data, Long
from denshare.tables.frames import Listed, as_table
from denshare.tables.long import records_in, refuse_pooling, tests_in
from denshare.tables.picking import as_texts, picked
from denshare.tables.table import Table

Headings = dict[str, str]
"""The table's heading for each column that is used, by that column's name. In a long table, it is a test's label."""

_LISTED = 30


def from_table(data: Data, known: Sequence[str] | None) -> Observations:
    """Every record of the file's table or the data frame in `data`, with NaN where a value is missing."""
    table = data.x if isinstance(data.x, Table) else as_table(data.x, data.is_private)
    if data.is_private and not table.private:
        raise InvalidInput("read_for_a_target", field="x")
    table = table if table.private == data.is_private else replace(table, private=False)
    check_unpooled(table, headings := headings_for(table, data, known), data)
    return _some(observations_in(table, headings, data), data)


def from_list(data: Data, known: Sequence[str] | None) -> Observations:
    """The same for a list. `columns` names all of its columns, and those that pick no rows are used."""
    table = Listed.of(data.x).as_table(data.columns, getattr(data, "row_numbers", None), data.is_private)
    if data.long:
        headings = _tests(table, data.long, data.long.tests, known)
    else:
        picking = [table.spelling(name) for name in data.where]
        headings = {name: name for name in table.names if name not in picking}
    rows = _some(observations_in(table, headings, data), data)
    return replace(rows, columns=rows.columns if data.columns else None, origin=None)


def observations_in(table: Table, headings: Headings, data: Data) -> Observations:
    y, person, missing = _named(data, "y"), _named(data, "person"), as_texts(data.missing)
    table, kept = picked(table, data)
    if data.long:
        rows = records_in(table, data.long, headings, missing, person)
        kept[kept] = rows.has_row
        return replace(rows, kept=kept)
    rows = table.observations(table.chosen([*headings.values(), *filter(None, [y])], person), missing)
    columns = [replace(column, name=name) for name, column in zip(headings, rows.columns or (), strict=False)]
    if y:
        x = rows.exact[:, :-1]
        rows = replace(rows, low=x, high=x, y=rows.exact[:, -1])
    return replace(rows, columns=columns, people=numbers_of(table.people(person)) if person else None, kept=kept)


def headings_for(table: Table, data: Data, known: Sequence[str] | None) -> Headings:
    """A source's are chosen for it only where there is nothing to choose. A target's are those of the `known`."""
    if data.long:
        if getattr(data, "y", None) is not None:
            raise InvalidInput("long_pairs", field="y")
        return _tests(table, data.long, data.long.tests or data.columns, known)
    roles = _roles(table, data)
    others = [name for name in table.names if name not in roles]
    if data.columns:
        return _named_once(_pairs(table, data.columns, others), known)
    if known is not None:
        return _known(table, known, others)
    if not table.is_file and (numeric := [name for name in others if _is_typed_as_numbers(table, name)]):
        return _without_units(numeric)
    heading = _only_measurement(table, others)
    return _without_units([heading]) if table.has_header else {"x1": heading}


def check_unpooled(table: Table, headings: Headings, data: Data) -> None:
    if len(headings) == 1 and not data.long:
        [(name, heading)] = headings.items()
        refuse_pooling(picked(table, data)[0], name, table.spelling(heading), settled=_roles(table, data))


def _roles(table: Table, data: Data) -> list[str]:
    """The headings that an option gives another use."""
    return [table.spelling(name) for name in (_named(data, "y"), _named(data, "person"), *data.where) if name]


def _some(rows: Observations, data: Data) -> Observations:
    if not len(rows):
        raise InvalidInput("no_row_of_test" if data.long else "no_row_picked")
    return rows


def _named(data: Data, field: str) -> str | None:
    """The heading, where `y` or `person` is given as one."""
    value = getattr(data, field, None)
    return value if isinstance(value, str) else None


def _is_typed_as_numbers(table: Table, name: str) -> bool:
    return table.column(name).is_numeric or table.column(name).native is not None


def _without_units(headings: Sequence[str]) -> Headings:
    is_distinct = len(set(map(bare_key, headings))) == len(headings)
    return {split_unit(heading)[0] if is_distinct else heading: heading for heading in headings}


def _pairs(table: Table, entries: Sequence[str], others: Sequence[str]) -> list[tuple[str, str]]:
    """Each column's name and heading. A frame, or a file with no header, may take new names in order."""
    are_new_names = all(name[:1].isalpha() and "=" not in name and not table.has(name) for name in entries)
    if not (table.is_file and table.has_header) and are_new_names and len(entries) == len(others):
        return list(zip(entries, others, strict=True))
    return [(entry, entry) if table.has(entry) else _split(entry) for entry in entries]


def _split(entry: str) -> tuple[str, str]:
    name, _, heading = entry.partition("=")
    return (name.strip(), heading) if name and heading else (entry, entry)


def _named_once(pairs: Sequence[tuple[str, str]], known: Sequence[str] | None) -> Headings:
    headings = {name if known is None else _spelled(name, known): heading for name, heading in pairs}
    if len(set(map(name_key, headings))) < len(pairs):
        raise InvalidInput("same_names", field="columns")
    return headings


def _spelled(name: str, known: Sequence[str]) -> str:
    if not (positions := matches_of(name, known)):
        raise InvalidInput("unknown_name", field="columns", column=name, name=name, known=list(known), example=known[0])
    return known[positions[0]]


def _tests(table: Table, long: Long, entries: Sequence[str] | None, known: Sequence[str] | None) -> Headings:
    """A source must name its own: which tests a table holds is a fact about its rows."""
    if entries:
        return _named_once(list(map(_split, entries)), known)
    if known is None:
        raise InvalidInput("name_the_tests", field="long")
    labels = tests_in(table, long)[1]
    if tests := {name: name for name in known if matches_of(name, labels)}:
        return tests
    raise InvalidInput("no_known_test", known=" or ".join(known), tests=labels[:_LISTED], example=known[0])


def _known(table: Table, known: Sequence[str], others: Sequence[str]) -> Headings:
    if not table.has_header and len(others) == len(known):
        return dict(zip(known, others, strict=True))
    if headings := {name: name for name in known if matches_of(name, others)}:
        return headings
    heading = next((name for name in table.numeric_names if name in others), "HEADING")
    if table.has(heading):
        refuse_pooling(table, known[0], heading, settled=set(table.names) - set(others))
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
