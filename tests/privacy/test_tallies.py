import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from denshare.density import Warp
from denshare.privacy.censoring import with_sides
from denshare.privacy.tallies import Breakdowns, Contrasts, Count, Histograms, Moments, Phases, Roundness

EDGES = np.array([-1e30, -2.5, 0.0, 1e-30, 1.0, 7.0])
ROWS = np.random.default_rng(0).normal(0, 2, (300, 3)).round(1)
MEANS = np.array([[0.0, 0, 0], [1, -1, 2], [-2, 0, 1]])
WHITENING = np.tril(np.random.default_rng(1).normal(0, 0.2, (3, 3, 3)), -1) + np.eye(3) / 2
WARPS = (Warp(), Warp(1.0, 0.5), Warp())
WEIGHTS = np.random.default_rng(2).integers(-50, 50, (4, 7))
TALLIES = {
    "count": Count(),
    "histograms": Histograms({0: EDGES, 2: EDGES[1:]}),
    "histograms with unsorted edges": Histograms({1: np.array([3.0, np.nan, -1.0, 3.0, 0.0])}),
    "breakdowns": Breakdowns({0: EDGES, 2: EDGES[::-1]}, {0: EDGES, 2: np.array([0.0, -0.0, 0.3, 0.3, 9e29])}),
    "contrasts": Contrasts(Breakdowns({0: EDGES, 2: EDGES}, {0: EDGES, 2: np.zeros(1)}), {0: WEIGHTS, 2: WEIGHTS[:2]}),
    "phases": Phases({0: 0.3, 1: 1e-30}),
    "roundness": Roundness({0: np.array([0.1, 0.5, 1.0]), 1: np.array([1e-30, 1.0])}),
    "moments": Moments(WARPS, MEANS, WHITENING, np.log([0.5, 0.3, 0.2])),
    "moments that overflow": Moments(WARPS, MEANS, WHITENING * 1e150, np.zeros(3)),
    "moments that are undefined": Moments(WARPS, MEANS, WHITENING, np.array([np.nan, np.inf, 0])),
}
each_tally = pytest.mark.parametrize("tally", TALLIES.values(), ids=TALLIES)
values = st.floats(-1e30, 1e30) | st.floats(-5, 5) | st.sampled_from([*EDGES, *np.nextafter(EDGES, 0), 5e-324, -0.0])


@each_tally
@settings(max_examples=60, derandomize=True, deadline=None)
@given(row=st.tuples(values, values, values), place=st.integers(0, len(ROWS)))
def test_one_more_row_moves_a_tally_by_its_own_vector_and_within_the_sensitivity(tally, row, place):
    with np.errstate(all="ignore"):
        change = tally(np.insert(ROWS, place, row, axis=0)) - tally(ROWS)
        alone = tally(np.array([row]))
    assert change.dtype == np.int64
    assert change.tolist() == alone.tolist()
    assert np.sqrt(sum(int(step) ** 2 for step in change)) <= tally.sensitivity


@each_tally
def test_tallies_add_exactly_over_any_split_and_order(tally):
    rng = np.random.default_rng(2)
    rows = rng.standard_t(2, (20_000, 3))
    batches = np.split(rng.permutation(rows), [0, 1, 8, 1000, 1003, 14_000])
    with np.errstate(all="ignore"):
        assert sum(map(tally, batches)).tolist() == tally(np.asfortranarray(rows)).tolist()


def test_histograms_match_numpy():
    expected = [
        np.bincount(np.digitize(ROWS[:, 0], EDGES), minlength=7),
        np.bincount(np.digitize(ROWS[:, 2], EDGES[1:]), minlength=6),
    ]
    assert TALLIES["histograms"](ROWS).tolist() == np.concatenate(expected).tolist()


def test_contrasts_add_the_weights_of_each_rows_bin_and_reach_their_sensitivity():
    tally = Contrasts(Breakdowns({0: EDGES}, {0: np.zeros(1)}, sides=True), {0: WEIGHTS})
    values = ROWS[:, :1]
    assert tally(values).tolist() == WEIGHTS[:, np.digitize(values[values != 0], EDGES)].sum(axis=1).tolist()
    assert not tally(with_sides(np.array([[-np.inf]]), np.array([[0.5]]))).any()
    assert tally.sensitivity == pytest.approx(np.linalg.norm(WEIGHTS, axis=0).max())


BY_SIDE = Breakdowns({0: EDGES}, {0: np.array([0.0, 1.0, 2.5])}, sides=True)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(value=values, side=st.sampled_from([-1, 0, 1]))
def test_a_first_censored_row_moves_one_count_by_one(value, side):
    exact = ROWS[:, :1]
    low, high = np.vstack([exact, -np.inf if side < 0 else value]), np.vstack([exact, np.inf if side > 0 else value])
    for tally in (BY_SIDE, Count(), Histograms({0: EDGES}), Phases({0: 0.3}), Roundness({0: np.array([0.1, 1.0])})):
        with np.errstate(all="ignore"):
            change = tally(with_sides(low, high)) - tally(exact)
        assert np.abs(change).sum() == 1 == tally.sensitivity


def test_breakdowns_count_ties_and_censored_rows_apart():
    low, high = np.array([[0.5, 1, 1, 3, -np.inf, 1], [0.5, 1, 1, 3, 1, np.inf]])[:, :, None]
    counts = Breakdowns({0: np.ones(1)}, {0: np.ones(1)}, sides=True)(with_sides(low, high))
    assert counts.tolist() == [1, 1, 2, 0, 1, 0, 1]


def test_roundness_and_phases_count_remainders():
    rows = np.array([[0.123], [0.3], [-2.5], [2.5], [7.0]])
    assert Roundness({0: np.array([0.1, 0.5, 1.0])})(rows).tolist() == [1, 1, 2, 1]
    assert np.repeat(np.arange(16), Phases({0: 1.0})(rows)).tolist() == [0, 2, 5, 8, 8]


def test_moments_match_a_slow_formula():
    tally = TALLIES["moments"]
    points = np.column_stack([ROWS[:, 0], 1 + 0.5 * np.arcsinh((ROWS[:, 1] - 1) / 0.5), ROWS[:, 2]])
    laws = [stats.multivariate_normal(mean, np.linalg.inv(w.T @ w)) for mean, w in zip(MEANS, WHITENING, strict=True)]
    expected = np.zeros((3, 4, 4))
    for point in points:
        heights = np.array([0.5, 0.3, 0.2]) * [law.pdf(point) / law.pdf(law.mean) for law in laws]
        offsets = np.c_[np.ones(3), np.matvec(WHITENING, point - MEANS)]
        added = np.array([height * np.outer(z, z) for height, z in zip(heights, offsets, strict=True)])
        expected += added / np.linalg.norm(added)
    np.testing.assert_allclose(tally(ROWS) / tally.sensitivity, expected.ravel(), rtol=0.005, atol=0.05)


def test_every_row_uses_nearly_all_of_the_sensitivity_of_moments():
    tally = TALLIES["moments"]
    for row in np.vstack([ROWS, 100 * ROWS]):
        assert 0.99 < np.linalg.norm(tally(row[None])) / tally.sensitivity <= 1
