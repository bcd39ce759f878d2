"""The geometry of a column's picture: for each group its interval, the limits' ranges and, with room, its density."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from denshare.data.groups import group_in_words
from denshare.density import Floats
from denshare.formats.limits import CellLimits
from denshare.target.subjects import Subject, law_of

WIDTH = 340
_LABELS, _MARGIN, _AXIS = 98, 10, 22
_MOST_CURVES, _POINTS = 12, 90


class Ridge(NamedTuple):
    label: str
    base: float
    curve: str
    """The points of an SVG polygon, if there is room for it."""
    limits: list[float]
    ranges: list[list[float]]


class Picture(NamedTuple):
    title: str
    left: float
    height: float
    ridges: list[Ridge]
    ticks: list[tuple[float, str]]


def picture_of(model: Subject, lines: Sequence[CellLimits]) -> Picture:
    """`lines` are those of one column, in the order of the groups."""
    shown = {number: line for number, line in enumerate(lines) if not line.withheld}
    ends = np.array([[[end.low, end.estimate, end.high] for end in line.ends] for line in shown.values()])
    width = np.ptp(ends[..., 1]) or abs(ends.max()) or 1
    low, high = ends[..., 1].min() - width / 4, ends[..., 1].max() + width / 3
    low, high = np.clip([ends.min(), ends.max()], [low - width / 2, high], [low, high + width / 2])  # for the ranges
    low = max(low, 0) if ends.min() >= 0 else low
    left, has_curves = _LABELS if lines[0].group else _MARGIN, len(shown) <= _MOST_CURVES
    row = max(110 / len(shown), 19) if has_curves else 9

    def across(values: Floats) -> Floats:
        return np.asarray(np.interp(values, [low, high], [left, WIDTH - _MARGIN])).round(1)

    ridges = []
    for place, (number, line), own in zip(range(1, len(shown) + 1), shown.items(), across(ends), strict=True):
        base, curve = round(place * row, 1), ""
        if has_curves:
            x, heights = _heights(model, line.column, number, np.linspace(low, high, _POINTS))
            curve = " ".join(f"{at:g},{base - (row - 5) * up:.1f}" for at, up in zip(across(x), heights, strict=True))
        ridges.append(Ridge(group_in_words(line.group), base, curve, own[:, 1].tolist(), own[:, ::2].tolist()))
    ticks = round_numbers(low, high)
    labelled = list(zip(across(ticks).tolist(), (f"{tick:z.10g}" for tick in ticks), strict=True))
    title = lines[0].column + (f" ({lines[0].unit})" if lines[0].unit else "")
    return Picture(title, left, round(len(shown) * row + _AXIS, 1), ridges, labelled)


def _heights(model: Subject, column: str, group: int, edges: Floats) -> tuple[Floats, Floats]:
    """From the shares between `edges`, so that a point mass shows. They run from 0 to 1, and end at 0."""
    shares = np.diff(law_of(model, column, group).cdf(edges))
    tallest = min(shares.max(), 1.5 * np.sort(shares)[-3]) or 1
    return np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, edges[-1]], np.r_[0, np.minimum(shares / tallest, 1), 0]


def round_numbers(low: float, high: float) -> Floats:
    """
    >>> round_numbers(3.1, 5.4).tolist()
    [3.5, 4.0, 4.5, 5.0]
    """
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= (high - low) / 6][0]
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)
