"""A column along a smooth age: its centiles as curves, and the table's lines over them, for any picture to draw."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from denshare.data.ages import years_in_words
from denshare.data.groups import Axis, group_in_words
from denshare.density import Floats
from denshare.formats.limits import CellLimits, End
from denshare.present.lines import with_units
from denshare.present.ridges import WIDTH, round_numbers
from denshare.target.questions import Intervals

HEIGHT = 150
_LEFT, _MARGIN, _AXIS = 34, 8, 16
_LEAST_GAP = 0.09  # between labels, as a share of the axis


class Curve(BaseModel):
    is_median: bool
    points: list[tuple[float, float, float, float]] = Field(description="[place, estimate, low, high].")


class Series(BaseModel):
    """One category, such as a sex."""

    label: str
    curves: list[Curve] = Field(description="Withheld ages part a centile into several.")
    lines: list[tuple[float, float, float]] = Field(description="[from, to, limit], for each limit of the table.")


class AgeChart(BaseModel):
    """A place runs from 0 to 1, along an axis that gives the first weeks room."""

    title: str
    axis: str
    ticks: list[tuple[float, str]]
    series: list[Series]


class AgePicture(NamedTuple):
    """In the coordinates of the report's SVG."""

    title: str
    series: list[tuple[str, list[str], str]]
    """For each category: its label, the points of its curves, and the path of its lines."""
    shared: str
    """The path of the lines that are for every category."""
    ages: list[tuple[float, str]]
    values: list[tuple[float, str]]


def for_medians(question: Intervals) -> Intervals:
    """Each group's comes as its upper limit."""
    return question.replaced(coverage=0.5, side="upper", merged=False)


def category_of(line: CellLimits, along: str | None) -> str:
    return group_in_words({name: level for name, level in line.group.items() if name != along})


def stretched(ages: ArrayLike, axis: Axis) -> Floats:
    """From birth to 18, a cube root gives the first four weeks a sixth of the axis."""
    return np.asarray(np.cbrt(np.asarray(ages, dtype=float) - min(axis.edges[0], 0)))


def unstretched(places: ArrayLike, axis: Axis) -> Floats:
    return np.asarray(np.power(places, 3.0) + min(axis.edges[0], 0))


def ticks_of(axis: Axis) -> list[tuple[float, str]]:
    """Edges that lie far enough apart to be labelled."""
    places, ticks = stretched(axis.edges, axis), [0]
    for at, place in enumerate(places):
        ticks += [at] * bool(place - places[ticks[-1]] >= _LEAST_GAP * np.ptp(places))
    in_words = years_in_words if axis.unit == Axis("age").unit else "{:g}".format
    return [(axis.edges[at], in_words(axis.edges[at]).replace(" days", " d").replace(" months", " mo")) for at in ticks]


def chart_of(
    axis: Axis, steps: Sequence[CellLimits], lines: Sequence[CellLimits], medians: Sequence[CellLimits] = ()
) -> AgeChart:
    """`steps` are a column's lines before they are merged."""
    span = stretched([axis.edges[0], axis.edges[-1]], axis)

    def places(ages: object) -> list[float]:
        return list(np.interp(stretched(np.array(ages, ndmin=1), axis), span, [0, 1]).tolist())

    def of_line(line: CellLimits) -> list[float]:
        return places(line.group[axis.name]) if axis.name in line.group else [0, 1]

    series = []
    for label, first in {category_of(step, axis.name): step for step in steps if not step.withheld}.items():
        own, middles = ([step for step in each if category_of(step, axis.name) == label] for each in (steps, medians))
        curves = [*_curves(own, of_line, is_median=False), *_curves(middles, of_line, is_median=True)]
        over = [(of_line(line), end) for line in lines if _holds(line, first, axis) for end in line.ends]
        limits = [(start, stop, end.estimate) for (start, stop), end in over]
        series.append(Series(label=label, curves=curves, lines=limits))
    return AgeChart(
        title=with_units([steps[0].column], [steps[0].unit]),
        axis=with_units([axis.name], [axis.unit]),
        ticks=[(places(age)[0], label) for age, label in ticks_of(axis)],
        series=series,
    )


def _holds(line: CellLimits, step: CellLimits, axis: Axis) -> bool:
    """Whether the line is for the step's category, at whatever age."""

    def covers(level: object, own: object) -> bool:
        if isinstance(level, tuple) and isinstance(own, tuple):
            return bool(level[0] <= own[0] and own[1] <= level[1])
        return level == own

    return all(covers(level, step.group[name]) for name, level in line.group.items() if name != axis.name)


def _curves(steps: Sequence[CellLimits], span: Callable[[CellLimits], list[float]], *, is_median: bool) -> list[Curve]:
    def point(step: CellLimits, end: End) -> tuple[float, float, float, float]:
        return sum(span(step)) / 2, end.estimate, end.low, end.high

    runs = [list(run) for is_withheld, run in groupby(steps, lambda step: step.withheld) if not is_withheld]
    return [
        Curve(is_median=is_median, points=list(map(point, run, ends)))
        for run in runs
        for ends in zip(*(step.ends for step in run), strict=True)
    ]


def picture_of(chart: AgeChart) -> AgePicture:
    limits = [point[1] for own in chart.series for curve in own.curves for point in curve.points]
    margin = float(np.ptp(limits)) / 12 or 1
    low, high = min(limits) - margin, max(limits) + margin

    def across(place: float) -> float:
        return round(_LEFT + place * (WIDTH - _MARGIN - _LEFT), 1)

    def up(value: float) -> float:
        return round(float(np.interp(value, [low, high], [HEIGHT - _AXIS, 2])), 1)

    def path(lines: Iterable[tuple[float, float, float]]) -> str:
        return "".join(f"M{across(start)} {up(limit)}H{across(stop)}" for start, stop, limit in sorted(lines))

    shared = set.intersection(*(set(own.lines) for own in chart.series))
    series = [
        (
            own.label,
            [" ".join(f"{across(place)},{up(value)}" for place, value, *_ in curve.points) for curve in own.curves],
            path(set(own.lines) - shared),
        )
        for own in chart.series
    ]
    return AgePicture(
        chart.title,
        series,
        path(shared),
        [(across(place), label) for place, label in chart.ticks],
        [(up(value), f"{value:z.10g}") for value in round_numbers(low, high)],
    )
