"""Routine results of which many share one value."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import denshare


@pytest.mark.parametrize("by", [None, {"age": [0, 1, 2, 3]}])
@pytest.mark.parametrize(("share", "is_zero"), [(0.85, False), (0.1, True), (0.4, True), (0.6, True)])
def test_the_healthy_limits_are_found_above_a_floor_or_a_zero_that_stands_for_it(by, share, is_zero):
    rng, least = np.random.default_rng(0), round(np.exp(norm.ppf(share)), 2)
    values = np.exp(rng.normal(size=12_000) + (rng.random(12_000) < 0.12) * rng.gamma(3, 1.2, 12_000)).round(2)
    floor = 0 if is_zero else least
    rows = pd.DataFrame({"age": np.arange(12_000) % 3, "x": np.where(values < least, floor, values)})
    center = denshare.fit_source(rows if by else rows[["x"]], by=by, routine=True)
    for line in center.intervals() if by else [center.interval()]:
        assert line.lower.estimate == pytest.approx(floor, abs=0.01)
        assert np.log(line.upper.estimate) == pytest.approx(1.96, abs=0.3)


@pytest.mark.parametrize("by", [None, {"age": [0, 1, 2, 3]}])
def test_an_atom_amid_the_values_is_not_taken_for_a_narrow_healthy_part(by):
    rng = np.random.default_rng(0)
    values = 100 + 15 * (rng.normal(size=12_000) + (rng.random(12_000) < 0.12) * rng.gamma(3, 1.2, 12_000))
    rows = pd.DataFrame({"age": np.arange(12_000) % 3, "x": np.where(rng.random(12_000) < 0.25, 100, values.round())})
    center = denshare.fit_source(rows if by else rows[["x"]], by=by, routine=True)
    for line in center.intervals() if by else [center.interval()]:
        assert [end.estimate for end in line.ends] == pytest.approx([72.8, 127.2], abs=4)
