"""Limits as people are shown them. Flags and verifications judge by these, so that neither contradicts a table."""

import math

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Ends
from denshare.density import Floats
from denshare.formats.answers import NOT_JUDGED
from denshare.formats.limits import CellLimits, End, Limits

_SLACK = 1e-12  # relative: a result that was converted to another unit misses its limit by a rounding error


def shown_limits(limits: Limits, step: float | None) -> list[float]:
    """Its two estimates, or NaN if it has none. An end is open if it is missing, or lies where nothing is detected."""
    if not limits.ends:
        return [math.nan] * 2
    return [
        side * math.inf
        if not end or side * (end.estimate - (end.detection_limit or 0)) * end.censored > 0
        else rounded(limits, end, step)[0]
        for side, end in ((-1, limits.lower), (1, limits.upper))
    ]


def as_shown(limits: Floats, step: float | None, detection_limits: Ends, atoms: Floats) -> Floats:
    """The same for many intervals, (n, 2)."""
    steps = step or 10 ** np.minimum(np.floor(np.log10(np.ptp(limits, axis=1, keepdims=True) + 1e-6)) - 2, 0)
    is_open = np.array([-1, 1]) * (limits - np.array(detection_limits, dtype=float)) > 0
    is_atom = np.isclose(limits[..., None], atoms, rtol=_SLACK, atol=0).any(axis=-1) & (not step)
    return np.where(is_open, [-np.inf, np.inf], _whole(limits / steps, np.array([-1, 1]) * is_atom) * steps)


def rounded(limits: Limits, end: End, step: float | None) -> list[float]:
    """An end's estimate and the two ends of its range. What lies past a detection limit stays past it."""
    side, outer = (-1, end.low) if end is limits.lower else (1, end.high)
    is_atom = not step and outer == end.estimate
    step = step or _third_digit(limits, end)
    values = np.array([end.estimate, end.low, end.high]) / step
    steps = _whole(values, side * is_atom * (values == values[0]))
    if end.detection_limit is not None:
        limit = round(end.detection_limit / step, 9)
        past = math.copysign(1, end.estimate - end.detection_limit)
        steps += past * ((past * values > past * limit) & (past * steps <= past * limit))
    return [float(f"{value:z.15g}") for value in steps * step]


def figures(limits: Limits, end: End, step: float | None) -> list[str]:
    """The same as text, in which what lies past a detection limit is shown as that."""
    decimals = decimals_of(step or _third_digit(limits, end))
    texts = [f"{value:z.{decimals}f}" for value in rounded(limits, end, step)]
    if (limit := end.detection_limit) is None:
        return texts
    sign = "<" if end.estimate < limit else ">"
    is_past = [value < limit if sign == "<" else value > limit for value in (end.estimate, end.low, end.high)]
    return [f"{sign}{limit:g}" if past else text for text, past in zip(texts, is_past, strict=True)]


def decimals_of(step: float) -> int:
    exact = len(np.format_float_positional(step, 9, fractional=False, trim="-").partition(".")[2])
    return min(exact, 2 - math.floor(math.log10(min(step, 1))))


def interval_in_words(limits: Limits, step: float | None) -> str:
    lower, upper = (end and figures(limits, end, step)[0] for end in (limits.lower, limits.upper))
    return f"{lower} to {upper}" if lower and upper else f"from {lower}" if lower else f"up to {upper}" if upper else ""


def exactly(line: CellLimits, lower: float | None, upper: float | None) -> CellLimits:
    """With limits that someone chose. They have no range, and are shown with all of their digits."""
    ends = [None if end is None else End(estimate=end, low=end, high=end) for end in (lower, upper)]
    texts = [np.format_float_positional(end.estimate, 12, fractional=False) for end in ends if end]
    step = 10.0 ** -max(len(text.partition(".")[2]) for text in texts)
    if line.resolution and all(abs(math.remainder(end.estimate / line.resolution, 1)) < 1e-9 for end in ends if end):
        step = line.resolution
    return line.model_copy(update={"lower": ends[0], "upper": ends[1], "resolution": step, "withheld": False})


def flags_of(low: Floats, high: Floats, limits: Floats, bounds: Ends = (None, None)) -> NDArray[np.object_]:
    """For cells from `low` to `high`, by `limits` (n, 2). A limit itself is inside.

    >>> flags_of(*np.array([[3, 4, 9, -np.inf, -np.inf], [3, 4, 9, 4, 5]]), np.array([[4, 8]])).tolist()
    ['L', '', 'H', 'L', '?']
    """
    (lower, upper), (least, most), is_exact = limits.T, bounds, low == high
    below, above = (
        np.where(np.isclose(end, limit, rtol=_SLACK, atol=0), ~is_exact, is_past)
        for end, limit, is_past in ((high, lower, high < lower), (low, upper, low > upper))
    )
    # Where a limit is the column's bound, nothing lies past it.
    is_within = (np.maximum(low, -np.inf if least is None else least) >= lower) & (
        np.minimum(high, np.inf if most is None else most) <= upper
    )
    kinds = [np.isnan(low), below, above, is_within | (is_exact & ~np.isnan(lower))]
    return np.asarray(np.array([None, "L", "H", "", NOT_JUDGED])[np.select(kinds, [0, 1, 2, 3], 4)])


def _whole(steps: Floats, sides: NDArray[np.integer]) -> Floats:
    """The nearest, but outward on a side of -1 or 1: results at a floor must stay inside a limit that lies on it."""
    return np.where(sides, sides * np.ceil(sides * steps - _SLACK * np.abs(steps) / 2), steps.round())


def _third_digit(limits: Limits, end: End) -> float:
    """Of the distance that matters. It stands in for a recording step."""
    scale = limits.ends[-1].estimate - limits.ends[0].estimate or 3 * (end.high - end.low)
    return 10.0 ** min(0, math.floor(math.log10(scale)) - 2) if scale > 0 else 1e-6
