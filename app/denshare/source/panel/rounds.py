"""What a panel asks of the curator, and in what order."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.errors import UnusableRows
from denshare.privacy.curator import Curator
from denshare.privacy.panels import FULL_WEIGHT, CellSizes, CellSums, Features, GroupSizes, Lengths, split
from denshare.source.panel.borrowing import borrowed, kernels_of
from denshare.source.panel.column import UNIT, Estimate
from denshare.source.panel.survey import surveyed

_SIZES_SHARE, _CELLS_SHARE, _MOMENTS_SHARE, _LENGTHS_SHARE = 0.01, 0.025, 0.05, 0.01
_CLEARLY_FILLED = 4
_USUAL_GAPS = 0.1  # by which the share of a column's cells that are filled differs between groups
_MOST_MOMENTS = 3  # rounds; only columns whose groups lie far apart need more than one
_STEP_SHARES = (0.12, 0.18, 0.3, 1.0)  # each of what is left
_MOMENTS_LENGTH = 0.75  # for each column: few rows' moments are longer
_SURVEYED_ROWS, _ROUGH_ROWS, _FINAL_ROWS = 400_000, 30_000, 200_000  # in all, and twice in the smallest group
_SHARED_BIAS = 0.05  # the scores by which a limit errs for each unit of its tail's weight that goes to the shared sum
_TAIL_NOISE = 8.0  # and those by which it moves, once groups have borrowed, for a unit of noise on a step's mean


class Measured(NamedTuple):
    rows: float
    least: int
    """The rows that a cell needs."""
    estimates: dict[int, Estimate]
    """Of the columns that were found and vary."""


def least_rows(width: int, deviation: float) -> int:
    """For a cell to be released: enough to place its middle, and far more than noise gives a group with no rows."""
    return max(50, math.ceil(deviation * max(10 * math.sqrt(width), 26)))


def measured(curator: Curator, columns: Sequence[Column], groups: Groups) -> Measured:
    width, kernels = len(columns), kernels_of(groups)
    sizes = curator.measure(GroupSizes(len(groups)), _SIZES_SHARE).values
    rows, least = sizes.sum(), least_rows(1, curator.deviation)
    if sizes.max() < least:
        raise UnusableRows("panel_too_thin", least=least)
    smallest, sizes = sizes[sizes >= least].min(), np.maximum(sizes, 1)
    surveys = surveyed(curator, columns, sizes.sum(), min(1, _SURVEYED_ROWS / sizes.sum()))
    if not (varied := [at for at, survey in surveys.items() if not survey.is_constant]):
        raise UnusableRows("panel_too_thin", least=least_rows(width, curator.deviation))
    counts = _cell_sizes(curator, varied, sizes, kernels)
    estimates = {at: Estimate.first(surveys[at], own) for at, own in zip(varied, counts, strict=True)}

    worth = math.sqrt(len(groups))  # the shared sum then has as much noise as those of all groups together

    def features(tables: Mapping[int, NDArray[np.int8]]) -> Features:
        return Features(width, {at: estimates[at].edges for at in tables}, tables)

    def summed(of: Features, bound: float, share: float, wanted: int) -> tuple[dict[int, Floats], float]:
        sampling = min(1, wanted / smallest)
        noisy = curator.measure(CellSums(of, math.ceil(bound), worth), share, sampling)
        unit = FULL_WEIGHT * UNIT * sampling
        sums = noisy.values.reshape(len(of.tables), len(groups) + 1, -1) / unit
        return {
            at: own[:-1] + np.outer(estimates[at].rows / estimates[at].rows.sum(), worth * own[-1])
            for at, own in zip(of.tables, sums, strict=True)
        }, noisy.deviation / unit

    for _ in range(_MOST_MOMENTS):
        if far := {at: estimate.moments for at, estimate in estimates.items() if estimate.is_far}:
            bound = UNIT * _MOMENTS_LENGTH * math.sqrt(sum(estimates[at].rows.sum() for at in far) / sizes.sum() + 3)
            share = _MOMENTS_SHARE * (len(far) + 3) / (len(estimates) + 3)
            sums, noise = summed(features(far), bound, share, _ROUGH_ROWS)
            estimates |= {at: estimates[at].after_moments(sums[at], noise, kernels) for at in far}
    bound, kept = UNIT * math.sqrt(3 + len(estimates) / 6), 1.0  # until the curves are near enough to measure it
    for share in _STEP_SHARES:
        steps = features({at: estimate.steps for at, estimate in estimates.items()})
        if share == _STEP_SHARES[1]:
            bound, kept = _best_bound(curator, steps, sizes, worth, min(1, _SURVEYED_ROWS / sizes.sum()))
        sums, noise = summed(steps, bound, share * curator.left, _FINAL_ROWS if share == 1 else _ROUGH_ROWS)
        estimates = {at: estimate.after_steps(sums[at], noise, kept, kernels) for at, estimate in estimates.items()}
    return Measured(max(rows, 1), least_rows(len(estimates), curator.deviation), estimates)


def _cell_sizes(curator: Curator, columns: Sequence[int], sizes: Floats, kernels: Floats) -> Floats:
    """(columns, groups). A column is mostly as complete in one group as in the next, so they borrow here too."""
    noisy = curator.measure(CellSizes(len(sizes), columns), _CELLS_SHARE)
    counts = noisy.values.reshape(len(columns), -1).T
    # The cells tell of their group's size too, as far as the columns are filled alike in all groups.
    usual = np.clip(counts.sum(axis=0) / sizes.sum(), 0, 1)
    precisions = usual**2 / (noisy.deviation**2 + np.outer(sizes**2, usual * (1 - usual) / 2))
    own = _SIZES_SHARE / curator.deviation**2
    seen = (precisions * counts / np.maximum(usual, 1e-9)).sum(axis=1)
    sizes = np.maximum((own * sizes + seen) / (own + precisions.sum(axis=1)), 1)
    variances = np.tile((noisy.deviation / sizes[:, None]) ** 2, len(columns))
    shares, variances = borrowed(counts / sizes[:, None], variances, kernels, np.full(len(columns), _USUAL_GAPS))
    # A group that never has some test must not get limits for it by chance.
    shares *= shares > np.minimum(_CLEARLY_FILLED * np.sqrt(variances), 0.5)
    return np.asarray(np.maximum(np.minimum(shares, 1) * sizes[:, None], 1).T)


def _best_bound(curator: Curator, steps: Features, sizes: Floats, worth: float, sampling: float) -> tuple[float, float]:
    """With the share of its weight that a row in a tail keeps in its own group.

    A low bound takes little noise. But rows that lie in many tails at once, as with related columns, then speak less
    for their group than for all, and the longest lose weight.
    """
    limits = 1.7 * UNIT * math.sqrt(len(steps.tables)) * 1.3 ** np.arange(-8.0, 1)
    noisy = curator.measure(Lengths(steps, limits[:-1]), _LENGTHS_SHARE, sampling)
    counts = noisy.values * (noisy.values > 2.5 * noisy.deviation) + 1e-9
    lengths = limits / math.sqrt(1.3)
    bounds = np.geomspace(limits[0], limits[-1], 40)
    tails = counts * lengths**2 / (counts @ lengths**2)
    in_group, shared = (weights @ tails for weights in split(lengths / bounds[:, None], worth))
    noise = bounds / UNIT * curator.deviation / math.sqrt(curator.left) / np.median(sizes) / in_group
    best = np.argmin(np.hypot(_SHARED_BIAS * shared + (1 - in_group - shared), _TAIL_NOISE * noise))
    return bounds[best], in_group[best]
