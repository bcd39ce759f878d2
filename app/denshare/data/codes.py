"""Numbers that exports put in place of a missing result."""

import numpy as np

from denshare.density import Floats

USUAL_CODES = np.array([-9999, -999, -99, -9, -8, -7, -1, 99, 999, 999.9, 8888, 9999, 99999])

_ZERO_SPREADS = 3.5


def is_zero_far(low: Floats, middle: Floats, high: Floats) -> bool:
    """From the values at the scores -1, 0 and 1. If it is not, zeros may be results below detection."""
    return bool(np.all(middle > _ZERO_SPREADS * np.maximum(middle - low, high - middle)))
