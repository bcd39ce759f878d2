"""The ball over slices of a mixture's terms: few of them, which give each column a wanted shape and change little else.

A slice is a term that is moved and narrowed along one column, and keeps its law of the other columns given that one.
The ball minimises the squared gaps between the columns' cumulative shares and their goals, plus a stiffness times the
chi-squared divergence of each term's slices from that term. Unlike L2, neither is blind to broad or light terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from denshare.density import Box, Floats, Indices, Terms
from denshare.density.folding import reflections
from denshare.solver.ball import Thrift, solve_ball

# In deviations of the term that is sliced.
_WIDTHS = np.array([0.85, 0.6, 0.35, 0.2, 0.1, 0.05, 0.025])
_REACH, _SPACING = 2.8, 0.8  # the spacing is in widths
_NUDGES = np.array([[-0.3, 0.3, 0], [1, 1, 1.15]])  # the shifts and widths of slices that are not narrowed
_NARROWEST = 0.4  # of the bin in which a slice lies
_MOST_SLICES = 3000
_LIGHTEST = 1e-4  # a lighter term counts as this heavy, or the program could not be solved


@dataclass(frozen=True, eq=False)
class Goal:
    """The `shares` of one column that should lie below `edges`, which are in warped units."""

    edges: Floats
    shares: Floats

    @property
    def weights(self) -> Floats:
        """The share of the rows for which each edge stands, and more in the tails, where a small gap moves a limit."""
        stood_for: Floats = np.gradient(np.r_[0, self.shares, 1])[1:-1]
        return stood_for / np.sqrt(4 * self.shares * (1 - self.shares) + 0.01)


def _shares_below(edges: Floats, terms: Terms, box: Box) -> Floats:
    """Of each term of one column, folded into `box`, (k, edges)."""
    low, high = box.low[0], box.high[0]
    ends = np.r_[low, edges.clip(low, high)]
    shares = np.zeros((len(terms), len(ends)))
    for means in reflections(terms.means[:, 0], low, high, periods=2)[0].T:
        near = np.abs(means - means.clip(low, high)) < 5 * terms.deviations[:, 0]
        shares[near] += ndtr((ends - means[near, None]) / terms.deviations[near])
    return shares[:, 1:] - shares[:, :1]


def reshaped(terms: Terms, goals: Sequence[Goal], box: Box, stiffness: float, price: float, most: int) -> Terms:
    """The core set among `terms` and their slices. It grows to `most`, while a slice gains its `price`."""
    slices = _Slices.of(terms, goals)
    candidates = slices.as_terms()
    gaps = np.hstack(
        [
            (_shares_below(goal.edges, candidates.marginal([at]), box.marginal([at])) - goal.shares) * goal.weights**0.5
            for at, goal in enumerate(goals)
        ]
    )
    everyone = np.arange(len(candidates))

    def product(indices: Indices, weights: Floats) -> Floats:
        values: Floats = gaps @ (weights @ gaps[indices])
        for index, weight in zip(indices, weights, strict=True):
            siblings = np.flatnonzero(slices.parents == slices.parents[index])
            values[siblings] += weight * stiffness * slices.overlaps(index, siblings)
        return values

    lengths = np.sqrt(stiffness * slices.overlaps(everyone, everyone))
    ball = solve_ball(
        product, np.zeros(len(candidates)), start=everyone[: len(terms)], thrift=Thrift(lengths, price, most)
    )
    return candidates.with_weights(ball.weights).take(ball.core)


def _side_by_side(width: float) -> Floats:
    """The shifts and the width of slices that cover a term, (2, n)."""
    steps = int(_REACH * np.sqrt(1 - width**2) / (_SPACING * width))
    return np.array([np.arange(-steps, steps + 1) * _SPACING * width, np.full(2 * steps + 1, width)])


@dataclass(frozen=True, eq=False)
class _Slices:
    """Each has its `parents`' term, moved by `shifts` and narrowed to `widths` along its `columns`. Whole ones lead."""

    terms: Terms
    parents: Indices
    columns: Indices
    shifts: Floats
    widths: Floats

    @classmethod
    def of(cls, terms: Terms, goals: Sequence[Goal]) -> Self:
        shapes = np.hstack([_NUDGES, *map(_side_by_side, _WIDTHS)])
        parents, columns, shape = np.indices((len(terms), terms.width, shapes.shape[1])).reshape(3, -1)
        shifts, widths = shapes[:, shape]
        deviations = terms.deviations[parents, columns]
        middles, bins = terms.means[parents, columns] + shifts * deviations, np.empty(len(parents))
        for at, goal in enumerate(goals):
            sizes = np.diff(goal.edges, prepend=-np.inf, append=np.inf)
            bins[columns == at] = sizes[goal.edges.searchsorted(middles[columns == at])]
        # The counts say nothing of what is narrower than a bin. Of the others, those that can hold most rows are kept.
        seen = np.flatnonzero(widths * deviations >= _NARROWEST * bins)
        room = terms.weights[parents] * widths * np.exp(-(shifts**2) / 4)
        kept, whole = seen[np.argsort(-room[seen])[:_MOST_SLICES]], np.arange(len(terms))
        return cls(
            terms,
            np.r_[whole, parents[kept]],
            np.r_[0 * whole, columns[kept]],
            np.r_[0 * whole, shifts[kept]],
            np.r_[np.ones(len(terms)), widths[kept]],
        )

    def as_terms(self) -> Terms:
        whole, each = self.terms.take(self.parents), np.arange(len(self.parents))
        slopes = whole.covariances[each, self.columns] / whole.deviations[each, self.columns, None]
        lost = (1 - self.widths**2)[:, None, None] * slopes[:, :, None] * slopes[:, None, :]
        return Terms(whole.weights, whole.means + self.shifts[:, None] * slopes, whole.covariances - lost)

    def overlaps(self, first: Indices, second: Indices) -> Floats:
        """The integral of two slices of one term, divided by that term with its weight: Mehler's formula."""
        parents, (one, other) = self.parents[second], (self.columns[first], self.columns[second])
        deviations = self.terms.deviations
        rho = self.terms.covariances[parents, one, other] / deviations[parents, one] / deviations[parents, other]
        (a, alpha), (b, beta) = ((self.shifts[which], 1 - self.widths[which] ** 2) for which in (first, second))
        spread = 1 - rho**2 * alpha * beta
        exponent = (2 * rho * a * b - rho**2 * (beta * a**2 + alpha * b**2)) / (2 * spread)
        return np.asarray(np.exp(exponent) / np.sqrt(spread) / np.maximum(self.terms.weights[parents], _LIGHTEST))
