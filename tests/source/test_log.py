"""The log of a column's noisy measurements."""

import numpy as np
import pytest

from denshare.source.cells.log import Measurements


def test_condensed_measurements_tell_laws_apart_just_as_all_of_them_do():
    rng = np.random.default_rng(0)
    queries = np.c_[rng.random((40, 5)) < 0.3, np.zeros(40)]
    whole, laws = Measurements(queries, rng.normal(size=40), rng.uniform(1, 9, 40)), rng.random((3, 6))

    def differences(own):
        return np.diff(((own.answers - laws @ own.queries.T) ** 2 / own.variances).sum(axis=1))

    assert whole.condensed().queries.shape == (6, 6)
    assert differences(whole.condensed()) == pytest.approx(differences(whole))
