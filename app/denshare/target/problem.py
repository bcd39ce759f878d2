"""What every way of adapting is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from denshare.density import Box, Density, Floats, Part
from denshare.target.posterior import Draws

_LARGEST_MU = 1e9


@dataclass(frozen=True, eq=False)
class Problem:
    """A center and checked target points, both in the target's columns and units."""

    center: Part
    box: Box
    resolution: Floats  # (d,), zero where no step is known
    x: Floats  # (n, d), inside the box
    mu: float | None  # None leaves the trust in the source to the data
    align: bool
    others: tuple[Part, ...] = ()
    """Further centers."""
    center_rows: tuple[float, ...] = ()
    """For each center, how many rows without noise would know a reference limit as well. With none, they are exact."""
    censored: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """For one column: the two ends of each censored cell, (c, 2). These rows are not in `x`."""
    error_rate: float = 0.01
    """The chance that a cell is a gross error, before it is seen."""

    @property
    def sources(self) -> list[tuple[Part, float]]:
        centers = (self.center, *self.others)
        return list(zip(centers, self.center_rows or [np.inf] * len(centers), strict=True))

    def marginal(self, column: int, rows: NDArray[np.bool_]) -> Self:
        """The same for one column of some of the rows."""
        center, *others = (center.marginal([column]) for center, _ in self.sources)
        box, step, x = self.box.marginal([column]), self.resolution[[column]], self.x[rows][:, [column]]
        return replace(self, center=center, others=tuple(others), box=box, resolution=step, x=x)


@dataclass(frozen=True, eq=False)
class Adaptation:
    density: Density
    alone: Density
    """The fit to the target's data without the source, as `mu=0` gives it."""
    source_share: float
    gains: Floats | None
    """Per held-out row or pair: its log score with the source, less that without. None if there are too few."""
    misfit: float | None = None
    """For rows: the nats a row by which the center, as it was sent, predicts them worse than they do themselves."""
    mu: float | None = None
    """The one that was used, where it does not follow from `source_share`."""
    center_weights: Floats = field(default_factory=lambda: np.ones(1))
    """How `source_share` divides among the centers."""
    draws: Sequence[Draws | None] = ()
    """For each column, if the method has a posterior."""


def share_for(mu: float) -> float:
    return mu / (1 + mu)


def mu_for(share: float) -> float:
    return share / max(1 - share, 1 / _LARGEST_MU)
