"""Adaptation to rows of several columns: a stack of many candidates, which held-out rows weigh."""

from dataclasses import replace

import numpy as np

from denshare.density import Density
from denshare.density.merging import merged
from denshare.target.joint.blend import Blend, Candidates
from denshare.target.joint.modes import without_absent_modes
from denshare.target.joint.sample import ROWS_THAT_SET_A_SCALE, Sample
from denshare.target.problem import Adaptation, Problem, mu_for, share_for

_MAX_TERMS = 50
_MERGING_NATS, _MERGING_NATS_OF_MANY = 0.03, 0.01  # many rows earn finer detail
_NEGLIGIBLE_MASS = 1e-15


def adapt_to_rows(problem: Problem) -> Adaptation:
    if problem.align:
        center, *others = (without_absent_modes(center, problem.x) for center in problem.centers)
        problem = replace(problem, center=center, others=tuple(others))
    sample = Sample.of(problem)
    candidates = Candidates.of(sample, problem)
    mu = mu_for(max(candidates.freely_blended.share, _NEGLIGIBLE_MASS)) if problem.mu is None else problem.mu
    alone = candidates.corrected(0)
    blend = candidates.corrected(share_for(mu)) if mu else alone
    # A share that was chosen on the rows may not be scored on them.
    gains = (candidates.freely_blended if problem.mu is None else blend).held_out - alone.held_out
    as_sent = np.logaddexp(candidates.as_sent, sample.judges.stray_level).mean(axis=1).max()
    without = _density(alone, sample)
    return Adaptation(
        _density(blend, sample) if mu else without,
        without,
        source_share=share_for(mu),
        gains=gains if len(gains) >= ROWS_THAT_SET_A_SCALE else None,
        misfit=float(alone.held_out.mean() - as_sent),
        mu=mu,
        center_weights=blend.centers,
    )


def _density(blend: Blend, sample: Sample) -> Density:
    body, guard = blend.parts(1)
    budget = _MERGING_NATS_OF_MANY if sample.is_large else _MERGING_NATS
    parts = [*merged(body, _MAX_TERMS - len(sample.guard.terms), budget), sample.guard.with_mass(guard)]
    return Density(tuple(part for part in parts if part.terms.mass > _NEGLIGIBLE_MASS), sample.box)
