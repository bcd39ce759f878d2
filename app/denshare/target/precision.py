"""The linear algebra of a regression whose groups share some coefficients, and each have others of their own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density import Floats


@dataclass(frozen=True, eq=False)
class Precision:
    """Of the coefficients, by blocks: the first `cut` are shared, and each group has the rest for itself."""

    shared: Floats
    """The covariance of the shared ones."""
    own: Floats
    """The covariance of each group's own, given those."""
    coupling: Floats
    """How far the own ones fall as the shared ones rise: (groups, own, shared)."""

    @classmethod
    def of(cls, information: Floats, cut: int) -> Self:
        own = _covariance(information[:, cut:, cut:])
        coupling = own @ information[:, cut:, :cut]
        rest = information[:, :cut, :cut] - information[:, :cut, cut:] @ coupling
        return cls(_covariance(rest.sum(axis=0)), own, coupling)

    def step(self, gradients: Floats, coefficients: Floats) -> tuple[Floats, float]:
        """Newton's, and the nats that it promises. `gradients` are those of each group's log likelihood."""
        cut = len(self.shared)
        of_own = gradients[:, cut:] - coefficients[:, cut:]
        of_shared = (gradients[:, :cut] - np.vecmat(of_own, self.coupling)).sum(axis=0) - coefficients[0, :cut]
        shared, own = self.shared @ of_shared, np.matvec(self.own, of_own)
        step = np.hstack([np.broadcast_to(shared, (len(own), cut)), own - self.coupling @ shared])
        return step, float(shared @ of_shared + np.sum(own * of_own)) / 2

    def variances(self, slopes: Floats) -> Floats:
        """Of linear functions (groups, m, coefficients)."""
        own = slopes[:, :, len(self.shared) :]
        shared = slopes[:, :, : len(self.shared)] - own @ self.coupling
        return np.asarray(np.vecdot(shared @ self.shared, shared) + np.vecdot(own @ self.own, own))

    @property
    def log_determinant(self) -> float:
        return float(-np.linalg.slogdet(self.shared).logabsdet - np.linalg.slogdet(self.own).logabsdet.sum())

    @property
    def freedom(self) -> float:
        """How many coefficients the results have settled."""
        own = np.trace(self.own, axis1=1, axis2=2).sum() + np.sum((self.coupling @ self.shared) * self.coupling)
        return float(len(self.shared) - np.trace(self.shared) + self.own[..., 0].size - own)


def _covariance(information: Floats) -> Floats:
    """Under a standard normal prior."""
    return np.asarray(np.linalg.inv(information + np.eye(information.shape[-1])))
