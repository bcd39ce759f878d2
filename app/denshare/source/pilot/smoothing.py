"""What a column's counts show beyond its fitted mixture, smoothed as far as chance and the noise call for."""

import numpy as np

from denshare.density import Floats
from denshare.source.pilot.survey import Histogram

# Tuned; benchmarks/fidelity.py measures a change.
_SLOW_WAVES = 0.7  # times the cube root of the rows: if such waves are there by chance, they are too gentle to ripple
_BINS_A_WAVE = 2  # at the least, unless the bins are known to hold whole recording steps
_PRICE = 3  # of a degree of freedom, in chi-squared
_HEEDED = 0.25, 0.15  # a bin is half heeded at the lesser of these: times the noise's variance, and times a usual bin


def smoothed(found: Histogram, fitted: Floats, doubt: float, whole_steps: bool) -> Floats:
    """The share of the rows below each edge, given the share `fitted` that the mixture has there.

    The gap between the two is followed in its slow waves, as far as there is `doubt` of the mixture, and in faster ones
    if Mallows's Cp finds more in them than chance. Thin bins that hold less than their noise keep the mixture's share.
    """
    shares = np.diff(fitted, prepend=0, append=1).clip(1e-9)
    rows = max(found.counts.sum(), found.deviation)
    heed = shares / (shares + min(_HEEDED[0] * found.deviation**2 / rows, _HEEDED[1] * shares @ shares))
    rows = max(heed @ found.counts / (heed @ shares), found.deviation)
    gaps, variances = found.counts / rows - shares, (rows * shares + found.deviation**2) / rows**2

    def risk(smoother: Floats) -> float:
        by_bin = np.diff(smoother, axis=0, prepend=0, append=0) * heed
        return float(((gaps - by_bin @ gaps) ** 2 / variances).sum() + _PRICE * by_bin.trace())

    slowest = max(doubt * _SLOW_WAVES * rows ** (1 / 3), 0.1)
    fastest = max(heed.sum() * (2 if whole_steps else 1 / _BINS_A_WAVE), slowest)
    best = min(_smoothers(shares, np.geomspace(slowest, fastest, 8)), key=risk)
    return np.maximum.accumulate((fitted + best @ (heed * gaps)).clip(0, 1))


def _smoothers(shares: Floats, waves: Floats) -> list[Floats]:
    """For each number of `waves`, the matrix (edges, bins) that turns the bins' gaps into smooth running totals.

    They are the nearest totals whose ratio to the mixture changes slowly, which damps wave k by 1 + (k / waves)^4.
    """
    count = len(shares)
    running = np.tri(count - 1, count)
    to_totals, weights = running * shares, (shares[:-1] + shares[1:]) / 2
    to_totals -= np.outer(to_totals.sum(axis=1), shares)  # so that the ratios move no mass in all
    steps = np.diff(np.eye(count), axis=0)
    nearness, unevenness = to_totals.T * weights, steps.T / (weights + 0.01 / count) @ steps
    pinned = nearness @ to_totals + np.outer(shares, shares)
    return [to_totals @ np.linalg.solve(pinned + unevenness / (np.pi * k) ** 4, nearness @ running) for k in waves]
