"""How many rows each cell has, and how many it needs."""

import math

import numpy as np
from scipy.special import softmax

from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.privacy.cells import CellSizes, GroupSizes
from denshare.source import tuning
from denshare.source.tallier import Tallier

# How far a group's share of filled cells may lie from its column's, and how often. The last is another matter.
_GAPS, _GAP_CHANCES = np.array([0.01, 0.04, 0.15, 0.6]), np.array([0.5, 0.25, 0.15, 0.1])
_MOST_COUNTS = 4


def least_rows(width: int, deviation: float, groups: Groups | None = None) -> int:
    """For a cell to be released: enough to place its middle, and far more than noise gives a group with no rows."""
    if groups and groups.smooth:  # a curve's step shares its place with the steps beside it
        return max(20, math.ceil(deviation * max(4 * math.sqrt(width), 12)))
    return max(50, math.ceil(deviation * max(10 * math.sqrt(width), 26)))


def rows_to_survey(width: int, deviation: float) -> int:
    """In all groups together, for a column's values to be found through the noise. To two digits."""
    return int(float(f"{175 * max(deviation, 0.5) * math.sqrt(width):.2g}"))


def group_sizes(tallier: Tallier, groups: Groups) -> Floats:
    return np.maximum(tallier.as_recorded(GroupSizes(len(groups)), _sizes_share(groups)).values, 1)


def _sizes_share(groups: Groups) -> float:
    """A curve's steps are released with fewer rows, so an empty one must be told apart more sharply."""
    return tuning.SIZES_SHARE * (4 if groups.smooth else 1)


def counted_cells(tallier: Tallier, groups: Groups, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """For the columns in `tallier.codes`: the rows (columns, groups) and their variances, and the codes that show.

    A column is counted again while it is open whether one of its cells has enough rows.
    """
    columns, deviation = np.array(list(tallier.codes)), tallier.curator.deviation
    sums, precisions = np.zeros((len(columns), len(sizes) + 1)), np.zeros((len(columns), 1))
    share, is_open = tuning.CELL_SIZES_SHARE / (1 if len(sizes) > 1 else 4), np.full(len(columns), True)
    least = least_rows(len(columns), deviation, groups)
    for _ in range(_MOST_COUNTS):
        tally = CellSizes(len(sizes), tallier.width, {at: tallier.codes[at] for at in columns[is_open].tolist()})
        noisy = tallier.as_recorded(tally, share)
        sums[is_open] += noisy.values.reshape(-1, len(sizes) + 1) / noisy.deviation**2
        precisions[is_open] += noisy.deviation**-2
        counts = sums / precisions
        rows, variances = _shrunk(counts[:, :-1], 1 / precisions, sizes, deviation**2 / _sizes_share(groups))
        may_be_enough = np.maximum(sizes, rows.max(axis=0)) > least
        is_open[:] = ((np.abs(rows - least) < 3 * np.sqrt(variances)) & may_be_enough).any(axis=1)
        if not (share := share * min(1, 6 * is_open.mean())):
            break
    return rows, variances, counts[:, -1] * (counts[:, -1] * np.sqrt(precisions[:, 0]) > tuning.CLEAR)


def _shrunk(counts: Floats, noise: Floats, sizes: Floats, of_sizes: float) -> tuple[Floats, Floats]:
    """The posterior means and variances, from noisy `counts` (columns, groups) and the groups' noisy `sizes`.

    `noise` and `of_sizes` are those two's variances. A column is mostly as complete in one group as in the next.
    """
    filled = (counts.sum(axis=1, keepdims=True) / sizes.sum()).clip(0, 1)
    filled = np.where(1 - filled < 2 * np.sqrt(len(sizes) * (noise + of_sizes)) / sizes.sum(), 1, filled)
    # The cells tell of their group's size too, as far as their columns are complete.
    precisions = filled**2 / (noise + sizes**2 * filled * (1 - filled) / 2)
    of_both = 1 / (1 / of_sizes + precisions.sum(axis=0))
    sizes = np.maximum(of_both * (sizes / of_sizes + (precisions * counts / filled.clip(1e-9)).sum(axis=0)), 1)

    expected, spreads = filled * sizes, ((_GAPS[:, None, None] * sizes) ** 2 + of_both) * np.ones_like(filled)
    logs = -((counts - expected) ** 2 / (spreads + noise) + np.log(spreads + noise)) / 2
    chances = np.broadcast_to(_GAP_CHANCES[:, None, None], logs.shape)
    for _ in range(5):
        weights = softmax(logs + np.log(chances), axis=0)
        chances = (weights.sum(axis=2, keepdims=True) + 2 * _GAP_CHANCES[:, None, None]) / (len(sizes) + 2)
    gains = spreads / (spreads + noise)
    each = expected + gains * (counts - expected)
    means = (weights * each).sum(axis=0)
    return means.clip(1, sizes), (weights * (gains * noise + (each - means) ** 2)).sum(axis=0)
