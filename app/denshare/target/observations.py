"""One column's results, each as the interval in which its true value lies, by its rounding or its censoring."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, ndtr, ndtri

from denshare.data.codes import is_zero_far
from denshare.data.columns import Ends
from denshare.data.observations import Observations
from denshare.density import Floats, Indices, Warp
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.recording import before_rounding, commonest, is_cut_off, steps_by_digits, ties_and_step

_LEAST_WIDTH = 0.01  # of a spread, for a result that is recorded finely
_LEAST_PART = 1 / 3  # of the next result, for a substitute: half of a limit that lies somewhat under that
_SAMPLE = 3000
_FEW = 50  # distinct results, which are not worth gathering
_TAIL, _BY_A_BIAS, _COULD_FILL = 0.1, 3, 0.05  # a share of the results, a factor on it, and a chance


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
        warp, middles, ties = scale_of(values), values[inverse], np.full(len(low), np.nan)
        is_tie, step = ties_and_step(values, counts, step)
        steps = np.maximum(step or 0, steps_by_digits(values))
        for side, censored in ((1, np.isinf(low)), (-1, np.isinf(high))):
            if step and len(values) > 1 and not censored.any():
                is_tie[::side][0] |= is_cut_off(values[::side], counts[::side], side * steps[::side][0], warp)
        ties[exact] = np.where(is_tie, values, np.nan)[inverse]
        low, high = before_rounding(low, high, step)
        least = _LEAST_WIDTH * (spread_of(warp.forward(values)) / warp.slope(middles) if len(values) > 1 else spread)
        margins = (np.maximum(np.maximum(least, 64 * np.spacing(np.abs(middles))), steps[inverse]) - (step or 0)) / 2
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
        """The tied values that have a real share. Two results are enough for the lowest or the highest."""
        values, counts, _ = self._tied
        return commonest(values, counts + ~self.surround(values), self.total)

    def surround(self, values: Floats) -> NDArray[np.bool_]:
        """Whether some lie on both sides of each of `values`."""
        return np.asarray((values > self.high.min()) & (values < self.low.max()))

    def floors_of(self, center: Estimate) -> Floats:
        """The tied values that the `center`'s tail beyond them could fill, as it does at a floor or a ceiling."""
        values, counts, _ = self._tied
        below = sum(self.counts[own].sum() * center.shares_below(values, group) for group, own in self.by_group)
        beyond = np.minimum(below, self.total - below).clip(0)
        could_fill = gammainc(counts, _BY_A_BIAS * beyond) > _COULD_FILL  # a Poisson count that is at least as large
        # Many a laboratory writes 0, or a part of its limit, for what it cannot detect.
        is_wide = not is_zero_far(*center.smooth_quantiles(ndtr(np.arange(-1, 2))).T)
        above = np.where(self.low[:, None] > values, self.low[:, None], np.inf).min(axis=0)
        is_part = (values == 0) | ((values > 0) & (values >= _LEAST_PART * above))
        is_substitute = is_wide & is_part & (below < self.total / 2)
        return values.compress(is_substitute | (could_fill & (beyond < _TAIL * self.total)))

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


def is_exact(rows: Observations) -> NDArray[np.bool_]:
    return np.asarray((rows.low == rows.high).all(axis=1))


def detection_limits(rows: Observations) -> Ends:
    """The highest value that a cell is below, and the lowest that one is above."""
    below, above = rows.high[np.isneginf(rows.low)], rows.low[np.isposinf(rows.high)]
    return float(below.max()) if below.size else None, float(above.min()) if above.size else None
