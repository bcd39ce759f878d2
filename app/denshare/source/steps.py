"""Along a smooth key, a law keeps its shape while its middle and its spread move. Each step borrows that from the rest.

The regression tilts one density into each group's, which suits groups that lie near each other. A curve may travel many
spreads, so its steps are also compared in their own frames, as those of routine results are.
"""

import numpy as np

from denshare.density import Floats
from denshare.density.laws import KNOTS, LIMITS, Laws
from denshare.source import tuning
from denshare.source.healthy.frames import borrowed

_MIDDLE = len(KNOTS) // 2


def moves_along(laws: Laws, errors: Floats, loadings: Floats) -> Floats:
    """By how much each law's quantiles at the knots are to move, from their standard `errors` in scores."""
    knots = laws.at(KNOTS)
    spreads = (knots[:, _MIDDLE + 1] - knots[:, _MIDDLE - 1]) / 2
    if len(knots) < 4 or not (np.diff(knots) > 0).all():  # a floor stays where it is, in whatever frame
        return np.zeros_like(knots)
    shapes, variances = (knots - knots[:, [_MIDDLE]]) / spreads[:, None], (tuning.CURVE_DOUBT * errors) ** 2 + 1e-6
    slopes = np.gradient(shapes.mean(axis=0), KNOTS)
    for at in (0, *LIMITS, -1, _MIDDLE - 1):
        shapes[:, at] = borrowed(shapes[:, at], variances[:, at] * slopes[at] ** 2, loadings, tuning.USUAL_SHAPE)[0]
    shapes[:, _MIDDLE + 1] = shapes[:, _MIDDLE - 1] + 2
    moved = knots[:, [_MIDDLE]] + spreads[:, None] * shapes
    return np.asarray(np.maximum.accumulate(moved, axis=1) - knots)
