"""CLSI EP28's rule. With more than 20 results, a right interval runs about the same risks as it does with 20."""

import numpy as np
from scipy.special import bdtrc

from denshare.formats.verification import Verdict

LEAST_ROWS = 20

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


def _most_by_chance(rows: int, risk: float) -> int:
    return int(np.argmax(bdtrc(np.arange(rows // 3), rows, _OUTSIDE) <= risk))
