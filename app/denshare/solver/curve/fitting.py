"""A mixture through pairs, with the warps and the mass that they support."""

from dataclasses import replace

import numpy as np

from denshare.density import Box, Floats, Warp
from denshare.density.warp import log_jacobian, warped
from denshare.solver.curve.regression import CurveFit, fit_mixture
from denshare.solver.curve.warping import levelling_warps, straightening_warps

# Tuned; benchmarks/pairs.py measures a change.
_TRIAL_TERMS = 3
FEW_COLUMNS = 2  # in which terms alone can follow a climb into each bound
_WARP_MUST_LEAVE = 0.7  # of the error
_IMMATERIAL = 1e-5
_MASS_SLACK = 0.01
_COVERED = 0.9


def fit_free_curve(x: Floats, y: Floats, box: Box) -> CurveFit:
    """A mixture through the pairs, under warps only if they clearly help."""

    def bent(warps: tuple[Warp, ...]) -> tuple[Floats, Floats, Box]:
        return warped(warps, x), y * np.exp(-log_jacobian(warps, x)), box.warped(warps)

    proposals = [straightening_warps(x, y), levelling_warps(x, y, box) if x.shape[1] > FEW_COLUMNS else ()]
    errors = {
        warps: fit_mixture(*bent(warps), most=_TRIAL_TERMS).error
        for warps in proposals
        if any(warp.scale for warp in warps)
    }
    if errors:
        best = min(errors, key=errors.__getitem__)
        if errors[best] + _IMMATERIAL < _WARP_MUST_LEAVE * fit_mixture(x, y, box, most=_TRIAL_TERMS).error:
            return replace(_fit_with_mass(*bent(best)), warps=best)
    return _fit_with_mass(x, y, box)


def _fit_with_mass(x: Floats, y: Floats, box: Box) -> CurveFit:
    """The mass is what the pairs show if they cover the curve. If they stop short, y is taken at its word."""
    fit = fit_mixture(x, y, box)
    if abs(fit.terms.mass - 1) < _MASS_SLACK:
        return fit
    if fit.terms.mass > 1 and (literal := fit_mixture(x, y, box, mass=1)).error < 2 * fit.error:
        return literal  # the excess lay where no pair looks
    draws = box.fold(fit.terms.sample(20_000, np.random.default_rng(0)))
    covered = float(Box(x.min(axis=0), x.max(axis=0)).contains(draws).mean())
    if covered > _COVERED and abs(np.log(covered * fit.terms.mass)) > 0.1:
        return fit
    return fit_mixture(x, y, box, mass=max(1, covered * fit.terms.mass))
