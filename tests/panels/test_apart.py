"""Groups that lie far from the others get their own limits, and do not spoil those that are near."""

from functools import cache

import numpy as np
import pytest

import denshare
from benchmarks.apart import KINDS, study
from denshare.source import tuning
from denshare.source.cells import apart
from denshare.source.cells.prior import Prior

WHOLE, _, IN_PART = KINDS


def errors_of(kind, rows, count):
    """Of the far band's limits and of the near one's, and how often the far band's ranges hold."""
    studies = [study(kind, rows, np.random.default_rng(seed)) for seed in range(count)]
    errors, held = map(np.concatenate, zip(*studies, strict=True))
    return *errors.mean(axis=(0, 2)), held[:, 0].mean()


as_released = cache(errors_of)


@pytest.mark.parametrize(("kind", "rows"), [(WHOLE, 220), (IN_PART, 600)])
def test_a_small_far_band_gets_its_own_limits(kind, rows):
    far, near, held = as_released(kind, rows, 2)
    assert (far < 0.35, near < 0.16, held > 0.6) == (True, True, True)


@pytest.mark.parametrize(
    ("kind", "rows", "count", "without"),
    [
        (IN_PART, 600, 2, (apart, "_searched", lambda _: None)),
        (WHOLE, 220, 2, (tuning, "SMALL_GROUP", 0)),
        (IN_PART, 600, 2, (apart, "_PORTIONS", np.ones(1))),
        # It guards against rare misses, which take more studies to show.
        (WHOLE, 220, 10, (Prior, "aspects", property(lambda own: np.full((len(own.own_blocks), 2), 0.5)))),
    ],
    ids=["the search", "questions about the bulk", "portions", "a place's own oddness"],
)
def test_its_limits_are_worse_without(monkeypatch, kind, rows, count, without):
    error = as_released(kind, rows, count)[0]
    monkeypatch.setattr(*without)
    assert errors_of(kind, rows, count)[0] > 1.3 * error


def test_large_groups_that_lie_apart_do_not_lend_each_other_their_modes(monkeypatch):
    def error():
        errors = []
        for rng in map(np.random.default_rng, range(12)):
            middles, groups = rng.normal(0, 3.5, 5), np.arange(3000) % 5
            rows = np.column_stack([groups, middles[groups] + rng.normal(size=3000)])
            lines = denshare.fit_source(rows, columns=["age", "x"], by={"age": list(range(6))}).intervals()
            errors.append([[end.estimate for end in line.ends] for line in lines] - middles[:, None] - [-1.96, 1.96])
        return np.abs(errors).mean()

    assert (aligned := error()) < 0.14
    monkeypatch.setattr(apart, "_aligned", lambda _: None)
    assert error() > 1.2 * aligned
