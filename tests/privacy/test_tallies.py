import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from denshare.density import Box, Warp
from denshare.privacy.cells import AlignedHistograms, CellSizes, CellSums, Cleaned, Features, Histograms, InOneGroup
from denshare.privacy.censoring import with_sides
from denshare.privacy.tallies import Moments, OffGrid, Phases, Roundness
from tests.parts import COUNT, histograms

EDGES = np.array([-1e30, -2.5, 0.0, 1e-30, 1.0, 7.0])
ROWS = np.random.default_rng(0).normal(0, 2, (300, 3)).round(1)
MEANS = np.array([[0.0, 0, 0], [1, -1, 2], [-2, 0, 1]])
WHITENING = np.tril(np.random.default_rng(1).normal(0, 0.2, (3, 3, 3)), -1) + np.eye(3) / 2
WARPS = (Warp(), Warp(1.0, 0.5), Warp())
TABLE = np.random.default_rng(2).integers(-50, 50, (1, 3 * 7 + 1, 4), dtype=np.int8)
BOX, CODES = Box.from_ends([(-3, None), (None, None), (0, 1)]), {0: np.array([1.0, 7.0]), 1: np.zeros(1)}
TALLIES = {
    "count": COUNT,
    "histograms": histograms({0: EDGES, 2: EDGES[1:]}, 3),
    "histograms with unsorted edges": histograms({1: np.array([3.0, np.nan, -1.0, 3.0, 0.0])}, 3),
    "weighted histograms": InOneGroup(Histograms(3, {0: EDGES, 2: EDGES[::-1]}, {0: 16, 2: 3}, kinds=True)),
    "aligned histograms": InOneGroup(AlignedHistograms({0: EDGES[None], 1: EDGES[None]})),
    "cell sizes": InOneGroup(CellSizes(1, 3, CODES)),
    "sums": InOneGroup(CellSums(Features(3, {0: EDGES, 2: EDGES}, {0: TABLE, 2: TABLE[..., :2]}), 55, 2.0)),
    "without codes": Cleaned(histograms({0: EDGES, 1: EDGES, 2: EDGES}, 3), BOX, CODES, 0),
    "phases": Phases({0: 0.3, 1: 1e-30}),
    "off the grid": OffGrid({0: (0.3, 0.5, 0.1), 1: (1e-30, 0, 0.02), 2: (1, 0, 0.02)}),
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
        np.bincount(np.digitize(ROWS[:, 0], EDGES, right=True), minlength=7),
        np.bincount(np.digitize(ROWS[:, 2], EDGES[1:], right=True), minlength=6),
    ]
    assert TALLIES["histograms"](ROWS).tolist() == np.concatenate(expected).tolist()


def test_sums_add_the_features_of_each_rows_bin():
    tally, values = InOneGroup(CellSums(Features(1, {0: EDGES}, {0: TABLE}), 200, 2.0)), ROWS[:, :1]
    expected = TABLE[0, np.digitize(values[:, 0], EDGES, right=True)].sum(axis=0)
    assert (tally(values) * 200 / tally.sensitivity).tolist() == [*expected, 0, 0, 0, 0]


def test_codes_are_left_out_and_other_values_clamped():
    tally = Cleaned(histograms({0: np.array([-3.5, -3, 5])}, 3), BOX, CODES, 0)
    assert tally(np.outer([-9, 1, 2, 7, 8], np.ones(3))).tolist() == [0, 1, 1, 1]


BY_SIDE = InOneGroup(Histograms(1, {0: np.r_[-np.inf, EDGES, np.inf]}, {0: 1}, kinds=True))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(value=values, side=st.sampled_from([-1, 0, 1]))
def test_a_first_censored_row_moves_one_count_by_one(value, side):
    exact = ROWS[:, :1]
    low, high = np.vstack([exact, -np.inf if side < 0 else value]), np.vstack([exact, np.inf if side > 0 else value])
    for tally in (BY_SIDE, COUNT, histograms({0: EDGES}), Phases({0: 0.3}), Roundness({0: np.array([0.1, 1.0])})):
        with np.errstate(all="ignore"):
            change = tally(with_sides(low, high)) - tally(exact)
        assert np.abs(change).sum() == 1 == tally.sensitivity


def test_histograms_count_censored_rows_apart():
    low, high = np.array([[0.5, 1, 1, 3, -np.inf, 3], [0.5, 1, 1, 3, 1, np.inf]])[:, :, None]
    tally = InOneGroup(Histograms(1, {0: np.array([0, 1, 9.0])}, {0: 1}, kinds=True))
    assert tally(with_sides(low, high)).tolist() == [3, 1, 1, 0, 0, 1]


def test_roundness_and_phases_count_remainders():
    rows = np.array([[0.123], [0.3], [-2.5], [2.5], [7.0]])
    assert Roundness({0: np.array([0.1, 0.5, 1.0])})(rows).tolist() == [1, 1, 2, 1]
    assert np.repeat(np.arange(16), Phases({0: 1.0})(rows)).tolist() == [0, 2, 5, 8, 8]


def test_a_row_that_is_off_several_grids_shares_its_allowance():
    rows = np.array([[1, 0.5], [1.3, 2.5], [1.3, np.nan], [2.5, 3], [7, 3]])
    assert OffGrid({0: (1, 0, 0.02), 1: (1, 0.5, 0.02)})(rows).tolist() == [64 + 64 + 45, 45 + 64]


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
