"""The target's rows made ready for fitting: spread over their recording step, and dealt into folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from denshare.density import Box, Density, Floats, Indices, Part, Terms
from denshare.density.robust import median_and_spread, winsorise
from denshare.limits import MIN_SPREAD
from denshare.target.problem import Problem

ROWS_THAT_SET_A_SCALE = 5
_GUARD_WEIGHTS = np.array([0.7, 0.3])
_GUARD_WIDTHS = np.array([2.0, 6.0])  # in spreads
_EXPECTED_STRAYS = 0.1
_ONE_DEVIATION = (0.16, 0.5, 0.84)
MANY_ROWS = 25_000  # with more, a fit misses a tenth of them too little to be made again


@dataclass(frozen=True, eq=False)
class Sample:
    x: Floats  # (n, d)
    steps: Floats  # (d,)
    box: Box
    folds: Indices  # (n,), the fold that holds each row out
    middle: Floats  # (d,)
    spread: Floats  # (d,)
    scored: Indices
    """The rows on which candidates are judged, in rising order."""

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """The same rows give the same sample, in whatever order they come."""
        rows = problem.x[np.lexsort(problem.x.T)]
        count, rng = len(rows), np.random.default_rng(0)
        _, center_spread = median_and_spread(Density((problem.center,), problem.box), _ONE_DEVIATION)
        steps = np.where(problem.resolution > 0, problem.resolution, [_evident_step(column) for column in rows.T])
        # Left where they were recorded, tied rows would predict each other perfectly and earn spikes.
        x = problem.box.fold(rows + steps * np.column_stack([_offsets(column, rng) for column in rows.T]))

        tame = winsorise(x)
        middle, spread = tame.mean(axis=0), tame.std(axis=0, ddof=min(1, count - 1))
        spread = np.where(spread > _least_spread(middle), spread, center_spread)
        # Two or three rows can lie close together by chance.
        unsure = max(0, (ROWS_THAT_SET_A_SCALE - count) / (ROWS_THAT_SET_A_SCALE - 1))
        spread = np.maximum(np.maximum(spread, unsure * center_spread), _least_spread(middle))
        return cls(x, steps, problem.box, _folds(count, rng), middle, spread, _scored(count))

    def column(self, column: int) -> "Sample":
        x, steps, middle, spread = (each[..., [column]] for each in (self.x, self.steps, self.middle, self.spread))
        return Sample(x, steps, self.box.marginal([column]), self.folds, middle, spread, self.scored)

    @property
    def is_large(self) -> bool:
        """Then each candidate is fitted once, to the rows that are not `scored`."""
        return len(self.scored) < len(self.x)

    @cached_property
    def judges(self) -> Self:
        """The `scored` rows alone."""
        return replace(self, x=self.x[self.scored], folds=self.folds[self.scored], scored=np.arange(len(self.scored)))

    @cached_property
    def training(self) -> Floats:
        """1 where a fit may see a row: one line per fold, and a last one that sees them all."""
        return np.asarray(self.folds != np.arange(self.folds.max() + 2)[:, None], dtype=float)

    @cached_property
    def guard(self) -> Part:
        """Two broad terms, for whatever lies beyond the rows seen."""
        covariances = _GUARD_WIDTHS[:, None, None] ** 2 * np.diag(self.spread**2)
        return Part.straight(Terms(_GUARD_WEIGHTS, np.stack([self.middle] * len(covariances)), covariances))

    @cached_property
    def stray_level(self) -> Floats:
        """Per row, the log density below which a fit gives it up as an outlier rather than stretch to reach it."""
        return self.guard.terms.logpdf(self.x) + float(np.log(_EXPECTED_STRAYS / len(self.x)))


def _folds(count: int, rng: np.random.Generator) -> Indices:
    return rng.permutation(count) % (10 if count <= 100 else 5 if count <= 3000 else 2)


def _scored(count: int) -> Indices:
    if count <= MANY_ROWS:
        return np.arange(count)
    return np.sort(np.random.default_rng(1).permutation(count)[: count // 10])


def _least_spread(middle: Floats) -> Floats:
    """Below this, differences between values are rounding."""
    return np.asarray(np.maximum(16 * np.spacing(np.abs(middle)), MIN_SPREAD))


def _evident_step(column: Floats) -> float:
    """The recording step that ties betray: the gap between neighbouring distinct values, where it is smallest."""
    values = np.unique(column)
    if len(values) in (1, len(column)):
        return 0.0
    return float(np.quantile(np.diff(values), 0.1, method="lower"))


def _offsets(column: Floats, rng: np.random.Generator) -> Floats:
    """Offsets within half a step that space each group of tied values evenly and leave a lone value alone."""
    order = np.lexsort([rng.random(len(column)), column])
    _, starts, sizes = np.unique(column[order], return_index=True, return_counts=True)
    offsets = np.empty(len(column))
    offsets[order] = (np.arange(len(column)) - np.repeat(starts, sizes) + 0.5) / np.repeat(sizes, sizes) - 0.5
    return offsets
