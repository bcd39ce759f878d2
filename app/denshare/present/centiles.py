"""A picture of a table of limits: a small panel for each column, with its centiles against age or by group."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import cycle, groupby

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from denshare.data.groups import Axis
from denshare.formats.limits import CellLimits
from denshare.present.age_curves import category_of, for_medians, stretched, ticks_of, unstretched
from denshare.present.digits import percent
from denshare.present.lines import with_units
from denshare.present.plots import STYLE
from denshare.target.questions import Answerer, Intervals

_COLOURS = ("#0b62a4", "#d9730d", "#2f855a", "#9b2c6e", "#6b7280")
_PANEL_INCHES = 3.2, 2.3
_BANDS_FOR_A_CURVE = 6  # fewer are drawn as steps, which is how they are used

Line = tuple[CellLimits, CellLimits]
"""A cell's interval, and its median as an upper limit."""


def draw(model: Answerer, question: Intervals, smooth: Axis | None = None) -> Figure:
    """The merged lines are drawn over the groups' own, along a `smooth` key or if they are asked for."""
    asked = question.replaced(merged=False).model_dump()
    is_merged = bool(smooth) if question.merged is None else question.merged
    merged = model.intervals(**question.replaced(merged=True).model_dump()).intervals if is_merged else []
    limits, medians = model.intervals(**asked), model.intervals(**for_medians(question).model_dump())
    lines = [line for line in zip(limits.intervals, medians.intervals, strict=True) if not line[0].withheld]
    columns = {name: list(own) for name, own in groupby(lines, lambda line: line[0].column)}
    across = math.ceil(math.sqrt(len(columns)))
    down = math.ceil(len(columns) / across)
    with mpl.rc_context(STYLE):
        figure = Figure(
            (max(across * _PANEL_INCHES[0], 7), max(down * _PANEL_INCHES[1] + 0.7, 4.5)), layout="constrained"
        )
        for number, (name, own) in enumerate(columns.items(), start=1):
            _draw_column(axes := figure.add_subplot(down, across, number), own)
            _draw_merged(axes, [line for line in merged if line.column == name])
            if smooth:
                axes.set_xscale(
                    "function", functions=(partial(stretched, axis=smooth), partial(unstretched, axis=smooth))
                )
                axes.set_xticks(*zip(*ticks_of(smooth), strict=True), fontsize=7)
                axes.set_xlim(smooth.edges[0], smooth.edges[-1])
        title = f"The median and the central {percent(limits.coverage)}, with {percent(limits.confidence)} ranges"
        figure.suptitle(title, fontweight="bold")
        handles, labels = figure.axes[0].get_legend_handles_labels()
        if len(handles) > 1:
            figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 6))
    return figure


def _draw_merged(axes: Axes, lines: Sequence[CellLimits]) -> None:
    for line in lines:
        if bands := [level for level in line.group.values() if isinstance(level, tuple)]:
            axes.hlines([end.estimate for end in line.ends], *bands[-1], color="black", linewidth=0.8)


def _draw_column(axes: Axes, lines: Sequence[Line]) -> None:
    first = lines[0][0]
    axes.set_title(with_units([first.column], [first.unit]))
    along = next((name for name, level in reversed(first.group.items()) if not isinstance(level, str)), None)
    series: dict[str, list[Line]] = {}
    for line in lines:
        series.setdefault(category_of(line[0], along), []).append(line)
    for place, ((label, own), colour) in enumerate(zip(series.items(), cycle(_COLOURS))):
        spans = np.array(
            [np.resize(line.group[along], 2) if along else [place - 0.3, place + 0.3] for line, _ in own], dtype=float
        )
        is_curve = len(own) >= _BANDS_FOR_A_CURVE or not np.ptp(spans, axis=1).any()
        x, repeats = (spans.mean(axis=1), 1) if is_curve else (spans.ravel(), 2)
        for ends in zip(*(line.ends for line, _ in own), strict=True):
            estimate, low, high = np.repeat([[end.estimate, end.low, end.high] for end in ends], repeats, axis=0).T
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(x, estimate, color=colour, linewidth=1.1)
        middle = np.repeat([median.ends[0].estimate for _, median in own], repeats)
        axes.plot(x, middle, color=colour, linewidth=2, label=label if along else None)
    if along:
        axes.set_xlabel(along)
    else:
        axes.set_xticks(range(len(series)), series)
