"""Integration by probe points, and the ball that picks terms by their values there.

Warped and folded terms have no closed-form overlap. Matching values at probes needs none, and is still exact for a
goal that the terms can form.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from denshare.density import Box, Density, Floats, Indices, Part, Terms
from denshare.density.terms import blocks
from denshare.density.warp import log_jacobian, unwarped, warped
from denshare.solver.ball import solve_ball

_WARM_START = 60
_MISCOUNT = 0.4
_IRRATIONAL_STEPS = np.sqrt([2.0, 3, 5, 7, 11, 13, 17]) % 1


@dataclass(frozen=True, eq=False)
class Probes:
    """Evenly spread `points` (p, d), and the volume (p,) that each stands for."""

    points: Floats
    volumes: Floats

    @classmethod
    def around(cls, density: Density) -> "Probes":
        """Half follow the density, and half a wider copy that reaches into its tails."""
        width, box = density.width, density.box
        count = min(384 * width, 1152)
        parts, points = [], []
        for part in density.parts:
            terms = Terms.joined([part.terms, part.terms.widened(1 + 1.2 / width)])
            counts = np.diff(np.round(np.cumsum(terms.weights) * count / 2), prepend=0).astype(int)
            if counts.any():
                draws = box.warped(part.warps).fold(_spread_over(terms, counts))
                points.append(np.clip(unwarped(part.warps, draws), box.low, box.high))
                parts.append(Part(part.warps, terms.with_weights(counts / count).take(counts > 0)))
        everywhere = np.concatenate(points)
        return cls(everywhere, np.exp(-Density(tuple(parts), box).logpdf(everywhere)) / count)


def term_values(part: Part, box: Box, points: Floats) -> Floats:
    """Each folded term's density, without its weight, at `points` (n, d). Returns (k, n)."""
    images, owners = box.warped(part.warps).images(part.terms.with_weights(np.ones(len(part.terms))))
    inner, slopes = warped(part.warps, points), log_jacobian(part.warps, points)
    kept, starts = np.unique(owners, return_index=True)
    values = np.zeros((len(part.terms), len(points)))
    for block in blocks(len(points), images.means.size // 8):
        values[kept, block] = np.add.reduceat(np.exp(images.log_terms(inner[block]) + slopes[block]), starts)
    return values


def closest_parts(
    candidates: Sequence[Part], box: Box, probes: Probes, goal: Floats, emphasis: Floats, limit: int, tolerance: float
) -> list[Part]:
    """At most `limit` of the candidates' terms, of mass 1, whose errors from `goal` times `emphasis` are least.

    The candidates' own weights are only a first guess.
    """
    values = np.concatenate([term_values(part, box, probes.points) for part in candidates])
    weights = np.concatenate([part.terms.weights for part in candidates])
    emphasis = emphasis / np.linalg.norm(goal * emphasis)
    # A term that the probes mostly miss would be a place to hide mass.
    miscounts = np.abs(values @ probes.volumes - 1)
    kept = np.flatnonzero((miscounts <= max(_MISCOUNT, miscounts.min())) | ((weights > 0) & (miscounts <= 1)))
    while True:
        guess, weights = weights[kept], np.zeros_like(weights)
        weights[kept] = _closest_weights(values[kept] * emphasis, goal * emphasis, guess, tolerance)
        if (used := np.count_nonzero(weights)) <= limit:
            break
        kept = np.argsort(-weights)[: max(limit, int(0.8 * used))]
    shares = np.split(weights, np.cumsum([len(part.terms) for part in candidates])[:-1])
    return [
        Part(part.warps, part.terms.with_weights(share).take(share > 0))
        for part, share in zip(candidates, shares, strict=True)
        if share.any()
    ]


def _closest_weights(features: Floats, goal: Floats, guess: Floats, tolerance: float) -> Floats:
    def product(indices: Indices, weights: Floats) -> Floats:
        return features @ (weights @ features[indices])

    start = np.argsort(-guess)[: min(_WARM_START, max(1, np.count_nonzero(guess)))]
    return solve_ball(product, features @ goal, tolerance=tolerance, start=start).weights


def _spread_over(terms: Terms, counts: Indices) -> Floats:
    """`counts` (k,) points from each term: evenly spaced quantiles in the first column, a Kronecker sequence after."""
    owners = np.repeat(np.arange(len(terms)), counts)
    places = np.arange(len(owners))
    first = (places - (np.cumsum(counts) - counts)[owners] + 0.5) / counts[owners]
    others = (0.5 + np.outer(places, _IRRATIONAL_STEPS[: terms.width - 1])) % 1
    standard = ndtri(np.column_stack([first, others]))
    points: Floats = terms.means[owners] + np.matvec(terms.roots[owners], standard)
    return points
