"""What a request may cost, and what is left of it afterwards."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from denshare.demo.processes import running
from denshare.store.database import url_of
from tests.processes import connected, family_of, half_sent, outlasting, until, workers_of

JSON = {"Content-Type": "application/json"}
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@contextmanager
def with_a_model(folder, center, *options):
    with running("both", folder, *options) as service:
        adaptation = {"center": center, "x": [-1.2, -0.3, 0.1, 0.4, 1.7]}
        until(lambda: service.http.post("/target/adapt", json=adaptation).is_success)
        yield service


@pytest.fixture(scope="module")
def patient(tmp_path_factory, shared_center):
    """A service whose workers only this module's tests use, and harm."""
    with with_a_model(tmp_path_factory.mktemp("patient"), shared_center) as service:
        yield service


@pytest.fixture(scope="module")
def hasty(tmp_path_factory, shared_center):
    """The same with a short time limit. On a busy machine no whole fit can be counted on to end within it."""
    with with_a_model(tmp_path_factory.mktemp("hasty"), shared_center, "--time-limit=8") as service:
        yield service


def jobs(service, lane):
    counts = re.findall(rf'denshare_jobs{{lane="{lane}"}} (\S+)', service.http.get("/metrics").text)
    return sum(map(float, counts))


def memory_of(process):
    with Path(f"/proc/{process.pid}/mem").open("rb", buffering=0) as memory:
        for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
            span, permissions, *_ = line.split()
            start, end = (int(address, 16) for address in span.split("-"))
            if permissions.startswith("rw") and end - start < 2**29:
                with suppress(OSError):
                    yield os.pread(memory.fileno(), end - start, start)


def traces(service, text):
    return sum(region.count(text) for process in family_of(service) for region in memory_of(process))


def stall_the_next_question(service):
    """Leaves one idle worker, frozen as if its work never ended."""
    for worker in workers_of(service):
        worker.kill()
    until(lambda: not workers_of(service))
    until(lambda: service.http.get("/cdf?x=0").is_success)
    (worker,) = workers_of(service)
    worker.suspend()
    return worker


@ON_LINUX
def test_no_process_holds_a_source_row_after_the_answer(patient, name):
    levels = np.random.default_rng(0).normal(size=20_000).round(3)
    file = "who,level\n" + "".join(f"Patient-{number},{level}\n" for number, level in enumerate(levels))
    fit = {"name": name, "dataset": name, "person": "who"}
    as_json = {
        **fit,
        "columns": ["level"],
        "x": levels.tolist(),
        "person": [f"Patient-{number}" for number in range(len(levels))],
    }
    responses = [
        patient.http.post("/source/fit", params=fit, content=file),
        patient.http.post("/source/fit", params={**fit, "columns": "absent"}, content=file),
        patient.http.post("/tables/columns", content=file),
        patient.http.post("/source/fit", json=as_json),
    ]
    assert [response.status_code for response in responses] == [201, 422, 200, 201]
    with half_sent(patient, "/source/fit", json.dumps(as_json)):
        until(lambda: traces(patient, b"Patient-") > 10_000)  # so the search does see rows
    until(lambda: not jobs(patient, "fits"))
    assert traces(patient, b"Patient-") == 0


@ON_LINUX
@pytest.mark.parametrize("count", [3, 20_000])
@pytest.mark.parametrize("route", ["/tables/rows?columns=level", "/tables/matched?known=level"])
def test_no_process_holds_rows_that_it_has_read_and_sent_back(patient, route, count):
    file = "who,level\n" + "".join(f"P{number},7654321.{number}\n" for number in range(count))
    assert patient.http.post(route, content=file).text.count("7654321.") >= count
    until(lambda: not jobs(patient, "questions"))
    assert traces(patient, b"7654321.") == 0


@ON_LINUX
@pytest.mark.parametrize(
    ("count", "route", "status"), [(20, "/source/fitt", 404), (20_000, "/source/fit?epsilon=x", 422)]
)
def test_no_process_holds_rows_that_were_refused_unread(patient, count, route, status):
    file = "who,level\n" + "".join(f"Refused-patient-{number},1.5\n" for number in range(count))
    assert patient.http.post(route, content=file).status_code == status
    httpx.get(f"{patient.url}/healthz", trust_env=False)  # waits for the server, and leaves that connection idle
    assert traces(patient, b"Refused-patient-") == 0


@pytest.mark.parametrize("question", ["interval", "quantile?p=0.5", "cdf?x=0", "density?x=0&column=level"])
def test_a_question_ends_when_its_caller_leaves(patient, question):
    worker = stall_the_next_question(patient)
    with connected(patient) as connection:
        connection.sendall(f"GET /{question} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        until(lambda: jobs(patient, "questions"))
        assert patient.http.get(f"/{question}").status_code == 200
    assert not outlasting([worker])
    until(lambda: "a caller left" in patient.log.read_text())
    assert "time limit" not in patient.log.read_text()
    patient.log.write_text("")


def test_a_question_ends_at_the_time_limit(hasty, refusal):
    worker = stall_the_next_question(hasty)
    assert "time limit of 8 seconds" in refusal(hasty.http.get("/interval"), 422)
    assert not outlasting([worker])


@pytest.mark.parametrize(("kind", "harm", "status"), [("patient", "kill", 500), ("hasty", "suspend", 422)])
def test_a_fit_that_is_cut_off_says_so_and_so_does_its_retry(request, name, refusal, kind, harm, status):
    def fit():
        return service.http.post("/source/fit", json=body, headers={"Idempotency-Key": name})

    service = request.getfixturevalue(kind)
    body = {"name": name, "dataset": name, "x": np.random.default_rng(0).normal(size=(20_000, 6)).tolist()}
    with ThreadPoolExecutor(1) as caller:
        first = caller.submit(fit)
        until(lambda: service.http.get("/source/budget", params={"dataset": name}).is_success)
        for worker in workers_of(service):
            getattr(worker, harm)()
        assert service.http.get("/density?x=0").status_code == 200
        assert "stays paid for" in refusal(first.result(), status)
    for worker in workers_of(service):
        worker.resume()
    assert "retry-after" not in first.result().headers
    assert "was cut off" in refusal(fit(), 409)
    assert len(service.http.get("/source/budget", params={"dataset": name}).json()["releases"]) == 1


@ON_LINUX
@pytest.mark.parametrize(
    ("path", "row", "count", "cause"),
    [
        ("/density", b"1,", 16_000_000, "more than 1,000,000 rows"),
        ("/target/adapt", b"[1,2,3,4,5,6,7,8],", 1_000_000, "more than 100,000 rows"),
        ("/density", b"[[1]],", 6_100_000, "beside its rows"),
    ],
)
def test_too_many_values_are_refused_in_little_memory(service, refusal, path, row, count, cause):
    body = b'{"x": [%b%b]}' % (row * count, row[:-1])
    assert cause in refusal(service.http.post(path, content=body, headers=JSON), 422)


@ON_LINUX
def test_rows_are_parsed_in_little_more_memory_than_their_array():
    program = """
import resource, psutil
from denshare.api.bodies import from_json
from denshare.formats.requests import FitRequest
body = b'{"x": [%b[0,0,0,0,0,0,0,9]]}' % (b"[1,2,3,4,5,6,7,8]," * 999_999)
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 3 * len(body) + 64_000_000] * 2)
print(from_json(FitRequest, body).x.sum(axis=0)[-1])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{8.0 * 999_999 + 9}\n"


def test_two_serving_processes_add_up_their_metrics_outlive_a_death_and_close_the_port(tmp_path):
    def refuses_connections():
        try:
            connected(source).close()
        except ConnectionError:
            return True

    with running("source", tmp_path, "--workers=2") as source:
        source.http.headers["Connection"] = "close"
        for _ in range(20):
            source.http.post("/source/fit", json={})
        of_fits = [line for line in source.http.get("/metrics").text.splitlines() if "/source/fit" in line]
        assert of_fits == ['denshare_requests_total{method="POST",route="/source/fit",status="422"} 20.0']

        with half_sent(source, "/source/fit", "{}") as connection:
            until(lambda: jobs(source, "fits"))
            port = connection.getsockname()[1]
            (holder,) = (
                process
                for process in family_of(source)[0].children()
                if any(link.raddr and link.raddr.port == port for link in process.net_connections())
            )
            orphans = holder.children(recursive=True)
            holder.kill()
        until(lambda: not jobs(source, "fits"))
        assert not outlasting(orphans)

        with half_sent(source, "/source/fit", "{}") as connection:
            until(lambda: jobs(source, "fits"))
            source.process.terminate()
            until(refuses_connections)
            connection.sendall(b"}")
            assert connection.recv(12) == b"HTTP/1.1 422"
        assert source.process.wait(60) == 0


def test_serving_processes_that_cannot_start_end_the_command_with_a_failure(tmp_path):
    command = [sys.executable, "-m", "denshare.cli", "serve", "--port=0", "--workers=2"]
    command.append(f"--database={url_of(tmp_path / 'store.db')}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            with closing(sqlite3.connect(tmp_path / "store.db")) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # so that a busy disk cannot let them start first
                database.execute("UPDATE alembic_version SET version_num = '9999'")
            said = process.communicate(timeout=60)[1]
        finally:
            process.send_signal(signal.SIGTERM)
    assert (process.returncode, "failed to start" in said) == (1, True)


@ON_LINUX
def test_pools_are_sized_by_the_cores_that_the_process_may_use():
    program = f"""
import os
os.sched_setaffinity(0, [{psutil.Process().cpu_affinity()[0] if sys.platform == "linux" else 0}])
from denshare.cores import usable_cores
print(usable_cores())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"
