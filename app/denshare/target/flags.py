"""Results as they are recorded: how many lie below one, and whether it is below, inside or above its 95% interval."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column, positions_of
from denshare.data.groups import NO_GROUP, UNKNOWN_GROUP, Groups
from denshare.data.observations import Observations
from denshare.density import Floats
from denshare.formats.answers import NOT_JUDGED, Flag
from denshare.formats.options import TargetData
from denshare.intake import as_sent, converted, observed
from denshare.notices import Notice
from denshare.target.distribution import Distribution
from denshare.target.scale import check_scale
from denshare.target.shown import shown_limits, sides_of
from denshare.target.subjects import Subject

if TYPE_CHECKING:
    from denshare.target.panel.model import PanelLaws

Flags = dict[str, list[Flag | None]]
_Texts = NDArray[np.object_]


def recorded_cdf(about: Distribution, x: Floats, step: float) -> Floats:
    """A value is recorded as the nearest step, so all that lies within half a step above one is counted with it."""
    return about.cdf((np.floor(x / step + 1e-9) + 0.5) * step)


def rows_to_flag(model: Subject, data: TargetData, groups: Groups | None) -> Observations:
    """Every row that has a result, in the model's units."""
    rows = observed(data, [column.name for column in model.described], groups, partial=True)
    ready = converted(rows, model.described, data.convert)
    check_scale(model, rows, data.convert, are_healthy=False)
    return ready


def for_every_row(flags: Flags, rows: Observations) -> Flags:
    """With None for the rows that were given and are not among `rows`."""
    places = list(zip((np.cumsum(rows.has_row) - 1).tolist(), rows.has_row.tolist(), strict=True))
    return {name: [own[place] if is_read else None for place, is_read in places] for name, own in flags.items()}


def judged(about: Distribution, rows: Observations) -> dict[str, Any]:
    """The `flags` of rows that all have one law, and why any is `not_judged`."""
    flags = {}
    for at, column in enumerate(rows.columns or ()):
        limits = np.array([shown_limits(about.marginal(column.name).interval(), column.step)])
        flags[column.name] = _flags(rows.low[:, at], rows.high[:, at], limits, column)
    return _with_reasons(flags, dict.fromkeys(flags, str(Notice.of("unjudged_either_side"))))


def scored_together(about: Distribution, rows: Observations) -> dict[str, Any]:
    """The fields of a score. A censored cell is scored at its limit, and a row that lacks a value has only flags."""
    points = np.where(np.isinf(rows.low), rows.high, rows.low)
    is_whole = ~np.isnan(points).any(axis=1)
    p_values, tops, percentile = np.full(len(rows), None), np.full(len(rows), "", dtype=object), None
    if is_whole.any():
        p_values[is_whole], tops[is_whole], percentile = about.score(points[is_whole])
    return {
        "x": as_sent(points) if is_whole.all() else rows.as_cells(),
        "p_value": p_values.tolist(),
        "top_column": tops.tolist(),
        "percentile": None if percentile is None else percentile.tolist(),
        **judged(about, rows),
    }


def scored_by_group(panel: "PanelLaws", rows: Observations) -> dict[str, Any]:
    """The fields of a score. A row's p-value is that of its farthest result, allowing for how many were judged."""
    assert rows.groups is not None
    tails, flags, reasons, names = np.full(rows.low.shape, np.nan), {}, {}, rows.names or []
    for at, position in enumerate(positions_of(names, panel.columns)):
        laws, name = panel.laws[position], panel.columns[position]
        low, high, half = rows.low[:, at], rows.high[:, at], (laws.column.step or 0) / 2
        limits, lines = np.full((len(rows), 2), np.nan), panel.intervals(columns=[name])
        for group in laws.places.keys() & np.unique(rows.groups).tolist():
            own, place = (rows.groups == group) & ~np.isnan(low), laws.places[group]
            above = 1 - laws.shares_below(np.nextafter(low[own] - half, -np.inf), place)
            tails[own, at] = np.minimum(laws.shares_below(high[own] + half, place), above)
            limits[own] = shown_limits(lines[group], laws.column.step)
        flags[name] = _flags(low, high, limits, laws.column)
        tails[flags[name] == NOT_JUDGED, at] = np.nan
        reasons[name] = _reasons(panel.groups)[np.where(rows.groups < 0, rows.groups, np.isnan(limits[:, 0]))]
    counts, tails = np.sum(~np.isnan(tails), axis=1), np.nan_to_num(tails, nan=np.inf)
    p_values = 1 - (1 - np.minimum(2 * tails.min(axis=1), 1)) ** counts
    return {
        "x": rows.as_cells(),
        "p_value": np.where(counts, p_values, np.array(None)).tolist(),
        "top_column": np.where(counts, np.array(names)[tails.argmin(axis=1)], "").tolist(),
        "percentile": None,
        **_with_reasons(flags, reasons),
    }


def _reasons(groups: Groups) -> _Texts:
    """At 0 for a cell with limits, at 1 for a withheld one, and at the numbers that stand for no group."""
    reasons = np.empty(4, dtype=object)
    reasons[:2] = str(Notice.of("unjudged_either_side")), str(Notice.of("unjudged_withheld"))
    covered = " and ".join(f"{axis.name} {axis.in_words}" for axis in groups.axes)
    reasons[NO_GROUP] = str(Notice.of("unjudged_no_group", covered=covered))
    reasons[UNKNOWN_GROUP] = str(Notice.of("unjudged_group_unknown", names=" and ".join(groups.names)))
    return reasons


def _with_reasons(flags: dict[str, _Texts], reasons: dict[str, Any]) -> dict[str, Any]:
    unjudged = {name: mask for name, own in flags.items() if (mask := own == NOT_JUDGED).any()}
    return {
        "flags": {name: own.tolist() for name, own in flags.items()},
        "not_judged": {name: np.where(mask, reasons[name], np.array(None)).tolist() for name, mask in unjudged.items()},
    }


def _flags(low: Floats, high: Floats, limits: Floats, column: Column) -> _Texts:
    """For cells from `low` to `high`, by `limits` (n, 2).

    >>> _flags(*np.array([[3, 4, 9, -np.inf, -np.inf], [3, 4, 9, 4, 5]]), np.array([[4, 8]]), Column("")).tolist()
    ['L', '', 'H', 'L', '?']
    """
    (lower, upper), (least, most) = limits.T, column.bounds
    # Where a limit is the column's bound, nothing lies past it.
    is_within = (np.maximum(low, -np.inf if least is None else least) >= lower) & (
        np.minimum(high, np.inf if most is None else most) <= upper
    )
    is_inside = is_within | ((low == high) & ~np.isnan(lower))
    kinds = [np.isnan(low), *sides_of(low, high, lower, upper), is_inside]
    return np.asarray(np.array([None, "L", "H", "", NOT_JUDGED])[np.select(kinds, [0, 1, 2, 3], 4)])
