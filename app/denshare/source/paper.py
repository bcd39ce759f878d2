"""Xu and Yu's method as published, at the source, with its signed solution projected to a density.

A parameter that the caller leaves out is chosen on held-out pairs; the paper chose them on the true curve.
"""

from dataclasses import replace

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.solver.curve.lattice import on_lattice
from denshare.solver.curve.probes import Probes
from denshare.solver.curve.regression import first_guess, thinned
from denshare.solver.paper import LAMBDA, MAX_TERMS, TUNING_PAIRS, TUNING_TOLERANCE, affordable, kernels_near, projected
from denshare.solver.svr import Kernel, fit_svr
from denshare.source.curve import check_spread

_SOURCE_BANDWIDTHS = 2 ** (-np.arange(13) / 2)  # in spreads of the curve
_PATIENCE = 3
_CLOSE_ENOUGH = 4e-3


def center_from_pairs(
    x: Floats, y: Floats, box: Box, bandwidth: float | None, lambda_: float | None, nu: float | None
) -> Part:
    """The nu-SVR through the pairs `x` (n, d) and `y` (n,), as a density on a lattice. No submitted x is a point."""
    check_spread(x, y)
    lambda_ = lambda_ or LAMBDA
    kernel = _source_kernel(x, y, box, lambda_) if bandwidth is None else Kernel(np.full(x.shape[1], bandwidth), box)
    kept, tolerance = affordable(x, y, kernel, nu)
    curve = fit_svr(x[kept], y[kept], kernel, lambda_, nu, tolerance)
    kernels = kernels_near(curve)
    sites = replace(kernels, means=on_lattice(kernels.means, kernels.deviations / 2, x))
    return projected(curve, [], [Part.straight(sites)], MAX_TERMS)[0]


def center_from_pilot(pilot: Density, bandwidth: float | None, lambda_: float | None, nu: float | None) -> Part:
    """The same, on pairs read off a private `pilot`, which has already paid for everything that follows."""
    x = Probes.around(pilot).points
    return center_from_pairs(x, pilot.pdf(x), pilot.box, bandwidth, lambda_, nu)


def _source_kernel(x: Floats, y: Floats, box: Box, lambda_: float) -> Kernel:
    """Narrows the kernel for as long as that clearly helps on pairs left out of the fit."""
    spread = first_guess(x, y).deviations[0]
    kept = thinned(y, 3 * TUNING_PAIRS)
    tested = kept[1::3] if len(kept) > 1 else kept
    fitted = np.delete(kept, np.s_[1::3])
    best, least, misses = Kernel(spread, box), np.inf, 0
    for factor in _SOURCE_BANDWIDTHS:
        kernel = Kernel(spread * factor, box)
        curve = fit_svr(x[fitted], y[fitted], kernel, lambda_, tolerance=TUNING_TOLERANCE)
        error = np.abs(curve(x[tested]) - y[tested]).mean()
        if error < 0.9 * least:
            best, least, misses = kernel, error, 0
        else:
            misses += 1
        if misses == _PATIENCE or least < _CLOSE_ENOUGH * y[tested].mean():
            break
    return best
