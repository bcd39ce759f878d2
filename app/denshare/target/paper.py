"""Xu and Yu's method as published, at the target, with its signed solution projected to a density.

A parameter that the caller leaves out is chosen on held-out pairs; the paper chose them on the true curve.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from denshare.density import Box, Density, Floats, Indices, Part
from denshare.solver.curve.regression import first_guess, thinned
from denshare.solver.paper import (
    LAMBDA,
    MAX_TERMS,
    TUNING_PAIRS,
    TUNING_TOLERANCE,
    affordable,
    kernels_near,
    pieces_of,
    projected,
)
from denshare.solver.svr import Kernel, fit_correction
from denshare.target.pairs.anchor import Anchor
from denshare.target.problem import Adaptation, Problem

_TARGET_BANDWIDTHS = (1.0, 0.5, 0.25)  # in spreads of the center, and of the target's points
_MUS = (20.0, 4.0, 1.0, 0.0)
_UNTESTED_MU = 4.0
_FOLDS = 4


def adapt_as_published(
    problem: Problem, y: Floats | None, bandwidth: float | None, lambda_: float | None, nu: float | None
) -> Adaptation:
    """The mu-regularised problem on the pairs, or without `y` on the rows' Parzen values. The center stays put."""
    x, box, lambda_ = problem.x, problem.box, lambda_ or LAMBDA
    center = Anchor.at(problem.center, box)
    source = center.density.pdf(x)
    appeal = np.ones(len(x)) if y is None else y
    spreads = center.spread, first_guess(x, appeal, center.spread).deviations[0]
    widths = [spread * factor for spread in spreads for factor in _TARGET_BANDWIDTHS]
    kernels = [Kernel(width, box) for width in ([np.full(x.shape[1], bandwidth)] if bandwidth else widths)]
    mus = _MUS if problem.mu is None else (problem.mu,)

    def heights(rows: Indices, among: Indices) -> Floats:
        return _parzen(x[among], center.spread, box, x[rows]) if y is None else y[rows]

    def solved(kernel: Kernel, mu: float) -> Density:
        kept, tolerance = affordable(x, appeal, kernel, nu)
        goal = heights(kept, np.arange(len(x)))
        curve = fit_correction(x[kept], goal, source[kept], mu, kernel, lambda_, nu, tolerance)
        kept_source = [problem.center.with_mass(mu / (mu + 1))] if mu else []
        pieces = [Part(part.warps, pieces_of(part.terms)) for part in kept_source]
        candidates = [*kept_source, *pieces, Part.straight(kernels_near(curve))]
        return Density(tuple(projected(curve, kept_source, candidates, MAX_TERMS + len(problem.center.terms))), box)

    if len(x) < _FOLDS:
        kernel = own_kernel = kernels[0]
        mu, gains = _UNTESTED_MU if problem.mu is None else problem.mu, None
    else:
        scores = {
            (kernel, mu): _held_out_scores(x, y, source, heights, kernel, mu, lambda_)
            for kernel, mu in product(kernels, dict.fromkeys((*mus, 0.0)))
        }
        kernel, mu = max(product(kernels, mus), key=lambda choice: scores[choice].mean())
        own_kernel = max(kernels, key=lambda other: scores[other, 0.0].mean())
        gains = scores[kernel, mu] - scores[own_kernel, 0.0]
    density = solved(kernel, mu)
    return Adaptation(density, solved(own_kernel, 0.0) if mu else density, mu / (mu + 1), gains)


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
    kept, share = thinned(np.ones(len(x)) if y is None else y, TUNING_PAIRS // 2), mu / (mu + 1)
    predicted, masses = np.empty((2, len(kept)))
    for fold in range(_FOLDS):
        held = np.s_[fold::_FOLDS]
        rest = np.delete(kept, held)
        curve = fit_correction(x[rest], heights(rest, rest), source[rest], mu, kernel, lambda_, None, TUNING_TOLERANCE)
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
