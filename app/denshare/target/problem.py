"""What every way of adapting is given, and what it gives back."""

from dataclasses import dataclass

from denshare.density import Box, Density, Floats, Part


@dataclass(frozen=True, eq=False)
class Problem:
    """A center and checked target points, both in the target's columns and units."""

    center: Part
    box: Box
    resolution: Floats  # (d,), zero where no step is known
    x: Floats  # (n, d), inside the box
    mu: float | None  # None leaves the trust in the source to the data
    align: bool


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
