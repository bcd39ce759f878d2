"""A floor or a ceiling that was recorded as a plain number, such as 5 for all that is below 5.

A bias moves a curve and leaves such a value where it is. A limit just past it would flag every result that has it.
"""

import numpy as np
from scipy.special import bdtrc

from denshare.density import Floats, Indices
from denshare.density.centiles import KNOTS, MIDDLE, Centiles
from denshare.density.masses import ABOVE_NEIGHBOURS, LEAST_SHARE

_FLAT, _NEAR = 0.35, 0.5  # spreads: from a limit to its outer knot, which is 0.64 in a normal law, and to the pile
_TAIL, _BY_CHANCE = 0.025, 0.02


def with_piles_inside(adapted: Centiles, source: Centiles, values: Floats, groups: Indices, steps: Floats) -> Centiles:
    """`values` are the exact results and `steps` their rounding, both in warped units."""
    knots = adapted.knots.copy()
    for side in (1, -1) if len(values) else ():
        own, lent, results = knots[:, ::side], side * source.knots[:, ::side], side * values
        is_tied = results == (pile := results.min())
        ties, beside = int(is_tied.sum()), int(np.sum(~is_tied & (results < pile + 2.5 * steps)))
        spreads, distances = (lent[:, MIDDLE] - lent[:, 1]) / -KNOTS[1], np.abs(lent[:, 1] - pile)
        source_shows_it = ((distances < _NEAR * spreads) & (lent[:, 1] - lent[:, 0] < _FLAT * spreads)).any()
        rows_show_it = ties > max(2, ABOVE_NEIGHBOURS * beside) and bdtrc(ties - 1, len(values), _TAIL) < _BY_CHANCE
        if (source_shows_it and ties > LEAST_SHARE * len(values)) or rows_show_it:
            has_it = (distances < _NEAR * source.spreads) | (np.bincount(groups, is_tied - _TAIL, len(own)) > 0)
            own[has_it, :2] = side * np.minimum(side * own[has_it, :2], pile)
    return Centiles.rising(knots)
