"""The routes of whoever decides what leaves a source."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from denshare.api import bodies, examples
from denshare.api.context import Shared
from denshare.api.gate import Allowed
from denshare.api.queries import NO_QUERY
from denshare.api.verification import REPORT_HEADERS
from denshare.formats.center import Center
from denshare.formats.disclosure import Disclosure, Drafts
from denshare.formats.panel import Panel
from denshare.formats.requests import ReleaseRequest, WhichDraft
from denshare.present import disclosure
from denshare.service.access import Caller

router = APIRouter(prefix="/source", tags=["releases"], dependencies=[Depends(Allowed("release"))])
Which = Annotated[WhichDraft, Query()]


class ShownDraft(BaseModel):
    facts: list[list[str]]


@router.get("/drafts", dependencies=[NO_QUERY])
def drafts(shared: Shared) -> Drafts:
    """The fits that await their release."""
    return Drafts(drafts=shared.source.releases.drafts())


@router.get("/draft", response_model=Center | Panel)
def draft(which: Which, shared: Shared) -> Response:
    """The document that would leave. Its release adds only the signature."""
    return Response(shared.source.releases.draft(which), media_type="application/json")


@router.get("/draft/facts")
def facts(which: Which, shared: Shared) -> ShownDraft:
    """The same in plain words, with what chose its rows and what it cost."""
    return ShownDraft(facts=list(map(list, disclosure.facts_of(*shared.source.releases.record(which)))))


@router.post("/release", openapi_extra=bodies.documented(ReleaseRequest, {"name": examples.NAME, "version": 1}))
async def release(
    caller: Annotated[Caller, Depends(Allowed("release"))], request: Request, shared: Shared
) -> Disclosure:
    """Signs and publishes a draft that another key fitted, or declines it."""
    async with bodies.received(request, 2**20) as pieces:
        asked = ReleaseRequest.parsed(b"".join(pieces))
    return await to_thread.run_sync(shared.source.releases.decide, caller, asked)


@router.get("/disclosure", response_class=HTMLResponse)
def record(which: Which, shared: Shared) -> Response:
    """The record of any fit, as one HTML document to print."""
    return HTMLResponse(disclosure.as_html(*shared.source.releases.record(which)), headers=REPORT_HEADERS)
