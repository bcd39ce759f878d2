"""GaussianSum entropy (KECA) and kernel covariance (KCCA) component analysis, and the form that generalises both.

Each takes the eigenvectors of one uncentred kernel matrix M, and keeps those that carry the most of 1'M1. These need
not have the largest eigenvalues.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist

from denshare.companions.kernel import gaussian
from denshare.density import Floats, Indices
from denshare.density.terms import blocks
from denshare.errors import InvalidInput

MOST_LANDMARKS = 3000  # the eigenvectors of more would take minutes

_EXACT_ROWS, _LANDMARKS = 2000, 500
_WIDTH_ROWS = 1000
_NEGLIGIBLE = 1e-10  # of the largest eigenvalue
_DISTINCT = 1e-8  # a relative gap at which rounding moves an eigenvector by about as much again


@dataclass(frozen=True)
class Statistic:
    """For N rows and a width s, M = sum of weights[j] K(s / narrowings[j]), less (mu / N) K(s)."""

    narrowings: tuple[float, ...]
    weights: tuple[float, ...]
    mu: float

    @classmethod
    def of_orders(cls, orders: int) -> Self:
        """The leading term of each power of the covariance, from the first to this one."""
        return cls(tuple(math.sqrt(1 + 1 / order) for order in range(1, orders + 1)), (1 / orders,) * orders, mu=1.0)

    def kernel(self, width: float, rows: int) -> "GaussianSum":
        terms = [(weight, width / narrowing) for weight, narrowing in zip(self.weights, self.narrowings, strict=True)]
        return GaussianSum((*terms, (-self.mu / rows, width)) if self.mu else tuple(terms))


ENTROPY = Statistic(narrowings=(1.0,), weights=(1.0,), mu=0.0)
COVARIANCE = Statistic.of_orders(1)


@dataclass(frozen=True)
class GaussianSum:
    terms: tuple[tuple[float, float], ...]
    """The height and the width of each Gaussian in the sum."""

    def __call__(self, left: Floats, right: Floats) -> Floats:
        return np.asarray(sum(height * gaussian(left, right, width) for height, width in self.terms))


@dataclass(frozen=True, eq=False)
class Projection:
    """A map from rows to a few coordinates. It keeps `points`, which are some or all of the rows it was fitted to."""

    kernel: GaussianSum
    width: float
    points: Floats
    coefficients: Floats
    """(components, points)"""
    ranks: Indices
    """Each component's place among the eigenvalues, from 0 for the largest."""
    contributions: Floats
    """Each component's part of `total`."""
    total: float
    """1'M1 / N^2, over the positive eigenvalues."""
    negative_share: float
    """The share of the spectrum's size that was dropped for being negative."""
    is_determined: bool
    """False if rounding could turn or flip a component, as it can for rows with an exact symmetry."""

    def __call__(self, rows: Floats) -> Floats:
        """From (n, d) to (n, components). Rows far from all of `points` come out near the origin."""
        coordinates = np.empty((len(rows), len(self.coefficients)))
        for block in blocks(len(rows), len(self.points), at_least=32):
            coordinates[block] = row_products(self.kernel(rows[block], self.points), self.coefficients)
        return coordinates


def fit_projection(
    rows: Floats,
    components: int | None,
    statistic: Statistic = ENTROPY,
    *,
    width: float | None = None,
    landmarks: int | None = None,
) -> Projection:
    """Fits to standardised `rows` (N, d). Nothing is random.

    `width` is by default the median distance. The result is exact if `landmarks` is at least N, and by default for up
    to 2,000 rows. With `components` None, all are kept.
    """
    count = len(rows)
    width = width or _median_distance(rows)
    kernel = statistic.kernel(width, count)
    points = _evenly_spaced(rows, landmarks or (count if count <= _EXACT_ROWS else _LANDMARKS))

    spectrum, vectors = _eigenpairs(kernel(points, points))
    positive = spectrum > _NEGLIGIBLE * np.abs(spectrum).max()
    if components and components > positive.sum():
        raise InvalidInput("too_few_components", count=int(positive.sum()))
    values, vectors = spectrum[positive], vectors[:, positive]
    coefficients, sums = vectors / np.sqrt(values), vectors.sum(axis=0) * np.sqrt(values)
    if len(points) < count:
        values, coefficients, sums = _extended(rows, kernel, points, coefficients)

    ranks = np.argsort(-np.abs(sums), kind="stable")[:components]
    return Projection(
        kernel,
        width,
        points,
        coefficients=np.ascontiguousarray((coefficients[:, ranks] * np.where(sums[ranks] < 0, -1, 1)).T),
        ranks=ranks,
        contributions=(sums[ranks] / count) ** 2,
        total=float(sums @ sums) / count**2,
        negative_share=float(np.abs(spectrum[spectrum < 0]).sum() / np.abs(spectrum).sum()),
        is_determined=stand_apart(values, ranks) and stand_apart(np.abs(sums), ranks),
    )


def row_products(rows: Floats, directions: Floats) -> Floats:
    """`rows @ directions.T`, but not by BLAS, whose rounding of a row depends on how many others there are."""
    return np.asarray(np.einsum("nd,kd->nk", np.ascontiguousarray(rows), np.ascontiguousarray(directions)))


def stand_apart(values: Floats, chosen: Indices) -> bool:
    """Whether each of the chosen values is clear of all the others, and of zero."""
    is_near = np.abs(values[chosen, None] - np.append(values, 0)) <= _DISTINCT * values.max()
    return bool(is_near.sum() == len(chosen))


def _extended(rows: Floats, kernel: GaussianSum, landmarks: Floats, whitening: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues, coefficients and coordinates' sums for all the rows, within the span of the landmarks."""
    size = whitening.shape[1]
    products, sums = np.zeros((size, size)), np.zeros(size)
    for block in blocks(len(rows), len(landmarks), at_least=512):
        features = kernel(rows[block], landmarks) @ whitening
        products += features.T @ features
        sums += features.sum(axis=0)
    values, vectors = _eigenpairs(products)
    return values, whitening @ vectors, sums @ vectors


def _eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """From the largest eigenvalue down."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def _median_distance(rows: Floats) -> float:
    distances = pdist(_evenly_spaced(rows, _WIDTH_ROWS))
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _evenly_spaced(rows: Floats, at_most: int) -> Floats:
    """Not a random choice, since a seed's stream may change with numpy's version."""
    count = min(at_most, len(rows))
    return rows[np.arange(count) * len(rows) // count]
