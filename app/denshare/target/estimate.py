"""A column's laws in its own units, with their standard errors: what a center holds, and what an adaptation gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.density import Floats, Warp
from denshare.density.laws import KNOTS, MAX_SCORE, Laws, scores_of
from denshare.limits import MAX_MAGNITUDE

_REDRAWN_AT = np.linspace(-MAX_SCORE, MAX_SCORE, 57)


@dataclass(frozen=True, eq=False)
class Estimate:
    quantiles: Sequence[Floats]
    scores: Sequence[Floats]
    """With `quantiles`, a polyline for each group."""
    warp: Warp
    """The scale on which they are straight between their points."""
    standard_errors: Floats
    """Of the quantiles at `KNOTS`, in scores: (groups, knots)."""

    @classmethod
    def of_shares(cls, values: Sequence[Floats], shares: Sequence[Floats], warp: Warp, errors: Floats) -> Self:
        """From the share below each of some rising values, from 0 to 1. A value that is repeated is an atom."""
        quantiles, scores = [], []
        for own, below in zip(values, shares, strict=True):
            own_scores = np.maximum.accumulate(scores_of(below))
            is_new = np.append(True, (np.diff(own) > 0) | (np.diff(own_scores) > 0))
            quantiles.append(own[is_new])
            scores.append(own_scores[is_new])
        return cls(quantiles, scores, warp, errors)

    @classmethod
    def mixed(cls, estimates: Sequence[Self], weights: Floats) -> Self:
        """With `weights` (estimates, groups). Where they disagree, that adds to the standard errors."""
        if len(estimates) == 1:
            return estimates[0]
        values, shares = [], []
        for group, own in enumerate(weights.T):
            points = np.unique(np.concatenate([each.quantiles[group] for each in estimates]))
            below = [[each.shares_below(points, group, side) for side in _SIDES] for each in estimates]
            values.append(np.repeat(points, 2))
            shares.append(np.tensordot(own, below, 1).T.ravel())
        mixture = cls.of_shares(values, shares, estimates[0].warp, estimates[0].standard_errors)
        variances = [
            each.standard_errors**2 + (mixture.scores_nearest(each.values_at(KNOTS), KNOTS) - KNOTS).clip(-1, 1) ** 2
            for each in estimates
        ]
        return replace(mixture, standard_errors=np.sqrt(np.einsum("eg,egk->gk", weights, variances)))

    def pooled(self, weights: Floats) -> Self:
        """Its groups as one. They were fitted together, so their errors are taken to be shared."""
        shares, groups = weights / weights.sum(), np.flatnonzero(weights).tolist()
        points = np.unique(np.concatenate([self.quantiles[group] for group in groups]))
        below = [[self.shares_below(points, group, side) for side in _SIDES] for group in groups]
        levels = np.tensordot(shares[groups], below, 1).T.ravel()
        return self.of_shares([np.repeat(points, 2)], [levels], self.warp, (shares @ self.standard_errors)[None])

    def __len__(self) -> int:
        return len(self.quantiles)

    @cached_property
    def laws(self) -> Laws:
        return Laws.through(map(self.warp.forward, self.quantiles), self.scores)

    @cached_property
    def atoms(self) -> Floats:
        lines = zip(self.quantiles, self.scores, strict=True)
        found = [own[1:][(np.diff(own) == 0) & (np.diff(scores) > 0)] for own, scores in lines]
        return np.unique(np.concatenate([np.empty(0), *found]))

    def values_at(self, scores: Floats) -> Floats:
        """(groups, m). An atom is given exactly, whatever the warp's rounding."""
        warped = self.laws.at(scores)
        values = self.warp.inverse(warped).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        for atom, place in zip(self.atoms, self.warp.forward(self.atoms), strict=True):
            values = np.where(warped == place, atom, values)
        return values

    def shares_below(self, values: Floats, group: int, side: Literal["left", "right"] = "right") -> Floats:
        return self.laws.shares_below(self.warp.forward(values), group, side)

    def scores_nearest(self, values: Floats, scores: Floats) -> Floats:
        """Of `values` (groups, m). An atom has many, of which this is the nearest to `scores` (m,)."""
        lines = enumerate(self.warp.forward(values))
        return np.array([scores.clip(*(self.laws.scores_of(own, at, side) for side in _SIDES)) for at, own in lines])

    def errors_at(self, scores: Floats) -> Floats:
        """(groups, m). Past the outer knots they grow with the distance."""
        errors = np.reshape([np.interp(scores, KNOTS, own) for own in self.standard_errors], (len(self), len(scores)))
        return np.asarray(errors * np.maximum(1, np.abs(scores) / KNOTS[-1]) ** 2)

    def ranges(self, share: float, confidence: float) -> Floats:
        """Each group's quantile, and the two ends of its range: (groups, 3)."""
        score = ndtri([share])
        return self.values_at(score + self.errors_at(score) * [0, -1, 1] * ndtri((1 + confidence) / 2))

    def smooth_quantiles(self, shares: Floats) -> Floats:
        """Of what lies at no atom, (groups, m). Only that has a median and a spread to compare."""
        at_atoms = self.shares_at(self.atoms)
        tops = np.array([self.shares_below(self.atoms, group) for group in range(len(self))])
        levels = (1 - at_atoms.sum(axis=1, keepdims=True)) * shares
        is_passed = levels[:, :, None] > (tops - at_atoms.cumsum(axis=1))[:, None]
        return self.values_at(scores_of(levels + np.matvec(is_passed, at_atoms)))

    def scaled(self, factor: float) -> Self:
        return replace(self, quantiles=[factor * own for own in self.quantiles], warp=self.warp.moved(0, factor))

    def redrawn(self, warp: Warp) -> Self:
        """With enough points to be straight on another scale."""
        quantiles, scores = [], []
        for own, known, added in zip(self.quantiles, self.scores, self.values_at(_REDRAWN_AT), strict=True):
            order = np.argsort(both := np.append(known, _REDRAWN_AT), kind="stable")
            order = order[np.append(np.ones(len(known), dtype=bool), ~np.isin(_REDRAWN_AT, known))[order]]
            quantiles.append(np.maximum.accumulate(np.append(own, added)[order]))
            scores.append(both[order])
        return replace(self, quantiles=quantiles, scores=scores, warp=warp)

    def shares_at(self, values: Floats) -> Floats:
        """Of the atoms at `values`: (groups, m)."""
        lines, warped = range(len(self)), self.warp.forward(values)
        feet, tops = ([self.laws.scores_of(warped, at, side) for at in lines] for side in _SIDES)
        return np.asarray((ndtr(tops) - ndtr(feet)).clip(0))


_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
