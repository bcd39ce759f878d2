"""Raking: the least change to a cloud's weights that makes it agree with many noisy measurements at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator

from denshare.density import Floats
from denshare.density.terms import log_sum_exp

_MOST_STEPS = 20


@dataclass(frozen=True, eq=False)
class Measurement:
    """The rows' averages of m features were measured as `means`, with errors of these `variances`."""

    features: LinearOperator  # (m, n), at the cloud's points
    spreads: Floats  # each feature's variance over the cloud, roughly: it only scales the search
    means: Floats
    variances: Floats


def raked(weights: Floats, measurements: Sequence[Measurement], confidence: float) -> Floats:
    """Minimises confidence * KL(new, old weights) + chi-squared / 2, through its dual.

    `confidence` is the number of rows that the old weights are worth.
    """
    features, log_old = [item.features for item in measurements], np.log(weights)
    cuts = np.cumsum([len(item.means) for item in measurements])[:-1]
    means = np.concatenate([item.means for item in measurements])
    slack = confidence * np.concatenate([item.variances for item in measurements])
    units = 1 / np.sqrt(np.concatenate([item.spreads for item in measurements]) + slack)

    def reweighted(steps: Floats) -> tuple[Floats, float]:
        multipliers = np.split(steps * units, cuts)
        logs = log_old + sum(each.rmatvec(own) for each, own in zip(features, multipliers, strict=True))
        log_total = float(log_sum_exp(logs))
        return np.exp(np.maximum(logs - log_total, -60)), log_total

    def dual(steps: Floats) -> tuple[float, Floats]:
        multipliers, (new, log_total) = steps * units, reweighted(steps)
        value = log_total - multipliers @ means + slack @ multipliers**2 / 2
        averages = np.concatenate([each.matvec(new) for each in features])
        return float(value), units * (averages - means + slack * multipliers)

    options = {"maxiter": _MOST_STEPS, "ftol": 1e-5}
    return reweighted(minimize(dual, np.zeros(len(means)), jac=True, method="L-BFGS-B", options=options).x)[0]
