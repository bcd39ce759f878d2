"""The order of a fit: refuse, then debit, then draw noise, then store."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from denshare.data.columns import Column
from denshare.errors import BudgetExceeded, Conflict, NotFound, SolverError
from denshare.formats.center import Center
from denshare.service.access import LOCAL
from denshare.service.source import Order, SourceService
from denshare.store.attempts import Attempt
from denshare.store.database import Database
from denshare.store.tables import now

ORDER = Order(LOCAL, "a")
RETRIED = Order(LOCAL, "a", attempt=Attempt("local", "once", {}))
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
    return SimpleNamespace(run=run, epsilon=epsilon, unit=unit, columns=list(map(Column, columns)))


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

    _, after = source.publish(fit(run), ORDER)
    assert seen[0].spent_epsilon == pytest.approx(1)
    assert [budget.releases[0].version for budget in (seen[0], after)] == [None, 1]


def test_a_failed_fit_stays_paid_and_says_so(source):
    def run():
        raise SolverError("no solution")

    with pytest.raises(SolverError, match=r"no solution.*stays spent"):
        source.publish(fit(run), ORDER)
    assert source.budget_of("default").spent_epsilon == pytest.approx(1)
    with pytest.raises(NotFound):
        source.export(LOCAL, "a")


@pytest.mark.parametrize(
    ("changes", "cause"), [({"columns": ["b"]}, "columns"), ({"unit": "person"}, "unit"), ({"epsilon": 4}, "limit")]
)
def test_a_refused_fit_draws_no_noise_and_spends_nothing(source, changes, cause):
    _, before = source.publish(fit(), ORDER)
    with pytest.raises(Conflict, match=cause):
        source.publish(fit(never, **changes), ORDER)
    assert source.budget_of("default") == before


def test_a_refused_fit_does_not_create_its_dataset(source):
    with pytest.raises(BudgetExceeded):
        source.publish(fit(epsilon=5), Order(LOCAL, "a", "new"))
    with pytest.raises(NotFound):
        source.budget_of("new")


@pytest.mark.parametrize("limit", [0.01, 0.3, 1, 4, 20])
def test_one_release_may_cost_the_whole_limit(source, limit):
    source.set_limit(LOCAL, "default", limit)
    _, budget = source.publish(fit(epsilon=limit), ORDER)
    assert budget.spent_epsilon == pytest.approx(limit)
    assert budget.releases_left_at(0.01) == 0


def test_a_published_curve_costs_nothing_and_sets_no_unit(source):
    source.set_limit(LOCAL, "default", 0)
    _, budget = source.publish(fit(epsilon=None, unit=None), ORDER)
    assert (budget.spent_epsilon, budget.unit, len(budget.releases)) == (0, None, 1)


def never():
    pytest.fail("noise was drawn")


@pytest.mark.parametrize("epsilon", [1.0, None])
def test_a_retry_gets_the_first_center_and_pays_nothing(source, epsilon):
    first = source.publish(fit(epsilon=epsilon), RETRIED)
    assert source.publish(fit(never) if epsilon else fit(epsilon=None), RETRIED) == first
    assert len(source.budget_of("default").releases) == 1


def test_a_retry_of_a_failed_fit_gets_the_first_failure(source):
    def run():
        raise SolverError("no solution")

    for attempt in (run, never):
        with pytest.raises(SolverError, match=r"no solution.*stays spent"):
            source.publish(fit(attempt), RETRIED)
    assert len(source.budget_of("default").releases) == 1


def test_a_retry_draws_no_second_noise_while_the_first_runs_or_after_a_deletion(source):
    def run():
        with pytest.raises(Conflict, match="still running"):
            source.publish(fit(never), RETRIED)
        return Center.checked(NORMAL)

    source.publish(fit(run), RETRIED)
    source.withdraw(LOCAL, "a")
    with pytest.raises(Conflict, match="deleted"):
        source.publish(fit(never), RETRIED)
    assert source.budget_of("default").spent_epsilon == pytest.approx(1)


def test_a_retry_learns_that_an_interrupted_fit_is_dead(source):
    def run():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        source.publish(fit(run), RETRIED)
    with pytest.raises(Conflict, match="was cut off"):
        source.publish(fit(never), RETRIED)


def test_a_fit_that_is_older_than_the_time_limit_is_known_to_be_dead(source, monkeypatch):
    def run():
        later = now() + timedelta(seconds=100)
        monkeypatch.setattr("denshare.service.source.now", lambda: later)
        for time_limit, cause in ((300, "still running"), (50, "was cut off")):
            with pytest.raises(Conflict, match=cause):
                SourceService(source.database, time_limit).publish(fit(never), RETRIED)
        return Center.checked(NORMAL)

    source.publish(fit(run), RETRIED)
