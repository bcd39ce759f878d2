"""One column's warp and mixture, fitted to its noisy histogram."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import leastsq
from scipy.special import ndtr, softmax, xlogy

from denshare.density import Box, Floats, Part, Terms, Warp
from denshare.density.folding import reflections
from denshare.density.robust import DECILES, normal_gap
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source.pilot.survey import Histogram

# Tuned; benchmarks/center_loss.py measures a change.
_MOST_TERMS_ALONE, _MOST_TERMS = 11, 7
_PRICE_SLOPE = 0.55  # of log n
_PATCHES = 3  # terms past the first, which show that a mixture only approximates the law
_PATIENCE = 2  # terms that may be added in vain
_PULL = np.array([[0.15], [0.15], [0.3]])  # towards the start, which settles what the counts leave open
_JAG_ORDER = 6  # of a difference; a lower one would take the curve of a bell over few bins for raggedness
_FAR = 30  # spreads from the rows, past which a bound folds nothing
_NARROW = 10  # spreads between two bounds, under which an image is mirrored again
_FOLLOWED = 2.0  # spreads past a detection limit, up to which a term may lie


def fit_marginal(histogram: Histogram, box: Box, alone: bool) -> tuple[Part, float]:
    """The average, by their evidence, of the best two sizes of mixture under the better of two warps.

    With it comes the doubt that it is the very law: 0 if one term explains the counts, and 1 if they need several.
    A column that is not `alone` gets fewer terms, and is bent less readily: a bend curves its ridges with others.
    """
    counts = _Counts.of(histogram, box)
    straight, bent = _Axis(counts, Warp()), _best_bend(counts)
    most_terms = _MOST_TERMS_ALONE if alone else _MOST_TERMS
    fits = _grow(straight, most_terms)
    promising = bent.single.cost < max(straight.single.cost, fits[0].cost + 3 * counts.price)
    if promising and _within_limits(bent.warp.moved(counts.middle, counts.spread)):
        # Skew in the bulk foretells tails that the noise hides, and only the bent axis carries on into them.
        head_start = np.clip((straight.single.cost - bent.single.cost) / 2, 0, 3 * counts.price) if alone else 0
        bent_fits = _grow(bent, most_terms)
        if bent_fits[0].cost - head_start < fits[0].cost:
            fits = bent_fits
    best = fits[:2]
    shares = softmax([-fit.cost / 2 for fit in best])
    terms = Terms.joined([fit.terms().with_mass(share) for fit, share in zip(best, shares, strict=True) if share > 0.1])
    part = Part((best[0].axis.warp,), terms.with_mass(1)).moved(counts.middle, counts.spread)
    return part, min(float(shares @ [fit.mixture.shape[1] - 1 for fit in best]) / _PATCHES, 1)


@dataclass(frozen=True, eq=False)
class _Counts:
    """A histogram in units of its own spread, and how far expected counts lie from it.

    A count has variance expected + noise^2, as a Poisson count would if noise^2 were added to every bin.
    """

    edges: Floats  # with the two ends of the box, which may be infinite
    counts: Floats
    background: float
    dispersion: float
    middle: float
    spread: float
    seen: Floats

    @classmethod
    def of(cls, histogram: Histogram, box: Box) -> "_Counts":
        is_seen = histogram.edges[1:] > histogram.seen[0]
        masses = np.maximum(histogram.inner - histogram.deviation, 0) * is_seen + 1e-3
        levels = np.r_[0, masses.cumsum()] / masses.sum()
        low, middle, high = np.interp(DECILES, levels, histogram.edges)
        others = np.where(masses == masses.max(), 1e-3, masses)  # lest a value that most rows share set the scale
        distances = np.abs(histogram.middles - middle)
        usual = np.quantile(distances, 0.5, weights=others, method="inverted_cdf")
        spread = max((high - low) / normal_gap(DECILES), usual)
        edges = (np.r_[box.low, np.minimum(histogram.edges, box.high), box.high] - middle) / spread
        real = edges[1:] > edges[:-1]
        edges, counts = np.r_[edges[0], edges[1:][real]], histogram.counts[real]
        background = histogram.deviation * max(histogram.deviation, 3)
        seen = (np.array(histogram.seen) - middle) / spread
        return cls(edges, counts, background, _dispersion(edges, counts, background), middle, spread, seen)

    @property
    def price(self) -> float:
        """Of a parameter, in deviance: between Akaike's 2 and Schwarz's log n."""
        return max(2.0, _PRICE_SLOPE * float(np.log(max(self.counts.sum(), 1))))

    def residuals(self, expected: Floats) -> tuple[Floats, Floats]:
        """Signed roots of each bin's deviance, and their slopes in `expected`."""
        seen, mean = np.maximum(self.counts + self.background, 0), np.maximum(expected, 0) + self.background
        roots = np.sign(mean - seen) * np.sqrt(2 * np.maximum(xlogy(seen, seen / mean) + mean - seen, 0))
        close = np.abs(roots) < 1e-3
        slopes = np.where(close, mean**-0.5, (1 - seen / mean) / np.where(close, 1, roots))
        return roots / np.sqrt(self.dispersion), slopes / np.sqrt(self.dispersion)


def _dispersion(edges: Floats, counts: Floats, background: float) -> float:
    """How much more ragged than chance the counts are, as when rows heap on round values. Terms must not chase that."""
    widths = np.diff(edges)
    kept = np.isfinite(widths) & (np.convolve(counts, np.ones(3) / 3)[1:-1] > 3 * np.sqrt(background))
    if kept.sum() < 12:
        return 1.0
    heights, variances = counts[kept] / widths[kept], (np.abs(counts[kept]) + background) / widths[kept] ** 2
    differences = np.diff(np.eye(len(heights)), _JAG_ORDER, axis=0)
    jags = (differences @ heights) ** 2 / (differences**2 @ variances)
    return max(1.0, float(np.quantile(jags, 0.75)) / 1.8)  # by chance alone that quantile is 1.3


@dataclass(frozen=True, eq=False)
class _Axis:
    """The bins under one warp. A mixture on it is an array (3, k) of log masses, means and log deviations."""

    counts: _Counts
    warp: Warp

    @cached_property
    def edges(self) -> Floats:
        return self.warp.forward(self.counts.edges)

    @cached_property
    def finite_edges(self) -> Floats:
        """The edges, without ends that lie far from the rest or beyond a detection limit."""
        low, high = np.clip(self.edges[[1, -2]] + [-_FAR, _FAR], *self.warp.forward(self.counts.seen))
        return np.unique(self.edges.compress((self.edges >= low) & (self.edges <= high)))

    @cached_property
    def mirrors(self) -> tuple[Floats, Floats]:
        """The edges with their mirror images in the bounds (m, bins + 1), and the direction of each run (m,)."""
        low, high = np.where(np.abs(ends := self.edges[[0, -1]]) < _FAR, ends, [-np.inf, np.inf])
        runs, signs = reflections(self.edges.clip(-1e100, 1e100), low, high, periods=int(high - low < _NARROW))
        return np.ascontiguousarray(runs.T), signs

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        low, high = self.finite_edges[[0, -1]]
        # Censored rows fill an open bin, and a term must be free to follow them into it.
        low, high = np.array([low, high]) + np.isfinite(self.counts.seen) * [-_FOLLOWED, _FOLLOWED]
        return np.array([[-5], [low], [-30]]), np.array([[40], [high], [np.log(high - low)]])

    @cached_property
    def single(self) -> "_HistogramFit":
        return self.fitted(self.first_guess())

    def first_guess(self) -> Floats:
        low, middle, high = self.warp.forward(np.array([-1.0, 0.0, 1.0]))
        return np.array([[np.log(max(self.counts.counts.sum(), 1))], [middle], [np.log((high - low) / 2)]])

    def confined(self, mixture: Floats) -> Floats:
        return mixture.clip(*self.limits)

    def by_term(self, mixture: Floats) -> Floats:
        """The rows that each term expects in each bin, (k, bins)."""
        log_masses, means, log_deviations = mixture[:, :, None, None]
        runs, signs = self.mirrors
        below: Floats = signs @ (np.exp(log_masses) * ndtr((runs - means) * np.exp(-log_deviations)))
        return below[:, 1:] - below[:, :-1]

    def slopes(self, mixture: Floats) -> Floats:
        """Of each bin's expected rows in each mean and log deviation, (2 k, bins). In a log mass it is `by_term`."""
        log_masses, means, log_deviations = mixture[:, :, None, None]
        runs, signs = self.mirrors
        z = ((runs - means) * np.exp(-log_deviations)).clip(-30, 30)
        heights = -np.exp(log_masses - z**2 / 2) / np.sqrt(2 * np.pi)
        below: Floats = signs @ np.concatenate([heights * np.exp(-log_deviations), heights * z])
        return below[:, 1:] - below[:, :-1]

    def fitted(self, start: Floats) -> "_HistogramFit":
        start = self.confined(start)
        units = np.ones_like(start)
        units[1] = np.exp(start[2])
        pull = (_PULL * np.ones_like(start)).ravel()

        @lru_cache(1)  # the slopes are asked for where the misfit just was
        def trial(*steps: float) -> _Trial:
            wanted = start + units * np.reshape(steps, start.shape)
            by_term = self.by_term(mixture := self.confined(wanted))
            return _Trial(mixture, mixture == wanted, by_term, *self.counts.residuals(by_term.sum(axis=0)))

        def jacobian(steps: Floats) -> Floats:
            at = trial(*steps.tolist())
            slopes = np.concatenate([at.by_term, self.slopes(at.mixture)]) * (units * at.free).reshape(-1, 1)
            return np.concatenate([(slopes * at.misfit_slopes).T, np.diag(pull)])

        steps = leastsq(
            lambda steps: np.concatenate([trial(*steps.tolist()).misfits, pull * steps]),
            np.zeros(start.size),
            Dfun=jacobian,
            full_output=True,
            ftol=2e-3,
            maxfev=40,
            factor=1,
            diag=np.ones(start.size),
        )[0]
        parameters = start.size + (0 if self.warp.scale is None else 2)
        best = trial(*steps.tolist())
        return _HistogramFit(self, best.mixture, float(np.sum(best.misfits**2)) + self.counts.price * parameters)


class _Trial(NamedTuple):
    mixture: Floats
    free: NDArray[np.bool_]  # the parameters that are not held at a limit
    by_term: Floats
    misfits: Floats
    misfit_slopes: Floats


@dataclass(frozen=True, eq=False)
class _HistogramFit:
    axis: _Axis
    mixture: Floats
    cost: float

    def terms(self) -> Terms:
        """The counts say nothing of where in a bin the rows lie, so a narrow term is spread over its bins."""
        log_masses, means, log_deviations = self.mixture
        edges, deviations = self.axis.finite_edges, np.exp(log_deviations)
        middles, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
        shares = np.diff(ndtr((edges - means[:, None]) / deviations[:, None]))
        within = shares.sum(axis=1)
        shares /= np.maximum(within, 1e-300)[:, None]
        spread_means = shares @ middles
        spread_variances = (shares * ((middles - spread_means[:, None]) ** 2 + widths**2 / 12)).sum(axis=1)
        is_censored = (within < 0.9) & np.isfinite(self.axis.counts.seen).any()
        narrow = (deviations < 0.4 * widths[shares.argmax(axis=1)]) & ~is_censored
        means, variances = np.where(narrow, [spread_means, spread_variances], [means, deviations**2])
        return Terms(np.exp(log_masses), means[:, None], variances[:, None, None])

    def with_bump(self) -> Floats:
        """The mixture with one more term, where the counts most exceed it."""
        axis, edges = self.axis, self.axis.finite_edges
        spans = [span for span in (1, 2, 4, 8, 16, 32, 64) if span < len(edges)]
        lows = np.concatenate([edges[: -span : max(1, span // 2)] for span in spans])
        highs = np.concatenate([edges[span :: max(1, span // 2)] for span in spans])
        bumps = np.array([np.zeros(len(lows)), (lows + highs) / 2, np.log((highs - lows) / 3.5)])
        shapes, expected = axis.by_term(bumps), axis.by_term(self.mixture).sum(axis=0)
        precision = 1 / (np.maximum((expected + axis.counts.counts) / 2, 0) + axis.counts.background)
        excess, information = shapes @ (precision * (axis.counts.counts - expected)), shapes**2 @ precision + 1e-300
        best = np.argmax(excess / np.sqrt(information))
        bumps[0, best] = np.log(max(excess[best] / information[best], 1))
        return np.column_stack([self.mixture, bumps[:, best]])

    def with_split(self) -> Floats:
        """The mixture with its worst-fitting term cut in two."""
        by_term = self.axis.by_term(self.mixture)
        misfit = self.axis.counts.residuals(by_term.sum(axis=0))[0] ** 2
        worst = np.argmax(by_term @ (misfit / (by_term.sum(axis=0) + 1)))
        reach = np.exp(self.mixture[2, worst]) / 2
        halves = self.mixture[:, [worst]] + np.array([[-np.log(2)] * 2, [-reach, reach], [-0.15, -0.15]])
        return np.column_stack([np.delete(self.mixture, worst, axis=1), halves])


def _grow(axis: _Axis, most_terms: int) -> list[_HistogramFit]:
    """Mixtures of 1, 2, ... terms, for as long as more of them pay. The best comes first."""
    fits = [axis.single]
    while len(fits) < most_terms and len(fits) - np.argmin([fit.cost for fit in fits]) <= _PATIENCE:
        larger = map(axis.fitted, (fits[-1].with_bump(), fits[-1].with_split()))
        fits.append(min(larger, key=lambda fit: fit.cost))
    return sorted(fits, key=lambda fit: fit.cost)


def _within_limits(warp: Warp) -> bool:
    return abs(warp.origin) <= MAX_MAGNITUDE and MIN_SPREAD <= (warp.scale or 1) <= MAX_MAGNITUDE


def _best_bend(counts: _Counts) -> _Axis:
    """The warp under which a single term fits best: Johnson's SU law."""

    def axis_at(values: Floats) -> _Axis:
        return _Axis(counts, Warp(float(np.clip(values[0], -20, 20)), float(np.exp(np.clip(values[1], -4, 3)))))

    def residuals(values: Floats) -> Floats:
        axis = axis_at(values)
        guess = axis.first_guess()
        mixture = axis.confined(guess + values[2:, None] * np.array([[1], np.exp(guess[2]), [1]]))
        return np.concatenate([counts.residuals(axis.by_term(mixture)[0])[0], 0.2 * values])

    starts = (np.array([origin, 0.1, 0.1, 0.1, 0.1]) for origin in (-1.5, 0.1, 1.5))
    found = (leastsq(residuals, start, full_output=True, ftol=1e-3, maxfev=120, factor=1)[0] for start in starts)
    return axis_at(min(found, key=lambda values: np.sum(residuals(values) ** 2)))
