"""The search, two digits at a time, for rows that lie far closer together than their bin is wide."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from denshare.density import Floats
from denshare.source import tuning
from denshare.source.survey.grid import Grid

_MOST_NUMBERS = 120
_BULK = 0.8
_FEW_STEPS = 12  # a bin of no more recorded values is simply cut into them
_AROUND = np.r_[0:1.3:0.25, 1.75, 2.5, 4, 8, 32, 128]  # edges about a window, in half widths


@dataclass(frozen=True, eq=False)
class Zoom:
    """So many `rows` of one `kind` lie from `low` to `high`."""

    grid: Grid
    kind: int
    rows: float
    low: float
    high: float
    is_narrowed: bool = False
    is_done: bool = False

    @property
    def goes_on(self) -> bool:
        return not self.is_done and not self._has_few_values

    @property
    def probe(self) -> Floats:
        """Edges at round numbers. Without a grid, each of those has a bin of its own."""
        numbers = _round_numbers(self.low, self.high)
        edges = self.grid.between_values(numbers) if self.grid.step else self.grid.around(numbers)
        return np.unique(np.append(edges, [self.low, self.high]).clip(self.low, self.high))

    def after(self, edges: Floats, counts: Floats, deviation: float) -> Self:
        is_single = self.grid.holds_one_value(edges)
        ties = counts * is_single
        if not self.grid.step and ties.max() > max(tuning.CLEAR * deviation, self.rows / 3):
            return replace(self, low=edges[ties.argmax()], high=edges[ties.argmax() + 1], is_narrowed=True)
        below = np.r_[0, np.where(counts > 3 * deviation, counts, 0).cumsum()]
        ends = below.searchsorted(below + max(_BULK * self.rows, tuning.CLEAR * deviation))
        widths = np.append(edges, np.inf)[ends] - edges
        first = int(widths.argmin())
        if not widths[first] < (self.high - self.low) / 3:
            return replace(self, is_done=True)
        is_resolved = ends[first] - first > (3 if self.grid.step else 6)
        return replace(self, low=edges[first], high=edges[ends[first]], is_narrowed=True, is_done=is_resolved)

    @property
    def edges(self) -> Floats:
        """Those that show what was found."""
        middle, half = self.low / 2 + self.high / 2, self.high / 2 - self.low / 2
        if self._has_few_values:
            step = self.grid.step
            singles = np.arange(self.low - 1.75 * step, self.high + 2.5 * step, step) if step else [self.low, self.high]
            return self.grid.between_values(np.array(singles))
        return self.grid.between_values(middle + half * np.r_[-_AROUND, _AROUND]) if self.is_narrowed else np.empty(0)

    @property
    def _has_few_values(self) -> bool:
        return self.high - self.low <= _FEW_STEPS * self.grid.step or np.nextafter(self.low, np.inf) == self.high


def _round_numbers(low: float, high: float) -> Floats:
    """Decimals that span `low` to `high`, each just as it would be read from text."""
    if high - low < _MOST_NUMBERS * np.spacing(max(abs(low), abs(high))):
        return np.linspace(low, high, 2 * _MOST_NUMBERS + 1)
    exponent = int(np.ceil(np.log10((high - low) / _MOST_NUMBERS / 5)))
    stride = next(stride for stride in (1, 2, 5) if (high - low) / 10.0**exponent / stride <= _MOST_NUMBERS + 1)
    first, last = (int(end / 10.0**exponent / stride) for end in (low, high))
    return np.array([float(f"{stride * digits}e{exponent}") for digits in range(first - 1, last + 2)])
