"""A small band that lies far from all others gets its own limits, and does not spoil a small band that is near."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.apart import KINDS, study
from denshare.source import tuning
from denshare.source.cells import apart, rounds
from denshare.source.cells.bins import Bins
from denshare.source.cells.prior import Prior

WHOLE, _, IN_PART = KINDS


def errors_of(kind, rows):
    """Of the far band's limits and of the near one's, and how often the far band's ranges hold."""
    studies = [study(kind, rows, np.random.default_rng(seed)) for seed in range(2)]
    errors, held = map(np.concatenate, zip(*studies, strict=True))
    return *errors.mean(axis=(0, 2)), held[:, 0].mean()


as_released = cache(errors_of)


def about_without_shifts(bins, *fitted, about=Bins.about):
    return replace(about(bins, *fitted), shifted=0.0)


@pytest.mark.parametrize(("kind", "rows"), [(WHOLE, 220), (IN_PART, 600)])
def test_a_small_far_band_gets_its_own_limits(kind, rows):
    far, near, held = as_released(kind, rows)
    assert (far < 0.35, near < 0.16, held > 0.6) == (True, True, True)


@pytest.mark.parametrize(
    ("kind", "rows", "without"),
    [
        (WHOLE, 220, (rounds, "other_start", lambda _: None)),
        (WHOLE, 220, (tuning, "SMALL_GROUP", 0)),
        (IN_PART, 600, (apart, "_PORTIONS", np.ones(1))),
        (WHOLE, 220, (Bins, "about", about_without_shifts)),
        (WHOLE, 220, (Prior, "aspects", property(lambda own: np.full((len(own.own_blocks), 2), 0.5)))),
    ],
    ids=["the search", "questions about the bulk", "portions", "shifts that explain a mode", "a place's own oddness"],
)
def test_its_limits_are_worse_without(monkeypatch, kind, rows, without):
    error = as_released(kind, rows)[0]
    monkeypatch.setattr(*without)
    assert errors_of(kind, rows)[0] > 1.3 * error
