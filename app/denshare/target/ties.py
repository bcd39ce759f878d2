"""Which values of a column are masses, by the target's rows and by its centers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from denshare.density import Density, Floats
from denshare.density.masses import ABOVE_NEIGHBOURS, LEAST_SHARE, roundest
from denshare.density.robust import median_and_spread

_FEWEST_TIES = 3
_NEIGHBOURS = 6  # distinct values, from which the step and the height around a value are judged
_BY_CHANCE = 0.002
_FAR, _MORE_THAN_ERRORS = 10, 0.25  # spreads and a share: a few far ties, such as 999, are codes and not results
_MOST_MASSES = 4
_SAME = 2e-7  # relative: a value that went through 32 bits or a conversion of units
_THIN, _THIN_BESIDE_TIES, _THIN_IF_NAMED = 1e-3, 0.02, 0.3  # of a center's widest term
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
            places[sharp if sharp.any() else near & self._are_thin(_THIN_BESIDE_TIES)] = value
        return places

    def evident_step(self, masses: Sequence[float]) -> float:
        """The declared step, or the one that ties among the other values betray."""
        values, counts = self._distinct
        if self.step or len(values) == 1 or not (counts[~np.isin(values, masses)] > 1).any():
            return self.step
        return float(np.quantile(np.diff(values), 0.1, method="lower"))

    def shown_by_rows(self) -> list[float]:
        values, counts = self._distinct
        order = np.argsort(-counts, kind="stable")
        # Several values of like frequency are the work of rounding or heaping.
        comb = counts[order[_MOST_MASSES - 1]] - 1 if len(order) >= _MOST_MASSES else 0
        is_inner = (values[0] < values) & (values < values[-1])  # where people heap their answers
        least = np.maximum(_FEWEST_TIES + is_inner, LEAST_SHARE * len(self.cells))
        commonest = [at for at in order[: _MOST_MASSES - 1] if counts[at] >= least[at]]
        return [values[at].item() for at in commonest if self._is_mass(values[at], counts[at], comb)]

    def _is_mass(self, value: float, count: int, comb: int) -> bool:
        size = len(self.cells)
        usual = min(self._usual_share(value, comb), 1.0)
        most = ABOVE_NEIGHBOURS * usual / (1 + (ABOVE_NEIGHBOURS - 1) * usual)
        if bdtrc(count - 2, size - 1, most) > _BY_CHANCE:  # the first row only names the value
            return False
        return count >= _MORE_THAN_ERRORS * size or not self._is_far(value)

    def _usual_share(self, value: float, comb: int) -> float:
        """The share of the rows that rounding alone would put at `value`."""
        values, counts = self._distinct
        others = np.flatnonzero(values != value)
        nearest = np.sort(others[np.argsort(np.abs(values[others] - value))[:_NEIGHBOURS]])
        if not len(nearest):
            step = self.step or _last_digit(value)
            return float(np.diff(self.center.cdf(value + step * np.array([-0.5, 0.5])))[0])
        gaps = np.abs(values[nearest] - value)
        step = self.step or min(np.diff(np.sort(np.r_[value, values[nearest]])).min(), self._digit)
        by_height = (counts[nearest].sum() + 1) * step / (np.ptp(np.r_[value, values[nearest]]) + step)
        beside = counts[nearest][gaps < 2.5 * step].max(initial=0)
        # Without a declared step, the least gap among a few rows may be several steps, or the step itself.
        alike = 0 if self.step else np.median(counts[nearest]) - 1
        return float(max(by_height, beside, alike, comb / ABOVE_NEIGHBOURS)) / len(self.cells)

    def _is_far(self, value: float) -> bool:
        others = self.cells[self.cells != value, None]
        middles, spreads = np.hstack([median_and_spread(others), median_and_spread(self.center)])
        return bool(np.abs(value - middles).min() > _FAR * spreads.max())

    def peaks(self) -> list[float]:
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

    def as_recorded(self, masses: Iterable[float]) -> set[float]:
        """Those of a center's `masses` that are within the bounds, as the target's rows spell them."""
        return {value for value in map(self._respelled, masses) if self.center.box.contains(np.array([value]))}

    def _respelled(self, value: float) -> float:
        values, counts = self._distinct
        same = np.abs(values - value) <= self._slack(value)
        return float(values[np.argmax(counts * same)]) if same.any() else value

    def _slack(self, value: float) -> float:
        return float(min(_SAME * abs(value), 1e-5 * self._terms[1].max()))

    def _are_thin(self, share: float) -> NDArray[np.bool_]:
        deviations = self._terms[1]
        return np.asarray(deviations <= max(share * deviations.max(), _THIN_IN_STEPS * self.step))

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

    @cached_property
    def _digit(self) -> float:
        """The coarsest step that the values' digits allow, unless they are evenly spaced or often tied."""
        values, counts = self._distinct
        gaps = np.diff(values) / np.diff(values).min() * np.arange(1, 4)[:, None]
        is_even = (np.abs(gaps - np.rint(gaps)).max(axis=1) < 0.02).any()  # as after a change of units
        if is_even or np.count_nonzero(counts > 1) > max(1, len(counts) / 4):
            return np.inf
        return 5 * min(map(_last_digit, values[:: 1 + len(values) // 50].tolist()))


def _last_digit(value: float) -> float:
    """The worth of the last digit that is not zero.

    >>> _last_digit(7.25), _last_digit(140.0)
    (0.01, 10.0)
    """
    digits, exponent = np.format_float_scientific(value, trim="-").split("e")
    return float(f"1e{int(exponent) - len(digits.partition('.')[2])}")
