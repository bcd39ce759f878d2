"""Levenberg-Marquardt on any state that can take a step.

scipy's `least_squares` wants one fixed vector of parameters. Here each step is measured in the state's own current
deviations, so the damping means the same at any scale, and the normal equations cost a tenth of scipy's SVD.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from denshare.density import Floats

State = TypeVar("State")

_LONGEST_STEP = 1.0
_RETRIES = 8


def descend(
    state: State,
    residuals: Callable[[State], Floats],
    jacobian: Callable[[State], Floats],
    stepped: Callable[[State, Floats], State],
    rounds: int,
    tolerance: float = 1e-3,
) -> tuple[State, float]:
    """The state reached and its sum of squares, once a round lowers that by less than the share `tolerance`."""
    errors, damping = residuals(state), 1e-3
    for _ in range(rounds):
        slopes = jacobian(state)
        curvature, gradient, loss = slopes.T @ slopes, slopes.T @ errors, errors @ errors
        unit = np.eye(len(gradient)) * max(curvature.diagonal().mean(), np.finfo(float).eps * loss, 1e-100)
        for _ in range(_RETRIES):
            step = -np.linalg.solve(curvature + damping * unit, gradient)
            trial = stepped(state, step / max(1, np.abs(step).max() / _LONGEST_STEP))
            if (trial_errors := residuals(trial)) @ trial_errors < loss:
                state, errors, damping = trial, trial_errors, max(damping / 8, 1e-12)
                break
            damping *= 6
        if errors @ errors >= (1 - tolerance) * loss:
            break
    return state, float(errors @ errors)
