"""The refusal of a whole column that is in another unit than it is taken to be. Only published quantiles judge it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from denshare.data.columns import Column, conversions, matches_of, per_column
from denshare.data.observations import Observations
from denshare.data.units import factor_between
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.notices import Notice
from denshare.target.subjects import Subject

_SHARES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
_NEARLY_ALL = 0.8  # lie past one limit
_LEAST_FACTOR = 1.55  # haemoglobin's 1.61, from mmol/L to g/dL, is the least in common use
_PAST_ANY_METHOD = 8.0  # two assays in one unit may differ severalfold
_PAST_CHANCE = 50.0  # illness does not land this far off just where a reversed factor would
_FEWEST, _FEWEST_PATIENTS = 3, 10  # fewer may all be ill alike
_NEAR, _ROUGHLY = 1.3, 2.0  # within which an estimated factor is a given one


def check_scale(subject: Subject, rows: Observations, convert: Any, *, are_healthy: bool) -> None:
    """`rows` are in the sender's own units."""
    if found := list(misfits(subject, rows, convert, are_healthy=are_healthy)):
        raise InvalidInput.of(found)


def misfits(subject: Subject, rows: Observations, convert: Any, *, are_healthy: bool) -> Iterator[Notice]:
    """A notice for each such column."""
    described = subject.described
    own, names = rows.columns or [Column(column.name) for column in described], [column.name for column in described]
    # Of several panels, one may lack a column.
    places = [matches_of(column.name, names) for column in own] if rows.names else [[at] for at in range(len(own))]
    known = [described[found[0]] if found else column for found, column in zip(places, own, strict=True)]
    given = per_column(convert, [column.name for column in known], "convert")
    groups = np.zeros(len(rows), dtype=np.intp) if rows.groups is None else rows.groups
    for at, factor in enumerate(conversions(known, own, convert)):
        values = rows.values[:, at]
        is_used = ~np.isnan(values) & (groups >= 0)
        if not places[at] or np.count_nonzero(is_used) < _FEWEST:
            continue
        quantiles = subject.quantiles(known[at].name, _SHARES)[groups[is_used]]
        is_released = ~np.isnan(quantiles[:, 0])
        if off := _factor_off(values[is_used][is_released] / factor, quantiles[is_released]):
            units = known[at].unit, own[at].unit
            yield from _refusal(known[at].name, units, given.get(at), off, int(is_released.sum()), are_healthy)


def _factor_off(values: Floats, quantiles: Floats) -> float | None:
    """The one factor that takes the population to `values`, if nearly all lie past a limit and there is such a factor.

    Illness and an unrelated population move the median too, but they seldom stretch the spread by just as much.
    """
    lower, first, median, third, upper = quantiles.T
    if len(values) < _FEWEST or not ((first > 0) & (third > first)).all():
        return None
    if max(np.mean(values < lower), np.mean(values > upper)) < _NEARLY_ALL:
        return None
    if (factor := float(np.median(values / median))) <= 0 or not _is_past(factor, _LEAST_FACTOR):
        return None
    quartiles = np.quantile((values / factor - median) / (third - first), [0.25, 0.75], method="normal_unbiased")
    error = 1.2 / np.sqrt(len(values))  # the standard error of a quartile range's logarithm
    slack = np.clip(abs(np.log(factor)) / 2, 2 * error, np.log(2) + 2.5 * error)
    return None if _is_past(float(np.ptp(quartiles)), np.exp(slack)) else factor


def _refusal(
    name: str, units: tuple[str | None, str | None], given: float | None, off: float, count: int, are_healthy: bool
) -> list[Notice]:
    """What the sender has said of the unit settles how much it takes to doubt it."""
    theirs, yours = units
    implied = factor_between(theirs, yours) if theirs and yours else 1.0
    told: dict[str, Any] = {"column": name, "name": name, "theirs": theirs or "the one expected"}
    are_enough, is_past_doubt = are_healthy or count >= _FEWEST_PATIENTS, _is_past(off, _PAST_ANY_METHOD)
    is_stated = bool(theirs and yours)
    if given is None:
        if is_past_doubt and are_healthy if is_stated else are_enough:
            return [Notice.of("seems_in_other_unit", count=count, likely=off, implied=implied, **told)]
    elif not implied or _is_past(given / implied, 1.01):
        told |= {"field": "convert", "given": given, "likely": off * given}
        is_no_illness = are_healthy or _is_past(off, _PAST_CHANCE)
        if not _is_past(off * given**2, _ROUGHLY if is_no_illness else _NEAR) and (are_enough or is_no_illness):
            return [Notice.of("factor_reversed", inverse=1 / given, **told)]
        is_needless = not _is_past(off * given, _NEAR) and (are_healthy or (are_enough and not is_stated))
        if is_needless or (is_past_doubt and are_healthy):
            return [Notice.of("factor_misfits", **told)]
    return []


def _is_past(ratio: float, bound: float) -> bool:
    return not 1 / bound < ratio < bound
