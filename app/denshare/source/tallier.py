"""The questions that a source puts to its curator, with their answers in rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column
from denshare.density import Box, Floats
from denshare.privacy.cells import KINDS, Cleaned, Histograms, InOneGroup
from denshare.privacy.curator import Curator, Noisy
from denshare.privacy.tallies import Tally
from denshare.source import tuning

_HEAVIEST = 16  # the weight of the column that pays the most for a histogram
_MOST_OF_WHAT_IS_LEFT = 0.3  # so that no run of questions can exhaust the grant


class Counts(NamedTuple):
    """The rows from each edge up to and with the next, (kinds, bins)."""

    edges: Floats
    rows: Floats
    deviation: float

    @property
    def is_clear(self) -> NDArray[np.bool_]:
        return np.asarray(self.rows[0] > tuning.CLEAR * self.deviation)


@dataclass(eq=False)
class Tallier:
    curator: Curator
    columns: Sequence[Column]
    is_grouped: bool
    """Whether each row starts with its group."""
    codes: dict[int, Floats] = field(default_factory=dict)
    """The values that stand for no result, as far as they are known."""

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def box(self) -> Box:
        return Box.from_ends([column.bounds for column in self.columns])

    def cleaned(self, tally: Tally, share: float, sampling: float = 1.0) -> Noisy:
        """Of the rows as they are laid out, within their bounds and without their codes."""
        noisy = self.curator.measure(Cleaned(tally, self.box, dict(self.codes), self.is_grouped), share, sampling)
        return Noisy(noisy.values / sampling, noisy.deviation / sampling)

    def of_cells(self, tally: Tally, share: float, sampling: float = 1.0) -> Noisy:
        return self.cleaned(self._grouped(tally), share, sampling)

    def as_recorded(self, tally: Tally, share: float) -> Noisy:
        return self.curator.measure(self._grouped(tally), share)

    def histograms(
        self, edges: Mapping[int, Floats], shares: Mapping[int, float], kinds: bool, sampling: float
    ) -> dict[int, Counts]:
        """In one pass, for which each column pays its own of the `shares`."""
        if not edges:
            return {}
        most = max(shares[at] for at in edges)
        weights = {at: int(np.ceil(_HEAVIEST * np.sqrt(shares[at] / most))) for at in edges}
        tally, rows_each = Histograms(self.width, dict(edges), weights, kinds), KINDS if kinds else 1
        share = min(most * (tally.sensitivity / _HEAVIEST) ** 2, _MOST_OF_WHAT_IS_LEFT * self.curator.left)
        noisy = self.of_cells(tally, share, sampling)
        by_column = np.split(noisy.values, np.cumsum([rows_each * (len(own) - 1) for own in edges.values()])[:-1])
        return {
            at: Counts(edges[at], own.reshape(rows_each, -1) / weights[at], noisy.deviation / weights[at])
            for at, own in zip(edges, by_column, strict=True)
        }

    def _grouped(self, tally: Tally) -> Tally:
        return tally if self.is_grouped else InOneGroup(tally)
