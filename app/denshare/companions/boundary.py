"""The region that a density, or a table of rows, knows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denshare.companions.kernel import Scaling
from denshare.companions.svdd import Description, Drop, fit_reduced_svdd, fit_svdd
from denshare.density import Box, Density, Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_MAGNITUDE

LEAST_OUTLIERS, MOST_OUTLIERS = 0.001, 0.5

_FITTED_ROWS = 2000
_FEWEST_ROWS = 20
_EXPECTED_OUTLIERS = 250  # among the draws that set the level, which is then right to about 6% of `outliers`
_WIDTH = 0.7  # in spreads, for one column; distances grow as the root of the columns
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Boundary:
    """An SVDD, at the level that leaves out a chosen share of rows that it was not fitted to.

    >>> boundary = Boundary.of_rows(np.random.default_rng(0).normal(size=(1000, 2)), outliers=0.05)
    >>> boundary.inside([[0, 0], [3, 3]])
    array([ True, False])
    """

    scaling: Scaling
    description: Description
    level: float
    box: Box

    @classmethod
    def of_density(cls, density: Density, outliers: float = 0.05, fitted: int = 1000) -> Self:
        """Made of draws alone, so it reveals nothing beyond the density. The same density gives the same boundary."""
        _check(outliers)
        draws = density.sample(fitted + round(_EXPECTED_OUTLIERS / outliers), np.random.default_rng(0))
        return cls._fitted(draws, fitted, outliers, density.box, drop=None)

    @classmethod
    def of_rows(cls, rows: ArrayLike, outliers: float = 0.05, drop: Drop | None = None) -> Self:
        """From `rows` (n, d), of which it keeps the most extreme: it must stay with their owner.

        `drop` reduces the support vectors by their curvature.
        """
        _check(outliers)
        rows = _as_table(rows)
        if len(rows) < _FEWEST_ROWS:
            raise InvalidInput("too_few_for_boundary", field="rows", fewest_rows=_FEWEST_ROWS)
        shuffled, fitted = np.random.default_rng(0).permutation(rows), min(len(rows) // 2, _FITTED_ROWS)
        return cls._fitted(shuffled, fitted, outliers, Box.unbounded(rows.shape[1]), drop)

    def inside(self, points: ArrayLike) -> NDArray[np.bool_]:
        """For each of `points` (n, d)."""
        points = _as_table(points)
        if points.shape[1] != len(self.box.low):
            raise InvalidInput("boundary_width", width=points.shape[1], wanted=len(self.box.low))
        levels = self.description(self.scaling(points))
        return (levels >= self.level) & (levels > 0) & self.box.contains(points)

    @classmethod
    def _fitted(cls, rows: Floats, fitted: int, outliers: float, box: Box, drop: Drop | None) -> Self:
        scaling = Scaling.of(rows)
        x, others = np.split(scaling(rows), [fitted])
        # An SVDD is nearly flat inside. With nu above `outliers` the level falls on its slope, and cuts no holes.
        width, nu = _WIDTH * np.sqrt(x.shape[1]), 1.5 * outliers + 0.05
        description = fit_reduced_svdd(x, width, nu, drop, _TOLERANCE) if drop else fit_svdd(x, width, nu, _TOLERANCE)
        return cls(scaling, description, float(np.quantile(description(others), outliers, method="weibull")), box)


def _check(outliers: float) -> None:
    if not LEAST_OUTLIERS <= outliers <= MOST_OUTLIERS:
        raise InvalidInput("outliers_range", field="outliers", least=LEAST_OUTLIERS, most=MOST_OUTLIERS)


def _as_table(values: ArrayLike) -> Floats:
    try:
        rows = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        rows = np.empty(0)  # raising in here would chain numpy's error, which quotes the value
    if rows.ndim not in (1, 2) or not rows.size or not (np.abs(rows) <= MAX_MAGNITUDE).all():
        raise InvalidInput("boundary_points")
    return rows.reshape(len(rows), -1)
