"""The drift monitor and the boundary as a service offers them: by route, client and command, and in its database."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

import denshare
from denshare.service.local import Local
from denshare.store import tables
from denshare.store.database import Database
from tests.cli.shell import Shell

ROWS = pd.DataFrame(np.random.default_rng(0).normal([50, 5], [10, 1], (5000, 2)), columns=["age", "level"])
KNOWN, CALM = ROWS[:60], ROWS[100:300]
SHIFTED = ROWS[300:400].assign(level=ROWS.level + 2)


@pytest.fixture(scope="module")
def center():
    return denshare.fit_source(ROWS, epsilon=5)


@pytest.fixture
def client(service, center, name):
    with denshare.Client(service.url) as opened:
        opened.adapt(KNOWN, center=center, name=name)
        yield opened


def observe(database, rows):
    return Local(database, "").observe(rows, name="lab", version=None, columns=None)


def test_rows_as_json_files_and_frames_reach_one_monitor_that_equals_the_librarys(service, client, center, name):
    assert service.http.get("/target/drift", params={"name": name}).json() == {
        **{"name": name, "version": 1, "columns": ["age", "level"], "units": [None, None], "notices": []},
        **{"drifted": False, "observed_rows": 0, "alarm_row": None, "moved": [], "p_value": 1},
    }
    body = {"name": name, "columns": ["Level", "age"], "x": CALM[:100][["level", "age"]].to_numpy().tolist()}
    assert service.http.post("/target/observe", json=body).json()["observed_rows"] == 100
    file = CALM[100:][["level", "age"]].to_csv(index=False) + "5,\n"
    answer = service.http.post("/target/observe", params={"name": name}, content=file).json()
    assert (answer["drifted"], answer["skipped_rows"]) == (False, 1)

    last = client.observe(SHIFTED[["level", "age"]], name=name)
    alone = denshare.DriftMonitor(denshare.adapt(center, KNOWN)).observe(pd.concat([CALM, SHIFTED]))
    assert (last.drifted, last.moved, last.alarm_row) == (True, ["level"], alone.alarm_row)
    assert client.drift(name) == (last := last.model_copy(update={"skipped_rows": None, "reading": None}))

    client.adapt(SHIFTED, center=center, name=name)
    assert (client.drift(name).observed_rows, client.drift(name, version=1)) == (0, last)


def test_a_refused_request_counts_no_row(service, client, name, refusal):
    def post(**fields):
        return service.http.post("/target/observe", json={"name": name, "x": [[50, 5]], **fields})

    assert "row 2, column 1" in refusal(post(x=[[50, 5], [None, 5]]), 422)
    assert "age, level" in refusal(post(x=[50], columns=["age"]), 422)
    assert "height" in refusal(post(columns=["age", "height"]), 422)
    assert "100,000" in refusal(post(x=[[50, 5]] * 100_001), 422)
    assert "age, level" in refusal(service.http.post(f"/target/observe?name={name}", content="age\n50\n51\n"), 422)
    refusal(post(version=2), 404)
    refusal(service.http.get("/target/drift?name=absent"), 404)
    assert client.drift(name).observed_rows == 0


def test_counts_are_compared_with_draws_that_are_rounded_alike(client, name):
    counts = np.random.default_rng(0).poisson(0.5, 8000)
    center = denshare.fit_source(counts[:5000], resolution=[1], bounds=[[0, None]], epsilon=5)
    client.adapt(10 * counts[5000:6000], center=center, name=f"{name} counts", convert=[10])
    assert not client.observe(10 * counts[6000:7000], name=f"{name} counts").drifted
    assert client.observe(10 * counts[7000:7100] + 10, name=f"{name} counts").drifted


def test_concurrent_calls_lose_nothing_and_the_state_outlives_a_restart_but_not_its_model(url, center):
    def observe_thrice(rows):
        with databases.pop() as own:
            return [observe(own, rows).observed_rows for _ in range(3)]

    with Database(url) as database:
        Local(database, url).adapt(KNOWN, None, center=center, name="lab")
    databases, batch = [Database(url) for _ in range(4)], ROWS[:1100].assign(age=ROWS.age + 6)
    with ThreadPoolExecutor(4) as pool:
        counts = np.sort(list(pool.map(observe_thrice, [batch] * 4)), axis=None)
    assert counts.tolist() == list(range(1100, 13201, 1100))

    in_turn = denshare.DriftMonitor(denshare.adapt(center, KNOWN)).observe(pd.concat([batch] * 12))
    with Database(url) as restarted:
        assert Local(restarted, url).drift("lab", None).alarm_row == in_turn.alarm_row is not None
        Local(restarted, url).delete_model("lab", None)
        with restarted.reading() as connection:
            assert connection.execute(tables.monitors.select()).all() == []


def test_the_stored_state_holds_no_row_and_does_not_grow(url, center):
    def stored():
        with database.reading() as connection:
            draws, evidence = connection.execute(sa.select(*tables.monitors.c["draws", "evidence"])).one()
        return np.hstack([np.frombuffer(draws), *evidence.pop("gaps"), *evidence.values()]).astype(float)

    with Database(url) as database:
        Local(database, url).adapt(KNOWN, None, center=center, name="lab")
        observe(database, CALM[:1])
        first = stored()
        observe(database, ROWS[300:2000])
        last = stored()
    assert first.shape == last.shape
    assert not np.isin(ROWS, [first, last]).any()


def test_inside_takes_points_files_marginals_and_a_share_of_outliers(service, client, name, refusal):
    def ask(**query):
        return service.http.get("/inside", params={"name": name, **query})

    assert ask(x=["50,5", "50,15"]).json()["inside"] == [True, False]
    assert ask(x=[5, 50], given="age:50").json()["inside"] == [True, False]
    assert client.inside([5, 50], name=name, column="age").inside == [False, True]
    assert "outliers" in refusal(ask(x="50,5", outliers=2), 422)

    draws = pd.DataFrame(client.sample(1000, 7, name=name).x, columns=["age", "level"])
    found = client.inside(draws, 0.3, name=name).inside
    assert np.mean(found) == pytest.approx(0.7, abs=0.06)
    file = service.http.post("/inside", params={"name": name, "outliers": 0.3}, content=draws.to_csv(index=False))
    assert pd.read_csv(io.BytesIO(file.content))["inside"].tolist() == found


@pytest.mark.parametrize("place", ["database", "service"])
def test_the_commands(tmp_path, monkeypatch, capsys, service, center, name, place):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    where = f"--name {name}" + (f" --url {service.url}" if place == "service" else "")
    center.save("center.json")
    for file, rows in {"known": KNOWN, "calm": CALM, "shifted": SHIFTED[["level", "age"]]}.items():
        rows.to_csv(f"{file}.csv", index=False)

    assert "of your rows lie outside the boundary" in shell.text(f"adapt center.json known.csv {where}")
    assert "200 rows.\nNo drift" in shell.text(f"observe calm.csv {where}")
    assert shell.json(f"observe shifted.csv {where}")["drifted"]
    assert "drifted, in level" in shell.text(f"drift {where}")

    assert shell.text(f"inside 50,5 50,-15 {where}").split()[-4:] == ["yes", "50", "-15", "no"]
    said = shell.text(f"inside shifted.csv --outliers 0.2 -o marked.parquet {where}")
    assert f"{(~pd.read_parquet('marked.parquet')['inside']).sum()} of 100 rows. Chance alone gives 20." in said
