"""Everything that is ever computed from source rows: sums of one short integer vector per row.

A row's vector depends on that row alone, and its L2 norm is at most the tally's `sensitivity`. So tallies add
exactly over any split into blocks, and one more row moves a tally by no more than its sensitivity.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats, Indices, Warp
from denshare.density.terms import blocks
from denshare.density.warp import warped
from denshare.privacy.censoring import ABOVE, BELOW, EXACT

Integers = NDArray[np.int64]

PHASES = 16
_LONGEST = 2**12  # the length of a row's vector in `Moments`; totals fit 64 bits up to 5e11 rows


class Tally(Protocol):
    @property
    def sensitivity(self) -> float: ...

    def __call__(self, rows: Floats) -> Integers:
        """The flat sum over `rows` (n, d), of the same size for any rows or none."""


@dataclass(frozen=True)
class Count:
    sensitivity = 1.0

    def __call__(self, rows: Floats) -> Integers:
        return np.array([len(rows)])


@dataclass(frozen=True, eq=False)
class Histograms:
    """For each listed column, the rows below its first edge, from each edge to the next, and from the last one up."""

    edges: Mapping[int, Floats]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.edges))

    def __call__(self, rows: Floats) -> Integers:
        return np.concatenate([_binned(_in_order(rows[:, column]), edges) for column, edges in self.edges.items()])


@dataclass(frozen=True, eq=False)
class Breakdowns:
    """Histograms from which some rows are counted apart. A row still adds 1 to just one count for each column.

    A column's counts are its bins, then the rows that equal each of its distinct `values`. With `sides`, which is for
    a fit of one column, they go on with the bins of the limits that rows lie below, and of those that rows lie above.
    """

    edges: Mapping[int, Floats]
    values: Mapping[int, Floats]
    sides: bool = False

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.edges))

    def __call__(self, rows: Floats) -> Integers:
        return np.concatenate([counts for column in self.by_column(rows) for counts in column])

    def by_column(self, rows: Floats) -> Iterator[list[Integers]]:
        exact, censored = rows, [rows[:0], rows[:0]] if self.sides else []
        if self.sides and rows.shape[1] > 1:
            exact, *censored = (rows[rows[:, 1] == side] for side in (EXACT, BELOW, ABOVE))
        for column, edges in self.edges.items():
            cells, values = _in_order(exact[:, column]), np.unique(self.values[column])
            bins, ties = _binned(cells, edges), cells.searchsorted(values, "right") - cells.searchsorted(values)
            np.subtract.at(bins, np.sort(edges).searchsorted(values, "right"), ties)
            yield [bins, ties, *(_binned(_in_order(limits[:, column]), edges) for limits in censored)]


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Weighted sums of the bins of `breakdowns`. For each column, a row adds the weights of its one bin, or nothing."""

    breakdowns: Breakdowns
    weights: Mapping[int, Integers]  # (sums, bins)

    @property
    def sensitivity(self) -> float:
        return math.sqrt(sum(int((self.weights[column] ** 2).sum(axis=0).max()) for column in self.breakdowns.edges))

    def __call__(self, rows: Floats) -> Integers:
        counted = zip(self.breakdowns.edges, self.breakdowns.by_column(rows), strict=True)
        return np.concatenate([self.weights[column] @ bins for column, (bins, *_) in counted])


def _binned(in_order: Floats, edges: Floats) -> Integers:
    return np.diff(np.concatenate([[0], in_order.searchsorted(np.sort(edges)), [len(in_order)]]))


def _in_order(values: Floats) -> Floats:
    """Sorting a block is vectorised, and several times faster than searching the edges for each row."""
    values = np.ascontiguousarray(values)
    return values if (values[:-1] <= values[1:]).all() else np.sort(values)


@dataclass(frozen=True, eq=False)
class Phases:
    """For each listed column, the rows by how far past a multiple of its step they lie, to the nearest `PHASES`th."""

    steps: Mapping[int, float]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.steps))

    def __call__(self, rows: Floats) -> Integers:
        phases = (np.rint(rows[:, column] / step * PHASES).astype(np.int64) for column, step in self.steps.items())
        return np.concatenate([np.bincount(phase % PHASES, minlength=PHASES) for phase in phases])


@dataclass(frozen=True, eq=False)
class Roundness:
    """For each listed column, the rows that are a multiple of none of its steps, of the first only, of two, ..."""

    steps: Mapping[int, Floats]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.steps))

    def __call__(self, rows: Floats) -> Integers:
        counts: list[int] = []
        for column, steps in self.steps.items():
            values = rows[:, column]
            for step in steps:
                multiples = values / step
                whole = np.abs(multiples - np.rint(multiples)) < 1e-3
                counts.append(len(values) - int(np.count_nonzero(whole)))
                values = values[whole]
            counts.append(len(values))
        return np.array(counts)


@dataclass(frozen=True, eq=False)
class Cuts:
    """Some of k cells are each cut in two, by a plane through its point. One that stays whole has a normal of zero."""

    points: Floats  # (d, k)
    normals: Floats  # (d, k)

    @property
    def pieces(self) -> Indices:
        return np.asarray(1 + self.normals.any(axis=0))

    def __call__(self, columns: Floats, cells: Indices) -> Indices:
        """The new cell of each row of `columns` (d, n). Only elementwise steps, so no row sways another."""
        heights = np.zeros(len(cells))
        for values, points, normals in zip(columns, self.points, self.normals, strict=True):
            heights += (values - points[cells]) * normals[cells]
        return np.asarray((self.pieces.cumsum() - self.pieces)[cells] + (heights > 0))


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows in each cell of a table whose walls may slant: the warped space, after one set of cuts and another."""

    warps: Sequence[Warp]
    cuts: Sequence[Cuts]

    sensitivity = 1.0

    def __call__(self, rows: Floats) -> Integers:
        return np.bincount(self.holding(rows), minlength=self.cuts[-1].pieces.sum())

    def holding(self, rows: Floats) -> Indices:
        columns, cells = warped(self.warps, rows).T.copy(), np.zeros(len(rows), dtype=np.intp)
        for cut in self.cuts:
            cells = cut(columns, cells)
        return cells


@dataclass(frozen=True, eq=False)
class Moments:
    """For each of k Gaussian terms, the sum of r (1, z)(1, z)' over the rows, in units of 1 / `unit`.

    r is the term's responsibility for the row, and z the row's offset from its mean, whitened and cut to `radius`.
    A row adds v v' to each term, for an integer vector v. The norm of v v' is |v|^2, so the norm of all that the
    row adds is at most the sum of its |v|^2, which is checked exactly, after rounding.
    """

    warps: Sequence[Warp]
    means: Floats  # (k, d)
    whitening: Floats  # (k, d, d), lower triangular
    log_heights: Floats  # (k,), each term's weighted log density at its mean
    radius: float

    sensitivity = float(_LONGEST**2)

    @property
    def unit(self) -> float:
        return self.sensitivity / (1 + self.radius**2)

    def __call__(self, rows: Floats) -> Integers:
        count, width = self.means.shape
        totals = np.zeros((count, width + 1, width + 1), dtype=np.int64)
        for block in blocks(len(rows), count * 4):
            vectors = self.vectors(rows[block])
            within_bound = np.einsum("jkn,jkn->n", vectors, vectors) <= self.sensitivity  # false for NaN
            vectors[:, :, ~within_bound] = 0
            # Whole numbers far below 2^53, so the products are exact in whatever order they are summed.
            totals += (vectors.transpose(1, 0, 2) @ vectors.transpose(1, 2, 0)).astype(np.int64)
        return totals.ravel()

    def vectors(self, rows: Floats) -> Floats:
        """Each row's v for each term, (d + 1, k, n).

        Only elementwise steps: a matrix product or a reduction may round a row differently as its neighbours change.
        """
        count, width = self.means.shape
        vectors = np.zeros((width + 1, count, len(rows)))
        z = vectors[1:]
        for column, warp in enumerate(self.warps):
            offsets = warp.forward(rows[:, column].copy()) - self.means[:, column, None]
            for later in range(column, width):
                z[later] += self.whitening[:, later, column, None] * offsets
        squares = sum((coordinate**2 for coordinate in z[1:]), start=z[0] ** 2)
        logs = self.log_heights[:, None] - squares / 2
        densities = np.exp(np.maximum(logs - logs.max(axis=0), -50))
        vectors[0] = np.sqrt(densities * (self.unit / sum(densities)))
        z *= vectors[0] * (self.radius / np.sqrt(np.maximum(squares, self.radius**2)))
        return np.trunc(vectors, out=vectors)
