"""The routes for whoever runs the service: health, metrics and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from denshare.api import telemetry
from denshare.api.context import Shared
from denshare.api.gate import Allowed
from denshare.api.queries import NO_QUERY, Page
from denshare.store.audit import Event

router = APIRouter(tags=["operations"])


class PageOfEvents(Page):
    before: int | None = Field(default=None, ge=1, le=2**53, description="The last id of the page before.")


class AuditAnswer(BaseModel):
    events: list[Event]


@router.get("/healthz", dependencies=[NO_QUERY])
async def alive() -> dict[str, str]:
    """The process lives."""
    return {"status": "ok"}


@router.get("/readyz", dependencies=[NO_QUERY])
async def ready(shared: Shared) -> dict[str, str]:
    """The database answers, takes writes, and has room for a fit."""
    await shared.look_up(shared.database.check_writable)
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[Depends(Allowed("admin")), NO_QUERY])
def metrics() -> Response:
    """Counts and timings, for Prometheus."""
    return Response(telemetry.metrics(), media_type=CONTENT_TYPE_LATEST)


@router.get("/audit", dependencies=[Depends(Allowed("audit"))])
def audit(page: Annotated[PageOfEvents, Query()], shared: Shared) -> AuditAnswer:
    """Who fitted, exported, adapted, changed a limit or a key, or deleted, and when. The newest comes first."""
    return AuditAnswer(events=shared.access.events(page.before, page.limit))
