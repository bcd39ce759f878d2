"""The noisy histogram that a mixture is to explain, and the errors of its counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from denshare.density import Floats

# Tuned; benchmarks/routine.py measures a change.
_MISFIT = 0.015  # of each count: no real law is in any family, and without this a million rows would show that
_JAG_ORDER, _JAGS_BY_CHANCE = 3, 1.2


@dataclass(frozen=True, eq=False)
class Counts:
    """`reach` (bins, len(grid) + 1) turns the shares of rows between the points of `grid` into those of the bins."""

    grid: Floats
    reach: Floats
    noisy: Floats
    noise: float
    log_spread: float | None
    """What one unit is on the logarithmic scale."""
    slack: float = 0.2
    """In bins. Rounding to a step that nobody knows acts as if each edge were moved by about so much."""

    @cached_property
    def whitening(self) -> Floats:
        """Makes the counts' errors independent, with the variance 1."""
        own, of_edges = self._covariances
        return np.linalg.inv(np.linalg.cholesky(own + self.slack**2 * of_edges))

    def of(self, shares: Floats) -> Floats:
        return np.asarray(self.noisy.sum() * shares @ self.reach.T)

    def with_slack_for(self, expected: Floats) -> Self:
        """Rounding makes the residuals jagged, where a wrong shape leaves them smooth."""
        jags = np.diff(np.eye(len(expected)), _JAG_ORDER, axis=0)
        own, of_edges = (np.trace(jags @ covariance @ jags.T) for covariance in self._covariances)
        excess = np.sum((jags @ (self.noisy - expected)) ** 2) - _JAGS_BY_CHANCE * own
        return replace(self, slack=float(np.sqrt(max(excess, 0) / (of_edges + 1e-9))))

    @cached_property
    def _covariances(self) -> tuple[Floats, Floats]:
        """Of the counts by themselves, and for a slack of 1."""
        counts = np.maximum(self.noisy, 0)
        usual = gaussian_filter1d(np.r_[0, counts[1:-1], 0], 1.5)  # the outermost bins have no width
        of_edges = np.diff(np.eye(len(counts)), axis=1) * (usual[1:] + usual[:-1]) / 2
        own = self.noise**2 + 1 + np.maximum(counts, usual / 2) + (_MISFIT * counts) ** 2
        return np.diag(own), of_edges @ of_edges.T
