"""Columns that give the unit of each row's result: whose they are, and the one unit that they must agree on."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from denshare.data.columns import name_key, per_column
from denshare.data.headings import names_a_circumstance, names_any_result, whose_unit, words_of
from denshare.data.observations import Observations
from denshare.data.units import factor_between, is_known, is_surely_a_unit, split_unit, ucum_code
from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.formats.options import Data, SourceInput
from denshare.tables.cells import Cells
from denshare.tables.spelling import MISSING, RESULT
from denshare.tables.table import UNKNOWN_UNIT, Table

_ON_PAPER = {r"\bu": "µ", r"\*": "^", "eq": "Eq", "osm": "Osm", "^a$": "years", "^d$": "days", r"(?<=\w)\{": " "}
_ON_PAPER |= {r"[][(){}]": "", r"_|(?<=\d)\.(?=\D)": " "}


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
    # A column with no heading is there only if some row fills it.
    listed = [at for at in others if at in chosen or table.names[at] not in table.unnamed]
    possible = [at for at in listed if not names_a_circumstance(table.names[at])]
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
            if unit == UNKNOWN_UNIT and known:
                continue
            if unit and known and factor_between(unit, known) != 1:
                raise InvalidInput("unit_contradicted", column=column.name, unit=known, units=source.heading)
            if unit and not known and (source.is_by_header or not table.private):
                columns[at] = replace(column, unit=unit)
    return replace(rows, columns=columns)


def with_known_units(rows: Observations, data: Data) -> Observations:
    """A center with no unit would be taken to be in any target's, so its owner must type one that is not known."""
    columns = list(rows.columns or ())
    typed = per_column(data.metadata.units, rows.names or (), "units") if isinstance(data, SourceInput) else None
    for at, column in enumerate(columns):
        if column.unit == UNKNOWN_UNIT:
            if typed is not None and typed.get(at) is None and not np.isnan(rows.low[:, at]).all():
                raise InvalidInput("unit_not_known", column=column.name, name=column.name)
            columns[at] = replace(column, unit=None)
    return replace(rows, columns=columns)


def one_unit(codes: Indices, units: Sequence[str], row_numbers: Indices, name: str, private: bool) -> str | None:
    """A source's is published, so every row must state it, and no row's spelling of it is used."""
    units = ["" if unit.casefold() in MISSING else unit for unit in units]
    units = [unit and _as_published(unit) for unit in units] if private else units
    first = max(range(len(units)), key=lambda at: bool(units[at]), default=None)
    if first is None:
        return None
    for at, unit in enumerate(units):
        if unit != units[first] and (private or (unit and factor_between(unit, units[first]) != 1)):
            rows = sorted(row_numbers[(codes == code).argmax()] for code in (first, at))
            raise InvalidInput("two_units", column=name, rows=rows)
    return UNKNOWN_UNIT if private and units[first] and not is_known(units[first]) else units[first] or None


def holds_units(table: Table, heading: str) -> bool:
    if whose_unit(heading) is None or (cells := table.column(heading)).holds(RESULT):
        return False
    return any(map(is_surely_a_unit, cells.labels()[1]))


def _as_published(unit: str) -> str:
    """The usual spelling of a known unit.

    >>> [_as_published(unit) for unit in ("G/DL", "umol/l", "x10E9/L", "MEQ/L", "uIU/ml", "mg/l FEU", "G/l", "yrs")]
    ['g/dL', 'µmol/L', '10^9/L', 'mEq/L', 'µIU/mL', 'mg FEU/L', 'G/L', 'years']
    """
    if not (code := ucum_code(unit)):
        return unit.upper() if is_known(unit) else unit  # its capitals leave its meaning open
    usual = code
    for in_ucum, on_paper in _ON_PAPER.items():
        usual = re.sub(in_ucum, on_paper, usual)
    return usual if ucum_code(usual) == code else code


def _is_measured(table: Table, position: int, is_chosen: bool) -> bool:
    return table.cells[position].holds(RESULT) if is_chosen else table.names[position] in table.numeric_names


def _nearest(position: int, among: Sequence[int]) -> int | None:
    """A unit follows its result, unless none comes before it."""
    return max((at for at in among if at < position), default=min(among, default=None))


def _places(table: Table, heading: str) -> list[int]:
    return [at for at, own in enumerate(table.names) if name_key(own) == name_key(heading)]
