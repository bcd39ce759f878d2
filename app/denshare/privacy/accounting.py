"""Between zero-concentrated privacy, whose rho adds up over releases, and the (epsilon, delta) that people quote.

The conversion is that of Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy" (2020).
Each Renyi order gives a valid bound, so an inexact search for the best one errs on the safe side.
"""

import math
from collections.abc import Callable

from scipy.optimize import minimize_scalar

DELTA = 1e-6


def epsilon_for(rho: float, delta: float = DELTA) -> float:
    """The epsilon that `rho` guarantees.

    >>> round(epsilon_for(12 * rho_for(1.0)), 2)
    3.86
    """
    if rho == 0:
        return 0.0
    return max(0.0, _least_over_orders(lambda order: order * rho + _slack(order, delta)))


def rho_for(epsilon: float, delta: float = DELTA) -> float:
    """The largest rho that guarantees `epsilon`, less a hair so that converting back never passes it."""
    return max(0.0, -_least_over_orders(lambda order: (_slack(order, delta) - epsilon) / order)) * (1 - 1e-10)


def _slack(order: float, delta: float) -> float:
    return math.log1p(-1 / order) - math.log(delta * order) / (order - 1)


def _least_over_orders(bound: Callable[[float], float]) -> float:
    best = minimize_scalar(lambda log: bound(1 + math.exp(log)), bounds=(-10, 20), options={"xatol": 1e-9})
    return float(best.fun)
