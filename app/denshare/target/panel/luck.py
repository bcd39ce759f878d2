"""The luck of the draw, which related columns share.

Volunteers who happen to spread widely in haemoglobin do so in haematocrit too. So what one column's results owe to
chance, as far as its prior can tell, says something of the others'. This is one pass of expectation propagation.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from denshare.density import Floats, Indices

_MOST_TRUST = 0.6  # in a correlation: results are not quite normal, and related columns may share a bias too
_LEAST_TOLD = 0.03  # of the doubt about a column's luck that its prior takes away
_FARTHEST = 4.0  # standard errors; past them a likelihood is no longer close to a normal one


def correlations(offsets: Sequence[Floats], rows: Sequence[Indices], count: int) -> Floats:
    """Between the columns' means, from each one's `offsets` in its own `rows` of all `count`.

    Columns that were measured on different people come out as unrelated. Few rows show correlations by chance, so
    those are drawn towards none.
    """
    scores = np.zeros((len(offsets), count))
    for column, own, at in zip(scores, offsets, rows, strict=True):
        _, places, ties = np.unique(own, return_inverse=True, return_counts=True)
        column[at] = ndtri((ties.cumsum() - ties / 2) / len(own))[places]
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-300
    usual = np.median([len(own) for own in offsets])
    found = scores @ scores.T * min(usual / (usual + len(offsets)), _MOST_TRUST)
    np.fill_diagonal(found, 1)
    return np.asarray(found)


def told_by_others(grids: Floats, likelihoods: Floats, posteriors: Floats, correlation: Floats) -> Floats:
    """The log of the factor by which the other columns change each one's posterior. All are (columns, points)."""
    (seen, noise), (mean, variance) = _moments(grids, likelihoods), _moments(grids, posteriors)
    # In standard errors, a column's luck is a standard normal figure until its prior is heard.
    luck, doubt = (seen - mean) / np.sqrt(noise), np.minimum(variance / noise, 1 - _LEAST_TOLD)
    precisions, pulls = 1 / doubt - 1, luck / doubt
    joint = np.linalg.inv(np.linalg.inv(correlation) + np.diag(precisions))
    others_precision, others_pull = 1 / np.diag(joint) - precisions - 1, joint @ pulls / np.diag(joint) - pulls
    lucks = np.clip((seen[:, None] - grids) / np.sqrt(noise)[:, None], -_FARTHEST, _FARTHEST)
    return np.asarray(lucks * others_pull[:, None] - lucks**2 * others_precision[:, None] / 2)


def _moments(grids: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A grid cannot show a variance below that of one of its steps."""
    mean = np.average(grids, axis=1, weights=weights)
    steps = np.maximum(np.diff(grids)[:, 0], np.spacing(np.abs(mean)))
    return mean, np.average((grids - mean[:, None]) ** 2, axis=1, weights=weights) + steps**2 / 12
