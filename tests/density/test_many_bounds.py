"""Many bounded columns, against a sum over every mirror image of the point that shares no code with the product."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

from denshare.density import Box, Density, Part, Terms, Warp, scoring, slicing
from denshare.density.scoring import Scorer
from denshare.density.summation import RoughSummation, Summation
from tests.laws import normal_mixture


def piled(width, high, count=6, deviation=0.2):
    """Correlated terms against the bounds, and a broad one whose columns are independent."""
    rng = np.random.default_rng(width)
    factors = rng.normal(size=(count, width, 1))
    shapes = factors @ factors.mT + np.eye(width)
    spreads = np.sqrt(np.diagonal(shapes, axis1=1, axis2=2))
    covariances = deviation**2 * shapes / spreads[:, :, None] / spreads[:, None]
    covariances[0] = (1.3 * deviation) ** 2 * np.eye(width)
    terms = Terms(np.full(count, 1 / count), rng.uniform(0, 1 if high else 0.3, (count, width)), covariances)
    return Density((Part.straight(terms),), Box.from_ends([(0, high)] * width))


def slow_pdf(density, point):
    terms, is_two_sided = density.parts[0].terms, np.isfinite(density.box.high[0])
    images = np.array(list(product(*([x, -x, 2 - x, 2 + x, x - 2] if is_two_sided else [x, -x] for x in point))))
    laws = map(stats.multivariate_normal, terms.means, terms.covariances)
    return terms.weights @ [law.pdf(images).sum() for law in laws]


@pytest.mark.parametrize(("width", "high", "count"), [(8, None, 40), (4, 1, 40), (6, 1, 6), (7, 1, 6)])
def test_a_point_has_the_sum_over_its_images_alone_and_among_many(width, high, count):
    density = piled(width, high, count)
    points = density.sample(100, np.random.default_rng(0))
    expected = [slow_pdf(density, point) for point in points[:3]]
    np.testing.assert_allclose([density.pdf(point[None])[0] for point in points[:3]], expected, rtol=1e-4)
    np.testing.assert_allclose(density.pdf(points)[:3], expected, rtol=1e-4)
    assert density.pdf(-points[:1]) == 0


def test_a_far_point_has_a_finite_log_density_and_a_conditional():
    density, far = piled(8, None, 40), np.array([[0.1, 1e25, *[0.2] * 6]])
    assert -np.inf < density.logpdf(far)[0] < -1e50
    assert density.conditional([1], far[0, [1]]).parts[0].terms.mass == pytest.approx(1)


def test_the_mass_is_one_however_few_paths_are_kept(monkeypatch):
    monkeypatch.setattr(slicing, "_PATHS", 1)
    density = piled(3, 1, deviation=0.5)
    slicer = slicing.Slicer(density.parts[0].terms, density.box, range(3))
    values = np.exp([slicer.logpdf(point) for point in qmc.Sobol(3, seed=0).random(1024)])
    assert values.mean() == pytest.approx(1, abs=1e-3)


def test_wide_terms_in_eight_bounded_columns_keep_their_mass():
    density = piled(8, 1, count=2, deviation=0.6)
    assert density.pdf(qmc.Sobol(8, seed=0).random(128)).mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("width", "high", "count"), [(8, None, 40), (6, 1, 12)])
def test_a_conditional_is_the_joint_density_along_a_line(width, high, count):
    density = piled(width, high, count)
    (point,), line = density.sample(1, np.random.default_rng(0)), np.array([0, 0.1, 0.3, 0.5])
    given = density.conditional(range(width - 1, 0, -1), point[:0:-1]).pdf(line[:, None])
    rest = slow_pdf(density.marginal(range(1, width)), point[1:])
    np.testing.assert_allclose(given, [slow_pdf(density, [x, *point[1:]]) / rest for x in line], rtol=5e-3)


@pytest.mark.parametrize(("width", "high"), [(8, None), (5, 1)])
def test_scores_rank_points_as_the_exact_density_does(width, high):
    density = piled(width, high, count=30)
    assert density.rough(2000) is not density
    draws = density.sample(4000, np.random.default_rng(1))
    shares = np.array([0.01, 0.05, 0.5])
    points = draws[np.argsort(density.logpdf(draws))[(shares * len(draws)).astype(int)]]
    assert (np.abs(Scorer(density).p_values(points) - shares) < 3.5 * np.sqrt(shares / len(draws))).all()


@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
def test_single_precision_changes_no_sum_near_or_far_in_any_unit(unit):
    terms, warps = piled(4, 1, count=30, deviation=0.35).parts[0].terms.moved(0, unit), (Warp(),) * 4
    points = unit * np.random.default_rng(0).random((400, 4))
    points[:, 0] *= np.geomspace(1, 1e20, 400)
    rough, exact = (summation(warps, terms)(points) for summation in (RoughSummation, Summation))
    np.testing.assert_allclose(rough, exact, rtol=1e-3)


def test_errors_in_the_estimated_density_do_not_move_small_p_values(monkeypatch):
    monkeypatch.setattr(scoring, "_DRAWS", 3000)
    monkeypatch.setattr(scoring, "_IMAGES", 100)  # so that four columns show what eight would
    density = piled(4, 1, count=30, deviation=0.35)
    draws = density.sample(3000, np.random.default_rng(0))
    points = draws[np.argsort(density.logpdf(draws))[[29, 149]]]
    assert Scorer(density).p_values(points) == pytest.approx([0.01, 0.05], abs=0.005)


def test_quantiles_are_found_across_gaps_spikes_and_many_powers_of_ten():
    triples = [(0.3, 0, 1), (0.2, 50, 1e-6), (0.4, 1e6, 10), (0.1, 0, 1e20)]
    density = Density((Part.straight(normal_mixture(*triples)),), Box.unbounded(1))
    shares = np.r_[1e-12, np.linspace(0.001, 0.999, 500), 1 - 1e-9]
    found = density.ppf(shares)
    levels = sum(weight * stats.norm.cdf(found, mean, deviation) for weight, mean, deviation in triples)
    np.testing.assert_allclose(levels, shares, rtol=1e-8)
