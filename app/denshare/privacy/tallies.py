"""Everything that is ever computed from source rows: sums of one short integer vector per row.

A row's vector depends on that row alone, and its L2 norm is at most the tally's `sensitivity`. So tallies add
exactly over any split into blocks, and one more row moves a tally by no more than its sensitivity.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats, Warp
from denshare.density.terms import blocks

Integers = NDArray[np.int64]

PHASES = 16
_LONGEST = 2**12  # the length of a row's vector in `Moments`; totals fit 64 bits up to 5e11 rows


class Tally(Protocol):
    @property
    def sensitivity(self) -> float: ...

    def __call__(self, rows: Floats) -> Integers:
        """The flat sum over `rows` (n, d), of the same size for any rows or none."""


@dataclass(frozen=True, eq=False)
class Phases:
    """For each listed column, the rows by how far past a multiple of its step they lie, to the nearest `PHASES`th."""

    steps: Mapping[int, float]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.steps))

    def __call__(self, rows: Floats) -> Integers:
        phases = (np.rint(_present(rows[:, column]) / step * PHASES) for column, step in self.steps.items())
        return np.concatenate([np.bincount(phase.astype(np.int64) % PHASES, minlength=PHASES) for phase in phases])


@dataclass(frozen=True, eq=False)
class Roundness:
    """For each listed column, the rows that are a multiple of none of its steps, of the first only, of two, ...

    A value is judged to the digits that it has, which are fewer if it has been through 32 bits.
    """

    steps: Mapping[int, Floats]

    @property
    def sensitivity(self) -> float:
        return math.sqrt(len(self.steps))

    def __call__(self, rows: Floats) -> Integers:
        counts: list[int] = []
        for column, steps in self.steps.items():
            values = _present(rows[:, column])
            for step in steps:
                multiples, digits = values / step, np.where(values.astype(np.float32) == values, 2e-7, 1e-13)
                whole = np.abs(multiples - np.rint(multiples)) <= np.minimum(digits * np.abs(multiples), 1e-2)
                counts.append(len(values) - int(np.count_nonzero(whole)))
                values = values[whole]
            counts.append(len(values))
        return np.array(counts)


@dataclass(frozen=True, eq=False)
class OffGrid:
    """For each listed column, the rows that are off its grid, in units of 1 / `sensitivity`.

    Few rows are off in several columns, so a row shares one allowance among those. More columns then cost nothing.
    """

    grids: Mapping[int, tuple[float, float, float]]
    """A step; and in steps, a phase and how far from it a value may lie."""

    sensitivity = 64.0

    def __call__(self, rows: Floats) -> Integers:
        steps, phases, slacks = np.transpose(list(self.grids.values()))
        multiples = rows[:, list(self.grids)] / steps - phases
        is_off = np.abs(multiples - np.rint(multiples)) > slacks
        weights = (self.sensitivity / np.sqrt(is_off.sum(axis=1).clip(1))).astype(np.int64)
        return np.asarray(weights @ is_off)


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]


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
