"""The default center for a published curve: a few Gaussian terms through the owner's (x, density) pairs."""

import numpy as np

from denshare.density import Box, Density, Floats, Part, Terms
from denshare.errors import InvalidInput
from denshare.limits import MAX_CENTER_TERMS
from denshare.transfer.curve.lattice import on_lattice
from denshare.transfer.curve.probes import Probes, closest_parts
from denshare.transfer.curve.regression import Fit, fit_mixture

_SPACING = 1e-3  # of the lattice, in a term's deviations
_MASS_SLACK = 0.01
_COVERED = 0.9
_WORST_ERROR = 0.15  # y with 50% noise leaves about 0.06


def fit_curve(x: Floats, y: Floats, box: Box) -> Part:
    """A density through the pairs `x` (n, d) and `y` (n,), none of whose points is a submitted x.

    A curve whose mass is not 1 is normalised. Raises `InvalidInput` if no smooth density follows the pairs.
    """
    _check_spread(x, y)
    fit = fit_whole_curve(x, y, box)
    if fit.error > _WORST_ERROR:
        raise InvalidInput(
            "y: no smooth density follows these pairs; check that each y is the density at its own row of x, "
            "or give more pairs"
        )
    terms = fit.terms.with_mass(1)
    pilot = Density((Part.straight(terms),), box)
    sites = Terms(terms.weights, on_lattice(terms.means, _SPACING * terms.deviations, x), terms.covariances)
    probes = Probes.around(pilot)
    goal = np.exp(pilot.logpdf(probes.points))
    return closest_parts([Part.straight(sites)], box, probes, goal, probes.volumes, MAX_CENTER_TERMS, 1e-7)[0]


def fit_whole_curve(x: Floats, y: Floats, box: Box) -> Fit:
    """A mixture through the pairs, with the mass that they show if they cover the curve.

    If they stop short of its tails, their mass says little, and y is taken at its word as far as it can be.
    """
    fit = fit_mixture(x, y, box)
    if abs(fit.terms.mass - 1) < _MASS_SLACK:
        return fit
    draws = box.fold(fit.terms.sample(20_000, np.random.default_rng(0)))
    covered = float(Box(x.min(axis=0), x.max(axis=0)).contains(draws).mean())
    return fit if covered > _COVERED else fit_mixture(x, y, box, mass=max(1, covered * fit.terms.mass))


def _check_spread(x: Floats, y: Floats) -> None:
    constant = np.ptp(x[y > 0], axis=0) == 0
    if constant.any():
        raise InvalidInput(
            f"x: column {np.argmax(constant) + 1} has only one value where y is positive, so the curve has no width; "
            "give pairs across its range"
        )
