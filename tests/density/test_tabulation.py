"""Very many points of one column get the densities that a few at a time would."""

import numpy as np
import pytest
from scipy import stats

from denshare.density import Box, Density, Part, Terms, Warp

COUNT = 300_000


def mixture(*terms):
    weights, means, deviations = np.transpose(terms)
    return Terms(weights, means[:, None], deviations[:, None, None] ** 2)


@pytest.mark.parametrize("spike", [1, 1e-3, 1e-7])
def test_against_scipy_with_a_spike_between_the_nodes_and_points_far_out(spike):
    terms = [(0.6, 0, 1), (0.39, 3, 5), (0.01, 0.12345, spike)]
    density = Density((Part.straight(mixture(*terms)),), Box.unbounded(1))
    x = np.r_[density.sample(COUNT, np.random.default_rng(0))[:, 0], -90, 60]
    expected = sum(weight * stats.norm.pdf(x, mean, deviation) for weight, mean, deviation in terms)
    np.testing.assert_allclose(density.pdf(x[:, None]), expected, rtol=1e-8)


def test_with_a_warp_and_bounds():
    density = Density((Part((Warp(0, 2),), mixture((0.5, 1, 1), (0.5, 4, 2))),), Box.from_ends([(0, 9)]))
    x = np.r_[np.random.default_rng(0).uniform(-1, 10, COUNT), 0, 9][:, None]
    in_batches = np.concatenate([density.logpdf(batch) for batch in np.array_split(x, 3)])
    np.testing.assert_allclose(density.logpdf(x), in_batches, atol=1e-9)
