"""Numbers that exports put in place of a missing result."""

import numpy as np

from denshare.density import Floats

USUAL_CODES = np.array([-9999, -999, -99, -9, -8, -7, -1, 99, 999, 999.9, 8888, 9999, 99999])
CODES_AND_ZERO = np.r_[0, USUAL_CODES]
CODE_SCORE = 2.9
"""Nearer to the middle of its column than this, such a number may be a result, or a ceiling for results."""
JUDGED_SCORES = np.array([-CODE_SCORE, -1, 0, 1, CODE_SCORE])

_ZERO_SPREADS = 3.5


def is_zero_far(low: Floats, middle: Floats, high: Floats) -> bool:
    """From the values at the scores -1, 0 and 1. If it is not, zeros may be results below detection."""
    return bool(np.all(middle > _ZERO_SPREADS * np.maximum(middle - low, high - middle)))


def far_codes(values: Floats, quantiles: Floats) -> Floats:
    """Those of `values` that are zero or a usual code, far from each law. `quantiles` are at `JUDGED_SCORES`."""
    codes, (lowest, low, middle, high, highest) = np.intersect1d(values, CODES_AND_ZERO), quantiles.T
    is_far = (codes < lowest.min()) | (codes > highest.max())
    return np.asarray(codes[is_far & ((codes != 0) | is_zero_far(low, middle, high))])
