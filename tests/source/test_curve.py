import numpy as np
import pytest
from scipy import stats

from denshare import InvalidInput
from denshare.density import Box, Density
from denshare.solver.curve.coordinates import log_slopes, stepped
from denshare.source.curve import fit_curve
from tests.curves import HALF_LINE, LINE, Independent, Mixture, assert_is_a_density, distance
from tests.laws import center_of, normal_mixture, random_terms

NORMAL = Independent(stats.norm())
CURVES = {
    "normal": (NORMAL, LINE, 1e-3),
    "two modes": (Mixture(normal_mixture((0.8, 0, 1), (0.2, 6, 0.2))), LINE, 1e-3),
    "Cauchy": (Independent(stats.cauchy()), LINE, 0.01),
    "log-normal": (Independent(stats.lognorm(1)), HALF_LINE, 0.005),
    "edge": (Independent(stats.expon()), HALF_LINE, 0.01),
    "flat": (Independent(stats.uniform()), Box.from_ends([(0, 1)]), 0.002),
    "timestamps": (Independent(stats.gamma(5, 1.7e9, 3600)), LINE, 0.005),
    "tiny": (Independent(stats.gamma(5, 0, 1e-20)), LINE, 0.005),
    "skew and tails": (Independent(stats.gamma(3), stats.t(4, 0, 1e6)), Box.unbounded(2), 0.02),
    "eight columns": (Mixture(random_terms(np.random.default_rng(1), 2, 8)), Box.unbounded(8), 0.005),
}


def fitted(x, y, box=LINE):
    return Density((fit_curve(x, y, box),), box)


@pytest.mark.parametrize(("law", "box", "allowed"), CURVES.values(), ids=CURVES)
def test_follows_the_curve_with_few_terms(law, box, allowed):
    x = law.rows(1000)
    density = fitted(x, law.pdf(x), box)
    assert_is_a_density(density)
    assert distance(density, law) < allowed
    assert density.term_count <= 16


def test_is_right_at_an_edge():
    x = np.linspace(0, 10, 200)[:, None]
    found = np.exp(fitted(x, stats.expon.pdf(x[:, 0]), HALF_LINE).logpdf(np.array([[-0.01], [0.05]])))
    assert found == pytest.approx([0, np.exp(-0.05)], rel=0.03)


@pytest.mark.parametrize(
    "x", [np.arange(-2.0, 3), np.linspace(-1, 1, 50), np.linspace(-1000, 1000, 1_000_000)], ids=len
)
def test_takes_few_pairs_a_part_of_the_range_or_a_huge_grid(x):
    assert distance(fitted(x[:, None], stats.norm.pdf(x)), NORMAL) < 1e-3


def test_does_not_follow_noise():
    x = np.linspace(-4, 4, 400)[:, None]
    density = fitted(x, NORMAL.pdf(x) * np.random.default_rng(0).lognormal(0, 0.1, 400))
    assert distance(density, NORMAL) < 0.01
    assert density.term_count <= 3


@pytest.mark.parametrize("factor", [1e-6, 0.5, 250])
def test_normalises_a_curve_whose_mass_is_not_one(factor):
    law, x = Independent(stats.logistic()), np.linspace(-12, 12, 200)[:, None]
    assert distance(fitted(x, factor * law.pdf(x)), law) < 0.005


@pytest.mark.parametrize("x", [NORMAL.rows(2000), np.arange(-4, 4, 2**-14)[:, None]], ids=["scattered", "binary grid"])
@pytest.mark.parametrize("law", [NORMAL, Independent(stats.lognorm(0.5, -2))], ids=["straight", "warped"])
def test_exports_no_submitted_x(law, x):
    center = center_of(fit_curve(x, law.pdf(x), LINE))
    origins = [transform.origin for transform in center.kernel.transforms if transform]
    assert np.abs(np.append(center.points, origins) - x).min() > 1e-9


def test_refuses_heights_that_do_not_belong_to_their_x():
    x = np.linspace(-8, 8, 500)[:, None]
    with pytest.raises(InvalidInput, match="no smooth density"):
        fit_curve(x, np.random.default_rng(0).permutation(NORMAL.pdf(x)), LINE)


def test_refuses_a_column_without_width():
    x = np.c_[np.linspace(-3, 3, 20), np.full(20, 7.25)]
    with pytest.raises(InvalidInput, match="column 2 has only one value") as refusal:
        fit_curve(x, stats.norm.pdf(x[:, 0]), Box.unbounded(2))
    assert "7.25" not in str(refusal.value)


@pytest.mark.parametrize("width", [1, 3])
def test_a_terms_slopes_match_finite_differences(width):
    rng = np.random.default_rng(width)
    terms, points = random_terms(rng, 2, width), rng.normal(size=(6, width))
    slopes = log_slopes(terms, points)
    step = 1e-5 * rng.normal(size=slopes.shape[:2])
    ahead, behind = (
        np.log(t.weights)[:, None] + t.log_terms(points) for t in (stepped(terms, step), stepped(terms, -step))
    )
    assert (ahead - behind) / 2 == pytest.approx(np.einsum("kc,kcn->kn", step, slopes), rel=1e-4)


def test_follows_many_columns_that_each_climb_into_a_bound():
    law = Independent(*[stats.expon()] * 5)
    x, unseen = np.split(law.rows(800), [300])
    density = fitted(x, law.pdf(x), Box.from_ends([(0, None)] * 5))
    assert np.maximum(1 - density.pdf(unseen) / law.pdf(unseen), 0).mean() < 0.04  # the mass that is misplaced


def test_refuses_a_curve_whose_mass_it_would_misplace_at_the_bounds():
    law = Independent(*[stats.beta(2, 2)] * 6)
    x = law.rows(3000)
    with pytest.raises(InvalidInput, match="misplace much of its mass"):
        fitted(x, law.pdf(x), Box.from_ends([(0, 1)] * 6))


def test_noise_is_not_taken_for_misplaced_mass():
    law = Independent(*[stats.halfnorm()] * 4)
    x = law.rows(1000)
    y = law.pdf(x) * np.random.default_rng(1).lognormal(0, 0.4, len(x))
    median = fitted(x, y, Box.from_ends([(0, None)] * 4)).marginal([0]).ppf(np.array([0.5]))
    assert median == pytest.approx(stats.halfnorm.median(), rel=0.1)
