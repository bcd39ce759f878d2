"""The default center for a published curve: a few Gaussian terms through the owner's (x, density) pairs."""

from dataclasses import replace

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.density.warp import unwarped, warped
from denshare.errors import InvalidInput
from denshare.limits import MAX_CENTER_TERMS
from denshare.solver.curve.fitting import FEW_COLUMNS, fit_free_curve
from denshare.solver.curve.lattice import on_lattice
from denshare.solver.curve.misfit import misplaced_mass
from denshare.solver.curve.probes import Probes, closest_parts
from denshare.solver.curve.regression import CurveFit

_SPACING = 1e-3  # of the lattice, in a term's deviations
_WORST_ERROR = 0.15  # y with 50% noise leaves about 0.06
_MOST_MISPLACED = 0.065  # as the pairs show it; up to twice as much lies where they do not look
_FOLDED_SHARE = 0.05


def fit_curve(x: Floats, y: Floats, box: Box) -> Part:
    """A density through the pairs `x` (n, d) and `y` (n,), none of whose points is a submitted x.

    A curve whose mass is not 1 is normalised. Raises `InvalidInput` if no smooth density follows the pairs.
    """
    check_spread(x, y)
    fit = fit_free_curve(x, y, box)
    if fit.error > _WORST_ERROR:
        raise InvalidInput("curve_not_smooth", field="y")
    if _presses_on_bounds(fit, box) and misplaced_mass(fit, x, y, box) > _MOST_MISPLACED:
        raise InvalidInput("curve_lost_at_bounds", field="y")
    warps, terms = fit.warps, fit.terms.with_mass(1)
    pilot, points = Density((Part(warps, terms),), box), unwarped(warps, terms.means)
    spacings = unwarped(warps, terms.means + _SPACING * terms.deviations) - points
    sites = Part(warps, replace(terms, means=warped(warps, on_lattice(points, spacings, x))))
    probes = Probes.around(pilot)
    goal = pilot.pdf(probes.points)
    return closest_parts([sites], box, probes, goal, probes.volumes, MAX_CENTER_TERMS, tolerance=1e-7)[0]


def _presses_on_bounds(fit: CurveFit, box: Box) -> bool:
    """In so many columns that a few terms may fail to follow every edge."""
    draws = fit.terms.sample(1000, np.random.default_rng(0))
    return fit.terms.width > FEW_COLUMNS and box.warped(fit.warps).contains(draws).mean() < 1 - _FOLDED_SHARE


def check_spread(x: Floats, y: Floats) -> None:
    constant = np.ptp(x[y > 0], axis=0) == 0
    if constant.any():
        raise InvalidInput("curve_without_width", field="x", column=int(np.argmax(constant)) + 1)
