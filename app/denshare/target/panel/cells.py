"""The volunteers' results in one column, each as the interval in which its true value lies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density import Floats, Indices

_LEAST_WIDTH = 0.02  # of a spread
_MOST_DISTINCT = 100  # in a group; more are gathered into bins


@dataclass(frozen=True, eq=False)
class Results:
    """In warped units. Those that are alike are listed once, with their count."""

    low: Floats
    high: Floats
    counts: Floats
    groups: Indices
    places: Indices
    """Which of these each of the given cells is."""

    @classmethod
    def of(cls, low: Floats, high: Floats, groups: Indices, spreads: Floats) -> Self:
        # A row that is recorded finely still must not put all of its weight on one point of a grid.
        margin = np.maximum(_LEAST_WIDTH * spreads[groups] - (high - low), 0) / 2
        low, high = low - margin, high + margin
        for group in np.flatnonzero(np.bincount(groups) > _MOST_DISTINCT):
            own = (groups == group) & np.isfinite(high - low)
            if len(np.unique(low[own])) > _MOST_DISTINCT:
                width = np.ptp(np.quantile(low[own], [0.01, 0.99])) / _MOST_DISTINCT or spreads[group] * _LEAST_WIDTH
                middles = np.round((low[own] + high[own]) / 2 / width) * width
                low[own], high[own] = middles - width / 2, middles + width / 2
        distinct, places, counts = np.unique([groups, low, high], axis=1, return_inverse=True, return_counts=True)
        return cls(distinct[1], distinct[2], counts.astype(float), distinct[0].astype(np.intp), places.ravel())

    @property
    def middles(self) -> Floats:
        """For a censored one, its limit."""
        return np.where(
            np.isinf(self.low), self.high, np.where(np.isinf(self.high), self.low, self.low / 2 + self.high / 2)
        )

    def by_group(self) -> list[tuple[int, slice]]:
        groups, starts, sizes = np.unique(self.groups, return_index=True, return_counts=True)
        return [
            (int(group), slice(start, start + size)) for group, start, size in zip(groups, starts, sizes, strict=True)
        ]
