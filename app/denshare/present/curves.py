"""Densities as lines in the data's units, for the page to scale and for `plots` to paint."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
from contourpy import contour_generator
from pydantic import BaseModel, Field

from denshare.companions.view import View, outlines
from denshare.data.columns import positions_of
from denshare.density import Density, Floats

Series = Literal["source", "alone", "adapted"]
Span = tuple[float, float]

CONTOUR_SHARES = (0.5, 0.9)
_MARGIN = 0.12
_CURVE_STEPS, _CONTOUR_STEPS = 200, 50
_DRAWS = 4000


class Drawable(Protocol):
    """A `Density`, or a model that is asked for these through a service."""

    def marginal(self, columns: Sequence[int]) -> "Drawable": ...
    def logpdf(self, points: Floats) -> Floats: ...
    def ppf(self, shares: Floats) -> Floats: ...
    def sample(self, size: int, rng: np.random.Generator) -> Floats: ...


class Line(BaseModel):
    series: Series = Field(description="The center, the target's data without it, or the model.")
    share: float | None = Field(default=None, description="For a contour: the share of the population inside it.")
    points: list[list[float]] = Field(description="[x, density] along a curve, or [x1, x2] along a contour.")
    masses: list[tuple[float, float]] = Field(default=[], description="[value, share] of those beside a curve.")


class Drawing(BaseModel):
    columns: list[str]
    ranges: list[Span] = Field(description="The part of each column that is drawn.")
    lines: list[Line]
    marks: list[list[float]] | None = Field(default=None, description="In a projection: where the given rows lie.")


class Relief(NamedTuple):
    """Log densities on a grid, and for each share the level above which that share of the population lies."""

    across: Floats
    up: Floats
    logs: Floats
    levels: Floats

    @classmethod
    def of(cls, density: Drawable, spans: Sequence[Span], shares: Sequence[float]) -> "Relief":
        across, up = np.meshgrid(*(_grid(density.marginal([at]), spans[at], _CONTOUR_STEPS) for at in (0, 1)))
        logs = density.logpdf(np.column_stack([across.ravel(), up.ravel()])).reshape(up.shape)
        at_draws = density.logpdf(density.sample(_DRAWS, np.random.default_rng(0)))
        return cls(across, up, logs, np.quantile(at_draws, 1 - np.array(shares)))


def draw(densities: Mapping[Series, Drawable | None], columns: Sequence[str], shown: Sequence[str]) -> Drawing:
    """A curve of each density for one column in `shown`, and contours for two."""
    positions = positions_of(shown, columns, "column")
    marginals = {series: density.marginal(positions) for series, density in densities.items() if density}
    # A handful of rows alone can have tails so wide that the other two would shrink to spikes.
    framed = [density for series, density in marginals.items() if series != "alone"]
    spans = [span_of([density.marginal([at]) for density in framed]) for at in range(len(positions))]
    lines = []
    for series, density in marginals.items():
        if len(positions) == 1:
            lines.append(_curve_beside_masses(series, density, *spans))
            continue
        *grid, levels = Relief.of(density, spans, CONTOUR_SHARES)
        traced = {
            share: contour_generator(*grid).lines(level) for share, level in zip(CONTOUR_SHARES, levels, strict=True)
        }
        lines += _contours(series, traced)
    return Drawing(columns=[columns[position] for position in positions], ranges=spans, lines=lines)


def draw_projection(
    densities: Mapping[Series, Drawable | None], columns: Sequence[str], shown: Sequence[str], rows: Floats | None
) -> Drawing:
    """The center and the model over three or more columns, in a plane. `rows` are marked, and shape nothing."""
    positions, rng = positions_of(shown, columns, "column"), np.random.default_rng(0)
    present = {series: density.marginal(positions) for series, density in densities.items() if density}
    draws = [present.get(series, present["adapted"]).sample(_DRAWS, rng) for series in densities]
    view = View.of_draws(draws[0], draws[1], [columns[position] for position in positions])
    placed = dict(zip(densities, (view.source, view.target), strict=True))
    lines = [line for series in present for line in _contours(series, outlines(placed[series], CONTOUR_SHARES))]
    marks = None if rows is None else view(rows[:, positions]).tolist()
    return Drawing(columns=view.titles, ranges=view.ranges, lines=lines, marks=marks)


def span_of(marginals: Sequence[Drawable], tail: float = 0.01) -> Span:
    """All but the share `tail` at each end of these densities of one column, with a margin, within the bounds."""
    lowest, low, high, highest = np.transpose([each.ppf(np.array([0, tail, 1 - tail, 1])) for each in marginals])
    margin = _MARGIN * (high.max() - low.min())
    return max(low.min() - margin, lowest.min()), min(high.max() + margin, highest.max())


def curve(marginal: Drawable, span: Span) -> Floats:
    """Points [x, density]."""
    x = _grid(marginal, span, _CURVE_STEPS)
    return np.column_stack([x, np.exp(marginal.logpdf(x[:, None]))])


def _curve_beside_masses(series: Series, marginal: Drawable, span: Span) -> Line:
    """Drawn as a density, a point mass would be so high that the rest looked flat."""
    if not (isinstance(marginal, Density) and marginal.masses[0] and marginal.smooth):
        return Line(series=series, points=curve(marginal, span).tolist())
    rest, share = marginal.smooth
    return Line(
        series=series, points=(curve(rest, span) * [1, share]).tolist(), masses=list(marginal.masses[0].items())
    )


def _contours(series: Series, traced: Mapping[float, Sequence[object]]) -> list[Line]:
    return [
        Line(series=series, share=share, points=np.asarray(line).tolist()) for share in traced for line in traced[share]
    ]


def _grid(marginal: Drawable, span: Span, steps: int) -> Floats:
    """Even steps, and as many again where the mass is, so that no narrow peak falls between two."""
    by_mass = marginal.ppf((np.arange(steps) + 0.5) / steps)
    return np.union1d(np.linspace(*span, steps), by_mass.clip(*span))
