"""Values that many rows share, and columns that are never negative."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from denshare import Center, DriftMonitor, Model, adapt, fit_source
from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.formats.release import Privacy
from denshare.target.ties import Ties

SKEWED = stats.lognorm(0.6, scale=3)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tied(rng, count, share, value=0.0, shift=0.0):
    """Just that `share` of the rows are `value`."""
    rest = SKEWED.rvs(count, random_state=rng) + shift
    return rng.permutation(np.where(np.arange(count) < share * count, value, rest))


@cache
def center_with(share, value=0.0):
    return fit_source(tied(np.random.default_rng(1), 10_000, share, value))


def unlabelled(center):
    """As a release that knew nothing of masses or signs would hold it."""
    return Center.given({**center.model_dump(mode="json"), "metadata": {}})


@pytest.mark.parametrize("value", [0.0, 10 / 3])
@pytest.mark.parametrize("source_share", [0.5, 0], ids=["both show it", "only the rows do"])
def test_a_mass_is_exact_in_every_question(rng, value, source_share):
    model = Model.from_json(adapt(center_with(source_share, value), tied(rng, 40, 0.5, value)).to_json())
    under, at = model.cdf([np.nextafter(value, -1), value])
    assert at - under == pytest.approx(0.5, abs=0.03)
    assert model.ppf([under + 0.01, at - 0.01]).tolist() == [value, value]
    assert np.mean(model.rvs(2000, 0) == value) == pytest.approx(0.5, abs=0.05)
    assert model.inside([value]).all()
    assert model.score(value).p_value > 0.5
    limits, unseen = model.interval(), tied(rng, 2000, 0.5, value)
    assert np.mean((limits.lower.estimate <= unseen) & (unseen <= limits.upper.estimate)) > 0.9


def test_a_mass_stays_where_it_is_while_the_rest_moves(rng):
    rows = tied(rng, 60, 0.5, shift=5)
    model = adapt(center_with(0.5), rows)
    assert model.ppf(0.25) == 0
    assert model.ppf(0.75) == pytest.approx(np.median(rows[rows > 0]), abs=0.7)


@pytest.mark.parametrize(("rows", "least", "most"), [(1, 0.15, 0.5), (30, 0, 0.025)])
def test_a_mass_that_only_the_center_shows_fades_with_the_rows(rng, rows, least, most):
    assert least < adapt(center_with(0.5), tied(rng, rows, 0)).cdf(0) < most


def test_rows_that_are_all_at_the_mass_leave_room_for_other_values():
    model = adapt(center_with(0.5), np.zeros(30))
    assert 0.95 < model.cdf(0) < 1
    assert model.ppf((1 + model.cdf(0)) / 2) == pytest.approx(3, abs=0.3)


def test_a_few_rows_that_are_all_at_the_mass_do_not_overrule_a_center_that_expects_that():
    assert adapt(center_with(0.9), np.zeros(10)).cdf(0) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("width", [1, 2])
def test_giving_the_reported_mu_repeats_a_model_with_masses(rng, width):
    center = fit_source(np.column_stack([tied(rng, 5000, 0.5) for _ in range(width)]))
    rows = np.column_stack([tied(rng, 50, 0.3, shift=0.5) for _ in range(width)])
    chosen = adapt(center, rows)
    assert chosen.density.masses[0]
    np.testing.assert_array_equal(adapt(center, rows, mu=chosen.report.mu).pdf(rows), chosen.pdf(rows))
    np.testing.assert_allclose(adapt(center, rows, mu=1.001 * chosen.report.mu).pdf(rows), chosen.pdf(rows), rtol=0.02)


def test_more_trust_draws_the_share_of_a_mass_towards_the_centers(rng):
    rows = tied(rng, 50, 0.2)
    shares = [adapt(center_with(0.5), rows, mu=mu).cdf(0) for mu in (0, 1, 10, 100)]
    assert shares == sorted(set(shares))


@pytest.mark.parametrize(("mu", "share"), [(0, 0.2), (1e9, 0.5)])
def test_mu_weighs_the_shares_of_a_mass(rng, mu, share):
    model = adapt(center_with(0.5), tied(rng, 50, 0.2), mu=mu)
    assert (model.cdf(0), model.report.source_share) == pytest.approx((share, mu / (1 + mu)), abs=0.015)


@pytest.mark.parametrize(("zeros", "count", "share"), [(0.9, 30, 0.9), (0, 1, 0.4)])
def test_a_narrow_peak_of_an_older_center_is_a_mass(rng, zeros, count, share):
    terms = Terms(np.array([0.9, 0.1]), np.array([[1.2e-8], [3.0]]), np.array([[[5e-17]], [[2.0]]]))
    privacy = Privacy(mechanism="discrete_gaussian", epsilon=1, delta=1e-6, noisy_rows=20_000)
    model = adapt(Center.of(Part.straight(terms), [Column("x", bounds=(0, None))], privacy), tied(rng, count, zeros))
    assert model.density.masses == [{0: pytest.approx(share, abs=0.02 if zeros else 0.25)}]


def test_a_mass_follows_a_conversion_of_units(rng):
    model = adapt(center_with(0.5, 3.3), np.round(tied(rng, 30, 0.5, 3.3) * 18.016, 4), convert=[18.016])
    assert model.density.masses == [{59.4528: pytest.approx(0.5, abs=0.02)}]


@pytest.mark.parametrize("step", [0.5, 1.15078, 2])
@pytest.mark.parametrize("count", [8, 30, 500])
def test_rounding_makes_no_mass(rng, step, count):
    assert adapt(center_with(0), np.round(tied(rng, count, 0) / step) * step).density.masses == [{}]


def test_a_few_codes_far_from_the_rows_are_no_mass(rng):
    assert adapt(center_with(0), tied(rng, 30, 0.13, 999)).density.masses == [{}]


@pytest.mark.parametrize("source_share", [0.7, 0])
def test_a_joint_model_keeps_what_goes_with_a_mass(rng, source_share):
    def weather(count, dry):
        rain = tied(rng, count, dry)
        return np.c_[rain, rng.normal(np.where(rain > 0, 80, 50), 8)]

    center = fit_source(weather(10_000, source_share), columns=["rain", "humidity"])
    model = adapt(center, weather(100, 0.7) + np.array([0, 10]))
    assert model.marginal("rain").cdf(0) == pytest.approx(0.7, abs=0.02)
    assert [model.given({"rain": rain}).ppf(0.5) for rain in (0, 3)] == pytest.approx([60, 90], abs=4)
    assert model.given({"humidity": 55}).ppf(0.9) == 0
    assert model.inside([[0, 60], [0, 130]]).tolist() == [True, False]


def test_a_light_wide_term_does_not_make_the_others_pass_for_a_mass(rng):
    terms = Terms(
        np.array([0.5, 0.499, 0.001]), np.array([[1.5], [4], [190]]), np.array([0.5, 1, 85])[:, None, None] ** 2
    )
    ties = Ties(tied(rng, 100, 0.7), 0.0, Density((Part((Warp(),), terms),), Box.from_ends([(0, None)])))
    assert np.isnan(ties.places_of_terms([0.0])).all()


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_drift_sees_a_change_in_a_mass_and_not_the_mass_itself(rng, share):
    model = adapt(center_with(share), tied(rng, 30, share))
    assert not any(DriftMonitor(model).observe(tied(rng, 1000, share)).drifted for _ in range(5))
    assert DriftMonitor(model).observe(tied(rng, 200, share - 0.45)).drifted


@pytest.mark.parametrize("held", [lambda center: center, unlabelled], ids=["new center", "older center"])
def test_nothing_is_negative_when_no_value_is(rng, held):
    model = adapt(held(center_with(0)), tied(rng, 10, 0))
    assert min(model.interval(0.9999).lower.low, model.rvs(50_000, 0).min()) >= 0


def test_negative_rows_are_accepted_and_followed(rng):
    assert adapt(center_with(0), tied(rng, 60, 0, shift=-4)).ppf(0.25) == pytest.approx(-2, abs=0.5)


@pytest.mark.parametrize("held", [lambda center: center, unlabelled], ids=["new center", "older center"])
@pytest.mark.parametrize("mean", [1.5, 1000], ids=["source is negative", "zero is out of reach"])
def test_zero_is_no_bound_without_cause(rng, held, mean):
    model = adapt(held(fit_source(rng.normal(mean, 1, 3000))), np.abs(rng.normal(mean, 1, 10)))
    assert model.density.box.ends() == [(None, None)]


def test_a_mass_is_not_taken_for_other_units(rng):
    report = adapt(center_with(0.5), tied(rng, 30, 0.9)).report
    assert report.notices == []
    assert report.differences[0].source_median == pytest.approx(3, abs=0.2)


def test_a_gross_error_is_found_beside_a_mass(rng):
    model = adapt(center_with(0.5), np.r_[tied(rng, 40, 0.5), 999])
    assert [cell.row for cell in model.report.set_aside] == [41]
    assert model.cdf(0) == pytest.approx(0.5, abs=0.02)


def test_censored_rows_count_against_the_share_of_a_mass(rng):
    values = tied(rng, 100, 0.5)[:, None]
    model = adapt(center_with(0.5), Observations(values.clip(max=3), np.where(values > 3, np.inf, values)))
    assert model.density.masses == [{0: pytest.approx(0.5, abs=0.02)}]


def test_each_of_several_centers_brings_its_own_masses(rng):
    model = adapt([center_with(0), center_with(0.5, 10 / 3), center_with(0.5)], tied(rng, 20, 0.5))
    assert model.density.masses[0][0] == pytest.approx(0.5, abs=0.02)
    assert model.density.masses[0].get(10 / 3, 0) < 1e-3
