"""The routes that verify limits, approve them, and give their record."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from denshare.api import bodies, examples
from denshare.api.context import Context, Shared
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import Page, WhichVersion
from denshare.formats.approval import Approvals, Approved, ApproveRequest, WhichDay
from denshare.formats.document import Label
from denshare.formats.verification import Insert, Verification, Verifications, VerifyRequest, VoidRequest, WhichLimits
from denshare.service.access import Caller

router = APIRouter(tags=["verification"])

# It holds users' text, and is served from the origin of the page, which may hold a key.
REPORT_HEADERS = {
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
    return context.target.standing.verify(caller, request)


@router.post(
    "/target/void",
    response_model=Verification,
    openapi_extra=bodies.documented(VoidRequest, {"id": 1, "reason": "These were patients"}),
)
async def void(caller: Annotated[Caller, Depends(Allowed("adapt"))], request: Request) -> Response:
    """Withdraws a verification. It stays listed, and its intervals stand as the other rounds leave them."""
    return await pools_of(request).fits.answer(request, VoidRequest, _void, caller)


def _void(context: Context, request: VoidRequest, caller: Caller) -> Verification:
    return context.target.standing.void(caller, request)


@router.post(
    "/target/approve",
    status_code=201,
    response_model=Approved,
    openapi_extra=bodies.documented(ApproveRequest, {"by": "The director", "from": "2027-01-01", "reason": "A trial"}),
)
async def approve(caller: Annotated[Caller, Depends(Allowed("approve"))], request: Request) -> Response:
    """Freezes a model's table of limits, to be in force from a day on."""
    return await pools_of(request).fits.answer(request, ApproveRequest, _approve, caller, status=201)


def _approve(context: Context, request: ApproveRequest, caller: Caller) -> Approved:
    return context.target.standing.approve(caller, request)


@router.get("/target/approvals", dependencies=[Depends(Allowed("query"))])
def approvals(which: Annotated[WhichDay, Query()], shared: Shared) -> Approvals:
    """Every approval of a model's name, with what it changed."""
    return shared.target.standing.history(which.name, which.on)


class WhichInsert(WhichVersion):
    insert: Label


@router.get("/target/insert", dependencies=[Depends(Allowed("adapt"))])
def insert(which: Annotated[WhichInsert, Query()], shared: Shared) -> Insert:
    """The limits of an insert that has been verified here."""
    return shared.target.standing.insert(which.insert, which.version)[1]


class PageOfRounds(WhichLimits, Page):
    after: int = Field(default=0, ge=0, lt=2**31, description="How many rounds the pages before have held.")


@router.get("/target/verifications", dependencies=[Depends(Allowed("query"))], response_model=Verifications)
async def verifications(page: Annotated[PageOfRounds, Query()], request: Request) -> Response:
    """The rounds of a model's verification, a page at a time."""
    return await pools_of(request).questions.answer_query(request, page, _verifications)


def _verifications(context: Context, page: PageOfRounds) -> Verifications:
    return context.target.standing.page(page, page.after, page.limit)


@router.get("/report", dependencies=[Depends(Allowed("query"))], response_class=HTMLResponse)
async def report(which: Annotated[WhichLimits, Query()], request: Request) -> Response:
    """A model's limits, origin and verification, as one HTML document to print and sign."""
    return await pools_of(request).questions.answer_query(request, which, _report)


def _report(context: Context, which: WhichLimits) -> Response:
    return HTMLResponse(context.target.report(which), headers=REPORT_HEADERS)
