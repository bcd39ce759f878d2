"""Conditionals, scores and intervals, against quadrature and simulation."""

from importlib.resources import files

import numpy as np
import pytest
from scipy import integrate, stats

from denshare import InvalidInput, adapt, fit_source
from denshare.density import Box, Density, Part, Terms
from denshare.target.distribution import Distribution
from denshare.target.posterior import Posterior
from tests.laws import center_of, normal_mixture, random_density

RIDGE = Terms(np.ones(1), np.zeros((1, 3)), np.array([[[1, 0.9, 0], [0.9, 1, 0], [0, 0, 4.0]]]))


def known(terms, bounds=None):
    box = Box.from_ends(bounds) if bounds else Box.unbounded(terms.width)
    return Distribution(
        Density((Part.straight(terms),), box), "abc"[: terms.width], Posterior.of_sample(1e9, terms.width)
    )


def ranges_hold(ends, truth):
    return [end.low <= truth.ppf(p) <= end.high for end, p in ((ends.lower, 0.025), (ends.upper, 0.975))]


def flights(carrier):
    with (files("denshare.demo") / "data" / f"{carrier}.csv").open() as file:
        return np.loadtxt(file, delimiter=",", skiprows=1, usecols=(1, 2, 3))


@pytest.mark.parametrize("seed", range(8))
def test_a_conditional_is_the_joint_density_over_its_integral(seed):
    joint = Distribution(random_density(seed, 3), "abc", Posterior.of_sample(1e9, 3))
    a, _, c = joint.rvs(1, seed)[0]
    conditional, (low, high) = joint.given({"c": c, "A": a}), (joint.density.box.low[1], joint.density.box.high[1])
    total = integrate.quad(lambda b: joint.pdf([a, b, c])[0], low, high)[0]
    for b in conditional.ppf([0.1, 0.6]):
        assert conditional.pdf(b) == pytest.approx(joint.pdf([a, b, c])[0] / total, rel=1e-4)


def test_a_normals_conditional_is_its_regression_at_any_scale_and_far_out():
    scales = np.array([1e-15, 1e12, 1])
    conditional = known(RIDGE.moved(0, scales)).given({"a": 50 * scales[0], "c": 1})
    np.testing.assert_allclose(conditional.ppf([0.025, 0.5]) / scales[1], stats.norm(45, 0.19**0.5).ppf([0.025, 0.5]))


def test_one_columns_p_value_is_the_mass_at_lower_density():
    x = np.array([0, 0.5, 1.96, -3.5])
    scores = known(normal_mixture((1, 0, 1))).score(x)
    np.testing.assert_allclose(scores.p_value, 2 * stats.norm.sf(np.abs(x)), rtol=0.04)
    np.testing.assert_allclose(scores.percentile, 100 * stats.norm.cdf(x))


def test_a_value_between_two_modes_is_unusual_though_it_is_the_median():
    scores = known(normal_mixture((0.5, -4, 1), (0.5, 4, 1))).score([0])
    assert scores.p_value[0] < 0.001
    assert scores.percentile[0] == pytest.approx(50)


def test_several_columns_p_value_is_the_chi_square_tail():
    points = np.array([[1, 1, 1], [1, 0, 0], [2, 2, 4], [0.5, 0, 0.0]])
    distances = np.vecdot(points @ np.linalg.inv(RIDGE.covariances[0]), points)
    scores = known(RIDGE).score(points)
    np.testing.assert_allclose(scores.p_value, stats.chi2(3).sf(distances), atol=0.01)
    assert scores.percentile is None


def test_the_top_column_is_the_one_that_the_others_do_not_explain():
    scores = known(RIDGE, [(None, None), (None, 9), (None, None)]).score([[2.5, 2.5, 4], [0, 2, 3], [40, 10, 0]])
    assert scores.top_column == ["c", "b", "b"]
    assert scores.p_value[2] == 0


@pytest.mark.parametrize("columns", [[0], [0, 1, 2]])
def test_about_one_unseen_flight_in_twenty_is_flagged(columns):
    center = fit_source(flights("united")[:, columns], resolution=[1] * len(columns))
    samples, unseen = np.split(flights("virgin_america")[:, columns], [360])
    flagged = [np.mean(adapt(center, rows).score(unseen[:1000]).p_value < 0.05) for rows in np.split(samples, 12)]
    assert 0.03 <= np.mean(flagged) <= 0.08


@pytest.mark.parametrize("count", [15, 60])
def test_the_range_of_an_end_holds_the_true_end_about_as_often_as_it_claims(count):
    rng, held = np.random.default_rng(count), {0.5: [], 0.9: []}
    center = center_of(normal_mixture((0.7, 0, 1), (0.3, 1.5, 1.5)))
    for _ in range(60):
        shift, scale, share = rng.normal(0, 0.4), rng.lognormal(0, 0.15), rng.uniform(0.5, 0.9)
        target = known(normal_mixture((share, 0, 1), (1 - share, 1.5, 1.5)).moved(shift, scale))
        model = adapt(center, target.rvs(count, rng))
        for confidence, outcomes in held.items():
            outcomes += ranges_hold(model.interval(0.95, confidence), target)
    assert 0.84 <= np.mean(held[0.9]) <= 0.96
    assert 0.4 <= np.mean(held[0.5]) <= 0.65


def test_conditional_intervals_and_their_ranges_cover_as_they_claim():
    rng, covered, held = np.random.default_rng(0), [], []
    source = RIDGE.marginal([0, 1])
    for _ in range(40):
        target = known(source.moved(rng.normal(0, 0.3, 2), rng.lognormal(0, 0.1, 2)))
        given = {"a": target.rvs(1, rng)[0, 0]}
        ends, truth = (
            adapt(center_of(source, ["a", "b"]), target.rvs(40, rng)).given(given).interval(),
            target.given(given),
        )
        covered.append(np.diff(truth.cdf([ends.lower.estimate, ends.upper.estimate])))
        held += ranges_hold(ends, truth)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)
    assert np.mean(held) >= 0.85


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (lambda law: law.marginal("a", "A"), "each once"),
        (lambda law: law.marginal("z"), "no column 'z'"),
        (lambda law: law.given({"a": 1, "b": 1, "c": 1}), "every column"),
        (lambda law: law.given({"a": -1}), "outside its bounds"),
        (lambda law: law.given({"a": float("nan")}), "NaN"),
        (lambda law: law.interval(), "choose one of a, b, c"),
        (lambda law: law.marginal("a").interval(95), "0.95 for 95%"),
    ],
)
def test_a_question_that_has_no_answer_says_why(question, cause):
    with pytest.raises(InvalidInput, match=cause):
        question(known(RIDGE, [(0, None), (None, None), (None, None)]))


def test_a_heavy_tailed_columns_far_quantiles_stay_within_reason():
    delays = flights("united")[:, 0]
    lowest, highest = fit_source(delays, resolution=[1]).density.ppf(np.array([1e-6, 1 - 1e-6]))
    assert -delays.max() < lowest < delays.min()
    assert delays.max() < highest < 30 * delays.max()
