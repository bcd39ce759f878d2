"""The slopes with which the mixture of routine results is fitted."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import ndtr

from denshare.source.healthy.counts import Counts
from denshare.source.healthy.mixture import _PRICES, _Arrangement


@pytest.mark.parametrize("sides", _PRICES)
def test_the_jacobian_is_that_of_the_residuals(sides):
    grid = np.linspace(-5, 8, 30)
    counts = Counts(grid, np.eye(31), 5000 * np.diff(ndtr(grid), prepend=0, append=1), 10, 0.3)
    arrangement = _Arrangement(counts, sides)
    at = np.random.default_rng(0).normal(0, 0.5, arrangement._prior.shape[1])
    differences = approx_fprime(at, lambda at: arrangement._linearised(at)[0], 1e-6)
    assert arrangement._linearised(at)[1] == pytest.approx(differences, rel=1e-3, abs=1e-3)
