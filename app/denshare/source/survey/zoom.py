"""The search, two digits at a time, for rows that lie far closer together than their bin is wide."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from denshare.density import Floats
from denshare.source import tuning
from denshare.source.survey.grid import Grid
from denshare.source.survey.histogram import spans_magnitudes

_MOST_NUMBERS = 120
_BULK, _MOST_PIECES = 0.8, 10
_SLACK = 2.0  # deviations
_FEW_STEPS = 12  # a bin of no more recorded values is simply cut into them
_AROUND = np.array([1.4, 2, 4, 16, 128])  # edges about a window, in half widths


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
    is_in_doubt: bool = False
    """Whether noise may have spoilt the last probe, which is then made once more."""

    @property
    def goes_on(self) -> bool:
        return not self.is_done and not self._has_few_values

    @property
    def probe(self) -> Floats:
        """Edges at round numbers. Without a grid, each of those has a bin of its own."""
        spread = np.geomspace if spans_magnitudes(self.low, self.high) else _round_numbers
        numbers = spread(self.low, self.high)
        edges = self.grid.between_values(numbers) if self.grid.step else self.grid.around(numbers)
        return np.unique(np.append(edges, [self.low, self.high]).clip(self.low, self.high))

    def after(self, edges: Floats, counts: Floats, deviation: float) -> Self:
        is_single = self.grid.holds_one_value(edges)
        ties = counts * is_single
        if not self.grid.step and ties.max() > max(tuning.CLEAR * deviation, self.rows / 3):
            return replace(self, low=edges[ties.argmax()], high=edges[ties.argmax() + 1], is_narrowed=True)
        below = np.r_[0, np.where(counts > 3 * deviation, counts, 0).cumsum()]
        bulk = _BULK * self.rows - _SLACK * deviation * self.is_in_doubt
        ends = below.searchsorted(below + max(bulk, tuning.CLEAR * deviation))
        widths = np.append(edges, np.inf)[ends] - edges
        first = int(widths.argmin())
        if not widths[first] < (self.high - self.low) / 3:
            is_near = np.convolve(counts, np.ones(3)).max() > bulk - _SLACK * deviation  # a round number has a bin
            return replace(self, is_done=self.is_in_doubt or not is_near, is_in_doubt=True)
        is_resolved = ends[first] - first > (3 if self.grid.step else 6)
        low, high = edges[[first, ends[first]]]
        return replace(self, low=low, high=high, is_narrowed=True, is_done=is_resolved, is_in_doubt=False)

    def edges(self, least: float) -> Floats:
        """Those that show what was found, in bins of at `least` so many rows."""
        middle, half = self.low / 2 + self.high / 2, self.high / 2 - self.low / 2
        if self._has_few_values:
            step = self.grid.step
            singles = np.arange(self.low - 1.75 * step, self.high + 2.5 * step, step) if step else [self.low, self.high]
            return self.grid.between_values(np.array(singles))
        within = np.linspace(-1, 1, 1 + int(np.clip(self.rows / least, 1, _MOST_PIECES)))
        around = self.grid.between_values(middle + half * np.r_[-_AROUND, within, _AROUND])
        return around if self.is_narrowed else np.empty(0)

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
