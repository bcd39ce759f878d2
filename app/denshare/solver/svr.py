"""The no-bias nu-SVR of Xu and Yu, and their mu-regularised target problem, each stated as a ball.

    minimise  |w|^2 / 2 + lambda (eps + sum(xi + xi*) / (nu l))    with  -eps - xi* <= y - <w, phi(x)> <= eps + xi

Each of the l pairs gives the ball two signed points, +phi(x) and -phi(x), and w is lambda times the ball's center.
"""

import math
from dataclasses import dataclass, replace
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
    problem = _Problem(x[order], y[order], kernel, lambda_, tolerance)
    # Weights that fit under the box without being told to are optimal with it, and far quicker to find.
    slack, cap = problem.without_box(), 1 / max(1, (nu or 0) * count)
    if cap == 1 or np.abs(slack.weights).max() <= lambda_ * cap:
        return slack
    return problem.on(np.arange(count), cap, None)[0]


@dataclass(frozen=True, eq=False)
class _Problem:
    """Its pairs are in the order of their first column."""

    x: Floats
    y: Floats
    kernel: Kernel
    lambda_: float
    tolerance: float

    def on(self, pairs: Indices, cap: float, start: Indices | None) -> tuple[Regression, Ball]:
        """The solution for these `pairs` alone."""
        x, y, count = self.x[pairs], self.y[pairs] / self.lambda_, len(pairs)

        def product(indices: Indices, weights: Floats) -> Floats:
            values = self.kernel.sum(x[indices % count], np.where(indices < count, weights, -weights), x)
            return np.concatenate([values, -values])

        targets, in_line = np.concatenate([y, -y]), x.shape[1] == 1
        ball = solve_ball(product, targets, cap=cap, tolerance=self.tolerance, start=start, in_line=in_line)
        weights, core = self.lambda_ * (ball.weights[:count] - ball.weights[count:]), np.unique(ball.core % count)
        return Regression(self.kernel, x[core], weights[core], self.lambda_**2 * ball.gap / 2), ball

    def without_box(self) -> Regression:
        """A round costs a pass over its pairs. So a few are solved, and those that the curve misses most join them."""
        pairs = self._first_pairs()
        start = np.arange(2 * len(pairs)) if len(pairs) <= _WARM_START else None
        while True:
            curve, ball = self.on(pairs, 1, start)
            misses = np.abs(self.y - curve(self.x))
            tube = misses[pairs].max()
            gap = curve.gap + self.lambda_ * (misses.max() - tube)
            if misses.max() <= tube or gap <= self.lambda_**2 * ball.allowed_gap / 2:
                return replace(curve, gap=gap)
            signs, core = np.divmod(ball.core, len(pairs))
            outside = np.flatnonzero(misses > tube)
            core, pairs = pairs[core], np.union1d(pairs, outside[np.argsort(-misses[outside])[: len(pairs)]])
            start = pairs.searchsorted(core) + signs * len(pairs)

    def _first_pairs(self) -> Indices:
        if (count := len(self.y)) <= _MANY_PAIRS:
            return np.arange(count)
        # The tails need points too, and have few of the pairs.
        first, ranks = self.x[:, 0], np.linspace(0, count - 1, _FEW_PAIRS, dtype=np.intp)
        return np.union1d(ranks, first.searchsorted(np.linspace(first[0], first[-1], 3 * _FEW_PAIRS)))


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
