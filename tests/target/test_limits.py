"""Reference limits and their ranges, against laws whose limits are known."""

import numpy as np
import pytest
from scipy import stats

from denshare import InvalidInput, Model, adapt
from denshare.density import Part, Terms, Warp
from denshare.formats.center import Privacy
from denshare.present.verdicts import in_words
from denshare.target.distribution import Distribution
from tests.laws import center_of, evenly, normal_mixture

ENDS = np.array([0.025, 0.975])
NORMAL = normal_mixture((1, 0, 1))
THREE_MODES = normal_mixture((0.333, 0, 1), (0.333, 20, 1), (0.333, 40, 1), (0.001, 20, 40))
SKEWED = stats.lognorm(0.5, scale=20)
# Far above its scale, the warp is 0.01 log(200 x).
LOG_NORMAL = Part((Warp(0, 0.01),), normal_mixture((1, 0.01 * np.log(4000), 0.005)))
ENZYME = center_of(LOG_NORMAL, bounds=[(0, None)])


def typical(law, count):
    return law.ppf((np.arange(count) + 0.5) / count)


def ends_of(limits):
    """The estimates, the lows and the highs."""
    return np.transpose([[end.estimate, end.low, end.high] for end in limits.ends])


def codes(told):
    return [notice.code for notice in told.notices]


def noisy(center, rows):
    return center.replaced(privacy=Privacy(mechanism="discrete_gaussian", epsilon=1, delta=1e-6, noisy_rows=rows))


@pytest.mark.parametrize(("count", "factor"), [(10, 1.2), (30, 1.2), (30, 2.7)])
def test_limits_beat_the_rows_own_and_their_ranges_hold(count, factor):
    rng, errors, held = np.random.default_rng(count), [], []
    for _ in range(30):
        law = stats.lognorm(0.5 * rng.lognormal(0, 0.12), scale=20 * factor ** rng.choice([-1, 1]))
        rows, truth = law.rvs(count, rng), law.ppf(ENDS)
        estimate, low, high = ends_of(adapt(ENZYME, rows).interval())
        errors.append(np.abs(np.log([estimate, np.quantile(rows, ENDS)] / truth)))
        held.append((low <= truth) & (truth <= high))
    ours, own = np.mean(errors, axis=(0, 2))
    assert ours < 0.8 * own
    assert 0.8 <= np.mean(held) <= 0.98


def test_ranges_narrow_with_more_rows_and_widen_with_a_noisier_center():
    def width(center, count):
        return np.ptp(ends_of(adapt(center, typical(SKEWED, count)).interval())[:, 1])

    assert width(ENZYME, 500) < width(ENZYME, 30) / 2
    assert width(noisy(ENZYME, 500), 30) > 1.15 * width(noisy(ENZYME, 50_000), 30)


def test_exact_pairs_give_narrow_ranges_and_noisy_ones_wider():
    law, x = stats.norm(0.2, 1.2), np.array([-2.5, -1.5, 0.3, 1.1, 2, 3])
    widths = []
    for noise in (1, np.array([1.06, 0.95, 1.04, 0.93, 1.05, 0.97])):
        _, low, high = ends_of(adapt(center_of(NORMAL), x, y=law.pdf(x) * noise).interval())
        assert np.all((low < law.ppf(ENDS)) & (law.ppf(ENDS) < high))
        widths.append(np.mean(high - low))
    assert widths[0] < min(0.1, widths[1] / 1.5)


def test_a_stored_model_gives_the_same_ranges():
    model = adapt(ENZYME, typical(SKEWED, 20))
    assert Model.from_json(model.to_json()).interval(0.9, 0.8) == model.interval(0.9, 0.8)


def test_a_point_mass_holds_a_limit_still_and_leaves_the_other_its_range():
    lower, upper = ends_of(adapt(ENZYME, np.r_[np.zeros(30), typical(SKEWED, 30)]).interval()).T
    assert lower.tolist() == [0, 0, 0]
    np.testing.assert_allclose(
        upper, ends_of(adapt(ENZYME, typical(SKEWED, 30)).interval(side="upper"))[:, 0], rtol=0.1
    )


def test_several_centers_and_ranges_work_beside_point_masses():
    rows = np.c_[np.r_[np.zeros(20), typical(SKEWED, 20)], np.random.default_rng(0).normal(size=40)]
    centers = [center_of(Terms(np.ones(1), np.array([[at, 0.0]]), np.diag([144.0, 1])[None])) for at in (23, 200)]
    model = adapt(centers, rows, bounds=[(0, None), (None, None)])
    lower, upper = ends_of(model.marginal("x1").interval()).T
    assert lower.tolist() == [0, 0, 0]
    assert upper[1] < SKEWED.ppf(0.95) < upper[2] < 2 * upper[1]
    assert model.report.sources[0].share > 3 * model.report.sources[1].share


def test_a_one_sided_limit_leaves_all_the_rest_on_its_side():
    model = adapt(ENZYME, typical(SKEWED, 30))
    lower, upper, both = model.interval(0.975, side="lower"), model.interval(0.975, side="upper"), model.interval()
    assert (lower.upper, upper.lower) == (None, None)
    np.testing.assert_allclose(np.hstack([ends_of(lower), ends_of(upper)]), ends_of(both))
    with pytest.raises(InvalidInput, match="lower or upper"):
        model.interval(side="left")


def test_a_limit_that_the_data_cannot_support_says_so():
    model = adapt(noisy(ENZYME, 2000), typical(SKEWED, 30))
    assert codes(model.interval()) == []
    assert codes(model.interval(0.999, side="upper")) == ["unsupported_limit"]
    assert codes(model.interval(0.9999, side="lower")) == ["limit_beyond_data"]


def test_a_center_answers_with_ranges_that_shrink_with_its_rows():
    few, many = (ends_of(Distribution.of_center(noisy(ENZYME, rows)).interval()) for rows in (1000, 100_000))
    np.testing.assert_allclose(many[0], SKEWED.ppf(ENDS), rtol=1e-3)
    sampling = 2 * 1.645 * np.sqrt(0.025 * 0.975 / 100_000) / SKEWED.pdf(many[0])
    np.testing.assert_allclose(many[2] - many[1], sampling, rtol=0.1)
    assert np.all(few[2] - few[1] > 1.5 * 10 * sampling)  # ten times for its rows, and more for its noise


@pytest.mark.parametrize("errors", [[400], [1.9], [999, 999, 999], [0.8, 600]])
def test_gross_errors_are_set_aside_and_named(errors):
    rows = typical(SKEWED, 30)
    model = adapt(ENZYME, np.insert(rows, 4, errors))
    assert [(cell.row, cell.value) for cell in model.report.set_aside] == list(enumerate(errors, start=5))
    assert (codes(model.report), model.report.rows) == (["set_aside"], 30)
    assert model.interval() == adapt(ENZYME, rows).interval()


def test_keeping_a_gross_error_gives_the_limits_that_were_reported():
    rows = [*typical(SKEWED, 29), 999]
    model, kept = adapt(ENZYME, rows), adapt(ENZYME, rows, keep_all=True)
    assert model.report.set_aside[0].limits_if_kept == kept.interval()
    assert kept.interval().upper.estimate > 1.3 * model.interval().upper.estimate
    assert (kept.report.set_aside, codes(kept.report)) == ([], ["far_rows"])


@pytest.mark.parametrize(
    ("center", "rows"),
    [
        (Part((Warp(0, 0.5),), normal_mixture((1, 0, 0.8))), typical(stats.cauchy, 40)),
        (NORMAL, typical(stats.t(3), 200)),
        (NORMAL, [*typical(stats.norm, 26), *typical(stats.norm(12), 4)]),
        (THREE_MODES, [*typical(stats.norm, 29), 20]),
        (NORMAL, [0] * 27 + [0.4, 1.1, 2.5]),
    ],
    ids=["the source's tail", "the target's own tail", "a second mode", "a mode of the source", "beside a mass"],
)
def test_real_values_are_kept(center, rows):
    assert adapt(center_of(center), rows).report.set_aside == []


@pytest.mark.parametrize("modes", [[0], [20], [0, 20]])
def test_modes_that_the_target_lacks_set_no_limit(modes):
    rows = np.add.outer(modes, typical(stats.norm, 30 // len(modes))).ravel()
    np.testing.assert_allclose(adapt(center_of(THREE_MODES), rows).ppf(ENDS), [modes[0] - 2, modes[-1] + 2], atol=0.6)


def test_four_rows_far_from_the_source_are_followed():
    model = adapt(center_of(NORMAL.moved(100, 15)), [185, 196, 204, 215])
    # As a factor of 2 it would be 141 to 259, and as a shift 171 to 229.
    np.testing.assert_allclose(model.ppf(ENDS), [160, 240], atol=15)


@pytest.mark.parametrize("sign", "<>")
@pytest.mark.parametrize("mu", [None, 0])
def test_censored_cells_leave_the_median_and_the_far_limit_in_place(sign, mu):
    rows, below = 1.3 * typical(SKEWED, 60), sign == "<"
    limit = float(np.quantile(rows, 0.4 if below else 0.6))
    model = adapt(ENZYME, [f"{sign}{limit}" if (value < limit) == below else value for value in rows], mu=mu)
    shares = [0.5, 0.975 if below else 0.025]
    np.testing.assert_allclose(model.ppf(shares), 1.3 * SKEWED.ppf(shares), rtol=0.08)
    hidden, seen = model.interval().ends[:: 1 if below else -1]
    assert (hidden.censored, hidden.detection_limit, seen.censored) == (True, limit, False)


def test_censored_cells_that_cannot_be_used_are_refused():
    with pytest.raises(InvalidInput, match="every value is censored"):
        adapt(ENZYME, ["<5"] * 10)
    with pytest.raises(InvalidInput) as refusal:
        adapt(ENZYME, ["<5", 20], y=[0.01, 0.04])
    assert refusal.value.notices[0].code == "needs_exact_cells"


def test_a_given_value_outside_the_data_is_refused_with_the_range_covered():
    adults = Terms(np.ones(1), np.array([[50.0, 5]]), np.array([[[100.0, 5], [5, 1]]]))
    center = center_of(adults, ["age", "level"])
    for law in (adapt(center, adults.sample(30, np.random.default_rng(0))), Distribution.of_center(center)):
        usual, odd = (np.ptp(ends_of(law.given({"age": age}).interval())[:, 1]) for age in (50, 75))
        assert odd > usual
        with pytest.raises(InvalidInput, match="the data cover 'age' from 22 to 78"):
            law.marginal("level", "age").given({"age": 13})


@pytest.mark.parametrize("kind", ["rows", "pairs"])
def test_one_good_center_among_bad_ones_takes_the_share(kind):
    good = normal_mixture((0.7, 0, 0.5), (0.3, 2, 1))
    centers = [center_of(each) for each in (NORMAL.moved(3, 2), good, normal_mixture((0.5, -2, 0.5), (0.5, 2, 0.5)))]
    x, unseen = evenly(good, 30 if kind == "rows" else 6), evenly(good, 300)
    y = np.exp(good.logpdf(x.reshape(-1, 1))) if kind == "pairs" else None
    model = adapt(centers, x, y)
    assert [source.share for source in model.report.sources] == pytest.approx([0, 1, 0], abs=0.15)
    assert model.report.center_id == centers[1].id
    assert np.mean(adapt(centers[1], x, y).logpdf(unseen) - model.logpdf(unseen)) < 0.03
    with pytest.raises(InvalidInput, match="from 1 to 10 centers"):
        adapt(centers * 4, x, y)


def test_the_ball_supplies_what_the_source_lacks(monkeypatch):
    target = normal_mixture((0.7, 0, 1), (0.3, 2.5, 0.5))
    rows, unseen = evenly(target, 200), evenly(target, 500)

    def loss():
        model = adapt(center_of(NORMAL), rows, mu=2, align=False)
        return np.mean(target.logpdf(unseen.reshape(-1, 1)) - model.logpdf(unseen.ravel()))

    with_ball = loss()
    monkeypatch.setattr("denshare.target.columns.corrected", lambda fitted, *_: fitted)
    assert with_ball < loss() - 0.005


def test_the_reported_mu_of_pairs_gives_the_same_model():
    x = np.array([-2.5, -1.5, 1.1, 2, 3])
    y = stats.gamma(6, -3, 0.5).pdf(x)
    model = adapt(center_of(NORMAL), x, y)
    np.testing.assert_array_equal(adapt(center_of(NORMAL), x, y, mu=model.report.mu).pdf(x), model.pdf(x))


def test_the_verdict_says_how_much_the_source_narrowed_the_limits():
    rows = typical(SKEWED, 20)
    model = adapt(ENZYME, rows)
    with_source, alone = (np.ptp(ends_of(each.interval()), axis=0) for each in (model, adapt(ENZYME, rows, mu=0)))
    assert model.report.narrowing == pytest.approx(1 - stats.gmean(with_source / alone), abs=0.03)
    assert f"by {model.report.narrowing:.0%}" in " ".join(in_words(model.report))


@pytest.mark.parametrize(
    ("shift", "scale", "code"), [(0, 18, "other_units"), (100, 1, "outside_source_range"), (-900, 10, "other_spread")]
)
def test_units_are_blamed_only_when_a_factor_explains_the_difference(shift, scale, code):
    report = adapt(center_of(NORMAL.moved(100, 5)), shift + scale * typical(stats.norm(100, 5), 30)).report
    assert codes(report) == [code]
    assert ("units" in " ".join([*in_words(report), *report.warnings])) == (code == "other_units")
