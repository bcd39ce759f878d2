"""How closely a center follows its rows, and the parts to which it owes that."""

import numpy as np
import pytest
from scipy import integrate, stats

from denshare import fit_source
from denshare.density import Box, Density, Part, Terms
from denshare.solver.slices import Goal, reshaped
from denshare.source import tuning


def distance(density, values):
    """Kolmogorov's, in percent."""
    return 100 * stats.kstest(values, density.cdf).statistic


@pytest.mark.parametrize("width", [1, 2])
def test_the_ball_gives_each_column_detail_that_the_mixture_lacks(width):
    rng = np.random.default_rng(0)
    shares = stats.binom(40, 0.5).pmf(np.arange(41)) ** 0.3 * rng.lognormal(0, 0.25, 41)
    rows, between = rng.choice(41, (40_000, width), p=shares / shares.sum()), np.arange(40) + 0.5
    center = fit_source(rows, resolution=[1] * width)
    for at, values in enumerate(rows.T):
        below = np.sort(values).searchsorted(between) / len(values)
        assert center.density.marginal([at]).cdf(between) == pytest.approx(below, abs=0.0025 * width)
    assert len(center.weights) <= (38 if width == 1 else 92)


def test_the_distance_falls_as_epsilon_or_the_rows_grow():
    def mean_distance(size, epsilon):
        samples = (stats.triang(0.2).rvs(size, random_state=seed) for seed in range(6))
        return np.mean([distance(fit_source(rows, epsilon=epsilon).density, rows) for rows in samples])

    usual = mean_distance(3000, 1)
    assert mean_distance(3000, 0.25) > 1.2 * usual > 1.3 * mean_distance(3000, 8)
    assert usual > 2 * mean_distance(30_000, 1) > 4 * mean_distance(300_000, 1)


@pytest.mark.parametrize("size", [20_000, 200_000])
def test_a_light_tail_is_kept_beside_a_bell_that_spans_few_steps(size):
    rng = np.random.default_rng(0)
    rows = np.where(rng.random(size) < 0.02, rng.normal(134, 3, size), rng.normal(139, 2, size)).round()
    between = np.arange(128, 148) + 0.5
    below = np.sort(rows).searchsorted(between) / size
    assert fit_source(rows, resolution=[1]).density.cdf(between) == pytest.approx(below, abs=0.003)


def test_chance_leaves_no_ripples_in_a_smooth_density():
    grid = np.linspace(0.5, 7, 300)[:, None]
    for seed in range(4):
        heights = fit_source(stats.gamma(3).rvs(20_000, random_state=seed)).density.pdf(grid)
        assert np.abs(np.diff(heights)).sum() < 1.05 * (2 * heights.max() - heights[0] - heights[-1])


def test_waves_take_noise_out_of_running_totals(monkeypatch):
    heaps = np.random.default_rng(0).dirichlet(np.full(60, 3))
    samples = [np.random.default_rng(seed).choice(60, 20_000, p=heaps) for seed in range(12)]

    def squared_error():
        between = np.arange(59) + 0.5
        found = [fit_source(rows, epsilon=0.2, resolution=[1]).density.cdf(between) for rows in samples]
        return np.mean((found - np.array([np.sort(rows).searchsorted(between) / 20_000 for rows in samples])) ** 2)

    with_waves = squared_error()
    monkeypatch.setattr(tuning, "BIN_PORTION", 1)
    assert with_waves < 0.8 * squared_error()


def test_slices_reshape_one_column_and_keep_the_others_law_given_it():
    normal = Terms(np.ones(1), np.zeros((1, 2)), np.array([[[1, 0.8], [0.8, 1]]]))
    edges, box = np.linspace(-4, 4, 65), Box.unbounded(2)
    humps = stats.Mixture([stats.Normal(mu=side, sigma=0.6) for side in (-0.8, 0.8)])
    second = integrate.quad_vec(lambda x: humps.pdf(x) * stats.norm.cdf(edges, 0.8 * x, 0.6), -6, 6)[0]
    terms = reshaped(normal, [Goal(edges, humps.cdf(edges)), Goal(edges, second)], box, 1e-5, price=1e-8, most=20)
    density = Density((Part.straight(terms),), box)
    assert density.marginal([0]).cdf(edges) == pytest.approx(humps.cdf(edges), abs=0.002)
    given = density.conditional([0], np.ones(1))
    assert given.cdf(edges) == pytest.approx(stats.norm.cdf(edges, 0.8, 0.6), abs=0.02)
