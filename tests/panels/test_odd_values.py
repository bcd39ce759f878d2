"""One policy for a column and a panel: codes are left out and named, and whatever else is odd is kept."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import denshare
from denshare.errors import InvalidInput

BY = {"age": [0, 1, 2, 3, 4]}
LIMITS = norm.ppf([0.025, 0.975])
LAWS = {
    "sodium": lambda z: 140 + 2 * z,
    "cholesterol": lambda z: np.exp(5.2 + 0.2 * z),
    "alt": lambda z: np.exp(3 + 0.5 * z),
}


def people(count, seed, laws=LAWS):
    rng = np.random.default_rng(seed)
    results = {name: law(rng.normal(size=count)).round(1) for name, law in laws.items()}
    return pd.DataFrame({"age": np.arange(count) % 4, **results})


def with_some(rows, share, value, columns=LAWS):
    rng = np.random.default_rng(1)
    return rows.assign(**{name: rows[name].mask(rng.random(len(rows)) < share, value) for name in columns})


def estimates(laws, column):
    return np.array([[end.estimate for end in line.ends] for line in laws.intervals(columns=[column])])


def worst_score(laws):
    """By which a limit misses."""
    scores = np.linspace(-30, 30, 6001)
    return max(
        np.abs(np.interp(estimates(laws, name), law(scores), scores) - LIMITS).max() for name, law in LAWS.items()
    )


@pytest.fixture(scope="module")
def clean():
    return denshare.fit_source(people(16_000, 0), by=BY)


@pytest.mark.parametrize("share", [0.04, 0.3])
@pytest.mark.parametrize("value", [-1, 999, -999, 777, 0])
def test_a_source_leaves_out_codes_and_says_so(value, share):
    columns = list(LAWS)[: 3 if value else 2]
    rows = with_some(people(16_000, 0), share, value, columns)
    panel, center = denshare.fit_source(rows, by=BY), denshare.fit_source(rows[["sodium"]])
    assert worst_score(panel) < 0.3
    assert center.density.ppf(norm.cdf(LIMITS)) == pytest.approx(LAWS["sodium"](LIMITS), abs=0.3)
    assert panel.metadata.left_out == pytest.approx([share * (name in columns) for name in LAWS], abs=0.02)
    assert [(notice.code, notice.column) for notice in panel.notices] == [("codes_left_out", name) for name in columns]
    assert (panel.metadata.codes[0], center.metadata.codes[0]) == ([value], [value])
    assert denshare.Panel.from_json(panel.to_json()).notices == panel.notices


@pytest.mark.parametrize("by", [None, BY])
def test_a_source_can_keep_its_codes(by):
    rows = with_some(people(16_000, 0), 0.1, 999)[[*(by or ()), "sodium"]]
    kept = denshare.fit_source(rows, by=by, keep_all=True)
    assert kept.quantiles_of(0, LIMITS[1:]) == pytest.approx(999, abs=0.1)
    assert [notice.code for notice in kept.notices] == ["limit_among_far_values"]


@pytest.mark.parametrize("by", [None, BY])
@pytest.mark.parametrize("share", [0.06, 0.3])
def test_far_values_that_are_spread_out_are_kept_and_a_limit_among_them_is_named(by, share):
    rows = people(16_000, 0)[[*(by or ()), "sodium"]]
    rows = with_some(rows, share, 18 * rows.sodium, ["sodium"])
    release = denshare.fit_source(rows, by=by)
    assert np.median(release.quantiles_of(0, LIMITS), axis=0) == pytest.approx(
        np.quantile(rows.sodium, [0.025, 0.975]), rel=0.01
    )
    assert [notice.code for notice in release.notices] == ["limit_among_far_values"]


def test_nothing_is_left_out_of_clean_columns(clean):
    assert ("left_out" in clean.to_json(), clean.notices) == (False, [])


def test_routine_results_lose_their_codes_too():
    center = denshare.fit_source(with_some(people(16_000, 0), 0.45, 0)[["sodium"]], routine=True)
    assert center.density.ppf(np.array([0.025, 0.975])) == pytest.approx([136.1, 143.9], abs=0.5)
    assert center.metadata.left_out == pytest.approx([0.45], abs=0.03)


@pytest.mark.parametrize(
    ("law", "within"),
    [
        (lambda z: np.where(z > 1.28, 110 + 3000 * (norm.cdf(z) - 0.9), 90 + 8 * z), 0.15),
        (lambda z: np.exp(1 + 0.5 * z) * (z > -0.5), 0.06),
        (lambda z: np.minimum(np.exp(5.4 + z), 999), 0.06),
        (lambda z: np.where(z > 0.25, np.exp(3 + 0.5 * z), 8), 0.1),
        (lambda z: 3 + 2 * z, 0.04),
        (lambda z: np.rint(1 + z), 0.08),
    ],
    ids=[
        "a scattered tail",
        "zeros below detection",
        "999 as a ceiling",
        "most at one value",
        "a few negatives",
        "-1 as a result",
    ],
)
def test_what_only_looks_like_a_code_or_a_stray_is_kept(law, within):
    panel = denshare.fit_source(people(16_000, 0, dict.fromkeys("abcdefghijkl", law)), by=BY)
    found = [[end.estimate for end in line.ends] for line in panel.intervals() if not line.withheld]
    assert len(found) >= 40
    assert np.abs(found - law(LIMITS)).mean(axis=0).max() < within * np.ptp(law(LIMITS))


def test_a_censored_999_is_no_code():
    rows = people(16_000, 0)[["age", "alt"]]
    panel = denshare.fit_source(with_some(rows.astype(object), 0.1, ">999", ["alt"]), by=BY)
    assert (panel.metadata.left_out, estimates(panel, "alt")[:, 1].min() > 200) == (None, True)


@pytest.mark.parametrize("factor", [0.1, 10, 100])
def test_a_small_group_far_from_all_others_is_found(factor):
    rows = people(40_000, 0)
    rows = rows[(rows.age > 0) | (rows.index < 6000)]
    rows.loc[rows.age == 0, ["sodium", "cholesterol"]] *= factor
    panel = denshare.fit_source(rows, by=BY)
    for name, spread in (("sodium", 2 / 140), ("cholesterol", 0.2)):
        truth = np.outer([factor, 1, 1, 1], LAWS[name](LIMITS))
        assert np.abs(np.log(estimates(panel, name) / truth)).max() < 0.6 * spread
    assert panel.metadata.left_out is None


@pytest.mark.parametrize("is_rounded", [True, False])
def test_a_floor_and_a_ceiling_are_the_limits_of_a_center(is_rounded):
    values = np.random.default_rng(0).lognormal(3, 0.5, 16_000).clip(14.3, 31.7)
    panel = denshare.fit_source(people(16_000, 0, {}).assign(x=values.round(1) if is_rounded else values), by=BY)
    assert estimates(panel, "x") == pytest.approx(np.tile([14.3, 31.7], (4, 1)), abs=0.01)


def test_a_column_of_just_two_values_does_not_stop_the_others():
    rows = people(16_000, 0).assign(flag=lambda rows: 1.0 * (rows.alt > 60))
    assert worst_score(denshare.fit_source(rows, by=BY, resolution={"flag": 1})) < 0.3


@pytest.mark.parametrize(("count", "coded"), [(42, 1), (42, 10), (400, 40)])
@pytest.mark.parametrize("code", [0, -1, 999])
def test_a_target_sets_codes_aside_however_many_they_are(clean, code, count, coded):
    rows, columns = people(count, 2), list(LAWS)[: 3 if code else 2]
    blank = denshare.adapt(clean, rows[coded:])
    rows.loc[: coded - 1, columns] = code
    model, kept = denshare.adapt(clean, rows), denshare.adapt(clean, rows, keep_all=True)
    for name in columns:
        assert estimates(model, name) == pytest.approx(estimates(blank, name), rel=0.03)
    aside = model.report.set_aside
    assert [(cell.column, cell.row) for cell in aside] == [(name, row + 1) for name in columns for row in range(coded)]
    assert aside[0].limits_if_kept.upper.estimate == pytest.approx(estimates(kept, "sodium")[0, 1], rel=1e-4)


def test_99_is_a_result_among_others_like_it(clean):
    rows = people(60, 2).assign(alt=lambda rows: (5 * rows.alt).mask(rows.index < 5, 99))
    assert denshare.adapt(clean, rows).report.set_aside == []


@pytest.mark.parametrize(("column", "value", "is_code"), [("sodium", 0, True), ("alt", 999, True), ("alt", 0, False)])
def test_a_plain_density_has_the_same_policy_at_both_ends(column, value, is_code):
    center = denshare.fit_source(with_some(people(8000, 0), 0.1, value)[[column]])
    rows = people(40, 2)[[column]]
    rows[:5] = value
    report = denshare.adapt(center, rows).report
    assert center.metadata.masses == [[] if is_code else [value]]
    assert [cell.row for cell in report.set_aside] == [1, 2, 3, 4, 5] * is_code
    assert [notice.code for notice in report.notices] == ["set_aside", "codes_left_out"] * is_code


@pytest.mark.parametrize("values", [[777] * 5, [213] * 8, [1380, 1410, 1420]])
def test_what_the_center_rules_out_is_an_error_whatever_its_digits(clean, values):
    center = denshare.fit_source(people(16_000, 0)[["sodium"]].round())
    for seed in range(4):
        rows = people(42, seed).round()
        rows.loc[: len(values) - 1, "sodium"] = values
        for model in (denshare.adapt(clean, rows[["age", "sodium"]]), denshare.adapt(center, rows[["sodium"]])):
            assert [cell.value for cell in model.report.set_aside] == values


def test_a_limit_on_a_floor_has_a_narrow_range():
    laws = {"alt": lambda z: np.exp(3 + 0.5 * np.maximum(z, -1))}
    panel = denshare.fit_source(people(16_000, 0, laws), by=BY)
    lines = [line for seed in range(6) for line in denshare.adapt(panel, people(48, seed, laws)).intervals()]
    assert max(line.lower.high for line in lines) < 15


@pytest.mark.parametrize("seed", range(6))
def test_odd_columns_give_finite_limits_or_none(seed):
    rng = np.random.default_rng(seed)
    shapes = [np.exp, np.rint, lambda z: 1.0 * (z > 0), lambda z: np.maximum(z, -0.7), lambda z: 1e6 + z]
    laws = {name: (rng.choice(shapes), 10.0 ** rng.choice([-3, 0, 9]), rng.choice([1, 0, -1, 1e-3])) for name in "abcd"}

    def odd(count):
        rows = people(count, count)[["age", "alt"]]
        for name, (shape, size, first_group) in laws.items():
            rows[name] = shape(rng.normal(size=count)) * size * np.where(rows.age == 0, first_group, 1)
        return with_some(rows, 0.1, rng.choice([0, -5, 99, 1e6]), ["a", "b"])

    panel = denshare.fit_source(odd(2500), by=BY, epsilon=10, routine=seed % 4 > 0)
    lines = [line for line in denshare.adapt(panel, odd(40)).intervals() if not line.withheld]
    assert {line.column for line in lines} >= {"alt"}
    assert all(-1e31 < line.lower.estimate <= line.upper.estimate < 1e31 for line in lines)


def test_a_heap_of_the_sources_analyser_moves_with_the_bias():
    laws = {"sodium": lambda z: np.where(np.abs(z + 1.2) < 0.15, 137.6, 140 + 2 * z)}
    panel = denshare.fit_source(people(16_000, 0, laws), by=BY)
    model = denshare.adapt(panel, people(42, 1, {"sodium": lambda z: 148 + 2 * z}))
    assert all(cell.quantiles.count(137.6) == 2 for cell in panel.cells[0])
    assert estimates(model, "sodium") == pytest.approx(np.tile([144.1, 151.9], (4, 1)), abs=1.3)


RECORDINGS = {
    "a liking for round numbers": lambda x: np.where(np.arange(len(x)) % 10 < 7, x.round(-1), x.round()),
    "two analysers": lambda x: np.where(np.arange(len(x)) % 7 < 4, 8.84 * np.round(x / 8.84), x).round(2),
    "a formula": lambda x: 6000 / (6 * np.round(1000 / x)),
}


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("step", [1, 1e-9])
def test_a_source_that_is_a_comb_helps_as_a_smooth_one_does(recording, step):
    def error(source):
        panel, errors = denshare.fit_source(people(12_000, 0, {"x": source}), by=BY), []
        for seed in range(1, 7):
            values = 86 * np.exp(0.17 * np.random.default_rng(seed).normal(size=40))
            rows = pd.DataFrame({"age": np.arange(40) % 4, "x": step * np.round(values / step)})
            errors.append(np.log(estimates(denshare.adapt(panel, rows), "x") / 86) / 0.17 - LIMITS)
        return np.abs(errors).mean()

    smooth = error(lambda z: 80 * np.exp(0.17 * z))
    assert error(lambda z: RECORDINGS[recording](80 * np.exp(0.17 * z))) < smooth + 0.06


def test_coarse_results_are_no_codes_because_a_few_are_finer():
    def pressures(z):
        values = 78 + 7 * z * (1 + (np.arange(len(z)) % 3 == 0))
        return np.where(np.arange(len(z)) % 67 == 0, values.round(), values.round(-1))

    panel = denshare.fit_source(people(16_000, 0, {"x": pressures}), by=BY)
    model = denshare.adapt(panel, people(1500, 1, {"x": pressures}))
    assert model.report.set_aside == []
    assert estimates(model, "x") == pytest.approx(np.tile([57.3, 98.7], (4, 1)), abs=4)


def test_a_floor_in_the_centers_tail_is_no_code():
    panel = denshare.fit_source(people(16_000, 0, {"crp": lambda z: 20 * np.exp(1.3 * z)}), by=BY)
    rows = people(1500, 1, {"crp": lambda z: np.where(z < -2.2, 0.5, 25 * np.exp(1.1 * z))})
    assert denshare.adapt(panel, rows).report.set_aside == []
    coded = denshare.adapt(panel, rows.assign(crp=rows.crp.replace(0.5, 99_999)))
    assert {cell.value for cell in coded.report.set_aside} == {99_999}


def test_results_below_detection_are_no_errors_where_the_center_has_a_thin_tail():
    laws = {"lh": lambda z: 6 * np.exp(0.9 * z) - 0.3 * (z > -3)}
    panel, rows = denshare.fit_source(people(16_000, 0, laws), by=BY), people(300, 1, laws)
    rows["lh"] = ["<0.1"] * 3 + rows.lh.tolist()[3:]
    assert denshare.adapt(panel, rows).report.set_aside == []


@pytest.mark.parametrize("by", [BY, {"age": {"smooth": [0.5, 4]}}, None])
def test_results_at_a_floor_or_a_ceiling_are_inside_limits_that_lie_on_it(by):
    rng, ends = np.random.default_rng(0), (0.3 / np.sqrt(2) + 0.005, 3.1234)
    rows = pd.DataFrame({"age": rng.uniform(0.5, 4, 12_000), "crp": rng.lognormal(size=12_000).clip(*ends)})
    rows = rows if by else rows[["crp"]]
    model = denshare.adapt(denshare.fit_source(rows, by=by), rows[:200])
    assert set(model.flags(rows)["crp"]) == {""}


def test_a_few_results_immensely_far_from_their_center_get_a_limit_where_they_lie():
    center = denshare.fit_source(np.random.default_rng(0).normal(0, 1e-8, 3000))
    assert denshare.adapt(center, [1e12, 1.1e12, 0.9e12]).interval().upper.estimate == pytest.approx(1.2e12, rel=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_a_floor_immensely_far_below_the_results_does_not_stop_a_fit(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(9000) < 0.1, -5, np.rint(rng.normal(size=9000)) * 1e-15)
    panel = denshare.fit_source(pd.DataFrame({"age": rng.integers(0, 3, 9000), "x": values}), by={"age": [0, 1, 2, 3]})
    assert all(1e-15 <= line.upper.estimate < 4e-15 for line in panel.intervals())


def test_slipped_decimal_points_do_not_vouch_for_each_other_as_a_far_part(clean):
    def upper(seed):
        rows = people(44, seed)[["age", "alt"]]
        return estimates(denshare.adapt(clean, rows.assign(alt=rows.alt.mask(rows.index < 3, 10 * rows.alt))), "alt")

    assert np.mean([upper(seed)[:, 1] for seed in range(8)]) == pytest.approx(LAWS["alt"](LIMITS[1]), rel=0.15)


def test_results_of_three_significant_digits_are_not_taken_for_ties(monkeypatch):
    def hormone(count, seed):
        rows = people(count, seed)[["age"]]
        values = np.random.default_rng(seed).lognormal(np.where(rows.age < 2, 2, 6), 0.6)
        return rows.assign(x=[float(f"{value:.3g}") for value in values])

    panel, rows = denshare.fit_source(hormone(16_000, 0), by=BY, resolution={"x": 0.01}), hormone(2000, 1)
    truth = np.array([2, 2, 6, 6])[:, None] + 0.6 * LIMITS
    assert np.log(estimates(denshare.adapt(panel, rows), "x")) == pytest.approx(truth, abs=0.15)
    monkeypatch.setattr("denshare.target.recording._MOST_DIGITS", 0)
    with pytest.raises(InvalidInput, match="look like routine results"):
        denshare.adapt(panel, rows)


@pytest.mark.parametrize(("by", "step"), [(None, 1), (BY, 1), (BY, 0.5)])
def test_results_that_are_coarser_than_the_sources_are_no_atoms(by, step):
    laws = {"x": lambda z: np.exp(3 + 0.25 * z)}
    source = denshare.fit_source(people(16_000, 0, laws)[[*(by or ()), "x"]], by=by, resolution={"x": 0.1})
    for seed in range(1, 5):
        rows = people(int(44 / step), seed, laws)[[*(by or ()), "x"]]
        model = denshare.adapt(source, rows.assign(x=step * np.rint(rows.x / step)))
        law, values = model.cell("x", age=0) if by else model, np.arange(10, 35, step)
        assert (law.cdf(values + 0.05) - law.cdf(values - 0.05)).max() < 0.02
