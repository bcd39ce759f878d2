"""Raking: the least change to a cloud's weights that makes it agree with many noisy measurements at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize

from denshare.density import Floats, Indices
from denshare.density.terms import log_sum_exp


@dataclass(frozen=True, eq=False)
class Measurement:
    """The rows' averages of m features were measured as `means`, with errors of these `variances`."""

    features: NDArray[np.float32] | sparse.csc_array  # (m, n), at the cloud's points
    means: Floats
    variances: Floats

    @classmethod
    def joined(cls, items: Sequence["Measurement"]) -> "Measurement":
        """Sparse ones as one, which is quicker to rake to."""
        return cls(
            sparse.vstack([item.features for item in items], format="csc"),
            np.concatenate([item.means for item in items]),
            np.concatenate([item.variances for item in items]),
        )


def membership(owners: Indices, count: int) -> sparse.csc_array:
    """For each of `count` bins, 1 at the points that it owns, (count, n)."""
    size = len(owners)
    return sparse.csc_array((np.ones(size, dtype=np.float32), owners, np.arange(size + 1)), shape=(count, size))


def raked(weights: Floats, measurements: Sequence[Measurement], confidence: float) -> Floats:
    """Minimises confidence * KL(new, old weights) + chi-squared / 2, through its dual.

    `confidence` is the number of rows that the old weights are worth.
    """
    features = [item.features for item in measurements]
    cuts = np.cumsum([len(item.means) for item in measurements])[:-1]
    means = np.concatenate([item.means for item in measurements])
    slack = confidence * np.concatenate([item.variances for item in measurements])
    old, log_old = weights.astype(np.float32), np.log(weights)
    spreads = np.concatenate([(each * each) @ old - (each @ old) ** 2 for each in features]).clip(0)
    units = 1 / np.sqrt(spreads + slack)

    def reweighted(steps: Floats) -> tuple[Floats, float]:
        multipliers = np.split((steps * units).astype(np.float32), cuts)
        logs = log_old + sum(each.T @ own for each, own in zip(features, multipliers, strict=True))
        log_total = float(log_sum_exp(logs))
        return np.exp(np.maximum(logs - log_total, -60)), log_total

    def dual(steps: Floats) -> tuple[float, Floats]:
        multipliers, (new, log_total) = steps * units, reweighted(steps)
        value = log_total - multipliers @ means + slack @ multipliers**2 / 2
        averages = np.concatenate([each @ new.astype(np.float32) for each in features])
        return float(value), units * (averages - means + slack * multipliers)

    best = minimize(dual, np.zeros(len(means)), jac=True, method="L-BFGS-B", options={"maxiter": 40, "ftol": 1e-5})
    return reweighted(best.x)[0]
