import numpy as np
import pytest
from scipy import integrate, stats

from denshare.density import Terms
from tests.laws import random_terms


@pytest.mark.parametrize("width", [1, 2, 8])
def test_logpdf_matches_scipy(width):
    rng = np.random.default_rng(width)
    terms, points = random_terms(rng, 4, width), rng.normal(size=(20_000, width))
    laws = map(stats.multivariate_normal, terms.means, terms.covariances)
    expected = sum(weight * law.pdf(points) for weight, law in zip(terms.weights, laws, strict=True))
    np.testing.assert_allclose(np.exp(terms.logpdf(points)), expected, rtol=1e-8, atol=1e-300)


def test_columns_may_differ_by_any_scale_and_offset():
    rng = np.random.default_rng(0)
    terms, points = random_terms(rng, 3, 3), rng.normal(size=(50, 3))
    shift, scale = np.array([1.7e9, 0, 0]), np.array([3600, 1e-20, 1e20])
    moved = terms.moved(shift, scale).logpdf(points * scale + shift)
    np.testing.assert_allclose(moved + np.log(scale).sum(), terms.logpdf(points), atol=1e-7)


def test_overlap_is_the_integral_of_the_product():
    rng = np.random.default_rng(1)
    left, right = random_terms(rng, 2, 2), random_terms(rng, 3, 2)
    axis = np.linspace(-12, 12, 500)
    grid = np.dstack(np.meshgrid(axis, axis))
    for (i, j), overlap in np.ndenumerate(left.overlaps(right)):
        product = stats.multivariate_normal(left.means[i], left.covariances[i]).pdf(grid)
        product *= stats.multivariate_normal(right.means[j], right.covariances[j]).pdf(grid)
        assert overlap == pytest.approx(integrate.trapezoid(integrate.trapezoid(product, axis), axis), rel=1e-6)


def test_draws_have_the_stated_moments():
    rng = np.random.default_rng(2)
    terms = random_terms(rng, 3, 2)
    draws, (mean, covariance) = terms.sample(400_000, rng), terms.moments()
    np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.02)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=0.04)


def test_a_far_point_has_a_finite_log_density():
    normal = Terms.kernels(np.zeros((1, 1)), np.eye(1))
    assert normal.logpdf(np.array([[300.0]]))[0] == pytest.approx(stats.norm.logpdf(300))
