"""Exact counts of a source's rows, cell by cell. Only whoever gave the rows sees them, and no release rests on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import numpy as np

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.density import Floats, Indices
from denshare.privacy.partitions import Partition
from denshare.privacy.rows import RowsInMemory, RowsInParts

_BLOCK_ROWS = 4096
_TAIL = 0.025  # a panel's cell is constant if its reference limits are equal, whatever lies past them


@dataclass(frozen=True)
class Census:
    rows: Indices
    """In each group. The other fields are (groups, columns)."""
    results: Indices
    below: Indices
    """The results under the column's lower bound."""
    above: Indices
    low: Floats
    """With `high`, it spans the results, or in a panel at least their central 95%. NaN if there are none."""
    high: Floats

    @classmethod
    def of(
        cls, rows: RowsInMemory | RowsInParts, rows_each: int, columns: Sequence[Column], groups: Groups | None
    ) -> "Census":
        count = partial(_counted, columns=columns, groups=groups)
        return reduce(cls.merged, rows.map(count, rows.partitions(rows_each)))

    def merged(self, other: Self) -> "Census":
        counts = (getattr(self, name) + getattr(other, name) for name in ("rows", "results", "below", "above"))
        rows, results, below, above = counts
        return Census(rows, results, below, above, np.fmin(self.low, other.low), np.fmax(self.high, other.high))


def _counted(partition: Partition, columns: Sequence[Column], groups: Groups | None) -> Census:
    shape = len(groups) if groups else 1, len(columns)
    lowest, highest = np.array([column.bounds for column in columns], dtype=float).T
    rows, (results, below, above) = np.zeros(shape[0], np.intp), np.zeros((3, *shape), np.intp)
    low, high = np.full((2, *shape), np.nan)
    for group, block in _blocks(partition, len(columns), groups):
        block.sort(axis=0)
        present, every = len(block) - np.isnan(block).sum(axis=0), np.arange(len(columns))
        skipped = (present * _TAIL * bool(groups)).astype(np.intp)
        rows[group] += len(block)
        results[group] += present
        below[group] += (block < lowest).sum(axis=0)
        above[group] += (block > highest).sum(axis=0)
        low[group] = np.fmin(low[group], block[skipped, every])
        high[group] = np.fmax(high[group], block[present - 1 - skipped, every])
    return Census(rows, results, below, above, low, high)


def _blocks(partition: Partition, width: int, groups: Groups | None) -> Iterator[tuple[int, Floats]]:
    """Copies of a few rows of one group. A censored result counts as its limit."""
    for batch in [partition] if isinstance(partition, np.ndarray) else partition:
        numbers = batch[:, 0].astype(np.intp) if groups else np.zeros(len(batch), np.intp)
        cells, order = batch[:, bool(groups) :][:, :width], np.argsort(numbers, kind="stable")
        for group, own in enumerate(np.split(order, np.bincount(numbers).cumsum()[:-1])):
            for start in range(0, len(own), _BLOCK_ROWS):
                yield group, cells[own[start : start + _BLOCK_ROWS]]
