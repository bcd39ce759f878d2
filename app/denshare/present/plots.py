"""A picture of a model. It is drawn from answers to questions, so the model may as well be in a service."""

import math
from dataclasses import dataclass
from typing import Any, Protocol, Unpack

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from denshare.companions.view import View, outlines
from denshare.data.arrays import column_positions
from denshare.density import Density, Floats
from denshare.formats.center import Center
from denshare.formats.records import About
from denshare.present.digits import percent, rounded
from denshare.target.questions import CentralInterval, Densities, Draws, Quantiles, Shares

_MODEL, _ENDS, _SOURCE, _ROWS = "#0b62a4", "#d9730d", "#6b7280", "#111827"
_SHADES = {0.95: "#dcebf7", 0.8: "#a5cbea", 0.5: "#5c9fd4"}  # by the share of the population inside a contour
_OUTLINE_WIDTHS = {0.5: 2.2, 0.9: 1.0}
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,  # a column's name may hold dollar signs
}
_CURVE_POINTS, _GRID_POINTS, _DRAWS = 600, 200, 4000


class Questions(Protocol):
    """As a `Client` answers them."""

    def density(self, x: ArrayLike, **about: Unpack[About]) -> Densities: ...
    def cdf(self, x: ArrayLike, **about: Unpack[About]) -> Shares: ...
    def quantile(self, p: ArrayLike, **about: Unpack[About]) -> Quantiles: ...
    def interval(self, coverage: float, confidence: float, **about: Unpack[About]) -> CentralInterval: ...
    def sample(self, n: int, seed: int | None, **about: Unpack[About]) -> Draws: ...


def draw(
    model: Questions,
    about: About | None = None,
    *,
    coverage: float = 0.95,
    confidence: float = 0.9,
    rows: Floats | None = None,
    center: Center | None = None,
) -> Figure:
    """Curves and the interval for one column, contours for two, and each column's own curve for more.

    `rows` (n, d) are marked, and `center` is drawn for comparison: in its own units, and with nothing given. With
    three or more columns, it also brings a view of all of them at once.
    """
    about = about or {}
    draws = model.sample(_DRAWS, 0, **about)
    pinned: About = {**about, "version": draws.version, "column": draws.columns}
    picture = _Picture(model, pinned, draws.columns, coverage, confidence, rows, center)
    with mpl.rc_context(_STYLE):
        match draws.columns:
            case [_]:
                figure = picture.one_column()
            case [_, _]:
                figure = picture.two_columns(np.array(draws.x))
            case _:
                figure = picture.many_columns(np.array(draws.x))
        conditions = [f"{column} = {value:g}" for column, value in about.get("given", {}).items()]
        title = ", ".join(draws.columns) + (f", given {' and '.join(conditions)}" if conditions else "")
        figure.suptitle(title, fontweight="bold", wrap=True)
    return figure


@dataclass(frozen=True)
class _Picture:
    model: Questions
    about: About
    columns: list[str]
    coverage: float
    confidence: float
    rows: Floats | None
    center: Center | None

    def one_column(self) -> Figure:
        figure = Figure(figsize=(11, 4.6), layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        grid = self._curve(left, 0)
        right.plot(grid, self.model.cdf(grid, **self.about).cdf, color=_MODEL, linewidth=2.2)
        if self.rows is not None:
            right.ecdf(self.rows[:, 0], color=_ROWS, linewidth=0.9)
        right.set(title="Share at or below each value", xlabel=self.columns[0], xlim=grid[[0, -1]], ylim=(0, 1.01))
        right.yaxis.set_major_formatter("{x:.0%}")
        right.grid(axis="y", color="#e5e7eb")
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5)
        return figure

    def two_columns(self, draws: Floats) -> Figure:
        figure = Figure(figsize=(7.5, 6.2), layout="constrained")
        axes = figure.subplots()
        # A contour holds a given share of the population if that share of the draws lies higher.
        at_draws = self._heights(draws)
        levels = np.quantile(at_draws, 1 - np.array(list(_SHADES)))
        shown = draws[at_draws >= levels[0]]
        across, up = np.meshgrid(*(np.linspace(*_widened(min(of), max(of)), _GRID_POINTS) for of in shown.T))
        grid = np.column_stack([across.ravel(), up.ravel()])
        heights = self._heights(grid).reshape(across.shape)
        axes.contourf(across, up, heights, levels, colors=list(_SHADES.values()), extend="max")
        axes.contour(across, up, heights, levels, colors=_MODEL, linewidths=0.7)
        if source := self._source(self.columns):
            level = np.quantile(source.logpdf(source.sample(_DRAWS, np.random.default_rng(0))), 0.2)
            logs = source.logpdf(grid).reshape(across.shape)
            axes.contour(across, up, np.exp(logs), [np.exp(level)], colors=_SOURCE, linestyles="--")
            axes.plot([], [], "--", color=_SOURCE, label="80% of the source")
        axes.set(xlabel=self.columns[0], ylabel=self.columns[1], xlim=across[0, [0, -1]], ylim=up[[0, -1], 0])
        if self.rows is not None:
            edged = np.clip(self.rows, grid[0], grid[-1])
            far = np.any(edged != self.rows, axis=1)
            axes.plot(*edged[~far].T, ".", color=_ROWS, label="rows")
            if far.any():
                axes.plot(*edged[far].T, "x", color=_ROWS, clip_on=False, label="rows beyond the edge")
        shades = [Patch(color=color, label=f"{share:.0%} of the population") for share, color in _SHADES.items()]
        figure.legend(handles=shades[::-1] + axes.get_legend_handles_labels()[0], loc="outside lower center", ncols=3)
        return figure

    def many_columns(self, draws: Floats) -> Figure:
        source = self._source(self.columns)
        count = len(self.columns) + (source is not None)
        across = 2 if count == 4 else 3
        down = math.ceil(count / across)
        figure = Figure(figsize=(12, 0.8 + 3.4 * down), layout="constrained")
        for at in range(len(self.columns)):
            self._curve(figure.add_subplot(down, across, at + 1), at)
        if source:
            view = View.of_draws(source.sample(_DRAWS, np.random.default_rng(1)), draws, self.columns)
            self._plane(figure.add_subplot(down, across, count), view)
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
        return figure

    def _plane(self, axes: Axes, view: View) -> None:
        for placed, style, color in ((view.source, "--", _SOURCE), (view.target, "-", _MODEL)):
            for share, lines in outlines(placed, list(_OUTLINE_WIDTHS)).items():
                for line in lines:
                    axes.plot(*line.T, style, color=color, linewidth=_OUTLINE_WIDTHS[share])
        if self.rows is not None:
            axes.plot(*view(self.rows).T, ".", color=_ROWS, markersize=4)
        title = f"All columns: {' and '.join(map(percent, _OUTLINE_WIDTHS))} of each population"
        axes.set(title=title, xlabel=view.titles[0], ylabel=view.titles[1], xticks=[], yticks=[])

    def _curve(self, axes: Axes, at: int) -> Floats:
        """Draws one column's density with its interval, and returns the values that it spans."""
        interval = self.model.interval(self.coverage, self.confidence, **self._column(at))
        lower, upper = interval.lower, interval.upper
        grid = np.linspace(*self._span(at), _CURVE_POINTS)
        heights = np.array(self.model.density(grid, **self._column(at)).density)
        axes.plot(grid, heights, color=_MODEL, linewidth=2.2, label="model")
        inside = (lower.estimate <= grid) & (grid <= upper.estimate)
        label = f"central {percent(self.coverage)}"
        axes.fill_between(grid, heights, where=inside.tolist(), color=_SHADES[0.95], label=label)
        if source := self._source([self.columns[at]]):
            axes.plot(grid, np.exp(source.logpdf(grid[:, None])), "--", color=_SOURCE, label="source's center")

        up_the_axes = axes.get_xaxis_transform()
        ends = [lower.estimate, upper.estimate]
        axes.vlines(ends, 0, 0.94, color=_ENDS, linewidth=1, transform=up_the_axes)
        reach = [
            [end.estimate - end.low for end in (lower, upper)],
            [end.high - end.estimate for end in (lower, upper)],
        ]
        label = f"each end, with its {percent(self.confidence)} range"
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
        title = f"Central {percent(self.coverage)}: {' to '.join(rounded(ends, ends[1] - ends[0]))}"
        axes.set(title=title, xlabel=self.columns[at], ylabel="density", xlim=grid[[0, -1]])
        axes.set_ylim(0, 1.15 * max(heights.max(), axes.get_ylim()[1] / 1.05))
        return grid

    def _span(self, at: int) -> tuple[float, float]:
        """The interval, and most of each tail beyond it."""
        tail = (1 - self.coverage) / 6
        return _widened(*np.array(self.model.quantile([tail, 1 - tail], **self._column(at)).quantile, dtype=float))

    def _heights(self, points: Floats) -> Floats:
        return np.array(self.model.density(points, **self.about).density)

    def _source(self, columns: list[str]) -> Density | None:
        if self.center is None:
            return None
        return self.center.density.marginal(column_positions(columns, self.center.columns, "center"))

    def _column(self, at: int) -> About:
        return {**self.about, "column": [self.columns[at]]}


def _widened(low: float, high: float) -> tuple[float, float]:
    margin = (high - low) / 12
    return low - margin, high + margin
