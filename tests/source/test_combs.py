"""Columns that take few values: converted from another unit, or computed from a rounded result."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import denshare

ONE_GROUP = {"by": {"age": [0, 1]}}


def creatinine(count, seed):
    """In mg/dL, to one decimal."""
    return np.random.default_rng(seed).lognormal(-0.1, 0.25, count).round(1)


def fitted(values, **options):
    rows = pd.DataFrame({"age": 0, "x": values})
    return denshare.fit_source(rows if "by" in options else rows[["x"]], **options)


def limits(laws):
    return laws.quantiles_of(0, norm.ppf([0.025, 0.975])).ravel().tolist()


@pytest.mark.parametrize("options", [{}, ONE_GROUP, {"resolution": [1]}], ids=str)
@pytest.mark.parametrize("count", [3500, 30_000])
def test_results_that_were_converted_and_rounded_again_keep_their_own_step(count, options):
    for seed in range(3):
        release = fitted((88.4 * creatinine(count, seed)).round(), **options)
        assert limits(release) == pytest.approx(88.4 * np.exp(-0.1 + np.array([-0.49, 0.49])), abs=5)
        assert not release.metadata.codes


def test_a_step_need_not_start_from_zero():
    fahrenheit = (32 + 1.8 * np.random.default_rng(0).normal(20, 3, 20_000).round()).round(2)
    assert fitted(fahrenheit, **ONE_GROUP).resolution == pytest.approx([1.8], rel=0.01)


@pytest.mark.parametrize(("count", "width", "heaped"), [(20_000, 1, 0.7), (5000, 6, 0.9)])
def test_values_that_are_only_heaped_on_a_step_keep_the_finer_one(count, width, heaped):
    rng = np.random.default_rng(0)
    pressures = rng.normal(125, 15, (count, width))
    rows = pd.DataFrame(np.where(rng.random(pressures.shape) < heaped, pressures.round(-1), pressures.round()))
    assert denshare.fit_source(rows.rename(columns="x{}".format).assign(age=0), **ONE_GROUP).resolution == [1] * width


def thyroid_panel(count, seed):
    """The lowest eighth of TSH has a second decimal. Its lower limit is 0.06."""
    rng = np.random.default_rng(seed)
    tsh, others = rng.lognormal(-0.2, 1.3, count), {name: rng.normal(100, 20, count).round() for name in "abcd"}
    return pd.DataFrame({"age": 0, "tsh": np.where(tsh < 0.2, tsh.round(2), tsh.round(1)), **others})


@pytest.mark.parametrize("seed", range(3))
def test_a_source_keeps_the_further_digit_of_its_lowest_results(seed):
    panel = denshare.fit_source(thyroid_panel(5000, seed), **ONE_GROUP)
    assert panel.resolution == [0.01, 1, 1, 1, 1]
    assert limits(panel)[0] == pytest.approx(0.064, abs=0.015)


def test_a_target_keeps_it_though_its_source_does_not():
    panel = denshare.fit_source(thyroid_panel(20_000, 0)[["age", "tsh"]].round(1), **ONE_GROUP)
    model = denshare.adapt(panel, thyroid_panel(120, 1)[["age", "tsh"]])
    assert (panel.resolution, model.report.resolution) == ([0.1], [0.01])
    flags = model.flags(thyroid_panel(5000, 2)[["age", "tsh"]])["tsh"]
    assert list(flags).count("L") / 5000 == pytest.approx(0.025, abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_a_floor_and_a_ceiling_are_no_step_for_the_small_values_between_them(seed):
    rng = np.random.default_rng(seed)
    values = np.r_[rng.lognormal(-0.1, 0.5, 3500).clip(0.7), np.full(1200, 200)]
    panel = fitted(values, keep_all=True, **ONE_GROUP)
    assert not panel.resolution
    assert panel.quantiles_of(0, norm.ppf([0.6])).item() == pytest.approx(np.quantile(values, 0.6), rel=0.07)


def test_a_code_is_left_out_of_a_converted_column():
    values = np.where(np.arange(20_000) % 10, (88.4 * creatinine(20_000, 0)).round(), 999)
    panel = fitted(values, **ONE_GROUP)
    assert limits(panel) == pytest.approx(88.4 * np.exp(-0.1 + 0.25 * norm.ppf([0.025, 0.975])), abs=5)
    assert panel.metadata.left_out == pytest.approx([0.1], abs=0.01)


@pytest.mark.parametrize("options", [{}, ONE_GROUP], ids=str)
def test_the_values_of_an_uneven_comb_are_no_codes(options):
    for seed in range(4):
        filtration = (70 * creatinine(30_000, seed) ** -1.154).round()
        release = fitted(filtration, **options)
        assert limits(release) == pytest.approx(np.quantile(filtration, [0.025, 0.975]), abs=1)
        assert not release.metadata.codes


@pytest.mark.parametrize("formula", [lambda mg: 88.4 * mg, lambda mg: 70 * mg**-1.154], ids=["converted", "eGFR"])
def test_a_target_takes_the_values_of_a_comb_for_rounded_results(formula):
    panel = fitted(formula(creatinine(20_000, 0)).round(), **ONE_GROUP)
    population = formula(np.random.default_rng(1).lognormal(0, 0.25, 100_000).round(1)).round()
    found = []
    for rows in np.split(population[:2400], 6):
        [line] = denshare.adapt(panel, pd.DataFrame({"age": 0, "x": rows})).intervals()
        found.append([end.estimate for end in line.ends])
    assert np.mean(found, axis=0) == pytest.approx(np.quantile(population, [0.025, 0.975]), rel=0.07)
