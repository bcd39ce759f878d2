"""The posterior over monotone maps that carry a known shape to one column of rows.

A map has four numbers: a shift, a log scale, and the log of a Yeo-Johnson power for each tail. Each row is a draw from
the mapped shape or, with a small chance, a gross error. The posterior is found by adaptive importance sampling from
fixed points, so the same rows always give the same result.

Shapes: s maps, n values.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from denshare.density import Box, Density, Floats, Indices, Part, Terms, Warp
from denshare.density.terms import LOG_2PI, log_sum_exp

# Tuned; benchmarks/limits.py measures a change.
# Prior weights, and deviations of the shift (in spreads), the log scale, and the two log powers.
_BETWEEN_POPULATIONS = [
    (0.52, (0.25, 0.03, 0.1, 0.1)),
    (0.32, (0.7, 0.07, 0.18, 0.18)),
    (0.09, (0.8, 0.3, 0.35, 0.35)),
    (0.06, (2.5, 0.2, 0.25, 0.25)),
    (0.01, (10.0, 1.0, 0.3, 0.3)),
]
_WITHOUT_SOURCE = [(0.5, (3.0, 1.0, 0.2, 0.2)), (0.5, (3.0, 1.0, 0.55, 0.55))]
_CENTER_ERROR = np.array([0.7, 0.5, 2.0, 2.0])  # of the same four, in a center that is worth one row
_SLIGHT_BLUR = 0.25  # in spreads; a doubt up to this adds nothing to the density, and would bias the limits outward
_ERROR_REACH = 10  # in spreads: half of all gross errors lie farther from the median

_DRAWS, _SEARCH_DRAWS, _MOST_ROUNDS = 512, 128, 15
_ENOUGH = 0.25  # of the draws, as an effective sample size
_PROPOSAL_WIDTH = 1.25
_RANK_STEP = 0.08  # in normal scores; rows that rank closer than this are weighed together
_LEAST_ROOM, _POSITIVE, _MIRROR_REACH = 0.3, 2.5, 5  # in spreads


@dataclass(frozen=True, eq=False)
class Cells:
    """One column's exact `values` (n,), and the two ends of each censored cell, (c, 2)."""

    values: Floats
    censored: Floats
    box: Box
    middle: float
    spread: float
    error_rate: float
    scored: Indices
    """The places of the values that get a held-out score."""

    @cached_property
    def groups(self) -> tuple[Floats, Indices, Indices]:
        """A value to stand for each run of close ranks, the run's length, and each value's run."""
        order = np.argsort(self.values, kind="stable")
        steps = np.round(ndtri((np.arange(len(order)) + 0.5) / len(order)) / _RANK_STEP)
        _, starts, runs, counts = np.unique(steps, return_index=True, return_inverse=True, return_counts=True)
        runs[order] = runs.copy()
        return self.values[order[starts + counts // 2]], counts, runs

    def log_errors(self, x: Floats) -> Floats:
        """The log of the chance of a gross error times its density at `x`."""
        reach = _ERROR_REACH * self.spread
        logs = -np.log(2 * reach) - 2 * np.log1p(np.abs(x - self.middle) / reach)
        if self.values.min() >= 0 and self.middle > 0:
            # Half of all errors are then a decimal point that slipped, one way or the other.
            ratios = np.maximum(x / self.middle, 1e-100)
            width = np.clip(self.spread / self.middle, 0.05, 0.6)
            misses = (np.abs(np.log(ratios)) - np.log(10)) / width
            slips = -0.5 * (misses**2 + LOG_2PI) - np.log(2 * width * ratios * self.middle)
            logs = np.logaddexp(logs, slips) - np.log(2)
        return np.asarray(np.log(self.error_rate) + logs)


@dataclass(frozen=True, eq=False)
class Shape:
    """A density of one column to be mapped, and the prior of its maps."""

    part: Part
    box: Box
    prior_weights: Floats  # (h,)
    prior_deviations: Floats  # (h, 4)

    @classmethod
    def of_center(cls, center: Part, box: Box, rows: float) -> Self:
        """The center knows its own tails as well as so many `rows` would."""
        weights, deviations = map(np.array, zip(*_BETWEEN_POPULATIONS, strict=True))
        folded = Part(center.warps, box.warped(center.warps).fold_terms(center.terms))
        return cls(folded, box, weights / weights.sum(), np.hypot(deviations, _CENTER_ERROR / np.sqrt(rows)))

    @classmethod
    def of_cells(cls, cells: Cells) -> Self:
        """A normal curve where the cells lie, on a nearly logarithmic scale if they lie above a bound."""
        room = cells.middle - cells.box.low[0]
        is_near = _LEAST_ROOM < room / cells.spread < _MIRROR_REACH
        warp = Warp(float(cells.box.low[0]), float(room / 4)) if is_near else Warp()
        middle, slope = warp.at(cells.middle)
        normal = Terms(np.ones(1), np.array([[middle]]), np.array([[[(slope * cells.spread) ** 2]]]))
        return cls(Part((warp,), normal), cells.box, *map(np.array, zip(*_WITHOUT_SOURCE, strict=True)))

    @cached_property
    def lumpiness(self) -> float:
        """The nats by which it differs from a normal curve, after its warp."""
        knots, logs, levels = self._tables
        return max(0.0, float(np.trapezoid(logs + (knots**2 + LOG_2PI) / 2, levels)))

    def log_prior(self, maps: Floats) -> Floats:
        squares = ((maps / self.prior_deviations[:, None]) ** 2).sum(axis=-1)
        return log_sum_exp(np.log(self.prior_weights / self.prior_deviations.prod(axis=1))[:, None] - squares / 2)

    def reaching(self, middle: float, spread: float) -> Floats:
        """The map (4,) that gives it about this middle and spread."""
        own_middle, own_spread = self._place
        if self._room:
            factor = np.log(max(1 + (middle - own_middle) / self._room, 0.05))
            return np.array([np.sinh(factor) * self._room / own_spread, np.log(spread / own_spread) - factor, 0, 0])
        return np.array([(middle - own_middle) / own_spread, np.log(spread / own_spread), 0, 0])

    def logpdf(self, maps: Floats, x: Floats, mirrors: list[float]) -> Floats:
        """Of each mapped shape at `x`, folded at the bounds `mirrors`. Returns (s, n)."""
        unmoved, log_scales = self._unmoved(maps, x)
        standard = self._standard(unmoved)
        logs = self._bent_logpdf(maps, standard)
        for bound in mirrors:
            image = 2 * self._standard(self._unmoved(maps, np.array([bound]))[0]) - standard
            logs = np.logaddexp(logs, self._bent_logpdf(maps, image))
        return np.asarray(logs + self._warp.log_slope(unmoved) - log_scales - np.log(self._moments[1]))

    def cdf(self, maps: Floats, x: Floats) -> Floats:
        """Of each mapped shape, folded at the bounds. Returns (s, n)."""
        low, high = self.box.low[0], self.box.high[0]
        standard = self._standard(self._unmoved(maps, np.r_[low, high, x.clip(low, high)])[0])
        lowest, highest, standard = np.split(standard, [1, 2], axis=1)
        below = self._bent_cdf(maps, standard)
        if np.isfinite(low):
            below -= self._bent_cdf(maps, 2 * lowest - standard)
        if np.isfinite(high):
            below += 1 - self._bent_cdf(maps, 2 * highest - standard)
        return below.clip(0, 1)

    def mapped(self, one: Floats, blur: float) -> Part:
        """The shape under `one` map (4,), with the variance `blur` added to each standardised term.

        Each term is cut into a few pieces, which are narrow enough to follow the bend of a tail.
        """
        terms = self._terms
        count = 7 if len(terms) == 1 else 5 if len(terms) <= 3 else 3
        (steps, shares), (probes, probe_shares) = _quadrature(count), _quadrature(3)
        within = 2 / (count + 0.5)  # of a term's variance, what stays inside each piece
        places = (terms.means + terms.deviations * np.sqrt(1 - within) * steps).ravel()
        nodes = places[:, None] + np.repeat(terms.deviations, count, axis=0) * np.sqrt(within) * probes
        powers = np.exp(np.where(nodes < 0, one[2], one[3]))
        bent = np.sign(nodes) * np.expm1(powers * np.log1p(np.abs(nodes))) / powers
        means = bent @ probe_shares
        variances = (bent - means[:, None]) ** 2 @ probe_shares + blur
        pieces = Terms(np.outer(terms.weights, shares).ravel(), means[:, None], variances[:, None, None])
        middle, log_scale = (float(each[0, 0]) for each in self._affine(one[None]))
        scale = np.exp(log_scale)
        return Part(self.part.warps, pieces.moved(*self._moments)).moved(middle - scale * self._place[0], scale)

    def _affine(self, maps: Floats) -> tuple[Floats, Floats]:
        """Where the middle goes, and the log scale about it. On positive values, a shift acts as a factor."""
        middle, spread = self._place
        if not self._room:
            return middle + spread * maps[:, :1], maps[:, 1:2]
        log_factors = np.arcsinh(maps[:, :1] * spread / self._room)
        return middle + self._room * np.expm1(log_factors), maps[:, 1:2] + log_factors

    def _unmoved(self, maps: Floats, x: Floats) -> tuple[Floats, Floats]:
        middles, log_scales = self._affine(maps)
        return self._place[0] + (x - middles) * np.exp(-log_scales), log_scales

    def _standard(self, unmoved: Floats) -> Floats:
        mean, deviation = self._moments
        return ((self._warp.forward(unmoved) - mean) / deviation).clip(-1e12, 1e12)

    def _unbent(self, maps: Floats, standard: Floats) -> tuple[Floats, Floats]:
        """The values before their tails were bent, and the log slope of that."""
        lower, upper = np.exp(maps[:, 2:].clip(-2, 2).T[:, :, None])
        powers = np.where(standard < 0, lower, upper)
        logs = np.log1p(powers * np.abs(standard))
        return np.copysign(np.expm1(np.minimum(logs / powers, 30)), standard), logs / powers - logs

    def _bent_logpdf(self, maps: Floats, standard: Floats) -> Floats:
        values, log_slopes = self._unbent(maps, standard)
        return np.asarray(np.interp(values, *self._tables[:2], left=-1e3, right=-1e3) + np.minimum(log_slopes, 30))

    def _bent_cdf(self, maps: Floats, standard: Floats) -> Floats:
        return np.asarray(np.interp(self._unbent(maps, standard)[0], *self._tables[::2]))

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats]:
        """Standard values, with the shape's log density and cdf at them."""
        terms = self._terms
        steps = np.linspace(-8, 8, max(33, 400 // len(terms)))
        # Rounded to a power of two well under their spacing, the knots of terms that overlap coincide.
        grains = 2 ** np.floor(np.log2(terms.deviations * (steps[1] - steps[0]) / 4))
        knots = np.unique(np.round((terms.means + terms.deviations * steps) / grains) * grains)
        return knots, terms.logpdf(knots[:, None]), terms.weights @ ndtr((knots - terms.means) / terms.deviations)

    @property
    def _warp(self) -> Warp:
        return self.part.warps[0]

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The mean and deviation after the warp."""
        mean, covariance = self.part.terms.moments()
        return float(mean[0]), float(np.sqrt(covariance[0, 0]))

    @cached_property
    def _terms(self) -> Terms:
        mean, deviation = self._moments
        terms = self.part.terms
        return Terms(terms.weights / terms.mass, (terms.means - mean) / deviation, terms.covariances / deviation**2)

    @cached_property
    def _place(self) -> tuple[float, float]:
        """The middle and spread in the data's units."""
        mean, deviation = self._moments
        below, middle, above = self._warp.inverse(mean + deviation * np.array([-0.5, 0, 0.5]))
        return float(middle), float(max(above - below, np.spacing(abs(middle))))

    @cached_property
    def _room(self) -> float:
        """From the lower bound, or else from zero, to the middle. It is 0 where a factor has no meaning."""
        (middle, spread), (mean, deviation) = self._place, self._moments
        is_positive = self._warp.at(0.0)[0] < mean - _POSITIVE * deviation
        room = middle - (0 if is_positive and self.box.low[0] < 0 else float(self.box.low[0]))
        return room if _LEAST_ROOM * spread < room < 1e3 * spread else 0.0


@dataclass(frozen=True, eq=False)
class Mapped:
    """The posterior of one shape's map: weighted draws, and what they say of each row."""

    shape: Shape
    maps: Floats  # (s, 4)
    weights: Floats  # (s,)
    log_evidence: float
    part: Part
    """The shape under the mean map."""
    held_out: Floats  # each scored value's log density given the other cells, if it is no gross error

    @classmethod
    def to(cls, cells: Cells, shape: Shape) -> Self:
        points, counts, runs = cells.groups
        ends, censored_counts = np.unique(cells.censored, axis=0, return_counts=True)
        bounds = np.r_[cells.box.low, cells.box.high]
        mirrors = bounds[np.abs(bounds - cells.middle) < _MIRROR_REACH * cells.spread].tolist()
        log_errors = cells.log_errors(points)

        def weighed(mean: Floats, covariance: Floats, count: int) -> tuple[Floats, Floats, Floats]:
            """Maps from a proposal, their log importance, and their log density at the points."""
            root, normals = _PROPOSAL_WIDTH * np.linalg.cholesky(covariance), _normal_points(count)
            maps = mean + normals @ root.T
            logs = shape.logpdf(maps, points, mirrors)
            importance = shape.log_prior(maps) + (normals**2).sum(axis=1) / 2 + np.log(root.diagonal()).sum()
            importance += np.logaddexp(logs, log_errors) @ counts
            if len(ends):
                chances = np.diff(shape.cdf(maps, ends.ravel()).reshape(count, -1, 2))[..., 0]
                importance += np.log(chances.clip(0) + cells.error_rate / 100) @ censored_counts
            return maps, importance, logs

        mean, covariance = _first_proposal(cells, shape)
        for _ in range(_MOST_ROUNDS):
            maps, importance, _ = weighed(mean, covariance, _SEARCH_DRAWS)
            weights, tempered = _tempered(importance)
            mean = weights @ maps
            covariance = 0.85 * (maps - mean).T * weights @ (maps - mean) + 0.15 * covariance
            if not tempered:
                break
        maps, importance, logs = weighed(mean, covariance, _DRAWS)
        log_total = float(log_sum_exp(importance))
        without = importance[:, None] - np.logaddexp(logs, log_errors)
        weights = np.exp(importance - log_total)
        mean = weights @ maps
        blur = weights @ (maps[:, 0] - mean[0]) ** 2 / np.exp(2 * mean[1]) - _SLIGHT_BLUR**2
        part = shape.mapped(np.r_[mean[:2], mean[2:].clip(-2, 2)], np.clip(blur, 0, 1))
        optimism = shape.logpdf(mean[None], points, mirrors)[0] - log_sum_exp(without + logs) + log_sum_exp(without)
        held_out = Density((part,), cells.box).logpdf(cells.values[cells.scored, None])
        held_out -= optimism[runs[cells.scored]].clip(0)
        return cls(shape, maps, weights, log_total - np.log(_DRAWS), part, held_out)


def _first_proposal(cells: Cells, shape: Shape) -> tuple[Floats, Floats]:
    """What the cells' middle and spread say, weighed against a broad prior."""
    prior = (shape.prior_weights @ shape.prior_deviations) ** 2 * np.array([100, 2, 1, 1])
    guess, count = shape.reaching(cells.middle, cells.spread), min(len(cells.values), 200)
    prior[1] += guess[1] ** 2 * (count > 4)
    seen = np.array([1.5 * np.exp(2 * min(guess[1], 20)), 1.5, 8, 8]) / count
    trust = prior / (prior + seen)
    return np.r_[guess[0], (trust * guess)[1:]], np.diag(trust * seen)


def _tempered(importance: Floats) -> tuple[Floats, bool]:
    """Weights, flattened until enough draws count; and whether they had to be."""
    weights = softmax(0.6 ** np.arange(30)[:, None] * importance, axis=1)
    first = int(np.argmax(1 / (weights**2).sum(axis=1) > _ENOUGH * len(importance)))
    return weights[first], first > 0


@cache
def _quadrature(count: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite points and weights for a standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    return points, weights / weights.sum()


@cache
def _normal_points(count: int) -> Floats:
    """Evenly spread standard normal points (count, 4): a Kronecker sequence and its mirror image."""
    steps = 1.1673039782614187 ** -np.arange(1.0, 5)  # the golden ratio's counterpart in four dimensions
    half = ndtri((0.5 + np.outer(np.arange(1, count // 2 + 1), steps)) % 1)
    return np.asarray(np.vstack([half, -half]) / half.std(axis=0))
