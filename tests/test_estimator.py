import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import denshare
from denshare import AdaptedDensity
from tests.laws import center_of, normal_mixture

ROWS = pd.DataFrame({"level": np.random.default_rng(2).normal(3, 1, 40)})


@pytest.fixture(scope="module")
def center():
    return center_of(normal_mixture((1, 0, 1)), ["level"])


def test_cross_validation_scores_near_the_true_density(center):
    scores = cross_val_score(AdaptedDensity(center), ROWS, cv=4, error_score="raise")
    assert scores.mean() == pytest.approx(stats.norm(3, 1).logpdf(ROWS).mean(), abs=0.2)


def test_a_grid_search_finds_that_a_shifted_center_must_be_aligned(center):
    search = GridSearchCV(AdaptedDensity(center, mu=100), {"align": [False, True]}, cv=2, error_score="raise")
    assert search.fit(ROWS.to_numpy()).best_params_ == {"align": True}


def test_a_pickle_is_fitted_and_a_clone_is_not(center):
    fitted = AdaptedDensity(center, mu=2).fit(ROWS)
    logs = fitted.score_samples(ROWS)
    assert np.array_equal(logs, denshare.adapt(center, ROWS, mu=2).logpdf(ROWS))
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).score_samples(ROWS), logs)
    assert list(fitted.feature_names_in_) == ["level"]
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).score(ROWS)


def test_samples_are_rows_from_the_model(center):
    draws = AdaptedDensity(json.loads(center.to_json())).fit(ROWS).sample(2000, np.random.RandomState(0))
    assert draws.shape == (2000, 1)
    assert np.median(draws) == pytest.approx(3, abs=0.4)


def test_without_scikit_learn_the_error_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "denshare.sklearn.density")
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(ImportError, match=r"denshare\[sklearn\]"):
        _ = denshare.AdaptedDensity
