"""A panel's columns together tell how far its laboratory's analyser is from the source's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import denshare
from denshare.density import Warp
from denshare.density.laws import KNOTS
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.expectation import Expectation, student_shares
from denshare.target.fit import Measured

COLUMNS = [f"x{at}" for at in range(12)]
SIGNS = np.resize([1, -1], len(COLUMNS))


def results(count, seed, shifts=0.0, stretches=0.0):
    scores = np.random.default_rng(seed).normal(size=(count, len(COLUMNS)))
    return pd.DataFrame(shifts + np.exp(stretches) * scores, columns=COLUMNS)


@pytest.fixture(scope="module")
def panel():
    return denshare.fit_source(results(20_000, 0), by={})


def found_stretches(panel, shifts, stretches):
    models = [denshare.adapt(panel, results(42, seed, shifts, stretches)) for seed in range(1, 5)]
    return np.log([[(line.upper.estimate - line.lower.estimate) / 3.92 for line in own.intervals()] for own in models])


@pytest.mark.parametrize("start", [0, 0.01, 0.029])
def test_a_prior_counts_once_however_narrow_it_is_beside_the_grid(start):
    points, scales = start + 0.06 * np.arange(-50, 51), np.array([0.001, 0.01, 0.1])
    expected = np.diff(stats.t.cdf(np.append(points - 0.03, points[-1] + 0.03), 3, scale=scales[:, None]))
    assert student_shares(points, scales) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("shifts", [np.repeat(SIGNS[:6], 2), 0], ids=["with shifts", "alone"])
def test_stretches_are_followed(panel, shifts):
    assert np.mean(found_stretches(panel, shifts, 0.2 * SIGNS) * SIGNS) > 0.13


def test_results_that_say_nothing_favour_no_size():
    center = Estimate([np.array([-3.0, 3])], [np.array([-3.0, 3])], Warp(), np.zeros((1, len(KNOTS))))
    low, high, groups = np.array([-np.inf]), np.array([1e6]), np.zeros(1, int)
    likelihood = Measured(center, low, high, groups, None, (-np.inf, np.inf)).likelihood
    assert likelihood.by_size[:8, :8] == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    "ablation",
    [(Expectation, "from_others", lambda evidence: [Expectation.usual()] * len(evidence)), (priors, "SAME_SIZE", 0)],
    ids=["columns share their sizes", "shifts tell of stretches"],
)
def test_chance_is_not_taken_for_a_stretch_where_no_column_is_shifted(panel, monkeypatch, ablation):
    error = found_stretches(panel, 0, 0).std()
    monkeypatch.setattr(*ablation)
    assert error < 0.9 * found_stretches(panel, 0, 0).std()
