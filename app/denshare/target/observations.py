"""One column's results, each as the interval in which its true value lies, by its rounding or its censoring."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import bdtrc, gammainc, ndtri

from denshare.data.columns import Ends
from denshare.data.observations import Observations
from denshare.density import Floats, Indices, Warp
from denshare.density.masses import ABOVE_NEIGHBOURS, LEAST_SHARE
from denshare.target import priors
from denshare.target.estimate import Estimate

_LEAST_WIDTH = 0.01  # of a spread, for a result that is recorded finely
_NEIGHBOURS = 3  # distinct values on each side, from which the height around a value is judged
_NEAR_GAPS = 10
_SAMPLE = 3000
_FEW = 50  # distinct results, which are not worth gathering
_BY_CHANCE = 0.002
_TAIL, _BY_A_BIAS, _COULD_FILL = 0.1, 3, 0.05  # a share of the results, a factor on it, and a chance
_FEWEST_AT_AN_ATOM, MOST_ATOMS = 3, 3


@dataclass(frozen=True, eq=False)
class Results:
    """In the column's own units. Those of a group that are alike are listed once, and the groups are in order."""

    low: Floats
    high: Floats
    counts: Floats
    groups: Indices
    ties: Floats
    """The value of a result that is tied with more others than rounding explains, and otherwise NaN."""
    places: Indices
    """Which of these each given result is."""
    step: float | None
    """As it was declared, or as ties betray it."""
    may_be_ill: NDArray[np.bool_]
    """Whether each is a routine result."""

    @classmethod
    def of(
        cls,
        low: Floats,
        high: Floats,
        groups: Indices,
        step: float | None,
        spread: float,
        may_be_ill: NDArray[np.bool_],
    ) -> Self:
        """A censored result has one infinite end. `spread` stands in for that of results which are all alike."""
        exact = low == high
        values, inverse, counts = np.unique(low[exact], return_inverse=True, return_counts=True)
        is_tie, ties = _are_ties(values, counts, step), np.full(len(low), np.nan)
        if is_tie.sum() > MOST_ATOMS and counts[is_tie].sum() > counts.sum() / 2:
            step = float(np.median(np.diff(values[is_tie])))  # they were rounded before a conversion or a formula
            is_tie = _are_ties(values, counts, step)
        ties[exact] = np.where(is_tie, values, np.nan)[inverse]
        if not step and len(values) > 1 and (counts[~is_tie] > 1).any():
            step = float(np.quantile(np.diff(values), 0.1, method="lower"))
        low, high = _before_rounding(low, high, step)
        warp, middles = scale_of(values), values[inverse]
        least = _LEAST_WIDTH * (spread_of(warp.forward(values)) / warp.slope(middles) if len(values) > 1 else spread)
        margins = np.maximum(np.maximum(least, 64 * np.spacing(np.abs(middles))) - (step or 0), 0) / 2
        low[exact], high[exact] = low[exact] - margins, high[exact] + margins
        sizes = np.bincount(groups, may_be_ill)
        worth = priors.ROUTINE_WORTH / np.sqrt(np.count_nonzero(sizes) or 1)
        weights = 1 / (1 + may_be_ill * sizes[groups] / worth)
        return cls(low, high, weights, groups, ties, np.arange(len(low)), step, may_be_ill)._joined(high, low)

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def routine_share(self) -> float:
        """Of what they count as."""
        return float(self.counts @ self.may_be_ill / (self.total or 1))

    @property
    def weights(self) -> Floats:
        """What each given result counts as."""
        return np.asarray((self.counts / np.bincount(self.places))[self.places])

    @cached_property
    def middles(self) -> Floats:
        """For a censored one, its limit."""
        low, high = np.where(np.isinf(self.low), self.high, self.low), self.high
        return np.asarray(low / 2 + np.where(np.isinf(high), low, high) / 2)

    @cached_property
    def by_group(self) -> list[tuple[int, slice]]:
        groups, starts, sizes = (own.tolist() for own in np.unique(self.groups, return_index=True, return_counts=True))
        return [(group, slice(start, start + size)) for group, start, size in zip(groups, starts, sizes, strict=True)]

    @cached_property
    def atoms(self) -> Floats:
        """The tied values that have a real share."""
        values, counts, _ = self._tied
        return _commonest(values, counts, self.total)

    def floors_of(self, center: Estimate) -> Floats:
        """The tied values that the `center`'s tail beyond them could fill, as it does at a floor or a ceiling."""
        values, counts, _ = self._tied
        below = sum(self.counts[own].sum() * center.shares_below(values, group) for group, own in self.by_group)
        beyond = np.minimum(below, self.total - below).clip(0)
        could_fill = gammainc(counts, _BY_A_BIAS * beyond) > _COULD_FILL  # a Poisson count that is at least as large
        return values.compress(could_fill & (beyond < _TAIL * self.total))

    def holding(self, values: Floats) -> NDArray[np.bool_]:
        """Whether each result may be each of `values`: (results, m)."""
        return (self.low[:, None] <= values) & (values <= self.high[:, None])

    def sampled(self, apart_from: Floats) -> Indices:
        """Each result that can be none of those values, about as often as its count, up to a few thousand in all."""
        counts = self.counts * ~self.holding(apart_from).any(axis=1)
        totals = np.round(counts.cumsum() / max(counts.sum() / _SAMPLE, 1)).astype(np.intp)
        return np.repeat(np.arange(len(self)), np.diff(totals, prepend=0))

    def pooled(self, figures: Floats) -> Floats:
        """Tied results get their mean, in whatever groups they are."""
        (_, counts, which), is_tie, pooled = self._tied, ~np.isnan(self.ties), figures.copy()
        pooled[is_tie] = (np.bincount(which, (figures * self.counts)[is_tie]) / counts)[which]
        return pooled

    def ties_once(self, apart_from: Floats) -> Self:
        """A tied value counts as one result, since a code is one mistake however often it is made."""
        (_, counts, which), divisors = self._tied, np.ones(len(self))
        divisors[~np.isnan(self.ties)] = counts[which]
        divisors[self.holding(apart_from).any(axis=1)] = 1
        return replace(self, counts=self.counts / divisors) if (divisors > 1).any() else self

    def gathered(self, step: float) -> Self:
        """Results that lie within `step` of each other, in both rank and value, become one wider interval."""
        if len(self) <= _FEW:
            return self
        cells, is_plain = np.empty((2, len(self))), np.isnan(self.ties) & np.isfinite(self.high - self.low)
        values = scale_of(self.middles).forward(self.middles)
        for _, own in self.by_group:
            counts = self.counts[own]
            cells[0, own] = ndtri((counts.cumsum() - counts / 2) / counts.sum())
            cells[1, own] = np.arcsinh((values[own] - np.median(values[own])) / (spread_of(values[own]) or 1) / 3) * 3
        ranks, distances = np.round(cells / step)
        return self._joined(distances, np.where(is_plain, ranks, np.arange(len(self)) + 0.5))

    def _joined(self, *keys: Floats) -> Self:
        """One for each group and set of `keys`, in order of value."""
        keys = (*keys, self.may_be_ill.astype(float))
        order = np.lexsort([*keys, self.groups])
        is_first = np.append(True, np.diff(self.groups[order]) > 0)
        for key in keys:
            is_first[1:] |= key[order][1:] != key[order][:-1]
        starts = np.flatnonzero(is_first)
        low, high = np.minimum.reduceat(self.low[order], starts), np.maximum.reduceat(self.high[order], starts)
        rising = np.lexsort([high, low, self.groups[order[starts]]])
        places, first = np.empty(len(self), dtype=np.intp), order[starts][rising]
        places[order] = np.argsort(rising)[is_first.cumsum() - 1]
        counts = np.bincount(places, self.counts).astype(float)
        groups, ties, may_be_ill = self.groups[first], self.ties[first], self.may_be_ill[first]
        return type(self)(low[rising], high[rising], counts, groups, ties, places[self.places], self.step, may_be_ill)

    @cached_property
    def _tied(self) -> tuple[Floats, Floats, Indices]:
        """The tied values, their counts, and which of them each tied result has."""
        is_tie = ~np.isnan(self.ties)
        values, which = np.unique(self.ties[is_tie], return_inverse=True)
        return values, np.bincount(which, self.counts[is_tie]).astype(float), which


def atoms_among(exact: Floats, step: float | None) -> Floats:
    values, counts = np.unique(exact, return_counts=True)
    is_tie = _are_ties(values, counts, step)
    return _commonest(values[is_tie], counts[is_tie].astype(float), len(exact))


def scale_of(values: Floats) -> Warp:
    """Close to a logarithm if nearly all `values` are positive."""
    positive = values[values > 0]
    if len(positive) < 2 or np.count_nonzero(values < 0) > len(values) / 10:
        return Warp()
    return Warp(0, float(np.quantile(positive, 0.1, method="higher")) / 2)


def spread_of(values: Floats) -> float:
    """A normal law's standard deviation, which a few far values do not move."""
    low, high = np.quantile(values, [0.15, 0.85], method="nearest")
    return float(high - low) / 2.07


def _commonest(tied: Floats, counts: Floats, total: float) -> Floats:
    """Many values of like frequency are the work of rounding or heaping."""
    heaped = np.sort(counts)[-MOST_ATOMS - 1] if len(tied) > MOST_ATOMS else 0
    return tied[counts >= max(_FEWEST_AT_AN_ATOM, LEAST_SHARE * total, 2 * heaped)]


def _are_ties(values: Floats, counts: Indices, step: float | None) -> NDArray[np.bool_]:
    """Whether each of the distinct `values` is far commoner than those beside it."""
    is_tie, at = np.zeros(len(values), dtype=bool), np.flatnonzero(counts > 1)
    if len(values) == 1 or not len(at):
        return (counts >= _FEWEST_AT_AN_ATOM) & (not step)
    window = 2 * _NEIGHBOURS + 1
    near, heights = (
        sliding_window_view(np.pad(own.astype(float), _NEIGHBOURS, constant_values=np.nan), window)[at]
        for own in (values, counts)
    )
    heights[:, _NEIGHBOURS] = np.nan
    digit = np.maximum(_digit_of(values, counts), 64 * np.spacing(np.abs(values[at])))
    steps = step or np.minimum(np.nanmin(np.diff(near), axis=1), digit)
    spans = np.nanmax(near, axis=1) - np.nanmin(near, axis=1)
    usual = (np.nansum(heights, axis=1) + 1) * steps / (spans + steps)
    # Whole steps are counted, since a few finer values may lie between two recorded ones.
    edges = values[at, None] + np.reshape(steps, (-1, 1)) * np.arange(-2.5, 3)
    in_steps = np.diff(np.cumulative_sum(counts, include_initial=True)[values.searchsorted(edges)])
    usual = np.maximum(usual, np.delete(in_steps, 2, axis=1).max(axis=1))
    if not step:  # the least gap among a few results may be several steps, or the step itself
        is_near = np.abs(near - values[at, None]) < _NEAR_GAPS * np.nanmin(np.diff(near), axis=1, keepdims=True)
        usual = np.maximum(usual, np.nanmedian(heights * is_near, axis=1) - 1)
    share = np.minimum(usual / counts.sum(), 1)
    most = ABOVE_NEIGHBOURS * share / (1 + (ABOVE_NEIGHBOURS - 1) * share)
    # The first result only names the value. One that lies apart from all others needs no more than a second.
    is_tie[at] = (bdtrc(counts[at] - 2, counts.sum() - 1, most) < _BY_CHANCE) | (usual < 0.05)
    return is_tie


def _digit_of(values: Floats, counts: Indices) -> float:
    """The coarsest step that the values' digits allow, unless they are evenly spaced or often tied.

    >>> _digit_of(np.array([1.3, 2.25, 7.0, 11.13]), np.ones(4, dtype=int))
    0.05
    """
    gaps = np.diff(values) / np.diff(values).min() * np.arange(1, 4)[:, None]
    is_even = (np.abs(gaps - np.rint(gaps)).max(axis=1) < 0.02).any()  # as after a change of units
    if is_even or np.count_nonzero(counts > 1) > max(1, len(counts) / 4):
        return np.inf
    written = (np.format_float_scientific(own, trim="-").split("e") for own in values[:: 1 + len(values) // 50])
    return min(float(f"5e{int(exponent) - len(digits.partition('.')[2])}") for digits, exponent in written)


def _before_rounding(low: Floats, high: Floats, step: float | None) -> tuple[Floats, Floats]:
    """Where 5 is recorded for 4.5 to 5.5, "<5" is below 4.5."""
    if not step:
        return low.copy(), high.copy()
    return (
        np.where(np.isinf(high), (np.floor(low / step + 1e-9) + 0.5) * step, low - step / 2),
        np.where(np.isinf(low), (np.ceil(high / step - 1e-9) - 0.5) * step, high + step / 2),
    )


def is_exact(rows: Observations) -> NDArray[np.bool_]:
    return np.asarray((rows.low == rows.high).all(axis=1))


def detection_limits(rows: Observations) -> Ends:
    """The highest value that a cell is below, and the lowest that one is above."""
    below, above = rows.high[np.isneginf(rows.low)], rows.low[np.isposinf(rows.high)]
    return float(below.max()) if below.size else None, float(above.min()) if above.size else None
