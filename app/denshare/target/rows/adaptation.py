"""Adaptation to raw rows: fit many candidates, weigh them on held-out rows, and let the ball pick the correction."""

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.density.merging import merged
from denshare.density.mixture import pooled
from denshare.solver.reduced_set import closest_mixture
from denshare.target.problem import Adaptation, Problem
from denshare.target.rows.borrowed import borrowed_candidates
from denshare.target.rows.frame import Candidate
from denshare.target.rows.own import own_candidates
from denshare.target.rows.sample import ROWS_THAT_SET_A_SCALE, Sample
from denshare.target.rows.stacking import CandidateKind, Stack

_MAX_TERMS = 50
_NEGLIGIBLE_CANDIDATE = 0.005  # of the source's share, or of the correction
_NEGLIGIBLE_TERM = 1e-6  # of its candidate
_NEGLIGIBLE_MASS = 1e-15


def adapt_to_rows(problem: Problem) -> Adaptation:
    sample = Sample.of(problem)
    close, carried = borrowed_candidates(sample, problem.center, align=problem.align)
    borrowed, own = close + carried, own_candidates(sample)
    guard = Candidate(sample.guard, Density((sample.guard,), problem.box).logpdf(sample.x))
    kinds = np.repeat(list(CandidateKind), [len(close), len(carried), len(own), 1])
    stack = Stack(np.array([candidate.held_out for candidate in (*borrowed, *own, guard)]), kinds)

    fixed_share = None if problem.mu is None else problem.mu / (problem.mu + 1)
    by_fold, alone = (stack.weights(sample.training, share) for share in (fixed_share, 0))
    without_source = stack.scores(alone[sample.folds])
    gains = stack.scores(by_fold[sample.folds]) - without_source
    as_sent = np.logaddexp(close[0].held_out, sample.stray_level)

    density = _stacked(borrowed, own, guard, by_fold[-1], problem.box)
    return Adaptation(
        density,
        alone=density if fixed_share == 0 else _stacked(borrowed, own, guard, alone[-1], problem.box),
        source_share=float(by_fold[-1, stack.borrowed].sum()),
        gains=gains if len(gains) >= ROWS_THAT_SET_A_SCALE else None,
        misfit=float(np.mean(without_source - as_sent)),
    )


def _stacked(borrowed: list[Candidate], own: list[Candidate], guard: Candidate, weights: Floats, box: Box) -> Density:
    """The candidates at their `weights`, which come in the same order, in few terms."""
    source_weights, own_weights = np.split(weights[:-1], [len(borrowed)])
    correction = [_reduced(part) for part in _pooled(own, own_weights)]
    body = merged([*_pooled(borrowed, source_weights), *correction], _MAX_TERMS - len(guard.part.terms))
    parts = [*body, guard.part.with_mass(weights[-1])]
    return Density(tuple(part for part in parts if part.terms.mass > _NEGLIGIBLE_MASS), box)


def _pooled(candidates: list[Candidate], weights: Floats) -> list[Part]:
    """The weighted candidates as one part for each set of warps, with the same total mass."""
    kept = weights * (weights > max(_NEGLIGIBLE_CANDIDATE * weights.sum(), _NEGLIGIBLE_MASS))
    return pooled(
        Part(part.warps, part.terms.take(part.terms.weights > _NEGLIGIBLE_TERM)).with_mass(
            weight * weights.sum() / kept.sum()
        )
        for part, weight in zip((candidate.part for candidate in candidates), kept, strict=True)
        if weight > 0
    )


def _reduced(correction: Part) -> Part:
    """The mu-regularised ball. Its targets are the stacked density less the source's share, which leaves this."""
    pilot = correction.terms.with_mass(1)
    return Part(correction.warps, closest_mixture(pilot, pilot, tolerance=1e-4).with_mass(correction.terms.mass))
