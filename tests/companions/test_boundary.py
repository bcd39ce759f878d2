import numpy as np
import pytest

from denshare import InvalidInput, adapt
from denshare.companions.boundary import Boundary
from tests.laws import center_of, normal_mixture, random_density, random_terms


@pytest.mark.parametrize(("seed", "width"), list(enumerate([1, 1, 1, 2, 2, 3, 5, 8])))
def test_a_95_percent_boundary_accepts_about_that_share_of_fresh_draws(seed, width):
    density = random_density(seed, width)
    fresh = density.sample(20_000, np.random.default_rng(99))
    assert 0.93 <= Boundary.of_density(density).inside(fresh).mean() <= 0.97


@pytest.mark.parametrize("outliers", [0.002, 0.3])
def test_the_share_of_outliers_is_the_one_asked_for(outliers):
    model = adapt(center_of(normal_mixture((1, 1.7e9, 3600))), [1.7e9])
    assert np.mean(~model.inside(model.rvs(100_000, 1), outliers)) == pytest.approx(outliers, rel=0.25)


def test_far_points_and_points_past_a_bound_are_outside():
    model = adapt(center_of(normal_mixture((1, 0, 1)), bounds=[(0, None)]), [0.5])
    assert model.inside([-1e-9, 0.7, 6, 1e30]).tolist() == [False, True, False, False]


def test_a_models_boundary_holds_draws_and_none_of_the_targets_rows():
    rng = np.random.default_rng(0)
    source = random_terms(rng, 2, 2)
    rows = source.sample(30, rng)
    boundary = Boundary.of_density(adapt(center_of(source), rows, mu=0).density)
    assert np.abs(boundary.description.points[:, None] - boundary.scaling(rows)).max(axis=-1).min() > 1e-6


@pytest.mark.parametrize(("shift", "low", "high"), [(0, 0.03, 0.08), (6, 0.8, 1)])
def test_the_report_gives_the_share_of_rows_outside_the_source(shift, low, high):
    rng = np.random.default_rng(0)
    source = random_terms(rng, 2, 2)
    assert low <= adapt(center_of(source), source.sample(1000, rng) + shift).report.outside_share <= high


@pytest.mark.parametrize("drop", [None, "high"])
def test_a_boundary_from_rows_is_calibrated_on_rows_that_it_was_not_fitted_to(drop):
    rows, fresh = np.random.default_rng(0).lognormal(size=(2, 5000, 3))
    assert 0.93 <= Boundary.of_rows(rows, drop=drop).inside(fresh).mean() <= 0.97


@pytest.mark.parametrize(
    ("rows", "outliers", "cause"),
    [(range(100), 5, "0.05 for 5%"), (range(5), 0.05, "at least 20"), ([1, "two"] * 20, 0.05, "finite numbers")],
)
def test_bad_input_names_its_cause(rows, outliers, cause):
    with pytest.raises(InvalidInput, match=cause):
        Boundary.of_rows(rows, outliers)
