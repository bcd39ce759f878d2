"""Bounds, and folding at them: what would fall outside is mirrored back in, so no mass is lost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from denshare.density.terms import Floats, Indices, Terms
from denshare.density.thinning import thinned
from denshare.density.warp import Warp, warped

Ends = tuple[float | None, float | None]

_NEGLIGIBLE_MASS = 1e-10
MAX_IMAGES = 50_000
_FLAT_WIDTH = 1.5  # folded, a term whose deviation is this many box widths is uniform to 3e-5
PERIODS = 5  # enough for that widest term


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
        return int(np.prod(np.array([1, 2, 4 * PERIODS + 3])[finite_ends]))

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

    def mirrored(self, terms: Terms, column: int) -> tuple[Floats, Floats, Floats]:
        """In one column, of terms that `fold_terms` gave: the images of their means (k, m), -1 for each of the m that
        is flipped, and the share of each image that lies inside the bounds (k, m).
        """
        low, high = self.low[column], self.high[column]
        deviations = terms.deviations[:, column, None]
        periods = math.ceil(PERIODS * deviations.max() / (_FLAT_WIDTH * (high - low)))
        places, flips = reflections(terms.means[:, column], low, high, min(periods, PERIODS))
        inside = ndtr((high - places) / deviations) - ndtr((low - places) / deviations)
        reached = (inside >= _NEGLIGIBLE_MASS).any(axis=0)
        return places[:, reached], flips[reached], inside[:, reached]

    def image_counts(self, terms: Terms) -> Floats:
        """For each term, a bound on the images that it needs, which is found without making them."""
        terms, counts = self.fold_terms(terms), np.ones(len(terms))
        for column in self._bounded:
            reaches = self.mirrored(terms, column)[2] * terms.weights[:, None]
            counts *= (reaches >= _NEGLIGIBLE_MASS * terms.mass).sum(axis=1)
        return counts

    def images(self, terms: Terms, most: int = MAX_IMAGES) -> tuple[Terms, Indices]:
        """The terms with their mirror images, and the term that each came from.

        Inside the box, their plain sum is the folded density. Images that reach it with negligible mass are left out.
        If there are more than `most`, they are thinned, and their sum is right only on average.
        """
        if not self._bounded:
            return terms, np.arange(len(terms))
        terms = self.fold_terms(terms)
        owners, means, signs = np.arange(len(terms)), terms.means, np.ones_like(terms.means)
        reach, weights = terms.weights / terms.mass, terms.weights
        for column in self._bounded:
            places, flips, inside = self.mirrored(terms, column)
            reaches = reach[:, None] * inside[owners]
            parents, mirrors = np.nonzero(reaches >= _NEGLIGIBLE_MASS)
            before = reaches[parents, mirrors]
            kept, reach = thinned(before, owners[parents], terms.weights, most)
            parents, mirrors = parents[kept], mirrors[kept]
            owners, means, signs = owners[parents], means[parents], signs[parents]
            weights = weights[parents] * (reach / before[kept])
            means[:, column], signs[:, column] = places[owners, mirrors], flips[mirrors]
        return Terms(weights / reach.sum(), means, terms.covariances[owners]).widened(signs), owners

    def nearest_images(self, points: Floats, reach: float, most: int) -> tuple[Floats, NDArray[np.bool_]]:
        """Each point, then its images in the bounds within `reach`, (n, d, m); and which are not padding, (n, m)."""
        steps, squares = [], np.zeros((len(points), 1))
        for column in self._bounded:
            places, _ = reflections(points[:, column], self.low[column], self.high[column], periods=0)
            before = squares.shape[1]
            squares = ((((places - places[:, :1]) / 2) ** 2)[:, :, None] + squares[:, None]).reshape(len(points), -1)
            nearest = np.argsort(squares)[:, : min(most, (squares < reach**2).sum(axis=1).max())]
            squares = np.take_along_axis(squares, nearest, 1)
            steps.append((column, np.take_along_axis(places, nearest // before, 1), nearest % before))
        images, paths = np.repeat(points[:, :, None], squares.shape[1], axis=2), np.indices(squares.shape)[1]
        for column, places, parents in reversed(steps):
            images[:, column], paths = np.take_along_axis(places, paths, 1), np.take_along_axis(parents, paths, 1)
        return images, squares < reach**2

    @cached_property
    def _bounded(self) -> list[int]:
        return np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)).tolist()

    def _folded(self, points: Floats) -> tuple[Floats, Floats]:
        """The points inside the box, and -1 for each coordinate that was mirrored an odd number of times."""
        folded, signs = points.copy(), np.ones_like(points)
        for column in np.flatnonzero(((points < self.low) | (points > self.high)).any(axis=0)):
            low, high = self.low[column], self.high[column]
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
