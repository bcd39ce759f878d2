"""Limits as people are shown them. Flags and verifications judge by these, so that neither contradicts a table."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.formats.limits import End, Limits

_SLACK = 1e-12  # relative: a result that was converted to another unit misses its limit by a rounding error


def shown_limits(limits: Limits, step: float | None) -> list[float]:
    """The estimates of its ends."""
    return [rounded(limits, end, step)[0] for end in limits.ends]


def rounded(limits: Limits, end: End, step: float | None) -> list[float]:
    """An end's estimate and the two ends of its range. What lies past a detection limit stays past it."""
    step = step or _third_digit(limits, end)
    values = np.array([end.estimate, end.low, end.high]) / step
    steps = values.round()
    if end.detection_limit is not None:
        limit = round(end.detection_limit / step, 9)
        side = math.copysign(1, end.estimate - end.detection_limit)
        steps += side * ((side * values > side * limit) & (side * steps <= side * limit))
    return [float(f"{value:z.15g}") for value in steps * step]


def figures(limits: Limits, end: End, step: float | None) -> list[str]:
    """The same as text, in which what lies past a detection limit is shown as that."""
    shown = step or _third_digit(limits, end)
    decimals = min(
        len(np.format_float_positional(shown, 9, fractional=False, trim="-").partition(".")[2]),
        2 - math.floor(math.log10(min(shown, 1))),
    )
    texts = [f"{value:z.{decimals}f}" for value in rounded(limits, end, step)]
    if (limit := end.detection_limit) is None:
        return texts
    sign = "<" if end.estimate < limit else ">"
    is_past = [value < limit if sign == "<" else value > limit for value in (end.estimate, end.low, end.high)]
    return [f"{sign}{limit:g}" if past else text for text, past in zip(texts, is_past, strict=True)]


def interval_in_words(limits: Limits, step: float | None) -> str:
    return " to ".join(figures(limits, end, step)[0] for end in limits.ends)


def sides_of(low: Floats, high: Floats, lower: Any, upper: Any) -> list[NDArray[np.bool_]]:
    """Which cells are surely below `lower`, and which surely above `upper`. A limit itself is inside."""
    is_exact = low == high
    return [
        np.where(np.isclose(end, limit, rtol=_SLACK, atol=0), ~is_exact, is_past)
        for end, limit, is_past in ((high, lower, high < lower), (low, upper, low > upper))
    ]


def _third_digit(limits: Limits, end: End) -> float:
    """Of the distance that matters. It stands in for a recording step."""
    scale = limits.ends[-1].estimate - limits.ends[0].estimate or 3 * (end.high - end.low)
    return 10.0 ** min(0, math.floor(math.log10(scale)) - 2) if scale > 0 else 1e-6
