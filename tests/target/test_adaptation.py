"""`adapt` as a caller meets it: columns, units, the report, and bad input."""

import traceback

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from denshare import InvalidInput, Model, adapt
from denshare.density import Part, Terms, Warp
from tests.laws import center_of, evenly, normal_mixture

NORMAL = normal_mixture((1, 0, 1))
PEAKS = normal_mixture((0.5, -2, 0.3), (0.3, 0, 0.15), (0.2, 2, 0.6))
BODIES = Terms(np.ones(1), np.array([[170.0, 75.0]]), np.array([[[100.0, 60.0], [60.0, 144.0]]]))
CENTER = center_of(BODIES, ["height", "weight"], bounds=[(0, 250), (0, None)], resolution=[1, 0.1])


def bodies(count, seed=0):
    return BODIES.sample(count, np.random.default_rng(seed))


def test_columns_are_matched_by_name_in_any_order_and_case():
    model = adapt(CENTER, bodies(30)[:, ::-1], columns=["Weight", "HEIGHT"])
    assert model.columns == ["weight", "height"]
    assert model.pdf([75, 170]) == pytest.approx(stats.multivariate_normal(cov=BODIES.covariances[0]).pdf(0), rel=0.3)


@pytest.mark.parametrize("columns", [None, ["height", "weight"], ["weight", "height"]])
def test_a_data_frame_is_read_by_name_whatever_else_it_holds(columns):
    frame = pd.DataFrame({"note": "fasting", "Weight": bodies(30)[:, 1], "id": range(30), "Height": bodies(30)[:, 0]})
    model = adapt(CENTER, frame, columns=columns)
    assert model.marginal("height").ppf(0.5) == pytest.approx(170, abs=5)
    np.testing.assert_allclose(model.pdf(frame.iloc[3]), model.pdf(frame)[3])
    with pytest.raises(InvalidInput, match="'mass' is not one of"):
        adapt(CENTER, frame, columns=["height", "mass"])


def test_a_subset_of_columns_uses_the_marginal():
    model = adapt(CENTER, bodies(30)[:, 1], columns=["weight"], mu=1e9, align=False)
    assert model.pdf(80) == pytest.approx(stats.norm(75, 12).pdf(80))
    assert model.cdf([75]) == pytest.approx([0.5], abs=1e-6)
    assert model.ppf(0.975) == pytest.approx(stats.norm(75, 12).ppf(0.975))


def test_convert_changes_the_units_of_terms_bounds_and_steps():
    rows, factors = np.round(bodies(30)), np.array([10, 1000])
    converted, plain = adapt(CENTER, rows * factors, convert=factors), adapt(CENTER, rows)
    np.testing.assert_allclose(converted.pdf(rows * factors) * factors.prod(), plain.pdf(rows), rtol=1e-3)
    assert converted.density.box.ends() == [(0, 2500), (0, None)]
    assert converted.report.warnings == []


@pytest.mark.parametrize("factor", [2.2046, 1000, 1e-3])
def test_other_units_get_a_warning(factor):
    (warning,) = adapt(CENTER, bodies(30) * [1, factor]).report.warnings
    assert "'weight'" in warning
    assert "convert" in warning


def test_a_far_row_is_set_aside_unless_the_sources_tail_explains_it():
    rows = bodies(30)
    rows[6, 1] = 750
    (warning,) = adapt(CENTER, rows).report.warnings
    assert warning.startswith("row 7, column 'weight': set aside")
    heavy_tailed = center_of(Part((Warp(75, 5),), normal_mixture((1, 75, 10))))
    assert adapt(heavy_tailed, rows[:, 1]).report.warnings == []


VERDICTS = {
    "the same shape": (PEAKS, PEAKS, 30, "helps"),
    "rows that outgrow a good source": (NORMAL, NORMAL, 1000, "no_gain"),
    "one of the source's subpopulations": (PEAKS, normal_mixture((1, 0, 0.15)), 30, "helps"),
    "peaks that the source lacks": (NORMAL, PEAKS, 100, "incompatible"),
    "rows in a gap of the source": (PEAKS, normal_mixture((1, 1, 0.2)), 100, "incompatible"),
    "three rows": (PEAKS, PEAKS, 3, "too_few_rows"),
}


@pytest.mark.parametrize(("source", "target", "count", "verdict"), VERDICTS.values(), ids=VERDICTS)
def test_the_verdict_on_typical_rows(source, target, count, verdict):
    assert adapt(center_of(source), evenly(target, count)).report.verdict == verdict


def test_the_reported_gain_is_about_that_on_unseen_rows():
    rng, center = np.random.default_rng(0), center_of(PEAKS)
    unseen, reported, true = evenly(PEAKS, 500), [], []
    for rows in PEAKS.sample(6 * 30, rng).reshape(6, 30):
        model = adapt(center, rows)
        reported.append(model.report.gain.estimate)
        true.append(np.mean(model.logpdf(unseen) - adapt(center, rows, mu=0).logpdf(unseen)))
    assert np.mean(reported) == pytest.approx(np.mean(true), rel=0.5)


def test_giving_the_reported_mu_repeats_the_adaptation():
    center, rows, x = center_of(NORMAL), evenly(normal_mixture((0.7, 0, 1), (0.3, 1, 0.2)), 30), np.linspace(-2, 2, 21)
    chosen = adapt(center, rows)
    repeated = adapt(center, rows, mu=chosen.report.mu)
    assert repeated.report.source_share == pytest.approx(chosen.report.source_share)
    np.testing.assert_allclose(repeated.pdf(x), chosen.pdf(x), rtol=1e-12)


def test_the_report_says_how_each_column_differs():
    rows = bodies(3000) * [1, 1.2] + [-5, 0]
    report = adapt(CENTER, rows).report
    height, weight = report.alignment
    assert (height.scale, 170 * height.scale + height.shift) == pytest.approx((1, 165), rel=0.05)
    assert (weight.scale, 75 * weight.scale + weight.shift) == pytest.approx((1.2, 90), rel=0.05)
    assert report.differences[1].source_spread == pytest.approx(12, rel=1e-3)
    assert [(each.shift, each.scale) for each in adapt(CENTER, rows[:30], align=False).report.alignment] == [(0, 1)] * 2


def test_a_model_survives_json_and_is_no_center():
    model, points = adapt(CENTER, bodies(30)), bodies(10, seed=1)
    reopened = Model.from_json(model.to_json())
    assert reopened.report == model.report
    np.testing.assert_array_equal(reopened.pdf(points), model.pdf(points))
    with pytest.raises(InvalidInput, match="center"):
        adapt(model, points)


def test_draws_follow_the_model_and_their_seed():
    model = adapt(center_of(PEAKS), PEAKS.sample(30, np.random.default_rng(0)))
    assert stats.kstest(model.rvs(4000, random_state=1), model.cdf).pvalue > 0.001
    np.testing.assert_array_equal(model.rvs(5, random_state=2), model.rvs(5, random_state=2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": []}, "x: it is empty"),
        ({"x": [[171.5, 70], [171.5]]}, "ragged; row 2"),
        ({"x": [[171.5, 70], [180, float("inf")]]}, "row 2, column 2: infinite"),
        ({"x": [[171.5, None], [180, None]]}, "every row lacks"),
        ({"x": [[171.5, float("inf")]]}, "row 1, column 2: infinite"),
        ({"x": [[171.5, 1e200]]}, "use larger units"),
        ({"x": [171.5, 70]}, "it has 1 column.* the center has height, weight"),
        ({"x": [[170, 70], [170, -171.5]]}, "row 2, column 'weight': outside the bounds.*convert"),
        ({"x": [171.5], "columns": ["age"]}, "no column 'age'"),
        ({"x": [[171.5, 70]], "y": [-171.5]}, "y: row 1: a density cannot be negative"),
        ({"x": [[171.5, 70]], "y": [1, 2]}, "one density for each row"),
        ({"x": [[171.5, 70]], "convert": [1]}, "one per column"),
        ({"x": [[171.5, 70]], "mu": -171.5}, "mu"),
        ({"x": [[171.5, 70]], "bandwith": 171.5}, "bandwith"),
    ],
)
def test_bad_input_is_refused_by_cause_and_never_by_value(arguments, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        adapt(CENTER, **arguments)
    assert "171.5" not in "".join(traceback.format_exception(refusal.value))


def test_the_papers_options_are_refused_with_the_other_method():
    with pytest.raises(InvalidInput) as refusal:
        adapt(CENTER, bodies(5), method="auto", nu=0.5)
    assert refusal.value.notices[0].code == "paper_options"


def test_questions_that_do_not_fit_the_model_are_refused():
    model = adapt(CENTER, bodies(10))
    with pytest.raises(InvalidInput, match="each of these once: height, weight"):
        model.pdf([[1, 2, 3]])
    with pytest.raises(InvalidInput, match="one column"):
        model.cdf([1])
