"""The volunteers' results that cannot be real: codes for a missing one, and gross errors."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from denshare.data.codes import CODE_SCORE, USUAL_CODES, is_zero_far
from denshare.data.observations import Observations
from denshare.density.centiles import Centiles
from denshare.target.censoring import is_exact
from denshare.target.panel.cells import Results
from denshare.target.panel.column import ColumnLaws

_GROSS_SCORE, _GROSS_GAP = 5.0, 1.4
_MOST_GROSS = 0.05  # of a column's results; more than that so far out are a part of the population
_LEAST_TIES = 3


def are_codes(cells: Observations, source: ColumnLaws, factor: float) -> NDArray[np.bool_]:
    """The usual codes that lie far from the `source` times `factor`, and from the other results too.

    One or two positive ones may be real, and are judged as any other result is.
    """
    values = cells.low[is_exact(cells), 0]
    candidates = np.intersect1d(values, [0, *USUAL_CODES])
    if not (len(candidates) and source.places):
        return np.zeros(len(cells), dtype=bool)
    others = values[~np.isin(values, candidates)]
    lowest, low, middle, high, highest = factor * source.values_at(np.array([-CODE_SCORE, -1, 0, 1, CODE_SCORE])).T
    is_far = (candidates < lowest.min()) | (candidates > highest.max())
    is_far &= np.where(candidates == 0, is_zero_far(low, middle, high), True)
    is_far &= (candidates <= 0) | ((values[:, None] == candidates).sum(axis=0) >= _LEAST_TIES)
    if len(others):
        low, middle, high = np.quantile(others, ndtr([-1, 0, 1]))
        reach = CODE_SCORE * np.array([low - middle, high - middle]) + middle
        is_below = (candidates < others.min()) & ((candidates < reach[0]) | (candidates < 0) & (others.min() >= 0))
        is_far &= is_below | (candidates > max(others.max(), reach[1]))
    return is_exact(cells) & np.isin(cells.low[:, 0], candidates[is_far])


def gross_errors(centiles: Centiles, results: Results) -> NDArray[np.bool_]:
    """The few results that lie far past their curve, and apart from all the others. A real tail has no such gap."""
    middles = centiles.medians[results.groups]
    low, high = (centiles.at(np.array([-_GROSS_SCORE, _GROSS_SCORE]))[results.groups] - middles[:, None]).T
    distances = np.maximum((results.low - middles) / high, (results.high - middles) / low) * np.isfinite(
        results.high - results.low
    )
    order = np.argsort(-distances)
    nearer = np.append(distances[order][1:], 0)
    is_few = results.counts[order].cumsum() <= max(2, _MOST_GROSS * results.counts.sum())
    apart = np.flatnonzero((distances[order] > np.maximum(1, _GROSS_GAP * nearer)) & is_few)
    return np.isin(np.arange(len(order)), order[: apart.max(initial=-1) + 1])
