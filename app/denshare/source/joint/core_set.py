"""What the ball is asked to do at the source: give the pilot's mixture the detail that each column's counts show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density import Box, Density, Part, Terms
from denshare.solver.slices import Goal, reshaped
from denshare.source.joint.marginal import Marginal

# Tuned; benchmarks/fidelity.py and benchmarks/center_loss.py measure a change.
_MOST_TERMS_ALONE, _MOST_TERMS = 36, 90
_PRICE = 0.01, 3e-4  # of a term: in variances of a count's noise, and over the rows, for what chance puts there
_MUCH_NOISE, _CHANCE_SPAN = 0.002, 0.3
_STIFF_SPAN, _SPANS = 7, (0.002, 0.012)  # the share of the rows over which a gap is not chased: in noises, and at most


@dataclass(frozen=True, eq=False)
class Detail:
    goals: list[Goal]
    box: Box  # warped
    noise: float  # of a bin's count, as a share of the rows
    rows: float

    @classmethod
    def of(cls, columns: Sequence[Marginal], body: Part, masses: Sequence[Part], box: Box, rows: float) -> Self:
        goals = [_goal(column, at, body.terms.mass, masses) for at, column in enumerate(columns)]
        return cls(goals, box.warped(body.warps), columns[0].deviation / rows, rows)

    def core_set(self, terms: Terms) -> Terms:
        most = _MOST_TERMS_ALONE if terms.width == 1 else _MOST_TERMS
        # Every column's noise would add its own loss, and so would what chance puts in its rows.
        chance = _CHANCE_SPAN / np.sqrt(self.rows) * (terms.width > 1)
        stiffness = float(np.clip(max(_STIFF_SPAN * self.noise, chance), *_SPANS)) ** 2
        if terms.width > 1:
            stiffness *= 1 + (self.noise / _MUCH_NOISE) ** 2
        price = _PRICE[0] * self.noise**2 + _PRICE[1] / self.rows
        return reshaped(terms, self.goals, self.box, stiffness, price, most)


def _goal(column: Marginal, at: int, body_mass: float, masses: Sequence[Part]) -> Goal:
    """What is left for the body, once the parts that hold a mass in another column have had their share."""
    edges = column.edges
    others = [part.marginal([at]) for part in masses if at not in part.masses]
    below = column.below * (body_mass + sum(part.terms.mass for part in others))
    for part in others:
        below -= part.terms.mass * Density((part.with_mass(1),), column.box).cdf(edges)
    return Goal(column.warp.forward(edges), np.maximum.accumulate((below / body_mass).clip(0, 1)))
