"""What every way of adapting is given, and what it gives back."""

from dataclasses import dataclass, field

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.formats.release import HealthyPart
from denshare.formats.report import Verdict
from denshare.target.posterior import Posterior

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

    @property
    def centers(self) -> tuple[Part, ...]:
        return self.center, *self.others


@dataclass(frozen=True, eq=False)
class Adaptation:
    density: Density
    alone: Density
    """The fit to the target's data without the source, as `mu=0` gives it."""
    source_share: float
    gains: Floats | None
    """Per held-out row or pair: its log score with the source, less that without. None if there are too few."""
    misfit: float | None = None
    """For joint rows: the nats a row by which the center, as sent, predicts them worse than they do themselves."""
    mu: float | None = None
    """The one that was used, where it does not follow from `source_share`."""
    center_weights: Floats = field(default_factory=lambda: np.ones(1))
    """How `source_share` divides among the centers."""
    posterior: Posterior | None = None
    """The published method has none, and so no narrowing."""
    narrowing: float | None = None
    verdict: Verdict | None = None
    """Where the evidence gives it. Otherwise it follows from the gains."""
    healthy: HealthyPart | None = None
    """Of routine results."""


def share_for(mu: float) -> float:
    return mu / (1 + mu)


def mu_for(share: float) -> float:
    return share / max(1 - share, 1 / _LARGEST_MU)
