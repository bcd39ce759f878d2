"""Censored cells as rows that can be tallied: the detection limit, then the side of it on which the value lies."""

import numpy as np

from denshare.density import Floats

BELOW, EXACT, ABOVE = -1, 0, 1


def with_sides(low: Floats, high: Floats) -> Floats:
    """From the two ends (n, 1) of one column's cells to rows (n, 2). No cell is open at both ends.

    A row's pair depends on that row alone, and a tally reads a missing second column as `EXACT`. So an exact row
    adds the same to every tally whether or not any other row is censored.
    """
    sides = np.select([np.isneginf(low), np.isposinf(high)], [BELOW, ABOVE], EXACT)
    return np.hstack([np.where(sides == BELOW, high, low), sides])
