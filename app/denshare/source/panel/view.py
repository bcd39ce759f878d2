"""One histogram of a column, all groups taken together: its bins, and what their counts show."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

from denshare.data.columns import Column
from denshare.density import Floats, Warp
from denshare.density.centiles import KNOTS, Centiles
from denshare.source.panel.strays import CLEAR, are_far, is_zero_a_code, suspected_gap

_BINS, _RESOLVED_BINS = 28, 5
_TAIL = 0.06  # of a column, on each side, which does not keep it from being zoomed in on
_MARGIN = 1.7  # by which a column's range is taken to pass its clear octaves
_TAIL_REACH = 0.6, 2.5  # of a tail, over the gap further in
_CONSTANT_SHARE = 0.95


@dataclass(frozen=True, eq=False)
class Survey:
    warp: Warp
    """Close to a logarithm for a column that is never negative, since laboratories then differ by factors."""
    pooled: Centiles
    """In warped units."""
    step: float | None
    """As it was declared, or else as it was found."""
    rows: float
    is_constant: bool
    inside: tuple[float, float]
    """Just within the bounds. A value at a bound is taken to lie anywhere past it, which makes a mass there."""
    detection: tuple[float, float]
    """The limits past which many results are censored, or else infinite."""
    codes: Floats
    """The values that are taken to stand for a missing result."""
    body: Floats
    """In warped units, the ends of the values that no wide gap parts from most others. They may be infinite."""
    piles: tuple[float, float]
    """A floor and a ceiling that were found, and serve as bounds. They may be infinite."""

    @property
    def has_strays(self) -> NDArray[np.bool_]:
        """Below and above."""
        return np.isfinite(self.body)


@dataclass(frozen=True, eq=False)
class View:
    """The range of a column that a histogram covers."""

    column: Column
    warp: Warp
    low: float
    high: float
    codes: Floats
    body: tuple[float, float] = (-np.inf, np.inf)
    piles: tuple[float, float] = (-np.inf, np.inf)
    seeks_gaps: bool = True
    """A closer view does not, since it would take every long tail for a sign of one."""

    @classmethod
    def first(cls, column: Column, lows: Floats, highs: Floats, codes: Floats) -> Self:
        """From the octaves that hold values."""
        low, high = lows[0] * _MARGIN ** -np.sign(lows[0]), highs[-1] * _MARGIN ** np.sign(highs[-1])
        least = column.bounds[0]
        if (highs < 0).any() or (least is not None and least < 0):
            return cls(column, Warp(), low, high, codes)
        # Beside many zeros it stays straight for longer, so that the curve can pass through them.
        above = lows[lows > 0] if (lows > 0).any() else highs
        warp = Warp(0, max(above[-1] / 4 if lows[0] < 0 else above[0] / 4, column.step or 0))
        return cls(column, warp, max(low, 0), high, codes)

    @property
    def inside(self) -> tuple[float, float]:
        ends = zip(self.piles, self.column.bounds, strict=True)
        (low, high), step = (pile if np.isfinite(pile) else bound for pile, bound in ends), self.column.step
        low = 0 if low is None and self.warp.scale else low
        margin = step / 2 if step else 1e-9 * max(abs(low or 0), abs(high or 0), self.warp.scale or 1e-20)
        return -np.inf if low is None else low + margin, np.inf if high is None else high - margin

    @cached_property
    def edges(self) -> Floats:
        ends = np.clip([self.low, self.high], *self.inside)
        start, end = self.warp.forward(ends)
        edges = self.warp.inverse(np.linspace(start, end, _BINS + 1))
        return np.unique(on_the_grid(np.r_[ends, edges[1:-1]], self.column.step, self.inside))

    @property
    def is_never_negative(self) -> bool:
        return bool(self.warp.scale and not self.column.bounds[0] and np.isinf(self.piles[0]))

    @property
    def tallied(self) -> Floats:
        """With edges around zero, for negative values that are too few to have shown in any one octave."""
        return np.union1d(self.edges, [-self.inside[0], self.inside[0]]) if self.is_never_negative else self.edges

    def with_pile(self, value: float, end: int) -> Self:
        return replace(self, piles=_with_end(self.piles, value, end), seeks_gaps=False)

    def with_gap(self, value: float, end: int) -> Self:
        return replace(self, body=_with_end(self.body, value, end))


def _with_end(ends: tuple[float, float], value: float, end: int) -> tuple[float, float]:
    return (value, ends[1]) if end == 0 else (ends[0], value)


@dataclass(frozen=True, eq=False)
class Sight:
    """A view with its noisy counts."""

    view: View
    counts: Floats  # (kinds, bins), at its `tallied`
    noise: float

    @cached_property
    def by_kind(self) -> Floats:
        """At the view's `edges`, without codes and strays."""
        by_kind = np.vstack([self._exact, self._clear[1:, self._extra :]])
        by_kind[1:, 0] += self._clear[1:, : self._extra].sum(axis=1)
        by_kind[0, 0] += self._clear[0, :2].sum() * (self.view.is_never_negative and 0 not in self.codes)
        return by_kind

    @cached_property
    def codes(self) -> Floats:
        view = self.view
        has_zero = view.is_never_negative and is_zero_a_code(view.edges, self._exact[1:-1], self.noise)
        return np.union1d(view.codes, [0] * has_zero)

    @cached_property
    def with_codes(self) -> View:
        """Its view, with the codes that it has shown."""
        return replace(self.view, codes=self.codes)

    def gap(self, end: int) -> Floats | None:
        """The edges at which to test one that is suspected at this `end`. Its far side is the outer closed bin."""
        view, side = self.view, 1 if end else -1
        if not view.seeks_gaps:
            return None
        warp = Warp(0, view.warp.scale and view.warp.scale / 100)  # other units differ by a factor at any size
        edges = side * warp.forward(view.edges)[::side]
        found = suspected_gap(edges, self._exact[::side], self.noise, warp.scale or 0)
        if not found:
            return None
        edges = on_the_grid(warp.inverse(side * np.array(found)), view.column.step, view.inside)
        outer = view.inside[0] if view.is_never_negative and not end else side * np.inf
        return np.r_[edges, outer][::side] if edges[0] != edges[1] != view.inside[end] else None

    @property
    def better(self) -> View | None:
        """The view to take next, if this one will not do."""
        view = self.with_codes
        if view.is_never_negative and view.column.bounds[0] is None and self._clear[0, 0]:
            return replace(self.view, warp=Warp(), low=-view.high / 2)
        closer = _closer(view.edges, self.by_kind.sum(axis=0), self.noise, view.column.step)
        return closer and replace(view, low=closer[0], high=closer[1], seeks_gaps=False)

    @cached_property
    def survey(self) -> Survey:
        return _survey(self.with_codes, self.by_kind, self.noise)

    @property
    def _clear(self) -> Floats:
        return self.counts * (self.counts > CLEAR * self.noise)

    @property
    def _extra(self) -> int:
        return len(self.view.tallied) - len(self.view.edges)

    @cached_property
    def _exact(self) -> Floats:
        """Without strays, and without the zeros of a column that is never negative."""
        edges, (low, high) = self.view.edges, self.view.body
        is_kept = (np.r_[edges, np.inf] > low) & (np.r_[-np.inf, edges] < high)
        is_kept[[0, -1]] &= np.isinf([low, high])
        is_kept[0] &= self._extra != 1
        return np.asarray(self.counts[0, self._extra :] * is_kept)


def _closer(edges: Floats, counts: Floats, noise: float, step: float | None) -> tuple[float, float] | None:
    """The range to zoom in on, if nearly all of the values fill just a few bins.

    The two open bins count too, or a mass at a bound would be left outside.
    """
    if not (below := np.cumsum(counts * (counts > CLEAR * noise)))[-1:].any():
        return None
    first, last = below.searchsorted(below[-1] * np.array([_TAIL, 1 - _TAIL]))
    low, high = edges[max(first - 2, 0)], edges[min(last + 1, len(edges) - 1)]
    is_coarse = np.diff(edges)[max(first - 1, 0) : last].max(initial=0) > max(1.5 * (step or 0), 1e-9 * abs(low))
    return (low, high) if is_coarse and last - first + 1 < _RESOLVED_BINS else None


def on_the_grid(edges: Floats, step: float | None, inside: tuple[float, float]) -> Floats:
    """Midway between recorded values, where rounding moves no value across them."""
    return np.asarray(np.clip((np.floor(edges / step) + 0.5) * step if step else edges, *inside))


def _survey(view: View, by_kind: Floats, noise: float) -> Survey:
    warp, edges, inside = view.warp, view.edges, view.inside
    counts = by_kind.sum(axis=0)
    is_faint = ~maximum_filter1d(counts > CLEAR * noise, 3)
    if counts[is_faint].sum() < CLEAR * noise * np.sqrt(is_faint.sum()):  # even together, they hold little but noise
        counts[is_faint] = 0
    below = isotonic_regression(counts.cumsum()).x
    rows = max(float(below[-1]), noise)
    shares = np.clip(below[:-1] / rows, 0, 1) + 1e-9 * np.arange(len(edges))
    knots = np.interp(ndtr(KNOTS), shares, warp.forward(edges))
    # Noise swamps the tails, so the limits stay near where the middle would put them, and the outer knots follow.
    gaps = knots[[2, 4]] - knots[3]
    usual = np.sort([gaps * _TAIL_REACH[0], gaps * _TAIL_REACH[1]], axis=0) + knots[[2, 4]]
    knots[[1, 5]] = np.clip(knots[[1, 5]], *usual) if noise > rows / 1000 else knots[[1, 5]]
    knots[[0, 6]] = knots[[1, 5]] + (knots[[1, 5]] - knots[[2, 4]]) * (KNOTS[1] - KNOTS[0]) / (KNOTS[2] - KNOTS[1])
    low = _detection_limit(edges, by_kind[0], by_kind[1], noise)
    high = -_detection_limit(-edges[::-1], by_kind[0, ::-1], by_kind[2, ::-1], noise)
    at_low, at_high = (counts[end] > CLEAR * noise and edges[end] == inside[end] for end in (0, -1))
    detection = max(low, inside[0] if at_low else low), min(high, inside[1] if at_high else high)
    for end, limit in zip((1, -1), detection, strict=True):
        if np.isfinite(limit):
            share = np.interp(limit, edges, shares)
            _continue_past(
                knots[::end], float(warp.forward(np.array(limit))), float(ndtri(share if end == 1 else 1 - share))
            )
    is_alone = np.count_nonzero(counts > CLEAR * noise) < 2
    is_constant = bool(is_alone and counts.max() > _CONSTANT_SHARE * rows - CLEAR * noise) or not np.ptp(knots)
    pooled = Centiles.rising(knots[None])
    codes = view.codes[(view.codes < inside[0]) | are_far(warp.forward(view.codes), pooled)]
    body = warp.forward(np.array(view.body))
    return Survey(warp, pooled, view.column.step, rows, is_constant, inside, detection, codes, body, view.piles)


def _detection_limit(edges: Floats, exact: Floats, censored: Floats, noise: float) -> float:
    """The highest below which most values are `censored`. Noise alone may fill such a bin amid exact values."""
    exact_below = np.r_[0, np.cumsum(exact * (exact > CLEAR * noise))[:-1]]
    is_limit = (censored > 0) & (censored.cumsum() > exact_below)
    # The bin that holds a limit may hold values past it too, so the limit is taken to be its far end.
    return float(edges[is_limit[:-1]].max(initial=-np.inf))


def _continue_past(knots: Floats, limit: float, score: float) -> None:
    """The first knots lie where censored values were counted. They go on the line by which the curve meets `limit`."""
    far = min(int(KNOTS.searchsorted(score + 0.7)), len(KNOTS) - 1)
    if KNOTS[far] > score > KNOTS[0]:
        past = score > KNOTS
        knots[past] = limit + (knots[far] - limit) * (KNOTS[past] - score) / (KNOTS[far] - score)
