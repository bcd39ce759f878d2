"""The keeper of the rows. It answers only with noisy tallies, and only while its grant lasts."""

import math
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from denshare.density import Floats, Indices
from denshare.privacy.noise import Noise, add_discrete_gaussian
from denshare.privacy.partitions import Map, Partition, in_threads
from denshare.privacy.tallies import Integers, Tally

_BLOCK_ROWS = 32_768
_ROUNDED_UP = 1 + 1e-12  # so that floating point never leaves the noise below its due


@dataclass(frozen=True, eq=False)
class Noisy:
    values: Floats
    deviation: float


class Curator:
    """Spends at most `rho` on `partitions`, which `map` tallies wherever they are. The noise is added here.

    The unit of privacy is any group of up to `rows_each` rows. Each row has at least `width` numbers.
    """

    def __init__(
        self,
        partitions: Sequence[Partition],
        width: int,
        rho: float,
        rows_each: int = 1,
        noise: Noise | None = None,
        map: Map = in_threads,
    ) -> None:
        self.deviation = rows_each / math.sqrt(2 * rho)
        """The noise on a tally of sensitivity 1 that is given the whole grant."""
        self._partitions, self._width, self._map = list(enumerate(partitions)), width, map
        self._noise = noise or add_discrete_gaussian  # looked up now, so that a test can replace it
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
        one_pass = _Pass(tally, self._width, sampling, secrets.randbits(128))
        totals = sum(self._map(one_pass, self._partitions), start=one_pass.nothing())
        return Noisy(self._noise(totals, deviation).astype(float), deviation)


@dataclass(frozen=True, eq=False, repr=False)
class _Pass:
    """A pure function from a numbered partition to its exact totals, so work that is lost can be done again."""

    tally: Tally
    width: int
    sampling: float
    secret: int

    def nothing(self) -> Integers:
        return self.tally(np.empty((0, self.width)))

    def __call__(self, numbered: tuple[int, Partition]) -> Integers:
        with np.errstate(all="ignore"):  # a warning would tell of an extreme row
            return sum(map(self.tally, self._blocks(*numbered)), start=self.nothing())

    def _blocks(self, number: int, partition: Partition) -> Iterator[Floats]:
        coins = np.random.default_rng([self.secret, number])
        for batch in [partition] if isinstance(partition, np.ndarray) else partition:
            if self.sampling < 1:
                yield from (_rows_at(batch, places) for places in _drawn(len(batch), self.sampling, coins))
            else:
                yield from (batch[start : start + _BLOCK_ROWS] for start in range(0, len(batch), _BLOCK_ROWS))


def _rows_at(batch: Floats, places: Indices) -> Floats:
    """`take` is quicker than indexing, but would first copy all of an array that is not in one piece."""
    return batch.T.take(places, axis=1).T if batch.flags.f_contiguous else batch[places]


def _drawn(count: int, chance: float, coins: np.random.Generator) -> Iterator[Indices]:
    """A coin for each of `count` rows, at the cost of only those that are drawn, whose gaps are geometric."""
    last = -1
    while last < count - 1:
        expected = (count - last) * chance
        gaps = coins.standard_exponential(min(math.ceil(expected + 4 * math.sqrt(expected)), _BLOCK_ROWS))
        places = last + (np.minimum(gaps / -math.log1p(-chance), count).astype(np.intp) + 1).cumsum()
        last = places[-1]
        yield places[: places.searchsorted(count)]
