"""The volunteers' results that cannot be real: codes for a missing one, and gross errors."""

import numpy as np
from numpy.typing import NDArray

from denshare.data.codes import JUDGED_SCORES, codes_apart, far_codes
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
    codes = codes_apart(values) if source.places else values[:0]
    if len(codes):
        codes = far_codes(codes, factor * source.values_at(JUDGED_SCORES))
        codes = codes[(codes <= 0) | ((values[:, None] == codes).sum(axis=0) >= _LEAST_TIES)]
    return is_exact(cells) & np.isin(cells.low[:, 0], codes)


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
