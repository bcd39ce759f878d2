"""The center-constrained minimum enclosing ball, by core sets.

    minimise  a'Ka - 2 a'y    with  sum(a) = 1,  0 <= a <= cap

The center is sum(a_i phi_i), and the point farthest from it is the one with the largest residual y - Ka.
Each round solves the problem on the core set and adds that point. Under a cap no point can carry the center
alone, so the 1 / cap farthest join. Where those are too many for a small program, their mean joins as one member:
a corner of the feasible set.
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
_MAX_CAPPED_POINTS = 300
_MAX_KERNEL_VALUES = 5_000_000
_LARGE_CORE = 40  # from here the program costs more than kernel values do, so a round adds several points
_MOST_PEAKS = 20
_LOWEST_PEAK = 0.5  # of the highest one's height; with lower ones the core set ends up larger
_PATIENCE = 3  # rounds over which thrift averages the gain
_QP_TOLERANCES = (1e-10, 1e-8, 1e-6)  # near-equal points can put the first out of reach; the gap has the last word
_STALLED_TOLERANCE = 1e-3  # once the farthest point is in the core set, as rounding makes it among near-equal ones
_UNUSED = 1e-9  # an interior-point method leaves weights like this where the optimum has zeros


@dataclass(frozen=True, eq=False)
class Ball:
    weights: Floats
    objective: float
    gap: float
    """The duality gap: the objective is at most this far above its minimum."""
    allowed_gap: float
    """What the tolerance came to."""
    rounds: int

    @property
    def core(self) -> Indices:
        return np.flatnonzero(self.weights)


@dataclass(frozen=True, eq=False)
class Thrift:
    """For a small core set in place of the optimum. It grows to `most` points, while each gains its `price`.

    The point that joins is the farthest in units of its own of `lengths`, since that one promises to gain most.
    """

    lengths: Floats
    price: float
    most: int

    def is_spent(self, objectives: list[float], points: int) -> bool:
        gained = objectives[-1 - _PATIENCE] - objectives[-1] if len(objectives) > _PATIENCE else np.inf
        return points >= self.most or gained < _PATIENCE * self.price


@dataclass(frozen=True, eq=False)
class _Member:
    """Of the core set: a point, or a corner of the feasible set."""

    indices: Indices
    weights: Floats
    kernel_values: Floats


def solve_ball(
    product: GramProduct,
    y: Floats,
    *,
    cap: float = 1.0,
    tolerance: float = 1e-6,
    start: Indices | None = None,
    thrift: Thrift | None = None,
    in_line: bool = False,
) -> Ball:
    """Solves the ball until its gap is below `tolerance` times the size of the objective's terms.

    Memory is O(l x core set) for l points. `start`, which guesses the core set, and `thrift` are for a slack cap.
    So is `in_line`, which says that neighbours in `y` are near each other. A round then adds each peak of the residual.

    >>> gram = np.eye(3)
    >>> solve_ball(lambda indices, weights: gram[:, indices] @ weights, np.array([0.7, 0.3, -1.0])).weights.round(6)
    array([0.7, 0.3, 0. ])
    """
    shares = _corner_weights(cap, len(y))
    by_points = len(shares) == 1 or (len(shares) <= _MAX_CAPPED_POINTS and len(shares) * len(y) <= _MAX_KERNEL_VALUES)

    def members(indices: Indices) -> list[_Member]:
        if by_points:
            return [_Member(index, np.ones(1), product(index, np.ones(1))) for index in indices[:, None]]
        return [_Member(indices, shares, product(indices, shares))]

    core = members(start if start is not None and len(shares) == 1 else _largest(y, len(shares)))
    objectives = []
    for rounds in range(1, _MAX_ROUNDS + 1):
        core, weights, fitted = _solve_on_core(core, y, cap if by_points else 1)
        residuals = y - fitted
        farthest = _largest(residuals, len(shares))
        gap = 2 * float(shares @ residuals[farthest] - weights @ residuals)
        quadratic, linear = float(weights @ fitted), float(weights @ y)
        objectives.append(quadratic - 2 * linear)
        is_stalled = by_points and not thrift and weights[farthest].all()  # the program can do no better
        allowed = max(tolerance, _STALLED_TOLERANCE) if is_stalled else tolerance
        allowed *= max(quadratic, abs(linear), abs(float(y.max())))
        if gap <= allowed or (thrift and thrift.is_spent(objectives, len(core))):
            return Ball(weights, objectives[-1], max(gap, 0.0), allowed, rounds)
        if len(core) >= _MAX_CORE:
            raise SolverError("core_set_too_large", limit=_MAX_CORE)
        if is_stalled:
            raise SolverError("core_set_stalled")
        if thrift:
            farthest = _largest(np.where(weights, -np.inf, (residuals - weights @ residuals) / thrift.lengths), 1)
        elif by_points:
            farthest = _joining(farthest, residuals, gap, len(core), in_line)
            farthest = farthest[weights[farthest] == 0]
        core += members(farthest)
    raise SolverError("gap_still_open", limit=_MAX_ROUNDS)


def _corner_weights(cap: float, size: int) -> Floats:
    """As many weights at the cap as fit into 1, then the remainder."""
    count = max(1, math.ceil(1 / cap - 1e-9))
    if count > size:
        raise SolverError("cap_too_low", size=size)
    return np.append(np.full(count - 1, cap), 1 - cap * (count - 1))


def _largest(values: Floats, count: int) -> Indices:
    """The places of the `count` largest values, with the least of them last."""
    if count == 1:
        return np.array([values.argmax()])
    return np.argpartition(-values, count - 1)[:count]


def _joining(farthest: Indices, residuals: Floats, gap: float, core: int, in_line: bool) -> Indices:
    """The `farthest`, and any others that are worth adding with them to a `core` of so many."""
    if in_line and len(farthest) == 1:
        return np.union1d(farthest, _peaks(residuals, residuals.max() - (1 - _LOWEST_PEAK) * gap / 2))
    return _largest(residuals, min(len(farthest) + core // 4, len(residuals))) if core >= _LARGE_CORE else farthest


def _peaks(values: Floats, least: float) -> Indices:
    """The places of the highest local maxima, from `least` up."""
    at = np.flatnonzero(values >= least)
    at = at[(values[at] > values[at - 1]) & (values[at] >= values[(at + 1) % len(values)])]
    return at[np.argsort(-values[at])[:_MOST_PEAKS]]


def _solve_on_core(core: list[_Member], y: Floats, cap: float) -> tuple[list[_Member], Floats, Floats]:
    """The members still in use, the weight of every point, and Ka."""
    indices, shares = np.array([member.indices for member in core]), core[0].weights
    gram = np.array([member.kernel_values[indices] for member in core]) @ shares
    mix = _solve_simplex((gram + gram.T) / 2, y[indices] @ shares, cap)
    used = np.flatnonzero(mix)
    weights, fitted = np.zeros_like(y), np.zeros_like(y)
    np.add.at(weights, indices, np.outer(mix, shares))
    for place in used:
        fitted += mix[place] * core[place].kernel_values
    return [core[place] for place in used], weights, fitted


def _solve_simplex(gram: Floats, y: Floats, cap: float) -> Floats:
    if not (np.isfinite(gram).all() and np.isfinite(y).all()):
        raise SolverError("kernel_not_finite")
    if len(y) * cap <= 1 + _UNUSED:
        return np.full(len(y), 1 / len(y))
    # The solver's tolerance is absolute, and densities come in any unit.
    scale = max(np.abs(y).max(), np.diag(gram).min()) or 1.0
    ones = np.ones(len(y))
    caps = cap * ones if cap < 1 else None
    problem = qpsolvers.Problem(gram / scale, -y / scale, A=ones[None], b=np.ones(1), lb=0 * ones, ub=caps)
    for tolerance in _QP_TOLERANCES:
        accuracy = dict.fromkeys(("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"), tolerance)
        solution = qpsolvers.solve_problem(problem, solver="piqp", max_iter=50, **accuracy)
        if solution.found and np.isfinite(solution.x).all():
            mix: Floats = np.where(solution.x > _UNUSED, solution.x, 0.0)
            return mix / float(mix.sum())
    raise SolverError("program_not_solved")
