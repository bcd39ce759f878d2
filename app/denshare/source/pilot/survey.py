"""Cheap questions to the curator, each paid for by the precision that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from denshare.density import Floats
from denshare.privacy.curator import Curator, Noisy
from denshare.privacy.tallies import Histograms, Phases, Roundness, Tally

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

    @property
    def inner(self) -> Floats:
        return self.counts[1:-1]

    @property
    def middles(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def sure(self) -> Floats:
        """The inner counts, with zero for each that noise alone could explain."""
        return np.where(self.inner > _SURE * self.deviation, self.inner, 0.0)


@dataclass(frozen=True, eq=False)
class Survey:
    curator: Curator
    rows: float  # noisy

    def histograms(self, edges: Mapping[int, Floats], precision: float, most: float) -> dict[int, Histogram]:
        """Counts whose noise is `precision` times the rows, unless that would cost over `most` of the grant."""
        return self.histograms_costing(edges, self._share(Histograms(edges), precision, most)) if edges else {}

    def histograms_costing(self, edges: Mapping[int, Floats], share: float) -> dict[int, Histogram]:
        noisy = self.curator.measure(Histograms(edges), share)
        by_column = np.split(noisy.values, np.cumsum([len(values) + 1 for values in edges.values()])[:-1])
        return {
            column: Histogram(edges[column], counts, noisy.deviation)
            for column, counts in zip(edges, by_column, strict=True)
        }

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
