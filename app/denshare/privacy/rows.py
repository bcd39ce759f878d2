"""The two ways in which a source holds its rows. Each gives a curator partitions with every person capped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.privacy.censoring import with_sides
from denshare.privacy.partitions import Map, Partition, in_threads, thread_count
from denshare.privacy.people import PartitionWithIds, capped, capped_parts

_ROWS_WORTH_A_THREAD = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class RowsInMemory:
    rows: Floats
    people: Indices | None
    map: Map = in_threads

    @property
    def has_people(self) -> bool:
        return self.people is not None

    def partitions(self, rows_each: int) -> Sequence[Partition]:
        rows = self.rows if self.people is None else capped(self.rows, self.people, rows_each)
        pieces = np.array_split(rows, min(thread_count(), 1 + len(rows) // _ROWS_WORTH_A_THREAD))
        # No tally depends on the rows' order, and a single column that is sorted once spares each histogram the work.
        return pieces if rows.shape[1] > 1 else list(self.map(lambda piece: np.sort(piece, axis=0), pieces))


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


def as_tallied(rows: Observations) -> Floats:
    if rows.groups is not None:
        return np.column_stack([rows.groups, rows.low if rows.low is rows.high else with_sides(rows.low, rows.high)])
    return rows.low if rows.low is rows.high or rows.low.shape[1] > 1 else with_sides(rows.low, rows.high)
