import numpy as np
import pytest
import qpsolvers
from scipy import sparse, stats

from denshare import SolverError
from denshare.solver.ball import solve_ball


def product_with(gram):
    return lambda indices, weights: gram[:, indices] @ weights


def random_problem(seed, size=60):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(size, rng.integers(2, 30)))
    return features @ features.T, rng.normal(size=size)


def dense_minimum(gram, y, cap):
    size = len(y)
    simplex = {"A": sparse.csc_matrix(np.ones(size)), "b": np.ones(1), "lb": np.zeros(size), "ub": np.full(size, cap)}
    weights = qpsolvers.solve_qp(sparse.csc_matrix(2 * gram), -2 * y, **simplex, solver="clarabel")
    return weights @ gram @ weights - 2 * weights @ y


@pytest.mark.parametrize("cap", [1.0, 0.3, 0.05, 1 / 60])
@pytest.mark.parametrize("seed", range(5))
def test_reaches_the_minimum_of_the_dense_program(seed, cap):
    gram, y = random_problem(seed)
    ball = solve_ball(product_with(gram), y, cap=cap)
    assert ball.objective == pytest.approx(dense_minimum(gram, y, cap), abs=1e-5)
    assert ball.weights.sum() == pytest.approx(1)
    assert 0 <= ball.weights.min() <= ball.weights.max() <= cap + 1e-12


@pytest.mark.parametrize("cap", [1.0, 0.1])
def test_the_gap_bounds_the_distance_to_the_minimum(cap):
    gram, y = random_problem(7)
    rough = solve_ball(product_with(gram), y, cap=cap, tolerance=0.5)
    assert 1e-6 < rough.objective - dense_minimum(gram, y, cap) <= rough.gap


def test_a_cap_that_takes_hundreds_of_points_is_solved_by_corners():
    gram, y = random_problem(1, size=800)
    ball = solve_ball(product_with(gram), y, cap=1 / 350.5)
    assert ball.objective == pytest.approx(dense_minimum(gram, y, 1 / 350.5), abs=1e-5)
    assert ball.weights.max() <= 1 / 350.5 + 1e-12


def test_is_the_smallest_ball_round_points_in_the_plane():
    corners = np.array([[3.0, 1.0], [-1.0, 1.0], [1.0, 3.0]])
    points = np.r_[corners, np.random.default_rng(0).uniform(0, 2, (200, 2))]
    ball = solve_ball(product_with(points @ points.T), (points**2).sum(axis=1) / 2)
    np.testing.assert_allclose(ball.weights @ points, [1, 1], atol=1e-4)
    assert set(ball.core) <= {0, 1, 2}


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_units_do_not_matter(unit):
    gram, y = random_problem(3)
    scaled = solve_ball(product_with(gram * unit), y * unit)
    assert scaled.objective / unit == pytest.approx(dense_minimum(gram, y, 1.0), abs=1e-5)


def test_near_equal_points_of_very_different_lengths_give_a_ball_as_close_as_rounding_allows():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = np.repeat(rng.normal(size=20), 2) + 10 ** rng.uniform(-8, -2) * rng.normal(size=40)
        variances = np.repeat(10 ** rng.uniform(-10, 0, 20), 2)
        gram = stats.norm.pdf(x[:, None], x, np.sqrt(variances[:, None] + variances))
        y = stats.norm.pdf(x, 0, np.sqrt(1 + variances))
        residuals = y - gram @ (weights := solve_ball(product_with(gram), y, tolerance=1e-9).weights)
        assert residuals.max() - weights @ residuals < 1e-4 * max(weights @ gram @ weights, y.max())


def test_failures_raise():
    gram, y = random_problem(0)
    with pytest.raises(SolverError, match="not finite"):
        solve_ball(product_with(gram * np.nan), y)
    with pytest.raises(SolverError, match="cannot sum to 1"):
        solve_ball(product_with(gram), y, cap=0.001)
