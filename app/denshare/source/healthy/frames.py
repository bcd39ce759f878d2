"""Where each group's healthy part lies: a middle, a spread and a skew that carry one shared shape to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.density import Floats, Warp
from denshare.limits import MIN_SPREAD
from denshare.source.cells.regression import Fit
from denshare.source.healthy.mixture import bent, unbent

_BULK_SCORE = 0.8  # ill people move the quantiles within it little
_LEAST_INSIDE = np.array([0.15, 0.4, 0.65])  # of the rows between a floor and a ceiling, below those quantiles
_FEW_NEGATIVES = 0.005  # of the rows: noise or slips, which must not cost a skewed law its logarithm
_FARTHEST = np.array([np.inf, np.inf, 0.3])  # from zero, of each figure


@dataclass(frozen=True, eq=False)
class Frames:
    """For each group a middle, a log spread and a skew, (groups, 3), of values under `warp`."""

    warp: Warp
    figures: Floats

    @classmethod
    def of(cls, fit: Fit) -> Self:
        """From the law of all rows, ill and healthy. A power-normal law needs the logarithm, unless zeros are many."""
        bins = fit.log.bins
        below = np.cumulative_sum(fit.shares - bins.in_masses(fit.shares), axis=1, include_initial=True)
        below /= below[:, -1:]
        # Only what lies inside any floor or ceiling shows a spread, and the nearer to the bulk, the fewer are ill.
        first, last = below[:, bins.seen].T[..., None]
        inside = (last - first) * _LEAST_INSIDE
        levels = ndtr(_BULK_SCORE * np.array([-1, 0, 1])).clip(first + inside, last - inside[:, ::-1])
        levels = levels.clip(1e-9, 1 - 1e-9)
        values, scores = (
            np.array([np.interp(*own, bins.edges) for own in zip(levels, below, strict=True)]),
            ndtri(levels),
        )
        scale = max(values[:, 0].min(), values[:, 1].min() / 8, values.max() / 1e6) / 32
        negatives = np.average(fit.shares @ (bins.grid.values_in(bins.edges) < 0), weights=fit.log.rows)
        warp = Warp(0, float(scale)) if negatives < _FEW_NEGATIVES and scale > MIN_SPREAD else Warp()
        low, middle, high = warp.forward(values).T
        spreads = (high - low) / (np.ptp(scores, axis=1) + 1e-9)
        spreads = np.maximum(spreads, 1e-3 * np.max(high - low) + 1e-12 * np.abs(middle) + 1e-60)
        return cls(warp, np.column_stack([middle - spreads * scores[:, 1], np.log(spreads), np.zeros_like(middle)]))

    @property
    def spreads(self) -> Floats:
        return np.exp(self.figures[:, [1]])

    @property
    def units(self) -> Floats:
        """Of a move in each figure. The middles move in spreads."""
        return np.pad(self.spreads, [(0, 0), (0, 2)], constant_values=1)

    def standard(self, values: Floats) -> Floats:
        return bent((self.warp.forward(values) - self.figures[:, [0]]) / self.spreads, self.figures[:, [2]])

    def values(self, standard: Floats) -> Floats:
        return self.warp.inverse(self.figures[:, [0]] + self.spreads * unbent(standard, self.figures[:, [2]]))

    def moved(self, moves: Floats) -> Self:
        return replace(self, figures=self.figures + moves * self.units)

    def towards(self, figures: Floats, rows: Floats) -> Self:
        """By at most one unit, and only against each other: what all groups share is the histogram's to say."""
        moves = (figures - self.figures) / self.units
        moves -= np.average(moves, axis=0, weights=rows)
        figures = self.moved(moves / np.abs(moves).max(axis=1, keepdims=True).clip(1)).figures
        return replace(self, figures=figures.clip(-_FARTHEST, _FARTHEST))
