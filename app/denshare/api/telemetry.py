"""Logs and metrics, with nothing in them that came from a caller's data.

That rules out the path, the query, the body's size and an exception's text. The time that a fit took is left out
too, since it tells how many rows the source has.
"""

import json
import logging
import os
import time
import traceback
import uuid
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPMethod
from typing import Any, Self

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from denshare.api.problems import problem
from denshare.notices import Notice

SHARED_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
JOBS = Gauge("denshare_jobs", "Jobs that are running or waiting.", ["lane"], multiprocess_mode="livesum")
_REQUESTS = Counter("denshare_requests", "Requests answered.", ["method", "route", "status"])
_SECONDS = Histogram("denshare_request_seconds", "Time to answer, except where a source's rows may be sent.", ["route"])
_ROUTES_OF_SOURCE_ROWS = {"/source/fit", "/source/plan", "/tables/columns", "/tables/rows", "/tables/matched"}

_log = logging.getLogger("denshare")
_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Crash(Exception):
    """An unexpected exception, reduced to its type and place so that it can be logged or leave a worker."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        if isinstance(error, cls):
            return error
        return cls(f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": _request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = str(Crash.of(record.exc_info[1]))
        return json.dumps({key: value for key, value in line.items() if value is not None})


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonLines}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"denshare": {"level": "INFO"}},
}


@dataclass
class Telemetry:
    """Gives each request an id, logs and counts it, and turns a crash into a 500."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id, start = uuid.uuid4().hex, time.perf_counter()
        _request_id.set(request_id)

        async def send_and_record(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                _record(scope, message["status"], time.perf_counter() - start)
            await send(message)

        try:
            await self.app(scope, receive, send_and_record)
        except ClientDisconnect:
            _log.info("a caller left before it was answered")
        except Exception:
            _log.exception("unexpected failure")
            await problem(500, [Notice.of("crash")])(scope, receive, send_and_record)


def metrics() -> bytes:
    """In Prometheus's text format, summed over the processes that share the port."""
    registry = REGISTRY
    if SHARED_METRICS_VARIABLE in os.environ:
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def may_hold_source_rows(scope: Scope) -> bool:
    return _route_of(scope) in _ROUTES_OF_SOURCE_ROWS


def _route_of(scope: Scope) -> str:
    return getattr(scope.get("route"), "path_format", "-")


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "-"
    route = _route_of(scope)
    fields: dict[str, Any] = {"method": method, "route": route, "status": status}
    _REQUESTS.labels(**fields).inc()
    if not may_hold_source_rows(scope):
        _SECONDS.labels(route).observe(seconds)
        fields["seconds"] = round(seconds, 4)
    if caller := scope.get("state", {}).get("caller"):
        fields["actor"] = caller.actor
    _log.info("request", extra={"fields": fields})
