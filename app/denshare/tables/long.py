"""Long tables, which have a row for each result: how they become records, and how one is told unasked."""

from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from denshare.data.columns import Column, bare_key, name_key
from denshare.data.ids import numbers_of
from denshare.data.observations import NOBODY, Observations, Origin
from denshare.data.units import factor_between, is_known, split_unit
from denshare.density import Floats, Indices
from denshare.density.robust import QUARTILES, median_and_spread
from denshare.errors import InvalidInput
from denshare.formats.options import Long
from denshare.limits import MAX_CELLS_A_RESULT, MAX_FILE_CELLS, MAX_SPARSE_CELLS
from denshare.notices import about_rows
from denshare.tables.cells import Cells, Mask
from denshare.tables.layout import stem
from denshare.tables.numbers import loosely
from denshare.tables.spelling import MISSING, is_name, looks_like_unit
from denshare.tables.table import Table
from denshare.tables.unit_columns import one_unit

Grouping = Callable[[Table], Indices] | None

_MOST_TESTS = 5000
_GLANCE_ROWS, _GLANCE_IDS, _GLANCE_COLUMNS, _MOST_GROUPS = 20_000, 2000, 30, 200
_APART, _FAR_APART = 1, 6  # between the medians of groups, in spreads within a group


def tests_in(table: Table, long: Long) -> tuple[Indices, list[str]]:
    codes, labels = table.column(long.name).labels()
    if len(labels) > _MOST_TESTS:
        raise InvalidInput("too_many_tests", field="long", column=long.name, limit=_MOST_TESTS)
    return codes, labels


class Results(NamedTuple):
    """The rows of a long table that hold one of the chosen tests."""

    table: Table
    is_used: Mask
    """Which of the whole table's rows they are."""
    test: Indices
    cells: Observations
    """Their one column, with the notices of the whole table."""
    columns: list[Column]
    ids: pa.ChunkedArray | None
    records: Indices
    """The same for the results of one id."""


def results_in(
    table: Table,
    long: Long,
    tests: Mapping[str, str],
    missing: Sequence[str],
    person: str | None,
    grouping: Grouping,
    *,
    may_stand_alone: bool = False,
) -> Results:
    """`tests` has the table's label for each column. A panel's results get their groups."""
    codes, labels = tests_in(table, long)
    place = _places(labels, list(tests.values()))[codes]
    is_by_person = bool(person and grouping)
    if len(tests) > 1 and not (long.id or is_by_person or (grouping and may_stand_alone)):
        raise InvalidInput("long_needs_id", field="long")
    is_used = place >= 0
    notices = table.notices + about_rows("rows_of_other_tests", table.row_numbers[~is_used])
    table, place = replace(table.take(is_used), notices=notices), place[is_used]
    ids = table.people(long.id) if long.id and joins_by_id(long, tests, person) and not is_by_person else None
    records = np.full(len(table), NOBODY) if ids is None else numbers_of(ids)
    records = np.where(records == NOBODY, -2 - np.arange(len(table)), records)
    cells = table.observations(table.chosen([long.value], person), missing, records)
    cells = replace(cells, groups=grouping(table) if grouping else None)
    in_heading, has_value = table.unit_of(long.value, missing), ~np.isnan(cells.low[:, 0])
    codes, labels = table.column(long.unit).labels() if long.unit else (codes[is_used], labels)
    stated = [label if long.unit else split_unit(label)[1] or "" for label in labels]
    columns, tested = [], np.where(has_value, place, -1).astype(np.int16)
    for at, name in enumerate(tests):
        rows = np.flatnonzero(tested == at)
        found = np.flatnonzero(np.bincount(codes[rows]))
        own = found.searchsorted(codes[rows])
        unit = one_unit(own, [stated[code] for code in found], table.row_numbers[rows], name, table.private)
        columns.append(Column(name, unit or (in_heading if len(rows) else None)))
    return Results(table, is_used, place, cells, columns, ids, records)


def joins_by_id(long: Long, tests: Sized, person: str | None) -> bool:
    """With one test, `person` already says which results belong together."""
    return long.id is not None and not (len(tests) == 1 and person)


def records_in(results: Results, tests: Mapping[str, str], person: str | None) -> Observations:
    """A record for each id, under the number of its first row."""
    table, is_used, test, cells, columns, _, ids = results
    cells = replace(cells, people=numbers_of(table.people(person)) if person else None)
    records, first = joined(cells, test, ids, columns)
    kept = np.zeros(len(is_used), dtype=bool)
    kept[np.flatnonzero(is_used)[first]] = True
    return replace(records, kept=kept, origin=Origin(table.header_row, list(tests.values()), table.private))


def joined(cells: Observations, test: Indices, ids: Indices, columns: list[Column]) -> tuple[Observations, Indices]:
    """The records that results make, and the first result of each. One with no id or no value stands alone."""
    if len(cells) and cells.people is not None and cells.groups is not None:
        ids = _visits(cells.people, cells.groups, np.where(np.isnan(cells.low[:, 0]), -1, test))
    stands_alone = (ids == NOBODY) | np.isnan(cells.low[:, 0])
    first, record = _records(np.where(stands_alone, -1 - np.arange(len(ids)), ids))
    size = len(first) * len(columns)
    if size > min(max(MAX_SPARSE_CELLS, MAX_CELLS_A_RESULT * len(cells)), MAX_FILE_CELLS):
        raise InvalidInput("long_too_wide", field="long", records=len(first), tests=len(columns), results=len(cells))
    _refuse_clashes(cells.row_numbers, record * len(columns) + test, cells.people, first[record])

    def spread(values: Floats) -> Floats:
        wide = np.full((len(first), len(columns)), np.nan)
        wide[record, test] = values[:, 0]
        return wide

    low, cell_numbers = spread(cells.low), None
    if cells.origin and not cells.origin.is_private:
        cell_numbers = np.zeros(low.shape, dtype=np.intp)
        cell_numbers[record, test] = cells.row_numbers
    return Observations(
        low,
        low if cells.low is cells.high else spread(cells.high),
        columns,
        cells.row_numbers[first],
        people=None if cells.people is None else cells.people[first],
        groups=None if cells.groups is None else cells.groups[first],
        cell_numbers=cell_numbers,
        notices=cells.notices,
    ), first


def _visits(people: Indices, groups: Indices, test: Indices) -> Indices:
    """A panel needs no ids: a person's first results of each test in a group make a record, and so on."""
    owners = (people + 1) * (np.ptp(groups) + 1) + groups - groups.min()
    owners, rows, bits = _records(owners)[1], np.arange(len(test)), len(test).bit_length()
    # With its row in a key's last bits, a vectorised sort does the work of a stable one.
    keys = np.sort((owners * (test.max() + 2) + test + 1) << bits | rows)
    is_first, ranks = np.diff(keys >> bits, prepend=-1) > 0, np.empty_like(rows)
    ranks[keys & (2**bits - 1)] = rows - np.maximum.accumulate(rows * is_first)
    return np.where(people == NOBODY, NOBODY, owners * (ranks.max() + 1) + ranks)


def _places(labels: Sequence[str], wanted: Sequence[str]) -> Indices:
    """Which of the `wanted` tests each label names, or -1. No label's answer rests on another's."""
    alike: dict[str, list[int]] = {}
    for place, test in enumerate(wanted):
        alike.setdefault(bare_key(test), []).append(place)
    if any(_units_agree(wanted[one], wanted[other]) for own in alike.values() for one, other in combinations(own, 2)):
        raise InvalidInput("column_used_twice", field="columns")
    found = ([at for at in alike.get(bare_key(label), ()) if _units_agree(label, wanted[at])] for label in labels)
    return np.array([own[0] if len(own) == 1 else -1 for own in found], dtype=np.intp)


def _units_agree(label: str, other: str) -> bool:
    """`Neut (%)` and `Neut (10^9/L)` are two tests."""
    unit, others = split_unit(label)[1], split_unit(other)[1]
    return not (unit and others) or factor_between(unit, others) is not None


def _records(ids: Indices) -> tuple[Indices, Indices]:
    """The first row of each record, in the table's order, and each row's record."""
    record = np.asarray(pa.array(ids).dictionary_encode().indices, dtype=np.intp)  # numbered as they first appear
    return np.flatnonzero(np.diff(np.maximum.accumulate(record), prepend=-1)), record


def _refuse_clashes(numbers: Indices, cells: Indices, people: Indices | None, first_rows: Indices) -> None:
    if (is_repeated := np.bincount(cells) > 1).any():
        raise InvalidInput("test_repeated", field="long", rows=numbers[cells == cells[is_repeated[cells].argmax()]])
    if people is not None and len(mixed := np.flatnonzero(people != people[first_rows])):
        raise InvalidInput("record_of_two_people", field="long", rows=numbers[[first_rows[mixed[0]], mixed[0]]])


def refuse_pooling(table: Table, headings: Mapping[str, str], settled: Collection[str]) -> None:
    """Refuses to read a column as one test if a column of labels, not among the `settled`, shows it to be several."""
    glance = (
        table.take(np.random.default_rng(0).random(len(table)) < _GLANCE_ROWS / len(table))
        if len(table) > _GLANCE_ROWS
        else table
    )
    texts = [own for own in table.names if own not in settled and own not in glance.numeric_names]
    found = {own: glance.cells[table.names.index(own)] for own in texts[:_GLANCE_COLUMNS]}
    groups = {own: cells.labels() for own, cells in found.items() if not cells.is_numeric}
    groups = {own: group for own, group in groups.items() if _could_be_tests(group[1], len(glance))}
    units = [own for own, (_, labels) in groups.items() if _are_units(labels)]
    headed = [own for own in table.names if name_key(own).endswith(("unit", "units"))]
    results = {name: heading for name, heading in headings.items() if heading not in groups}
    for own, (codes, labels) in groups.items():
        if own in units or len(set(map(stem, labels))) < 2:  # one stem is a series, as of visits
            continue
        distances = {heading: _distance(loosely(glance.column(heading)), codes) for heading in results.values()}
        heading = max(distances, key=distances.__getitem__, default="")
        distance, renamed = distances.get(heading, 0), {bare_key(name) for name in results if name != results[name]}
        is_named = len(results) == 1 and not renamed.isdisjoint(map(bare_key, labels))
        has_units = any(_follows(groups[unit][0], codes) for unit in units)
        id = _id_across(table, own, heading) if is_named or has_units or distance > _APART else None
        if results and (is_named or has_units or id or (distance > _FAR_APART and len(glance.numeric_names) == 1)):
            roles = {"name": own, "value": heading, "id": id, "unit": next(iter(units or headed), None)}
            example = ",".join(f"{role}={column}" for role, column in roles.items() if column)
            raise InvalidInput("tests_pooled", column=heading, names=own, example=example)
    if (mixed := [own for own in units if own in headed]) and len(glance.numeric_names) == 1:
        raise InvalidInput("units_pooled", column=glance.numeric_names[0], units=mixed[0])


def _could_be_tests(labels: Sequence[str], rows: int) -> bool:
    count = len({label.casefold() for label in labels} - {""})
    return 2 <= count <= min(_MOST_GROUPS, rows / 2) and any(map(is_name, labels))


def _are_units(labels: Sequence[str]) -> bool:
    units = [label for label in labels if label.casefold() not in MISSING]
    are_units = 2 * sum(looks_like_unit(unit) and (unit == "%" or is_known(unit)) for unit in units) >= len(units) > 1
    return are_units and any(factor_between(unit, units[0]) != 1 for unit in units)


def _follows(codes: Indices, groups: Indices) -> bool:
    """Whether each group has one code."""
    return len(set(zip(groups.tolist(), codes.tolist(), strict=True))) == len(np.unique(groups))


def _distance(values: Floats, codes: Indices) -> float:
    """How far the groups lie apart. The smaller spreads count, since a test of larger values has a larger one."""
    groups = [values[(codes == code) & ~np.isnan(values)] for code in range(codes.max() + 1)]
    if len(figures := [median_and_spread(own[:, None], QUARTILES) for own in groups if len(own) >= 4]) < 2:
        return 0
    medians, spreads = np.array(figures)[..., 0].T
    return float(np.ptp(medians) / (np.median(spreads) or np.inf))


def _id_across(table: Table, tests: str, heading: str) -> str | None:
    """A column whose values mostly stand once among the first rows of each of the two largest groups."""
    codes = table.column(tests).labels()[0]
    one, other = (
        np.flatnonzero(codes == code)[:_GLANCE_IDS] for code in np.argsort(-np.bincount(codes), kind="stable")[:2]
    )
    for name, cells in list(zip(table.names, table.cells, strict=True))[:_GLANCE_COLUMNS]:
        ids = Cells(cells.values.take(np.concatenate([one, other]))).labels()[0]
        if name != heading and len(np.intersect1d(ids[: len(one)], ids[len(one) :])) >= max(0.7 * len(one), 4):
            return name
    return None
