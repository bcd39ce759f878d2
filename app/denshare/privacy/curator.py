"""The keeper of the rows. It answers only with noisy tallies, and only while its grant lasts."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from denshare.density import Box, Floats
from denshare.privacy.noise import Noise, add_discrete_gaussian
from denshare.privacy.tallies import Tally

_BLOCK_ROWS = 32_768
_ROUNDED_UP = 1 + 1e-12  # so that floating point never leaves the noise below its due


@dataclass(frozen=True, eq=False)
class Noisy:
    values: Floats
    deviation: float


class Curator:
    """Spends at most `rho` on `batches`, arrays (n, d) that can be gone through many times.

    The unit of privacy is any group of up to `rows_each` rows. Rows outside `box` are clamped to it.
    """

    def __init__(
        self, batches: Iterable[Floats], box: Box, rho: float, rows_each: int = 1, noise: Noise = add_discrete_gaussian
    ) -> None:
        self.box = box
        self.deviation = rows_each / math.sqrt(2 * rho)
        """The noise on a tally of sensitivity 1 that is given the whole grant."""
        self._batches, self._noise = batches, noise
        self._left = Fraction(1)

    @property
    def left(self) -> float:
        """The share of the grant that is unspent, rounded down."""
        return math.nextafter(float(self._left), 0)

    def measure(self, tally: Tally, share: float, sampling: float = 1.0) -> Noisy:
        """Spends `share` of the grant on `tally`.

        To save time, each row takes part with probability `sampling`. No privacy is claimed for that.
        """
        if not 0 < share <= self._left:
            raise RuntimeError("a measurement would pass the privacy grant")
        self._left -= Fraction(share)
        deviation = tally.sensitivity * self.deviation / math.sqrt(share) * _ROUNDED_UP
        with np.errstate(all="ignore"):  # a warning would tell of an extreme row
            nothing = tally(np.empty((0, len(self.box.low))))
            totals = sum(map(tally, self._blocks(sampling)), start=nothing)
        return Noisy(self._noise(totals, deviation).astype(float), deviation)

    def _blocks(self, sampling: float) -> Iterator[Floats]:
        coins = np.random.default_rng()
        for batch in self._batches:
            for start in range(0, len(batch), _BLOCK_ROWS):
                block = batch[start : start + _BLOCK_ROWS]
                if sampling < 1:
                    block = block[coins.random(len(block)) < sampling]
                yield np.clip(block, self.box.low, self.box.high)
