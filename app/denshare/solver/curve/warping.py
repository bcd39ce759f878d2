"""The warp for each column under which a curve looks most like one Gaussian."""

import numpy as np

from denshare.density import Floats, Warp
from denshare.density.warp import log_jacobian, warped
from denshare.solver.curve.coordinates import coordinate_count, log_slopes
from denshare.solver.curve.lattice import on_lattice
from denshare.solver.curve.regression import first_guess, thinned

_MAX_PAIRS = 1000
_CLEARLY_LESS = 0.95


def straightening_warps(x: Floats, y: Floats) -> tuple[Warp, ...]:
    """Column by column, the warp that lets a quadratic follow the log density best. Most may stay straight."""
    warps = [Warp()] * x.shape[1]
    kept = thinned(y, _MAX_PAIRS)
    kept = kept[y[kept] > 1e-9 * y.max()]
    if len(kept) < coordinate_count(x.shape[1]) + 2 * x.shape[1]:
        return tuple(warps)
    points, heights = x[kept], y[kept]
    guess, emphasis = first_guess(points, heights), (heights / heights.max()) ** 0.25

    def misfit(trial: list[Warp]) -> float:
        inner = warped(trial, points)
        quadratics = log_slopes(first_guess(inner, heights), inner)[0].T * emphasis[:, None]
        logs = (np.log(heights) - log_jacobian(trial, points)) * emphasis
        return float(np.sum((quadratics @ np.linalg.lstsq(quadratics, logs)[0] - logs) ** 2))

    least = misfit(warps)
    for column, (middle, spread) in enumerate(zip(guess.means[0], guess.deviations[0], strict=True)):
        for warp in _candidates(points[:, column], middle, spread, x[:, [column]]):
            trial = [*warps[:column], warp, *warps[column + 1 :]]
            if (error := misfit(trial)) < _CLEARLY_LESS * least:
                warps, least = trial, error
    return tuple(warps)


def _candidates(values: Floats, middle: float, spread: float, submitted: Floats) -> list[Warp]:
    """Origins amid the values, for heavy tails, and beyond either end, for skew. Each lies on a coarse lattice."""
    amid = [(middle, spread * factor) for factor in (2, 1, 0.5)]
    ends = [(values.min(), -1), (values.max(), 1)]
    beyond = [(end + side * spread * gap, spread * gap) for gap in (2, 0.7, 0.2, 0.05) for end, side in ends]
    origins, rough = np.hsplit(np.array(amid + beyond), 2)
    scales: Floats = np.exp2(np.round(np.log2(rough)))
    return list(map(Warp, on_lattice(origins, scales / 4, submitted)[:, 0].tolist(), scales[:, 0].tolist()))
