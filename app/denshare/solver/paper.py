"""What both ends of the published method share: how many pairs to solve on, and a signed solution as a density."""

import numpy as np

from denshare.density import Density, Floats, Indices, Part, Terms
from denshare.errors import InvalidInput
from denshare.solver.curve.probes import Probes, closest_parts
from denshare.solver.curve.regression import thinned
from denshare.solver.svr import Kernel, Regression

LAMBDA = 2.0
TUNING_PAIRS = 160
TUNING_TOLERANCE = 1e-3
MAX_TERMS = 150
_ROUGH, _FINE = 1e-3, 2e-5
_MAX_CELLS = 300  # bandwidth-sized cells that hold a pair: the core set grows with them
_MAX_KERNEL_VALUES = 2e6  # in one round under a binding box, which costs nu l x l


def affordable(x: Floats, y: Floats, kernel: Kernel, nu: float | None) -> tuple[Indices, float]:
    """All the pairs, or a sample where the core set or a round would be too large; and the tolerance to solve to."""
    sample = x[thinned(y, 20 * _MAX_CELLS)]
    cells = np.floor((sample - x[0]) / kernel.bandwidths)
    if len(np.unique(cells @ np.pi ** np.arange(x.shape[1]))) > _MAX_CELLS:  # no two cells have the same sum
        return thinned(y, _MAX_CELLS), _ROUGH  # a sample does not repay precision
    if nu and nu * len(y) > 1:
        return thinned(y, int(max(np.sqrt(_MAX_KERNEL_VALUES / nu), 1 / nu))), _ROUGH  # a binding box converges slowly
    return np.arange(len(y)), _FINE


def kernels_near(curve: Regression) -> Terms:
    """The curve's own kernels, and narrower ones around them: a negative weight leaves a sharper shape."""
    kernels = curve.kernel.terms(curve.points, np.maximum(curve.weights, 0))
    return Terms.joined([kernels, pieces_of(kernels.with_weights(np.abs(curve.weights) + 1e-300))])


def pieces_of(terms: Terms) -> Terms:
    """Weightless terms, as wide as these or narrower, scattered over them."""
    rng, count = np.random.default_rng(0), min(150, 4 * terms.width * len(terms) + 10)
    families = []
    for volume in (1, 0.7, 0.4):
        parents = terms.take(rng.choice(len(terms), count, p=terms.weights / terms.mass))
        offsets = np.matvec(parents.roots, rng.normal(size=parents.means.shape))
        scattered = Terms(np.zeros(count), parents.means + offsets / np.sqrt(terms.width), parents.covariances)
        families.append(scattered.widened(volume ** (1 / terms.width)))
    return Terms.joined(families)


def projected(curve: Regression, source: list[Part], candidates: list[Part], limit: int) -> list[Part]:
    """The candidates' closest mixture to `source` plus `curve`, once that is cut at zero and given mass 1."""
    box = curve.kernel.box
    parts = [*source, Part.straight(curve.kernel.terms(curve.points, np.abs(curve.weights) + 1e-300))]
    total = sum(part.terms.mass for part in parts)
    probes = Probes.around(Density(tuple(part.with_mass(part.terms.mass / total) for part in parts), box))
    signed = curve(probes.points) + sum(Density((part,), box).pdf(probes.points) for part in source)
    goal = np.maximum(signed, 0)
    if not goal.any():
        raise InvalidInput("curve_too_low")
    mass = curve.weights.sum() + sum(part.terms.mass for part in source) + (goal - signed) @ probes.volumes
    return closest_parts(candidates, box, probes, goal / mass, np.sqrt(probes.volumes), limit, 1e-6)
