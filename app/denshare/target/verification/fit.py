"""The position and spread of results beside their limits. It needs no model, so all limits are judged alike.

A count of those outside cannot see an interval that is too wide. This can, and several groups can speak together.
The results are taken to be a Box-Cox normal sample, with whichever plausible skew is kindest to the limits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import boxcox

from denshare.density import Floats
from denshare.density.laws import KNOTS, LIMITS
from denshare.formats.verification import FitVerdict, Misfit
from denshare.target.panel.partition import FEW_BEYOND, MANY_BEYOND
from denshare.target.verification.rule import LEAST_ROWS

# benchmarks/verification.py measures a change. No limit is exact, so a difference up to these is no fault.
_TOLERATED_SHIFT, _TOLERATED_SPREAD = 0.25, 1.15
_SURE, _GROSS = 2.0, 4.0  # standard errors
_USUAL_POWER, _POWER_DEVIATION, _SKEW_DEVIATION = 0.3, 0.4, 0.1
_FARTHEST = 3.0  # deviations; the count sees to results beyond, and one slip must not pass for a wide population
_MOST_TIED = 0.15  # at either end, as at a floor or a detection limit
_SKEWS = np.linspace(-0.8, 0.8, 33)[:, None]
_LIMIT = KNOTS[LIMITS[1]]


class Sample(NamedTuple):
    """One group's results, with a censored one at its limit. An open limit is infinite."""

    values: Floats
    limits: Floats
    step: float | None

    @property
    def has_a_shape(self) -> bool:
        tied = max(np.mean(self.values == end) for end in (self.values.min(), self.values.max()))
        return bool(np.isfinite(self.limits).any() and (tied <= _MOST_TIED or np.isfinite(self.limits).all()))


class Fit(NamedTuple):
    shift: float | None = None
    spread: float | None = None
    misfit: Misfit | None = None
    is_gross: bool = False

    @property
    def verdict(self) -> FitVerdict:
        return self.misfit or ("too_few_rows" if self.shift is None else "fits")


def fit_of(samples: Sequence[Sample]) -> Fit:
    if (count := sum(len(own.values) for own in samples)) < LEAST_ROWS:
        return Fit()
    is_log = all(own.values.min() > 0 and own.limits[np.isfinite(own.limits)].min() > 0 for own in samples)
    placed, units, steps = zip(*(_placed(own, is_log=is_log) for own in samples), strict=True)
    scores, slack = np.concatenate(placed), float(np.mean(steps))
    middle, deviation = np.median(scores), max(float(np.ptp(np.quantile(scores, [0.1, 0.9]))) / 2.56, slack, 1e-3)
    standard = ((scores - middle) / deviation).clip(-_FARTHEST, _FARTHEST)
    bent, limits = (
        boxcox(np.exp(own), _SKEWS) for own in (standard, ((KNOTS[LIMITS] - middle) / deviation).clip(-30, 30))
    )
    deviations, widths = np.maximum(bent.std(axis=1, ddof=1), 1e-3), np.ptp(limits, axis=1) / (2 * _LIMIT) + 1e-9
    shifts, spreads = (bent.mean(axis=1) - limits.mean(axis=1)) / widths, deviations / widths

    log_spread = min(deviation * float(np.mean(units)), 1.5) * is_log
    prior = (_SKEWS[:, 0] - _USUAL_POWER * log_spread) / math.hypot(_POWER_DEVIATION * log_spread, _SKEW_DEVIATION)
    deviances = prior**2 + 2 * count * (np.log(deviations) - _SKEWS[:, 0] * standard.mean())
    of_shift = (np.abs(shifts) - _TOLERATED_SHIFT - slack / 2) * math.sqrt(count) / np.maximum(spreads, 1)
    of_spread = _of_spread(spreads, _TOLERATED_SPREAD * (1 + slack / 4), count)
    evidence = math.sqrt(np.min(np.maximum(of_shift, of_spread).clip(0) ** 2 + deviances - deviances.min()))

    best = deviances.argmin()
    shift, spread = float(shifts[best]), float(spreads[best])
    is_moved = of_shift[best] > of_spread[best] or abs(shift) > 2  # far out, the scale says little of their spread
    misfit: Misfit = (
        ("too_low" if shift > 0 else "too_high") if is_moved else "too_narrow" if spread > 1 else "too_wide"
    )
    is_shown = evidence >= _SURE and _is_borne_out(misfit, samples, count)
    return Fit(shift, spread, misfit, evidence >= _GROSS) if is_shown else Fit(shift, spread)


def _placed(sample: Sample, *, is_log: bool) -> tuple[Floats, float, float]:
    """The results as scores at which the limits are -1.96 and 1.96, what a score is worth, and the step in scores."""
    values, limits = sample.values, sample.limits.copy()
    step, is_given = sample.step or float(np.diff(np.unique(values)).min(initial=np.ptp(values))), np.isfinite(limits)
    if is_log:
        step, values, limits[is_given] = step / float(np.median(values)), np.log(values), np.log(limits[is_given])
    if not is_given.all():  # an open limit stands where the results would put it, and so is never at fault
        own = values.mean() + KNOTS[LIMITS] * values.std(ddof=1)
        limits = np.sort(np.where(is_given, limits, own))
    unit = max(float(np.ptp(limits)) / (2 * _LIMIT), 1e-12 * float(np.abs(limits).max()), 1e-300)
    return (values - limits.mean()) / unit, unit, step / unit


def _of_spread(spreads: Floats, tolerated: float, count: int) -> Floats:
    """In standard errors. Wilson and Hilferty: a variance's cube root is nearly normal."""
    side, variance = np.sign(spreads - 1), 2 / 9 / (count - 1)
    return np.asarray(side * ((spreads / tolerated**side) ** (2 / 3) - 1 + variance) / math.sqrt(variance))


def _is_borne_out(misfit: Misfit, samples: Sequence[Sample], count: int) -> bool:
    """A law that is no bell can fail the test by its shape alone, and then the right share lies past its limits."""
    beyond = np.sum([[np.sum(own.values < own.limits[0]), np.sum(own.values > own.limits[1])] for own in samples], 0)
    is_given = np.any([np.isfinite(own.limits) for own in samples], axis=0)
    too_far, too_near = (beyond <= FEW_BEYOND * count) & is_given, beyond >= MANY_BEYOND * count
    signs = {
        "too_wide": too_far,
        "too_narrow": too_near,
        "too_low": [too_far[0], too_near[1]],
        "too_high": [too_near[0], too_far[1]],
    }
    return bool(np.any(signs[misfit]))
