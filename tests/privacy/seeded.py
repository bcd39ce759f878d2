"""Repeatable noise, which only tests may use."""

import numpy as np


def seeded_noise(seed):
    rng = np.random.default_rng(seed)
    return lambda totals, scale: totals + np.rint(rng.normal(0, scale, len(totals))).astype(np.int64)
