"""An analyser's offset. On a logarithmic scale it moves and narrows groups of low values more than the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density import Floats
from denshare.target import priors
from denshare.target.expectation import student_shares
from denshare.target.observations import Results
from denshare.target.reference import Reference

_LARGEST, _LARGEST_MOVE = 4.0, 5.0  # in spreads: of an offset, and of what it does to a group
_STEP = 0.25  # between the least moves that are tried
_LEAST_LEFT = 0.2  # of a group's values, under a negative offset


@dataclass(frozen=True, eq=False)
class Offsets:
    """Those that are tried, and what each adds in each group to the bias that the column has where its results lie."""

    sizes: Floats
    """In spreads, where the results lie."""
    lowest_median: float
    """The same of the lowest group, beside which an analyser's offset is seldom large."""
    shifts: Floats  # (offsets, groups)
    stretches: Floats

    @classmethod
    def of(cls, reference: Reference, results: Results) -> Self:
        warp = reference.warp
        logs = warp.log_slope(warp.inverse(reference.medians))
        levers = np.expm1(logs - logs[results.groups].mean()) * (not reference.is_bell)
        longest = float(np.abs(levers).max()) + 1e-9
        count = round(np.arcsinh(min(_LARGEST * longest, _LARGEST_MOVE)) / _STEP)
        sizes, unit = np.sinh(_STEP * np.arange(-count, count + 1)) / longest, reference.spread / (warp.scale or 1)
        moves = np.log1p(np.maximum(unit * np.outer(sizes, levers), _LEAST_LEFT - 1))
        return cls(sizes, 1 / unit / (1 + levers.max()), moves / unit, -moves)

    def log_chances(self, shifts: Floats) -> Floats:
        """(offsets, shifts, 1). Any part of a shift may be an offset."""
        shares = student_shares(self.sizes, np.hypot(priors.OFFSET * self.lowest_median, shifts))
        return np.asarray(np.log(shares / shares.sum(axis=1, keepdims=True)).T[..., None])

    def in_columns_terms(self, tables: Floats, grid: tuple[Floats, Floats]) -> Floats:
        """From `tables` over each group's bias, (groups, shifts, stretches), to one for each offset."""
        return _read_at(tables[None], grid, self.shifts, self.stretches)

    def in_groups_terms(self, tables: Floats, grid: tuple[Floats, Floats]) -> Floats:
        """The way back, for `tables` (offsets, groups, shifts, stretches)."""
        return _read_at(tables, grid, -self.shifts, -self.stretches)


def _read_at(tables: Floats, grid: tuple[Floats, Floats], *moves: Floats) -> Floats:
    by_shift, by_stretch = (_weights(points, points + own[..., None]) for points, own in zip(grid, moves, strict=True))
    return np.asarray(by_shift @ tables @ by_stretch.mT)


def _weights(points: Floats, places: Floats) -> Floats:
    """Of the `points`, in a straight interpolation at each of the `places`. Adds a last axis."""
    numbers = np.arange(len(points), dtype=np.float32)
    distances = np.abs(np.interp(places, points, numbers).astype(np.float32)[..., None] - numbers)
    return np.asarray(np.maximum(1 - distances, 0))
