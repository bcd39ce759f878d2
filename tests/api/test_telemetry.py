import asyncio
import logging

import httpx
from prometheus_client.parser import text_string_to_metric_families

from denshare.api.telemetry import JsonLines, Telemetry
from denshare.demo.processes import running


def test_a_crash_is_logged_by_its_place_and_never_by_its_text(caplog, refusal):
    value = "73.190462851"

    async def crashing(scope, receive, send):
        raise ValueError(f"could not convert {value}")

    async def call():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(Telemetry(crashing))) as http:
            return await http.get("http://localhost/")

    caplog.handler.setFormatter(JsonLines())
    with caplog.at_level(logging.INFO, "denshare"):
        response = asyncio.run(call())
    crash = caplog.text.splitlines()[0]
    assert all(part in crash for part in ("ValueError at", "in crashing", response.headers["x-request-id"]))
    assert value not in caplog.text + refusal(response, 500)


def test_metrics_add_up_over_workers_and_do_not_time_fits(tmp_path):
    with running("source", tmp_path, "--workers=2") as source:
        for _ in range(20):
            source.http.post("/source/fit", headers={"Connection": "close"})
        families = text_string_to_metric_families(source.http.get("/metrics").text)
    of_fits = [
        sample for family in families for sample in family.samples if sample.labels.get("route") == "/source/fit"
    ]
    assert [(sample.name, sample.labels["status"], sample.value) for sample in of_fits] == [
        ("denshare_requests_total", "422", 20)
    ]
