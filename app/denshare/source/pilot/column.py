"""All that one column's fine counts show: its masses, the density of its other rows, and whether any is negative."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from denshare.density import Box, Density, Floats, Part, Terms, Warp
from denshare.density.masses import as_peaks, peak_deviations, point
from denshare.source.pilot.binning import without_comb
from denshare.source.pilot.censored import with_censored
from denshare.source.pilot.marginal import fit_marginal
from denshare.source.pilot.rounding import Grid
from denshare.source.pilot.smoothing import smoothed
from denshare.source.pilot.survey import Breakdown, Histogram
from denshare.source.pilot.ties import split_masses

_NEGATIVE_DEVIATIONS = 3.0
_BLUR = 0.02  # of the spread: how wide a mass is while the columns' dependence is learned
_BLURS_REACH = 2.5


@dataclass(frozen=True, eq=False)
class Marginal:
    """What is known of one column by itself."""

    grid: Grid
    histogram: Histogram
    box: Box
    rest: Part
    """The rows that are at no mass. Its own mass is their share."""
    masses: dict[float, float]
    """The share of the rows at each value."""
    nonnegative: bool
    below: Floats
    """The share of the rest below each of the histogram's edges, in more detail than `rest` has."""

    @property
    def warp(self) -> Warp:
        return self.rest.warps[0]

    @property
    def peak_deviation(self) -> float:
        return float(peak_deviations(np.array([self.grid.step]), *self._middle_and_spread)[0])

    def mass_parts(self, deviation: float) -> list[Part]:
        return [point((value,), np.array([deviation])).with_mass(share) for value, share in self.masses.items()]

    @cached_property
    def density(self) -> Density:
        """As one part, in which each mass is an ordinary narrow term."""
        peaks = [as_peaks(part, self.rest.warps) for part in self.mass_parts(self._blur)]
        return Density((Part(self.rest.warps, Terms.joined([self.rest.terms, *peaks])),), self.box)

    @cached_property
    def shares(self) -> Floats:
        """Of that density in each of the histogram's bins, with the detail that `below` adds."""
        edges = self.histogram.edges
        detail = self.rest.terms.mass * (self.below - Density((self.rest.with_mass(1),), self.box).cdf(edges))
        return np.diff(self.density.cdf(edges) + detail, prepend=0, append=1).clip(0)

    def recorded(self, values: Floats) -> Floats:
        """Draws from that density as they would be recorded: on the grid, or at the mass from which they came."""
        recorded = self.grid.nearest(values)
        for value in self.masses:
            recorded = np.where(np.abs(values - value) < _BLURS_REACH * self._blur, value, recorded)
        return recorded

    @property
    def _blur(self) -> float:
        return max(self.peak_deviation, _BLUR * float(self._middle_and_spread[1][0]))

    @property
    def _middle_and_spread(self) -> tuple[Floats, Floats]:
        terms = self.rest.terms.take(self.rest.terms.weights.argmax(axis=0, keepdims=True))
        middle = self.warp.inverse(terms.means[0])
        return middle, terms.deviations[0] / self.warp.slope(middle)


def fit_column(found: Breakdown, grid: Grid, box: Box, rows: float, alone: bool) -> Marginal:
    exact, masses = split_masses(found, grid, rows)
    whole = exact if found.censored is None else with_censored(exact, grid.step, *found.censored)
    limit = whole.seen[0]
    nonnegative = box.high[0] > 0 and not _shows_negatives(exact, grid, masses) and not -np.inf < limit <= 0
    histogram = whole if grid.declared else without_comb(whole)
    if nonnegative and box.low[0] < 0 < limit:  # or rows under the detection limit could be placed below zero
        histogram = replace(histogram, edges=np.r_[0, histogram.edges], counts=np.r_[0, histogram.counts])
    rest, doubt = fit_marginal(histogram, box, alone)
    if grid.step or not alone:  # recorded values follow no formula exactly, and more noise hides a misfit
        doubt = 1.0
    below = smoothed(histogram, Density((rest,), box).cdf(histogram.edges), doubt, grid.declared)
    shares = {}
    if masses:
        others = _rows_in(histogram, Density((rest,), box))
        shares = {value: count / (others + sum(masses.values())) for value, count in masses.items()}
    return Marginal(grid, histogram, box, rest.with_mass(1 - sum(shares.values())), shares, bool(nonnegative), below)


def _shows_negatives(found: Histogram, grid: Grid, masses: dict[float, float]) -> bool:
    """Whether the bins that reach below zero, or below the recorded value zero, hold more than noise."""
    counts = found.counts[: 1 + found.edges.searchsorted(grid.below_zero - grid.step / 100)]
    together = counts.sum() > _NEGATIVE_DEVIATIONS * found.deviation * np.sqrt(len(counts))
    return bool(together or counts.max() > found.least_sure or min(masses, default=0) < 0)


def _rows_in(found: Histogram, density: Density) -> float:
    """By weighted least squares, since a plain sum would take in the noise of every empty bin."""
    shares = np.diff(density.cdf(found.edges), prepend=0, append=1).clip(0)
    weights = shares / (found.deviation**2 + shares * max(found.counts.sum(), 0))
    return max(float(weights @ found.counts / (weights @ shares)), found.deviation)
