"""The default center for a published curve: a few Gaussian terms through the owner's (x, density) pairs."""

from dataclasses import replace

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.density.warp import unwarped, warped
from denshare.errors import InvalidInput
from denshare.limits import MAX_CENTER_TERMS
from denshare.solver.curve.fitting import fit_free_curve
from denshare.solver.curve.lattice import on_lattice
from denshare.solver.curve.probes import Probes, closest_parts

_SPACING = 1e-3  # of the lattice, in a term's deviations
_WORST_ERROR = 0.15  # y with 50% noise leaves about 0.06


def fit_curve(x: Floats, y: Floats, box: Box) -> Part:
    """A density through the pairs `x` (n, d) and `y` (n,), none of whose points is a submitted x.

    A curve whose mass is not 1 is normalised. Raises `InvalidInput` if no smooth density follows the pairs.
    """
    check_spread(x, y)
    fit = fit_free_curve(x, y, box)
    if fit.error > _WORST_ERROR:
        raise InvalidInput("curve_not_smooth", field="y")
    warps, terms = fit.warps, fit.terms.with_mass(1)
    pilot, points = Density((Part(warps, terms),), box), unwarped(warps, terms.means)
    spacings = unwarped(warps, terms.means + _SPACING * terms.deviations) - points
    sites = Part(warps, replace(terms, means=warped(warps, on_lattice(points, spacings, x))))
    probes = Probes.around(pilot)
    goal = pilot.pdf(probes.points)
    return closest_parts([sites], box, probes, goal, probes.volumes, MAX_CENTER_TERMS, tolerance=1e-7)[0]


def check_spread(x: Floats, y: Floats) -> None:
    constant = np.ptp(x[y > 0], axis=0) == 0
    if constant.any():
        raise InvalidInput("curve_without_width", field="x", column=int(np.argmax(constant)) + 1)
