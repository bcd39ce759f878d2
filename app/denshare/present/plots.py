"""A picture of a model. It is drawn from answers to questions, so the model may as well be in a service."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from denshare.data.columns import positions_of
from denshare.density import Density, Floats
from denshare.formats.center import Center
from denshare.present.curves import CONTOUR_SHARES, Relief, curve, draw_projection, span_of
from denshare.present.digits import percent, rounded
from denshare.target.questions import Answerer, Interval

_MODEL, _ENDS, _SOURCE, _ROWS = "#0b62a4", "#d9730d", "#6b7280", "#111827"
_SHADES = {0.95: "#dcebf7", 0.8: "#a5cbea", 0.5: "#5c9fd4"}  # by the share of the population inside a contour
_OUTLINE_WIDTHS = dict(zip(CONTOUR_SHARES, (2.2, 1.0), strict=True))
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,  # a column's name may hold dollar signs
}


def draw(model: Answerer, question: Interval, rows: Floats | None = None, center: Center | None = None) -> Figure:
    """Curves and the interval for one column, contours for two, and each column's own curve for more.

    `question` names the columns and pins the version. `rows` (n, d) are marked, and `center` is drawn for comparison:
    in its own units, and with nothing given. With three or more columns, it also brings a view of all of them at once.
    """
    columns = list(question.column)
    source = center.density.marginal(positions_of(columns, center.columns, "column")) if center else None
    picture = _Picture(_Asked(model, question), columns, rows, source)
    with mpl.rc_context(STYLE):
        figure = {1: picture.one_column, 2: picture.two_columns}.get(len(columns), picture.many_columns)()
        conditions = [f"{column} = {value:g}" for column, value in question.given.items()]
        title = ", ".join(columns) + (f", given {' and '.join(conditions)}" if conditions else "")
        figure.suptitle(title, fontweight="bold", wrap=True)
    return figure


@dataclass(frozen=True)
class _Asked:
    """A model that is `Drawable` by asking it."""

    model: Answerer
    question: Interval

    @property
    def about(self) -> dict[str, Any]:
        return self.question.model_dump(include={"name", "version", "column", "given"})

    def marginal(self, columns: Sequence[int]) -> "_Asked":
        return _Asked(self.model, self.question.replaced(column=[self.question.column[at] for at in columns]))

    def logpdf(self, points: Floats) -> Floats:
        logs = np.array(self.model.density(points, **self.about).log_density, dtype=float)
        return np.where(np.isnan(logs), -np.inf, logs)

    def ppf(self, shares: Floats) -> Floats:
        values = np.array(self.model.quantile(shares, **self.about).quantile, dtype=float)
        return np.where(np.isnan(values), np.where(shares, np.inf, -np.inf), values)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.array(self.model.sample(size, int(rng.integers(2**31)), **self.about).x).reshape(size, -1)


@dataclass(frozen=True)
class _Picture:
    asked: _Asked
    columns: list[str]
    rows: Floats | None
    source: Density | None

    def one_column(self) -> Figure:
        figure = Figure(figsize=(11, 4.6), layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        grid = self._curve(left, 0)
        right.plot(grid, self.asked.model.cdf(grid, **self.asked.about).cdf, color=_MODEL, linewidth=2.2)
        if self.rows is not None:
            right.ecdf(self.rows[:, 0], color=_ROWS, linewidth=0.9)
        right.set(title="Share at or below each value", xlabel=self.columns[0], xlim=grid[[0, -1]], ylim=(0, 1.01))
        right.yaxis.set_major_formatter("{x:.0%}")
        right.grid(axis="y", color="#e5e7eb")
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5)
        return figure

    def two_columns(self) -> Figure:
        figure = Figure(figsize=(7.5, 6.2), layout="constrained")
        axes, spans = figure.subplots(), [span_of([self.asked.marginal([at])]) for at in (0, 1)]
        relief = Relief.of(self.asked, spans, list(_SHADES))
        axes.contourf(*relief, colors=list(_SHADES.values()), extend="max")
        axes.contour(*relief, colors=_MODEL, linewidths=0.7, linestyles="-")
        if self.source:
            axes.contour(*Relief.of(self.source, spans, [0.8]), colors=_SOURCE, linestyles="--")
            axes.plot([], [], "--", color=_SOURCE, label="80% of the source")
        axes.set(xlabel=self.columns[0], ylabel=self.columns[1], xlim=spans[0], ylim=spans[1])
        if self.rows is not None:
            edged = np.clip(self.rows, *np.transpose(spans))
            far = np.any(edged != self.rows, axis=1)
            axes.plot(*edged[~far].T, ".", color=_ROWS, label="rows")
            if far.any():
                axes.plot(*edged[far].T, "x", color=_ROWS, clip_on=False, label="rows beyond the edge")
        shades = [Patch(color=color, label=f"{share:.0%} of the population") for share, color in _SHADES.items()]
        figure.legend(handles=shades[::-1] + axes.get_legend_handles_labels()[0], loc="outside lower center", ncols=3)
        return figure

    def many_columns(self) -> Figure:
        count = len(self.columns) + (self.source is not None)
        across = 2 if count == 4 else 3
        down = math.ceil(count / across)
        figure = Figure(figsize=(12, 0.8 + 3.4 * down), layout="constrained")
        for at in range(len(self.columns)):
            self._curve(figure.add_subplot(down, across, at + 1), at)
        if self.source:
            self._plane(figure.add_subplot(down, across, count))
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
        return figure

    def _plane(self, axes: Axes) -> None:
        drawing = draw_projection({"source": self.source, "adapted": self.asked}, self.columns, self.columns, self.rows)
        for line in drawing.lines:
            style, color = ("--", _SOURCE) if line.series == "source" else ("-", _MODEL)
            axes.plot(*np.transpose(line.points), style, color=color, linewidth=_OUTLINE_WIDTHS[line.share or 0])
        if drawing.marks:
            axes.plot(*np.transpose(drawing.marks), ".", color=_ROWS, markersize=4)
        title = f"All columns: {' and '.join(map(percent, CONTOUR_SHARES))} of each population"
        axes.set(title=title, xlabel=drawing.columns[0], ylabel=drawing.columns[1], xticks=[], yticks=[])

    def _curve(self, axes: Axes, at: int) -> Floats:
        """Draws one column's density with its interval, and returns the values that it spans."""
        column = self.asked.marginal([at])
        interval = column.model.interval(**dict(column.question))
        (lower, upper), span = interval.ends, span_of([column], tail=(1 - interval.coverage) / 6)
        grid, heights = curve(column, span).T
        axes.plot(grid, heights, color=_MODEL, linewidth=2.2, label="model")
        inside = (lower.estimate <= grid) & (grid <= upper.estimate)
        label = f"central {percent(interval.coverage)}"
        axes.fill_between(grid, heights, where=inside.tolist(), color=_SHADES[0.95], label=label)
        if self.source:
            axes.plot(*curve(self.source.marginal([at]), span).T, "--", color=_SOURCE, label="source's center")

        up_the_axes = axes.get_xaxis_transform()
        ends = [lower.estimate, upper.estimate]
        axes.vlines(ends, 0, 0.94, color=_ENDS, linewidth=1, transform=up_the_axes)
        reach = [
            [end.estimate - end.low for end in (lower, upper)],
            [end.high - end.estimate for end in (lower, upper)],
        ]
        label = f"each end, with its {percent(interval.confidence)} range"
        axes.errorbar(
            ends,
            [0.94] * 2,
            xerr=np.abs(reach),
            fmt="o",
            ms=4,
            capsize=3,
            color=_ENDS,
            transform=up_the_axes,
            label=label,
        )
        if self.rows is not None:
            rug = np.full(len(self.rows), 0.02)
            axes.plot(self.rows[:, at], rug, "|", color=_ROWS, transform=up_the_axes, label="rows")
        title = f"Central {percent(interval.coverage)}: {' to '.join(rounded(ends, ends[1] - ends[0]))}"
        axes.set(title=title, xlabel=self.columns[at], ylabel="density", xlim=grid[[0, -1]])
        axes.set_ylim(0, 1.15 * max(heights.max(), axes.get_ylim()[1] / 1.05))
        return np.asarray(grid)
