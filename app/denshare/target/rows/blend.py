"""The candidates of every center and of the rows themselves, and their blend at the weights that stacking gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from denshare.density import Density, Floats, Indices, Part
from denshare.density.mixture import pooled
from denshare.solver.reduced_set import closest_mixture
from denshare.target.problem import Problem
from denshare.target.rows.borrowed import borrowed_candidates
from denshare.target.rows.frame import Candidate
from denshare.target.rows.own import own_candidates
from denshare.target.rows.sample import Sample
from denshare.target.rows.stacking import CandidateKind, Stack

_NEGLIGIBLE_CANDIDATE = 0.005  # of the source's share, or of the correction
_NEGLIGIBLE_TERM = 1e-6  # of its candidate
_NEGLIGIBLE_MASS = 1e-15


@dataclass(frozen=True, eq=False)
class Candidates:
    sample: Sample
    borrowed: list[Candidate]
    lenders: Indices
    """Which center each borrowed candidate comes from."""
    own: list[Candidate]
    stack: Stack

    @classmethod
    def of(cls, sample: Sample, problem: Problem) -> Self:
        borrowed, lenders, kinds = [], [], []
        for lender, (center, _) in enumerate(problem.sources):
            close, carried = borrowed_candidates(sample, center, align=problem.align)
            borrowed += close + carried
            lenders += [lender] * (len(close) + len(carried))
            kinds += [CandidateKind.CLOSE] * len(close) + [CandidateKind.CARRIED] * len(carried)
        own, guard = own_candidates(sample), Density((sample.guard,), sample.box).logpdf(sample.x)
        kinds += [CandidateKind.OWN] * len(own) + [CandidateKind.GUARD]
        stack = Stack(np.array([*(candidate.held_out for candidate in borrowed + own), guard]), np.array(kinds))
        return cls(sample, borrowed, np.array(lenders), own, stack)

    @property
    def as_sent(self) -> Floats:
        """Each row's log density under each center as it came, (centers, n)."""
        return self.stack.held_out[np.unique(self.lenders, return_index=True)[1]]

    @cached_property
    def freely_blended(self) -> "Blend":
        return self.blended(None)

    def blended(self, source_share: float | None) -> "Blend":
        by_fold = self.stack.weights(self.sample.training, source_share)
        return Blend(self, by_fold[-1], self.stack.scores(by_fold[self.sample.folds]))


@dataclass(frozen=True, eq=False)
class Blend:
    candidates: Candidates
    weights: Floats
    held_out: Floats
    """Each row's log density, with neither the candidates nor their weights fitted to its fold."""

    @property
    def share(self) -> float:
        return float(self.weights[self.candidates.stack.borrowed].sum())

    @property
    def centers(self) -> Floats:
        """How the source's share divides among the centers."""
        weights = np.bincount(self.candidates.lenders, self.weights[self.candidates.stack.borrowed] + _NEGLIGIBLE_MASS)
        return np.asarray(weights / weights.sum())

    def parts(self, mass: float) -> tuple[list[Part], float]:
        """Its terms but for the guard, and the guard's mass. Together they have `mass`."""
        borrowed, own = self.candidates.borrowed, self.candidates.own
        source_weights, own_weights = np.split(mass * self.weights[:-1], [len(borrowed)])
        correction = [_reduced(part) for part in _pooled(own, own_weights)]
        return [*_pooled(borrowed, source_weights), *correction], mass * float(self.weights[-1])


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
