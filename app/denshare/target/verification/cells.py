"""What a verification tests: for a column, some groups and the limits that they are to keep to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from denshare.data.columns import Column, Ends, positions_of
from denshare.data.groups import NO_GROUP, Axis, Groups
from denshare.data.observations import Observations
from denshare.density import Floats, Indices
from denshare.density.laws import scores_of
from denshare.errors import InvalidInput
from denshare.formats.limits import CellLimits
from denshare.formats.verification import GivenLimits, Levels
from denshare.target.posterior import REFERENCE_LIMITS
from denshare.target.shown import interval_in_words, shown_limits, sides_of
from denshare.target.subjects import Subject, law_of
from denshare.target.verification.fit import scores_between


@dataclass(frozen=True, eq=False)
class Cell:
    column: Column
    group: Levels
    members: list[int]
    """The model's groups that it pools."""
    limits: Ends
    interval: str
    of_model: bool
    has_laws: bool = True
    """False if the source withheld one of its groups."""

    def results_in(self, rows: Observations, among: Indices) -> tuple[Floats, Floats, Indices]:
        """Of the rows `among` which to look: the two ends of each result, and its group."""
        assert rows.groups is not None
        at = (rows.names or []).index(self.column.name)
        own = among[~np.isnan(rows.low[among, at])]
        return rows.low[own, at], rows.high[own, at], rows.groups[own]

    def outside(self, low: Floats, high: Floats) -> tuple[int, int]:
        """How many results are below it, and how many above."""
        below, above = sides_of(low, high, *np.array(self.limits, dtype=float))
        return int(below.sum()), int(above.sum())

    def scores(self, model: Subject, low: Floats, high: Floats, groups: Indices) -> Floats | None:
        """Under the model's law. Given limits move and stretch that law, if there are two and it reaches them."""
        if None in self.limits or not (len(low) and self.has_laws):
            return None
        half = (self.column.step or 0) / 2 * (low == high)
        x = np.r_[np.nextafter(low - half, -np.inf), high + half, self.limits]
        numbers, counts = np.unique(groups, return_counts=True)
        shares = counts @ np.array([self._shares_below(model, int(number), x) for number in numbers]) / len(groups)
        scores = scores_between(*shares[:-2].reshape(2, -1))
        if self.of_model:
            return scores
        lower, upper = scores_of(shares[-2:])
        width = np.ptp(ndtri(REFERENCE_LIMITS))
        return np.asarray((scores - (lower + upper) / 2) * width / (upper - lower)) if upper > lower else None

    def _shares_below(self, model: Subject, group: int, x: Floats) -> Floats:
        shares, is_finite = (x > 0).astype(float), np.isfinite(x)
        shares[is_finite] = law_of(model, self.column.name, group).cdf(x[is_finite])
        return shares


def cells_of(model: Subject, columns: Sequence[Column]) -> Iterator[Cell]:
    """With the model's own 95% limits, as people are shown them."""
    for column in columns:
        for number, line in enumerate(_lines(model, column.name)):
            if not line.withheld:
                (lower, upper), text = shown_limits(line, column.step), interval_in_words(line, column.step)
                yield Cell(column, line.group, [number], (lower, upper), text, of_model=True)


def given_cells(model: Subject, limits: Sequence[GivenLimits]) -> Iterator[Cell]:
    names, groups = [column.name for column in model.described], model.groups or Groups(())
    own_lines = cache(partial(_lines, model))
    for line in limits:
        if line.column is None and len(names) > 1:
            raise InvalidInput("limits_of_which_column", field="limits", example=names[0])
        if line.group and not groups.axes:
            raise InvalidInput("limits_have_no_groups", field="limits")
        column = model.described[positions_of([line.column or names[0]], names, "limits")[0]]
        axes = [groups.axes[at] for at in positions_of(list(line.group), groups.names, "limits")]
        levels = {axis.name: _levels(axis, level) for axis, level in zip(axes, line.group.values(), strict=True)}
        members = [at for at, own in enumerate(groups.listed) if all(own[name] in levels[name] for name in levels)]
        group = {name: own[0] if isinstance(own[0], str) else (own[0][0], own[-1][1]) for name, own in levels.items()}
        in_order: Levels = {name: group[name] for name in groups.names if name in group}
        has_laws = not any(own_lines(column.name)[at].withheld for at in members)
        ends = line.lower, line.upper
        yield Cell(column, in_order, members, ends, _in_words(ends), of_model=False, has_laws=has_laws)


def _in_words(limits: Ends) -> str:
    texts = [np.format_float_positional(end, 12, fractional=False) for end in limits if end is not None]
    decimals = max(len(text.partition(".")[2]) for text in texts)
    lower, upper = (None if end is None else f"{end:z.{decimals}f}" for end in limits)
    return f"{lower} to {upper}" if lower and upper else f"from {lower}" if lower else f"up to {upper}"


def _lines(model: Subject, column: str) -> list[CellLimits]:
    return model.intervals(0.95, 0.9, None, [column], {})


def _levels(axis: Axis, level: str | float | Sequence[float]) -> list[Any]:
    """A row is known by its band alone, so two edges must be the model's own."""
    if isinstance(level, str | float):
        if (at := axis.level_of(level)) == NO_GROUP:
            raise InvalidInput("given_in_no_group", field="limits", column=axis.name, covered=axis.in_words)
        return [axis.levels[at]]
    if level[0] >= level[1] or not set(level) <= set(axis.edges):
        edges = [f"{edge:g}" for edge in axis.edges] or "none"
        raise InvalidInput("limits_split_a_band", field="limits", column=axis.name, edges=edges)
    return axis.levels[axis.edges.index(level[0]) : axis.edges.index(level[1])]
