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

from denshare.density import Floats, Warp
from denshare.density.terms import blocks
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
class Moments:
    """For each of k Gaussian terms, the sum of g (1, z)(1, z)' over the rows, in units of 1 / `sensitivity`.

    z is the row's offset from the term's mean, whitened. The gate g follows the term's density at the row, and is
    scaled so that all that the row adds has a norm of 1. No row, near or far, leaves any of its allowance unused.
    A row adds v v' to each term, for an integer vector v. The norm of v v' is |v|^2, so the squared norm of all that
    the row adds is the sum of its |v|^4, which is checked exactly, after rounding.
    """

    warps: Sequence[Warp]
    means: Floats  # (k, d)
    whitening: Floats  # (k, d, d), lower triangular
    log_heights: Floats  # (k,), each term's log density at its mean, but for a shared constant

    sensitivity = float(_LONGEST**2)

    def __call__(self, rows: Floats) -> Integers:
        count, width = self.means.shape
        totals = np.zeros((count, width + 1, width + 1), dtype=np.int64)
        for block in blocks(len(rows), count * 4):
            # Whole numbers, whose sums within the bound are far below 2^53, and so exact in whatever order.
            vectors = self._vectors(rows[block])
            norms = np.einsum("jkn,jkn->kn", vectors, vectors)
            within_bound = np.einsum("kn,kn->n", norms, norms) <= self.sensitivity**2  # false for NaN
            vectors[:, :, ~within_bound] = 0
            totals += (vectors.transpose(1, 0, 2) @ vectors.transpose(1, 2, 0)).astype(np.int64)
        return totals.ravel()

    def gates(self, squares: Floats) -> Floats:
        """Each row's g for each term, from its |z|^2. Both are (k, n)."""
        logs = self.log_heights[:, None] - squares / 2
        densities = np.exp(np.maximum(logs - logs.max(axis=0), -50))
        gates: Floats = densities / np.sqrt(sum((densities * (1 + squares)) ** 2))
        return gates

    def _vectors(self, rows: Floats) -> Floats:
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
        vectors[0] = _LONGEST * np.sqrt(self.gates(squares))
        z *= vectors[0]
        return np.trunc(vectors, out=vectors)
