"""The position and spread of results, as normal scores under the law that their limits imply.

A count of those outside cannot see an interval that is too wide. This can, and all groups speak together.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.density import Floats
from denshare.formats.verification import FitVerdict
from denshare.target.verification.rule import LEAST_ROWS

# No limit is exact, so a difference up to these is no fault, however many rows show it.
_TOLERATED_SHIFT, _TOLERATED_SPREAD = 0.25, 1.15
_SURE = 2.0  # standard errors
_FARTHEST = 2.75  # scores; the count sees to results beyond, and one slip must not pass for a wide population
_WITHIN = (np.arange(16) + 0.5) / 16


class Fit(NamedTuple):
    shift: float | None
    spread: float | None
    verdict: FitVerdict


def scores_between(low: Floats, high: Floats) -> Floats:
    """A few for each result, (n, 16), spread over the shares that its rounding or censoring leaves open."""
    return np.asarray(ndtri((low[:, None] + (high - low)[:, None] * _WITHIN).clip(ndtr(-7), ndtr(7))))


def fit_of(scores: Floats) -> Fit:
    if (count := len(scores)) < LEAST_ROWS:
        return Fit(None, None, "too_few_rows")
    middle = np.median(scores)
    scores = scores.clip(middle - _FARTHEST, middle + _FARTHEST)
    shift, spread = float(scores.mean()), max(float(scores.std()) * math.sqrt(count / (count - 1)), 1e-3)
    of_shift = (abs(shift) - _TOLERATED_SHIFT) * math.sqrt(count)
    # Wilson and Hilferty: a variance's cube root is nearly normal.
    root = (spread * _TOLERATED_SPREAD ** (1 if spread < 1 else -1)) ** (2 / 3)
    variance = 2 / 9 / (count - 1)
    of_spread = math.copysign(1, spread - 1) * (root - 1 + variance) / math.sqrt(variance)
    if max(of_shift, of_spread) < _SURE:
        return Fit(shift, spread, "fits")
    if of_shift > of_spread or abs(shift) > 2:  # far out, a law's shape says little of their spread
        return Fit(shift, spread, "too_low" if shift > 0 else "too_high")
    return Fit(shift, spread, "too_narrow" if spread > 1 else "too_wide")
