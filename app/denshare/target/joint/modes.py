"""Modes of a center that the target lacks."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from denshare.density import Floats, Part
from denshare.density.terms import blocks
from denshare.density.warp import warped

_APART = 4.0  # between two terms' means, in their root mean square deviation
_FAINT = 0.005  # a lighter term, such as a broad one for the far tails, joins no modes
_UNLIKELY = 0.03  # the chance of a mode drawing no row, below which it is taken to be absent
_AT_HOME = 0.9  # of a term's mass: the region in which half the rows must lie


def without_absent_modes(center: Part, rows: Floats) -> Part:
    """A fit can only shrink a mode that has no rows, and 3% left in a far one would still set a limit."""
    solid = center.terms.weights > min(_FAINT * center.terms.mass, center.terms.weights.max() / 4)
    terms, points = center.terms.take(solid), warped(center.warps, rows)
    gaps = terms.means[:, None] - terms.means
    separations = np.max(gaps**2 / (terms.deviations[:, None] ** 2 + terms.deviations**2), axis=-1)
    count, modes = connected_components(separations < _APART**2 / 2)
    if count == 1:
        return center
    nearest, heights = np.empty(len(points), dtype=np.intp), np.empty(len(points))
    for block in blocks(len(points), terms.means.size, at_least=128):
        logs = terms.log_terms(points[block])
        nearest[block], heights[block] = logs.argmax(axis=0), logs.max(axis=0)
    squares = 2 * (terms.log_terms(terms.means).diagonal()[nearest] - heights)
    if np.median(squares) > chdtri(terms.width, 1 - _AT_HOME):
        return center  # the rows have moved, so which mode each belongs to is unknown
    masses = np.bincount(modes, terms.weights / terms.mass)
    empty = np.bincount(modes[nearest], minlength=count) == 0
    # Modes come and go together, so a small one is judged with the other empty ones.
    absent = empty & ((1 - masses[empty].sum()) ** len(rows) < _UNLIKELY)
    kept = ~solid
    kept[solid] = ~absent[modes]
    return center if kept.all() else Part(center.warps, center.terms.take(kept)).with_mass(1)
