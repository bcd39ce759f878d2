"""Bounds, and folding at them: what would fall outside is mirrored back in, so no mass is lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from denshare.density.terms import Floats, Indices, Terms
from denshare.density.warp import Warp, warped

Ends = tuple[float | None, float | None]

_NEGLIGIBLE_MASS = 1e-10
_MAX_IMAGES = 50_000
_FLAT_WIDTH = 1.5  # folded, a term whose deviation is this many box widths is uniform to 3e-5
_PERIODS = 5  # enough for that widest term


@dataclass(frozen=True, eq=False)
class Box:
    """`low` and `high`, each (d,). An open end is infinite."""

    low: Floats
    high: Floats

    @classmethod
    def unbounded(cls, width: int) -> Self:
        return cls(np.full(width, -np.inf), np.full(width, np.inf))

    @classmethod
    def from_ends(cls, ends: Sequence[Ends]) -> Self:
        """From one [low, high] per column, with None for an open end."""
        low, high = np.array(ends, dtype=float).T
        return cls(np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high))

    def ends(self) -> list[Ends]:
        return [
            (float(low) if np.isfinite(low) else None, float(high) if np.isfinite(high) else None)
            for low, high in zip(self.low, self.high, strict=True)
        ]

    @property
    def most_images(self) -> int:
        """Of one term."""
        finite_ends = np.isfinite([self.low, self.high]).sum(axis=0)
        return int(np.prod(np.array([1, 2, 4 * _PERIODS + 3])[finite_ends]))

    def contains(self, points: Floats) -> NDArray[np.bool_]:
        return np.asarray(((self.low <= points) & (points <= self.high)).all(axis=-1))

    def marginal(self, columns: Sequence[int]) -> "Box":
        return Box(self.low[list(columns)], self.high[list(columns)])

    def moved(self, shift: ArrayLike, scale: ArrayLike) -> "Box":
        """The box of `scale * x + shift`, for positive scales."""
        low, high = np.stack([self.low, self.high]) * np.asarray(scale, dtype=float) + np.asarray(shift, dtype=float)
        return Box(low, high)

    def warped(self, warps: Sequence[Warp]) -> "Box":
        low, high = warped(warps, np.stack([self.low, self.high]))
        return Box(low, np.maximum(high, np.nextafter(low, np.inf)))  # far out, a warp can round two ends into one

    def fold(self, points: Floats) -> Floats:
        """Mirrors `points` (n, d) into the box."""
        return self._folded(points)[0]

    def fold_terms(self, terms: Terms) -> Terms:
        """Terms that fold to the same density, with their means inside the box and none far wider than it."""
        means, signs = self._folded(terms.means)
        factors = signs * np.minimum(1, _FLAT_WIDTH * (self.high - self.low) / terms.deviations)
        return Terms(terms.weights, means, terms.covariances).widened(factors)

    def images(self, terms: Terms) -> tuple[Terms, Indices]:
        """The terms with their mirror images, and the term that each came from.

        Inside the box, their plain sum is the folded density. Images that reach it with negligible mass are left out.
        """
        terms = self.fold_terms(terms)
        owners, means, signs = np.arange(len(terms)), terms.means, np.ones_like(terms.means)
        reach = terms.weights / terms.mass
        for column in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)):
            low, high = self.low[column], self.high[column]
            places, flips = reflections(terms.means[:, column], low, high, _PERIODS)
            deviations = terms.deviations[:, column, None]
            inside = ndtr((high - places) / deviations) - ndtr((low - places) / deviations)
            reaches = reach[:, None] * inside[owners]
            floor = np.partition(reaches, -_MAX_IMAGES, axis=None)[-_MAX_IMAGES] if reaches.size > _MAX_IMAGES else 0
            parents, mirrors = np.nonzero(reaches >= max(_NEGLIGIBLE_MASS, floor))
            owners, means, signs, reach = owners[parents], means[parents], signs[parents], reaches[parents, mirrors]
            means[:, column], signs[:, column] = places[owners, mirrors], flips[mirrors]
        return Terms(terms.weights[owners] / reach.sum(), means, terms.covariances[owners]).widened(signs), owners

    def nearest_images(self, points: Floats, reach: float, most: int) -> tuple[Floats, NDArray[np.bool_]]:
        """Each point, then its images in the bounds within `reach`, (m, n, d); and which are not padding, (m, n)."""
        images, squares = points[None], np.zeros((1, len(points)))
        for column in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)):
            places = reflections(points[:, column], self.low[column], self.high[column], periods=0)[0].T
            squares = (((places - places[0])[:, None] / 2) ** 2 + squares).reshape(-1, len(points))
            nearest = np.argsort(squares, axis=0, kind="stable")[: min(most, (squares < reach**2).sum(axis=0).max())]
            mirrors, parents = np.divmod(nearest, len(images))
            images, squares = np.take_along_axis(images, parents[..., None], 0), np.take_along_axis(squares, nearest, 0)
            images[..., column] = np.take_along_axis(places, mirrors, 0)
        return images, squares < reach**2

    def _folded(self, points: Floats) -> tuple[Floats, Floats]:
        """The points inside the box, and -1 for each coordinate that was mirrored an odd number of times."""
        folded, signs = points.copy(), np.ones_like(points)
        for column, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            span = high - low
            for edge, inward, outside in ((low, 1, points[:, column] < low), (high, -1, points[:, column] > high)):
                travel = np.abs(points[outside, column] - edge) % (2 * span)
                folded[outside, column] = edge + inward * np.minimum(travel, 2 * span - travel)
                signs[outside, column] = np.where(travel <= span, -1, 1)
        return np.clip(folded, self.low, self.high), signs


def reflections(values: Floats, low: float, high: float, periods: int) -> tuple[Floats, Floats]:
    """`values` (k,) and their images in whichever bounds are finite, (k, m); and -1 for each of the m that is flipped.

    Between two bounds the images repeat without end, and `periods` repeats are kept on each side.
    """
    places = [values] + [2 * edge - values for edge in (low, high) if np.isfinite(edge)]
    if len(places) < 3:
        return np.column_stack(places), np.array([1.0, -1.0])[: len(places)]
    # Each flipped image is reached from its own edge, so that a far bound costs the near one no precision.
    steps = 2 * (high - low) * np.arange(-periods, periods + 1)
    runs = [places[0][:, None] + steps, places[1][:, None] + steps[steps <= 0], places[2][:, None] + steps[steps >= 0]]
    flips = np.concatenate([np.full(run.shape[1], sign) for run, sign in zip(runs, (1.0, -1.0, -1.0), strict=True)])
    return np.hstack(runs), flips
