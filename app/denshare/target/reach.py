"""How far the data behind a distribution reach. Beyond that, an answer would be the curve's own invention."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from denshare.data.columns import Ends
from denshare.density import Density, Floats
from denshare.density.robust import quantiles
from denshare.errors import InvalidInput
from denshare.formats.model import StoredModel

_UNCOVERED = 0.003  # of a density, at each end; a smooth fit spills about this much over a sharp edge


@dataclass(frozen=True)
class Reach:
    rows: float = math.inf
    """Of the target, and of the sources as far as they were used."""
    covered: tuple[tuple[float, float], ...] = ()
    """For each column, the values that may be given. With none, any may."""
    detection_limits: Ends = (None, None)

    @classmethod
    def of(cls, stored: StoredModel, density: Density) -> Self:
        report = stored.report
        lent = report.source_share * (report.center_privacy.noisy_rows or 1e12)
        covered = stored.covered or (covered_by([density]) if density.width > 1 else [])
        return cls(report.rows + lent if report.input == "rows" else math.inf, tuple(covered), stored.detection_limits)

    def marginal(self, positions: Sequence[int]) -> Self:
        return replace(self, covered=tuple(self.covered[at] for at in positions if self.covered))

    def require(self, value: float, position: int, column: str) -> None:
        low, high = self.covered[position] if self.covered else (value, value)
        if not low <= value <= high:
            raise InvalidInput("given_outside_data", field="given", column=column, low=low, high=high)


def covered_by(data: Sequence[Density | Floats]) -> list[tuple[float, float]]:
    """For each column, the span of some rows and of the bulk of some densities, rounded outward to be quoted."""
    spans = [_bulk(each) if isinstance(each, Density) else quantiles(each, [0, 1]) for each in data]
    low, high = np.min(spans, axis=(0, 1)), np.max(spans, axis=(0, 1))
    places = 1 - np.floor(np.log10(np.maximum(high - low, 1e-100))).astype(int)
    return [
        (round(math.floor(start * 10.0**at) / 10.0**at, at), round(math.ceil(end * 10.0**at) / 10.0**at, at))
        for start, end, at in zip(low.tolist(), high.tolist(), places.tolist(), strict=True)
    ]


def _bulk(density: Density) -> Floats:
    """It takes in a bound that it all but touches."""
    ends, bounds = quantiles(density, [_UNCOVERED, 1 - _UNCOVERED]), np.array([density.box.low, density.box.high])
    return np.where(np.abs(ends - bounds) < 0.02 * np.ptp(ends, axis=0), bounds, ends)
