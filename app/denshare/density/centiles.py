"""Many laws of one column at once, each given by a few of its quantiles.

A law is a smooth, rising curve from a normal score z to a value. The curve passes through the quantiles at `KNOTS`, and
runs straight on past the outer ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import ndtr, ndtri

from denshare.density.terms import Floats

KNOTS = np.array([-2.6, ndtri(0.025), -1, 0, 1, ndtri(0.975), 2.6])
MIDDLE = len(KNOTS) // 2
LIMITS = [1, -2]
"""The places of the 95% limits among the knots."""
SCORES = np.linspace(-7, 7, 141)
"""Where each curve is tabulated."""

_SOFTNESS = 0.25  # a soft step at a knot is less noisy than a sharp one, and hardly sees rounding
_BLUR = np.hypot(1, _SOFTNESS)
_LEAST_SLOPE = 1e-3  # of a curve's mean slope


@dataclass(frozen=True, eq=False)
class Centiles:
    knots: Floats  # (laws, len(KNOTS)), rising

    @classmethod
    def rising(cls, knots: Floats) -> "Centiles":
        """From estimates that noise may have put out of order."""
        knots = np.sort(knots, axis=1)
        least = np.maximum(
            _LEAST_SLOPE * np.ptp(knots, axis=1) / np.ptp(KNOTS), 1e3 * np.spacing(np.abs(knots).max(initial=0))
        )
        gaps = np.maximum(np.diff(knots), least[:, None] * np.diff(KNOTS))
        heights = np.pad(gaps.cumsum(axis=1), [(0, 0), (1, 0)])
        return cls(knots[:, [MIDDLE]] + heights - heights[:, [MIDDLE]])

    def __len__(self) -> int:
        return len(self.knots)

    @property
    def medians(self) -> Floats:
        return self.knots[:, MIDDLE]

    @property
    def spreads(self) -> Floats:
        """A normal law's standard deviation."""
        return (self.knots[:, -2] - self.knots[:, 1]) / float(KNOTS[-2] - KNOTS[1])

    @cached_property
    def table(self) -> Floats:
        """Each curve at `SCORES`."""
        slopes = np.diff(self.knots) / np.diff(KNOTS)
        reach = SCORES[-1] - KNOTS[-1]
        values = np.column_stack(
            [self.knots[:, 0] - reach * slopes[:, 0], self.knots, self.knots[:, -1] + reach * slopes[:, -1]]
        )
        return np.asarray(scipy.interpolate.PchipInterpolator([SCORES[0], *KNOTS, SCORES[-1]], values, axis=1)(SCORES))

    @property
    def slopes(self) -> Floats:
        """At the knots, over the width of a soft step."""
        return (self.at(KNOTS + _SOFTNESS) - self.at(KNOTS - _SOFTNESS)) / (2 * _SOFTNESS)

    def at(self, scores: Floats) -> Floats:
        """The values (laws, m) at `scores`, which are (m,) or (laws, m)."""
        places = np.broadcast_to(np.interp(scores, SCORES, np.arange(len(SCORES))), (len(self), scores.shape[-1]))
        below = np.minimum(places.astype(np.intp), len(SCORES) - 2)
        low, high = (np.take_along_axis(self.table, below + step, axis=1) for step in (0, 1))
        return np.asarray(low + (places - below) * (high - low))

    def scores_of(self, values: Floats, law: int) -> Floats:
        return np.interp(values, self.table[law], SCORES)

    def shares_below(self, values: Floats, law: int) -> Floats:
        return np.asarray(ndtr(self.scores_of(values, law)))


def steps_at(scores: Floats) -> Floats:
    """For each score, how far it counts as below each knot, from 0 to 1. Adds a last axis."""
    return np.asarray(ndtr((KNOTS - scores[..., None]) / _SOFTNESS))


def moves_for(excess: Floats) -> Floats:
    """By what score each knot must move, if the mean of its step is so much above `STEP_MEANS`."""
    shares = np.clip(STEP_MEANS + excess, STEP_MEANS / 20, 1 - (1 - STEP_MEANS) / 20)
    return np.asarray(KNOTS - _BLUR * ndtri(shares))


STEP_MEANS = ndtr(KNOTS / _BLUR)
STEP_SLOPES = np.exp(-((KNOTS / _BLUR) ** 2) / 2) / np.sqrt(2 * np.pi) / _BLUR
"""By how much a step's mean grows as its knot moves up."""

_WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
MOVE_COVARIANCE = np.cov(steps_at(SCORES).T / STEP_SLOPES[:, None], aweights=_WEIGHTS, bias=True)
"""Of the moves that one row calls for by chance."""
_SUMS_BELOW = np.cumsum(steps_at(SCORES[:-1] + np.diff(SCORES) / 2) * np.diff(ndtr(SCORES))[:, None], axis=0)


def steps_between(low: Floats, high: Floats) -> Floats:
    """The mean of the steps over the scores from each of `low` to `high`, (n, knots)."""
    start, end = ndtr(low), ndtr(high)
    sums = [np.interp(end, ndtr(SCORES[1:]), own) - np.interp(start, ndtr(SCORES[1:]), own) for own in _SUMS_BELOW.T]
    is_wide = (high - low > 0.3) & (end - start > 1e-6)
    return np.where(
        is_wide[:, None], np.transpose(sums) / np.maximum(end - start, 1e-6)[:, None], steps_at((low + high) / 2)
    )
