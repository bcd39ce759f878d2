"""Xu and Yu's method as published, at both ends, with its signed solution projected to a density.

A parameter that the caller leaves out is chosen on held-out pairs; the paper chose them on the true curve.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from denshare.density import Box, Density, Floats, Indices, Part, Terms
from denshare.errors import InvalidInput
from denshare.solver.svr import Kernel, Regression, fit_correction, fit_svr
from denshare.transfer.curve import check_spread
from denshare.transfer.curve.lattice import on_lattice
from denshare.transfer.curve.probes import Probes, closest_parts, widened
from denshare.transfer.curve.regression import first_guess, thinned
from denshare.transfer.pairs.anchor import Anchor
from denshare.transfer.problem import Adaptation, Problem

_LAMBDA = 2.0
_SOURCE_BANDWIDTHS = 2 ** (-np.arange(13) / 2)  # in spreads of the curve
_TARGET_BANDWIDTHS = (1.0, 0.5, 0.25)  # in spreads of the center, and of the target's points
_MUS = (20.0, 4.0, 1.0, 0.0)
_UNTESTED_MU = 4.0
_FOLDS = 4
_PATIENCE = 3
_CLOSE_ENOUGH = 4e-3
_TUNING_PAIRS = 160
_TUNING_TOLERANCE = 1e-3
_MAX_CELLS = 300  # bandwidth-sized cells that hold a pair: the core set grows with them
_MAX_KERNEL_VALUES = 2e6  # in one round under a binding box, which costs nu l x l
_MAX_TERMS = 150


def center_from_pairs(
    x: Floats, y: Floats, box: Box, bandwidth: float | None, lambda_: float | None, nu: float | None
) -> Part:
    """The nu-SVR through the pairs `x` (n, d) and `y` (n,), as a density on a lattice. No submitted x is a point."""
    check_spread(x, y)
    lambda_ = lambda_ or _LAMBDA
    kernel = _source_kernel(x, y, box, lambda_) if bandwidth is None else Kernel(np.full(x.shape[1], bandwidth), box)
    kept = _affordable(x, y, kernel, nu)
    curve = fit_svr(x[kept], y[kept], kernel, lambda_, nu, _tolerance(len(kept), len(y), nu))
    kernels = _kernels_near(curve)
    sites = Terms(kernels.weights, on_lattice(kernels.means, kernels.deviations / 2, x), kernels.covariances)
    return _projected(curve, [], [Part.straight(sites)], _MAX_TERMS)[0]


def center_from_pilot(pilot: Density, bandwidth: float | None, lambda_: float | None, nu: float | None) -> Part:
    """The same, on pairs read off a private `pilot`, which has already paid for everything that follows."""
    x = Probes.around(pilot).points
    return center_from_pairs(x, np.exp(pilot.logpdf(x)), pilot.box, bandwidth, lambda_, nu)


def adapt_as_published(
    problem: Problem, y: Floats | None, bandwidth: float | None, lambda_: float | None, nu: float | None
) -> Adaptation:
    """The mu-regularised problem on the pairs, or without `y` on the rows' Parzen values. The center stays put."""
    x, box, lambda_ = problem.x, problem.box, lambda_ or _LAMBDA
    center = Anchor.at(problem.center, box)
    source = np.exp(center.density.logpdf(x))
    spreads = center.spread, first_guess(x, np.ones(len(x)) if y is None else y, center.spread).deviations[0]
    widths = [spread * factor for spread in spreads for factor in _TARGET_BANDWIDTHS]
    kernels = [Kernel(width, box) for width in ([np.full(x.shape[1], bandwidth)] if bandwidth else widths)]
    mus = _MUS if problem.mu is None else (problem.mu,)

    def heights(rows: Indices, among: Indices) -> Floats:
        return _parzen(x[among], center.spread, box, x[rows]) if y is None else y[rows]

    everything = np.arange(len(x))
    if len(x) < _FOLDS:
        kernel, mu, gains = kernels[0], _UNTESTED_MU if problem.mu is None else problem.mu, None
    else:
        scores = {
            (kernel, mu): _held_out_scores(x, y, source, heights, kernel, mu, lambda_)
            for kernel, mu in product(kernels, dict.fromkeys((*mus, 0.0)))
        }
        kernel, mu = max(product(kernels, mus), key=lambda choice: scores[choice].mean())
        gains = scores[kernel, mu] - max((scores[other, 0.0] for other in kernels), key=np.mean)

    kept = _affordable(x, np.ones(len(x)) if y is None else y, kernel, nu)
    tolerance = _tolerance(len(kept), len(x), nu)
    correction = fit_correction(x[kept], heights(kept, everything), source[kept], mu, kernel, lambda_, nu, tolerance)
    share = mu / (mu + 1)
    kept_source = [problem.center.with_mass(share)] if share else []
    pieces = [Part(part.warps, _pieces(part.terms)) for part in kept_source]
    candidates = [*kept_source, *pieces, Part.straight(_kernels_near(correction))]
    parts = _projected(correction, kept_source, candidates, _MAX_TERMS + len(problem.center.terms))
    return Adaptation(Density(tuple(parts), box), share, gains)


def _source_kernel(x: Floats, y: Floats, box: Box, lambda_: float) -> Kernel:
    """Narrows the kernel for as long as that clearly helps on pairs left out of the fit."""
    spread = first_guess(x, y).deviations[0]
    kept = thinned(y, 3 * _TUNING_PAIRS)
    tested = kept[1::3] if len(kept) > 1 else kept
    fitted = np.delete(kept, np.s_[1::3])
    best, least, misses = Kernel(spread, box), np.inf, 0
    for factor in _SOURCE_BANDWIDTHS:
        kernel = Kernel(spread * factor, box)
        curve = fit_svr(x[fitted], y[fitted], kernel, lambda_, tolerance=_TUNING_TOLERANCE)
        error = np.abs(curve(x[tested]) - y[tested]).mean()
        if error < 0.9 * least:
            best, least, misses = kernel, error, 0
        else:
            misses += 1
        if misses == _PATIENCE or least < _CLOSE_ENOUGH * y[tested].mean():
            break
    return best


def _held_out_scores(
    x: Floats,
    y: Floats | None,
    source: Floats,
    heights: Callable[[Indices, Indices], Floats],
    kernel: Kernel,
    mu: float,
    lambda_: float,
) -> Floats:
    """The log score of each point when its fold is left out: of a row its density, of a pair its normal error."""
    kept, share = thinned(np.ones(len(x)) if y is None else y, _TUNING_PAIRS // 2), mu / (mu + 1)
    predicted, masses = np.empty((2, len(kept)))
    for fold in range(_FOLDS):
        held = np.s_[fold::_FOLDS]
        rest = np.delete(kept, held)
        curve = fit_correction(x[rest], heights(rest, rest), source[rest], mu, kernel, lambda_, None, _TUNING_TOLERANCE)
        predicted[held] = share * source[kept[held]] + curve(x[kept[held]])
        masses[held] = max(1, share + curve.weights.sum())
    if y is None:
        floor = 1e-6 / np.prod(kernel.bandwidths)  # the signed curve may dip below zero
        return np.asarray(np.log(np.maximum(predicted / masses, floor)))
    squares = (np.abs(predicted - y[kept]).clip(max=1e6 * y.max()) / y.max()) ** 2
    variance = squares.mean() + 1e-12
    scores: Floats = -0.5 * (squares / variance + np.log(variance))
    return scores


def _parzen(rows: Floats, spread: Floats, box: Box, x: Floats) -> Floats:
    """The Parzen estimate at `x`, by Scott's rule. The center's `spread` counts as one more row, so one is enough."""
    count, width = rows.shape
    deviations = np.sqrt((count * rows.var(axis=0) + spread**2) / count)
    return Kernel(deviations * count ** (-1 / (width + 4)), box).sum(rows, np.full(count, 1 / count), x)


def _affordable(x: Floats, y: Floats, kernel: Kernel, nu: float | None) -> Indices:
    """All the pairs, or a sample of them where the core set or a round would be too large."""
    sample = x[thinned(y, 20 * _MAX_CELLS)]
    if len(np.unique(np.floor((sample - x[0]) / kernel.bandwidths), axis=0)) > _MAX_CELLS:
        return thinned(y, _MAX_CELLS)
    return (
        thinned(y, int(max(np.sqrt(_MAX_KERNEL_VALUES / nu), 1 / nu))) if nu and nu * len(y) > 1 else np.arange(len(y))
    )


def _tolerance(kept: int, count: int, nu: float | None) -> float:
    """A binding box closes its gap slowly, and a sample of the pairs does not repay precision."""
    return 1e-3 if kept < count or (nu or 0) * kept > 1 else 2e-5


def _kernels_near(curve: Regression) -> Terms:
    """The curve's own kernels, and narrower ones around them: a negative weight leaves a sharper shape."""
    kernels = curve.kernel.terms(curve.points, np.maximum(curve.weights, 0))
    return Terms.joined([kernels, _pieces(kernels.with_weights(np.abs(curve.weights) + 1e-300))])


def _pieces(terms: Terms) -> Terms:
    """Weightless terms, as wide as these or narrower, scattered over them."""
    rng, count = np.random.default_rng(0), 150
    families = []
    for volume in (1, 0.7, 0.4):
        parents = terms.take(rng.choice(len(terms), count, p=terms.weights / terms.mass))
        offsets = np.matvec(np.linalg.cholesky(parents.covariances), rng.normal(size=parents.means.shape))
        scattered = Terms(np.zeros(count), parents.means + offsets / np.sqrt(terms.width), parents.covariances)
        families.append(widened(scattered, volume ** (1 / terms.width)))
    return Terms.joined(families)


def _projected(curve: Regression, source: list[Part], candidates: list[Part], limit: int) -> list[Part]:
    """The candidates' closest mixture to `source` plus `curve`, once that is cut at zero and given mass 1."""
    box = curve.kernel.box
    parts = [*source, Part.straight(curve.kernel.terms(curve.points, np.abs(curve.weights) + 1e-300))]
    total = sum(part.terms.mass for part in parts)
    probes = Probes.around(Density(tuple(part.with_mass(part.terms.mass / total) for part in parts), box))
    signed = curve(probes.points) + sum(np.exp(Density((part,), box).logpdf(probes.points)) for part in source)
    goal = np.maximum(signed, 0)
    if not goal.any():
        raise InvalidInput("y is too small for kernels of this bandwidth; check that y holds densities")
    mass = curve.weights.sum() + sum(part.terms.mass for part in source) + (goal - signed) @ probes.volumes
    return closest_parts(candidates, box, probes, goal / mass, np.sqrt(probes.volumes), limit, 1e-6)
