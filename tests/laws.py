"""Known densities, and centers made straight from them, for tests that need no source."""

import numpy as np

from denshare.density import Part, Terms
from denshare.transfer.center import Center, Privacy


def random_terms(rng, count, width):
    roots = rng.normal(size=(count, width, width)) / np.sqrt(width)
    covariances = roots @ roots.mT + 0.1 * np.eye(width)
    return Terms(rng.dirichlet(np.full(count, 3)), rng.normal(size=(count, width)), covariances)


def normal_mixture(*terms):
    """One column, from (weight, mean, standard deviation) triples."""
    weights, means, deviations = np.array(terms, dtype=float).T
    return Terms(weights, means[:, None], deviations[:, None, None] ** 2)


def center_of(terms, columns=None, **fields):
    part = terms if isinstance(terms, Part) else Part.straight(terms)
    columns = columns or [f"x{number + 1}" for number in range(part.terms.width)]
    return Center.of(part, columns, Privacy(mechanism="none"), **fields)
