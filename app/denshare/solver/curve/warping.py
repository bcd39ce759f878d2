"""The warp for each column under which a curve looks most like one Gaussian."""

import numpy as np

from denshare.density import Box, Floats, Warp
from denshare.density.warp import log_jacobian, warped
from denshare.solver.curve.coordinates import coordinate_count, log_slopes
from denshare.solver.curve.lattice import on_lattice
from denshare.solver.curve.regression import first_guess, thinned

_MAX_PAIRS = 1000
_CLEARLY_LESS = 0.95
_STEEP = 0.3  # nats in a deviation


def straightening_warps(x: Floats, y: Floats) -> tuple[Warp, ...]:
    """Column by column, the warp that lets a quadratic follow the log density best. Most may stay straight."""
    warps = [Warp()] * x.shape[1]
    if not (pairs := _telling_pairs(x, y)):
        return tuple(warps)
    points, heights, emphasis = pairs
    guess = first_guess(points, heights)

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


def levelling_warps(x: Floats, y: Floats, box: Box) -> tuple[Warp, ...]:
    """For each column in which the curve climbs into a bound, the warp under which it meets that bound level.

    A folded term is level there, so without them each such column multiplies the terms that the curve needs.
    """
    warps = [Warp()] * x.shape[1]
    if not (pairs := _telling_pairs(x, y)):
        return tuple(warps)
    points, heights, emphasis = pairs
    guess = first_guess(points, heights)
    quadratics = log_slopes(guess, points)[0].T * emphasis[:, None]
    _, slopes, bends = np.split(np.linalg.lstsq(quadratics, np.log(heights) * emphasis)[0], [1, 1 + len(warps)])
    for column, (middle, spread) in enumerate(zip(guess.means[0], guess.deviations[0], strict=True)):
        for bound, outward in ((box.high[column], 1), (box.low[column], -1)):
            if abs(place := (bound - middle) / spread) > 3:
                continue
            if (climb := outward * (slopes[column] + 2 * bends[column] * place)) > _STEEP:
                # Half as wide as it is far, such a warp takes 0.8 / gap from the slope of the log density.
                gap = 0.8 * spread / climb
                (warps[column],) = _rounded([(bound + outward * gap, gap / 2)], x[:, [column]])
    return tuple(warps)


def _telling_pairs(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats] | None:
    """Those whose log density a quadratic is fitted to, with the emphasis on each; or None if they are too few."""
    kept = thinned(y, _MAX_PAIRS)
    kept = kept[y[kept] > 1e-9 * y.max()]
    if len(kept) < coordinate_count(x.shape[1]) + 2 * x.shape[1]:
        return None
    return x[kept], y[kept], (y[kept] / y[kept].max()) ** 0.25


def _candidates(values: Floats, middle: float, spread: float, submitted: Floats) -> list[Warp]:
    """Origins amid the values, for heavy tails, and beyond either end, for skew."""
    amid = [(middle, spread * factor) for factor in (2, 1, 0.5)]
    ends = [(values.min(), -1), (values.max(), 1)]
    beyond = [(end + side * spread * gap, spread * gap) for gap in (2, 0.7, 0.2, 0.05) for end, side in ends]
    return _rounded(amid + beyond, submitted)


def _rounded(origins_and_scales: list[tuple[float, float]], submitted: Floats) -> list[Warp]:
    """On a coarse lattice, so that none of them gives away a submitted x."""
    origins, rough = np.hsplit(np.array(origins_and_scales), 2)
    scales: Floats = np.exp2(np.round(np.log2(rough)))
    return list(map(Warp, on_lattice(origins, scales / 4, submitted)[:, 0].tolist(), scales[:, 0].tolist()))
