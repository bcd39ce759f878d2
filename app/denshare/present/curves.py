"""Densities as lines in the data's units, so that the page has only to scale them."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from contourpy import contour_generator
from pydantic import BaseModel, Field

from denshare.companions.view import View, outlines
from denshare.data.arrays import column_positions
from denshare.density import Density, Floats
from denshare.formats.center import Center
from denshare.target.model import Model

Series = Literal["source", "alone", "adapted"]

_TAIL = 0.01  # the share of a density that may lie beyond each end of an axis, before the margin
_MARGIN = 0.12
_CURVE_STEPS, _CONTOUR_STEPS = 200, 40
_CONTOUR_SHARES = (0.5, 0.9)
_DRAWS = 4000


class Line(BaseModel):
    series: Series = Field(description="The center, the target's data without it, or the model.")
    share: float | None = Field(None, description="For a contour: the share of the population inside it.")
    points: list[list[float]] = Field(description="[x, density] along a curve, or [x1, x2] along a contour.")


class Drawing(BaseModel):
    columns: list[str]
    ranges: list[tuple[float, float]] = Field(description="The part of each column that is drawn.")
    lines: list[Line]
    marks: list[list[float]] | None = Field(None, description="In a projection: where the request's own rows lie.")


def draw_center(center: Center, shown: Sequence[str]) -> Drawing:
    """A curve for one column in `shown`, and contours for two."""
    return _drawing({"source": center.density}, center.columns, shown)


def draw_comparison(source: Density, alone: Model, adapted: Model, shown: Sequence[str]) -> Drawing:
    """The center, in the target's units, beside the model made without it and the one made with it."""
    return _drawing({"source": source, "alone": alone.density, "adapted": adapted.density}, adapted.columns, shown)


def draw_projection(source: Density, adapted: Model, shown: Sequence[str], rows: Floats) -> Drawing:
    """The center and the model over three or more columns, in a plane. `rows` are marked, and shape nothing."""
    positions, rng = column_positions(shown, adapted.columns, "density"), np.random.default_rng(0)
    of_source, of_model = (density.marginal(positions).sample(_DRAWS, rng) for density in (source, adapted.density))
    view = View.of_draws(of_source, of_model, [adapted.columns[position] for position in positions])
    placed: dict[Series, Floats] = {"source": view.source, "adapted": view.target}
    lines = [
        Line(series=series, share=share, points=outline.tolist())
        for series, draws in placed.items()
        for share, traced in outlines(draws, _CONTOUR_SHARES).items()
        for outline in traced
    ]
    return Drawing(columns=view.titles, ranges=view.ranges, lines=lines, marks=view(rows[:, positions]).tolist())


def _drawing(densities: Mapping[Series, Density], columns: Sequence[str], shown: Sequence[str]) -> Drawing:
    positions = column_positions(shown, columns, "density")
    # A handful of rows alone can have tails so wide that the other two would shrink to spikes.
    framed = [density for series, density in densities.items() if series != "alone"]
    ranges = [_range([density.marginal([position]) for density in framed]) for position in positions]
    trace = _curve if len(positions) == 1 else _contours
    lines = [
        line for series, density in densities.items() for line in trace(series, density.marginal(positions), ranges)
    ]
    return Drawing(columns=[columns[position] for position in positions], ranges=ranges, lines=lines)


def _range(marginals: Sequence[Density]) -> tuple[float, float]:
    ends = np.array([marginal.ppf(np.array([_TAIL, 1 - _TAIL])) for marginal in marginals])
    margin, box = _MARGIN * np.ptp(ends), marginals[0].box
    return max(ends.min() - margin, box.low[0]), min(ends.max() + margin, box.high[0])


def _curve(series: Series, density: Density, ranges: Sequence[tuple[float, float]]) -> list[Line]:
    x = _grid(density, *ranges[0], _CURVE_STEPS)
    return [Line(series=series, points=np.column_stack([x, np.exp(density.logpdf(x[:, None]))]).tolist())]


def _contours(series: Series, density: Density, ranges: Sequence[tuple[float, float]]) -> list[Line]:
    """The outlines of the smallest regions that hold given shares of the population."""
    x, y = np.meshgrid(*(_grid(density.marginal([axis]), *ends, _CONTOUR_STEPS) for axis, ends in enumerate(ranges)))
    tracer = contour_generator(x, y, density.logpdf(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape))
    heights = density.logpdf(density.sample(_DRAWS, np.random.default_rng(0)))
    return [
        Line(series=series, share=share, points=np.asarray(outline).tolist())
        for share in _CONTOUR_SHARES
        for outline in tracer.lines(float(np.quantile(heights, 1 - share)))
    ]


def _grid(marginal: Density, low: float, high: float, steps: int) -> Floats:
    """Even steps, and as many again where the mass is, so that no narrow peak falls between two."""
    by_mass = marginal.ppf((np.arange(steps) + 0.5) / steps)
    return np.union1d(np.linspace(low, high, steps), by_mass.clip(low, high))
