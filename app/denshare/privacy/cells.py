"""The tallies of columns in groups, and why one grant pays for all of their cells.

A row is its group's number, then a value for each of d columns, NaN where it has none. If any of a block's cells is
censored, their d sides follow.

A tally is one vector over all groups and all columns, and the bound is on a row's whole part in it. A row reaches only
its own group, so more groups cost nothing. Columns share the bound. The curator multiplies it by the rows that a
person may have, so a person whose rows fall in two groups is covered as one.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from denshare.density import Box, Floats, Indices
from denshare.privacy.censoring import ABOVE, BELOW, EXACT
from denshare.privacy.tallies import Integers, Tally

FULL_WEIGHT = 64
KINDS = 3
"""Of cell: exact, below its value, and above it."""


def _bins(values: Floats, edges: Floats) -> Indices:
    """How many edges lie below each value. All are bisected in step, since `searchsorted` mispredicts its branches.

    >>> _bins(np.array([9, 2, 3, 0]), np.array([1.0, 2, 4, 4])).tolist()
    [4, 1, 2, 0]
    """
    depth, bins = len(edges).bit_length(), np.zeros(len(values), dtype=np.intp)
    padded = np.append(edges, np.full(2**depth - len(edges), np.inf))
    for level in reversed(range(depth)):
        is_above = padded[2**level - 1 :: 2 ** (level + 1)].take(bins, mode="clip") < values
        bins += bins
        bins += is_above
    return bins


def _slots(rows: Floats, width: int, column: int, edges: Floats) -> Indices:
    """Each cell's bin among those of its kind. After them all comes one slot for a missing cell."""
    values, bins = rows[:, 1 + column], len(edges) + 1
    slots = _bins(values, edges)
    if rows.shape[1] > 1 + width:
        sides = rows[:, 1 + width + column]
        slots += bins * ((sides == BELOW) + 2 * (sides == ABOVE))
    slots[np.isnan(values)] = KINDS * bins
    return slots


def _sizes(groups: Floats, count: int) -> Integers:
    return np.bincount(groups.astype(np.intp), minlength=count) if count > 1 else np.array([len(groups)])


@dataclass(frozen=True)
class GroupSizes:
    groups: int

    sensitivity = 1.0

    def __call__(self, rows: Floats) -> Integers:
        return _sizes(rows[:, 0], self.groups)


@dataclass(frozen=True, eq=False)
class CellSizes:
    """For each listed column, the values in each group, and then those of all groups that are among its `codes`."""

    groups: int
    width: int
    codes: Mapping[int, Floats]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.codes))

    def __call__(self, rows: Floats) -> Integers:
        sizes, counts = _sizes(rows[:, 0], self.groups), []
        for column, codes in self.codes.items():
            is_code = _are_codes(rows[:, 1:], self.width, column, codes)
            lacking = rows[:, 0].compress(is_code | np.isnan(rows[:, 1 + column]))
            counts += [sizes - _sizes(lacking, self.groups), np.array([np.count_nonzero(is_code)])]
        return np.concatenate(counts)


@dataclass(frozen=True, eq=False)
class Histograms:
    """For each listed column, the cells of all groups from each edge up to and with the next, times its weight.

    With `kinds`, the exact cells are counted first, then those below their value, and then those above it.
    """

    width: int
    edges: Mapping[int, Floats]
    weights: Mapping[int, int]
    kinds: bool

    @property
    def sensitivity(self) -> float:
        return math.hypot(*(self.weights[column] for column in self.edges))

    def __call__(self, rows: Floats) -> Integers:
        # Sorting a block is vectorised, and several times faster than searching the edges for each row.
        return np.concatenate(
            [
                self.weights[column] * np.diff(np.sort(values).searchsorted(np.sort(edges), "right"))
                for column, edges in self.edges.items()
                for values in self._by_kind(rows, column)
            ]
        )

    def _by_kind(self, rows: Floats, column: int) -> Iterator[Floats]:
        values = rows[:, 1 + column]
        if not self.kinds:
            yield values
        elif rows.shape[1] == 1 + self.width:
            yield from (values, values[:0], values[:0])
        else:
            yield from (values[rows[:, 1 + self.width + column] == side] for side in (EXACT, BELOW, ABOVE))


@dataclass(frozen=True, eq=False)
class AlignedHistograms:
    """For each listed column, the cells of all groups by their bin among their own group's edges, (groups, edges)."""

    edges: Mapping[int, Floats]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.edges))

    def __call__(self, rows: Floats) -> Integers:
        counts = np.zeros((len(self.edges), next(iter(self.edges.values())).shape[1] + 1), dtype=np.int64)
        for group in np.unique(rows[:, 0]):
            members = rows[rows[:, 0] == group]
            for own, (column, edges) in zip(counts, self.edges.items(), strict=True):
                values = members[:, 1 + column]
                own += np.bincount(edges[int(group)].searchsorted(values[~np.isnan(values)]), minlength=len(own))
        return counts.ravel()


@dataclass(frozen=True, eq=False)
class Features:
    """For each listed column, a few small integers for a cell, which depend on its group and its slot alone."""

    width: int
    edges: Mapping[int, Floats]
    tables: Mapping[int, NDArray[np.int8]]  # each (groups, slots, k)

    def places(self, rows: Floats) -> tuple[list[Indices], Integers]:
        """For each column, where each cell is in its flattened table. Then each row's squared length, exactly."""
        groups = rows[:, 0].astype(np.intp)
        places = [
            groups * table.shape[1] + _slots(rows, self.width, column, self.edges[column])
            for column, table in self.tables.items()
        ]
        return places, sum(
            (own.take(at) for own, at in zip(self._squares, places, strict=True)), np.zeros(len(rows), np.int64)
        )

    @cached_property
    def _squares(self) -> list[NDArray[np.int32]]:
        return [np.square(table, dtype=np.int32).sum(axis=2, dtype=np.int32).ravel() for table in self.tables.values()]


@dataclass(frozen=True, eq=False)
class CellSums:
    """For each column, each cell's features summed, (groups + 1, k), in units of 1 / `FULL_WEIGHT`.

    A row whose features are longer than `bound` cannot have its full weight in its own group. It gives the rest to a
    last sum that all groups share, where a whole number counts `worth` times. The weights are whole, and the bound is
    checked on the integers that are added.
    """

    features: Features
    bound: int
    worth: float

    @property
    def sensitivity(self) -> float:
        return float(FULL_WEIGHT * self.bound)

    def __call__(self, rows: Floats) -> Integers:
        places, squares = self.features.places(rows)
        long, in_group = np.flatnonzero(squares > self.bound**2), np.full(len(rows), float(FULL_WEIGHT))
        in_group[long], shared = self.weights(squares[long])
        sums = []
        for table, at in zip(self.features.tables.values(), places, strict=True):
            # Whole numbers far below 2^53, so the floats are exact.
            totals = np.bincount(at, in_group, minlength=math.prod(table.shape[:2])).reshape(len(table), 1, -1)
            sums += [(totals @ table).ravel(), shared @ table.reshape(-1, table.shape[2])[at[long]]]
        return np.concatenate(sums).astype(np.int64)

    def weights(self, squares: Integers) -> tuple[Integers, Integers]:
        """Of rows that are longer than the bound: in their group, and in the shared sum."""
        exact = split(np.sqrt(squares) / self.bound, self.worth)
        whole = (FULL_WEIGHT * np.array([exact[0], exact[1] / self.worth])).astype(np.int64)
        whole *= (whole**2).sum(axis=0) * squares <= (FULL_WEIGHT * self.bound) ** 2
        return whole[0], whole[1]


def split(lengths: Floats, worth: float) -> tuple[Floats, Floats]:
    """The weights in its group and in the shared sum of a row of each of `lengths`, which are in units of the bound.

    They add up to 1 where the bound allows it, with as much in the group as can be.
    """
    reach = math.hypot(1, worth)
    within = np.clip(lengths, 1, reach)
    in_group = (1 + worth * np.sqrt((reach / within) ** 2 - 1)) / reach**2
    kept = reach / np.maximum(lengths, reach)
    return np.minimum(in_group + 1e-12, 1) * kept, np.maximum(1 - in_group, 0) * kept


@dataclass(frozen=True, eq=False)
class Cleaned:
    """`tally`, of rows whose `codes` are missing cells, and whose other values are clamped to `box`.

    Each row is changed alone, so the bound holds.
    """

    tally: Tally
    box: Box
    codes: Mapping[int, Floats]
    first: int
    """The place of a row's first value: 1 if its group comes before it, and else 0."""

    @property
    def sensitivity(self) -> float:
        return self.tally.sensitivity

    def __call__(self, rows: Floats) -> Integers:
        rows, width = rows.copy(order="F"), len(self.box.low)
        cells = rows[:, self.first :]
        for column, codes in self.codes.items():
            cells[_are_codes(cells, width, column, codes), column] = np.nan
        np.clip(cells[:, :width], self.box.low, self.box.high, out=cells[:, :width])
        return self.tally(rows)


def _are_codes(cells: Floats, width: int, column: int, codes: Floats) -> NDArray[np.bool_]:
    values = cells[:, column]
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    is_code = np.isin(values, codes[(low <= codes) & (codes <= high)])
    return is_code if cells.shape[1] == width else is_code & (cells[:, width + column] == EXACT)


@dataclass(frozen=True)
class InOneGroup:
    """`tally`, of rows that have no group."""

    tally: Tally

    @property
    def sensitivity(self) -> float:
        return self.tally.sensitivity

    def __call__(self, rows: Floats) -> Integers:
        grouped = np.zeros((len(rows), 1 + rows.shape[1]), order="F")
        grouped[:, 1:] = rows
        return self.tally(grouped)
