"""What a round asks of each cell: a few waves along its present ranks, chosen for what the answer is to show.

The errors that matter are those of the shares below many cuts. For a given length of a row's features, they are least
if each singular direction of those cuts is measured with the root of its size: Li and Miklau's matrix mechanism.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from denshare.density import Floats
from denshare.density.laws import KNOTS, LIMITS
from denshare.source import tuning

_WAVES_OF_A_DENSITY = 4, 40
_RANKS = ndtr(np.r_[-np.inf, np.linspace(-3.6, 3.6, 361), np.inf])


def features_for(shares: Floats, asked: tuning.Round, wants_bulk: NDArray[np.bool_]) -> Floats:
    """(groups, k, bins), for laws that are believed to have these `shares` (groups, bins)."""
    if asked.waves:
        waves = _waves(shares, asked.waves, asked.limits, asked.reach)
        if wants_bulk.any():
            limits = min(asked.limits, tuning.LIMITS_IF_SMALL)
            waves[wants_bulk] = _waves(shares[wants_bulk], asked.waves, limits, tuning.REACH_IF_SMALL)
        return waves
    waves = _waves(shares, int(np.clip(0.5 / (shares[0] @ shares[0]), *_WAVES_OF_A_DENSITY)), 0, asked.reach)
    waves *= np.sqrt(1 - tuning.BIN_PORTION) / (np.linalg.norm(waves, axis=1, keepdims=True) + 0.01)
    return np.concatenate([waves, np.sqrt(tuning.BIN_PORTION) * np.eye(shares.shape[1])[None]], axis=1)


def _waves(shares: Floats, count: int, limits: float, reach: float) -> Floats:
    """Each one's mean over each bin, (groups, count, bins)."""
    totals, ranks = _wave_totals(count, limits, reach), np.pad(shares.cumsum(axis=1), [(0, 0), (1, 0)])
    lows = np.minimum(ranks[:, :-1], 1 - 1e-7)
    highs = np.maximum(ranks[:, 1:], lows + 1e-7)
    means = [(np.interp(highs, _RANKS, own) - np.interp(lows, _RANKS, own)) / (highs - lows) for own in totals]
    return np.stack(means, axis=1)


@cache
def _wave_totals(count: int, limits: float, reach: float) -> Floats:
    """Each wave's integral up to each of `_RANKS`. A row's mean squared length is 1."""
    scores, levels, widths = np.linspace(-3.6, 3.6, 361), _RANKS[1:-1], np.diff(_RANKS)
    heights = np.exp(-(scores**2) / 2)
    at_limits = np.exp(-(((scores[:, None] - KNOTS[LIMITS]) / reach) ** 2) / 2).sum(axis=1)
    everywhere = heights**1.5 if limits else heights**2
    matter = limits * at_limits / at_limits.sum() + (1 - limits) * everywhere / everywhere.sum()
    cuts = (np.tri(len(levels), len(widths)) - levels[:, None]) * (np.sqrt(matter) / heights)[:, None]
    _, sizes, directions = np.linalg.svd(cuts * np.sqrt(widths), full_matrices=False)
    found = directions[:count] * np.sqrt(sizes[:count, None] / sizes[:count].sum() / widths)
    return np.pad((found * widths).cumsum(axis=1), [(0, 0), (1, 0)])
