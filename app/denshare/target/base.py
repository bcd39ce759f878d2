"""The biased law in bins, and the ways in which a tilt may change it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from denshare.density import Floats, Indices
from denshare.density.laws import KNOTS, normal_density, scores_of
from denshare.limits import MAX_MAGNITUDE
from denshare.target import priors
from denshare.target.bias import Bias
from denshare.target.estimate import Estimate
from denshare.target.observations import Results
from denshare.target.outliers import Outliers
from denshare.target.reference import Reference

AT_KNOTS = normal_density(KNOTS)

_FINEST, _COARSEST = 0.06, 0.25  # bins, in scores and in spreads; one group gets the finest
_FARTHEST_SCORE, _LEAST_REACH = 5.0, 8.0
_CHANGES_AT, _IN_A_FAR_PART = np.linspace(-3, 3, 7), np.linspace(-2, 2, 5)  # in scores
_WIDE, _MEDIUM, _NARROW = 0.8, 0.27, 0.1  # between bumps
_GAP, _MOST_MODES = 0.05, 8  # a gap is lower than this share of the peaks on both sides


@dataclass(frozen=True, eq=False)
class Base:
    """The biased law with its far parts, in bins. An atom is a bin of no width. Arrays are (groups, bins)."""

    reference: Reference
    edges: Floats
    """In the column's own units, and one more than the bins."""
    masses: Floats
    distances: Floats
    """From the median, in spreads that are drawn in far out."""
    far_shares: Floats
    """How much of each bin is a far part's, on each side: (groups, bins, 2)."""
    bias_variances: Floats
    """In scores, at the knots."""

    @classmethod
    def of(cls, reference: Reference, bias: Bias, outliers: Outliers, results: Results) -> Self:
        medians, spreads = (own[:, None] for own in bias.placed(reference))
        edges = _edges(reference, medians, spreads, results)
        (floor, ceiling), is_point = reference.clips, np.diff(edges) == 0
        # What is clipped falls into the bin that ends at the floor's last edge, or starts at the ceiling's first.
        is_under = np.pad(edges[:, 1:] <= floor, [(0, 0), (0, 1)])
        is_over = np.pad(edges[:, :-1] >= ceiling, [(0, 0), (1, 0)])
        warped = reference.warp.forward(np.where(is_under, edges, np.maximum(edges, reference.undetected)))
        drawn = np.array([bias.shares_below(reference, own, group) for group, own in enumerate(warped)])
        below, deviations, distances = drawn.mean(axis=1), drawn.std(axis=1) / priors.BLUR, (warped - medians) / spreads
        below, deviations = np.select([is_under, is_over], [0, 1], below), deviations * ~(is_under | is_over)
        added = outliers.masses(distances)
        smooth = np.diff(below).clip(0) * (1 - outliers.weights.sum()) + added.sum(axis=0)
        left = 1 - reference.shares.sum(axis=1, keepdims=True)
        at_atoms = is_point[:, :, None] & (edges[:, 1:, None] == reference.atoms)
        masses = left * smooth / smooth.sum(axis=1, keepdims=True)
        masses += np.matvec(at_atoms & (at_atoms.cumsum(axis=1) == 1), reference.shares)
        at_knots = [np.interp(ndtr(KNOTS), *line) for line in zip(cumulative(masses), left * deviations, strict=True)]
        middles = _drawn_in(distances[:, 1:] / 2 + distances[:, :-1] / 2)
        far_shares = np.moveaxis(added[:2] / (smooth + 1e-300), 0, -1)
        return cls(reference, edges, masses, middles, far_shares, (at_knots / AT_KNOTS) ** 2)

    def estimate(self, masses: Floats, variances: Floats) -> Estimate:
        shares, errors = list(cumulative(masses)), np.sqrt(variances)
        return Estimate.of_shares(list(self.edges), shares, self.reference.warp, errors)

    @cached_property
    def scores(self) -> Floats:
        """At the edges."""
        return scores_of(cumulative(self.masses))

    def overlaps(self, results: Results) -> "Overlaps":
        warp, count = self.reference.warp, self.masses.shape[1]
        shares, ends = cumulative(self.masses), np.empty((2, len(results)))
        bins = np.empty((2, len(results)), dtype=np.intp)
        low, high, edges = warp.forward(results.low), warp.forward(results.high), warp.forward(self.edges)
        for group, own in results.by_group:
            ends[0, own] = -np.interp(-low[own], -edges[group, ::-1], -self.scores[group, ::-1])
            ends[1, own] = np.interp(high[own], edges[group], self.scores[group])
            bins[:, own] = edges[group].searchsorted(low[own]), edges[group].searchsorted(high[own], "right")
        first, last = (bins - 1).clip(0, count - 1)
        which = np.repeat(np.arange(len(results)), sizes := last - first + 1)
        groups, at = results.groups[which], np.arange(len(which)) - (sizes.cumsum() - sizes - first)[which]
        start, end = ndtr(ends)[:, which]
        inside = np.minimum(end, shares[groups, at + 1]) - np.maximum(start, shares[groups, at])
        return Overlaps(which, groups * count + at, (inside / (self.masses[groups, at] + 1e-300)).clip(0, 1))

    def changes(self, deviations: Floats) -> Floats:
        """The tilts (groups, bins, bumps) that move the quantiles by `deviations` in score, given at the knots."""
        sizes = np.array([np.interp(own, KNOTS, at) for own, at in zip(self.scores, deviations, strict=True)])
        moves = self._flows * sizes[:, :, None]
        return np.asarray(np.diff(moves, axis=1) / (self.masses[:, :, None] + 1e-9))

    @cached_property
    def _flows(self) -> Floats:
        """The share that passes each edge, if the scores move by each bump."""
        return np.asarray(_bumps(self.scores, _CHANGES_AT) * normal_density(self.scores)[:, :, None])

    @cached_property
    def parts(self) -> Floats:
        """Which bins are each atom, and each mode between two gaps: (groups, bins, parts)."""
        widths, atoms = np.diff(self.reference.warp.forward(self.edges)), self.reference.atoms
        heights = np.divide(self.masses, widths, out=np.zeros_like(widths), where=widths > 0)
        peaks = np.minimum(np.maximum.accumulate(heights, 1), np.maximum.accumulate(heights[:, ::-1], 1)[:, ::-1])
        in_gap = (heights < _GAP * peaks) & (widths > 0)
        modes = np.cumsum(np.diff(in_gap, axis=1, prepend=False) & in_gap, axis=1).clip(max=_MOST_MODES)
        in_modes = (modes[:, :, None] == np.arange(modes.max() + 1)) & (widths > 0)[:, :, None]
        at_atoms = (self.edges[:, :-1, None] == atoms) & (self.edges[:, 1:, None] == atoms)
        return np.concatenate([in_modes, at_atoms], axis=2, dtype=float)

    @cached_property
    def in_far_parts(self) -> Floats:
        """Bumps along each side's far parts, whose place and width a few results tell only roughly."""
        masses = self.far_shares * self.masses[:, :, None]
        scores = scores_of((masses.cumsum(axis=1) - masses / 2) / (masses.sum(axis=1, keepdims=True) + 1e-300))
        bumps = _bumps(scores, _IN_A_FAR_PART)
        bumps -= bumps.mean(axis=-1, keepdims=True)  # its share has been fitted already
        return (self.far_shares[..., None] * bumps).reshape(*self.masses.shape, -1)

    @cached_property
    def wide(self) -> Floats:
        """Bumps along the values."""
        first, last = np.array([self.distances.min(), self.distances.max()]) // _WIDE
        return _bumps(self.distances, _WIDE * np.arange(first, last + 2))

    @cached_property
    def medium(self) -> Floats:
        return self._along_both(_MEDIUM)

    @cached_property
    def narrow(self) -> Floats:
        return self._along_both(_NARROW)

    def _along_both(self, step: float) -> Floats:
        """Bumps along the mean of value and score, which see both into a gap and into a narrow mode."""
        places = self.distances / 2 + (self.scores[:, 1:] + self.scores[:, :-1]) / 4
        return _bumps(places, np.linspace(-3.5, 3.5, round(7 / step) + 1))


class Overlaps(NamedTuple):
    """A sparse matrix: the share of each bin that lies in each result."""

    results: Indices
    bins: Indices
    shares: Floats


def _edges(reference: Reference, medians: Floats, spreads: Floats, results: Results) -> Floats:
    """Even in score, where the law has mass, and even in distance, where results may yet lie."""
    step, warp = min(_FINEST * np.sqrt(len(medians)), _COARSEST), reference.warp
    scores = np.linspace(-_FARTHEST_SCORE, _FARTHEST_SCORE, round(2 * _FARTHEST_SCORE / step))
    by_score = (reference.smooth.at(scores) - reference.medians[:, None]) / reference.spreads[:, None]
    seen = (warp.forward(results.middles) - medians[results.groups, 0]) / spreads[results.groups, 0]
    low, high = _drawn_in(np.array([min(2 * seen.min(), -_LEAST_REACH), max(2 * seen.max(), _LEAST_REACH)]))
    by_distance = 3 * np.sinh(np.sinh(np.linspace(low, high, round((high - low) / step)) / 3))
    distances = np.hstack([by_score, np.broadcast_to(by_distance, (len(medians), len(by_distance)))])
    edges = warp.inverse(medians + spreads * distances).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    atoms = np.tile(reference.atoms, (len(medians), 2))
    return np.sort(np.hstack([edges, atoms]).clip(*reference.support(results)), axis=1)


def _drawn_in(distances: Floats) -> Floats:
    return np.asarray(3 * np.arcsinh(np.arcsinh(distances / 3)))


def _bumps(places: Floats, centers: Floats) -> Floats:
    """Their squares sum to about 1, so standard normal coefficients make a process of unit variance."""
    steps = (places[..., None] - centers) / (centers[1] - centers[0])
    return np.asarray(np.exp(-np.minimum(steps**2, 50)) * (2 / np.pi) ** 0.25)


def cumulative(masses: Floats) -> Floats:
    """Along the bins, from 0."""
    sums = np.zeros((len(masses), masses.shape[1] + 1, *masses.shape[2:]))
    np.cumsum(masses, axis=1, out=sums[:, 1:])
    return sums
