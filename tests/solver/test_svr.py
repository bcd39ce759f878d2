import tracemalloc

import numpy as np
import pytest
import qpsolvers
from scipy import sparse, stats

from denshare.density import Box
from denshare.solver.svr import Kernel, fit_correction, fit_svr

BANDWIDTH = 0.6
KERNEL = Kernel(np.array([BANDWIDTH]), Box.unbounded(1))
SETTINGS = [(1, None), (3, None), (0.5, 0.3), (2, 0.2), (5, 0.77), (2, 1)]


def noisy_pairs(count, mean=0):
    rng = np.random.default_rng(count)
    x = rng.uniform(-3, 3, (count, 1))
    return x, stats.norm.pdf(x[:, 0], mean) + rng.normal(0, 0.03, count)


def gram(first, second):
    return stats.norm.pdf(first - second.T, scale=BANDWIDTH)


def solved(quadratic, linear, **constraints):
    constraints = {name: sparse.csc_matrix(a) if a.ndim == 2 else a for name, a in constraints.items()}
    return qpsolvers.solve_qp(sparse.csc_matrix(quadratic), linear, **constraints, solver="clarabel")


def primal(features, y, lambda_, nu, mu=0, source=0):
    """Minimises |w|^2 / 2 + mu |w - source|^2 / 2 + lambda (eps + sum of slacks / (nu l)) over w, eps and slacks."""
    count, size = features.shape
    slack_price = 1 / (nu * count) if nu else 2
    quadratic = np.diag(np.r_[np.full(size, 1 + mu), np.zeros(1 + 2 * count)])
    linear = np.r_[-mu * source * np.ones(size), lambda_, np.full(2 * count, lambda_ * slack_price)]
    tube = np.c_[np.r_[-features, features], -np.ones(2 * count), -np.eye(2 * count)]
    slacks = np.c_[np.zeros((2 * count, size + 1)), -np.eye(2 * count)]
    return solved(quadratic, linear, G=np.r_[tube, slacks], h=np.r_[-y, y, np.zeros(2 * count)])[:size]


def explicit_features(points):
    values, vectors = np.linalg.eigh(gram(points, points))
    return vectors * np.sqrt(values.clip(0))


@pytest.mark.parametrize(("lambda_", "nu"), SETTINGS)
def test_matches_the_dense_dual(lambda_, nu):
    x, y = noisy_pairs(60)
    signed = np.kron([[1, -1], [-1, 1]], gram(x, x))
    box = {"lb": np.zeros(120), "ub": np.full(120, 1 / (60 * nu) if nu else 1.0)}
    dual = solved(signed, -np.r_[y, -y] / lambda_, A=np.ones((1, 120)), b=np.ones(1), **box)
    expected = lambda_ * gram(x, x) @ (dual[:60] - dual[60:])
    assert fit_svr(x, y, KERNEL, lambda_, nu, tolerance=1e-6)(x) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("lambda_", "nu"), SETTINGS)
def test_matches_the_primal(lambda_, nu):
    x, y = noisy_pairs(30)
    features = explicit_features(x)
    expected = features @ primal(features, y, lambda_, nu)
    assert fit_svr(x, y, KERNEL, lambda_, nu, tolerance=1e-6)(x) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mu", [0, 1, 8])
@pytest.mark.parametrize(("lambda_", "nu"), [(1, None), (4, 0.4)])
def test_the_target_problem_matches_its_primal(lambda_, nu, mu):
    x, y = noisy_pairs(12, mean=0.4)
    source_points, source_weights = np.array([[-0.7], [0.1], [0.9]]), np.array([0.3, 0.5, 0.2])
    points = np.r_[x, source_points]
    features = explicit_features(points)
    expected = features @ primal(features[:12], y, lambda_, nu, mu, source_weights @ features[12:])

    source = gram(points, source_points) @ source_weights
    correction = fit_correction(x, y, source[:12], mu, KERNEL, lambda_, nu, tolerance=1e-6)
    assert mu / (mu + 1) * source + correction(points) == pytest.approx(expected, abs=1e-3)


def test_the_gap_bounds_the_distance_from_the_optimum():
    x, y = noisy_pairs(200)

    def objective(curve):
        norm = curve.weights @ gram(curve.points, curve.points) @ curve.weights
        return norm / 2 + 3 * np.abs(y - curve(x)).max()

    rough, fine = (fit_svr(x, y, KERNEL, 3, tolerance=tolerance) for tolerance in (0.1, 1e-6))
    assert fine.gap < 1e-5 < objective(rough) - objective(fine) <= rough.gap


def test_lambda_limits_the_weights_and_nu_lets_an_outlier_go():
    x = np.linspace(-3, 3, 100)[:, None]
    y = stats.norm.pdf(x[:, 0]) + 0.3 * (np.arange(100) == 50)
    assert np.abs(fit_svr(x, y, KERNEL, 0.5).weights).sum() == pytest.approx(0.5)
    assert fit_svr(x, y, KERNEL, 2)(x)[50] > 0.5
    assert fit_svr(x, y, KERNEL, 2, nu=0.2, tolerance=1e-3)(x)[50] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_ten_thousand_normal_pairs_need_at_most_fifteen_points_and_little_memory(seed):
    x, grid = np.random.default_rng(seed).normal(size=(10_000, 1)), np.linspace(-4, 4, 500)[:, None]
    tracemalloc.start()
    curve = fit_svr(x, stats.norm.pdf(x[:, 0]), Kernel(np.array([0.71]), Box.unbounded(1)), lambda_=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(curve.points) <= 15
    assert np.mean((curve(grid) - stats.norm.pdf(grid[:, 0])) ** 2) < 1e-7
    assert peak < 20e6  # the kernel matrix would take 800 MB


def test_the_kernel_folds_at_a_bound():
    x = np.linspace(0, 3, 7)[:, None]
    folded = Kernel(np.array([BANDWIDTH]), Box.from_ends([(0, None)])).sum(x[:2], np.array([1.0, -0.5]), x)
    assert folded == pytest.approx((gram(x, x[:2]) + gram(x, -x[:2])) @ [1, -0.5])


@pytest.mark.parametrize("height", [0, 1e-300, 1e-9])
def test_densities_far_below_the_kernel_give_next_to_nothing(height):
    x, _ = noisy_pairs(5)
    assert np.abs(fit_svr(x, np.full(5, height), KERNEL, 1000)(x)).max() < 1e-4


@pytest.mark.parametrize(("width", "decimals"), [(1, 9), (1, 1), (2, 9)])
def test_many_pairs_in_any_order_are_solved_to_their_gap(width, decimals):
    """Rounded, many share a point. The gap is checked against all pairs, and not the few that gave the start."""
    x = np.random.default_rng(0).standard_t(5, (3000, width)).round(decimals)
    y, kernel = stats.t.pdf(x, 5).prod(axis=1), Kernel(np.full(width, BANDWIDTH), Box.unbounded(width))
    curve = fit_svr(x, y, kernel, 2, tolerance=1e-3)
    heights = stats.t.pdf(curve.points, 5).prod(axis=1)
    norm = curve.weights @ curve(curve.points)
    primal_value, dual_value = norm / 2 + 2 * np.abs(y - curve(x)).max(), curve.weights @ heights - norm / 2
    assert primal_value - dual_value == pytest.approx(curve.gap, abs=1e-9)
    assert curve.gap < 2e-3 * y.max()
