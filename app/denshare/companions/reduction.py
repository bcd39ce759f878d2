"""One map from many columns to a few, which two parties each fit to the same public or synthetic rows.

A row's coordinates depend on that row and the reference alone. So tables that differ by one row still do after the
map, and a private fit to the coordinates keeps its guarantee.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from denshare.companions.kernel import Scaling
from denshare.companions.projection import COVARIANCE, ENTROPY, fit_projection, row_products, stand_apart
from denshare.density import Floats
from denshare.errors import InvalidInput

Analysis = Literal["keca", "kcca", "pca"]

FEWEST_REFERENCE_ROWS, MOST_REFERENCE_ROWS = 20, 100_000

_STATISTICS = {"keca": ENTROPY, "kcca": COVARIANCE}


@dataclass(frozen=True, eq=False)
class Reduction:
    scaling: Scaling
    project: Callable[[Floats], Floats]
    fingerprint: str
    """Of all that the map was made from, so that two parties can check that they have the same one."""

    @classmethod
    def of(cls, reference: Floats, components: int, method: Analysis) -> Self:
        if not FEWEST_REFERENCE_ROWS <= len(reference) <= MOST_REFERENCE_ROWS:
            raise InvalidInput("reference_rows", fewest=FEWEST_REFERENCE_ROWS, most=MOST_REFERENCE_ROWS)
        if components > reference.shape[1]:
            raise InvalidInput("reference_too_narrow", width=reference.shape[1])
        scaling = Scaling.of(reference)
        rows = scaling(reference)
        fitted = (
            _Principal.of(rows, components)
            if method == "pca"
            else fit_projection(rows, components, _STATISTICS[method])
        )
        if not fitted.is_determined:
            raise InvalidInput("reference_too_regular")
        recipe = f"{method} {components} {reference.shape}".encode() + reference.astype("<f8").tobytes()
        return cls(scaling, fitted, hashlib.sha256(recipe).hexdigest()[:12])

    def __call__(self, rows: Floats) -> Floats:
        return self.project(self.scaling(rows))


def rows_in_common(rows: Floats, reference: Floats) -> int:
    """How many distinct rows are in both. If most of either's are, the reference is the table's own, and is refused.

    A few are let through: coarse values can coincide, and to remove those would make the reference depend on the table.
    """
    own, public = ({row.tobytes() for row in table + 0.0} for table in (rows, reference))  # adding 0 turns -0 into 0
    common = len(own & public)
    if 2 * common > min(len(own), len(public)):
        raise InvalidInput("reference_is_private")
    return common


@dataclass(frozen=True, eq=False)
class _Principal:
    """Principal component analysis."""

    mean: Floats
    directions: Floats
    is_determined: bool

    @classmethod
    def of(cls, rows: Floats, components: int) -> Self:
        variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False)))
        largest = np.arange(len(variances))[::-1][:components]
        directions = vectors.T[largest]
        # The first large loading sets the sign. The largest would not do, since two can tie.
        is_large = np.abs(directions) > 0.9 * np.abs(directions).max(axis=1, keepdims=True)
        signs = np.sign(np.take_along_axis(directions, is_large.argmax(axis=1, keepdims=True), axis=1))
        return cls(rows.mean(axis=0), signs * directions, stand_apart(variances, largest))

    def __call__(self, rows: Floats) -> Floats:
        return row_products(rows - self.mean, self.directions)
