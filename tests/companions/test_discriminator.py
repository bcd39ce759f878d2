from functools import partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from denshare.companions.discriminator import Dictionary, Discriminator, novel
from denshare.companions.kernel import gaussian
from denshare.errors import SolverError

KERNEL = partial(gaussian, width=1.0)


def fitted(first, first_values, second, second_values, ridge, kernel=KERNEL):
    empty = Discriminator.empty(kernel, first.shape[1], ridge)
    return empty.learned(first, first_values, label=1).learned(second, second_values, label=2)


def two_classes(rng, each):
    codes = np.repeat([-1.0, 1.0], each)
    return rng.normal(size=(2 * each, 2)) + np.outer(codes > 0, [1.5, 0]), codes


def test_four_points_give_the_known_weights():
    samples = np.array([[0.0], [1.0]]), np.zeros(2), np.array([[2.0], [3.0]]), np.ones(2)
    exact, ridged = fitted(*samples, ridge=0), fitted(*samples, ridge=0.1)
    assert exact.weights[2:] == pytest.approx([1.674652, 0.169929], abs=1e-6)
    assert exact.projection(np.array([[1.0]])) == pytest.approx([1.038725], abs=1e-6)
    assert ridged.weights == pytest.approx([0.323084, -0.842322, 1.116694, 0.393725], abs=1e-6)
    assert ridged.score(np.array([[2.5], [100.0]])) == pytest.approx([1.073673, 0], abs=1e-6)


@pytest.mark.parametrize(("ridge", "formula_error"), [(1, 1e-8), (1e-3, 1e-8), (1e-6, 1e-5)])
def test_one_sample_at_a_time_equals_a_batch_and_the_papers_formula(ridge, formula_error):
    """Under the smallest ridge it is the formula, which subtracts nearly equal matrices, that loses digits."""
    rng = np.random.default_rng(0)
    points, codes = two_classes(rng, 100)
    order, grown = rng.permutation(200), Discriminator.empty(KERNEL, 2, ridge)
    for at in order:
        grown = grown.learned(points[[at]], codes[[at]], label=1 if codes[at] < 0 else 2)

    first, second, ridges = points[:100], points[100:], ridge * np.eye(100)
    cross = KERNEL(first, second)
    along = np.linalg.solve(KERNEL(first, first) + ridges, cross).T
    w = np.linalg.solve(KERNEL(second, second) + ridges - along @ cross, codes[100:] - along @ codes[:100])
    at_once = fitted(first, codes[:100], second, codes[100:], ridge)
    assert np.linalg.norm(grown.weights - at_once.weights[order]) < 1e-8 * np.linalg.norm(at_once.weights)
    assert np.linalg.norm(at_once.weights[100:] - w) < formula_error * np.linalg.norm(w)


def test_the_projection_separates_one_channels_part_of_a_signal():
    def sinc(left, right):
        return np.sinc(left - right.T)

    first = np.arange(-40.0, 41.0, 2.0)[:, None]
    both, weights = np.vstack([first, first + 0.7]), np.random.default_rng(0).normal(size=82)
    signal, times = sinc(both, both) @ weights, np.linspace(-10, 10, 41)[:, None]
    split = fitted(first, signal[:41], both[41:], signal[41:], ridge=0, kernel=sinc)
    assert split.projection(times) == pytest.approx(sinc(times, both[41:]) @ weights[41:], abs=1e-12)


def test_the_score_classifies_and_the_projection_does_not():
    rng, areas = np.random.default_rng(0), []
    for _ in range(10):
        (points, codes), (fresh, truth) = two_classes(rng, 200), two_classes(rng, 1000)
        whole = fitted(points[:200], codes[:200], points[200:], codes[200:], ridge=1)
        areas.append([roc_auc_score(truth, of(fresh)) for of in (whole.score, whole.projection)])
    score, projection = np.mean(areas, axis=0)
    assert score == pytest.approx(0.842, abs=0.02)
    assert projection == pytest.approx(0.49, abs=0.1)


def test_a_small_dictionarys_features_give_the_kernel():
    points, _ = two_classes(np.random.default_rng(0), 200)
    dictionary = Dictionary(KERNEL, novel(KERNEL, points, at_most=400))
    features = dictionary.features(points)
    assert len(dictionary) == pytest.approx(56, abs=12)
    assert features @ features.T == pytest.approx(KERNEL(points, points), abs=0.01)


def test_the_novelty_rule_keeps_in_order_what_the_points_before_do_not_explain():
    points, kept = np.random.default_rng(0).normal(size=(150, 2)).round(1), []
    for point in points[:, None]:
        known = np.reshape(kept, (-1, 2))
        near = KERNEL(known, point)[:, 0]
        if 1 - near @ np.linalg.solve(KERNEL(known, known) + 1e-6 * np.eye(len(known)), near) > 0.01:
            kept.append(point[0])
    assert np.array_equal(novel(KERNEL, points, at_most=150), kept)
    assert np.array_equal(novel(KERNEL, points, at_most=5), kept[:5])


def test_a_duplicate_without_a_ridge_is_refused():
    with pytest.raises(SolverError, match="ridge"):
        fitted(np.zeros((1, 1)), np.zeros(1), np.zeros((1, 1)), np.ones(1), ridge=0)
