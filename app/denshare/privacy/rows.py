"""The two ways in which a source holds its rows. Each gives a curator partitions with every person capped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.data.people import one_row_each
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.privacy.censoring import with_sides
from denshare.privacy.partitions import Map, Partition, in_threads, thread_count
from denshare.privacy.people import PartitionWithIds, capped, capped_parts, lots

_ROWS_WORTH_A_THREAD = 100_000
_BATCH_CELLS = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class RowsInMemory:
    rows: Observations
    map: Map = in_threads

    @property
    def has_people(self) -> bool:
        return self.rows.people is not None

    def partitions(self, rows_each: int) -> Sequence[Partition]:
        rows = self.rows
        if rows.people is not None and rows.groups is not None and rows_each == 1:
            rows = one_row_each(rows, lots())
        rows = rows if rows.people is None else rows.take(capped(rows.people, rows_each))
        ends = np.linspace(0, len(rows), 1 + min(thread_count(), 1 + len(rows) // _ROWS_WORTH_A_THREAD)).astype(int)
        return [_Stretch(rows, start, stop) for start, stop in pairwise(ends)]


@dataclass(frozen=True, eq=False, repr=False)
class _Stretch:
    """Laid out a batch at a time, so that a wide table is not held twice."""

    rows: Observations
    start: int
    stop: int

    def __iter__(self) -> Iterator[Floats]:
        size = _BATCH_CELLS // (1 + self.rows.low.shape[1])
        for start in range(self.start, self.stop, size):
            yield as_tallied(self.rows, slice(start, min(start + size, self.stop)))


@dataclass(frozen=True, eq=False, repr=False)
class RowsInParts:
    parts: Sequence[PartitionWithIds]
    columns: Sequence[Column]
    sizes: Sequence[int]
    has_people: bool
    map: Map = in_threads

    def partitions(self, rows_each: int) -> Sequence[Partition]:
        return capped_parts(self.parts, self.sizes, rows_each, self.map) if self.has_people else self.parts


def check_censored(rows: Observations) -> None:
    if rows.low is rows.high or not (censored := rows.low < rows.high).any():
        return
    if rows.low.shape[1] > 1 and rows.groups is None:
        raise InvalidInput("censored_in_joint_fit", **rows.place_of(censored))
    unusable = censored if rows.y is not None else censored & (np.isinf(rows.low) == np.isinf(rows.high))
    if unusable.any():
        raise InvalidInput("needs_exact_cells", **rows.place_of(unusable))


def as_tallied(rows: Observations, which: slice = slice(None)) -> Floats:
    has_sides = rows.low is not rows.high and (rows.groups is not None or rows.low.shape[1] == 1)
    cells = with_sides(rows.low[which], rows.high[which]) if has_sides else rows.low[which]
    if rows.groups is None:
        return cells
    grouped = np.empty((len(cells), 1 + cells.shape[1]), order="F")  # a tally reads a column at a time
    grouped[:, 0], grouped[:, 1:] = rows.groups[which], cells
    return grouped
