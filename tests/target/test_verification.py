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
    return np.r_[people(20 - count, seed).clip(85, 115), [126.0, 74, 127, 73, 128][:count]]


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
    [later] = model.verify(with_outside(0, seed=3), earlier=earlier).results
    assert (later.round, later.status, later.decides) == (1, verdict, verdict == "accepted")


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
    assert (result.rows, result.outside, result.below, result.interval) == (19, 3, 2, "80 to 120")
    assert result.outside_rows == [3, 4, 6]


def test_results_that_may_lie_on_either_side_decide_nothing_and_are_named(model):
    done = model.verify(["<100"] * 20)
    assert verdicts(done) == [(1, 0, 0, "too_few_rows")]
    assert [(notice.code, len(notice.rows)) for notice in done.notices] == [("results_decide_nothing", 20)]
    assert "have not been verified" in done.standing


def test_outliers_are_named_and_must_be_replaced(model):
    done = model.verify(np.r_[people(18, 1), 1000, 999])
    assert verdicts(done) == [(1, 18, 0, "too_few_rows")]
    assert [(notice.code, notice.rows) for notice in done.notices] == [("outliers_left_out", (19, 20))]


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


def test_an_interval_that_is_too_wide_is_repeated_and_then_rejected(model):
    first = model.verify(people(20, 7, spread=4.5))
    [one], [two] = first.results, model.verify(people(20, 8, spread=4.5), earlier=[first]).results
    assert [(own.outside, own.misfit, own.status) for own in (one, two)] == [
        (0, "too_wide", "repeat"),
        (0, "too_wide", "rejected"),
    ]
    assert ("does not suit" in first.headline, one.outcome) == (
        True,
        "the limits are too wide; repeat with 20 new results",
    )


def test_a_models_own_limits_are_judged_as_the_same_limits_typed_in():
    def creatinine(count, seed, ill):
        rng = np.random.default_rng(seed)
        return (
            rng.lognormal(-0.1, 0.17, count) * np.where(rng.random(count) < ill, rng.uniform(1, 5, count), 1)
        ).round(2)

    model = denshare.adapt(denshare.fit_source(creatinine(20_000, 0, 0.08)), creatinine(30, 1, 0.08))
    [own] = model.verify(healthy := creatinine(40, 2, 0)).results
    [typed] = model.verify(healthy, limits=[own.lower, own.upper]).results
    assert own.upper > 2.5
    assert (own.verdict, own.misfit) == (typed.verdict, typed.misfit)
    assert own.misfit in ("too_wide", "too_high")


@pytest.mark.parametrize("width", [1, 5])
def test_people_who_are_pasted_twice_count_once(width):
    rows = np.random.default_rng(0).normal(100, 10, (10, width)).round(1)
    limits = {f"x{at}": [80, 120] for at in range(width)}
    for twice in (np.vstack([rows, rows]), np.repeat(rows, 2, axis=0), np.vstack([rows, rows[:9], [[95] * width]])):
        done = denshare.verify(twice, limits, columns=list(limits))
        assert done.results[0].rows <= 11
        assert done.notices[0].code == "rows_sent_twice"


def test_volunteers_are_known_with_one_column_changed_and_however_many_they_were():
    rng, names = np.random.default_rng(0), list("abcdefgh")
    center = denshare.fit_source(rng.normal(100, 10, (9000, 8)).round(1), columns=names, by={})
    model = denshare.adapt(center, own := rng.normal(100, 10, (26_000, 8)).round(1), columns=names)
    again = own[-40:][::-1] + 0.5 * (np.arange(8) == 3)
    done = denshare.PanelModel.from_json(model.to_json()).verify(again, columns=names)
    assert {result.rows for result in done.results} == {0}


def test_the_same_people_without_those_who_were_outside_are_no_second_round(model):
    first = model.verify(rows := np.r_[people(20, 1).clip(85, 115), 126, 74, 127])
    assert first.results[0].status == "repeat"
    assert model.verify(np.sort(rows[:20]), earlier=[first]).results[0].status == "repeat"


def test_bands_whose_labels_are_alike_stand_apart():
    rng, edges = np.random.default_rng(0), [20240101, 20240108, 20240115]
    lines = [{"column": "x", "group": {"day": edges[at : at + 2]}, "lower": 80, "upper": 120} for at in range(2)]
    rows = np.c_[np.repeat(edges[:2], 20), np.r_[rng.normal(125, 10, 20), np.linspace(84, 116, 20)]]
    done = denshare.verify(rows, lines, columns=["day", "x"])
    assert [own.status for own in done.results] == ["rejected", "accepted"]
    assert "1 accepted, 1 rejected" in done.standing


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
    assert (verdicts(done), done.fits[0].verdict) == ([(1, 240, 0, "rejected")], "too_wide")
