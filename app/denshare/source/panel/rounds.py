"""What a panel asks of the curator, and in what order."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.errors import UnusableRows
from denshare.formats.release import HealthyPart
from denshare.privacy.curator import Curator, Noisy
from denshare.privacy.panels import FULL_WEIGHT, CellSizes, CellSums, Features, GroupSizes, Lengths, WithoutCodes, split
from denshare.privacy.tallies import Tally
from denshare.source.panel.bins import UNIT
from denshare.source.panel.borrowing import borrowed, kernels_of
from denshare.source.panel.column import Estimate
from denshare.source.panel.strays import CLEAR
from denshare.source.panel.survey import surveyed

_SIZES_SHARE, _CELLS_SHARE, _MOMENTS_SHARE, _LENGTHS_SHARE = 0.01, 0.025, 0.05, 0.01
_CLEARLY_FILLED = 4
_USUAL_GAPS = 0.1  # by which the share of a column's cells that are filled differs between groups
_LEFT_FOR_STEPS = 0.4
_STEP_SHARES = (0.12, 0.18, 0.3, 1.0)  # each of what is left
_MOMENTS_LENGTH = 0.75  # for each column: few rows' moments are longer
_SURVEYED_ROWS, _ROUGH_ROWS, _FINAL_ROWS = 400_000, 30_000, 200_000  # in all, and twice in the smallest group
_SHARED_BIAS = 0.05  # the scores by which a limit errs for each unit of its tail's weight that goes to the shared sum
_TAIL_NOISE = 8.0  # and those by which it moves, once groups have borrowed, for a unit of noise on a step's mean

Tables = Mapping[int, NDArray[np.int8]]
Sums = dict[int, Floats]


class Measured(NamedTuple):
    rows: float
    least: int
    """The rows that a cell needs."""
    estimates: dict[int, Estimate]
    """Of the columns that were found and vary."""
    healthy: Mapping[int, HealthyPart] | None = None
    """Of the same columns, if the rows are routine results."""


def least_rows(width: int, deviation: float) -> int:
    """For a cell to be released: enough to place its middle, and far more than noise gives a group with no rows."""
    return max(50, math.ceil(deviation * max(10 * math.sqrt(width), 26)))


def rows_to_survey(width: int, deviation: float) -> int:
    """In all groups together, for a column's values to be found through the noise. To two digits."""
    return int(float(f"{175 * max(deviation, 0.5) * math.sqrt(width):.2g}"))


def measured(curator: Curator, columns: Sequence[Column], groups: Groups) -> Measured:
    rounds = Rounds.surveying(curator, columns, groups)
    rounds.place()
    rounds.step(_STEP_SHARES[0], rounds.first_bound)
    bound, kept = rounds.best_bound()
    for share in _STEP_SHARES[1:]:
        rounds.step(share, bound, kept)
    return rounds.measured


@dataclass(eq=False)
class Rounds:
    """Each round spends a part of the grant, and improves the `estimates`."""

    curator: Curator
    width: int
    sizes: Floats  # (groups,)
    kernels: Floats
    estimates: dict[int, Estimate]

    @classmethod
    def surveying(cls, curator: Curator, columns: Sequence[Column], groups: Groups) -> Self:
        sizes = np.maximum(curator.measure(GroupSizes(len(groups)), _SIZES_SHARE).values, 1)
        if sizes.max() < (least := least_rows(1, curator.deviation)):
            raise UnusableRows("panel_too_thin", least=least)
        surveys = surveyed(curator, columns, sizes.sum(), min(1, _SURVEYED_ROWS / sizes.sum()))
        if not (varied := [at for at, survey in surveys.items() if not survey.is_constant]):
            raise UnusableRows("no_column_found", needed=rows_to_survey(len(columns), curator.deviation))
        codes, kernels = {at: surveys[at].codes for at in varied}, kernels_of(groups)
        noisy = curator.measure(CellSizes(len(sizes), len(columns), codes), _CELLS_SHARE)
        counts = noisy.values.reshape(len(varied), -1)
        cells = _cell_sizes(counts[:, :-1].T, noisy.deviation, sizes, curator.deviation**2 / _SIZES_SHARE, kernels)
        estimates = {
            at: Estimate.first(surveys[at], own, coded * (coded > CLEAR * noisy.deviation))
            for at, own, coded in zip(varied, cells, counts[:, -1], strict=True)
        }
        return cls(curator, len(columns), sizes, kernels, estimates)

    @property
    def measured(self) -> Measured:
        return Measured(self.sizes.sum(), least_rows(len(self.estimates), self.curator.deviation), self.estimates)

    def place(self) -> None:
        """Brings each cell's curve near its rows, by their moments."""
        while far := {at: own.moments for at, own in self.estimates.items() if own.moments_left}:
            bound = UNIT * _MOMENTS_LENGTH * math.sqrt(self.values_a_row(far) + 3)
            share = _MOMENTS_SHARE * (len(far) + 3) / (len(self.estimates) + 3)
            sums, noise = self.summed(far, bound, share, _ROUGH_ROWS)
            self.estimates |= {at: self.estimates[at].after_moments(sums[at], noise, self.kernels) for at in far}
            if self.curator.left < _LEFT_FOR_STEPS:
                break

    def step(self, share: float, bound: float, kept: float = 1.0) -> None:
        """Moves each knot by the rows on either side of it, for a `share` of what is left."""
        steps, wanted = (
            {at: own.steps for at, own in self.estimates.items()},
            _FINAL_ROWS if share == 1 else _ROUGH_ROWS,
        )
        sums, noise = self.summed(steps, bound, share * self.curator.left, wanted)
        self.estimates = {
            at: own.after_steps(sums[at], noise, kept, self.kernels) for at, own in self.estimates.items()
        }

    @property
    def first_bound(self) -> float:
        """For steps, until the curves are near enough to measure a better one."""
        return UNIT * math.sqrt(3 + len(self.estimates) / 6)

    def best_bound(self) -> tuple[float, float]:
        """With the share of its weight that a row in a tail keeps in its own group.

        A low bound takes little noise. But rows that lie in many tails at once, as with related columns, then speak
        less for their group than for all, and the longest lose weight.
        """
        curator, steps = self.curator, self._features({at: own.steps for at, own in self.estimates.items()})
        limits = 1.7 * UNIT * math.sqrt(len(self.estimates)) * 1.3 ** np.arange(-8.0, 1)
        noisy = self.measure(Lengths(steps, limits[:-1]), _LENGTHS_SHARE, min(1, _SURVEYED_ROWS / self.sizes.sum()))
        lengths, bounds = limits / math.sqrt(1.3), np.geomspace(limits[0], limits[-1], 40)
        tails = (noisy.values * (noisy.values > 2.5 * noisy.deviation) + 1e-9) * lengths**2
        in_group, shared = (weights @ tails / tails.sum() for weights in split(lengths / bounds[:, None], self._worth))
        noise = bounds / UNIT * curator.deviation / math.sqrt(curator.left) / np.median(self.sizes) / in_group
        best = np.argmin(np.hypot(_SHARED_BIAS * shared + (1 - in_group - shared), _TAIL_NOISE * noise))
        return bounds[best], in_group[best]

    def values_a_row(self, columns: Iterable[int]) -> float:
        return float(sum(self.estimates[at].rows.sum() for at in columns) / self.sizes.sum())

    def summed(self, tables: Tables, bound: float, share: float, wanted: int = _FINAL_ROWS) -> tuple[Sums, float]:
        """With their noise. The smallest group that can be released takes part with about `wanted` rows."""
        sampling = min(1, wanted / self.sizes[self.sizes >= least_rows(1, self.curator.deviation)].min())
        noisy = self.measure(CellSums(self._features(tables), math.ceil(bound), self._worth), share, sampling)
        unit, sums = FULL_WEIGHT * UNIT * sampling, {}
        for at, own in zip(tables, noisy.values.reshape(len(tables), len(self.sizes) + 1, -1) / unit, strict=True):
            rows = self.estimates[at].rows
            sums[at] = own[:-1] + np.outer(rows / rows.sum(), self._worth * own[-1])
        return sums, noisy.deviation / unit

    def measure(self, tally: Tally, share: float, sampling: float = 1.0) -> Noisy:
        codes = {at: own.survey.codes for at, own in self.estimates.items()}
        return self.curator.measure(WithoutCodes(tally, self.width, codes), share, sampling)

    @property
    def _worth(self) -> float:
        """At which the sum that groups share has as much noise as all of their own together."""
        return math.sqrt(len(self.sizes))

    def _features(self, tables: Tables) -> Features:
        return Features(self.width, {at: self.estimates[at].bins.edges for at in tables}, tables)


def _cell_sizes(counts: Floats, noise: float, sizes: Floats, of_sizes: float, kernels: Floats) -> Floats:
    """From noisy `counts` (groups, columns), and the groups' `sizes`, whose variance is `of_sizes`. Transposed.

    A column is mostly as complete in one group as in the next, so they borrow here too.
    """
    # The cells tell of their group's size too, as far as the columns are filled alike in all groups.
    usual = np.clip(counts.sum(axis=0) / sizes.sum(), 0, 1)
    precisions = usual**2 / (noise**2 + np.outer(sizes**2, usual * (1 - usual) / 2))
    seen = (precisions * counts / np.maximum(usual, 1e-9)).sum(axis=1)
    sizes = np.maximum((sizes / of_sizes + seen) / (1 / of_sizes + precisions.sum(axis=1)), 1)
    variances = np.tile((noise / sizes[:, None]) ** 2, len(usual))
    shares, variances = borrowed(counts / sizes[:, None], variances, kernels, np.full(len(usual), _USUAL_GAPS))
    # A group that never has some test must not get limits for it by chance.
    shares *= shares > np.minimum(_CLEARLY_FILLED * np.sqrt(variances), 0.5)
    return np.asarray(np.maximum(np.minimum(shares, 1) * sizes[:, None], 1).T)
