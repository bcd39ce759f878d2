"""What the digits and the ties of a column's results betray of how they were recorded."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import bdtrc, ndtr, ndtri

from denshare.density import Floats, Indices, Warp
from denshare.density.masses import ABOVE_NEIGHBOURS, LEAST_SHARE
from denshare.target import priors

MOST_ATOMS = 3

_NEIGHBOURS = 3  # distinct values on each side, from which the height around a value is judged
_NEAR_GAPS = 10
_BY_CHANCE = 0.002
_FEWEST_AT_AN_ATOM = 3
_MOST_DIGITS = 4  # significant ones
_FEWEST_COARSER = 4  # values that must lack a digit which smaller ones have


def ties_and_step(values: Floats, counts: Indices, step: float | None) -> tuple[NDArray[np.bool_], float | None]:
    """Which of the distinct `values` are tied beyond what rounding explains, and the step of that rounding."""
    if step and len(values):  # it may be the source's, whose analyser writes a further digit
        step = max(step, float(steps_by_digits(values).min()))
    is_tie = _are_ties(values, counts, step)
    if is_tie.sum() > MOST_ATOMS and counts[is_tie].sum() > counts.sum() / 2:
        step = float(np.median(np.diff(values[is_tie])))  # they were rounded before a conversion or a formula
        is_tie = _are_ties(values, counts, step)
    return is_tie, step or evident_step(values, counts[~is_tie])


def steps_by_digits(values: Floats) -> Floats:
    """The step of each of the distinct `values`, if they have a common one or few significant digits. Else 0.

    >>> steps_by_digits(np.array([0.71, 8.25, 12.4, 31.0, 230, 418, 521, 1160])).tolist()
    [0.01, 0.01, 0.1, 0.1, 1.0, 1.0, 1.0, 10.0]
    >>> steps_by_digits(np.array([70, 75, 80, 90, 95, 100])).tolist()
    [5.0, 5.0, 5.0, 5.0, 5.0, 5.0]
    """
    powers = np.floor(np.log10(np.abs(values).clip(1e-200)))
    for digits in range(1, _MOST_DIGITS + 1) if len(values) > _FEWEST_COARSER else ():
        steps = 10.0 ** (powers + 1 - digits)
        rounded = steps * np.rint(values / steps)
        is_whole = (np.abs(values - rounded) < 1e-3 * steps) & (np.diff(rounded, prepend=-np.inf) > 0)
        if np.count_nonzero(~is_whole) <= len(values) / 40:  # such as a limit over √2
            unit = steps[values != 0].min()
            multiples = np.rint(rounded[is_whole & (steps < 1e9 * unit)] / unit)
            common = unit * np.gcd.reduce(multiples.astype(np.int64))
            return np.asarray(np.maximum(common, steps * (np.count_nonzero(steps > 1.5 * common) >= _FEWEST_COARSER)))
    return np.zeros(len(values))


def evident_step(values: Floats, ordinary_counts: Indices) -> float | None:
    """Distinct `values` were rounded if some that are no atoms are repeated."""
    if len(values) > 1 and (ordinary_counts > 1).any():
        return float(np.quantile(np.diff(values), 0.1, method="lower"))
    return None


def is_cut_off(values: Floats, counts: Indices, step: float, warp: Warp) -> bool:
    """Whether the analyser's range ends at the first of the distinct `values`. From the top, `step` is negative.

    If the law went on as it runs over the next score, only a share of the results that reach this value would lie
    within its step. That all of them do is weighed against the chance of an end just there.
    """
    scores = ndtri(counts.cumsum() / (counts.sum() + 1))
    inner = min(int(scores.searchsorted(scores[0] + 1)), len(values) - 1)
    start, end, far = warp.forward(values[[0, 0, inner]] + np.array([-step, step, step]) / 2)
    width = (end - start) / (far - end) * (scores[inner] - scores[0])
    within = 1 - ndtr(scores[0] - width) / ndtr(scores[0])
    return bool(counts[0] > 1 and within ** counts[0] < priors.CUT_OFF * width)


def atoms_among(exact: Floats, step: float | None) -> Floats:
    values, counts = np.unique(exact, return_counts=True)
    is_tie = _are_ties(values, counts, step)
    return commonest(values[is_tie], counts[is_tie].astype(float), len(exact))


def commonest(tied: Floats, counts: Floats, total: float) -> Floats:
    """Many values of like frequency are the work of rounding or heaping."""
    heaped = np.sort(counts)[-MOST_ATOMS - 1] if len(tied) > MOST_ATOMS else 0
    return tied[counts >= max(_FEWEST_AT_AN_ATOM, LEAST_SHARE * total, 2 * heaped)]


def _are_ties(values: Floats, counts: Indices, step: float | None) -> NDArray[np.bool_]:
    """Whether each of the distinct `values` is far commoner than those beside it."""
    is_tie, at = np.zeros(len(values), dtype=bool), np.flatnonzero(counts > 1)
    if len(values) == 1 or not len(at):
        return (counts >= _FEWEST_AT_AN_ATOM) & (not step)
    window = 2 * _NEIGHBOURS + 1
    near, heights = (
        sliding_window_view(np.pad(own.astype(float), _NEIGHBOURS, constant_values=np.nan), window)[at]
        for own in (values, counts)
    )
    heights[:, _NEIGHBOURS] = np.nan
    digit = np.maximum(_digit_of(values, counts), 64 * np.spacing(np.abs(values[at])))
    steps = np.maximum(step or np.minimum(np.nanmin(np.diff(near), axis=1), digit), steps_by_digits(values)[at])
    spans = np.nanmax(near, axis=1) - np.nanmin(near, axis=1)
    usual = (np.nansum(heights, axis=1) + 1) * steps / (spans + steps)
    # Whole steps are counted, since a few finer values may lie between two recorded ones.
    edges = values[at, None] + steps[:, None] * np.arange(-2.5, 3)
    in_steps = np.diff(np.cumulative_sum(counts, include_initial=True)[values.searchsorted(edges)])
    usual = np.maximum(usual, np.delete(in_steps, 2, axis=1).max(axis=1))
    if not step:  # the least gap among a few results may be several steps, or the step itself
        is_near = np.abs(near - values[at, None]) < _NEAR_GAPS * np.nanmin(np.diff(near), axis=1, keepdims=True)
        usual = np.maximum(usual, np.nanmedian(heights * is_near, axis=1) - 1)
    share = np.minimum(usual / counts.sum(), 1)
    most = ABOVE_NEIGHBOURS * share / (1 + (ABOVE_NEIGHBOURS - 1) * share)
    # The first result only names the value. One that lies apart from all others needs no more than a second.
    is_tie[at] = (bdtrc(counts[at] - 2, counts.sum() - 1, most) < _BY_CHANCE) | (usual < 0.05)
    return is_tie


def _digit_of(values: Floats, counts: Indices) -> float:
    """The coarsest step that the values' digits allow, unless they are evenly spaced or often tied.

    >>> _digit_of(np.array([1.3, 2.25, 7.0, 11.13]), np.ones(4, dtype=int))
    0.05
    """
    gaps = np.diff(values) / np.diff(values).min() * np.arange(1, 4)[:, None]
    is_even = (np.abs(gaps - np.rint(gaps)).max(axis=1) < 0.02).any()  # as after a change of units
    if is_even or np.count_nonzero(counts > 1) > max(1, len(counts) / 4):
        return np.inf
    written = (np.format_float_scientific(own, trim="-").split("e") for own in values[:: 1 + len(values) // 50])
    return min(float(f"5e{int(exponent) - len(digits.partition('.')[2])}") for digits, exponent in written)


def before_rounding(low: Floats, high: Floats, step: float | None) -> tuple[Floats, Floats]:
    """Where 5 is recorded for 4.5 to 5.5, "<5" is below 4.5."""
    if not step:
        return low.copy(), high.copy()
    return (
        np.where(np.isinf(high), (np.floor(low / step + 1e-9) + 0.5) * step, low - step / 2),
        np.where(np.isinf(low), (np.ceil(high / step - 1e-9) - 0.5) * step, high + step / 2),
    )
