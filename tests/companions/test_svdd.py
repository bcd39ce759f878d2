import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import OneClassSVM

from denshare.companions.svdd import Description, fit_reduced_svdd, fit_svdd

IRIS = load_iris().data
IRIS = (IRIS - IRIS.mean(axis=0)) / IRIS.std(axis=0) / 2


def description_of(points, width=0.5):
    return Description(np.arange(len(points)), np.array(points), np.full(len(points), 1 / len(points)), width, rho=0)


@pytest.mark.parametrize(
    ("count", "columns", "width", "nu"),
    [(50, 1, 0.5, 0.13), (300, 2, 0.7, 0.055), (400, 5, 1.5, 0.301), (30, 3, 1, 0.01)],
)
def test_equals_scikit_learns_one_class_svm(count, columns, width, nu):
    x, fresh = np.random.default_rng(count).normal(size=(2, count, columns))
    ours, theirs = fit_svdd(x, width, nu), OneClassSVM(gamma=0.5 / width**2, nu=nu, tol=1e-10).fit(x)
    np.testing.assert_allclose(ours(fresh) - ours.rho, theirs.decision_function(fresh) / (nu * count), atol=1e-6)


def test_the_fixed_values_on_iris():
    versicolor = fit_svdd(IRIS[50:100], width=0.5, nu=0.1)
    assert versicolor.rho == pytest.approx(0.296280, abs=1e-6)
    assert (50 + versicolor.rows).tolist() == [50, 57, 60, 68, 76, 84, 85, 98]
    curvatures = [3.928, 3.146, 4.173, 3.591, 3.029, 2.968, 3.364, 2.912]
    np.testing.assert_allclose(versicolor.curvature(versicolor.points), curvatures, atol=5e-4)
    assert np.sum(versicolor(np.r_[IRIS[:50], IRIS[100:]]) >= versicolor.rho) == 5


def test_curvature_of_a_circle_a_waist_and_a_lone_point():
    np.testing.assert_allclose(description_of([[0.0, 0.0]]).curvature(np.array([[0, 4.0], [0, 0]])), [0.25, np.inf])
    assert description_of([[-1.0, 0], [1, 0]]).curvature(np.array([[0, 1.0]])) == pytest.approx([-3])


def test_curvature_is_the_divergence_of_the_outward_normal():
    rng, steps = np.random.default_rng(0), 1e-4 * np.eye(3)
    g, z = description_of(rng.normal(size=(6, 3)), width=1), rng.normal(size=3)

    def normal(point):
        gradient = g(point + steps) - g(point - steps)
        return -gradient / np.linalg.norm(gradient)

    divergence = sum((normal(z + step) - normal(z - step))[axis] for axis, step in enumerate(steps)) / 2e-4
    assert g.curvature(z[None]) == pytest.approx([divergence / 2], rel=1e-5)


@pytest.mark.parametrize(("drop", "gone"), [("high", {50, 60}), ("low", {84, 98})])
def test_the_reduction_refits_without_the_most_or_least_curved(drop, gone):
    reduced = fit_reduced_svdd(IRIS[50:100], 0.5, 0.1, drop)
    rest = IRIS[[row for row in range(50, 100) if row not in gone]]
    theirs = OneClassSVM(gamma=2, nu=5 / 48, tol=1e-10).fit(rest)
    np.testing.assert_allclose(reduced(IRIS) - reduced.rho, theirs.decision_function(IRIS) / 5, atol=1e-6)
    np.testing.assert_array_equal(IRIS[50 + reduced.rows], reduced.points)
