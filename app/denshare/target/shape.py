"""After the bias, what the results say of the shape: a smooth tilt of the biased law's log density.

    log p(bin | group) = log base(bin | group) + shared(bin) + own(bin, group) - a constant

Both are Gaussian processes, made of bumps. Each size of them in `priors.TILTS` gets a Laplace posterior, and their
evidence weighs them. With a few dozen results the tilt does almost nothing, and with thousands it follows any shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, softmax

from denshare.density import Floats, Indices
from denshare.density.laws import KNOTS, LIMITS, scores_of
from denshare.limits import MAX_MAGNITUDE
from denshare.target import priors
from denshare.target.bias import Bias
from denshare.target.estimate import Estimate
from denshare.target.observations import Results
from denshare.target.outliers import Outliers
from denshare.target.reference import Reference

_FINEST, _COARSEST = 0.06, 0.25  # bins, in scores and in spreads; one group gets the finest
_FARTHEST_SCORE, _LEAST_REACH = 5.0, 8.0
_CHANGES_AT = np.linspace(-3, 3, 7)  # in scores
_WIDE, _MEDIUM, _NARROW = 0.8, 0.27, 0.1  # between bumps
_GAP, _MOST_MODES = 0.05, 8  # a gap is lower than this share of the peaks on both sides
_RESULTS_FOR_DETAIL = 300
_OF_A_FAR_PART = 1.0  # in nats: the deviation of its share
_SETTLED, _MOST_STEPS = 0.01, 40
_AT_KNOTS = np.exp(-(KNOTS**2) / 2) / np.sqrt(2 * np.pi)
_GROWTH = priors.CHANGE_AT_MEDIAN + (1 - priors.CHANGE_AT_MEDIAN) * (KNOTS / KNOTS[LIMITS[1]]) ** 2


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
        warped = reference.warp.forward(edges)
        drawn = np.array([bias.shares_below(reference, own, group) for group, own in enumerate(warped)])
        below, deviations, distances = drawn.mean(axis=1), drawn.std(axis=1) / priors.BLUR, (warped - medians) / spreads
        (floor, ceiling), is_point = reference.clips, np.diff(edges) == 0
        # What is clipped falls into the bin that ends at the floor's last edge, or starts at the ceiling's first.
        is_under = np.pad(edges[:, 1:] <= floor, [(0, 0), (0, 1)])
        is_over = np.pad(edges[:, :-1] >= ceiling, [(0, 0), (1, 0)])
        below, deviations = np.select([is_under, is_over], [0, 1], below), deviations * ~(is_under | is_over)
        added = outliers.masses(distances)
        smooth = np.diff(below).clip(0) * (1 - outliers.weights.sum()) + added.sum(axis=0)
        left = 1 - reference.shares.sum(axis=1, keepdims=True)
        at_atoms = is_point[:, :, None] & (edges[:, 1:, None] == reference.atoms)
        masses = left * smooth / smooth.sum(axis=1, keepdims=True)
        masses += np.matvec(at_atoms & (at_atoms.cumsum(axis=1) == 1), reference.shares)
        at_knots = [np.interp(ndtr(KNOTS), *line) for line in zip(_cumulative(masses), left * deviations, strict=True)]
        middles = _drawn_in(distances[:, 1:] / 2 + distances[:, :-1] / 2)
        far_shares = np.moveaxis(added[:2] / (smooth + 1e-300), 0, -1)
        return cls(reference, edges, masses, middles, far_shares, (at_knots / _AT_KNOTS) ** 2)

    def estimate(self, shape: "Shape") -> Estimate:
        shares, errors = list(_cumulative(shape.masses)), np.sqrt(shape.variances)
        return Estimate.of_shares(list(self.edges), shares, self.reference.warp, errors)

    @cached_property
    def scores(self) -> Floats:
        """At the edges."""
        return scores_of(_cumulative(self.masses))

    def overlaps(self, results: Results) -> "_Overlaps":
        warp, count = self.reference.warp, self.masses.shape[1]
        shares, ends = _cumulative(self.masses), np.empty((2, len(results)))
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
        return _Overlaps(which, groups * count + at, (inside / (self.masses[groups, at] + 1e-300)).clip(0, 1))

    def changes(self, deviations: Floats) -> Floats:
        """The tilts (groups, bins, bumps) that move the quantiles by `deviations` in score, given at the knots."""
        sizes = np.array([np.interp(own, KNOTS, at) for own, at in zip(self.scores, deviations, strict=True)])
        moves = self._flows * sizes[:, :, None]
        return np.asarray(np.diff(moves, axis=1) / (self.masses[:, :, None] + 1e-9))

    @cached_property
    def _flows(self) -> Floats:
        """The share that passes each edge, if the scores move by each bump."""
        heights = np.exp(-(self.scores**2) / 2) / np.sqrt(2 * np.pi)
        return np.asarray(_bumps(self.scores, _CHANGES_AT) * heights[:, :, None])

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


class _Overlaps(NamedTuple):
    """A sparse matrix: the share of each bin that lies in each result."""

    results: Indices
    bins: Indices
    shares: Floats


class Shape(NamedTuple):
    masses: Floats
    variances: Floats
    """In scores, at the knots."""
    log_evidence: float
    held_out: Floats
    """Each result's log probability, as if it had not been seen."""


@dataclass(frozen=True, eq=False)
class Tilting:
    base: Base
    results: Results
    as_errors: Floats

    def untilted(self) -> Shape:
        logs = np.log(self._chances(self.base.masses))
        variances = self.base.bias_variances + self.base.reference.standard_errors**2
        variances += (priors.SHARED_CHANGE * _GROWTH) ** 2
        return Shape(self.base.masses, variances, float(self.results.counts @ logs), logs)

    def posterior(self, tilts: Sequence[priors.Tilt], shared_error: float) -> Shape:
        """`shared_error` is the share of the center's standard errors that its groups have in common."""
        base, fits = self.base, list[Shape]()
        errors = base.reference.standard_errors.clip(0, 2)
        common = shared_error * errors.min(axis=0)
        shared = base.changes(np.broadcast_to(np.hypot(priors.SHARED_CHANGE * _GROWTH, common), errors.shape))
        own = base.changes(np.sqrt((priors.OWN_CHANGE * _GROWTH) ** 2 + errors**2 - common**2))
        if self.results.total < priors.FEWEST_TO_JUDGE:  # the likeliest tilt would be a spike on each of so few
            tilts = [tilt._replace(wide=0, medium=0) for tilt in tilts]
        for tilt in tilts:
            fits.append(self._laplace(self._design(shared, tilt, is_own=False), self._design(own, tilt, is_own=True)))
            if len(fits) > 1 and fits[-1].log_evidence < fits[-2].log_evidence - _SETTLED:
                break
        logs = np.array([fit.log_evidence + np.log(tilt.chance) for fit, tilt in zip(fits, tilts, strict=False)])
        weights = softmax(logs)
        masses = softmax(np.tensordot(weights, np.log(np.add([fit.masses for fit in fits], 1e-300)), 1), axis=1)
        levels = _cumulative(masses)
        apart = [(self._at_knots(levels, _cumulative(fit.masses) - levels) / _AT_KNOTS) ** 2 for fit in fits]
        variances = np.tensordot(weights, np.add([fit.variances for fit in fits], apart), 1)
        variances += (
            (priors.UNSEEN_CHANGE * _GROWTH) ** 2 / len(errors) / (1 + self.results.total / priors.SHOW_A_CHANGE)
        )
        held_out = np.log(weights @ np.exp([fit.held_out for fit in fits]))
        return Shape(masses, variances, float(np.logaddexp.reduce(logs)), held_out)

    def _design(self, changes: Floats, tilt: priors.Tilt, *, is_own: bool) -> Floats:
        """The tilt of each bin for each of some standard normal coefficients: (groups, bins, coefficients)."""
        base, size = self.base, priors.OWN_TILT if is_own else 1
        is_many = self.results.total / (len(changes) if is_own else 1) >= _RESULTS_FOR_DETAIL
        parts = [changes, _OF_A_FAR_PART * base.far_shares, size * tilt.part * base.parts]
        if tilt.wide:
            parts.append(size * tilt.wide * base.wide)
        if tilt.medium and (is_many or not is_own):
            parts.append(size * tilt.medium * base.medium)
        if tilt.narrow and is_many and not is_own:
            parts.append(tilt.narrow * base.narrow)
        return np.concatenate(parts, axis=2)

    def _laplace(self, shared: Floats, own: Floats) -> Shape:
        """Fisher scoring. The groups meet only in the shared coefficients, so each one's own are solved apart."""
        design, cut, counts = np.concatenate([shared, own], axis=2), shared.shape[2], self.results.counts
        seen, log_base = self._as_seen(design), np.log(self.base.masses + 1e-300)

        def at(coefficients: Floats) -> tuple[Floats, Floats, float]:
            masses = softmax(log_base + np.matvec(design, coefficients), axis=1)
            chances, squares = (
                self._chances(masses),
                np.sum(coefficients[0, :cut] ** 2) + np.sum(coefficients[:, cut:] ** 2),
            )
            return masses, chances, float(counts @ np.log(chances) - squares / 2)

        coefficients = np.zeros((len(design), design.shape[2]))
        masses, chances, objective = at(coefficients)
        for _ in range(_MOST_STEPS):
            which, bins, shares = self._overlaps
            expected = masses * np.bincount(bins, shares * (counts / chances)[which], masses.size).reshape(masses.shape)
            sizes = expected.sum(axis=1, keepdims=True)
            gradients = np.vecmat(expected - sizes * masses, design)
            centered = (seen - np.vecmat(masses, seen)[:, None]) * np.sqrt(sizes * masses)[:, :, None]
            precision = _Precision.of(centered.mT @ centered, cut)
            step, gain = precision.step(gradients, coefficients)
            if gain < _SETTLED:
                break
            for length in 0.5 ** np.arange(12):
                if (tried := at(coefficients + length * step))[2] > objective:
                    break
            if tried[2] < objective + _SETTLED / 10:
                break
            coefficients, (masses, chances, objective) = coefficients + length * step, tried

        moves = (design - np.vecmat(masses, design)[:, None]) * masses[:, :, None]
        slopes = self._at_knots(_cumulative(masses), _cumulative(moves)) / _AT_KNOTS[:, None]
        variances = precision.variances(slopes)
        # As far as the results settle a quantile, they also mend the error of the bias there.
        variances += self.base.bias_variances * variances / (np.sum(slopes**2, axis=2) + 1e-300)
        held_out = np.log(chances) - precision.freedom / self.results.total
        return Shape(masses, variances, objective - precision.log_determinant / 2, held_out)

    @cached_property
    def _overlaps(self) -> _Overlaps:
        return self.base.overlaps(self.results)

    def _chances(self, masses: Floats) -> Floats:
        which, bins, shares = self._overlaps
        return np.asarray(np.bincount(which, shares * masses.ravel()[bins]) + self.as_errors + 1e-100)

    def _as_seen(self, design: Floats) -> Floats:
        """Censored results tell only of the total past their limit, so all bins there inform as one."""
        (low, high), edges = self.results.unseen, self.base.edges
        for is_unseen in (edges[:, 1:] <= low, edges[:, :-1] >= high):
            if is_unseen.any():
                weights = self.base.masses * is_unseen
                means = np.vecmat(weights / (weights.sum(axis=1, keepdims=True) + 1e-300), design)
                design = np.where(is_unseen[:, :, None], means[:, None], design)
        return design

    @staticmethod
    def _at_knots(levels: Floats, figures: Floats) -> Floats:
        """`figures` (groups, edges, ...) where the share below the edges reaches each knot."""
        groups, shares = np.arange(len(levels))[:, None], ndtr(KNOTS)
        after = (levels[:, :, None] < shares).sum(axis=1)
        start, end = levels[groups, after - 1], levels[groups, after]
        part = ((shares - start) / (end - start)).reshape(*after.shape, *[1] * (figures.ndim - 2))
        return np.asarray((1 - part) * figures[groups, after - 1] + part * figures[groups, after])


@dataclass(frozen=True, eq=False)
class _Precision:
    """Of the coefficients, by blocks: the first `cut` are shared, and each group has the rest for itself."""

    shared: Floats
    """The covariance of the shared ones."""
    own: Floats
    """The covariance of each group's own, given those."""
    coupling: Floats
    """How far the own ones fall as the shared ones rise: (groups, own, shared)."""

    @classmethod
    def of(cls, information: Floats, cut: int) -> Self:
        own = _covariance(information[:, cut:, cut:])
        coupling = own @ information[:, cut:, :cut]
        rest = information[:, :cut, :cut] - information[:, :cut, cut:] @ coupling
        return cls(_covariance(rest.sum(axis=0)), own, coupling)

    def step(self, gradients: Floats, coefficients: Floats) -> tuple[Floats, float]:
        """Newton's, and the nats that it promises. `gradients` are those of each group's log likelihood."""
        cut = len(self.shared)
        of_own = gradients[:, cut:] - coefficients[:, cut:]
        of_shared = (gradients[:, :cut] - np.vecmat(of_own, self.coupling)).sum(axis=0) - coefficients[0, :cut]
        shared, own = self.shared @ of_shared, np.matvec(self.own, of_own)
        step = np.hstack([np.broadcast_to(shared, (len(own), cut)), own - self.coupling @ shared])
        return step, float(shared @ of_shared + np.sum(own * of_own)) / 2

    def variances(self, slopes: Floats) -> Floats:
        """Of linear functions (groups, m, coefficients)."""
        own = slopes[:, :, len(self.shared) :]
        shared = slopes[:, :, : len(self.shared)] - own @ self.coupling
        return np.asarray(np.vecdot(shared @ self.shared, shared) + np.vecdot(own @ self.own, own))

    @property
    def log_determinant(self) -> float:
        return float(-np.linalg.slogdet(self.shared).logabsdet - np.linalg.slogdet(self.own).logabsdet.sum())

    @property
    def freedom(self) -> float:
        """How many coefficients the results have settled."""
        own = np.trace(self.own, axis1=1, axis2=2).sum() + np.sum((self.coupling @ self.shared) * self.coupling)
        return float(len(self.shared) - np.trace(self.shared) + self.own[..., 0].size - own)


def _covariance(information: Floats) -> Floats:
    """Under a standard normal prior."""
    return np.asarray(np.linalg.inv(information + np.eye(information.shape[-1])))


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


def _cumulative(masses: Floats) -> Floats:
    """Along the bins, from 0."""
    sums = np.zeros((len(masses), masses.shape[1] + 1, *masses.shape[2:]))
    np.cumsum(masses, axis=1, out=sums[:, 1:])
    return sums
