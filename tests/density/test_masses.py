import numpy as np
import pytest
from scipy import stats

from denshare.density import Box, Density, Part, Terms, Warp
from denshare.density.masses import held, point
from denshare.density.scoring import Scorer

NORMAL = Part.straight(Terms(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1))))
THIN = np.full(2, 1e-6)
THIRD = 1 / 3
ONE = Density(
    (NORMAL.with_mass(0.5), point((THIRD,), THIN[:1]).with_mass(0.3), point((-9.0,), THIN[:1]).with_mass(0.2)),
    Box.unbounded(1),
)
BOTH_FREE = Part((Warp(), Warp()), Terms(np.array([0.1]), np.array([[0.0, 5.0]]), np.eye(2)[None]))
TWO = Density((BOTH_FREE, held(NORMAL, (0.0, None), THIN).with_mass(0.9)), Box.unbounded(2))


def test_the_cdf_has_all_of_a_mass_at_its_value_and_none_just_under_it():
    x = np.array([np.nextafter(-9, -10), -9, np.nextafter(THIRD, 0), THIRD, 2])
    np.testing.assert_allclose(ONE.cdf(x), stats.norm.cdf(x) / 2 + [0, 0.2, 0.2, 0.5, 0.5], atol=1e-12)


def test_quantiles_are_exactly_the_mass_across_its_share():
    start = 0.2 + stats.norm.cdf(THIRD) / 2
    assert ONE.ppf(np.array([0.01, 0.199, start + 1e-9, start + 0.299])).tolist() == [-9, -9, THIRD, THIRD]
    np.testing.assert_allclose(ONE.ppf(np.array([0.3, 0.95])), stats.norm.ppf([0.2, 0.9]))


def test_draws_are_exactly_the_mass():
    draws = ONE.sample(10_000, np.random.default_rng(0))
    assert [np.mean(draws == THIRD), np.mean(draws == -9)] == pytest.approx([0.3, 0.2], abs=0.015)


@pytest.mark.parametrize(("given", "median"), [(0, 0), (1e-7, 5)])
def test_a_conditional_follows_the_mass_at_its_value_and_nowhere_else(given, median):
    assert TWO.conditional([0], np.array([given], dtype=float)).ppf(np.array([0.5])) == pytest.approx(median, abs=1e-9)


def test_marginals_and_conditionals_keep_the_masses_of_the_columns_that_are_left():
    assert TWO.marginal([0]).masses == [{0: pytest.approx(0.9)}]
    assert TWO.conditional([1], np.array([2.5])).masses == [{0: pytest.approx(0.9)}]
    assert TWO.conditional([1], np.array([-30.0])).ppf(np.array([0.01, 0.99])).tolist() == [0, 0]


def test_a_mass_in_one_column_does_not_excuse_another():
    scorer, points = Scorer(TWO), np.array([[0, 0.0], [0, -4.0], [0.1, 5]])
    usual, odd, off_the_mass = scorer.p_values(points)
    assert (usual > 0.9, odd < 0.002, off_the_mass > 0.1) == (True, True, True)
    assert scorer.culprits(points)[1] == 1
