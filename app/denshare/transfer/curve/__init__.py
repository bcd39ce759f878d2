"""The default center for a published curve: a few Gaussian terms through the owner's (x, density) pairs."""

from dataclasses import replace

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.density.warp import log_jacobian, unwarped, warped
from denshare.errors import InvalidInput
from denshare.limits import MAX_CENTER_TERMS
from denshare.transfer.curve.lattice import on_lattice
from denshare.transfer.curve.probes import Probes, closest_parts
from denshare.transfer.curve.regression import Fit, fit_mixture
from denshare.transfer.curve.warping import straightening_warps

_SPACING = 1e-3  # of the lattice, in a term's deviations
_TRIAL_TERMS = 3
_IMMATERIAL = 1e-5
_MASS_SLACK = 0.01
_COVERED = 0.9
_WORST_ERROR = 0.15  # y with 50% noise leaves about 0.06


def fit_curve(x: Floats, y: Floats, box: Box) -> Part:
    """A density through the pairs `x` (n, d) and `y` (n,), none of whose points is a submitted x.

    A curve whose mass is not 1 is normalised. Raises `InvalidInput` if no smooth density follows the pairs.
    """
    check_spread(x, y)
    fit = fit_free_curve(x, y, box)
    if fit.error > _WORST_ERROR:
        raise InvalidInput(
            "y: no smooth density follows these pairs; check that each y is the density at its own row of x, "
            "or give more pairs"
        )
    warps, terms = fit.warps, fit.terms.with_mass(1)
    pilot, points = Density((Part(warps, terms),), box), unwarped(warps, terms.means)
    spacings = unwarped(warps, terms.means + _SPACING * terms.deviations) - points
    sites = Part(warps, replace(terms, means=warped(warps, on_lattice(points, spacings, x))))
    probes = Probes.around(pilot)
    goal = np.exp(pilot.logpdf(probes.points))
    return closest_parts([sites], box, probes, goal, probes.volumes, MAX_CENTER_TERMS, tolerance=1e-7)[0]


def fit_free_curve(x: Floats, y: Floats, box: Box) -> Fit:
    """A mixture through the pairs, under warps only if they clearly help."""
    warps = straightening_warps(x, y)
    bent = warped(warps, x), y * np.exp(-log_jacobian(warps, x)), box.warped(warps)
    if any(warp.scale for warp in warps):
        plain_error = fit_mixture(x, y, box, most=_TRIAL_TERMS).error
        if fit_mixture(*bent, most=_TRIAL_TERMS).error + _IMMATERIAL < 0.7 * plain_error:
            return replace(_fit_with_mass(*bent), warps=warps)
    return _fit_with_mass(x, y, box)


def _fit_with_mass(x: Floats, y: Floats, box: Box) -> Fit:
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


def check_spread(x: Floats, y: Floats) -> None:
    constant = np.ptp(x[y > 0], axis=0) == 0
    if constant.any():
        raise InvalidInput(
            f"x: column {np.argmax(constant) + 1} has only one value where y is positive, so the curve has no width; "
            "give pairs across its range"
        )
