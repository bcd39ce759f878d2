"""Cells that are known only to lie past a detection limit."""

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Ends
from denshare.data.observations import Observations
from denshare.density import Floats


def is_exact(rows: Observations) -> NDArray[np.bool_]:
    return np.asarray((rows.low == rows.high).all(axis=1))


def censored_ends(rows: Observations, step: float | None) -> Floats:
    """Of one column, (c, 2), before rounding: where 5 is recorded for 4.5 to 5.5, "<5" is below 4.5."""
    ends: Floats = np.c_[rows.low[:, 0], rows.high[:, 0]][~is_exact(rows)]
    if step:
        below, above = np.isinf(ends).T
        ends[below, 1] = (np.ceil(ends[below, 1] / step - 1e-9) - 0.5) * step
        ends[above, 0] = (np.floor(ends[above, 0] / step + 1e-9) + 0.5) * step
    return ends


def detection_limits(rows: Observations) -> Ends:
    """The highest value that a cell is below, and the lowest that one is above."""
    below, above = rows.high[np.isneginf(rows.low)], rows.low[np.isposinf(rows.high)]
    return float(below.max()) if below.size else None, float(above.min()) if above.size else None
