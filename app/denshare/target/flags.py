"""Results as they are recorded: how many lie below one, and whether it is below, inside or above its 95% interval."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from denshare.data.groups import NO_GROUP, UNKNOWN_GROUP, Groups
from denshare.data.observations import Observations
from denshare.density import Floats, Indices
from denshare.density.laws import KNOTS, LIMITS
from denshare.formats.answers import NOT_JUDGED, Flag
from denshare.formats.options import TargetData
from denshare.intake import as_sent, converted, observed
from denshare.notices import Notice
from denshare.target.distribution import Distribution
from denshare.target.in_force import InForce
from denshare.target.scale import check_scale
from denshare.target.shown import as_shown, flags_of, shown_limits
from denshare.target.subjects import Given, Subject

if TYPE_CHECKING:
    from denshare.target.panel.model import PanelLaws

Flags = dict[str, list[Flag | None]]

_DOUBTED = {"rejected": "flagged_by_rejected", "repeat": "flagged_by_repeat"}


def recorded_cdf(about: Distribution, x: Floats, step: float) -> Floats:
    """A value is recorded as the nearest step, so all that lies within half a step above one is counted with it."""
    return about.cdf((np.floor(x / step + 1e-9) + 0.5) * step)


def flags_by(model: Subject, data: TargetData) -> Flags:
    """For each row that was given, with None for one that has no result."""
    read = observed(data, [column.name for column in model.described], model.groups, partial=True)
    rows = converted(read, model.described, data.convert)
    check_scale(model, read, data.convert, are_healthy=False)
    places = list(zip((np.cumsum(rows.has_row) - 1).tolist(), rows.has_row.tolist(), strict=True))
    flags = judged(model, rows, {})["flags"]
    return {name: [own[place] if is_read else None for place, is_read in places] for name, own in flags.items()}


def judged(model: Subject, rows: Observations, given: Given) -> dict[str, Any]:
    """The `flags`, why any is `not_judged`, and the `status` of their limits. Rows with no group have the `given`."""
    groups = Groups(()) if rows.groups is None or not model.groups else model.groups
    numbers = np.zeros(len(rows), np.intp) if rows.groups is None else rows.groups
    found: dict[str, Any] = {"flags": {}, "not_judged": {}, "status": {}}
    doubted: dict[str, list[str]] = {status: [] for status in _DOUBTED}
    for at, column in enumerate(rows.columns or ()):
        # The last two places are for the rows in no group, whose numbers are negative.
        limits, statuses, reasons = (
            np.full((len(groups) + 2, 2), np.nan),
            np.full(len(groups) + 2, None),
            _reasons(groups),
        )
        for line in model.intervals(0.95, 0.9, None, [column.name], given):
            own = groups.within(line.group)
            limits[own], statuses[own] = shown_limits(line, line.resolution), None if line.withheld else line.status
            reasons[own] = str(Notice.of("unjudged_withheld" if line.withheld else "unjudged_either_side"))
        of_rows = limits[numbers]
        if rows.ages is not None and (panel := _with_curves(model)):
            known = ~np.isnan(of_rows[:, 0])
            of_rows[known] = _on_the_curve(panel, column.name, numbers[known], rows.ages[known])
        flags = flags_of(rows.low[:, at], rows.high[:, at], of_rows, column.bounds)
        is_flagged, is_open = ~np.isnan(rows.low[:, at]), flags == NOT_JUDGED
        found["flags"][column.name] = flags.tolist()
        found["status"][column.name] = np.where(is_flagged, statuses[numbers], np.array(None)).tolist()
        if is_open.any():
            found["not_judged"][column.name] = np.where(is_open, reasons[numbers], np.array(None)).tolist()
        for status in doubted.keys() & set(statuses[np.unique(numbers[is_flagged])]):
            doubted[status].append(column.name)
    told = [Notice.of(_DOUBTED[status], columns=names) for status, names in doubted.items() if names]
    return found | {"notices": model.notices + told}


def scored_together(about: Distribution, rows: Observations) -> dict[str, Any]:
    """A score's figures. A censored cell is scored at its limit, and a row that lacks a value has none."""
    is_whole = ~np.isnan(rows.values).any(axis=1)
    p_values, tops, percentile = np.full(len(rows), None), np.full(len(rows), "", dtype=object), None
    if is_whole.any():
        p_values[is_whole], tops[is_whole], percentile = about.score(rows.values[is_whole])
    return {
        "x": as_sent(rows.values) if is_whole.all() else rows.as_cells(),
        "p_value": p_values.tolist(),
        "top_column": tops.tolist(),
        "percentile": None if percentile is None else percentile.tolist(),
    }


def scored_by_group(panel: "PanelLaws", rows: Observations, flags: Flags) -> dict[str, Any]:
    """A score's figures. A row's p-value is that of its farthest result, allowing for how many were judged."""
    assert rows.groups is not None
    tails, names = np.full(rows.low.shape, np.nan), rows.names or []
    members = {group: np.flatnonzero(rows.groups == group) for group in np.unique(rows.groups).tolist() if group >= 0}
    for at, name in enumerate(names):
        is_judged = ~np.isnan(rows.low[:, at]) & (np.array(flags[name], dtype=object) != NOT_JUDGED)
        low, high = rows.low[:, at], rows.high[:, at]
        if rows.ages is not None:
            low, high = (panel.curve(name).at_step(ends, rows.groups.clip(0), rows.ages) for ends in (low, high))
        for group, own in members.items():
            own = own[is_judged[own]]
            tails[own, at] = panel.tails(name, group, low[own], high[own])
    counts, tails = np.sum(~np.isnan(tails), axis=1), np.nan_to_num(tails, nan=np.inf)
    p_values = 1 - (1 - np.minimum(2 * tails.min(axis=1), 1)) ** counts
    return {
        "x": rows.as_cells(),
        "p_value": np.where(counts, p_values, np.array(None)).tolist(),
        "top_column": np.where(counts, np.array(names)[tails.argmin(axis=1)], "").tolist(),
        "percentile": None,
    }


def _with_curves(model: Subject) -> "PanelLaws | None":
    """Approved lines stand in for the curves."""
    return None if isinstance(model, InForce) else cast("PanelLaws", getattr(model, "model", model))


def _on_the_curve(panel: "PanelLaws", column: str, groups: Indices, ages: Floats) -> Floats:
    curve = panel.curve(column)
    limits, laws = curve.values_at(KNOTS[LIMITS], groups, ages), curve.laws
    return as_shown(limits, laws.column.step, laws.detection_limits, laws.estimate.atoms)


def _reasons(groups: Groups) -> NDArray[np.object_]:
    """For each group that has no line, and at the numbers that stand for no group."""
    reasons = np.full(len(groups) + 2, str(Notice.of("unjudged_not_approved")), dtype=object)
    covered = " and ".join(f"{axis.name} {axis.in_words}" for axis in groups.axes)
    reasons[NO_GROUP] = str(Notice.of("unjudged_no_group", covered=covered))
    reasons[UNKNOWN_GROUP] = str(Notice.of("unjudged_group_unknown", names=" and ".join(groups.names)))
    return reasons
