"""Which of a table's columns a fit, an adaptation or a question uses.

An entry of `columns` is a column's name, or NAME=HEADING for a column that the table heads otherwise.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from denshare.data.columns import bare_key, matches_of, name_key
from denshare.data.groups import Groups
from denshare.data.headings import whose_unit
from denshare.data.ids import numbers_of
from denshare.data.observations import Observations
from denshare.data.units import split_unit
from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.formats.options import Data, Long, OfPeople, SourceInput
from denshare.limits import MAX_COLUMNS, MAX_PANEL_COLUMNS
from denshare.notices import Notice
from denshare.tables.cells import Cells
from denshare.tables.dates import with_age
from denshare.tables.frames import Listed, as_table
from denshare.tables.grouping import ages_in, groups_in, with_units_of
from denshare.tables.long import records_in, refuse_pooling, results_in, tests_in
from denshare.tables.picking import as_texts, picked, takes_any
from denshare.tables.serials import refuse_serials
from denshare.tables.spelling import RESULT, UNCALCULATED
from denshare.tables.table import Table
from denshare.tables.unit_columns import UnitColumn, holds_units, unit_columns, with_known_units, with_stated_units

Headings = dict[str, str]
"""The table's heading for each column that is used, by that column's name. In a long table, it is a test's label."""

_LISTED = 30
_RESULT_OR_FORMULA = f"{RESULT}|^{UNCALCULATED}$"


@dataclass(frozen=True)
class Choice:
    """What is read of a table."""

    headings: Headings
    groups: Groups | None = None
    axes: Headings = field(default_factory=dict)
    skips_text: bool = False
    """Whether a column with no number in it counts as empty, so that the header alone settles the choice."""
    unnamed: Sequence[str] = ()
    """The headings of a panel's columns that the caller did not name."""
    ids: Sequence[str] = ()
    """Those that would be among them, were they not headed like ids."""
    units: Mapping[str, Sequence[UnitColumn]] = field(default_factory=dict)


def from_table(data: Data, known: Sequence[str] | None, groups: Groups | None) -> Observations:
    """Every record of the file's table or the data frame in `data`, with NaN where a value is missing."""
    table = data.x if isinstance(data.x, Table) else as_table(data.x, data.is_private)
    if data.is_private and not table.private:
        raise InvalidInput("read_for_a_target", field="x")
    table = with_age(table if table.private == data.is_private else replace(table, private=False), data)
    check_choice(table, choice := chosen(table, data, known, groups), data)
    rows = _some(observations_in(table, choice, data), data)
    return rows.noting(*_without_results(table, choice, rows)) if choice.skips_text else rows


def _without_results(table: Table, choice: Choice, rows: Observations) -> list[Notice]:
    empty = [heading for at, heading in enumerate(choice.headings.values()) if np.isnan(rows.low[:, at]).all()]
    empty = [heading for heading in empty if not holds_units(table, heading)]
    return [Notice.of("columns_without_results", headings=empty)] if empty else []


def from_list(data: Data, known: Sequence[str] | None, groups: Groups | None) -> Observations:
    """The same for a list. `columns` names all of its columns, and those that have no other use are taken."""
    listed = Listed.of(data.x)
    table = with_age(listed.as_table(data.columns, getattr(data, "row_numbers", None), data.is_private), data)
    axes = {name: table.spelling(name) for name in groups.names} if groups else {}
    if data.long:
        headings = _tests(table, data.long, data.long.tests, known)
    else:
        taken = [*_roles(table, data), *axes.values()]
        headings = {name: name for name in table.names if name not in taken and not holds_units(table, name)}
    for position, row in listed.quoted.items():
        if table.names[position] in ([table.spelling(data.long.value)] if data.long else headings):
            raise InvalidInput("not_numeric", field="x", rows=[row], column=position + 1)
    rows = _some(observations_in(table, _with_units(table, Choice(headings, groups, axes), data), data), data)
    return replace(rows, columns=rows.columns if data.columns else None, origin=None)


def observations_in(table: Table, choice: Choice, data: Data) -> Observations:
    y, person, missing = _named(data, "y"), _named(data, "person"), as_texts(data.missing)
    headings, most = choice.headings, MAX_PANEL_COLUMNS if choice.groups else MAX_COLUMNS
    if not 0 < len(headings) <= most:
        raise InvalidInput("column_count", field="columns", limit=most)
    table, kept = picked(table, data)
    if data.long:
        is_asked = not (data.is_private or isinstance(data, OfPeople))  # a panel flags each result by itself
        results = results_in(
            table, data.long, headings, missing, person, grouping(choice, data), may_stand_alone=is_asked
        )
        rows = records_in(results, headings, person)
        kept[kept] = rows.has_row
    else:
        cells = table.chosen([*headings.values(), *filter(None, [y])], person, most)
        if choice.skips_text:
            cells = {
                name: own if own.holds(_RESULT_OR_FORMULA) else Cells.empty(len(own)) for name, own in cells.items()
            }
        rows = table.observations(cells, missing)
        columns = [replace(column, name=name) for name, column in zip(headings, rows.columns or (), strict=False)]
        rows = replace(rows, columns=columns, people=numbers_of(table.people(person)) if person else None)
        rows = with_stated_units(rows, table, choice.units)
    if table.private:
        rows = with_known_units(rows, data)
    if choice.ids:
        rows = rows.noting(Notice.of("columns_of_ids", headings=list(choice.ids)))
    if y:
        x = rows.exact[:, :-1]
        rows = replace(rows, low=x, high=x, y=rows.exact[:, -1])
    if choice.groups:
        groups = rows.groups if data.long else groups_in(table, choice.groups, choice.axes, data)
        rows = replace(rows, groups=groups, axes=choice.groups.names)
        if choice.groups.smooth and not data.is_private:
            rows = replace(rows, ages=ages_in(table.take(rows.has_row), choice.groups, choice.axes, data))
    return replace(rows, kept=kept)


def grouping(choice: Choice, data: Data) -> Callable[[Table], Indices] | None:
    return partial(groups_in, groups=choice.groups, headings=choice.axes, data=data) if choice.groups else None


def chosen(table: Table, data: Data, known: Sequence[str] | None, groups: Groups | None) -> Choice:
    return _with_units(table, _columns_and_axes(table, data, known, groups), data)


def _with_units(table: Table, choice: Choice, data: Data) -> Choice:
    if choice.groups and isinstance(data, SourceInput):
        groups = with_units_of(table, choice.groups, choice.axes, data)
        choice = replace(choice, groups=groups, axes=dict(zip(groups.names, choice.axes.values(), strict=True)))
    if data.long:
        return choice
    axes = list(map(table.spelling, choice.axes.values()))
    pooled = [table.spelling(name) for name, wanted in data.where.items() if takes_any(wanted)]
    return replace(choice, units=unit_columns(table, choice.headings, [*_roles(table, data), *axes], [*pooled, *axes]))


def _columns_and_axes(table: Table, data: Data, known: Sequence[str] | None, groups: Groups | None) -> Choice:
    """For a panel, `columns` may also say where the groups are. A target's entries that only rename keep the rest."""
    if not groups:
        return Choice(_headings(table, data, data.columns, known, _roles(table, data)))
    axes, entries = dict(zip(groups.names, groups.names, strict=True)), []
    for entry in data.columns or ():
        name, heading = (entry, entry) if table.has(entry) else _split(entry)
        if found := matches_of(name, groups.names):
            axes[groups.names[found[0]]] = heading
        else:
            entries.append(entry)
    if lacking := [name for name, heading in axes.items() if name == heading and not table.has(name)]:
        listed = table.names[:_LISTED] if table.header_is_clear or not table.private else ["a header that is in doubt"]
        examples = " and ".join(f"{name}=HEADING" for name in lacking)
        raise InvalidInput("no_group_column", column=lacking[0], examples=examples, headings=listed)
    taken = [*_roles(table, data), *map(table.spelling, axes.values())]
    if getattr(data, "all_columns", False) and not data.long:
        named = [table.spelling(heading) for _, heading in _pairs(table, entries, ())]
        return _without_ids(table, Choice(_every_column(table, entries, taken), groups, axes, skips_text=True), named)
    headings = _headings(table, data, entries, known, taken)
    if known is None and not entries and not data.long:
        return _without_ids(table, Choice(headings, groups, axes), ())
    if known and entries and all(_split(entry)[0] != entry for entry in entries):
        labels = tests_in(table, data.long)[1] if data.long else table.names
        free = [label for label in labels if not matches_of(label, [*taken, *headings.values()])]
        headings = {name: headings.get(name, name) for name in known if name in headings or matches_of(name, free)}
    return Choice(headings, groups, axes)


def _headings(
    table: Table, data: Data, entries: Sequence[str] | None, known: Sequence[str] | None, taken: Sequence[str]
) -> Headings:
    """A source's are chosen for it only where there is nothing to choose. A target's are those of the `known`."""
    if data.long:
        if getattr(data, "y", None) is not None:
            raise InvalidInput("long_pairs", field="y")
        return _tests(table, data.long, data.long.tests or entries, known)
    others = [name for name in table.names if name not in taken]
    if entries:
        return _named_once(_pairs(table, entries, others), known)
    if known is not None:
        return _known(table, known, others)
    if not table.is_file and (numeric := [name for name in others if _is_typed_as_numbers(table, name)]):
        # One cell of text makes a frame's whole column text, and must not take it out of the center.
        if mixed := [name for name in table.numeric_names if name in others and name not in numeric]:
            raise InvalidInput("numbers_as_text", field="columns", column=mixed[0])
        return _without_units(numeric)
    heading = _only_measurement(table, others, as_texts(data.missing))
    return _without_units([heading]) if table.has_header else {"x1": heading}


def _every_column(table: Table, entries: Sequence[str], taken: Sequence[str]) -> Headings:
    """`entries` give some of them other names."""
    if not (table.has_header and table.header_is_clear):
        raise InvalidInput("header_in_doubt", field="all_columns")
    renamed = {table.spelling(heading): name for name, heading in _pairs(table, entries, ())}
    repeated_units = [name for name in table.names if whose_unit(name) is not None and table.names.count(name) > 1]
    headings = [name for name in table.names if name not in [*taken, *table.unnamed, *repeated_units]]
    return _named_once(
        [(renamed.get(heading, name), heading) for name, heading in _without_units(headings).items()], None
    )


def _without_ids(table: Table, choice: Choice, named: Sequence[str]) -> Choice:
    unnamed = [heading for heading in choice.headings.values() if heading not in named]
    ids = list(filter(table.is_headed_like_ids, unnamed))
    headings = {name: heading for name, heading in choice.headings.items() if heading not in ids}
    return replace(choice, headings=headings, unnamed=[heading for heading in unnamed if heading not in ids], ids=ids)


def check_choice(table: Table, choice: Choice, data: Data) -> None:
    """Refuses what the rows show to be a mistake."""
    if not data.long:
        headings = {name: table.spelling(heading) for name, heading in choice.headings.items()}
        settled = [*_roles(table, data), *map(table.spelling, choice.axes.values())]
        refuse_pooling(picked(table, data)[0], headings, settled)
        refuse_serials(table, choice.unnamed)


def _roles(table: Table, data: Data) -> list[str]:
    """The headings that an option gives another use."""
    dates = (data.age.born, data.age.on) if data.age else ()
    return [table.spelling(name) for name in (_named(data, "y"), _named(data, "person"), *dates, *data.where) if name]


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
        refuse_pooling(table, {known[0]: heading}, settled=set(table.names) - set(others))
    raise InvalidInput(
        "no_known_column", known=" or ".join(known), headings=table.names[:_LISTED], example=known[0], heading=heading
    )


def _only_measurement(table: Table, others: Sequence[str], missing: Sequence[str]) -> str:
    """A single number in a second column stops the choice, so no row can move it from one column to another."""
    found, listed = [name for name in table.names_with_numbers() if name in others], table.names[:_LISTED]
    if not found:
        raise InvalidInput("no_numbers", headings=listed)
    if len(found) > 1:
        suggested = [name for name in found if name in table.numeric_names] or found
        raise InvalidInput("choose_columns", field="columns", suggested=suggested[:8], headings=listed)
    [heading] = found
    # The heading is published, so it must not be a record's cell.
    is_clear = table.header_is_clear and heading[:1].isalpha() if table.has_header else len(others) == 1
    if not is_clear or matches_of(heading, missing) or heading not in table.numeric_names:
        raise InvalidInput("name_the_column", field="columns", headings=listed)
    return heading
