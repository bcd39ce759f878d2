"""Where each column's rows lie, at any scale and offset, with no help from bounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from denshare.density import Floats
from denshare.errors import UnusableRows
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.transfer.pilot.survey import Histogram, Survey

_MAGNITUDES = np.geomspace(100 * MIN_SPREAD, 2 * MAX_MAGNITUDE, 50)  # about powers of 16
_ZOOM_BINS = 64
_MAX_ZOOMS = 12
_BULK = 0.75
_FINEST = 1e-13  # a window this narrow for its offset holds a few hundred floats, and counts as one value
_DISTANCES = np.r_[0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4.5, 8, 16, 32 * 4.0 ** np.arange(100)]  # in half windows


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

    def even_edges(self) -> Floats:
        return self.middle + self.half_width * np.linspace(-1, 1, _ZOOM_BINS + 1)

    def widening_edges(self) -> Floats:
        """Eight bins across the window, then ever wider ones, out to every value that a row can have."""
        distances = self.half_width * _DISTANCES
        distances = distances[distances < 8 * MAX_MAGNITUDE]
        return np.unique(self.middle + np.r_[-distances, 0, distances])


def outline_columns(survey: Survey, names: Sequence[str]) -> tuple[list[Window], list[Histogram]]:
    """For each column, a window on the bulk of its rows and a rough histogram of them all."""
    windows = _find_bulk(survey, len(names))
    outlines = _outline(survey, windows)
    # Where most rows share a value the window has closed on it, and only the other rows can give a scale.
    reopened = {
        column: window
        for column, outline in outlines.items()
        if (window := _reopened(windows[column], outline, survey.rows, names[column]))
    }
    return list((windows | reopened).values()), list((outlines | _outline(survey, reopened)).values())


def _find_bulk(survey: Survey, width: int) -> dict[int, Window]:
    by_magnitude = dict.fromkeys(range(width), np.r_[-_MAGNITUDES[::-1], _MAGNITUDES])
    windows = {column: _occupied(found) for column, found in survey.histograms(by_magnitude, 1 / 60, 0.09).items()}
    zooming = set(windows)
    for _ in range(_MAX_ZOOMS):
        edges = {column: windows[column].even_edges() for column in sorted(zooming) if not windows[column].is_one_value}
        for column, found in survey.histograms(edges, 1 / 40, 0.04).items():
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
    first, last = full[[0, -1]] if len(full) else [_fullest_stretch(found.inner)] * 2
    return Window.between(found.edges[first], found.edges[last + 1])


def _fullest_stretch(counts: Floats) -> int:
    return int(np.convolve(counts, [0.7, 1, 0.7], "same").argmax())


def _shortest_run(counts: Floats, wanted: float) -> range | None:
    below = np.r_[0, counts.cumsum()]
    for length in range(1, len(counts) // 2):
        totals = below[length:] - below[:-length]
        if totals.max() >= wanted:
            return range(start := int(totals.argmax()), start + length)
    return None


def _outline(survey: Survey, windows: dict[int, Window]) -> dict[int, Histogram]:
    return survey.histograms({column: window.widening_edges() for column, window in windows.items()}, 1 / 600, 0.1)


def _reopened(window: Window, outline: Histogram, rows: float, name: str) -> Window | None:
    """If one value fills `window`, a window on the same middle that reaches the other rows."""
    distances = np.abs(outline.middles - window.middle)
    inside = distances < window.half_width
    if not window.is_one_value and outline.inner[inside].max() < rows / 2:
        return None
    others = np.where(inside, 0, outline.sure)
    if others.any():
        order = distances.argsort()
        median = order[others[order].cumsum().searchsorted(others.sum() / 2)]
        return Window(window.middle, distances[median])
    if not window.is_one_value:
        return None
    if outline.inner[inside].max() > 0.9 * rows - 3 * outline.deviation:
        raise UnusableRows(
            f"column {name!r} is constant, or too nearly so to measure through the noise, and so has no density; "
            "leave it out, or check its bounds"
        )
    return Window(window.middle, distances[_fullest_stretch(np.where(inside, 0, outline.inner))])
