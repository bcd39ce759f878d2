"""Censored cells as rows that can be tallied: the detection limit, then the side of it on which the value lies."""

import numpy as np

from denshare.density import Floats

BELOW, EXACT, ABOVE = -1, 0, 1


def with_sides(low: Floats, high: Floats) -> Floats:
    """From the two ends (n, d) of cells to rows (n, 2 d). No cell is open at both ends.

    A row's sides depend on that row alone, and a tally reads missing sides as `EXACT`. So an exact row
    adds the same to every tally whether or not any other row is censored.
    """
    sides = np.select([np.isneginf(low), np.isposinf(high)], [BELOW, ABOVE], EXACT)
    return np.hstack([np.where(sides == BELOW, high, low), sides])
