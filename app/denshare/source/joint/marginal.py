"""One column's fit as a center needs it: its masses, and a few terms for its other rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from denshare.density import Box, Density, Floats, Part, Terms, Warp
from denshare.density.masses import LEAST_SHARE, as_peaks, peak_deviations, point
from denshare.source.cells.bins import Bins
from denshare.source.joint.terms import mixture_for
from denshare.source.survey.grid import Grid

# Tuned; benchmarks/center_loss.py measures a change. Each pair is for a column alone, and for one of several.
_MOST_TERMS = 11, 7
_WARP_PRICES = 0.0, 0.01  # in nats; a bend also curves a column's ridges with the others
_TERM_PRICE = 5.0  # in nats, over the rows that would show the column as well without noise
_BLUR = 0.02  # of the spread: how wide a mass is while the columns' dependence is learned
_BLURS_REACH = 2.5


@dataclass(frozen=True, eq=False)
class Marginal:
    """What is known of one column by itself."""

    grid: Grid
    edges: Floats
    deviation: float
    """Of the noise on a bin's count."""
    box: Box
    rest: Part
    """The rows that are at no mass. Its own mass is their share."""
    masses: dict[float, float]
    """The share of the rows at each value."""
    nonnegative: bool
    below: Floats
    """The share of the rest below each of the `edges`, in more detail than `rest` has."""

    @classmethod
    def of(cls, bins: Bins, shares: Floats, box: Box, rows: float, deviation: float, alone: bool) -> Self:
        """From the `shares` of so many `rows` in each of the `bins`."""
        values = bins.grid.values_in(bins.edges).clip(box.low, box.high)
        is_mass = bins.is_atom & (shares > LEAST_SHARE / 10)
        masses = dict(zip(values[is_mass].tolist(), shares[is_mass].tolist(), strict=True))
        smooth = np.where(is_mass, 0, shares) + 1e-15
        edges, places = np.unique(bins.smooth_edges.clip(box.low, box.high), return_index=True)
        below = np.r_[0, smooth.cumsum() / smooth.sum()][np.r_[places[:-1], -1]]
        price = _TERM_PRICE * (1 + 30 * deviation**2 / rows) / (rows * smooth.sum())
        rest = mixture_for(edges, np.diff(below), box, _MOST_TERMS[not alone], price, _WARP_PRICES[not alone])
        # What the terms leave of the fit is kept as far as it exceeds chance. With several columns the ball does that.
        of_terms = Density((rest,), box).cdf(edges)
        left = 2 * np.sum((np.sqrt(np.diff(below)) - np.sqrt(np.diff(of_terms).clip(0))) ** 2)
        below += (of_terms - below) * (price / max(left, price)) ** 1.5 * alone
        nonnegative = bool(bins.survey.is_nonnegative and box.high[0] > 0)
        return cls(bins.grid, edges, deviation, box, rest.with_mass(smooth.sum()), masses, nonnegative, below)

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
        """Of that density below, between and above the `edges`, with the detail that `below` adds."""
        edges = self.edges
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
