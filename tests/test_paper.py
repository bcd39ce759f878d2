import numpy as np
import pytest
from scipy import stats

from denshare.density import Box, Density, Part, Warp
from denshare.solver.svr import Kernel, fit_correction
from denshare.source.paper import center_from_pairs, center_from_pilot
from denshare.target.paper import adapt_as_published
from denshare.target.problem import Problem
from tests.curves import HALF_LINE, LINE, Independent, Mixture, assert_is_a_density, distance
from tests.laws import center_of, normal_mixture, random_terms

NORMAL = Independent(stats.norm())
STRAIGHT = Part.straight(normal_mixture((1, 0, 1)))
WARPED = Part((Warp(0.3, 1.5),), normal_mixture((1, 0, 0.9)))
FIVE = np.array([[-2.5], [-1.5], [1.1], [2], [3]])


def adapted(x, y, center=STRAIGHT, box=LINE, mu=None, bandwidth=None, lambda_=None, nu=None):
    adaptation = adapt_as_published(Problem(center, box, np.zeros(x.shape[1]), x, mu, True), y, bandwidth, lambda_, nu)
    assert_is_a_density(adaptation.density)
    assert_is_a_density(adaptation.alone)
    return adaptation


@pytest.mark.parametrize("options", [(None, None, None), (0.71, 1, None), (1.3, 10, None), (0.5, 2, 0.1)], ids=str)
def test_the_center_follows_the_pairs_and_holds_none_of_them(options):
    x = NORMAL.rows(1000)
    part = center_from_pairs(x, NORMAL.pdf(x), LINE, *options)
    assert distance(Density((part,), LINE), NORMAL) < 0.03
    assert not np.isin(center_of(part).points, x).any()


def test_too_wide_a_bandwidth_shows_unless_lambda_allows_negative_weights():
    x = NORMAL.rows(500)
    blurred, sharpened = (center_from_pairs(x, NORMAL.pdf(x), LINE, 1.5, lambda_, None) for lambda_ in (1, 50))
    assert blurred.terms.moments()[1].item() == pytest.approx(1.5**2, rel=0.02)
    assert distance(Density((sharpened,), LINE), NORMAL) < 0.05


@pytest.mark.parametrize(
    ("law", "box"),
    [
        (Independent(stats.halfnorm(0, 1e-4)), HALF_LINE),
        (Independent(stats.norm(1.7e9, 60), stats.norm()), Box.unbounded(2)),
    ],
    ids=["edge", "unlike columns"],
)
def test_the_default_bandwidth_suits_the_curve(law, box):
    x = law.rows(1000)
    assert distance(Density((center_from_pairs(x, law.pdf(x), box, None, None, None),), box), law) < 0.03


def test_a_center_from_a_warped_pilot_follows_it():
    pilot = Density((WARPED,), LINE)
    center, x = Density((center_from_pilot(pilot, None, None, None),), LINE), np.linspace(-4, 4, 41)[:, None]
    assert np.exp(center.logpdf(x)) == pytest.approx(np.exp(pilot.logpdf(x)), abs=0.005)


@pytest.mark.parametrize(
    "options", [(1e-3, 1e3, None), (1e6, 1e-3, 1), (1e-12, None, 0.3), (1e-25, None, None), (None, 1e3, 0.5)], ids=str
)
def test_a_paid_pilot_gives_a_center_whatever_the_options(options):
    assert_is_a_density(center_of(center_from_pilot(Density((STRAIGHT,), LINE), *options)).density)


@pytest.mark.parametrize(("center", "box"), [(STRAIGHT, LINE), (WARPED, LINE), (WARPED, Box.from_ends([(-2.6, None)]))])
def test_the_model_is_the_literal_solution_made_a_density(center, box):
    y, grid, source = stats.norm.pdf(FIVE[:, 0], 0.1, 1.1), np.linspace(-2.6, 9, 4000)[:, None], Density((center,), box)
    correction = fit_correction(FIVE, y, np.exp(source.logpdf(FIVE)), 4, Kernel(np.array([0.7]), box), 5)
    literal = (0.8 * np.exp(source.logpdf(grid)) + correction(grid)) / (0.8 + correction.weights.sum())
    adaptation = adapted(FIVE, y, center, box, mu=4, bandwidth=0.7, lambda_=5)
    assert adaptation.source_share == pytest.approx(0.8)
    assert np.exp(adaptation.density.logpdf(grid)) == pytest.approx(literal, abs=0.004)


def test_without_the_truth_five_pairs_still_beat_the_source():
    target = Independent(stats.norm(0.2, 1.2))
    adaptation = adapted(FIVE, target.pdf(FIVE))
    assert distance(adaptation.density, target) < 0.5 * distance(Density((STRAIGHT,), LINE), target)
    assert adaptation.gains.mean() > 0


@pytest.mark.parametrize("x", [FIVE[:3], FIVE], ids=len)
@pytest.mark.parametrize("from_rows", [True, False])
def test_the_fit_alone_is_what_mu_zero_gives(from_rows, x):
    y = None if from_rows else stats.norm.pdf(x[:, 0], 0.2, 1.2)
    leaning, ignoring = (adapted(x, y, mu=mu) for mu in (20, 0))
    assert ignoring.alone is ignoring.density
    assert np.array_equal(leaning.alone.pdf(FIVE), ignoring.density.pdf(FIVE))
    assert leaning.alone.pdf(FIVE) != pytest.approx(leaning.density.pdf(FIVE), rel=0.01)


@pytest.mark.parametrize("from_rows", [True, False])
def test_a_distant_target_drops_the_source(from_rows):
    target = Independent(stats.norm(20, 2))
    x = target.rows(10_000)
    adaptation = adapted(x, None if from_rows else target.pdf(x))
    assert adaptation.source_share == 0
    assert distance(adaptation.density, target) < 0.05


@pytest.mark.parametrize("from_rows", [True, False])
@pytest.mark.parametrize("width", [1, 8])
def test_one_point_leans_on_the_source(width, from_rows):
    law = Mixture(random_terms(np.random.default_rng(width), 2, width))
    x = law.rows(1)
    adaptation = adapted(x, None if from_rows else law.pdf(x), Part.straight(law.terms), Box.unbounded(width))
    assert adaptation.gains is None
    assert distance(adaptation.density, law) < 0.25
