"""Weights for candidates, from how well each predicted the rows that it had not seen."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from denshare.density import Floats, Indices
from denshare.density.terms import log_sum_exp

# Plain stacking overfits a few rows, so a Dirichlet prior holds it back. The prior leans towards the candidates
# with the best total scores, which are tempered: at face value the luckiest would take it all.
# Tuned; benchmarks/accuracy measures a change.
_PRIOR_ROWS = 8
_GUARD_ROWS = 0.05
_GUARD_MIXED_IN = 0.3  # rows
_RELATED = 0.85  # before any row is seen, the chance that the source is worth using
_SIDE_TEMPER = 0.3
_CANDIDATE_TEMPER = 0.15
_ROUNDS = 60


class CandidateKind(IntEnum):
    CLOSE = 0  # near the center as it was sent
    CARRIED = 1  # the center's shape, wherever the rows took it
    OWN = 2
    GUARD = 3


@dataclass(frozen=True, eq=False)
class Stack:
    held_out: Floats  # (c, n) log densities
    kinds: Indices  # (c,)

    @property
    def borrowed(self) -> NDArray[np.bool_]:
        return self.kinds < CandidateKind.OWN

    def weights(self, seen: Floats, source_share: float | None) -> Floats:
        """One set of weights (b, c) for each line of `seen` (b, n), which is 1 for the rows that it may use.

        Given a `source_share`, the borrowed candidates have exactly that between them.
        """
        likelihoods = np.exp(np.maximum(self.held_out - self.held_out.max(axis=0), -200))
        prior = self._prior(seen, likelihoods, source_share)
        weights = self._shared_out(np.ones_like(prior), source_share)
        for _ in range(_ROUNDS):
            rows_won = weights * ((seen / (weights @ likelihoods)) @ likelihoods.T)
            weights = self._shared_out(rows_won + prior, source_share)
        return weights

    def scores(self, weights: Floats) -> Floats:
        """Each row's held-out log density under its own set of `weights` (n, c)."""
        with np.errstate(divide="ignore"):
            return log_sum_exp(self.held_out + np.log(weights.T))

    def _prior(self, seen: Floats, likelihoods: Floats, source_share: float | None) -> Floats:
        own, guard = self.kinds == CandidateKind.OWN, self.kinds == CandidateKind.GUARD
        # With a little of the guard mixed in, no single row can condemn a candidate.
        totals = seen @ np.log(likelihoods + _GUARD_MIXED_IN / seen.shape[1] * likelihoods[guard]).T
        if source_share is None:
            # Only close candidates speak for the source: carried far enough, any center fits any rows.
            for_source, against = (
                _log_mean_exp(_SIDE_TEMPER * totals[:, side]) for side in (self.kinds == CandidateKind.CLOSE, own)
            )
            related = expit(logit(_RELATED) + for_source - against)[:, None]
            sides = (related, 1 - related)
        else:
            sides = (1, 1)
        prior = np.full_like(totals, _GUARD_ROWS)
        for side, share in zip((self.borrowed, own), sides, strict=True):
            prior[:, side] = _PRIOR_ROWS * share * softmax(_CANDIDATE_TEMPER * totals[:, side], axis=1)
        return np.asarray(prior)

    def _shared_out(self, counts: Floats, source_share: float | None) -> Floats:
        if source_share is None:
            return np.asarray(counts / counts.sum(axis=1, keepdims=True))
        source, own = counts * self.borrowed, counts * ~self.borrowed
        return source_share * self._shared_out(source, None) + (1 - source_share) * self._shared_out(own, None)


def _log_mean_exp(logs: Floats) -> Floats:
    return log_sum_exp(logs, axis=1) - float(np.log(logs.shape[1]))
