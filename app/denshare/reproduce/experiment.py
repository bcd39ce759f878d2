"""The experiment of Table 2: a standard normal source, and five exact pairs from a shifted normal target."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import norm

from denshare.density import Box, Floats
from denshare.formats.center import Center
from denshare.solver.svr import Kernel, Regression, fit_correction, fit_svr
from denshare.source.fit import fit_source
from denshare.target.adapting import adapt

TEST_POINTS = np.linspace(-4, 4, 500)[:, None]
TARGET_POINTS = np.array([[-2.5], [-1.5], [1.1], [2], [3]])  # the paper says only that its five lie outside [-1, 1]
SOURCE_BANDWIDTH = 2**-0.5

_SOURCE_ROWS = 10_000
_BANDWIDTHS = [2 ** (step / 2) for step in range(-3, 4)]
_LAMBDAS = (1, 2, 5, 10)
_NUS = (1e-4, 1e-3, 1e-2)
_MUS = (*range(1, 11), 15, 20)


class Target(NamedTuple):
    mean: float
    deviation: float

    def pdf(self, x: Floats) -> Floats:
        return np.asarray(norm.pdf(x[:, 0], self.mean, self.deviation))

    def error(self, curve: Floats) -> float:
        """The mean squared error of a curve's values at the test points."""
        return float(np.mean((curve - self.pdf(TEST_POINTS)) ** 2))

    def closest(self, curves: Iterable[Floats]) -> Floats:
        return min(curves, key=self.error)


METHODS = ("Source only", "Target only", "Pooled", "Transfer")
PUBLISHED = {
    Target(0, 1.1): (2.2821e-4, 0.0032, 2.2792e-4, 3.1255e-6),
    Target(0, 1.2): (7.9592e-4, 0.0029, 7.9591e-4, 1.6095e-6),
    Target(0.1, 1): (1.7574e-4, 0.0032, 1.7573e-4, 3.7635e-7),
    Target(0.2, 1): (7.0032e-4, 0.0035, 7.0030e-4, 6.6461e-5),
    Target(0.1, 1.1): (3.7952e-4, 0.0025, 3.2576e-4, 1.4511e-6),
    Target(0.2, 1.2): (0.0013, 0.0041, 0.0013, 5.4453e-6),
}


@dataclass(frozen=True, eq=False)
class SourceData:
    x: Floats
    y: Floats

    @classmethod
    def drawn(cls) -> Self:
        x = np.random.default_rng(0).normal(size=(_SOURCE_ROWS, 1))
        return cls(x, Target(0, 1).pdf(x))

    @cached_property
    def literal(self) -> Regression:
        return fit_svr(self.x, self.y, _kernel(SOURCE_BANDWIDTH), lambda_=1)

    @cached_property
    def published_center(self) -> Center:
        return fit_source(self.x, y=self.y, publish_curve=True)

    @cached_property
    def private_center(self) -> Center:
        return fit_source(self.x)


class Setting(NamedTuple):
    bandwidth: float
    lambda_: float
    mu: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each method's curve at the test points, for one target."""

    target: Target
    literal: tuple[Floats, ...]  # in the order of METHODS
    setting: Setting  # the best for the transfer
    from_curve: Floats
    from_private_rows: Floats


def compare(source: SourceData, target: Target) -> Comparison:
    """Runs the four published methods, tuned on the test points as in the paper, and the default, which is not."""
    x, y = TARGET_POINTS, target.pdf(TARGET_POINTS)
    alone = (fit_svr(x, y, _kernel(width), lambda_) for width, lambda_ in product(_BANDWIDTHS, _LAMBDAS))
    pooled = (
        fit_svr(np.vstack([source.x, x]), np.append(source.y, y), source.literal.kernel, lambda_, nu, tolerance=1e-4)
        for lambda_, nu in product(_LAMBDAS, _NUS)
    )
    transfers = {
        setting: transfer(source, target, setting)
        for setting in map(Setting._make, product(_BANDWIDTHS, _LAMBDAS, _MUS))
    }
    best = min(transfers, key=lambda setting: target.error(transfers[setting]))
    literal = (
        source.literal(TEST_POINTS),
        target.closest(curve(TEST_POINTS) for curve in alone),
        target.closest(curve(TEST_POINTS) for curve in pooled),
        transfers[best],
    )
    ours = (adapt(center, x, y).pdf(TEST_POINTS) for center in (source.published_center, source.private_center))
    return Comparison(target, literal, best, *ours)


def transfer(source: SourceData, target: Target, setting: Setting) -> Floats:
    """The paper's equation 22 at the test points, signed and not normalised."""
    x, (bandwidth, lambda_, mu) = TARGET_POINTS, setting
    correction = fit_correction(x, target.pdf(x), source.literal(x), mu, _kernel(bandwidth), lambda_)
    return mu / (mu + 1) * source.literal(TEST_POINTS) + correction(TEST_POINTS)


def _kernel(bandwidth: float) -> Kernel:
    return Kernel(np.array([bandwidth]), Box.unbounded(1))
