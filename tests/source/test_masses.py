"""What a center says of shared values, of censored rows and of the sign of its rows."""

import json

import numpy as np
import pytest
from scipy import stats

from denshare import Center, InvalidInput, fit_source
from denshare.data.observations import Observations
from denshare.formats.options import SourceInput
from denshare.source.fit import PreparedFit

SKEWED = stats.lognorm(0.6, scale=20)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def censored(values, below=-np.inf, above=np.inf, people=None):
    low = np.where(values < below, -np.inf, np.minimum(values, above))
    high = np.where(values > above, np.inf, np.maximum(values, below))
    return Observations(low[:, None], high[:, None], people=people)


@pytest.mark.parametrize(("value", "rows"), [(0, 600), (22.5, 3000), (70 / 3, 5000), (float(np.float32(7.3)), 5000)])
def test_a_shared_value_is_published_exactly(rng, value, rows):
    shared = rng.random(rows) < 0.4
    center = fit_source(np.where(shared, value, SKEWED.rvs(rows, random_state=rng)))
    density = Center.from_json(center.to_json()).density
    assert density.masses == [{value: pytest.approx(shared.mean(), abs=0.03)}]
    assert density.cdf(np.array([40.0])) == pytest.approx(0.4 + 0.6 * SKEWED.cdf(40), abs=0.03)


def test_a_reader_that_ignores_the_masses_sees_a_peak_of_the_same_share(rng):
    document = json.loads(fit_source(np.minimum(rng.normal(10, 2, 5000), 10)).to_json())
    older = Center.given({**document, "metadata": {}})
    assert (document["format"], older.content_hash()) == (1, document["id"])
    assert np.diff(older.density.cdf(np.array([9.999, 10.001]))) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("step", "declared"), [(1, True), (1, False), (0.25, False), (0.5754, False)])
def test_rounding_makes_no_mass(rng, step, declared):
    center = fit_source(np.round(rng.normal(size=10_000) / step) * step, resolution=[step] if declared else None)
    assert center.metadata.masses == [[]]


def test_a_value_that_few_rows_share_is_not_published(rng):
    assert "123.456" not in fit_source(np.r_[rng.normal(120, 5, 2000), [123.456] * 5]).to_json()


def test_a_joint_center_keeps_what_goes_with_a_mass(rng):
    wet = rng.random(20_000) < 0.2
    center = fit_source(np.c_[wet * SKEWED.rvs(20_000, random_state=rng), rng.normal(50 + 30 * wet, 8)])
    assert center.density.masses == [{0: pytest.approx(0.8, abs=0.015)}, {}]
    medians = [center.density.conditional([0], np.array([rain])).ppf(np.array([0.5]))[0] for rain in (0.0, 20.0)]
    assert medians == pytest.approx([50, 80], abs=3)


@pytest.mark.parametrize(
    ("below", "above", "far"),
    [([0.4], [1], 0.975), ([0], [0.6], 0.025), ([0.2, 0.4, 0.6], [1], 0.975), ([0, 0.8], [1], 0.025)],
    ids=["below", "above", "three limits", "half of the rows have no limit"],
)
def test_censored_rows_leave_the_median_and_the_far_limit_unbiased(rng, below, above, far):
    limits = (rng.choice(SKEWED.ppf(shares), 20_000) for shares in (below, above))
    center = fit_source(censored(SKEWED.rvs(20_000, random_state=rng), *limits))
    np.testing.assert_allclose(center.density.ppf(np.array([0.5, far])), SKEWED.ppf([0.5, far]), rtol=0.035)
    assert (center.metadata.masses, center.metadata.nonnegative) == ([[]], [True])


def test_a_limit_that_is_a_recorded_value_keeps_the_rows_at_that_value(rng):
    law = stats.lognorm(0.6, scale=2.9)
    center = fit_source(censored(law.rvs(20_000, random_state=rng).round(), below=3), resolution=[1])
    assert center.density.cdf(np.array([2.5, 2.9, 3.5])) == pytest.approx(law.cdf([2.5, 2.9, 3.5]), abs=0.015)


def test_censored_rows_are_capped_by_person_and_kept_within_bounds(rng):
    values, people = np.r_[SKEWED.rvs(8000, random_state=rng), np.ones(8000)], np.arange(16_000).clip(max=8000)
    center = fit_source(censored(values, SKEWED.ppf(0.4), people=people), bounds=[[0, 500]])
    assert center.density.cdf(SKEWED.ppf([0.4, 0.9])) == pytest.approx([0.4, 0.9], abs=0.02)
    assert center.density.cdf(SKEWED.ppf([0.2])) > 0.1


def test_a_joint_fit_refuses_censored_cells_before_it_spends_anything():
    rows = Observations(np.array([[1.0, 2.0], [1.0, -np.inf]]), np.array([[1.0, 2.0], [1.0, 5.0]]))
    with pytest.raises(InvalidInput, match="fit that column by itself"):
        PreparedFit.of(SourceInput(x=rows))


def test_few_rounded_rows_near_zero_show_that_none_is_negative(rng):
    assert all(fit_source(rng.lognormal(-0.5, 0.5, 600).round(1)).metadata.nonnegative[0] for _ in range(10))


def test_a_center_is_negative_only_if_its_rows_are(rng):
    positive, signed = fit_source(rng.exponential(size=2000)), fit_source(rng.normal(1.5, 1, 2000))
    assert (positive.metadata.nonnegative, signed.metadata.nonnegative) == ([True], [False])
    assert positive.bounds is None
    assert fit_source(rng.exponential(size=2000), bounds=[[-5, None]]).density.box.ends() == [(-5, None)]
    assert positive.density.sample(50_000, rng).min() >= 0 > signed.density.ppf(np.array([0.03]))
