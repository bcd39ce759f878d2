"""Cells that are mistakes of measurement, such as a slipped decimal point or a 999, and no part of the population."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from denshare.density import Density, Floats
from denshare.density.robust import median_and_spread
from denshare.formats.model import UsedCenter
from denshare.target.masses import without_masses
from denshare.target.problem import Problem
from denshare.target.rows.column import ColumnFit
from denshare.target.rows.sample import Sample

# Tuned; benchmarks/limits.py measures a change.
_FEWEST_ROWS = 3
_SURE = 2.0  # in log odds; a cell that is in more doubt stays, and the map gives it little say
_GAP = 1.5  # an error lies at least this many times as far from the median as the farthest true value on its side
_GAP_TOWARDS_ZERO = 2.0
_MOST_ERRORS = 0.01  # of the cells; more distinct values than this rate can explain are a mode or a tail
_MOST_REPEATS = 0.15  # of the cells, for a value that stands for "missing"
_WITHIN_SOURCE = 1e-3  # a value with this much of a center beyond it is one that such populations have
_TIED = 1 / 3


def gross_errors(problem: Problem, centers: Sequence[UsedCenter]) -> NDArray[np.bool_]:
    """For each cell of `problem.x`, (n, d). Each column is judged alone."""
    errors = np.zeros(problem.x.shape, dtype=bool)
    for column, values in enumerate(problem.x.T):
        # A point mass would make every other value look far away.
        rest = without_masses(problem, centers, column)
        distinct, counts = np.unique(rest.x, return_counts=True)
        loose = ~np.isin(rest.x[:, 0], distinct[counts > max(_TIED * len(rest.x), 2)])
        if loose.sum() >= _FEWEST_ROWS:
            errors[:, column] = np.isin(values, _wrong_values(rest.marginal(0, loose)))
    return errors


def _wrong_values(problem: Problem) -> Floats:
    values = problem.x[:, 0]
    groups = [group for side in (-1, 1) for group in _outlying(side, values) if not _known(problem, group)]
    if not groups:
        return np.empty(0)
    # Repeats of a code such as 999 would vouch for each other.
    outlying = np.unique(np.concatenate(groups))
    values = np.r_[values[~np.isin(values, outlying)], outlying]
    sample = Sample.of(replace(problem, x=values[:, None]))
    fit = ColumnFit.of(problem, sample, 0, np.arange(len(values)))
    log_odds = fit.cells.log_errors(sample.x[:, 0]) - fit.held_out(fit.likely_share)
    # The sample holds the same values, rising but for their spread within a recording step.
    suspects = np.setdiff1d(values, np.sort(values)[log_odds <= _SURE])
    return np.concatenate([np.empty(0), *(group for group in groups if np.isin(group, suspects).all())])


def _outlying(side: int, values: Floats) -> list[Floats]:
    """Each set of a few outermost values on one `side` that a gap parts from the others."""
    (median,), (spread,) = median_and_spread(values[:, None], (0.25, 0.5, 0.75))
    distinct, counts = np.unique(-side * values, return_counts=True)
    distances, size = np.maximum(-distinct - side * median, spread), len(values)
    ranks = np.arange(len(distinct) - 1)
    few = (ranks == 0) | (bdtrc(ranks, size, _MOST_ERRORS) > 0.01)
    few &= np.cumsum(counts)[:-1] <= max(_MOST_REPEATS * size, 1)
    apart = distances[:-1] > _GAP * distances[1:]
    if side < 0:  # towards zero there is little room, so a gap shows only as a ratio
        apart |= (distinct[:-1] > 0) & (distinct[1:] > _GAP_TOWARDS_ZERO * distinct[:-1]) & (distinct[1:] <= median)
    return [-side * distinct[: last + 1] for last in np.flatnonzero(few & apart)]


def _known(problem: Problem, values: Floats) -> bool:
    below = np.array([Density((center,), problem.box).cdf(values) for center, _ in problem.sources])
    return bool((np.minimum(below, 1 - below) > _WITHIN_SOURCE).any())
