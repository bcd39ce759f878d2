"""One histogram from the counts of exact rows and of rows that lie beyond a detection limit."""

import numpy as np

from denshare.density import Floats
from denshare.source.pilot.survey import Histogram

_SURE_BIN, _SURE_TOTAL, _LIKELY_BIN = 4.7, 4.0, 2.0  # deviations of the noise
_MOST_LEVERAGE = 5  # censored rows for each exact one whose place they take after


def with_censored(exact: Histogram, step: float, below: Floats, above: Floats) -> Histogram:
    """`below` and `above` count censored rows by the bin of their limit.

    This is Kaplan and Meier's estimate: censored rows are shared out like the rows that are known to lie beyond
    their limit. Where there are too few of those, the bins beyond it become one, which is open at its far end.
    """
    found = _with_below(exact, step, _beyond_noise(below, exact.deviation))
    return _mirrored(_with_below(_mirrored(found), step, _regrouped(above, exact, found)[::-1]))


def _regrouped(counts: Floats, before: Histogram, after: Histogram) -> Floats:
    """The counts that are not noise, once the lowest bins have become one."""
    counts, joined = _beyond_noise(counts, before.deviation), len(before.counts) - len(after.counts) + 1
    return np.append(counts[:joined].sum(), counts[joined:])


def _beyond_noise(counts: Floats, deviation: float) -> Floats:
    sure = np.where(counts > _SURE_BIN * deviation, counts, 0.0)
    scattered = counts - sure
    likely = np.where(scattered > _LIKELY_BIN * deviation, scattered, 0.0)
    # Many different limits may each be lost in the noise, though their sum is not.
    if likely.any() and scattered.sum() > _SURE_TOTAL * deviation * np.sqrt(len(counts)):
        return np.asarray(sure + likely * scattered.sum() / likely.sum())
    return sure


def _with_below(found: Histogram, step: float, below: Floats) -> Histogram:
    counts, first, lowest = found.counts.copy(), 0, -np.inf
    is_one_value = np.r_[False, (np.diff(found.edges) < 1.5 * step) & (found.sure > 0), False]
    for at in np.flatnonzero(below).tolist():
        # A limit that is a recorded value has its bin above it. Any other is taken to cut its bin in half.
        is_recorded = at > first and is_one_value[at]
        end = at if is_recorded else at + 1
        beyond = counts[first:end]
        shares = beyond if is_recorded else np.r_[beyond[:-1], beyond[-1] / 2]
        surely_beyond = beyond[:-1].sum() - _SURE_TOTAL * found.deviation * np.sqrt(len(beyond))
        if _MOST_LEVERAGE * surely_beyond > below[at]:
            beyond += below[at] * shares / shares.sum()
        else:
            last = min(end - 1, len(counts) - 3)  # one inner bin must be left
            counts[last] = counts[first : last + 1].sum() + below[at]
            first, lowest = last, found.edges[last]
    return Histogram(found.edges[first:], counts[first:], found.deviation, (lowest, found.seen[1]))


def _mirrored(found: Histogram) -> Histogram:
    return Histogram(-found.edges[::-1], found.counts[::-1], found.deviation, (-found.seen[1], -found.seen[0]))
