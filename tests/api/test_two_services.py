"""A source and a target as separate processes with separate databases."""

import asyncio
import logging
import struct

import httpx
import numpy as np

from denshare.api.middleware import DiscreetLog
from denshare.demo.processes import running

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


def test_no_source_value_reaches_a_file_a_log_or_an_answer(tmp_path):
    marked, person, count = 73.190462851, "Marked Person", 7919
    rows = [*np.random.default_rng(0).normal(70, 5, count - 1).tolist(), marked]
    people = [*range(count - 1), person]
    bodies = [
        {"x": rows},
        {"x": rows, "person": people, "max_rows_per_person": 1, "dataset": "people"},
        {"x": [marked] * count},
        {"x": rows, "y": rows},
        {"x": rows, "person": people[1:]},
        {"x": [*rows, str(marked)]},
        {"x": [*rows, [marked, marked]]},
        {"x": [*rows, marked * 1e40]},
        {"x": {"value": marked}},
        {"rows": rows},
    ]
    with running("source", tmp_path, environment={"TMPDIR": str(tmp_path)}) as source:
        responses = [source.http.post("/source/fit", json=body) for body in bodies]
        responses += [source.http.get(f"/source/{route}") for route in ("center", "budget")]
        responses += [source.http.get(path) for path in (f"/source/center?version={marked}", f"/{marked}")]
        assert [response.status_code for response in responses] == [201, 201, *[422] * 8, 200, 200, 422, 404]
        files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]

    everything = b"".join(files + [response.content for response in responses])
    assert b"POST /source/fit 201" in everything
    for trace in (b"190462851", struct.pack(">d", marked), struct.pack("<d", marked), person.encode()):
        assert trace not in everything
    # A center's noisy count may hit the true one by chance, so only what was logged or refused is searched for it.
    refusals = "".join(response.text for response in responses if response.is_error)
    assert str(count) not in source.log.read_text() + refusals.replace(",", "")


def test_a_crash_is_logged_by_its_place_and_never_by_its_text(caplog, refusal):
    value = "73.190462851"

    async def crashing(scope, receive, send):
        raise ValueError(f"could not convert {value}")

    async def call():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(DiscreetLog(crashing))) as http:
            return await http.get("http://localhost/")

    with caplog.at_level(logging.INFO, "denshare"):
        detail = refusal(asyncio.run(call()), 500)
    assert "unexpected ValueError" in caplog.text
    assert "in crashing" in caplog.text
    assert value not in caplog.text + detail
