import numpy as np
import pytest

from denshare.density import Box, Density, Part, Terms
from denshare.density.robust import DECILES, QUARTILES, median_and_spread, winsorise

LAW = Density((Part.straight(Terms.kernels(np.array([[170.0, -5.0]]), np.diag([100, 0.01]))),), Box.unbounded(2))


@pytest.mark.parametrize("shares", [DECILES, QUARTILES])
def test_a_normals_spread_is_its_deviation_even_with_wild_rows(shares):
    rows = np.vstack([LAW.sample(20_000, np.random.default_rng(0)), np.full((20, 2), 1e30)])
    np.testing.assert_allclose(median_and_spread(LAW, shares), [[170, -5], [10, 0.1]], rtol=1e-4)
    np.testing.assert_allclose(median_and_spread(rows, shares), [[170, -5], [10, 0.1]], rtol=0.03)


def test_winsorising_moves_only_far_values_and_spares_a_column_of_ties():
    rows = np.column_stack([np.r_[1:10, 1e9], np.r_[np.zeros(9), 1]])
    tame = winsorise(rows)
    assert 9 < tame[-1, 0] < 30
    assert np.argwhere(tame != rows).tolist() == [[9, 0]]
