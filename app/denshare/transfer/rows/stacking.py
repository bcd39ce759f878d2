"""Weights for candidates, from how well each predicted the rows that it had not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.density.terms import log_sum_exp

_PRIOR_ROWS = 8  # plain stacking overfits a few rows, so a Dirichlet prior worth this many holds it back
_TEMPER = 0.15  # how far each candidate's total score leans that prior; at 1 the luckiest would take it all
_OWN_PRIOR = 0.15
_GUARD_ROWS = 0.05
_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class Stack:
    held_out: Floats  # (c, n) log densities; the last candidate is the guard
    borrowed: NDArray[np.bool_]  # (c,)

    def weights(self, seen: Floats, source_share: float | None) -> Floats:
        """One set of weights (b, c) for each row of `seen` (b, n), which is 1 for the rows that it may use.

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
        guarded = np.log(likelihoods[:-1] + 0.3 / likelihoods.shape[1] * likelihoods[-1])
        borrowed = self.borrowed[:-1]
        logs = _TEMPER * seen @ guarded.T
        logs += np.log(np.where(borrowed, (1 - _OWN_PRIOR) / borrowed.sum(), _OWN_PRIOR / (~borrowed).sum()))
        groups = [np.full_like(borrowed, True)] if source_share is None else [borrowed, ~borrowed]
        for group in groups:
            logs[:, group] -= log_sum_exp(logs[:, group], axis=1)[:, None]
        return np.column_stack([_PRIOR_ROWS * np.exp(logs), np.full(len(seen), _GUARD_ROWS)])

    def _shared_out(self, counts: Floats, source_share: float | None) -> Floats:
        if source_share is None:
            return np.asarray(counts / counts.sum(axis=1, keepdims=True))
        source, own = counts * self.borrowed, counts * ~self.borrowed
        return source_share * self._shared_out(source, None) + (1 - source_share) * self._shared_out(own, None)
