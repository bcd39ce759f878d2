"""The routes that verify a model, and give its record."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from denshare.api import bodies, examples
from denshare.api.context import Context
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import Page
from denshare.formats.requests import WhichDocument
from denshare.formats.verification import Verification, Verifications, VerifyRequest
from denshare.service.access import Caller

router = APIRouter(tags=["verification"])

# It holds users' text, and is served from the origin of the page, which may hold a key.
_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox allow-modals",
    "X-Content-Type-Options": "nosniff",
}


@router.post(
    "/target/verify",
    status_code=201,
    response_model=Verification,
    openapi_extra=bodies.documented(VerifyRequest, examples.NEW_ROWS, examples.TARGET_FILE),
)
async def verify(caller: Annotated[Caller, Depends(Allowed("adapt"))], request: Request) -> Response:
    """Tests a model's limits, or others, on new healthy rows in JSON or in a file, and stores the result."""
    return await pools_of(request).fits.answer(request, VerifyRequest, _verify, caller, status=201)


def _verify(context: Context, request: VerifyRequest, caller: Caller) -> Verification:
    return context.target.verify(caller, request)


class PageOfRounds(WhichDocument, Page):
    after: int = Field(default=0, ge=0, lt=2**31, description="How many rounds the pages before have held.")


@router.get("/target/verifications", dependencies=[Depends(Allowed("query"))], response_model=Verifications)
async def verifications(page: Annotated[PageOfRounds, Query()], request: Request) -> Response:
    """The rounds of a model's verification, a page at a time."""
    return await pools_of(request).questions.answer_query(request, page, _verifications)


def _verifications(context: Context, page: PageOfRounds) -> Verifications:
    return context.target.verifications(page.name, page.version, page.after, page.limit)


@router.get("/report", dependencies=[Depends(Allowed("query"))], response_class=HTMLResponse)
async def report(which: Annotated[WhichDocument, Query()], request: Request) -> Response:
    """A model's limits, origin and verification, as one HTML document to print and sign."""
    return await pools_of(request).questions.answer_query(request, which, _report)


def _report(context: Context, which: WhichDocument) -> Response:
    return HTMLResponse(context.target.report(which.name, which.version), headers=_REPORT_HEADERS)
