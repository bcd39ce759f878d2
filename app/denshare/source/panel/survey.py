"""Where each column's values lie, all groups taken together. Nothing is known of their size at first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

from denshare.data.columns import Column
from denshare.density import Floats, Indices, Warp
from denshare.density.centiles import KNOTS, Centiles
from denshare.limits import MAX_MAGNITUDE
from denshare.privacy.curator import Curator
from denshare.privacy.panels import KINDS, PooledHistograms
from denshare.privacy.tallies import Roundness

_OCTAVES = 2.0 ** np.arange(-66, 100)
_BINS, _RESOLVED_BINS, _MOST_ZOOMS = 28, 5, 12
_STRAYS = 0.06  # of a column, on each side, such as codes for a missing value
_CLEAR = 4.2  # deviations, which noise alone reaches once in 75,000 bins
_CLEAR_ALONE = 5.5
_NOISE_SHARE = 1 / 130  # of the rows, in one bin
_LEAST_SHARE, _MOST_SHARE = 0.02, 0.1
_MARGIN = 1.7  # by which a column's range is taken to pass its clear octaves
_TAIL_REACH = 0.6, 2.5  # of a tail, over the gap further in
_DIGITS = 5
_LEFT_FOR_CELLS = 0.65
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


def surveyed(curator: Curator, columns: Sequence[Column], rows: float, sampling: float) -> dict[int, Survey]:
    """Of the columns that have enough values to be found. Those that fill too few bins are zoomed in on."""
    share = np.clip(
        len(columns) * (curator.deviation / (_NOISE_SHARE * rows * sampling)) ** 2, _LEAST_SHARE, _MOST_SHARE
    )

    def measured(edges: Mapping[int, Floats], kinds: bool) -> tuple[dict[int, Floats], float]:
        tally = PooledHistograms(len(columns), dict(edges), kinds)
        noisy = curator.measure(tally, share * len(edges) / len(columns), sampling)
        ends = np.cumsum([(len(own) + 1) * (KINDS if kinds else 1) for own in edges.values()])
        return dict(zip(edges, np.split(noisy.values / sampling, ends[:-1]), strict=True)), noisy.deviation / sampling

    octaves = {at: _octaves(column) for at, column in enumerate(columns)}
    counts, noise = measured(octaves, kinds=False)
    found = {at: clear for at, own in counts.items() if len(clear := _clear_octaves(own[1:-1] / noise))}
    spans = {at: (octaves[at][clear], octaves[at][clear + 1]) for at, clear in found.items()}
    unknown = {at: (np.abs(spans[at]).max(), counts[at][1:-1][found[at]].sum()) for at in found if not columns[at].step}
    steps = _steps(curator, unknown, share / 2 * len(unknown) / len(columns), sampling) if unknown else {}
    columns = [replace(column, step=steps.get(at, column.step)) for at, column in enumerate(columns)]
    starts = {at: _start(*span, columns[at]) for at, span in spans.items()}
    warps, edges = (
        {at: start[0] for at, start in starts.items()},
        {at: _edges(*starts[at], columns[at]) for at in starts},
    )
    surveys = {}
    for zooms_left in range(_MOST_ZOOMS)[::-1]:
        if not edges:
            break
        counts, noise = measured(edges, kinds=True)
        for at, own in counts.items():
            by_kind, bins = own.reshape(KINDS, -1), edges.pop(at)
            by_kind[1:] *= by_kind[1:] > _CLEAR * noise
            closer = _closer(bins, by_kind.sum(axis=0), noise, columns[at].step)
            if closer and zooms_left and curator.left > _LEFT_FOR_CELLS:
                edges[at] = _edges(warps[at], *closer, columns[at])
            else:
                surveys[at] = _survey(warps[at], bins, by_kind, noise, columns[at])
    return dict(sorted(surveys.items()))


def _closer(edges: Floats, counts: Floats, noise: float, step: float | None) -> tuple[float, float] | None:
    """The range to zoom in on, if nearly all of the values fill just a few bins.

    The two open bins count too, or a mass at a bound would be left outside.
    """
    if not (below := np.cumsum(counts * (counts > _CLEAR * noise)))[-1:].any():
        return None
    first, last = below.searchsorted(below[-1] * np.array([_STRAYS, 1 - _STRAYS]))
    low, high = edges[max(first - 2, 0)], edges[min(last + 1, len(edges) - 1)]
    is_coarse = np.diff(edges)[max(first - 1, 0) : last].max(initial=0) > max(1.5 * (step or 0), 1e-9 * abs(low))
    return (low, high) if is_coarse and last - first + 1 < _RESOLVED_BINS else None


def on_the_grid(edges: Floats, step: float | None, inside: tuple[float, float]) -> Floats:
    """Midway between recorded values, where rounding moves no value across them."""
    return np.asarray(np.clip((np.floor(edges / step) + 0.5) * step if step else edges, *inside))


def _clear_octaves(deviations: Floats) -> Indices:
    """Of several hundred, so one that stands alone must be clearer than one beside another."""
    is_clear = deviations > _CLEAR
    return np.flatnonzero(is_clear & ((np.convolve(is_clear, np.ones(5), "same") > 1) | (deviations > _CLEAR_ALONE)))


def _octaves(column: Column) -> Floats:
    above = _OCTAVES[_OCTAVES.searchsorted((column.step or 0) / 4) : _OCTAVES.searchsorted(MAX_MAGNITUDE)]
    low = column.bounds[0]
    return np.concatenate([-above[:1] if low is not None and low >= 0 else -above[::-1], above])


def _steps(
    curator: Curator, columns: Mapping[int, tuple[float, float]], share: float, sampling: float
) -> dict[int, float]:
    """For columns of a known size and count: the coarsest power of ten of which most values are multiples."""
    tried = {at: 10.0 ** (np.floor(np.log10(size)) + np.arange(-_DIGITS, 2)) for at, (size, _) in columns.items()}
    noisy = curator.measure(Roundness({1 + at: steps for at, steps in tried.items()}), share, sampling)
    found = {}
    for (at, steps), counts in zip(tried.items(), noisy.values.reshape(len(tried), -1), strict=True):
        # The last count holds the zeros, and the first those that are missing. A tenth of each step's fit the next too.
        own = counts[1:-1]
        if own.max() > max(_CLEAR * noisy.deviation, 0.6 * (columns[at][1] * sampling - counts[-1])):
            found[at] = float(f"{steps[own.argmax()]:.0e}")
    return found


def _start(lows: Floats, highs: Floats, column: Column) -> tuple[Warp, float, float]:
    """A warp and a range, from the octaves that hold values."""
    low, high = lows[0] * _MARGIN ** -np.sign(lows[0]), highs[-1] * _MARGIN ** np.sign(highs[-1])
    least = column.bounds[0]
    if (highs < 0).any() or (least is not None and least < 0):
        return Warp(), low, high
    # Beside many zeros it stays straight for longer, so that the curve can pass through them.
    above = lows[lows > 0] if (lows > 0).any() else highs
    return Warp(0, max(above[-1] / 4 if lows[0] < 0 else above[0] / 4, column.step or 0)), max(low, 0), high


def _inside(warp: Warp, column: Column) -> tuple[float, float]:
    low, high = column.bounds
    low = 0 if low is None and warp.scale else low
    margin = column.step / 2 if column.step else 1e-9 * max(abs(low or 0), abs(high or 0), warp.scale or 1e-20)
    return -np.inf if low is None else low + margin, np.inf if high is None else high - margin


def _edges(warp: Warp, low: float, high: float, column: Column) -> Floats:
    inside = _inside(warp, column)
    ends = np.clip([low, high], *inside)
    start, end = warp.forward(ends)
    edges = warp.inverse(np.linspace(start, end, _BINS + 1))
    return np.unique(on_the_grid(np.r_[ends, edges[1:-1]], column.step, inside))


def _survey(warp: Warp, edges: Floats, by_kind: Floats, noise: float, column: Column) -> Survey:
    inside = _inside(warp, column)
    counts = by_kind.sum(axis=0)
    is_faint = np.convolve(counts > _CLEAR * noise, np.ones(3), "same") == 0
    if counts[is_faint].sum() < _CLEAR * noise * np.sqrt(is_faint.sum()):  # even together, they hold little but noise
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
    # The bin that holds a limit may hold values past it too, so the limit is taken to be its far end.
    low, high = edges[by_kind[1, :-1] > 0].max(initial=-np.inf), edges[by_kind[2, 1:] > 0].min(initial=np.inf)
    at_low, at_high = (counts[end] > _CLEAR * noise and edges[end] == inside[end] for end in (0, -1))
    detection = max(low, inside[0] if at_low else low), min(high, inside[1] if at_high else high)
    for end, limit in zip((1, -1), detection, strict=True):
        if np.isfinite(limit):
            share = np.interp(limit, edges, shares)
            _continue_past(
                knots[::end], float(warp.forward(np.array(limit))), float(ndtri(share if end == 1 else 1 - share))
            )
    is_alone = np.count_nonzero(counts > _CLEAR * noise) < 2
    is_constant = bool(is_alone and counts.max() > _CONSTANT_SHARE * rows - _CLEAR * noise) or not np.ptp(knots)
    return Survey(warp, Centiles.rising(knots[None]), column.step, rows, is_constant, inside, detection)


def _continue_past(knots: Floats, limit: float, score: float) -> None:
    """The first knots lie where censored values were counted. They go on the line by which the curve meets `limit`."""
    far = min(int(KNOTS.searchsorted(score + 0.7)), len(KNOTS) - 1)
    if KNOTS[far] > score > KNOTS[0]:
        past = score > KNOTS
        knots[past] = limit + (knots[far] - limit) * (KNOTS[past] - score) / (KNOTS[far] - score)
