"""Results as they are recorded: how many lie below one, and whether it is below, inside or above its 95% interval."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from denshare.data.columns import positions_of
from denshare.data.observations import Observations
from denshare.density import Floats
from denshare.formats.answers import Flag
from denshare.formats.limits import End, Limits
from denshare.target.distribution import Distribution
from denshare.target.posterior import REFERENCE_LIMITS

if TYPE_CHECKING:
    from denshare.target.panel.model import PanelLaws

Flags = dict[str, list[Flag | None]]


def recorded_cdf(about: Distribution, x: Floats, step: float) -> Floats:
    """A value is recorded as the nearest step, so all that lies within half a step above one is counted with it."""
    return about.cdf((np.floor(x / step + 1e-9) + 0.5) * step)


def flags_in(about: Distribution, points: Floats, steps: Sequence[float | None]) -> Flags:
    return {
        name: _flags(values, values, about.marginal(name).ppf(REFERENCE_LIMITS)[None], step)
        for name, values, step in zip(about.columns, points.T, steps, strict=True)
    }


def scored_by_group(panel: "PanelLaws", rows: Observations) -> dict[str, Any]:
    """The fields of a score. A row's p-value is that of its farthest result, allowing for how many it has."""
    assert rows.groups is not None
    tails, flags, names = np.full(rows.low.shape, np.nan), {}, rows.names or []
    for at, position in enumerate(positions_of(names, panel.columns)):
        laws = panel.laws[position]
        low, high, half = rows.low[:, at], rows.high[:, at], (laws.column.step or 0) / 2
        limits = np.full((len(panel.groups), 2), np.nan)
        for group, place in laws.places.items():
            own = (rows.groups == group) & ~np.isnan(low)
            above = 1 - laws.shares_below(np.nextafter(low[own] - half, -np.inf), place)
            tails[own, at] = np.minimum(laws.shares_below(high[own] + half, place), above)
        if laws.places:
            limits[list(laws.places)] = laws.values_at(ndtri(REFERENCE_LIMITS))
        flags[laws.column.name] = _flags(low, high, limits[rows.groups], laws.column.step)
    counts, tails = np.sum(~np.isnan(tails), axis=1), np.nan_to_num(tails, nan=1)
    return {
        "x": rows.as_cells(),
        "p_value": np.where(counts, 1 - (1 - np.minimum(2 * tails.min(axis=1), 1)) ** counts, 1).tolist(),
        "top_column": np.where(counts, np.array(names)[tails.argmin(axis=1)], "").tolist(),
        "percentile": None,
        "flags": flags,
    }


def as_recorded(values: Any, step: float | None) -> Any:
    return np.round(np.round(values / step) * step, 12) if step and step > 1e-9 else values


def shown_step(limits: Limits, end: End, step: float | None) -> float:
    """To which a limit is rounded for people: the recording step, or else the third digit of what matters."""
    scale = limits.ends[-1].estimate - limits.ends[0].estimate or 3 * (end.high - end.low)
    return step or (10.0 ** min(0, math.floor(math.log10(scale)) - 2) if scale > 0 else 1e-6)


def as_shown(limits: Limits, end: End, step: float | None) -> float:
    return float(as_recorded(end.estimate, shown_step(limits, end, step)))


def sides_of(low: Floats, high: Floats, lower: Any, upper: Any) -> list[NDArray[np.bool_]]:
    """Which cells are surely below `lower`, and which surely above `upper`. A limit itself is inside."""
    is_exact = low == high
    return [np.where(is_exact, high < lower, high <= lower), np.where(is_exact, low > upper, low >= upper)]


def _flags(low: Floats, high: Floats, limits: Floats, step: float | None) -> list[Flag | None]:
    """For cells from `low` to `high`, by `limits` (n, 2) as people are shown them.

    >>> _flags(*np.array([[3, 4, 9, -np.inf, -np.inf], [3, 4, 9, 4, 5]]), np.array([[4.2, 8.1]]), step=1)
    ['L', '', 'H', 'L', None]
    """
    (lower, upper), is_exact = as_recorded(limits, step).T, low == high
    sides = sides_of(low, high, lower, upper)
    flags: list[Flag | None] = ["L", "H", "", None]
    return [flags[at] for at in np.select([*sides, is_exact & ~np.isnan(lower)], [0, 1, 2], 3).tolist()]
