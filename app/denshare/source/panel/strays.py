"""What is no result of a column: codes for a missing one, and values that lie far from all the others.

A cell's curve is smooth, so it cannot span a gap. Kept in, a few per cent of these would put a limit inside that gap.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from denshare.data.codes import CODE_SCORE, USUAL_CODES, is_zero_far
from denshare.density import Floats
from denshare.density.centiles import Centiles

CLEAR = 4.2
"""In deviations of the noise, which alone reaches it once in 75,000 bins."""

_SEEN_SHARE = 0.7  # of a column's values, in or beside clear bins
_BRIDGED = 3  # bins, from one clear bin of a run to the next
_SIGN = 2.5  # deviations, for which a closer look is worth its cost
# Where a gap starts, and the nearest and furthest that it stops: in the run's own width, and at least in the logarithm.
_GAP_ENDS, _LEAST_GAP_ENDS = np.array([0.25, 1, 2]), np.array([0.1, 0.8, 0.95])
_EMPTY = 0.07  # of what lies beyond a gap


def codes_past(low: float, high: float) -> Floats:
    """Nobody need count them first: if they are not there, leaving them out loses nothing."""
    return USUAL_CODES[(low > USUAL_CODES) | (high < USUAL_CODES)]


def are_far(warped: Floats, pooled: Centiles) -> NDArray[np.bool_]:
    return np.abs(pooled.scores_of(warped, 0)) > CODE_SCORE


def is_zero_a_code(edges: Floats, counts: Floats, noise: float) -> bool:
    """From the values above it, which have `counts` between `edges`."""
    near = np.maximum(counts, 0) * maximum_filter1d(counts > CLEAR * noise, 5)
    quantiles = np.interp(np.array([0.16, 0.5, 0.84]) * near.sum(), np.r_[0, near.cumsum()], edges)
    is_seen = near.sum() > max(_SEEN_SHARE * counts.sum(), 0)
    return bool(is_seen and is_zero_far(*quantiles))


def suspected_gap(edges: Floats, counts: Floats, noise: float, log_unit: float) -> tuple[float, float] | None:
    """Where one may lie above the fullest run of bins, with values beyond it. `counts` are of open bins too."""
    if not len(clear := np.flatnonzero(counts > CLEAR * noise)):
        return None
    main = max(np.split(clear, np.flatnonzero(np.diff(clear) > _BRIDGED) + 1), key=lambda run: counts[run].sum())
    if main[-1] == len(edges) or counts[main].sum() < counts.sum() / 2:
        return None
    end = edges[main[-1]]
    width = end - edges[max(min(main[0] - 1, main[-1] - 2), 0)]
    start, nearest, stop = end + np.maximum(width * _GAP_ENDS, log_unit * _LEAST_GAP_ENDS)
    beyond, starts = counts[main[-1] + 1 :], edges[main[-1] :]
    is_open = starts == edges[-1]  # its values may lie at any distance
    is_sign = np.maximum(beyond, np.convolve(beyond, np.ones(3))[1:-1] / np.sqrt(3)) > _SIGN * noise
    is_sign[-1] |= edges[-1] > end + 2 * (stop - end)  # only values in a far octave make a view so wide
    if not len(signs := np.flatnonzero(is_sign & ((starts > nearest) | is_open))):
        return None
    stop = stop if is_open[signs[0]] else min(stop, starts[signs[0] - 1])
    held = beyond[(starts >= start) & (starts < stop) & ~is_open]
    return (start, stop) if start < stop and held.sum() <= CLEAR * noise * np.sqrt(len(held)) else None


def is_a_gap(within: float, beyond: float, noise: float) -> bool:
    """From the counts of a suspected one. A tail whose values are scattered fills it, however far they reach."""
    return beyond > CLEAR * noise and within < min(_EMPTY * beyond + 1.5 * noise, 2 * _EMPTY * beyond)
