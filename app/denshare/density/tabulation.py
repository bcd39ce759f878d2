"""A smooth function of one column at very many points, from polynomial pieces that are each checked against it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density.terms import Floats

WORTH_A_TABLE = 200_000
"""Points."""

_CELLS = 3000
_NODES = (1 - np.cos(np.pi * (np.arange(6) + 0.5) / 6)) / 2  # Chebyshev's, within a cell
_CHECKED = np.array([0, 0.5, 1])  # where a polynomial through them errs most
_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Table:
    """Its cells are even on asinh((x - middle) / spread), from -reach to reach. One that cannot be trusted is NaN."""

    exact: Callable[[Floats], Floats]
    middle: float
    spread: float
    reach: float
    coefficients: Floats  # (nodes, cells + 2), the highest power first

    @classmethod
    def of(cls, exact: Callable[[Floats], Floats], points: Floats, peaks: tuple[Floats, Floats]) -> Self:
        """`exact` takes `points` (n, 1). `peaks` are the ends of stretches that hide a term if they are short."""
        low, lower, middle, upper, high = np.quantile(points[:: len(points) // 4000], [0.002, 0.25, 0.5, 0.75, 0.998])
        spread = upper - lower or high - low or 1.0
        reach = float(np.arcsinh(max(high - middle, middle - low) / spread)) + 0.5
        table = cls(exact, middle, spread, reach, np.full((len(_NODES), _CELLS + 2), np.nan))
        places = np.arange(_CELLS)[:, None] + np.r_[_NODES, _CHECKED]
        with np.errstate(invalid="ignore"):  # it is -inf outside the bounds
            values = exact((middle + spread * np.sinh((2 * places / _CELLS - 1) * reach)).reshape(-1, 1))
            at_nodes, checked = np.split(values.reshape(_CELLS, -1).T, [len(_NODES)])
            pieces = np.linalg.inv(np.vander(_NODES)) @ at_nodes
            is_close = np.abs(np.vander(_CHECKED, len(_NODES)) @ pieces - checked).max(axis=0) < _TOLERANCE
        table.coefficients[:, 1:-1] = np.where(is_close, pieces, np.nan)
        for first, last in zip(*(table._places(ends).astype(np.intp) for ends in peaks), strict=True):
            table.coefficients[:, first : last + 1 if last - first < 16 else first] = np.nan
        return table

    def __call__(self, points: Floats) -> Floats:
        places = self._places(points[:, 0])
        cells = places.astype(np.intp)
        places -= cells
        values: Floats = self.coefficients[0].take(cells)
        for coefficients in self.coefficients[1:]:
            values *= places
            values += coefficients.take(cells)
        if len(left := np.flatnonzero(np.isnan(values))):
            values[left] = self.exact(points[left])
        return values

    def _places(self, x: Floats) -> Floats:
        places = np.arcsinh((x - self.middle) / self.spread)
        places *= _CELLS / 2 / self.reach
        places += _CELLS / 2 + 1
        return np.asarray(places.clip(0, _CELLS + 1, out=places))
