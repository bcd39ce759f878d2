"""Where each column's rows lie, at any scale and offset, with no help from bounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.errors import UnusableRows
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source.pilot.survey import Histogram, Survey

_MAGNITUDES = np.geomspace(100 * MIN_SPREAD, 2 * MAX_MAGNITUDE, 50)  # about powers of 16
_ZOOM_BINS = 64
_MAX_ZOOMS = 12
_BULK = 0.75
_FINEST = 1e-13  # a window this narrow for its offset holds a few hundred floats, and counts as one value
# Of each question: the noise wanted, as a share of the rows, and the most of the grant that it may cost.
_MAGNITUDE_COST, _ZOOM_COST = (1 / 60, 0.09), (1 / 40, 0.04)
_OUTLINE_COST, _REOPENING_COST = (1 / 600, 0.1), (1 / 2000, 0.25)


@dataclass(frozen=True)
class Window:
    middle: float
    half_width: float

    @classmethod
    def between(cls, low: float, high: float) -> "Window":
        return cls((low + high) / 2, (high - low) / 2)

    @property
    def is_one_value(self) -> bool:
        return self.half_width <= max(_FINEST * abs(self.middle), _MAGNITUDES[0])

    def holds(self, found: Histogram) -> NDArray[np.bool_]:
        """Which inner bins lie in the window."""
        return np.abs(found.middles - self.middle) < self.half_width

    def even_edges(self) -> Floats:
        return self.middle + self.half_width * np.linspace(-1, 1, _ZOOM_BINS + 1)

    def widening_edges(self) -> Floats:
        """Eight bins across the window, then ever wider ones."""
        return self._edges_at(np.r_[0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4.5, 8, 16, 32 * 4.0 ** np.arange(100)])

    def surrounding_edges(self) -> Floats:
        """The window, and bins around it that are wide enough to gather a few scattered rows."""
        return self._edges_at(np.logspace(0, 51, 52, base=16))

    def _edges_at(self, half_widths: Floats) -> Floats:
        """Edges on both sides, as far out as a row can be."""
        distances = self.half_width * half_widths
        distances = distances[: distances.searchsorted(2 * MAX_MAGNITUDE) + 1]
        return np.unique(self.middle + np.r_[-distances, distances])


def outline_columns(survey: Survey, names: Sequence[str]) -> tuple[list[Window], list[Histogram]]:
    """For each column, a window on the bulk of its rows and a rough histogram of them all."""
    windows = _find_bulk(survey, len(names))
    outlines = _outline(survey, {column: window for column, window in windows.items() if not window.is_one_value})
    # Where most rows share a value the window has closed on it, and only the other rows can give a scale.
    closed = {
        column: window
        for column, window in windows.items()
        if window.is_one_value or outlines[column].inner[window.holds(outlines[column])].max() > survey.rows / 2
    }
    around = {column: window.surrounding_edges() for column, window in closed.items()}
    for column, found in survey.histograms(around, *_REOPENING_COST).items():
        windows[column] = _reopened(windows[column], found, survey.rows, names[column])
    outlines |= _outline(survey, {column: windows[column] for column in closed})
    return list(windows.values()), [outlines[column] for column in windows]


def _find_bulk(survey: Survey, width: int) -> dict[int, Window]:
    by_magnitude = dict.fromkeys(range(width), np.concatenate([-_MAGNITUDES[::-1], _MAGNITUDES]))
    rough = survey.histograms(by_magnitude, *_MAGNITUDE_COST)
    windows = {column: _occupied(found) for column, found in rough.items()}
    zooming = set(windows)
    for _ in range(_MAX_ZOOMS):
        edges = {column: windows[column].even_edges() for column in sorted(zooming) if not windows[column].is_one_value}
        for column, found in survey.histograms(edges, *_ZOOM_COST).items():
            run = _shortest_run(found.inner, _BULK * survey.rows)
            if run is not None:
                margin = (found.edges[1] - found.edges[0]) / 4
                windows[column] = Window.between(found.edges[run.start] - margin, found.edges[run.stop] + margin)
            if run is None or len(run) > _ZOOM_BINS // 8:
                zooming.remove(column)
    return windows


def _occupied(found: Histogram) -> Window:
    """The span of the fullest bins. Rare far values must not stretch it."""
    full = np.flatnonzero(found.sure > found.inner.max() / 4)
    first, last = full[[0, -1]] if len(full) else [np.convolve(found.inner, [0.7, 1, 0.7], "same").argmax()] * 2
    return Window.between(found.edges[first], found.edges[last + 1])


def _shortest_run(counts: Floats, wanted: float) -> range | None:
    below = np.r_[0, counts.cumsum()]
    for length in range(1, len(counts) // 2):
        totals = below[length:] - below[:-length]
        if totals.max() >= wanted:
            return range(start := int(totals.argmax()), start + length)
    return None


def _outline(survey: Survey, windows: dict[int, Window]) -> dict[int, Histogram]:
    return survey.histograms({column: window.widening_edges() for column, window in windows.items()}, *_OUTLINE_COST)


def _reopened(window: Window, found: Histogram, rows: float, name: str) -> Window:
    """A window on the same middle that reaches the rows outside `window`."""
    distances = np.abs(found.middles - window.middle)
    others = np.where(window.holds(found), 0, found.sure)
    if others.any():
        return Window(window.middle, np.quantile(distances, 0.5, weights=others, method="inverted_cdf") / 2)
    both_sides = np.where(window.holds(found), 0, found.inner + found.inner[::-1])
    rows_are_missing = found.inner[window.holds(found)].sum() < 0.9 * rows
    if rows_are_missing and both_sides.max() > 4 * found.deviation:
        return Window(window.middle, distances[both_sides.argmax()] / 2)
    if window.is_one_value:
        raise UnusableRows("constant_column", column=name)
    return window
