"""Columns that give the unit of each row's result: whose they are, and the one unit that they must agree on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from denshare.data.columns import name_key
from denshare.data.headings import names_a_circumstance, names_any_result, whose_unit, words_of
from denshare.data.observations import Observations
from denshare.data.units import factor_between, is_known, is_surely_a_unit, split_unit
from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.tables.cells import Cells
from denshare.tables.spelling import MISSING, RESULT
from denshare.tables.table import Table


class UnitColumn(NamedTuple):
    heading: str
    repeat: int
    """Which of the columns with that heading it is."""
    is_by_header: bool
    """False if it took the rows to tell whose it is. A source then checks it, and does not publish it."""

    def cells_in(self, table: Table) -> Cells:
        return table.cells[_places(table, self.heading)[self.repeat]]


def unit_columns(
    table: Table, headings: Mapping[str, str], taken: Collection[str], ignored: Collection[str]
) -> dict[str, list[UnitColumn]]:
    """By the name of the column whose units they may hold. Only its cells can tell a unit from a hospital's ward."""
    subjects = {at: words for at, own in enumerate(table.names) if (words := whose_unit(own)) is not None}
    if not subjects:
        return {}
    chosen = {table.names.index(table.spelling(heading)): name for name, heading in headings.items()}
    others = [at for at, own in enumerate(table.names) if at not in subjects and own not in taken]
    possible = [at for at in others if not names_a_circumstance(table.names[at])]
    measured = [at for at in possible if _is_measured(table, at, at in chosen)]
    generic = [at for at in others if names_any_result(table.names[at])]
    found: dict[str, list[UnitColumn]] = {}
    for at, subject in subjects.items():
        if subject and not names_any_result(subject):
            owners = [own for own in others if words_of(split_unit(table.names[own])[0]) == subject]
            owner = by_header = next(iter(owners), None)
        elif len(generic) == 1 and list(subjects.values()).count(subject) == 1:
            owner = by_header = generic[0]
        else:
            owner, by_header = _nearest(at, measured), _nearest(at, possible)
        heading = table.names[at]
        for own in [own for own in chosen if own in (owner, by_header) and heading not in ignored]:
            column = UnitColumn(heading, _places(table, heading).index(at), own == by_header)
            found.setdefault(chosen[own], []).append(column)
    return found


def with_stated_units(rows: Observations, table: Table, stated: Mapping[str, Sequence[UnitColumn]]) -> Observations:
    """`rows` are all of the table's. Those with no result have no say."""
    columns = list(rows.columns or ())
    for at, column in enumerate(columns):
        for source in stated.get(column.name, ()):
            has_value = ~np.isnan(rows.low[:, at])
            codes, labels = source.cells_in(table)[has_value].labels()
            if not any(map(is_surely_a_unit, labels)):
                continue
            unit = one_unit(codes, labels, table.row_numbers[has_value], column.name, table.private)
            known = columns[at].unit
            if unit and known and factor_between(unit, known) != 1:
                raise InvalidInput("unit_contradicted", column=column.name, unit=known, units=source.heading)
            if unit and not known and (source.is_by_header or not table.private):
                columns[at] = replace(column, unit=unit)
    return replace(rows, columns=columns)


def one_unit(codes: Indices, units: Sequence[str], row_numbers: Indices, name: str, private: bool) -> str | None:
    """A source's is published, so every row must spell it alike, and it must be known for a unit."""
    units = ["" if unit.casefold() in MISSING else unit for unit in units]
    first = max(range(len(units)), key=lambda at: bool(units[at]), default=None)
    if first is None:
        return None
    for at, unit in enumerate(units):
        if unit != units[first] and (private or (unit and factor_between(unit, units[first]) != 1)):
            rows = sorted(row_numbers[(codes == code).argmax()] for code in (first, at))
            raise InvalidInput("two_units", column=name, rows=rows)
    return None if private and not (units[first] == "%" or is_known(units[first])) else units[first] or None


def holds_units(table: Table, heading: str) -> bool:
    return whose_unit(heading) is not None and any(map(is_surely_a_unit, table.column(heading).labels()[1]))


def _is_measured(table: Table, position: int, is_chosen: bool) -> bool:
    return table.cells[position].holds(RESULT) if is_chosen else table.names[position] in table.numeric_names


def _nearest(position: int, among: Sequence[int]) -> int | None:
    """A unit follows its result, unless none comes before it."""
    return max((at for at in among if at < position), default=min(among, default=None))


def _places(table: Table, heading: str) -> list[int]:
    return [at for at, own in enumerate(table.names) if name_key(own) == name_key(heading)]
