"""What one column's cells say on their own: each center's map, weighed against a curve that owes nothing to them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from denshare.density import Density, Floats, Indices, Part
from denshare.density.terms import log_sum_exp
from denshare.target.posterior import Weighted, mixed
from denshare.target.problem import Problem
from denshare.target.rows.maps import Cells, Mapped, Shape
from denshare.target.rows.sample import Sample

# Tuned; benchmarks/limits.py measures a change.
_LOG_ODDS_RELATED = 1.0
_LOG_ODDS_MAPPED, _LOG_ODDS_OWN, _PRICE_OF_LUMPS = 3.5, 0.5, 15
_NEGLIGIBLE = 0.002
FEWEST_FOR_A_SCALE = 3


@dataclass(frozen=True, eq=False)
class ColumnFit:
    """A `share` is the weight of the centers together; the rest goes to the cells' own curve."""

    cells: Cells
    sourced: list[Mapped]
    own: Mapped

    @classmethod
    def of(cls, problem: Problem, sample: Sample, column: int, scored: Indices) -> Self:
        values, censored = sample.x[:, column], problem.censored
        middle = float(np.median(np.r_[values, censored[np.isfinite(censored)]]))
        box = problem.box.marginal([column])
        cells = Cells(values, censored, box, middle, float(sample.spread[column]), problem.error_rate, scored)
        shapes = [Shape.of_center(center.marginal([column]), box, rows) for center, rows in problem.sources]
        return cls(cells, [Mapped.to(cells, shape) for shape in shapes], Mapped.to(cells, Shape.of_cells(cells)))

    @property
    def likely_share(self) -> float:
        if len(self.cells.values) + len(self.cells.censored) < FEWEST_FOR_A_SCALE:
            return 1.0
        for_centers = log_sum_exp(self._log_evidences) - np.log(len(self.sourced))
        return float(expit(_LOG_ODDS_RELATED + for_centers - self.own.log_evidence))

    @property
    def center_weights(self) -> Floats:
        return np.asarray(softmax(self._log_evidences))

    def log_odds(self, share: float) -> float:
        """That the map is true, before any row is seen. Subpopulations change in size, which no map can follow."""
        lumpiness = float(self.center_weights @ [fit.shape.lumpiness for fit in self.sourced])
        of_centers = _LOG_ODDS_MAPPED - min(_PRICE_OF_LUMPS * lumpiness, _LOG_ODDS_MAPPED + 1)
        return float(share * of_centers + (1 - share) * _LOG_ODDS_OWN)

    def parts(self, share: float) -> list[Part]:
        return [fit.part.with_mass(weight) for fit, weight in self._weighted(share)]

    def density(self, share: float) -> Density:
        return Density(tuple(self.parts(share)), self.cells.box)

    def held_out(self, share: float) -> Floats:
        return log_sum_exp(np.array([fit.held_out + np.log(weight) for fit, weight in self._weighted(share)]))

    def levels(self, share: float, x: Floats) -> Weighted:
        fits, weights = zip(*self._weighted(share), strict=True)
        return mixed(weights, [(fit.shape.cdf(fit.maps, x), fit.weights) for fit in fits])

    def imputed(self, share: float) -> Floats:
        """A value for each censored cell. Those that share their ends take evenly spaced quantiles between them."""
        density, values = self.density(share), []
        for ends, count in zip(*np.unique(self.cells.censored, axis=0, return_counts=True), strict=True):
            low, high = density.cdf(ends).clip(1e-9, 1 - 1e-9)
            values.append(density.ppf(low + (high - low) * (np.arange(count) + 0.5) / count).clip(*ends))
        return np.concatenate(values)

    @property
    def _log_evidences(self) -> Floats:
        return np.array([fit.log_evidence for fit in self.sourced])

    def _weighted(self, share: float) -> list[tuple[Mapped, float]]:
        weights = np.r_[share * self.center_weights, 1 - share]
        weights *= weights > _NEGLIGIBLE
        fits = [*self.sourced, self.own]
        return [(fit, weight) for fit, weight in zip(fits, weights / weights.sum(), strict=True) if weight]
