"""The geometry of a column's picture along a smooth age: its limits as curves, with the table's lines over them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from denshare.data.ages import years_in_words
from denshare.data.groups import Axis, group_in_words
from denshare.density import Floats
from denshare.formats.limits import CellLimits
from denshare.present.ridges import WIDTH, round_numbers
from denshare.target.panel.curve import straightened

HEIGHT = 150
_LEFT, _MARGIN, _AXIS = 34, 8, 16
_LEAST_GAP = 0.09  # between labels, as a share of the axis


class AgePicture(NamedTuple):
    title: str
    curves: dict[str, list[str]]
    """For each category, the points of its lower and its upper limit."""
    lines: str
    """An SVG path."""
    ages: list[tuple[float, str]]
    values: list[tuple[float, str]]


def ticks_of(axis: Axis) -> list[tuple[float, str]]:
    """Edges that lie far enough apart to be labelled."""
    places, ticks = straightened(np.array(axis.edges), axis.edges[0]), [0]
    for at, place in enumerate(places):
        ticks += [at] * bool(place - places[ticks[-1]] >= _LEAST_GAP * np.ptp(places))
    in_words = years_in_words if axis.unit == Axis("age").unit else "{:g}".format
    return [(axis.edges[at], in_words(axis.edges[at]).replace(" days", " d").replace(" months", " mo")) for at in ticks]


def picture_of(axis: Axis, steps: Sequence[CellLimits], lines: Sequence[CellLimits]) -> AgePicture:
    """`steps` are a column's lines before they are merged."""
    steps, lines = ([line for line in own if not line.withheld] for own in (steps, lines))
    limits = [end.estimate for line in steps for end in line.ends]
    margin = float(np.ptp(limits)) / 12 or 1
    low, high = min(limits) - margin, max(limits) + margin

    def across(ages: object) -> Floats:
        places, span = (straightened(np.array(own), axis.edges[0]) for own in (ages, axis.edges))
        return np.asarray(np.interp(places, span[[0, -1]], [_LEFT, WIDTH - _MARGIN])).round(1)

    def up(value: float) -> float:
        return round(float(np.interp(value, [low, high], [HEIGHT - _AXIS, 2])), 1)

    curves: dict[str, list[str]] = {}
    for line in steps:
        label = group_in_words({name: level for name, level in line.group.items() if name != axis.name})
        middle, before = across(line.group[axis.name]).mean(), curves.get(label, ["", ""])
        curves[label] = [f"{own} {middle:.1f},{up(end.estimate)}" for own, end in zip(before, line.ends, strict=True)]
    path = "".join(
        "M{} {y}H{}".format(*across(line.group[axis.name]), y=up(end.estimate)) for line in lines for end in line.ends
    )
    return AgePicture(
        steps[0].column + (f" ({steps[0].unit})" if steps[0].unit else ""),
        curves,
        path,
        [(float(across(age)), label) for age, label in ticks_of(axis)],
        [(up(value), f"{value:z.10g}") for value in round_numbers(low, high)],
    )
