import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import logsumexp

from denshare.density import Box, Density, Part, Terms, Warp
from tests.laws import normal_mixture, random_density, random_terms


def pdf(density, *point):
    return float(np.exp(density.logpdf(np.array([point])))[0])


def test_a_warped_normal_is_johnsons_su():
    density = Density((Part((Warp(2.0, 0.5),), normal_mixture((1, 2.3, 0.4))),), Box.unbounded(1))
    law, x = stats.johnsonsu(a=-0.3 / 0.4, b=0.5 / 0.4, loc=2, scale=0.5), np.linspace(-20, 60, 200)
    np.testing.assert_allclose(density.logpdf(x[:, None]), law.logpdf(x), rtol=1e-9)
    np.testing.assert_allclose(density.cdf(x), law.cdf(x), atol=1e-12)


@pytest.mark.parametrize("high", [None, 1e25])
def test_a_normal_at_a_bound_is_the_folded_normal(high):
    density = Density((Part.straight(normal_mixture((1, 0.7, 1))),), Box.from_ends([(0, high)]))
    x, shares = np.linspace(-1, 5, 61), np.array([0, 1e-6, 0.3, 0.999])
    np.testing.assert_allclose(np.exp(density.logpdf(x[:, None])), stats.foldnorm(0.7).pdf(x), rtol=1e-9)
    np.testing.assert_allclose(density.ppf(shares), stats.foldnorm(0.7).ppf(shares), rtol=1e-6)


def test_a_term_far_wider_than_its_box_is_uniform():
    density = Density((Part.straight(normal_mixture((1, 1e6, 1e9))),), Box.from_ends([(2, 6)]))
    np.testing.assert_allclose(np.exp(density.logpdf(np.linspace(2, 6, 9)[:, None])), 0.25, rtol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_one_column_agrees_with_quadrature_and_with_its_draws(seed):
    density = random_density(seed, 1)
    (low,), (high,) = density.box.low, density.box.high
    assert integrate.quad(lambda x: pdf(density, x), low, high)[0] == pytest.approx(1, abs=1e-6)
    assert pdf(density, max(low, -1e30) - 1e-9) == pdf(density, min(high, 1e30) + 1e-9) == 0
    (third,) = density.ppf(np.array([1 / 3]))
    assert integrate.quad(lambda x: pdf(density, x), low, third)[0] == pytest.approx(1 / 3, abs=1e-6)
    assert stats.kstest(density.sample(5000, np.random.default_rng(seed))[:, 0], density.cdf).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(8))
def test_a_marginal_is_the_integral_over_the_other_column(seed):
    density = random_density(seed, 2)
    first = density.marginal([0])
    (x,) = first.ppf(np.array([0.2]))
    integral = integrate.quad(lambda y: pdf(density, x, y), density.box.low[1], density.box.high[1])[0]
    assert integral == pytest.approx(pdf(first, x), rel=1e-5)


def test_mirror_images_flip_correlations():
    ridge = Terms(np.ones(1), np.array([[0.2, 0.0]]), np.array([[[1, 0.9], [0.9, 1]]]))
    density = Density((Part.straight(ridge),), Box.from_ends([(0, None), (None, None)]))
    law = stats.multivariate_normal(ridge.means[0], ridge.covariances[0])
    assert pdf(density, 1, -1) == pytest.approx(law.pdf([1, -1]) + law.pdf([-1, -1]))


def test_eight_bounded_columns_keep_their_mass():
    rng = np.random.default_rng(0)
    terms = random_terms(rng, 5, 8).moved(0.5, 0.2)
    density = Density((Part.straight(terms),), Box.from_ends([(0, 1)] * 8))
    draws = density.sample(1500, rng)
    middle = np.all(np.abs(draws - 0.5) < 0.45, axis=1)
    uniform = rng.uniform(0.05, 0.95, (4000, 8))
    assert np.exp(density.logpdf(uniform)).mean() * 0.9**8 == pytest.approx(middle.mean(), rel=0.2)


def test_moving_a_warped_part_is_an_affine_change_of_x():
    part = Part((Warp(1.0, 0.3),), normal_mixture((0.5, 1, 0.2), (0.5, 1.5, 0.4)))
    before, after = (Density((each,), Box.unbounded(1)) for each in (part, part.moved(10, 3)))
    x = np.linspace(-3, 9, 30)[:, None]
    np.testing.assert_allclose(after.logpdf(3 * x + 10) + np.log(3), before.logpdf(x))


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("seed", range(4))
def test_a_lone_point_gets_the_value_that_it_gets_among_others(width, seed):
    density = random_density(seed, width)
    draws = density.sample(20, np.random.default_rng(seed))
    points = np.vstack([draws, 3 * draws, 1e6 * draws])  # also outside the bounds, and where the quick sum vanishes
    np.testing.assert_allclose([density.logpdf(point[None])[0] for point in points], density.logpdf(points), 1e-9)
    np.testing.assert_allclose([density.pdf(point[None])[0] for point in points], density.pdf(points), 1e-9)


def test_the_quick_sum_is_exact_for_thin_terms_far_points_and_many_points():
    triples = [(0.5, 0, 1), (0.3, 1000, 1e-4), (0.2, 3, 0.02)]
    density = Density((Part.straight(normal_mixture(*triples)),), Box.unbounded(1))
    x = np.r_[np.linspace(-60, 60, 100_000), 1000.0001, 1e9]
    expected = logsumexp([np.log(weight) + stats.norm.logpdf(x, mean, sd) for weight, mean, sd in triples], axis=0)
    np.testing.assert_allclose(density.logpdf(x[:, None]), expected, rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(density.pdf(x[:, None]), np.exp(expected), rtol=1e-8, atol=1e-320)
    assert density.logpdf(x[-2:-1, None]) == pytest.approx(expected[-2])
