"""A source and a target of three or more columns, in a plane that shows how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from contourpy import contour_generator

from denshare.companions.kernel import Scaling, gaussian_sum
from denshare.companions.projection import Projection, fit_projection, row_products
from denshare.density import Floats

_LANDMARKS = 200
_GRID_STEPS = 70
_SMOOTHING = 0.25  # in standard deviations of the draws
_TAIL, _MARGIN = 0.005, 0.2
_TELLING_CORRELATION = 0.5


@dataclass(frozen=True, eq=False)
class View:
    """Fitted to draws alone, so it reveals nothing beyond the two densities."""

    scaling: Scaling
    projection: Projection
    axes: Floats
    """Two directions among the projection's components."""
    source: Floats
    """The source's draws in the plane, (n, 2)."""
    target: Floats
    titles: list[str]

    @classmethod
    def of_draws(cls, source: Floats, target: Floats, columns: Sequence[str]) -> Self:
        draws = np.vstack([source, target])
        scaling = Scaling.of(draws)
        projection = fit_projection(scaling(draws), None, landmarks=_LANDMARKS)
        components = projection(scaling(draws))
        axes = _telling_axes(*np.split(components, [len(source)]))
        placed = components @ axes.T
        titles = [_title(number, along, draws, columns) for number, along in enumerate(placed.T, start=1)]
        return cls(scaling, projection, axes, placed[: len(source)], placed[len(source) :], titles)

    def __call__(self, rows: Floats) -> Floats:
        """Where `rows` (n, d) lie in the plane."""
        return row_products(self.projection(self.scaling(rows)), self.axes)

    @property
    def ranges(self) -> list[tuple[float, float]]:
        low, high = _extent(np.vstack([self.source, self.target]))
        return list(zip(low, high, strict=True))


def outlines(placed: Floats, shares: Sequence[float]) -> dict[float, list[Floats]]:
    """For each share, the lines (m, 2) round the smallest region that holds it of the draws `placed` (n, 2)."""
    spread = placed.std(axis=0)
    if not spread.all():  # they all lie so far from the landmarks that they fell on the origin
        return {share: [] for share in shares}

    def heights(points: Floats) -> Floats:
        return gaussian_sum(points / spread, placed / spread, np.ones(len(placed)), _SMOOTHING)

    across, up = np.meshgrid(*np.linspace(*_extent(placed), _GRID_STEPS).T)
    tracer = contour_generator(across, up, heights(np.column_stack([across.ravel(), up.ravel()])).reshape(up.shape))
    levels = np.quantile(heights(placed), 1 - np.array(shares))
    return {share: list(map(np.asarray, tracer.lines(level))) for share, level in zip(shares, levels, strict=True)}


def _telling_axes(source: Floats, target: Floats) -> Floats:
    """The direction from the source's mean to the target's, and the widest at right angles to it.

    KECA's first two components would hide a shift: the one along it sums to zero, and so ranks last.
    """
    first = target.mean(axis=0) - source.mean(axis=0)
    first /= np.linalg.norm(first)
    both = np.vstack([source, target])
    _, vectors = np.linalg.eigh(np.cov(both - np.outer(both @ first, first), rowvar=False))
    return np.array([first, vectors[:, -1]])


def _extent(placed: Floats) -> tuple[Floats, Floats]:
    low, high = np.quantile(placed, [_TAIL, 1 - _TAIL], axis=0)
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


def _title(number: int, along: Floats, draws: Floats, columns: Sequence[str]) -> str:
    correlations = np.corrcoef(along, draws, rowvar=False)[0, 1:]
    closest = int(np.abs(correlations).argmax())
    if abs(correlations[closest]) < _TELLING_CORRELATION:
        return f"axis {number}"
    return f"axis {number} ({'rises' if correlations[closest] > 0 else 'falls'} with {columns[closest]})"
