"""The frames of groups borrow from each other."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from denshare.source.healthy import borrowing


def test_the_update_is_that_of_a_normal_prior_with_a_free_mean(monkeypatch):
    rng = np.random.default_rng(0)
    figures, roots = rng.normal(size=(5, 3)), rng.normal(size=(5, 3, 3))
    monkeypatch.setattr(borrowing, "_variation", lambda *_: 0.5 * np.eye(4))
    means, covariances = borrowing.borrowed(figures, roots @ roots.mT, rng.normal(size=(5, 2)))

    of_answers = np.linalg.inv(block_diag(*roots @ roots.mT))
    expected = np.linalg.inv(of_answers + np.kron(np.eye(5) - 1 / 5, np.eye(3)) / 0.5)
    assert means.ravel() == pytest.approx(expected @ of_answers @ figures.ravel(), abs=1e-5)
    assert covariances[1] == pytest.approx(expected[3:6, 3:6], abs=1e-5)
