"""Verification in the library: CLSI's rule, the test of position and spread, and rows that were used before."""

import numpy as np
import pytest
from scipy import stats

import denshare
from denshare.errors import InvalidInput
from denshare.target.verification import rule
from tests.panels.laws import BY, results


def people(count, seed, middle=100, spread=10):
    return np.random.default_rng(seed).normal(middle, spread, count).round()


def with_outside(count, seed=1):
    return np.r_[people(20 - count, seed).clip(90, 110), [150.0, 50, 151, 49, 152][:count]]


@pytest.fixture(scope="module")
def center():
    return denshare.fit_source(people(20_000, 0), resolution=[1])


@pytest.fixture(scope="module")
def model(center):
    return denshare.adapt(center, people(200, 99))


@pytest.fixture(scope="module")
def table():
    columns = ["sex", "age", "normal", "skewed"]
    return denshare.adapt(denshare.fit_source(results(18_000, 0)[columns], by=BY), results(90, 1)[columns])


def verdicts(done):
    return [(result.round, result.rows, result.outside, result.verdict) for result in done.results]


@pytest.mark.parametrize(("outside", "verdict"), list(enumerate(["accepted"] * 3 + ["repeat"] * 2 + ["rejected"])))
def test_the_rule_for_twenty(model, outside, verdict):
    assert verdicts(model.verify(with_outside(outside))) == [(1, 20, outside, verdict)]


@pytest.mark.parametrize(("outside", "verdict"), [(2, "accepted"), (3, "rejected")])
def test_a_second_round_decides(model, outside, verdict):
    earlier = [model.verify(with_outside(3)), model.verify(people(19, 5))]
    assert earlier[1].results[0].verdict == "too_few_rows"
    earlier.append(model.verify(with_outside(outside, seed=2), earlier=earlier))
    assert verdicts(earlier[-1]) == [(2, 20, outside, verdict)]
    assert model.verify(with_outside(0, seed=3), earlier=earlier).results[0].round == 1


def test_the_first_rounds_rows_are_no_second_round(model):
    first = model.verify(with_outside(3))
    again = model.verify(with_outside(3), earlier=[first])
    assert verdicts(again) == [(2, 0, 0, "too_few_rows")]
    assert [notice.code for notice in again.notices] == ["rows_of_first_round"]


@pytest.mark.parametrize("rows", [20, 37, 60, 120, 1000])
def test_a_right_interval_runs_about_the_same_risks_with_more_rows(rows):
    chances = stats.binom.pmf(np.arange(rows + 1), rows, 0.05)
    found = np.array([rule.verdict(rows, outside, is_second_round=False) for outside in range(rows + 1)])
    assert 0.02 < chances[found != "accepted"].sum() < 0.13
    assert 0.0005 < chances[found == "rejected"].sum() < 0.003


def test_a_limit_itself_is_inside_and_a_censored_result_counts_if_it_is_sure(model):
    [result] = model.verify([80, 120, 79, "<80", "<85", ">130", *[100] * 14], limits=[80, 120]).results
    assert (result.rows, result.outside, result.below, result.interval) == (20, 3, 2, "80 to 120")


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ((80, 120), "fits"),
        ((65, 135), "too_wide"),
        ((88, 112), "too_narrow"),
        ((88, 128), "too_high"),
        ((72, 112), "too_low"),
    ],
)
def test_position_and_spread(model, limits, verdict):
    [fit] = model.verify(rows := people(120, 7), limits=limits).fits
    assert fit.verdict == verdict
    assert fit.spread == pytest.approx(3.92 * rows.std() / np.ptp(limits), rel=0.15)
    assert fit.shift == pytest.approx((rows.mean() - np.mean(limits)) * 3.92 / np.ptp(limits), abs=0.3)


def test_the_count_accepts_an_interval_that_is_too_wide_and_the_headline_does_not(model):
    done = model.verify(people(20, 7, spread=3))
    assert (done.results[0].verdict, done.fits[0].verdict) == ("accepted", "too_wide")
    assert "does not suit" in done.headline


@pytest.mark.parametrize("spread", [2, 10])
def test_rows_that_it_was_adapted_to_do_not_count(spread):
    """However coarsely they are rounded, and with new rows around them."""
    center, own = denshare.fit_source(people(9000, 0, spread=spread)), people(30, 1, spread=spread)
    model = denshare.adapt(center, own)
    for rows, new in ((own, 0), (np.sort(own), 0), (np.r_[people(25, 2, spread=spread), own[5:]], 25)):
        done = model.verify(rows)
        assert new - 2 <= done.results[0].rows <= new
        assert [notice.code for notice in done.notices] == ["rows_were_adapted_to"]
    assert model.verify(own, limits=[80, 120]).results[0].rows == 30


def test_new_rows_that_agree_by_chance_do_count():
    model = denshare.adapt(denshare.fit_source(people(9000, 0, spread=2)), np.sort(people(120, 1, spread=2)))
    for seed in range(2, 30):
        rows = people(40, seed, spread=2)
        assert not model.verify(np.sort(rows) if seed % 2 else rows).notices


def test_a_panel_is_verified_by_group_and_knows_its_volunteers_in_any_order(table):
    new, volunteers = results(126, 2), results(90, 1).sample(9, random_state=0)
    new.loc[(new.sex == "M") & (new.age >= 50), "skewed"] *= 3
    done = table.verify(np.vstack([new.iloc[:, :4], volunteers.iloc[:, :4]]).tolist(), columns=list(new.columns[:4]))
    assert {result.rows for result in done.results} == {21}
    assert [(own.column, own.label) for own in done.results if own.verdict == "rejected"] == [
        ("skewed", "M, age 50 to <70")
    ]
    assert done.notices[0].rows == tuple(range(127, 136))


def test_given_limits_pool_the_groups_that_they_do_not_tell_apart(table):
    limits = [
        {"column": "Normal", "group": {"sex": "f"}, "lower": 85, "upper": 135},
        {"column": "skewed", "group": {"age": [30, 70], "sex": "M"}, "upper": 75},
    ]
    found = [(own.label, own.interval, own.rows) for own in table.verify(results(120, 2), limits=limits).results]
    assert found == [("F", "85 to 135", 60), ("M, age 30 to <70", "up to 75", 40)]
    assert len(table.verify(results(120, 2), limits=table.intervals()).results) == 12


def test_a_joint_models_columns_are_verified_alone_so_a_row_may_lack_one():
    rows = results(9000, 0)[["normal", "skewed"]]
    model, new = denshare.adapt(denshare.fit_source(rows), rows[:40]), rows[40:65].copy()
    new.iloc[:3, 0] = np.nan
    assert [result.rows for result in model.verify(new).results] == [22, 25]


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ([1, 2], "which column"),
        ({"normal": [5, 1]}, "in that order"),
        ({"normal": [None, None]}, "in that order"),
        ({"normal": 5}, "in that order"),
        ({"other": [1, 2]}, "there is no column"),
        ([{"column": "normal", "group": {"age": [18, 65]}, "upper": 1}], "10, 30, 50, 70"),
        ([{"column": "normal", "group": {"sex": "X"}, "upper": 1}], "F or M"),
    ],
)
def test_limits_that_cannot_be_meant_are_refused(table, limits, words):
    with pytest.raises(InvalidInput, match=words):
        table.verify(results(30, 2), limits=limits)


def test_given_limits_are_counted_even_where_the_source_withheld_a_group():
    source, new = results(18_000, 0).iloc[:, :3], results(240, 2).iloc[:, :3]
    model = denshare.adapt(denshare.fit_source(source[source.age < 50], by=BY), results(42, 1).iloc[:, :3])
    assert len(model.verify(new).results) == 4
    done = model.verify(new, limits=[60, 170])
    assert (verdicts(done), done.fits) == ([(1, 240, 0, "accepted")], [])
