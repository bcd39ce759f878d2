"""The kernel discriminator by oblique projection (KDOP), which splits a sampled function between two classes.

It can restore a signal from two channels, each of which samples it too slowly:

>>> def sinc(left, right):
...     return np.sinc(left - right.T)
>>> def signal(t):
...     return np.sinc(t[:, 0] - 0.3) + 0.5 * np.sinc(0.8 * (t[:, 0] + 2.5))
>>> first = np.arange(-40.0, 41.0, 2.0)[:, None]
>>> second, t = first + 0.7, np.linspace(-10, 10, 401)[:, None]
>>> def error(restored):
...     return float(np.linalg.norm(restored.score(t) - signal(t)) / np.linalg.norm(signal(t)))
>>> one = Discriminator.empty(sinc, columns=1, ridge=0).learned(first, signal(first), label=1)
>>> both = one.learned(second, signal(second), label=2)
>>> round(error(one), 2), round(error(both), 4)
(0.51, 0.0033)
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from denshare.density import Floats, Indices
from denshare.errors import SolverError

KernelFunction = Callable[[Floats, Floats], Floats]
"""From points (n, d) and (m, d) to their matrix (n, m). It is 1 from a point to itself."""

_NOVEL_ABOVE = 0.01
_NOVELTY_RIDGE = 1e-6  # under the discriminator's own ridge, even a duplicate would look new
_JITTER = 1e-8


@dataclass(frozen=True, eq=False)
class Discriminator:
    """KernelFunction ridge regression on two classes of samples, all of which it keeps.

    The paper updates explicit inverses, which lose most of their digits under a small ridge. This grows one Cholesky
    factor instead.
    """

    kernel: KernelFunction
    ridge: float
    points: Floats
    values: Floats
    labels: Indices
    factor: Floats
    """The lower Cholesky factor of the kernel matrix plus the ridge, in order of arrival."""

    @classmethod
    def empty(cls, kernel: KernelFunction, columns: int, ridge: float = 1.0) -> Self:
        return cls(kernel, ridge, np.empty((0, columns)), np.empty(0), np.empty(0, dtype=np.intp), np.empty((0, 0)))

    def learned(self, points: Floats, values: Floats, label: Literal[1, 2]) -> Self:
        """With one or more further samples of a class, (n, d) and (n,). To classify, give the values -1 and +1."""
        known = solve_triangular(self.factor, self.kernel(self.points, points), lower=True)
        unexplained = self.kernel(points, points) + self.ridge * np.eye(len(points)) - known.T @ known
        try:
            corner = cholesky(unexplained, lower=True)
        except np.linalg.LinAlgError:
            raise SolverError("samples_alike") from None
        return replace(
            self,
            points=np.vstack([self.points, points]),
            values=np.append(self.values, values),
            labels=np.append(self.labels, np.full(len(points), label)),
            factor=np.block([[self.factor, np.zeros_like(known)], [known.T, corner]]),
        )

    @cached_property
    def weights(self) -> Floats:
        """One for each sample: the paper's w at those of class 2."""
        return np.asarray(cho_solve((self.factor, True), self.values))

    def projection(self, x: Floats) -> Floats:
        """The paper's f: the part that class 2's kernels carry. It separates signals, but classifies badly."""
        second = self.labels == 2
        return np.asarray(self.kernel(x, self.points[second]) @ self.weights[second])

    def score(self, x: Floats) -> Floats:
        """The whole fitted function h, which classifies. Far from every sample it is 0, for "unknown"."""
        return self.kernel(x, self.points) @ self.weights


def novel(kernel: KernelFunction, points: Floats, at_most: int) -> Floats:
    """The novelty rule: in order, each point whose kernel those kept before it leave more than 1% unexplained."""
    factor, unexplained = np.zeros((at_most, len(points))), np.ones(len(points))
    kept: list[int] = []
    while len(kept) < at_most and (is_novel := unexplained > _NOVEL_ABOVE).any():
        at, done = int(is_novel.argmax()), factor[: len(kept)]
        column = kernel(points[[at]], points)[0] - done[:, at] @ done
        factor[len(kept)] = column / np.sqrt(unexplained[at] + _NOVELTY_RIDGE)
        unexplained -= factor[len(kept)] ** 2
        kept.append(at)
    return points[kept]


class Dictionary:
    """Fixed points, whose kernels span the functions that can be learned."""

    def __init__(self, kernel: KernelFunction, points: Floats) -> None:
        self.kernel, self.points = kernel, points
        identity = np.eye(len(points))
        factor = cholesky(kernel(points, points) + _JITTER * identity, lower=True)
        self._whitening: Floats = solve_triangular(factor, identity, lower=True).T

    def __len__(self) -> int:
        return len(self.points)

    def features(self, x: Floats) -> Floats:
        """Coordinates (n, size) of length at most 1, whose inner products approximate the kernel."""
        return self.kernel(x, self.points) @ self._whitening
