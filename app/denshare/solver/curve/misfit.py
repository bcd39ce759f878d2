"""The mass that a fit puts in the wrong place, told apart from noise on y."""

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.solver.curve.regression import CurveFit, first_guess, pair_volumes, thinned

_MAX_PAIRS = 1500
_IMAGES = 20_000
_DEGREE = 4
_BY_CHANCE = 2  # times what noise would explain on average
_OVERFIT = 3  # how many times smaller than the noise a fit may leave its own errors


def misplaced_mass(fit: CurveFit, x: Floats, y: Floats, box: Box) -> float:
    """The share of the mass that `fit` misplaces, at the least.

    Errors are no noise if they follow a smooth curve in each column, or far exceed those at the pairs that were fitted.
    """
    kept = thinned(y, _MAX_PAIRS)
    x, y = x[kept], y[kept]
    fitted = fit.terms.mass * Density((Part(fit.warps, fit.terms.with_mass(1)),), box).rough(_IMAGES).pdf(x)
    middles = (fitted + y) / 2
    errors = (fitted - y) / np.maximum(middles, 1e-300)
    masses = middles * pair_volumes((x - x[0]) / first_guess(x, y).deviations, y)
    roots = np.sqrt(masses / masses.sum())[:, None]

    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in x.T]) / len(x)
    curves = np.polynomial.legendre.legvander(2 * ranks - 1, _DEGREE)[..., 1:].reshape(len(x), -1)
    basis = np.linalg.qr(np.column_stack([roots, roots * curves])).Q[:, 1:]  # a wrong total is normalised away
    weighted = roots[:, 0] * (errors - roots[:, 0] ** 2 @ errors)
    explained = np.sum((weighted @ basis) ** 2) - _BY_CHANCE * weighted**2 @ (basis**2).sum(axis=1)
    unforeseen = weighted @ weighted - _OVERFIT * 4 * fit.error  # a relative error is twice that of the root
    return float(np.sqrt(max(explained, unforeseen, 0) / (2 * np.pi)))  # half of a normal error's mean size
