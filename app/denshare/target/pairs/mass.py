"""The refusal of pairs that trace a whole curve, but one that is no density."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.target.pairs.anchor import Anchor, Pairs

_PLAUSIBLE = (0.35, 2.0)  # a mass somewhat below 1 may only mean that the pairs miss a mode
_LEAST_ERROR, _MOST_ERROR = 0.05, 0.3  # in log density
_LEAST_SPANNED = 0.4  # of the curve's mass, in each column
_MOST_RISE = 0.3  # in log density: a peak between the pairs may as well be a gap between two modes
_MOVE_PRIOR = 0.01  # only keeps the search finite
_WIDEST_MOVE = 5.0


def check_mass(pairs: Pairs, shapes: Sequence[Anchor]) -> None:
    """Each of the `shapes` is fitted with its mass left free. One that allows a mass near 1 clears the pairs."""
    if len(pairs.y) <= 2 * pairs.x.shape[1] + 1:
        return
    fits = []
    for shape in shapes:
        error, log_mass, deviation, is_traced = _free_fit(shape, pairs)
        if error < _MOST_ERROR:
            low, high = log_mass - 2 * deviation, log_mass + 2 * deviation
            if not is_traced or (low < np.log(_PLAUSIBLE[1]) and high > np.log(_PLAUSIBLE[0])):
                return
            fits.append((error, log_mass))
    if fits:
        raise InvalidInput("pairs_not_a_density", field="y", mass=float(np.exp(min(fits)[1])))


def _free_fit(shape: Anchor, pairs: Pairs) -> tuple[float, float, float, bool]:
    """Its error, its log mass with a standard error, and whether the pairs span it and reach its height."""

    def residuals(step: Floats) -> Floats:
        misfit = pairs.misfit(shape.stepped(step[1:]).density.logpdf(pairs.x) + step[0])
        return np.append(misfit, _MOVE_PRIOR * step[1:])

    reach = np.append(np.inf, np.full(len(shape.move), _WIDEST_MOVE))
    start = np.append(np.log(pairs.y.max()) - max(shape.density.logpdf(pairs.x).max(), -700), 0 * shape.move)
    found = least_squares(residuals, start, bounds=(-reach, reach), max_nfev=30)
    error = np.sqrt(np.sum(found.fun[: len(pairs.y)] ** 2) / (len(pairs.y) - len(start)))
    deviation = max(error, _LEAST_ERROR) * np.sqrt(np.linalg.pinv(found.jac.T @ found.jac)[0, 0])
    density = shape.stepped(found.x[1:]).density
    spanned = min(np.ptp(density.marginal([at]).cdf(column)) for at, column in enumerate(pairs.x.T))
    between = (pairs.x[:, None] + pairs.x).reshape(-1, pairs.x.shape[1]) / 2
    rise = density.logpdf(between).max() - density.logpdf(pairs.x).max()
    return float(error), float(found.x[0]), float(deviation), bool(spanned >= _LEAST_SPANNED and rise < _MOST_RISE)
