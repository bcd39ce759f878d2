"""Cheap questions to the curator, each paid for by the precision that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from denshare.density import Floats
from denshare.privacy.curator import Curator, Noisy
from denshare.privacy.tallies import Breakdowns, Histograms, Phases, Roundness, Tally

_LEAST_SHARE = 0.002
_MOST_OF_WHAT_IS_LEFT = 0.25  # so that no run of questions can exhaust the grant
_REMAINDERS_COST = 1 / 200, 0.03
_SURE = 4.2  # deviations of the noise


@dataclass(frozen=True, eq=False)
class Histogram:
    """`counts` has a bin below the first of `edges`, one between each two, and one above the last."""

    edges: Floats
    counts: Floats
    deviation: float
    seen: tuple[float, float] = (-np.inf, np.inf)
    """The edges past which rows are censored, so that only their number is known."""

    @property
    def inner(self) -> Floats:
        return self.counts[1:-1]

    @property
    def middles(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def least_sure(self) -> float:
        return _SURE * self.deviation

    @property
    def sure(self) -> Floats:
        """The inner counts, with zero for each that noise alone could explain."""
        return np.where(self.inner > self.least_sure, self.inner, 0.0)

    def plus(self, values: Floats, rows: Floats) -> "Histogram":
        """With so many more `rows` at each of `values`."""
        added = np.bincount(self.edges.searchsorted(values, "right"), rows, minlength=len(self.counts))
        return Histogram(self.edges, self.counts + added, self.deviation)


@dataclass(frozen=True, eq=False)
class Breakdown:
    """`ties` counts the rows at each of `values`, and `rest` the other exact rows."""

    rest: Histogram
    values: Floats
    ties: Floats
    censored: Floats | None
    """The rows below a limit and those above one, by the limit's bin, (2, bins). Only a lone column has them."""


@dataclass(frozen=True, eq=False)
class Survey:
    curator: Curator
    rows: float  # noisy

    def histograms(self, edges: Mapping[int, Floats], precision: float, most: float) -> dict[int, Histogram]:
        """Counts whose noise is `precision` times the rows, unless that would cost over `most` of the grant."""
        if not edges:
            return {}
        noisy = self.curator.measure(tally := Histograms(edges), self._share(tally, precision, most))
        by_column = np.split(noisy.values, np.cumsum([len(values) + 1 for values in edges.values()])[:-1])
        return {
            column: Histogram(edges[column], counts, noisy.deviation)
            for column, counts in zip(edges, by_column, strict=True)
        }

    def probe(self, column: int, values: Floats, precision: float, most: float) -> Breakdown:
        """The rows at each of `values`, which rise, and between them. It is paid for as `histograms` are."""
        tally = Breakdowns({column: values}, {column: values})
        return self.breakdowns(tally, self._share(tally, precision, most))[column]

    def breakdowns(self, tally: Breakdowns, share: float) -> dict[int, Breakdown]:
        noisy, found = self.curator.measure(tally, share), {}
        left = noisy.values
        for column, edges in tally.edges.items():
            bins, values = len(edges) + 1, np.unique(tally.values[column])
            counts, ties, limits, left = np.split(left, np.cumsum([bins, len(values), 2 * bins * tally.sides]))
            censored = limits.reshape(2, bins) if tally.sides else None
            found[column] = Breakdown(Histogram(edges, counts, noisy.deviation), values, ties, censored)
        return found

    def remainders(self, tally: Phases | Roundness) -> dict[int, Noisy]:
        """Each column's rough counts."""
        if not tally.steps:
            return {}
        noisy = self.curator.measure(tally, self._share(tally, *_REMAINDERS_COST))
        by_column = noisy.values.reshape(len(tally.steps), -1)
        return {column: Noisy(counts, noisy.deviation) for column, counts in zip(tally.steps, by_column, strict=True)}

    def _share(self, tally: Tally, precision: float, most: float) -> float:
        wanted = (tally.sensitivity * self.curator.deviation / (precision * self.rows)) ** 2
        return min(max(wanted, _LEAST_SHARE), most, _MOST_OF_WHAT_IS_LEFT * self.curator.left)
