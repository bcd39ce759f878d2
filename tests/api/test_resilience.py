"""Replicas, crowds, outages, kills and shutdown, with real processes and databases."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import httpx
import psutil

from denshare.demo.processes import running
from denshare.limits import MAX_BATCH_POINTS, MAX_JOBS, MAX_TARGET_ROWS
from tests.postgres import throw_away_server
from tests.processes import connected, family_of, half_sent, outlasting, until, workers_of

ROWS = [-1.2, -0.3, 0.1, 0.4, 1.7]


def releases(service):
    return service.http.get("/source/budget").json()["releases"]


def test_two_replicas_share_one_budget_and_one_set_of_versions(tmp_path, url, source_rows, refusal):
    with running("both", tmp_path, f"--database={url}") as one, running("both", tmp_path, f"--database={url}") as two:
        with ThreadPoolExecutor(40) as callers:
            fits = list(callers.map(lambda to: to.http.post("/source/fit", json={"x": source_rows}), [one, two] * 20))
        assert sorted(fit.status_code for fit in fits) == [201] * 12 + [409] * 28
        assert sorted(fit.json()["version"] for fit in fits if fit.is_success) == list(range(1, 13))
        assert 3.8 < two.http.get("/source/budget").json()["spent_epsilon"] <= 4

        for version in (1, 2):
            one.http.post("/target/adapt", json={"x": ROWS})
            assert two.http.get("/density?x=0").json()["version"] == version
        assert two.http.post("/density", json={"x": [0]}).json()["version"] == 2
        assert [model["version"] for model in two.http.get("/target/models").json()["models"]] == [2]
        assert one.http.delete("/target/models/default").json()["versions"] == [1, 2]
        refusal(two.http.get("/density?x=0&version=2"), 404)
        refusal(two.http.post("/density", json={"x": [0]}), 404)
        assert two.http.post("/target/adapt", json={"x": ROWS}).json()["version"] == 3


def test_a_kill_at_any_moment_loses_nothing_acknowledged_and_frees_no_center(tmp_path, url, source_rows):
    """Ten moments, spread over a fit and an adaptation. The workers do all the writing; the last kill takes all."""
    acknowledged = []

    def work(service):
        with suppress(httpx.TransportError):
            for path, x in itertools.cycle([("/source/fit", source_rows), ("/target/adapt", ROWS)]):
                if (response := service.http.post(path, json={"x": x})).status_code != 500:
                    acknowledged.append((path, response.raise_for_status().json()))

    def one_more_round():
        start, goal = time.monotonic(), len(acknowledged) + 2
        until(lambda: len(acknowledged) >= goal or working.done())
        return time.monotonic() - start

    with running("both", tmp_path, f"--database={url}") as service, ThreadPoolExecutor(1) as caller:
        service.http.put("/source/budget", json={"limit_epsilon": 1000})
        working = caller.submit(work, service)
        for tenths in range(10):
            time.sleep(tenths / 10 * one_more_round())
            for process in family_of(service) if tenths == 9 else workers_of(service):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        working.result()
    assert "a worker process died" in service.log.read_text()

    with running("both", tmp_path, f"--database={url}") as service:
        for path, answer in acknowledged:
            if path == "/source/fit":
                assert service.http.get(f"/source/center?version={answer['version']}").json()["id"] == answer["id"]
            else:
                assert service.http.get(f"/target/models/default?version={answer['version']}").json() == answer
        (newest,) = service.http.get("/source/centers").json()["centers"]
        paid_for = [release["version"] for release in releases(service) if release["version"]]
        assert paid_for == list(range(1, newest["version"] + 1))


def test_an_outage_is_a_503_and_service_resumes_by_itself(tmp_path, source_rows, refusal):
    with (
        throw_away_server() as postgres,
        running("source", tmp_path, f"--database={postgres.new_database()}") as source,
    ):
        source.http.post("/source/fit", json={"x": source_rows}).raise_for_status()
        postgres.crash()
        try:
            assert source.http.get("/healthz").status_code == 200
            for response in (source.http.get("/readyz"), source.http.post("/source/fit", json={"x": source_rows})):
                assert "127.0.0.1" not in refusal(response, 503)
                assert response.headers["retry-after"]
        finally:
            postgres.start()
        assert source.http.post("/source/fit", json={"x": source_rows}).json()["version"] == 2
    assert "Connection refused" in source.log.read_text()


def test_a_full_pool_turns_fits_away_and_still_answers_questions(tmp_path, shared_center, refusal):
    adaptation = {"center": shared_center, "x": ROWS}
    with running("target", tmp_path) as target:
        target.http.post("/target/adapt", json=adaptation).raise_for_status()
        with ExitStack() as crowd:
            for _ in range(MAX_JOBS):
                crowd.enter_context(half_sent(target, "/target/adapt", "{}"))
            until(lambda: f'denshare_jobs{{lane="fits"}} {MAX_JOBS}' in target.http.get("/metrics").text)
            turned_away = target.http.post("/target/adapt", json=adaptation)
            assert "try again" in refusal(turned_away, 503)
            assert turned_away.headers["retry-after"]
            assert target.http.post("/density", json={"x": [0]}).status_code == 200
        until(lambda: target.http.post("/target/adapt", json=adaptation).status_code == 201)


def test_shutdown_finishes_the_request_in_hand_and_leaves_no_process(tmp_path, source_rows):
    body = json.dumps({"x": source_rows})
    with running("source", tmp_path) as source:
        source.http.post("/source/fit", json={"x": source_rows}).raise_for_status()
        with half_sent(source, "/source/fit", body) as connection:
            until(lambda: 'denshare_jobs{lane="fits"} 1' in source.http.get("/metrics").text)
            workers = psutil.Process(source.process.pid).children(recursive=True)
            source.process.terminate()
            connection.sendall(body[-1].encode())
            assert connection.recv(12) == b"HTTP/1.1 201"
        source.process.wait(60)
    assert not outlasting(workers)


def test_an_idle_connection_stays_open_for_longer_than_a_client_reuses_it(service):
    with closing(HTTPConnection(httpx.URL(service.url).netloc.decode(), timeout=60)) as connection:
        for pause in (0, httpx.Limits().keepalive_expiry + 1):
            time.sleep(pause)
            connection.request("GET", "/healthz")
            with connection.getresponse() as response:
                assert (response.status, bool(response.read())) == (200, True)


def test_a_request_that_is_sent_before_the_last_answer_keeps_its_body(service, name):
    body = json.dumps({"dataset": name, "limit_epsilon": 7.25})
    headers = f"Host: localhost\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with connected(service) as connection, connection.makefile("rb") as answers:
        first = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
        connection.sendall(f"{first}PUT /source/budget HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        assert answers.read().count(b"HTTP/1.1 200") == 2
    assert service.http.get("/source/budget", params={"dataset": name}).json()["limit_epsilon"] == 7.25


def test_too_many_rows_are_refused_by_their_limit(service, shared_center, refusal):
    adaptation = {"center": shared_center, "x": [0] * (MAX_TARGET_ROWS + 1)}
    assert "100,000 rows" in refusal(service.http.post("/target/adapt", json=adaptation), 422)
    assert "1,000,000 rows" in refusal(service.http.post("/density", json={"x": [0] * (MAX_BATCH_POINTS + 1)}), 422)


def test_a_body_of_unknown_length_is_cut_off_at_the_limit(service, refusal):
    body = (b" " * 2**16 for _ in range(17))
    response = service.http.put("/source/budget", content=body, headers={"Content-Type": "application/json"})
    assert "over 1 MiB" in refusal(response, 413)
