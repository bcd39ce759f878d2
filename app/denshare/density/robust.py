"""Summaries of each column, of rows (n, d) or of a density, that a few far values do not move."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from denshare.density.mixture import Density
from denshare.density.terms import Floats

DECILES, QUARTILES = (0.1, 0.5, 0.9), (0.25, 0.5, 0.75)


def quantiles(of: Floats | Density, shares: Sequence[float]) -> Floats:
    """Returns (shares, d)."""
    if isinstance(of, Density):
        return np.column_stack([of.marginal([column]).ppf(np.array(shares)) for column in range(of.width)])
    return np.asarray(np.quantile(of, shares, axis=0))


def median_and_spread(of: Floats | Density, shares: Sequence[float] = DECILES) -> tuple[Floats, Floats]:
    """Each (d,). The spread is zero where most rows are tied.

    >>> median_and_spread(np.array([[1.0], [2], [3], [4], [1000]]), QUARTILES)
    (array([3.]), array([1.48257969]))
    """
    low, median, high = quantiles(of, shares)
    return median, (high - low) / normal_gap(shares)


def normal_gap(shares: Sequence[float]) -> float:
    """The standard deviations between a normal's first and last quantile, which turn a range into a spread."""
    # Rounded, since stored drift monitors and shared projections rest on this very figure.
    return round(float(ndtri(shares[-1]) - ndtri(shares[0])), 3)


def winsorise(x: Floats) -> Floats:
    """`x` with no value more than five times as far from the median as four in five of the others."""
    median = np.median(x, axis=0)
    reach = 5 * np.quantile(np.abs(x - median), 0.8, axis=0, method="lower")
    reach = np.where(reach > 0, reach, np.inf)
    return np.asarray(np.clip(x, median - reach, median + reach))
