import numpy as np
import pytest
from scipy import stats

from denshare.density import Box
from denshare.privacy.cells import Cleaned
from denshare.privacy.curator import Curator
from denshare.privacy.noise import add_discrete_gaussian
from denshare.privacy.tallies import Phases
from tests.parts import COUNT, histograms

ROWS = np.random.default_rng(0).normal(size=(70_000, 2))


def exact(totals, scale):
    return totals


def test_noise_is_scaled_to_the_sensitivity_the_share_and_the_rows_of_a_person():
    scales = []
    curator = Curator([ROWS], 2, 0.02, 3, lambda totals, scale: scales.append(scale) or totals)
    answer = curator.measure(histograms({0: np.zeros(1), 1: np.zeros(1)}, 2), 0.25)
    assert scales == [answer.deviation]
    assert 0.005 * (1 - 1e-9) < 3**2 * 2 / (2 * answer.deviation**2) <= 0.005


@pytest.mark.parametrize("share", [0.41, 0, -0.1, np.nan, np.inf])
def test_the_grant_cannot_be_passed(share):
    curator = Curator([ROWS], 2, 0.02, noise=exact)
    curator.measure(COUNT, 0.6)
    with pytest.raises(RuntimeError, match="grant"):
        curator.measure(COUNT, share)


def test_what_is_left_can_be_spent_once():
    curator = Curator([ROWS], 2, 0.02, noise=exact)
    curator.measure(COUNT, 0.1)
    curator.measure(COUNT, curator.left)
    with pytest.raises(RuntimeError, match="grant"):
        curator.measure(COUNT, 1e-12)


def test_every_batch_is_tallied_and_clamped_to_the_bounds():
    curator = Curator(np.split(ROWS, [5, 5, 40_000]), 2, 1, noise=exact)
    tally = Cleaned(histograms({0: np.array([-1e-9, 1.0])}, 2), Box.from_ends([(0, None), (None, None)]), {}, 0)
    counts = curator.measure(tally, 0.5).values
    assert counts.tolist() == [0, np.sum(ROWS[:, 0] < 1), np.sum(ROWS[:, 0] >= 1)]


def test_sampling_tallies_that_share_of_the_rows():
    counted = Curator([ROWS], 2, 1, noise=exact).measure(COUNT, 0.5, sampling=0.1).values[0]
    assert counted == pytest.approx(7000, abs=600)


@pytest.mark.filterwarnings("error")
def test_an_extreme_row_raises_no_warning():
    curator = Curator([np.full((1, 2), 1e30)], 2, 1, noise=exact)
    assert curator.measure(Phases({0: 1e-30}), 0.5).values.sum() == 1


def test_the_real_noise_is_whole_centered_fresh_and_of_the_stated_scale():
    totals = np.full(5000, 2**60)
    first, second = (add_discrete_gaussian(totals, 4.5) - totals for _ in range(2))
    assert first.dtype == np.int64
    assert abs(first.mean()) < 0.45  # each limit is seven standard errors
    assert first.std() == pytest.approx(4.5, rel=0.07)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_a_sample_is_the_same_when_recomputed_but_differs_between_partitions_and_passes():
    runs = []

    def twice(function, items):
        runs.extend([function(item).tolist() for item in items] for _ in range(2))
        return runs[-1]

    curator = Curator([ROWS, ROWS], 2, 1, noise=exact, map=twice)
    for _ in range(2):
        curator.measure(histograms({0: np.linspace(-2, 2, 30)}, 2), 0.4, sampling=0.5)
    first, again, second, _ = runs
    assert first == again != second
    assert first[0] != first[1]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("count", "chance"), [(1, 0.3), (7, 0.02), (50, 0.5), (50, 0.999)])
def test_sampling_tosses_a_coin_for_each_row(monkeypatch, count, chance, order):
    monkeypatch.setattr("denshare.privacy.curator._BLOCK_ROWS", 8)
    rows = np.array(np.arange(count)[:, None] * np.ones(2), order=order)
    tally, curator = histograms({0: np.arange(count - 1) + 0.5}, 2), Curator([rows], 2, 1, noise=exact)
    drawn = np.array([curator.measure(tally, 1e-4, sampling=chance).values for _ in range(1000)])
    assert set(drawn.ravel()) <= {0, 1}
    least, most = stats.binom.interval(1 - 1e-9, len(drawn), chance)
    assert least <= drawn.sum(axis=0).min() <= drawn.sum(axis=0).max() <= most
    least, most = stats.binom.interval(1 - 1e-9, len(drawn) * (count // 2), chance**2)
    assert least <= (drawn[:, :-1:2] * drawn[:, 1::2]).sum() <= most
