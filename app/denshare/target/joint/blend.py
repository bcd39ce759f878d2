"""The candidates of every center and of the rows themselves, and their blend at the weights that stacking gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from denshare.density import Density, Floats, Indices, Part
from denshare.density.mixture import pooled
from denshare.target.joint.borrowed import borrowed_candidates
from denshare.target.joint.correction import corrected_candidate
from denshare.target.joint.frame import Candidate
from denshare.target.joint.own import own_candidates
from denshare.target.joint.sample import Sample
from denshare.target.joint.stacking import CandidateKind, Stack
from denshare.target.problem import Problem

# Tuned; benchmarks/ball.py measures a change.
_LOG_ODDS_BALL, _TEMPER = -2.5, 0.5
_MOST_BALL = 0.95
_FEWEST_ROWS, _LEAST_ROOM = 8, 0.03  # for a correction to be worth solving

_NEGLIGIBLE_CANDIDATE = 0.005  # of the source's share, or of the rest
_NEGLIGIBLE_TERM = 1e-6  # of its candidate
_NEGLIGIBLE_MASS = 1e-15


@dataclass(frozen=True, eq=False)
class Candidates:
    sample: Sample
    """The rows that they are scored on."""
    borrowed: list[Candidate]
    lenders: Indices
    """Which center each borrowed candidate comes from."""
    own: list[Candidate]
    stack: Stack

    @classmethod
    def of(cls, sample: Sample, problem: Problem) -> Self:
        borrowed, lenders, kinds = [], [], []
        for lender, center in enumerate(problem.centers):
            close, carried = borrowed_candidates(sample, center, align=problem.align)
            borrowed += close + carried
            lenders += [lender] * (len(close) + len(carried))
            kinds += [CandidateKind.CLOSE] * len(close) + [CandidateKind.CARRIED] * len(carried)
        own, guard = own_candidates(sample), Density((sample.guard,), sample.box).logpdf(sample.judges.x)
        kinds += [CandidateKind.OWN] * len(own) + [CandidateKind.GUARD]
        stack = Stack(np.array([*(candidate.held_out for candidate in borrowed + own), guard]), np.array(kinds))
        return cls(sample.judges, borrowed, np.array(lenders), own, stack)

    @property
    def as_sent(self) -> Floats:
        """Each row's log density under each center as it came, (centers, n)."""
        return self.stack.held_out[np.unique(self.lenders, return_index=True)[1]]

    @cached_property
    def freely_blended(self) -> "Blend":
        return self.blended(None)

    def corrected(self, share: float) -> "Blend":
        """The blend in which the centers have `share`, joined by the ball's solution as far as that predicts better."""
        blend = self.blended(share)
        if not 0 < share < 1 - _LEAST_ROOM or len(self.sample.x) < _FEWEST_ROWS:
            return blend
        aligned = self.borrowed[int(blend.weights[self.stack.borrowed].argmax())]
        ball = corrected_candidate(aligned.frame, aligned.fits, share)
        with_ball, without = np.logaddexp([ball.held_out, blend.held_out], self.sample.stray_level).sum(axis=1)
        log_odds = _LOG_ODDS_BALL + _TEMPER * float(with_ball - without)
        held_out = np.logaddexp(ball.held_out + log_expit(log_odds), blend.held_out + log_expit(-log_odds))
        # The blend keeps a little, since it holds the guard.
        return replace(blend, held_out=held_out, ball=ball.part.with_mass(min(float(expit(log_odds)), _MOST_BALL)))

    def blended(self, source_share: float | None) -> "Blend":
        by_fold = self.stack.weights(self.sample.training, source_share)
        return Blend(self, by_fold[-1], self.stack.scores(by_fold[self.sample.folds]))


@dataclass(frozen=True, eq=False)
class Blend:
    candidates: Candidates
    weights: Floats
    held_out: Floats
    """Each row's log density, with neither the candidates nor their weights fitted to its fold."""
    ball: Part | None = None
    """Its mass is its weight in the blend. The `weights` divide the rest."""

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
        ball = []
        if self.ball and (terms := self.ball.terms).mass > _NEGLIGIBLE_CANDIDATE:
            ball.append(Part(self.ball.warps, terms.take(terms.weights > 0).with_mass(mass * terms.mass)))
        mass -= sum(part.terms.mass for part in ball)
        source_weights, own_weights = np.split(mass * self.weights[:-1], [len(borrowed)])
        return [*_pooled(borrowed, source_weights), *_pooled(own, own_weights), *ball], mass * float(self.weights[-1])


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
