"""The ball over Gaussian terms: the few of them, with weights that sum to 1, that best match a function in L2."""

import numpy as np

from denshare.density import Floats, Indices, Terms
from denshare.solver.ball import solve_ball


def closest_mixture(candidates: Terms, pilot: Terms, tolerance: float = 1e-6) -> Terms:
    """The mixture of `candidates`, of mass 1, that is closest to `pilot`, whose weights may have either sign.

    This is the nu-SVR at lambda = 1 with the terms as its inputs and their overlap as its kernel. The candidates'
    own weights play no part, and those outside the core set are dropped.
    """
    mean, spread = candidates.means.mean(axis=0), np.median(candidates.deviations, axis=0)
    standard, goal = (terms.moved(-mean / spread, 1 / spread) for terms in (candidates, pilot))

    def product(indices: Indices, weights: Floats) -> Floats:
        return np.asarray(weights @ standard.take(indices).overlaps(standard))

    ball = solve_ball(product, standard.overlaps(goal) @ goal.weights, tolerance=tolerance)
    return candidates.with_weights(ball.weights).take(ball.core)
