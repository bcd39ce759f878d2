"""A source and a target as separate processes with separate databases."""

import json
import struct
import subprocess
import sys

import numpy as np
import trustme

from denshare.demo.processes import running
from denshare.service.access import AccessService
from denshare.service.local import Local
from denshare.store.database import Database, url_of

ROWS = [-1.2, -0.3, 0.1, 0.4, 1.7]


def test_a_center_crosses_over_http_and_everything_survives_a_kill(tmp_path, source_rows, refusal):
    def state():
        return [
            response.raise_for_status().content
            for response in (
                source.http.get("/source/center"),
                source.http.get("/source/budget"),
                target.http.get("/target/models/default"),
                target.http.get("/density?x=0&x=1"),
            )
        ]

    with running("source", tmp_path) as source, running("target", tmp_path, f"--source=big={source.url}") as target:
        assert "no such center" in refusal(target.http.post("/target/adapt", json={"x": ROWS}), 404)
        fitted = source.http.post("/source/fit", json={"x": source_rows}).json()
        adapted = target.http.post("/target/adapt", json={"x": ROWS}).json()
        assert adapted["center_id"] == fitted["id"]
        assert adapted["provenance"].items() >= {"origin": "fetched", "source": "big", "center_version": 1}.items()
        assert "no such route" in refusal(source.http.get("/density?x=0"), 404)
        assert "no such route" in refusal(target.http.get("/source/center"), 404)
        before = state()

        source.process.kill()
        source.process.wait()
        assert "could not be reached" in refusal(target.http.post("/target/adapt", json={"x": ROWS}), 502)
        target.process.kill()

    with running("source", tmp_path) as source, running("target", tmp_path) as target:
        assert state() == before
        assert source.http.post("/source/fit", json={"x": source_rows}).json()["version"] == 2


def test_no_source_value_reaches_a_file_a_log_or_an_answer(tmp_path, url, request):
    marked, person, count = 73.190462851, "Marked Person", 7919
    rows = [*np.random.default_rng(0).normal(70, 5, count - 1).tolist(), marked]
    people = [*range(count - 1), person]
    bodies = [
        {"x": rows},
        {"x": rows, "person": people, "max_rows_per_person": 1, "dataset": "people"},
        {"x": [marked] * count, "epsilon": 0.01},  # paid for, and then far too few for that noise
        {"x": rows, "y": rows},
        {"x": rows, "person": people[1:]},
        {"x": [*rows, str(marked)]},
        {"x": [*rows, [marked, marked]]},
        {"x": [*rows, marked * 1e40]},
        {"x": {"value": marked}},
        {"rows": rows},
    ]
    with running("source", tmp_path, f"--database={url}", environment={"TMPDIR": str(tmp_path)}) as source:
        retriable = [{"json": body, "headers": {"Idempotency-Key": f"fit {n}"}} for n, body in enumerate(bodies)]
        responses = [source.http.post("/source/fit", **each) for each in retriable]
        responses += [source.http.get(path) for path in ("/source/center", "/source/budget", "/audit", "/metrics")]
        responses += [source.http.get(path) for path in (f"/source/center?version={marked}", f"/{marked}")]
        assert [response.status_code for response in responses] == [201, 201, *[422] * 8, *[200] * 4, 422, 404]
        folders = [tmp_path]
        if url.startswith("postgresql"):
            folders.append(request.getfixturevalue("postgres").folder)  # its tables, write-ahead log and own log
        files = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]

    everything = b"".join(files + [response.content for response in responses])
    assert b"fit 2" in everything  # so the search does see what was stored
    for trace in (b"190462851", struct.pack(">d", marked), struct.pack("<d", marked), person.encode()):
        assert trace not in everything
    # A center's noisy count may hit the true one by chance, so only refusals are searched for it.
    refusals = "".join(response.text for response in responses if response.is_error)
    lines = [json.loads(line) for line in source.log.read_text().splitlines()]
    assert str(count) not in refusals.replace(",", "")
    fits = [line for line in lines if line.get("route") == "/source/fit"]
    assert [line["request_id"] for line in fits] == [response.headers["x-request-id"] for response in responses[:10]]
    assert all(
        line.keys() == {"time", "level", "message", "request_id", "method", "route", "status", "actor"} for line in fits
    )


def test_a_center_crosses_under_tls_with_an_export_key_and_never_to_an_impostor(tmp_path, source_rows, refusal):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "source.pem")
    with Database(url_of(tmp_path / "source.db")) as database:
        Local(database, "").fit(source_rows)
        secret, _ = AccessService(database).create_key(["export"], centers=["default"])
    (tmp_path / "export.key").write_text(f"{secret}\n")

    command = [
        sys.executable,
        "-m",
        "denshare.cli",
        "serve",
        "--port=0",
        f"--database={url_of(tmp_path / 'source.db')}",
    ]
    with subprocess.Popen(
        [*command, f"--tls-cert={tmp_path / 'source.pem'}"], stdout=subprocess.PIPE, text=True
    ) as source:
        try:
            url = source.stdout.readline().split()[-1]
            options = [
                f"--source=keyed={url}",
                f"--source-key=keyed=@{tmp_path / 'export.key'}",
                f"--source=keyless={url}",
            ]
            options.append(f"--source=impostor={url.replace('127.0.0.1', 'localhost')}")
            with running(
                "target", tmp_path, *options, environment={"SSL_CERT_FILE": str(tmp_path / "authority.pem")}
            ) as target:
                keyed, keyless, impostor = (
                    target.http.post("/target/adapt", json={"x": ROWS, "source": name})
                    for name in ("keyed", "keyless", "impostor")
                )
        finally:
            source.terminate()
    assert keyed.status_code == 201
    assert "--source-key" in refusal(keyless, 502)
    assert "certificate is not trusted" in refusal(impostor, 502)
    assert secret not in target.log.read_text()
