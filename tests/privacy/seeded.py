"""Repeatable noise, which only tests may use."""

import zlib

import numpy as np


def seeded_noise(seed):
    rng = np.random.default_rng(seed)
    return lambda totals, scale: totals + np.rint(rng.normal(0, scale, len(totals))).astype(np.int64)


def noise_by_content(totals, scale):
    """The same tallies get the same noise, in whatever order the tests run.

    Another processor may ask slightly other questions, and so get other noise. A threshold must hold on any draw.
    """
    return seeded_noise(zlib.crc32(totals.tobytes() + repr(round(scale, 6)).encode()))(totals, scale)
