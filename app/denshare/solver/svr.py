"""The no-bias nu-SVR of Xu and Yu, and their mu-regularised target problem, each stated as a ball.

    minimise  |w|^2 / 2 + lambda (eps + sum(xi + xi*) / (nu l))    with  -eps - xi* <= y - <w, phi(x)> <= eps + xi

Each of the l pairs gives the ball two signed points, +phi(x) and -phi(x), and w is lambda times the ball's center.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from denshare.density import Box, Floats, Indices, Terms
from denshare.density.terms import blocks
from denshare.solver.ball import Ball, solve_ball

_PRECISION = 1e-7  # of the ball's residuals, as a share of the kernel's height
_FEW_PAIRS, _MANY_PAIRS = 100, 1200
_WARM_START = 40  # up to this many pairs, one quadratic program costs less than the rounds that it saves


@dataclass(frozen=True, eq=False)
class Kernel:
    """A Gaussian of mass 1 whose deviations are `bandwidths` (d,), folded at the bounds of `box`."""

    bandwidths: Floats
    box: Box

    def terms(self, points: Floats, weights: Floats) -> Terms:
        return Terms.kernels(points, np.diag(self.bandwidths**2)).with_weights(weights)

    def sum(self, points: Floats, weights: Floats, x: Floats) -> Floats:
        """The weighted sum of kernels at `points` (k, d), at each of `x` (n, d)."""
        origin, deviations = x[0], self.bandwidths
        if self._is_folded:
            images, owners = self.box.images(self.terms(points, np.ones(len(points))))
            points, weights, deviations = images.means, weights[owners], images.deviations[0]
        scales = math.sqrt(0.5) / deviations
        sources, queries = (points - origin) * scales, (x - origin) * scales
        weights = weights * math.prod(scales / math.sqrt(math.pi))
        sums = np.empty(len(x))
        for block in blocks(len(x), len(points)):
            exponents = cdist(sources, queries[block], "sqeuclidean")
            sums[block] = np.dot(weights, np.exp(np.negative(exponents, out=exponents), out=exponents))
        return sums

    @cached_property
    def _is_folded(self) -> bool:
        return bool(np.isfinite([self.box.low, self.box.high]).any())


@dataclass(frozen=True, eq=False)
class Regression:
    """A signed sum of kernels. Its `points` are raw rows of x, so it must never leave a source."""

    kernel: Kernel
    points: Floats
    weights: Floats
    gap: float
    """The primal objective is at most this far above its minimum."""

    def __call__(self, x: Floats) -> Floats:
        return self.kernel.sum(self.points, self.weights, x)


def fit_svr(
    x: Floats, y: Floats, kernel: Kernel, lambda_: float, nu: float | None = None, tolerance: float = 2e-5
) -> Regression:
    """Regresses `y` (l,) on `x` (l, d).

    The weights' sizes sum to at most `lambda_`, and at most a share `nu` of the pairs lie outside the tube.
    None, like any nu up to 1 / l, leaves none outside.

    >>> x = np.linspace(-3, 3, 7)[:, None]
    >>> kernel = Kernel(np.ones(1), Box.unbounded(1))
    >>> fit_svr(x, kernel.sum(x[[2, 5]], np.array([0.7, 0.3]), x), kernel, lambda_=1)(x[:3]).round(3)
    array([0.038, 0.169, 0.281])
    """
    count, height = len(y), kernel.sum(x[:1], np.ones(1), x[:1])[0]
    precision, largest = _PRECISION * height, np.abs(y).max() / lambda_
    if largest <= 1e-6 * precision:
        # The ball cannot tell this y from zero. Any curve as small is within its precision, so keep y's shape.
        highest = np.argsort(-y)[:_WARM_START]
        return Regression(kernel, x[highest], y[highest] / height / count, gap=lambda_**2 * precision)
    tolerance, order = max(tolerance, precision / largest), np.argsort(x[:, 0])
    problem = _Problem(x[order], y[order] / lambda_, kernel)
    start = problem.likely_core(tolerance)

    def solved(cap: float) -> Regression:
        ball = problem.solved(cap, tolerance, start)
        weights, core = lambda_ * (ball.weights[:count] - ball.weights[count:]), np.unique(ball.core % count)
        return Regression(kernel, problem.x[core], weights[core], lambda_**2 * ball.gap / 2)

    # Weights that fit under the box without being told to are optimal with it, and far quicker to find.
    slack, cap = solved(1), 1 / max(1, (nu or 0) * count)
    return slack if cap == 1 or np.abs(slack.weights).max() <= lambda_ * cap else solved(cap)


@dataclass(frozen=True, eq=False)
class _Problem:
    """The ball of the signed points, for a lambda of 1. The pairs are in the order of their first column."""

    x: Floats
    y: Floats
    kernel: Kernel

    def solved(self, cap: float, tolerance: float, start: Indices | None) -> Ball:
        x, count = self.x, len(self.y)

        def product(indices: Indices, weights: Floats) -> Floats:
            values = self.kernel.sum(x[indices % count], np.where(indices < count, weights, -weights), x)
            return np.concatenate([values, -values])

        targets = np.concatenate([self.y, -self.y])
        return solve_ball(product, targets, cap=cap, tolerance=tolerance, start=start, in_line=x.shape[1] == 1)

    def likely_core(self, tolerance: float) -> Indices | None:
        """A round costs a pass over all pairs, so many pairs start from the core set of a few."""
        if (count := len(self.y)) <= _WARM_START:
            return np.arange(2 * count)
        if count <= _MANY_PAIRS:
            return None
        # The tails need points too, and have few of the pairs.
        first, ranks = self.x[:, 0], np.linspace(0, count - 1, _FEW_PAIRS, dtype=np.intp)
        few = np.union1d(ranks, first.searchsorted(np.linspace(first[0], first[-1], 3 * _FEW_PAIRS)))
        core = _Problem(self.x[few], self.y[few], self.kernel).solved(1, tolerance, None).core
        return np.concatenate([few, count + few])[core]


def fit_correction(
    x: Floats,
    y: Floats,
    source: Floats,
    mu: float,
    kernel: Kernel,
    lambda_: float,
    nu: float | None = None,
    tolerance: float = 2e-5,
) -> Regression:
    """What the target adds to mu / (mu + 1) times the source's curve, whose values at `x` are `source` (l,).

    Adding mu |w - w0|^2 / 2 to the objective and completing the square leaves the source's problem again.
    """
    share = mu / (mu + 1)
    scaled = fit_svr(x, (y - share * source) * (mu + 1), kernel, lambda_, nu, tolerance)
    return Regression(kernel, scaled.points, scaled.weights / (mu + 1), scaled.gap / (mu + 1))
