"""Results as they are recorded: how many lie below one, and whether it is below, inside or above its 95% interval."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from denshare.data.columns import positions_of
from denshare.data.observations import Observations
from denshare.density import Floats
from denshare.formats.answers import Flag
from denshare.target.distribution import Distribution
from denshare.target.shown import shown_limits, sides_of

if TYPE_CHECKING:
    from denshare.target.panel.model import PanelLaws

Flags = dict[str, list[Flag | None]]


def recorded_cdf(about: Distribution, x: Floats, step: float) -> Floats:
    """A value is recorded as the nearest step, so all that lies within half a step above one is counted with it."""
    return about.cdf((np.floor(x / step + 1e-9) + 0.5) * step)


def flags_in(about: Distribution, low: Floats, high: Floats, steps: Sequence[float | None]) -> Flags:
    """For cells from `low` to `high`, each (n, d)."""
    return {
        name: _flags(low[:, at], high[:, at], np.array([shown_limits(about.marginal(name).interval(), steps[at])]))
        for at, name in enumerate(about.columns)
    }


def scored_by_group(panel: "PanelLaws", rows: Observations) -> dict[str, Any]:
    """The fields of a score. A row's p-value is that of its farthest result, allowing for how many it has."""
    assert rows.groups is not None
    tails, flags, names = np.full(rows.low.shape, np.nan), {}, rows.names or []
    for at, position in enumerate(positions_of(names, panel.columns)):
        laws = panel.laws[position]
        low, high, half = rows.low[:, at], rows.high[:, at], (laws.column.step or 0) / 2
        limits = np.full((len(panel.groups), 2), np.nan)
        lines = panel.intervals(columns=[laws.column.name])
        for group in laws.places.keys() & np.unique(rows.groups).tolist():
            own, place = (rows.groups == group) & ~np.isnan(low), laws.places[group]
            above = 1 - laws.shares_below(np.nextafter(low[own] - half, -np.inf), place)
            tails[own, at] = np.minimum(laws.shares_below(high[own] + half, place), above)
            limits[group] = shown_limits(lines[group], laws.column.step)
        flags[laws.column.name] = _flags(low, high, limits[rows.groups])
    counts, tails = np.sum(~np.isnan(tails), axis=1), np.nan_to_num(tails, nan=1)
    return {
        "x": rows.as_cells(),
        "p_value": np.where(counts, 1 - (1 - np.minimum(2 * tails.min(axis=1), 1)) ** counts, 1).tolist(),
        "top_column": np.where(counts, np.array(names)[tails.argmin(axis=1)], "").tolist(),
        "percentile": None,
        "flags": flags,
    }


def _flags(low: Floats, high: Floats, limits: Floats) -> list[Flag | None]:
    """For cells from `low` to `high`, by `limits` (n, 2).

    >>> _flags(*np.array([[3, 4, 9, -np.inf, -np.inf], [3, 4, 9, 4, 5]]), np.array([[4, 8]]))
    ['L', '', 'H', 'L', None]
    """
    (lower, upper), is_exact = limits.T, low == high
    sides = sides_of(low, high, lower, upper)
    flags: list[Flag | None] = ["L", "H", "", None]
    return [flags[at] for at in np.select([*sides, is_exact & ~np.isnan(lower)], [0, 1, 2], 3).tolist()]
