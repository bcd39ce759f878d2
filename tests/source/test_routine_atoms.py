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


def test_groups_are_told_apart_above_a_high_floor():
    """Little of the healthy part shows there, so a group's middle, spread and skew trade off closely."""
    ages, off = np.arange(20_000) % 3, []
    for rng in map(np.random.default_rng, range(20)):
        middles, spreads = rng.normal(0, 0.12, 3), np.exp(rng.normal(0, 0.1, 3))
        scores = rng.normal(size=20_000) + (rng.random(20_000) < 0.12) * rng.gamma(3, 1.2, 20_000)
        values = np.exp(middles[ages] + spreads[ages] * scores).round(2)
        rows = pd.DataFrame({"age": ages, "x": np.where(values < 2.3, 0, values)})
        lines = denshare.fit_source(rows, by={"age": [0, 1, 2, 3]}, routine=True).intervals()
        off.append((np.log([line.upper.estimate + 0.01 for line in lines]) - middles) / spreads - 1.96)
    assert np.abs(off).mean() < 0.17


def test_a_few_negative_results_do_not_cost_a_skewed_analyte_its_scale():
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(size=40_000) + (rng.random(40_000) < 0.12) * rng.gamma(3, 1.2, 40_000))
    values[:140] = -rng.uniform(0, 0.1, 140)
    center = denshare.fit_source(values.round(2), routine=True)
    assert np.log(center.interval().upper.estimate) == pytest.approx(1.96, abs=0.2)
