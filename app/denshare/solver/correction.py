"""The mu-regularised ball for pairs and for rows: the source's share plus a correction.

With r = mu / (mu + 1) the center is r c0 + (1 - r) sum(b_j term_j), and b solves the plain ball on the residual.
Pairs give their values as an estimate at probe points, and rows as the mean of each term over them.
"""

from dataclasses import replace

import numpy as np

from denshare.density import Box, Density, Floats, Part, Terms
from denshare.density.warp import warped
from denshare.solver.ball import solve_ball
from denshare.solver.curve.coordinates import multiplied
from denshare.solver.curve.probes import Probes, closest_parts, term_values

_MAX_TERMS = 50
_MAX_BENT = 40
_SCATTERED = 60
_TOLERANCE = 1e-6
_OVERSHOOT = 5e-5  # of the mass


def correction_weights(gram: Floats, values: Floats, source: Floats, share: float) -> Floats:
    """b, from each term's inner product with the others, with the target's data and with the source.

    Here the source has all that the target needs of the first term, so the correction is the second:

    >>> correction_weights(np.eye(2), np.array([0.5, 0.5]), np.array([1.0, 0]), 0.5).round(3)
    array([0., 1.])
    """
    goal, everything = _residual(values, source, share), np.arange(len(gram))
    return solve_ball(lambda at, weights: gram[:, at] @ weights, goal, tolerance=1e-4, start=everything).weights


def room_for(source: Density, probes: Probes, estimate: Floats) -> float:
    """The largest share of `source` that fits under `estimate` (p,). The correction can only add."""
    shares = np.linspace(0, 1, 201)
    overshoots = np.maximum(shares[:, None] * source.pdf(probes.points) - estimate, 0) @ probes.volumes
    return float(shares[overshoots <= _OVERSHOOT].max())


def corrected(source: Density, share: float, shapes: Density, probes: Probes, estimate: Floats) -> Density:
    """`share` of `source`, and the rest from terms like those of `shapes`, as close to `estimate` (p,) as can be."""
    parts = [part.with_mass(share) for part in source.parts if share > 0]
    if share < 1:
        rest = 1 - share
        correction = closest_parts(
            [_candidates(part, source.box, probes, estimate) for part in shapes.parts],
            source.box,
            probes,
            _residual(estimate, source.pdf(probes.points), share),
            emphasis=probes.volumes,
            limit=max(_MAX_TERMS - sum(len(part.terms) for part in parts), _MAX_TERMS // 2),
            tolerance=min(_TOLERANCE / rest**2, 1e-2),
        )
        parts += [part.with_mass(part.terms.mass * rest) for part in correction]
    return Density(tuple(parts), source.box)


def _residual(target: Floats, source: Floats, share: float) -> Floats:
    return (target - share * source) / (1 - share)


def _candidates(part: Part, box: Box, probes: Probes, estimate: Floats) -> Part:
    """The part's terms, the same bent towards the estimate, wider copies, and narrower ones scattered among them."""
    points, floor = warped(part.warps, probes.points), 1e-6 * estimate.max()
    bent, families = part.terms.take(np.argsort(-part.terms.weights)[:_MAX_BENT]).with_mass(1), [part.terms]
    for _ in range(2):
        values = term_values(Part(part.warps, bent), box, probes.points)
        log_ratio = np.log((estimate + floor) / (bent.weights @ values + floor))
        bent = multiplied(bent, points, values * probes.volumes, log_ratio).with_mass(1)
        families.append(bent.with_mass(part.terms.mass))
    extras = [bent.widened(1 + growth / bent.width) for growth in (0.4, 1.2)]
    rng = np.random.default_rng(0)
    for volume in (0.6, 0.3):
        places = rng.choice(len(points), _SCATTERED, replace=False)
        owners = np.argmax(values[:, places] * bent.weights[:, None], axis=0)
        extras.append(replace(bent.take(owners), means=points[places]).widened(volume ** (1 / bent.width)))
    return Part(part.warps, Terms.joined(families + [extra.with_weights(0 * extra.weights) for extra in extras]))
