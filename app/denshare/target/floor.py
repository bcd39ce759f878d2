"""A bound at zero for the columns in which neither the source nor the target shows a negative value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.density import Density
from denshare.density.robust import median_and_spread
from denshare.formats.model import UsedCenter

_OUT_OF_REACH = 45  # spreads; a model's widest terms are 6 wide
_LEAKED = 0.01  # the most that an older center of rows that are never negative is taken to put below zero
_BESIDE_ZERO = 0.05  # spreads, over which such a center may have smeared rows that are exactly zero


def floored(columns: Sequence[Column], used_center: UsedCenter, rows: Observations) -> list[Column]:
    """The columns, with a low bound of zero where none is declared, no value is negative, and zero is in reach."""
    return [
        replace(column, bounds=(0.0, column.bounds[1])) if _needs_floor(column, at, used_center, rows) else column
        for at, column in enumerate(columns)
    ]


def _needs_floor(column: Column, at: int, used: UsedCenter, rows: Observations) -> bool:
    (low, high), lows, highs = column.bounds, rows.low[:, at], rows.high[:, at]
    is_negative = (highs < 0) | ((lows < 0) & ((highs == 0) | np.isfinite(lows)))
    if low is not None or (high is not None and high <= 0) or is_negative.any():
        return False
    center, position = used.center, used.positions[at]
    shown = center.metadata.nonnegative
    if center.privacy.mechanism == "none" or (shown and not shown[position]):
        return False
    source = Density((used.part.marginal([at]),), center.box.marginal([position]).moved(0, used.factors[at]))
    middle, spread = median_and_spread(source)
    if not shown and source.cdf(-np.maximum(_BESIDE_ZERO * spread, (column.step or 0) / 2))[0] > _LEAKED:
        return False
    values = np.where(np.isfinite(highs), highs, lows)
    is_near = min(middle[0], values.min()) < _OUT_OF_REACH * max(spread[0], values.std())
    return bool(is_near or source.cdf(np.zeros(1))[0] > 0)
