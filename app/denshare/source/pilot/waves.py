"""A second look at each column's fine bins, which takes most of the noise out of their running totals.

The share below an edge sums the noise of every bin before it, and nearly all of that error lies in a few slow waves.
To measure those waves directly is Li and Miklau's matrix mechanism, for the workload of cumulative counts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from denshare.density import Floats
from denshare.privacy.tallies import Breakdowns, Contrasts, Integers
from denshare.source.pilot.survey import Breakdown, Histogram, Survey

# Tuned; benchmarks/fidelity.py measures a change.
_BINS_A_WAVE = 3
_LEAST_FILLED, _SURELY_FILLED = 0.05, 0.7
_LENGTH = 1024  # of a bin's weights, which must be whole numbers


def sharpened(survey: Survey, found: Sequence[Breakdown], portion: float) -> list[Breakdown]:
    """The same counts, moved to agree with waves on which `portion` of what is left is spent."""
    waves = {column: _waves(_filled(each.rest)) for column, each in enumerate(found)}
    bins = Breakdowns(
        {column: each.rest.edges for column, each in enumerate(found)},
        {column: each.values for column, each in enumerate(found)},
        sides=len(found) == 1,
    )
    noisy = survey.curator.measure(Contrasts(bins, waves), portion * survey.curator.left)
    heights = np.split(noisy.values, np.cumsum([len(weights) for weights in waves.values()])[:-1])
    return [
        replace(each, rest=_agreeing(each.rest, waves[column] / noisy.deviation, heights[column] / noisy.deviation))
        for column, each in enumerate(found)
    ]


def _filled(found: Histogram) -> Floats:
    """For each bin, from 0 in a stretch that holds only noise to 1 in one that is clear of it."""
    near = np.maximum(uniform_filter1d(found.counts, 3, mode="constant").clip(0), found.counts - 2 * found.deviation)
    return np.asarray((near**2 + _LEAST_FILLED * found.deviation**2) / (near**2 + found.deviation**2))


def _waves(filled: Floats) -> Integers:
    """Cosines over the filled bins, (waves, bins). The slower a wave, the more it needs beyond what the bins gave."""
    places, count = (filled.cumsum() - filled / 2) / filled.sum(), int(filled.sum() / _BINS_A_WAVE) + 2
    frequencies = np.arange(count)[:, None]
    needs = 1 / np.where(frequencies, frequencies, count / 2) - 1 / (count + 1)  # the total matters less than a wave
    waves = np.cos(np.pi * frequencies * places) * np.sqrt(needs)
    return np.asarray(np.rint(_LENGTH * waves / np.linalg.norm(waves, axis=0)), dtype=np.int64)


def _agreeing(found: Histogram, waves: Floats, heights: Floats) -> Histogram:
    """By least squares, for `heights` with noise of 1. An empty stretch's noise is not taken for rows."""
    filled = _filled(found)
    expected, leverage = np.minimum(1, filled / _SURELY_FILLED) * found.counts, waves * filled * found.deviation**2
    moves = np.linalg.solve(leverage @ waves.T + np.eye(len(waves)), heights - waves @ expected) @ leverage
    return replace(found, counts=expected + moves)
