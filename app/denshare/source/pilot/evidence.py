"""All that has been measured of several columns, and made-up rows that are weighted to agree with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from denshare.density import Floats, Terms, Warp
from denshare.density.warp import unwarped
from denshare.privacy.tallies import Cells
from denshare.source.pilot.cloud import Cloud
from denshare.source.pilot.column import Marginal
from denshare.source.pilot.raking import Measurement, membership, raked
from denshare.source.pilot.rounds import NoisyMoments
from denshare.source.pilot.survey import Survey
from denshare.source.pilot.walls import draw_cells

# Tuned; benchmarks/center_loss.py measures a change.
_CELL_ROWS = 5  # times the noise that a table would have if it were the only one
_MAX_CELLS = 400
_ROWS_A_TABLE = 100_000  # at the least, if there are so many
_DRAWS = 8192
_DRAWS_WIDER, _CELLS_WIDER = 0.05, 0.1  # weights can thin the draws' tails, but cannot extend them
_DRAWS_WORTH = 1.5  # of the rows, for each unit of noise
_LEAST_WORTH = 1000  # rows, lest a fit to few rows chase the noise
_DRAWS_UNEVENNESS = 0.2  # the variance of their count in a cell, over that of independent draws
_LEFT_BY_SMOOTHING = 0.1  # of the variance of a histogram's count


@dataclass(frozen=True, eq=False)
class _Table:
    cells: Cells
    shares: Floats
    deviation: float


@dataclass(frozen=True, eq=False)
class Evidence:
    survey: Survey
    columns: Sequence[Marginal]
    rounds: Sequence[NoisyMoments]
    rng: np.random.Generator
    tables: list[_Table] = field(default_factory=list)

    def add_table(self, terms: Terms, share: float, among: int) -> None:
        """Spends `share` on a table whose cells follow `terms`. It is one `among` so many that cost the same."""
        curator, rows = self.survey.curator, self.survey.rows
        noise = curator.deviation / np.sqrt(share)
        count = min(rows * np.sqrt(among) / (_CELL_ROWS * noise), _MAX_CELLS)
        draws = Cloud.from_terms(terms.widened(1 + _CELLS_WIDER), _DRAWS, self.rng)
        cells = draw_cells(self._warps, self._folded(draws), count, self.rng)
        counted = min(max(_ROWS_A_TABLE, 10 * count * noise), rows)
        noisy = curator.measure(cells, share, sampling=counted / rows)
        self.tables.append(_Table(cells, noisy.values / counted, noisy.deviation / counted))

    def weighted_draws(self, terms: Terms) -> Cloud:
        """From `terms`, with the least change of weights that makes them agree with everything at once."""
        rows = self.survey.rows
        worth = _DRAWS_WORTH * rows / self.survey.curator.deviation
        # Faint evidence could not undo much widening.
        draws = Cloud.from_terms(terms.widened(1 + _DRAWS_WIDER * min(worth / _LEAST_WORTH, 1) ** 2), _DRAWS, self.rng)
        by_column = list(zip(self.columns, unwarped(self._warps, self._folded(draws)).T, strict=True))
        recorded = np.column_stack([column.recorded(values) for column, values in by_column])
        counts = [_from_histogram(column, values, rows) for column, values in by_column]
        counts += [_from_table(table, recorded) for table in self.tables]
        measurements = [Measurement.joined(counts), *(_from_moments(answer, recorded) for answer in self.rounds)]
        confidence = min(max(worth, _LEAST_WORTH), _DRAWS / 2)
        return Cloud(draws.points, raked(draws.weights, measurements, confidence))

    @property
    def _warps(self) -> list[Warp]:
        return [column.warp for column in self.columns]

    def _folded(self, draws: Cloud) -> Floats:
        return self.survey.curator.box.warped(self._warps).fold(draws.points)


def _from_moments(answer: NoisyMoments, points: Floats) -> Measurement:
    first, second = np.triu_indices(points.shape[1] + 1)
    vectors = (answer.tally.vectors(points) / np.sqrt(answer.tally.unit)).astype(np.float32)
    sums = answer.sums[:, first, second].T
    variances = np.where(first == second, 1, 0.5)[:, None] * answer.noise**2 + np.abs(answer.sums[:, 0, 0])
    features = (vectors[first] * vectors[second]).reshape(-1, len(points))
    return Measurement(features, sums.ravel() / answer.rows, variances.ravel() / answer.rows**2)


def _from_table(table: _Table, points: Floats) -> Measurement:
    """The draws fall into the cells by chance too, and the weights must not chase that."""
    variances = table.deviation**2 + _DRAWS_UNEVENNESS * table.shares.clip(0) / _DRAWS
    return Measurement(membership(table.cells.holding(points), len(variances)), table.shares, variances)


def _from_histogram(column: Marginal, values: Floats, rows: float) -> Measurement:
    found, shares = column.histogram, column.shares
    features = membership(found.edges.searchsorted(values, "right"), len(shares))
    return Measurement(features, shares, _LEFT_BY_SMOOTHING * (found.deviation**2 + shares * rows) / rows**2)
