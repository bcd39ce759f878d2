import numpy as np
import pytest
from scipy import stats

from denshare.density import Box, Density, Part, Warp
from denshare.errors import InvalidInput
from denshare.source.curve import fit_curve
from denshare.target.pairs.adaptation import adapt_to_pairs
from denshare.target.problem import Problem
from tests.curves import HALF_LINE, LINE, Independent, Mixture, assert_is_a_density, distance
from tests.laws import normal_mixture, random_terms

NORMAL = Part.straight(normal_mixture((1, 0, 1)))
TWO_MODES = Part.straight(normal_mixture((0.6, -1, 0.7), (0.4, 1.4, 0.55)))
FIVE = np.array([[-2.2], [-1.3], [1.1], [1.8], [2.7]])
GRID = np.linspace(-4, 4, 81)[:, None]
RESHAPED = {
    "tails": (NORMAL, Independent(stats.logistic(0.1, 0.62))),
    "skew": (NORMAL, Independent(stats.gamma(12, -3.4, 0.29))),
    "weights": (TWO_MODES, Mixture(normal_mixture((0.42, -1, 0.7), (0.58, 1.4, 0.55)))),
    "modes apart": (TWO_MODES, Mixture(normal_mixture((0.6, -1.25, 0.7), (0.4, 1.6, 0.55)))),
}


def adapted(center, x, y, box=None, mu=None, align=True):
    box = box or Box.unbounded(x.shape[1])
    adaptation = adapt_to_pairs(Problem(center, box, np.zeros(x.shape[1]), x, mu, align), y)
    assert_is_a_density(adaptation.density)
    assert_is_a_density(adaptation.alone)
    assert adaptation.density.term_count <= 50
    assert adaptation.gains is None or np.isfinite(adaptation.gains).all()
    return adaptation


def pdf(density, x=GRID):
    return np.exp(density.logpdf(x))


@pytest.mark.parametrize(
    "center", [NORMAL, TWO_MODES, Part((Warp(0.2, 1),), NORMAL.terms)], ids=["one", "two", "warped"]
)
def test_five_exact_pairs_find_a_shift_and_scale(center):
    def truth(x):
        return pdf(Density((center,), LINE), (x - 0.2) / 1.15) / 1.15

    adaptation = adapted(center, FIVE, truth(FIVE))
    assert pdf(adaptation.density) == pytest.approx(truth(GRID), abs=1e-4)
    assert adaptation.source_share > 0.95
    assert adaptation.gains.min() > 0


@pytest.mark.parametrize(("center", "target"), RESHAPED.values(), ids=RESHAPED)
def test_five_pairs_follow_a_change_of_shape(center, target):
    before = distance(Density((center,), LINE), target)
    assert distance(adapted(center, FIVE, target.pdf(FIVE)).density, target) < before / 2


def test_noisy_pairs_are_not_followed_into_their_noise():
    rng, target = np.random.default_rng(0), Mixture(TWO_MODES.terms)
    models = [adapted(TWO_MODES, FIVE, target.pdf(FIVE) * rng.lognormal(0, 0.05, 5)).density for _ in range(7)]
    assert np.median([distance(model, target) for model in models]) < 0.025


def test_a_small_error_in_the_center_is_not_amplified():
    rough, target = normal_mixture((0.3, -0.75, 0.78), (0.45, 0.08, 0.8), (0.25, 0.8, 0.86)), Mixture(NORMAL.terms)
    before = distance(Density((Part.straight(rough),), LINE), target)
    assert distance(adapted(Part.straight(rough), FIVE, target.pdf(FIVE)).density, target) < before


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-20), (1.7e9, 3600), (-1e25, 1e22)])
def test_units_do_not_matter(shift, scale):
    y = RESHAPED["weights"][1].pdf(FIVE)
    plain = adapted(TWO_MODES, FIVE, y).density
    moved = adapted(TWO_MODES.moved(shift, scale), FIVE * scale + shift, y / scale).density
    assert pdf(moved, GRID * scale + shift) * scale == pytest.approx(pdf(plain), abs=2e-3)


def test_the_same_pairs_give_the_same_model():
    first, second = (adapted(NORMAL, FIVE, stats.t.pdf(FIVE[:, 0], 4)).density for _ in range(2))
    assert np.array_equal(pdf(first), pdf(second))


@pytest.mark.parametrize("mu", [0.25, 9, 1e9])
def test_a_given_mu_keeps_that_share_of_the_center(mu):
    adaptation = adapted(TWO_MODES, FIVE, stats.norm.pdf(FIVE[:, 0]), mu=mu, align=False)
    assert adaptation.source_share == mu / (1 + mu)
    assert np.all(pdf(adaptation.density) >= 0.999 * adaptation.source_share * pdf(Density((TWO_MODES,), LINE)))


def test_mu_zero_ignores_the_shape_of_the_center():
    y = stats.norm.pdf(FIVE[:, 0], 0.3, 1.4)
    first, second = (adapted(center, FIVE, y, mu=0) for center in (NORMAL, TWO_MODES))
    assert first.source_share == 0
    assert pdf(first.density) == pytest.approx(pdf(second.density))
    assert pdf(first.density) == pytest.approx(stats.norm.pdf(GRID[:, 0], 0.3, 1.4), abs=2e-3)


@pytest.mark.parametrize(("x", "mu"), [(FIVE, None), (GRID[::4], 9)], ids=["few", "many"])
def test_the_fit_alone_is_what_mu_zero_gives(x, mu):
    y = RESHAPED["weights"][1].pdf(x)
    leaning, ignoring = (adapted(TWO_MODES, x, y, mu=each) for each in (mu, 0))
    assert ignoring.alone is ignoring.density
    assert np.array_equal(pdf(leaning.alone), pdf(ignoring.density))
    assert pdf(leaning.alone) != pytest.approx(pdf(leaning.density), abs=0.01)


def test_a_bounded_center_is_rescaled_with_its_edge():
    grid, x, target = (
        np.linspace(0, 12, 200)[:, None],
        np.array([[0.4], [1], [2], [3], [5]]),
        Independent(stats.expon(0, 1.4)),
    )
    density = adapted(fit_curve(grid, np.exp(-grid[:, 0]), HALF_LINE), x, target.pdf(x), HALF_LINE).density
    assert pdf(density, np.array([[-0.01], [0.1]])) == pytest.approx([0, target.pdf(np.array([[0.1]]))[0]], rel=0.03)


def test_a_far_target_of_the_same_shape_is_followed():
    target = Mixture(TWO_MODES.terms.moved(5000, 40))
    x = 5000 + 40 * np.linspace(-2, 2.2, 7)[:, None]
    assert distance(adapted(TWO_MODES, x, target.pdf(x)).density, target) < 0.01


def test_an_unrelated_source_drops_out():
    target = Mixture(normal_mixture((0.5, -3, 0.4), (0.5, 4, 1)))
    x = target.rows(30)
    adaptation = adapted(NORMAL, x, target.pdf(x))
    assert adaptation.source_share < 0.05
    assert distance(adaptation.density, target) < 0.01


@pytest.mark.parametrize("noise", [0, 0.1])
def test_many_pairs_converge_and_still_credit_a_close_source(noise):
    target = Independent(stats.skewnorm(2, -0.9, 1.35))
    x = target.rows(10_000)
    adaptation = adapted(NORMAL, x, target.pdf(x) * np.random.default_rng(1).lognormal(0, noise, len(x)))
    assert distance(adaptation.density, target) < 0.002 + noise / 20
    assert adaptation.source_share > 0.8


@pytest.mark.parametrize(
    "spoil",
    [lambda y: y.round(2), lambda y: 37 * y, lambda y: np.where(y > 1e-3, y, 0)],
    ids=["rounded", "not normalised", "zeros"],
)
def test_rough_heights_at_repeated_points_still_serve(spoil):
    target, x = Independent(stats.norm(0.4, 1.2)), np.repeat(np.linspace(-6, 6, 13), 2)[:, None]
    assert distance(adapted(NORMAL, x, spoil(target.pdf(x))).density, target) < 0.02


@pytest.mark.parametrize("count", [1, 3])
def test_very_few_pairs_lean_on_the_source_and_give_no_gains(count):
    target = Mixture(TWO_MODES.terms)
    adaptation = adapted(TWO_MODES, FIVE[-count:], target.pdf(FIVE[-count:]))
    assert adaptation.gains is None
    assert distance(adaptation.density, target) < 0.06


@pytest.mark.parametrize("width", [2, 8])
def test_several_columns(width):
    terms = random_terms(np.random.default_rng(width), 3, width)
    target = Mixture(terms.with_weights(np.array([0.6, 0.2, 0.2])).moved(0.1, 1.05))
    x = target.rows(60)
    before = distance(Density((Part.straight(terms),), Box.unbounded(width)), target)
    assert distance(adapted(Part.straight(terms), x, target.pdf(x)).density, target) < before / 5


@pytest.mark.parametrize("seed", range(12))
def test_arbitrary_pairs_give_a_density(seed):
    rng = np.random.default_rng(seed)
    count, box = rng.integers(1, 12), [LINE, HALF_LINE, Box.from_ends([(0, 2)])][seed % 3]
    x = box.fold(rng.normal(size=(count, 1)).round(1) * 10.0 ** rng.integers(-3, 5))
    density = adapted(TWO_MODES, x, 10 ** rng.uniform(-12, 3, count), box).density
    assert density.cdf(density.ppf(np.array([0.1, 0.9]))) == pytest.approx([0.1, 0.9], abs=1e-6)


@pytest.mark.parametrize("mass", [0.01, 0.1, 10])
@pytest.mark.parametrize("target", [stats.norm(0.3, 1.1), stats.norm(30, 4), stats.logistic(0.1, 0.62)])
def test_a_few_pairs_that_are_no_density_are_refused(target, mass):
    x = target.ppf([[0.05], [0.25], [0.5], [0.75], [0.95]])
    with pytest.raises(InvalidInput, match="not to 1") as refused:
        adapted(NORMAL, x, mass * target.pdf(x[:, 0]))
    assert refused.value.notices[0].values["mass"] == pytest.approx(mass, rel=0.1)
