"""Known densities, and centers made straight from them, for tests that need no source."""

import numpy as np

from denshare.data.columns import Column, described
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.formats.center import Center
from denshare.formats.release import Privacy


def random_terms(rng, count, width):
    roots = rng.normal(size=(count, width, width)) / np.sqrt(width)
    covariances = roots @ roots.mT + 0.1 * np.eye(width)
    return Terms(rng.dirichlet(np.full(count, 3)), rng.normal(size=(count, width)), covariances)


def normal_mixture(*terms):
    """One column, from (weight, mean, standard deviation) triples."""
    weights, means, deviations = np.array(terms, dtype=float).T
    return Terms(weights, means[:, None], deviations[:, None, None] ** 2)


def evenly(terms, count):
    """Rows of one column at evenly spaced quantiles: a sample with no luck in it."""
    return Density((Part.straight(terms),), Box.unbounded(1)).ppf((np.arange(count) + 0.5) / count)


def center_of(terms, columns=None, bounds=None, resolution=None, units=None):
    part = terms if isinstance(terms, Part) else Part.straight(terms)
    columns = columns or [f"x{number + 1}" for number in range(part.terms.width)]
    columns = described(list(map(Column, columns)), unit=units, bounds=bounds, step=resolution)
    return Center.of(part, columns, Privacy(mechanism="none"))


def random_density(seed, width):
    """Two parts with their own warps, in a box that is open, half open or closed, and often narrow."""
    rng = np.random.default_rng(seed)
    parts = []
    for share in (0.3, 0.7):
        warps = tuple(Warp(rng.normal(), rng.uniform(2, 4)) if rng.random() < 0.5 else Warp() for _ in range(width))
        parts.append(Part(warps, random_terms(rng, 3, width)).with_mass(share))
    lows = rng.normal(-1, 1, width)
    ends = [[(None, None), (low, None), (None, low + 1), (low, low + rng.lognormal())][rng.integers(4)] for low in lows]
    return Density(tuple(parts), Box.from_ends(ends))
