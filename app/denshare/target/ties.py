"""Which of a center's terms stand for masses, and how the target's rows spell those values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from denshare.density import Density, Floats, Part
from denshare.density.masses import ABOVE_NEIGHBOURS, LEAST_SHARE, by_pattern, from_peaks, roundest
from denshare.formats.model import UsedCenter
from denshare.target.recording import evident_step

_SAME = 2e-7  # relative: a value that went through 32 bits or a conversion of units
_THIN, _THIN_IF_NAMED = 1e-3, 0.3  # of a center's widest term
_THIN_BESIDE_TIES = 0.1  # of its widest that has a real weight, since those for its far tails may be of any width
_REAL_WEIGHT = 0.05  # of the heaviest term's
_THIN_IN_STEPS = 0.4
_NEAR = 4  # deviations


@dataclass(frozen=True, eq=False)
class Ties:
    """One column: the target's `cells` (n,), its `step` or zero, and a center of one part."""

    cells: Floats
    step: float
    center: Density

    def places_of_terms(self, masses: Sequence[float]) -> Floats:
        """For each of the center's terms, the mass that it stands for, or NaN."""
        points, deviations = self._terms
        places = np.full(len(points), np.nan)
        for value in masses:
            gaps = np.abs(points - value)
            named = (gaps <= self._slack(value) + 1e-9 * deviations) & self._are_thin(_THIN_IF_NAMED)
            near = gaps <= (self.step / 2 or _NEAR * deviations)
            sharp = named | (near & self._are_thin(_THIN))
            # A source with few rows may have missed the mass, and left a peak as wide as a bin.
            places[sharp if sharp.any() else near & self._are_thin(_THIN_BESIDE_TIES, _REAL_WEIGHT)] = value
        return places

    def evident_step(self, masses: Sequence[float]) -> float:
        """The declared step, or the one that ties among the other values betray."""
        values, counts = self._distinct
        return self.step or evident_step(values, counts[~np.isin(values, masses)]) or 0.0

    def named_by(self, used: UsedCenter, column: int) -> set[float]:
        """The masses of the center that this is a `column` of."""
        if named := used.center.metadata.masses:
            return self._as_recorded(value * used.factors[column] for value in named[used.positions[column]])
        # A center of rows may be too old to name them.
        return self._as_recorded(self._peaks()) if used.center.privacy.epsilon else set()

    def with_masses(self, masses: Sequence[float]) -> Density:
        """The center, with its peaks at those values made exact."""
        (part,), patterns = self.center.parts, by_pattern(self.places_of_terms(masses)[:, None])
        parts = (from_peaks(Part(part.warps, part.terms.take(own)), pattern) for pattern, own in patterns.items())
        return Density(tuple(parts), self.center.box)

    def _peaks(self) -> list[float]:
        """The values at which the center has terms too thin to be anything but a mass."""
        points, deviations = self._terms
        peaks: list[float] = []
        for at in np.argsort(-self.center.parts[0].terms.weights):
            reach = self.step / 2 or _NEAR * deviations[at]
            if not self._are_thin(_THIN)[at] or any(abs(peak - points[at]) <= reach for peak in peaks):
                continue
            value = roundest(points[at] - reach, points[at] + reach)
            seen, counts = np.unique(self.cells[np.abs(self.cells - points[at]) < reach], return_counts=True)
            if len(seen) == 1 and (counts[0] > 1 or self.step):
                value = seen[0].item()
            shares = np.diff(self.center.cdf(value + reach * np.arange(-5, 6, 2)))
            stands_out = shares[2] > max(LEAST_SHARE, ABOVE_NEIGHBOURS * np.delete(shares, 2).max())
            if stands_out and (seen == value).all():
                peaks.append(float(value))
        return peaks

    def _as_recorded(self, masses: Iterable[float]) -> set[float]:
        """Those of a center's `masses` that are within the bounds, as the target's rows spell them."""
        return {value for value in map(self._respelled, masses) if self.center.box.contains(np.array([value]))}

    def _respelled(self, value: float) -> float:
        values, counts = self._distinct
        same = np.abs(values - value) <= self._slack(value)
        return float(values[np.argmax(counts * same)]) if same.any() else value

    def _slack(self, value: float) -> float:
        return float(min(_SAME * abs(value), 1e-5 * self._terms[1].max()))

    def _are_thin(self, share: float, least_weight: float = 0.0) -> NDArray[np.bool_]:
        deviations, weights = self._terms[1], self.center.parts[0].terms.weights
        widest = deviations[weights >= least_weight * weights.max()].max()
        return np.asarray(deviations <= max(share * widest, _THIN_IN_STEPS * self.step))

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """Each term's point and deviation, in the data's units."""
        (part,) = self.center.parts
        points = part.warps[0].inverse(part.terms.means[:, 0])
        return points, part.terms.deviations[:, 0] / part.warps[0].slope(points)

    @cached_property
    def _distinct(self) -> tuple[Floats, NDArray[np.intp]]:
        values, counts = np.unique(self.cells, return_counts=True)
        return values, counts
