"""A joint mixture cut up by which columns are at a mass, so that each mass has its exact value and its own share."""

from collections.abc import Sequence

import numpy as np

from denshare.density import Box, Density, Floats, Part, Terms
from denshare.density.masses import by_pattern, free_columns, held, point
from denshare.source.joint.cloud import Cloud
from denshare.source.joint.marginal import Marginal

_DRAWS = 16_384
_MOST_PATTERNS = 16
_DRAWS_A_COLUMN = 5  # that a term needs
_LEAST_TERM = 0.002  # of its pattern
_QUANTILES = np.linspace(0, np.pi, 402)[1:-1]


def split_by_masses(body: Part, columns: Sequence[Marginal], box: Box) -> tuple[Part, list[Part]]:
    """The part in which every column is free, and the others.

    Draws from `body` keep their ranks, which carry the dependence, and take their values from each column's own fit.
    """
    draws = Cloud.from_terms(body.terms, _DRAWS, np.random.default_rng(0))
    points, places = draws.points.copy(), np.full(draws.points.shape, np.nan)
    folded, shares = box.warped(body.warps).fold(points), body.terms.responsibilities(points) * draws.weights
    for at, column in enumerate(columns):
        if column.masses:
            points[:, at], places[:, at] = _at_ranks(column, folded[:, at], draws.weights)

    deviations = np.array([column.peak_deviation for column in columns])
    patterns = sorted(by_pattern(places).items(), key=lambda item: -draws.weights[item[1]].sum())
    parts = [_independent(columns).with_mass(1 / _DRAWS)]
    for pattern, mine in patterns[:_MOST_PATTERNS]:
        free, mass = free_columns(pattern), draws.weights[mine].sum()
        if not free:
            parts.append(point(pattern, deviations).with_mass(mass))
        elif mine.sum() >= _DRAWS_A_COLUMN * len(free):
            cloud = Cloud(points[mine][:, free], draws.weights[mine] / mass)
            part = Part(body.marginal(free).warps, _refitted(cloud, shares[:, mine]))
            parts.append(held(part, pattern, deviations).with_mass(mass))
    rest = Part(body.warps, Terms.joined([part.terms for part in parts if not part.masses]))
    total = sum(part.terms.mass for part in parts)
    rest, *masses = (part.with_mass(part.terms.mass / total) for part in [rest, *(p for p in parts if p.masses)])
    return rest, masses


def _at_ranks(column: Marginal, draws: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each draw, the warped value at its rank; and the mass there, or NaN."""
    order, ranks = draws.argsort(), np.empty(len(draws))
    ranks[order] = weights[order].cumsum() - weights[order] / 2
    rest = Density((column.rest.with_mass(1),), column.box)
    places, in_rest = np.full(len(draws), np.nan), ranks.copy()
    passed = 0.0
    for value, share in sorted(column.masses.items()):
        start = passed + column.rest.terms.mass * rest.cdf(np.array([value]))[0]
        places[(start <= ranks) & (ranks < start + share)] = value
        in_rest -= (ranks - start).clip(0, share)
        passed += share
    levels = (1 - np.cos(_QUANTILES)) / 2
    return np.interp(in_rest / column.rest.terms.mass, levels, column.warp.forward(rest.ppf(levels))), places


def _refitted(cloud: Cloud, shares: Floats) -> Terms:
    """Starts from the terms that have a real part in these draws. `shares` (k, n) is each one's weight in each."""
    totals = shares.sum(axis=1)
    least = max(_LEAST_TERM, _DRAWS_A_COLUMN * cloud.points.shape[1] / len(cloud.points)) * totals.sum()
    kept = shares[totals >= min(least, totals.max())]
    return cloud.refined(cloud.terms_for(kept / kept.sum(axis=0)), rounds=10)


def _independent(columns: Sequence[Marginal]) -> Part:
    """One light term, so that there is always a part in which every column is free."""
    means, variances = zip(*(column.rest.terms.moments() for column in columns), strict=True)
    terms = Terms.kernels(np.concatenate(means)[None], np.diag(np.ravel(variances)))
    return Part(tuple(column.warp for column in columns), terms)
