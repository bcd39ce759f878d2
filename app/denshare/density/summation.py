"""The quick way to a density's value: one matrix product and one `exp` per block of points, with no logarithms."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement, starmap
from operator import mul

import numpy as np
from numpy.typing import NDArray

from denshare.cores import usable_cores
from denshare.density.terms import LOG_2PI, Floats, Terms, blocks
from denshare.density.warp import Warp

TRUSTED_ABOVE = 1e-280
"""A smaller sum may be made of terms that were cut off."""

_LEAST_EXPONENT = -700.0  # below this `exp` takes a slow path to zero
_LARGEST_COEFFICIENT = 1e5  # exponents cancel to 1e-16 of this, which leaves ten digits
_ROUGH_LEAST_EXPONENT, _ROUGH_TRUSTED_ABOVE, _ROUGH_LARGEST_FEATURE = -80.0, 1e-25, 1e4
_POINTS_A_TASK = 32_768


class Summation:
    """The sum of plain `terms` on warped coordinates. Each term's exponent is a quadratic in the point."""

    def __init__(self, warps: tuple[Warp, ...], terms: Terms) -> None:
        self._warps = warps
        self._middle, covariance = terms.moments()
        self._spread = np.sqrt(np.diag(covariance))
        self._by_column = list(zip(warps, self._middle.tolist(), self._spread.tolist(), strict=True))
        self._pairs = first, second = np.triu_indices(terms.width)

        standard = terms.moved(-self._middle / self._spread, 1 / self._spread)
        precisions = np.linalg.inv(standard.covariances)
        pulls = np.matvec(precisions, standard.means)
        volumes = np.linalg.slogdet(standard.covariances).logabsdet + 2 * np.log(self._spread).sum()
        constants = np.log(terms.weights) - (volumes + terms.width * LOG_2PI + np.vecdot(pulls, standard.means)) / 2
        coefficients = np.column_stack([constants, pulls, -precisions[:, first, second] / (1 + (first == second))])
        # A term that is very thin for its distance from the others is left to the slow, exact way.
        thin = np.abs(coefficients).max(axis=1) > _LARGEST_COEFFICIENT
        self._coefficients, self._thin = coefficients[~thin], terms.take(thin)
        self._ones = np.ones(len(self._coefficients))

    def __call__(self, points: Floats) -> Floats:
        """At `points` (n, d), in the data's units."""
        features = np.empty((self._coefficients.shape[1], len(points)))
        features[0] = 1
        coordinates, slopes = features[1 : 1 + len(self._warps)], features[0]
        for column, warp in enumerate(self._warps):
            coordinates[column] = warp.forward(points[:, column])
            if warp.scale:
                slopes = slopes * warp.slope(points[:, column])
        sums: Floats = np.exp(self._thin.logpdf(coordinates.T)) if len(self._thin) else np.zeros(len(points))
        coordinates -= self._middle[:, None]
        coordinates /= self._spread[:, None]
        for feature, first, second in zip(features[1 + len(self._warps) :], *self._pairs, strict=True):
            np.multiply(coordinates[first], coordinates[second], out=feature)
        sums += self._sums(features)
        sums *= slopes
        return sums

    def _sums(self, features: Floats) -> Floats:
        return _sums_of_exponentials(self._coefficients, features, _LEAST_EXPONENT)

    def at(self, point: list[float]) -> float:
        """At one point. For so few numbers, each call to numpy costs far more than its arithmetic."""
        if len(self._thin):
            return float(self(np.array([point]))[0])
        coordinates, slopes = [], 1.0
        for value, (warp, middle, spread) in zip(point, self._by_column, strict=True):
            inner, slope = warp.at(value)
            coordinates.append((inner - middle) / spread)
            slopes *= slope
        squares = starmap(mul, combinations_with_replacement(coordinates, 2))
        return slopes * float(np.exp(self._coefficients.dot([1.0, *coordinates, *squares])).dot(self._ones))


class RoughSummation(Summation):
    """In single precision, but for far points. That halves the time, and thinned images err far more anyway."""

    def _sums(self, features: Floats) -> Floats:
        volume, coefficients = self._spread.prod(), self._coefficients.astype(np.float32)
        coefficients[:, 0] = self._coefficients[:, 0] + np.log(volume)  # so that no unit leaves its range
        is_near = features.max(axis=0) < _ROUGH_LARGEST_FEATURE
        sums = _sums_of_exponentials(coefficients, np.where(is_near, features, 0), _ROUGH_LEAST_EXPONENT)
        is_far = ~(is_near & (sums > _ROUGH_TRUSTED_ABOVE))
        sums /= volume
        sums[is_far] = super()._sums(features[:, is_far])
        return sums


def _sums_of_exponentials(coefficients: NDArray[np.floating], features: Floats, least: float) -> Floats:
    """For each column of `features`, in the precision of the `coefficients`."""
    sums, ones = np.empty(features.shape[1]), np.ones(len(coefficients), coefficients.dtype)
    for block in blocks(len(sums), len(ones), at_least=32):  # fewer would starve the matrix product
        exponents = coefficients @ features[:, block].astype(coefficients.dtype, copy=False)
        exponents.clip(least, np.inf, out=exponents)  # with both ends given, it is vectorised
        sums[block] = ones @ np.exp(exponents, out=exponents)
    return sums


def on_all_cores(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """`function(points)`, which gives one value for each, in runs."""
    if len(points) <= _POINTS_A_TASK:
        return function(points)
    values = np.empty(len(points))

    def fill(run: slice) -> None:
        values[run] = function(points[run])

    with ThreadPoolExecutor(usable_cores()) as threads:
        list(threads.map(fill, blocks(len(points), 1, at_least=_POINTS_A_TASK)))
    return values
