"""Cheap questions to the curator, each paid for by the precision that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from denshare.density import Floats
from denshare.privacy.curator import Curator, Noisy
from denshare.privacy.tallies import Histograms, Roundness, Tally

_LEAST_SHARE = 0.002
_MOST_OF_WHAT_IS_LEFT = 0.25  # so that no run of questions can exhaust the grant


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
        return np.where(self.inner > 4.2 * self.deviation, self.inner, 0.0)


@dataclass(frozen=True, eq=False)
class Survey:
    curator: Curator
    rows: float  # noisy

    def histograms(self, edges: Mapping[int, Floats], precision: float, most: float) -> dict[int, Histogram]:
        """Counts whose noise is `precision` times the rows, unless that would cost over `most` of the grant."""
        tally = Histograms(edges)
        return self.histograms_for(edges, self._share(tally, precision, most)) if edges else {}

    def histograms_for(self, edges: Mapping[int, Floats], share: float) -> dict[int, Histogram]:
        noisy = self.curator.measure(Histograms(edges), share)
        return {
            column: Histogram(edges[column], counts, noisy.deviation) for column, counts in _split(noisy, edges).items()
        }

    def roundness(self, steps: Mapping[int, Floats], precision: float, most: float) -> dict[int, Noisy]:
        if not steps:
            return {}
        tally = Roundness(steps)
        noisy = self.curator.measure(tally, self._share(tally, precision, most))
        return {column: Noisy(counts, noisy.deviation) for column, counts in _split(noisy, steps).items()}

    def _share(self, tally: Tally, precision: float, most: float) -> float:
        wanted = (tally.sensitivity * self.curator.deviation / (precision * self.rows)) ** 2
        return min(max(wanted, _LEAST_SHARE), most, _MOST_OF_WHAT_IS_LEFT * self.curator.left)


def _split(noisy: Noisy, dividers: Mapping[int, Floats]) -> dict[int, Floats]:
    ends = np.cumsum([len(values) + 1 for values in dividers.values()])
    return dict(zip(dividers, np.split(noisy.values, ends[:-1]), strict=True))
