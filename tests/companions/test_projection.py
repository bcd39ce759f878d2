"""KECA, KCCA and the generalised form, against values found independently and against their definitions."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from denshare.errors import InvalidInput
from denshare.sklearn.projection import KCCA, KECA

IRIS = scale(load_iris().data)


def gram(rows, width):
    return rbf_kernel(rows, gamma=0.5 / width**2)


@pytest.mark.parametrize(
    ("kind", "total", "first_row"),
    [(KECA, 0.226858, [0.06524, 0.93533, 0.01510]), (KCCA, 0.137342, [0.00971, 0.88020, 0.00193])],
)
def test_the_fixed_values_on_iris(kind, total, first_row):
    fitted = kind(3, width=1).fit(IRIS)
    assert fitted.projection_.ranks.tolist() == [0, 1, 4]
    assert fitted.projection_.total == pytest.approx(total, abs=5e-7)
    assert fitted.transform(IRIS[:1])[0] == pytest.approx(first_row, abs=5e-6)


def test_the_chosen_components_hold_more_entropy_than_the_largest():
    found = KECA(20, width=1).fit(IRIS).projection_
    assert found.contributions[:3].sum() / found.total == pytest.approx(0.99482, abs=5e-6)
    assert found.contributions[found.ranks < 3].sum() / found.total == pytest.approx(0.98486, abs=5e-6)


@pytest.mark.parametrize(
    ("transformer", "matrix"),
    [
        (KECA(), gram(IRIS, 1)),
        (KCCA(), gram(IRIS, 1) ** 2 - gram(IRIS, 1) / 150),
        (KCCA(orders=4), sum(gram(IRIS, 1) ** (1 + 1 / r) for r in (1, 2, 3, 4)) / 4 - gram(IRIS, 1) / 150),
        (KCCA(narrowings=[2, 4], weights=[1, 3], mu=5), gram(IRIS, 0.5) + 3 * gram(IRIS, 0.25) - gram(IRIS, 1) / 30),
    ],
)
def test_the_formula_for_new_rows_gives_the_matrixs_own_eigenvectors(transformer, matrix):
    coordinates = transformer.set_params(width=1).fit_transform(IRIS)
    values, vectors = np.linalg.eigh(matrix)
    scaled = vectors * np.sign(vectors.sum(axis=0)) * np.sqrt(values.clip(0))
    assert coordinates == pytest.approx(scaled[:, np.argsort(-scaled.sum(axis=0))[:2]], abs=1e-12)
    assert transformer.projection_.total == pytest.approx(matrix.mean(), abs=1e-12)


def test_negative_eigenvalues_are_dropped_and_reported():
    values = np.linalg.eigvalsh(gram(IRIS, 1) ** 2 - gram(IRIS, 1))
    fitted = KCCA(width=1, mu=150).fit(IRIS)
    assert fitted.projection_.negative_share == pytest.approx(-values[values < 0].sum() / np.abs(values).sum())
    assert np.isfinite(fitted.transform(IRIS)).all()


@pytest.mark.parametrize("kind", [KECA, KCCA])
def test_landmarks_agree_with_the_exact_fit(kind):
    rows, new = np.random.default_rng(0).gamma(4, 0.5, (2, 1000, 2))
    rough = kind(3, landmarks=300).fit(rows)
    assert len(rough.projection_.points) == 300
    assert rough.transform(new) == pytest.approx(kind(3).fit(rows).transform(new), abs=1e-3)


@pytest.mark.parametrize("transformer", [KECA(), KCCA(), KCCA(orders=3, landmarks=15)], ids=repr)
def test_scikit_learns_own_checks(transformer):
    assert "passed" in {check["status"] for check in check_estimator(transformer, on_skip=None)}


@pytest.mark.parametrize(
    ("transformer", "words"),
    [
        (KECA(0), "n_components"),
        (KECA(150), "ask for fewer"),
        (KECA(width=np.nan), "width"),
        (KECA(landmarks=10**6), "3,000"),
        (KCCA(narrowings=[0.5]), "narrowings"),
        (KCCA(orders=2, narrowings=[2]), "one or the other"),
        (KCCA(orders=2, weights=[1]), "one entry for each"),
    ],
)
def test_bad_parameters_are_named(transformer, words):
    with pytest.raises(InvalidInput, match=words):
        transformer.fit(IRIS)
