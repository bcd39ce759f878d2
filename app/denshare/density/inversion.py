"""Quantiles of a smooth cdf, by Newton's method on normal scores, on which a cdf is nearly straight."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from denshare.density.terms import LOG_2PI, Floats

_TABLED = 32
_CLOSE = 1e-8  # in normal scores; the step that follows squares it
_ROUNDING = 4e-16
_NEWTON_ROUNDS, _MOST_ROUNDS = 8, 300


class Inverse:
    """`curve` gives the cdf and the density at some values. No feature of it lies unseen between two rising `knots`."""

    def __init__(self, curve: Callable[[Floats], tuple[Floats, Floats]], knots: Floats) -> None:
        self._curve, self._knots = curve, knots
        self._places = knots[np.linspace(0, len(knots) - 1, min(max(len(knots), 2), _TABLED)).round().astype(int)]
        self._levels = np.maximum.accumulate(curve(self._places)[0])

    def __call__(self, shares: Floats) -> Floats:
        above = self._levels.searchsorted(shares).clip(1, len(self._places) - 1)
        low, high, goals = self._places[above - 1], self._places[above], _scores(shares)
        x = np.interp(goals, _scores(self._levels), self._places).clip(low, high)
        values, left = np.empty(len(shares)), np.arange(len(shares))
        for attempt in range(_MOST_ROUNDS):
            levels, heights = self._curve(x)
            errors, scores = levels - shares[left], _scores(levels)
            low, high, misses = np.where(errors < 0, x, low), np.where(errors < 0, high, x), goals[left] - scores
            with np.errstate(all="ignore"):
                stepped = x + misses * np.exp(-(scores**2 + LOG_2PI) / 2) / heights
            is_inside = (low < stepped) & (stepped < high)
            values[left] = np.where(is_inside, stepped, x)
            going = (np.abs(misses) > _CLOSE) & (np.abs(errors) > _ROUNDING) & (np.nextafter(low, high) < high)
            if not (going := going & (stepped != x)).any():
                break
            # Newton's steps can circle, so in time every other one gives way.
            is_inside &= attempt < _NEWTON_ROUNDS or attempt % 2 == 1
            x = stepped if is_inside[going].all() else np.where(is_inside, stepped, self._between(low, high))
            x, low, high, left = x[going], low[going], high[going], left[going]
        return values

    def _between(self, low: Floats, high: Floats) -> Floats:
        """The middle one of the knots between them, which may span many powers of ten; or else the midpoint."""
        first, end = self._knots.searchsorted(low, side="right"), self._knots.searchsorted(high)
        return np.where(first < end, self._knots.take((first + end) // 2, mode="clip"), (low + high) / 2)


def _scores(levels: Floats) -> Floats:
    return np.asarray(ndtri(levels.clip(1e-300, 1 - 1e-16)))
