"""The order of a fit: refuse, then debit, then draw noise, then store."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from denshare.errors import BudgetExceeded, Conflict, NotFound, SolverError
from denshare.service.source import SourceService
from denshare.store.database import Database, url_of
from denshare.transfer.center import Center

NORMAL = {
    "id": "normal",
    "created_at": "2024-01-01T00:00:00Z",
    "columns": ["a"],
    "points": [[0]],
    "weights": [1],
    "kernel": {"covariances": [[[1]]]},
    "privacy": {"mechanism": "none"},
}


def fit(run=lambda: Center.checked(NORMAL), epsilon=1.0, unit="row", columns=("a",)):
    """Stands in for a prepared fit, so that a test can look around at the moment when noise would be drawn."""
    return SimpleNamespace(run=run, epsilon=epsilon, unit=unit, columns=list(columns))


@pytest.fixture
def url(tmp_path):
    return url_of(tmp_path / "source.db")


@pytest.fixture
def source(url):
    with Database(url) as database:
        yield SourceService(database)


def test_the_debit_is_committed_before_noise_is_drawn(source, url):
    seen = []

    def run():
        with Database(url) as another:
            seen.append(SourceService(another).budget_of("default"))
        return Center.checked(NORMAL)

    _, after = source.publish(fit(run), "a", "default")
    assert seen[0].spent_epsilon == pytest.approx(1)
    assert [budget.releases[0].version for budget in (seen[0], after)] == [None, 1]


def test_a_failed_fit_stays_paid_and_says_so(source):
    def run():
        raise SolverError("no solution")

    with pytest.raises(SolverError, match=r"no solution.*stays spent"):
        source.publish(fit(run), "a", "default")
    assert source.budget_of("default").spent_epsilon == pytest.approx(1)
    with pytest.raises(NotFound):
        source.export("a")


@pytest.mark.parametrize(
    ("changes", "cause"), [({"columns": ["b"]}, "columns"), ({"unit": "person"}, "unit"), ({"epsilon": 4}, "limit")]
)
def test_a_refused_fit_draws_no_noise_and_spends_nothing(source, changes, cause):
    _, before = source.publish(fit(), "a", "default")
    with pytest.raises(Conflict, match=cause):
        source.publish(fit(lambda: pytest.fail("noise was drawn"), **changes), "a", "default")
    assert source.budget_of("default") == before


def test_a_refused_fit_does_not_create_its_dataset(source):
    with pytest.raises(BudgetExceeded):
        source.publish(fit(epsilon=5), "a", "new")
    with pytest.raises(NotFound):
        source.budget_of("new")


@pytest.mark.parametrize("limit", [0.01, 0.3, 1, 4, 20])
def test_one_release_may_cost_the_whole_limit(source, limit):
    source.set_limit("default", limit)
    _, budget = source.publish(fit(epsilon=limit), "a", "default")
    assert budget.spent_epsilon == pytest.approx(limit)
    assert budget.releases_left_at(0.01) == 0


def test_a_published_curve_costs_nothing_and_sets_no_unit(source):
    source.set_limit("default", 0)
    _, budget = source.publish(fit(epsilon=None, unit=None), "a", "default")
    assert (budget.spent_epsilon, budget.unit, len(budget.releases)) == (0, None, 1)


def publish_twenty(url, start):
    def attempt(_):
        try:
            return SourceService(database).publish(fit(), "a", "default")[0].version
        except BudgetExceeded:
            return None

    start.wait()
    with Database(url) as database, ThreadPoolExecutor(8) as threads:
        start.wait()
        return [version for version in threads.map(attempt, range(20)) if version]


def test_forty_fits_in_two_processes_on_a_new_database_do_not_overspend(url):
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(2, spawn) as processes:
        start = manager.Barrier(2, timeout=60)
        first, second = processes.map(publish_twenty, [url] * 2, [start] * 2)
    assert sorted(first + second) == list(range(1, 13))
    with Database(url) as database:
        budget = SourceService(database).budget_of("default")
    assert (len(budget.releases), budget.releases_left) == (12, 0)
    assert 3.8 < budget.spent_epsilon <= 4
