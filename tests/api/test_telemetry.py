import asyncio
import logging

import httpx

from denshare.api.telemetry import JsonLines, Telemetry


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
