"""The center-constrained minimum enclosing ball, by core sets.

    minimise  a'Ka - 2 a'y    with  sum(a) = 1,  0 <= a <= cap

The center is sum(a_i phi_i), and the point farthest from it is the one with the largest residual y - Ka.
Each round solves the problem on the core set and adds that point. Under a cap no point can carry the center
alone, so what joins the core set is a corner of the feasible set: the mean of the 1 / cap farthest points.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import qpsolvers

from denshare.density import Floats, Indices
from denshare.errors import SolverError

GramProduct = Callable[[Indices, Floats], Floats]
"""`K[:, indices] @ weights`: all that the solver asks of the kernel."""

_MAX_ROUNDS = 5000
_MAX_CORE = 1000
_LARGE_CORE = 40  # from here the program costs more than kernel values do, so a round adds several points
_QP_TOLERANCES = (1e-10, 1e-8, 1e-6)  # near-equal points can put the first out of reach; the gap has the last word
_UNUSED = 1e-9  # an interior-point method leaves weights like this where the optimum has zeros


@dataclass(frozen=True, eq=False)
class Ball:
    weights: Floats
    objective: float
    gap: float
    """The duality gap: the objective is at most this far above its minimum."""
    rounds: int

    @property
    def core(self) -> Indices:
        return np.flatnonzero(self.weights)


@dataclass(frozen=True, eq=False)
class _Corner:
    indices: Indices
    weights: Floats
    kernel_values: Floats


def solve_ball(
    product: GramProduct, y: Floats, *, cap: float = 1.0, tolerance: float = 1e-6, start: Indices | None = None
) -> Ball:
    """Solves the ball until its gap is below `tolerance` times the size of the objective's terms.

    Memory is O(l x core set) for l points. `start` guesses the core set, and is used only when the cap is slack.

    >>> gram = np.eye(3)
    >>> solve_ball(lambda indices, weights: gram[:, indices] @ weights, np.array([0.7, 0.3, -1.0])).weights.round(6)
    array([0.7, 0.3, 0. ])
    """
    shares = _corner_weights(cap, len(y))

    def corner(indices: Indices) -> _Corner:
        return _Corner(indices, shares, product(indices, shares))

    if start is not None and len(shares) == 1:
        core = [corner(index) for index in start[:, None]]
    else:
        core = [corner(_largest(y, len(shares)))]

    for rounds in range(1, _MAX_ROUNDS + 1):
        core, weights, fitted = _solve_on_core(core, y)
        residuals = y - fitted
        farthest = _largest(residuals, len(shares))
        gap = 2 * float(shares @ residuals[farthest] - weights @ residuals)
        quadratic, linear = float(weights @ fitted), float(weights @ y)
        if gap <= tolerance * max(quadratic, abs(linear), abs(float(y.max()))):
            return Ball(weights, quadratic - 2 * linear, max(gap, 0.0), rounds)
        if weights[farthest[0]] and len(shares) == 1:
            raise SolverError("the core set's own program could not be solved to the tolerance")
        if len(core) >= _MAX_CORE:
            raise SolverError(f"the core set passed {_MAX_CORE} points; use a larger bandwidth")
        if len(shares) == 1 and len(core) >= _LARGE_CORE:
            outside = _largest(residuals, len(core) // 4)
            core += [corner(index) for index in outside[weights[outside] == 0, None]]
        else:
            core.append(corner(farthest))
    raise SolverError(
        f"the duality gap was still open after {_MAX_ROUNDS} rounds; use a larger bandwidth or smaller nu"
    )


def _corner_weights(cap: float, size: int) -> Floats:
    """As many weights at the cap as fit into 1, then the remainder."""
    count = max(1, math.ceil(1 / cap - 1e-9))
    if count > size:
        raise SolverError(f"{size} weights cannot sum to 1 under the cap")
    return np.append(np.full(count - 1, cap), 1 - cap * (count - 1))


def _largest(values: Floats, count: int) -> Indices:
    """The places of the `count` largest values, with the least of them last."""
    if count == 1:
        return np.array([values.argmax()])
    return np.argpartition(-values, count - 1)[:count]


def _solve_on_core(core: list[_Corner], y: Floats) -> tuple[list[_Corner], Floats, Floats]:
    """The corners still in use, the weight of every point, and Ka."""
    indices, shares = np.array([corner.indices for corner in core]), core[0].weights
    gram = np.array([corner.kernel_values[indices] @ shares for corner in core])
    mix = _solve_simplex((gram + gram.T) / 2, y[indices] @ shares)
    used = np.flatnonzero(mix)
    weights, fitted = np.zeros_like(y), np.zeros_like(y)
    np.add.at(weights, indices, np.outer(mix, shares))
    for place in used:
        fitted += mix[place] * core[place].kernel_values
    return [core[place] for place in used], weights, fitted


def _solve_simplex(gram: Floats, y: Floats) -> Floats:
    if not (np.isfinite(gram).all() and np.isfinite(y).all()):
        raise SolverError("the kernel or its targets are not finite")
    if len(y) == 1:
        return np.ones(1)
    # The solver's tolerance is absolute, and densities come in any unit.
    scale = max(np.abs(y).max(), np.diag(gram).min()) or 1.0
    problem = qpsolvers.Problem(gram / scale, -y / scale, A=np.ones((1, len(y))), b=np.ones(1), lb=np.zeros(len(y)))
    for tolerance in _QP_TOLERANCES:
        accuracy = dict.fromkeys(("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"), tolerance)
        solution = qpsolvers.solve_problem(problem, solver="piqp", max_iter=50, **accuracy)
        if solution.found and np.isfinite(solution.x).all():
            mix: Floats = np.where(solution.x > _UNUSED, solution.x, 0.0)
            return mix / float(mix.sum())
    raise SolverError("the quadratic program on the core set was not solved")
