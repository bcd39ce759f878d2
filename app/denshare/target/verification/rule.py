"""CLSI EP28's rule. With more than 20 results, a right interval runs about the same risks as it does with 20."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from denshare.density import Floats
from denshare.formats.verification import Verdict

LEAST_ROWS, LEAST_ROUTINE_ROWS = 20, 40

_MOST_OUTLIERS, _DIXON_GAP = 3, 2.0  # the gap is in widths of the other results and the limits together
_OUTSIDE = 0.05
_RISK_OF_REPEAT, _RISK_OF_REJECTION = bdtrc([2, 4], LEAST_ROWS, _OUTSIDE)


def allowed(rows: int) -> int:
    """How many of so many results may lie outside. It is never more than the rule's own tenth.

    >>> allowed(20), allowed(25), allowed(40), allowed(120)
    (2, 2, 4, 10)
    """
    rows = max(rows, LEAST_ROWS)
    return min(_most_by_chance(rows, _RISK_OF_REPEAT), rows // 10)


def verdict(rows: int, outside: int, is_second_round: bool) -> Verdict:
    if rows < LEAST_ROWS:
        return "too_few_rows"
    if outside <= allowed(rows):
        return "accepted"
    return "rejected" if is_second_round or outside > _most_by_chance(rows, _RISK_OF_REJECTION) else "repeat"


def are_outliers(values: Floats, limits: Floats) -> NDArray[np.bool_]:
    """Dixon and Reed's step, for up to three values at each end. They must be past doubt, since they are not counted.

    >>> are_outliers(np.array([1400.0, 138, 141, 150, 999, 14]), np.array([135, 145])).tolist()
    [True, False, False, False, True, True]
    """
    limits = limits[np.isfinite(limits)]
    is_log = values.min(initial=1) > 0 and limits.min(initial=1) > 0
    places, ends = (np.log(own) if is_log else own for own in (values, limits))
    rising, found = np.sort(places), np.zeros(len(values), dtype=bool)
    most = min(_MOST_OUTLIERS, (len(values) - 2) // 2)
    for side, own in ((1, rising), (-1, -rising[::-1])):
        for count in range(1, most + 1):
            rest = np.append(own[most:-count], side * ends)
            if own[-count] - rest.max() > _DIXON_GAP * np.ptp(rest) > 0:
                found |= side * places >= own[-count]
    return found


@cache
def _most_by_chance(rows: int, risk: float) -> int:
    return int(np.argmax(bdtrc(np.arange(rows // 3), rows, _OUTSIDE) <= risk))
