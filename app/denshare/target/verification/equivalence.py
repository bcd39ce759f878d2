"""Verification on routine results: their healthy part's limits must be equivalent to those that are tested.

That part is found as an adaptation finds it. Its center is the model, or else some bells through an insert's limits.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.data.observations import Observations
from denshare.density import Box, Floats, Indices, Warp
from denshare.density.laws import KNOTS, LIMITS
from denshare.formats.verification import Misfit
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.expectation import Expectation
from denshare.target.fit import ColumnFit, Measured
from denshare.target.posterior import REFERENCE_LIMITS
from denshare.target.subjects import Subject
from denshare.target.verification.cells import Cell

_CONFIDENCE = 0.8  # as reflimR's
_WIDEST = 1 / 8  # of the interval, which is half a deviation; Haeckel's formula would allow sodium nearly one
_SCORES = np.linspace(-4, 4, 41)
_OF_A_MODEL, _OF_A_BELL = 0.1, 0.2  # standard errors, in scores
_BENDS = (1 / 50, 1 / 3)  # scales of a warp, over the upper limit: near to a logarithm, and near to a square root


def equivalence_limits(limits: Floats, step: float | None) -> Floats:
    """Around each of the two limits, (2, 2). By Haeckel and others (2016), from the interval's own variation.

    Half of the recording `step` is added, since the limits were rounded to it.

    >>> equivalence_limits(np.array([10.0, 50]), None).round(1).tolist()
    [[9.0, 11.0], [46.3, 53.7]]
    """
    lower, upper = limits
    margins = np.full(2, _WIDEST * (upper - lower))
    if lower > 0:
        permissible = math.sqrt(max(100 * math.sqrt(math.expm1(min(math.log(upper / lower) / 3.92, 5) ** 2)) - 0.25, 0))
        margins = np.minimum(margins, 1.28 * permissible / 100 * (0.8 * limits + 0.2 * math.sqrt(lower * upper)))
    return np.asarray(limits[:, None] + (margins + (step or 0) / 2)[:, None] * [-1, 1])


def measured_by(
    model: Subject | None, column: Column, cells: Sequence[Cell], places: Sequence[Indices], rows: Observations
) -> tuple[list[Measured], Floats]:
    """The results at each cell's `places` beside each center, and how many of them each law has: (cells, laws)."""
    at, used = (rows.names or []).index(column.name), np.concatenate(places)
    owners = np.repeat(np.arange(len(cells)), list(map(len, places)))
    low, high = rows.low[used, at], rows.high[used, at]
    assert rows.groups is not None
    quantiles = model.quantiles(column.name, ndtr(_SCORES))[: len(model.groups or Groups(()))] if model else None
    if quantiles is not None and not np.isnan(quantiles[rows.groups[used]]).any():
        groups, laws = np.unique(rows.groups[used], return_inverse=True)
        centers = [_of_quantiles(quantiles[groups])]
    else:
        laws, ends = (
            owners,
            [_closed(cell.limits, rows.values[own, at]) for cell, own in zip(cells, places, strict=True)],
        )
        centers = _bells(np.array(ends))
    centers = [_as_wide_as(own, rows.values[used, at], laws) for own in centers]
    counts = np.zeros((len(cells), len(centers[0])))
    np.add.at(counts, (owners, laws), 1)
    box = Box.from_ends([column.bounds])
    bounds = min(float(box.low[0]), float(high.min())), max(float(box.high[0]), float(low.max()))
    may_be_ill = None if rows.may_be_ill is None else rows.may_be_ill[used]
    return [Measured(own, low, high, laws, column.step, bounds, may_be_ill=may_be_ill) for own in centers], counts


def judged(measured: Sequence[Measured], counts: Floats, cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """The fields of each cell's result. There are none where the results cannot decide."""
    fit = ColumnFit.of(measured, Expectation.open_minded())
    if not (healthy := fit.healthy_part) or not healthy.distinct:
        return [{}] * len(cells)
    found, fields = fit.estimate(fit.trust), list[dict[str, Any]]()
    for cell, own in zip(cells, counts, strict=True):
        law = found.pooled(own)
        ranges = np.array([law.ranges(share, _CONFIDENCE)[0] for share in REFERENCE_LIMITS])
        is_given = np.isfinite(cell.limits)
        allowed = equivalence_limits(np.sort(np.where(is_given, cell.limits, ranges[:, 0])), measured[0].step)
        sides = (1 * (ranges[:, 1] > allowed[:, 1]) - (ranges[:, 2] < allowed[:, 0])) * is_given
        is_far = np.abs(ranges[:, 0] - allowed.mean(axis=1)) > np.ptp(allowed, axis=1)
        if (is_far & is_given).any() and not sides.any():  # neither shown to be equivalent, nor shown not to be
            fields.append({})
            continue
        fields.append(
            {
                "estimated": ranges[:, 0].tolist(),
                "equivalent": [ends.tolist() if given else None for ends, given in zip(allowed, is_given, strict=True)],
                "misfit": _misfit(*sides.tolist()),
            }
        )
    return fields


def _misfit(lower: int, upper: int) -> Misfit | None:
    """From the side of each limit on which the results put it."""
    if lower == upper:
        return "too_low" if lower > 0 else "too_high" if lower else None
    return "too_narrow" if upper > lower else "too_wide"


def _as_wide_as(center: Estimate, values: Floats, laws: Indices) -> Estimate:
    """Under a center that is too narrow, healthy people would pass for ill, and bear its limits out."""
    warp, (first, median, third) = center.warp, center.laws.at(ndtri([0.25, 0.5, 0.75])).T
    if len(center.atoms) or (first >= third).any():
        return center
    offsets = (warp.forward(values) - median[laws]) / (third - first)[laws]
    factor = max(float(np.ptp(np.quantile(offsets, [0.25, 0.75]))) / priors.BY_ILLNESS, 1)
    lines = zip(center.quantiles, median, strict=True)
    return replace(center, quantiles=[warp.inverse(at + factor * (warp.forward(own) - at)) for own, at in lines])


def _of_quantiles(quantiles: Floats) -> Estimate:
    middle = float(np.median(quantiles))
    warp = Warp(0, max(float(quantiles[:, 10].min()), middle / 100) / 4) if quantiles.min() >= 0 < middle else Warp()
    return Estimate(
        list(quantiles), [_SCORES] * len(quantiles), warp, np.full((len(quantiles), len(KNOTS)), _OF_A_MODEL)
    )


def _closed(limits: Floats, values: Floats) -> Floats:
    """An open limit, or one at 0 under positive results, stands about where the results would put it."""
    own = np.quantile(values, [0.03, 0.93])
    ends = np.where(np.isfinite(limits) & ((limits != 0) | (own <= 0)), limits, own)
    return np.asarray(ends if ends[0] < ends[1] else ends.max() - np.array([0.5, 0]) * (abs(ends.max()) or 1))


def _bells(limits: Floats) -> list[Estimate]:
    warps = [Warp(0, bend * float(np.median(limits[:, 1]))) for bend in _BENDS] if limits.min() > 0 else []
    scores, errors = [KNOTS[LIMITS]] * len(limits), np.full((len(limits), len(KNOTS)), _OF_A_BELL)
    return [Estimate(list(limits), scores, warp, errors) for warp in [*warps, Warp()]]
