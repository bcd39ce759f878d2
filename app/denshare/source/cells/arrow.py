"""The covariance of a column's answers. Two groups' answers are independent, and the pooled ones depend on all."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from denshare.density import Floats

_NUGGET = 1e-9  # of each variance, so that rounding cannot leave a covariance without a factor


class Answers(NamedTuple):
    """k sets of them: `by_group` (groups, m, k) and `pooled` (p, k)."""

    by_group: Floats
    pooled: Floats


@dataclass(frozen=True, eq=False)
class Arrow:
    """The Cholesky factor L of a matrix with a block for each group on its diagonal, and a border for the pooled."""

    whitening: Floats  # (groups, m, m), the inverse of each block's factor
    border: Floats  # (groups * m, p)
    corner: Floats  # (p, p), lower triangular

    @classmethod
    def of(cls, blocks: Floats, border: Floats, corner: Floats) -> Self:
        blocks, corner = (own * (1 + _NUGGET * np.eye(own.shape[-1])) for own in (blocks, corner))
        whitening = np.linalg.inv(np.linalg.cholesky(blocks))
        white = (whitening @ border).reshape(-1, len(corner))
        return cls(whitening, white, np.asarray(np.linalg.cholesky(corner - white.T @ white)))

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(np.diag(self.corner)).sum() - np.log(self.whitening.diagonal(0, 1, 2)).sum())

    def whitened(self, answers: Answers) -> Floats:
        """L^-1 times them, (groups * m + p, k)."""
        first = (self.whitening @ answers.by_group).reshape(-1, answers.pooled.shape[1])
        last = solve_triangular(self.corner, answers.pooled - self.border.T @ first, lower=True, check_finite=False)
        return np.vstack([first, last])

    def dual(self, white: Floats) -> Answers:
        """L^-T times `white`. After `whitened`, that is the inverse of the covariance."""
        first, last = np.split(white, [len(self.border)])
        pooled = solve_triangular(self.corner, last, lower=True, trans="T", check_finite=False)
        by_group = (first - self.border @ pooled).reshape(*self.whitening.shape[:2], white.shape[1])
        return Answers(self.whitening.mT @ by_group, pooled)

    def drawn(self, count: int, rng: np.random.Generator) -> Answers:
        """Errors with this covariance."""
        first, last = rng.normal(size=(*self.whitening.shape[:2], count)), rng.normal(size=(len(self.corner), count))
        pooled = self.border.T @ first.reshape(-1, count) + self.corner @ last
        return Answers(np.asarray(np.linalg.solve(self.whitening, first)), pooled)
