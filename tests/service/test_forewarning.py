"""What is told for free before a fit, and what keeps a slip from costing budget."""

from functools import partial

import numpy as np
import pytest

import denshare
from denshare.errors import BudgetExceeded, Conflict, UnusableRows
from denshare.service.local import Local
from denshare.store.database import Database, url_of
from tests.cli.shell import Shell

ROWS = np.random.default_rng(0).normal(50, 5, 2000).round(2)


@pytest.fixture
def local(tmp_path):
    with Database(url := url_of(tmp_path / "store.db")) as database:
        yield Local(database, url)


@pytest.mark.parametrize("slip", ["Bud", "bud ", " BUD", "b_u-d.", "b\u00fcd", "bu\u200bd"])
def test_a_near_miss_of_a_datasets_name_opens_no_budget(local, slip):
    local.set_limit(4, "bud")
    for attempt in (partial(local.cost, epsilon=1), partial(local.set_limit, 4), partial(local.fit, ROWS)):
        with pytest.raises(Conflict, match="very like that of the dataset 'bud'"):
            attempt(dataset=slip)
    assert [each.dataset.name for each in local.source.budgets()] == ["bud", "default"]


def test_names_that_may_be_of_other_people_stay_free(local):
    names = ["HIV+", "HIV-", "ward 1-2", "ward 12", "ward A", "ward B"]
    assert [local.set_limit(4, name).dataset for name in names] == names


def test_a_refusal_advises_only_an_epsilon_that_the_budget_has(local):
    local.set_limit(1.3, "default")
    local.fit(ROWS)
    largest = local.cost("default", 1).largest_epsilon
    with pytest.raises(BudgetExceeded, match=f"up to {largest}"):
        local.fit(ROWS, epsilon=largest + 0.01)
    local.fit(ROWS, epsilon=largest)
    local.set_limit(1, "default")
    with pytest.raises(BudgetExceeded, match="no room for any further fit"):
        local.fit(ROWS, epsilon=0.01)


@pytest.mark.parametrize(
    "options", [{}, {"by": {}}, {"routine": True}, {"person": np.arange(200) // 2, "max_rows_per_person": 2}]
)
def test_the_advised_epsilon_makes_a_center_of_rows_that_were_too_few(options):
    plan = denshare.plan(ROWS[:200], **options)
    assert plan.hopeless
    with pytest.raises(UnusableRows):
        denshare.fit_source(ROWS[:200], **options)
    assert plan.shortfall(largest_epsilon=1)[-1].code == "no_epsilon_suffices"
    assert plan.shortfall(largest_epsilon=20)[-1].values == {"enough": plan.enough_epsilon}
    assert denshare.fit_source(ROWS[:200], epsilon=plan.enough_epsilon, **options).privacy.epsilon > 1


def test_the_command_counts_people_before_it_pays(tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    (tmp_path / "a.csv").write_text("id,level\n" + "".join(f"P{row % 120},{value}\n" for row, value in enumerate(ROWS)))
    shell.text("budget --limit 4")
    for files in ("a.csv", "'?.csv'"):
        said = shell.failure(f"fit {files} -c level --person id")
        assert "120 rows are too few" in said
        assert "collect more rows" in said
    assert "120 rows are too few" in shell.run("fit a.csv -c level --person id --plan")[2]
    assert shell.json("budget")["spent_epsilon"] == 0
    assert "stays spent" in shell.run("fit a.csv -c level --person id --anyway")[2]
    assert "new dataset children" in shell.run("fit a.csv -c level --dataset children")[2]


def test_a_plans_counts_are_neither_stored_nor_logged(service, name):
    answer = service.http.post("/source/plan", json={"x": ROWS[:1777].tolist(), "dataset": name}).json()
    assert answer["plan"]["rows"] == 1777
    assert service.http.get("/source/budget", params={"dataset": name}).status_code == 404
    logged = [line for line in service.log.read_text().splitlines() if "/source/plan" in line]
    assert not [line for line in logged if "seconds" in line]  # even the time would hint at the count
