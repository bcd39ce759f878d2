"""Parts that hold some columns at one value each, and the ordinary narrow terms that stand for them in a center."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from denshare.density.mixture import Part
from denshare.density.terms import Floats, Terms
from denshare.density.warp import Warp
from denshare.limits import MIN_SPREAD

Pattern = tuple[float | None, ...]
"""For each column, the value at which it is held, or None where it is free."""

LEAST_SHARE = 0.01
"""Of the rows, for a value to be a mass."""
ABOVE_NEIGHBOURS = 3
"""How many times as common as the values beside it a mass is."""

_NARROW = 1e-6  # of the column's spread


def free_columns(pattern: Pattern) -> list[int]:
    return [column for column, value in enumerate(pattern) if value is None]


def peak_deviations(steps: Floats, middles: Floats, spreads: Floats) -> Floats:
    """How wide a mass is drawn in each column's density: as its recording step, or very narrow if it has none."""
    narrow = np.maximum(_NARROW * spreads, np.maximum(16 * np.spacing(np.abs(middles)), 2 * MIN_SPREAD))
    return np.asarray(np.maximum(steps / np.sqrt(12), narrow))


def held(free: Part, pattern: Pattern, deviations: Floats) -> Part:
    """`free`, which has only the pattern's free columns, with the others put back at their values."""
    columns, count = np.array(free_columns(pattern), dtype=np.intp), len(free.terms)
    means = np.tile(np.array(pattern, dtype=float), (count, 1))
    covariances = np.tile(np.diag(deviations**2), (count, 1, 1))
    means[:, columns], covariances[:, columns[:, None], columns] = free.terms.means, free.terms.covariances
    warps = iter(free.warps)
    every_warp = tuple(next(warps) if value is None else Warp.mass_at(value) for value in pattern)
    return Part(every_warp, Terms(free.terms.weights, means, covariances))


def point(pattern: Pattern, deviations: Floats) -> Part:
    """All the mass at a `pattern` that has no free column."""
    return held(Part((), Terms(np.ones(1), np.empty((1, 0)), np.empty((1, 0, 0)))), pattern, deviations)


def as_peaks(part: Part, warps: Sequence[Warp]) -> Terms:
    """The part's terms under `warps`, which differ from its own only where it holds a mass."""
    means, slopes = part.terms.means.copy(), np.ones_like(part.terms.means)
    for column in part.masses:
        slopes[:, column] = warps[column].slope(means[:, column])
        means[:, column] = warps[column].forward(means[:, column])
    slopes = np.maximum(slopes, np.minimum(1, 2 * MIN_SPREAD / part.terms.deviations))
    return replace(part.terms, means=means).widened(slopes)


def from_peaks(part: Part, pattern: Pattern) -> Part:
    """The reverse: `part`, whose terms are all peaks at `pattern`, with true masses there."""
    slopes = [1.0 if value is None else warp.at(value)[1] for warp, value in zip(part.warps, pattern, strict=True)]
    return held(part.marginal(free_columns(pattern)), pattern, part.terms.deviations[0] / slopes)


def by_pattern(places: Floats) -> dict[Pattern, NDArray[np.bool_]]:
    """Which of `places` (n, d), which are NaN where a column is free, follow each pattern."""
    patterns, owners = np.unique(np.nan_to_num(places, nan=np.inf), axis=0, return_inverse=True)
    return {
        tuple(None if value == np.inf else value + 0.0 for value in pattern): owners.ravel() == number
        for number, pattern in enumerate(patterns.tolist())
    }


def places_among(cells: Floats, values: Sequence[Sequence[float]]) -> Floats:
    """`cells` (n, d), with NaN for each that is none of its column's `values`."""
    tied = np.column_stack([np.isin(column, own) for column, own in zip(cells.T, values, strict=True)])
    return np.where(tied, cells, np.nan)


def roundest(low: float, high: float) -> float:
    """The number from `low` to `high` that has the fewest digits.

    >>> roundest(7.2999, 7.3004), roundest(-1e-9, 2e-8)
    (7.3, 0.0)
    """
    if low <= 0 <= high:
        return 0.0
    middle = (low + high) / 2
    return next(value for digits in range(17) if low <= (value := float(f"{middle:.{digits}e}")) <= high)
