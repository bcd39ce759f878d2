"""The source's routes."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import Field

from denshare.api import bodies, examples
from denshare.api.context import Context, Shared
from denshare.api.gate import Admin, Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import PageOfNames, WhichVersions
from denshare.errors import CutOff, InvalidInput, TimeLimit
from denshare.formats.center import Center
from denshare.formats.document import Document, Label
from denshare.formats.panel import Panel
from denshare.formats.records import BudgetAnswer, CentersAnswer, Deleted, FitAnswer
from denshare.formats.requests import FitRequest, LimitRequest, WhichDocument
from denshare.limits import MAX_FIT_BYTES
from denshare.notices import Notice
from denshare.service.access import Caller
from denshare.store.attempts import Attempt

router = APIRouter(prefix="/source", tags=["source"])
Exporter = Annotated[Caller, Depends(Allowed("export"))]


class WhichDataset(Document):
    dataset: Label | None = Field(default=None, description="`default` if left out.")


@router.post(
    "/fit",
    status_code=201,
    response_model=FitAnswer,
    openapi_extra=bodies.documented(FitRequest, examples.FIT, examples.SOURCE_FILE),
)
async def fit(
    caller: Annotated[Caller, Depends(Allowed("fit"))],
    request: Request,
    shared: Shared,
    key: Annotated[
        Label | None, Header(alias="Idempotency-Key", description="Makes a retry return the first result.")
    ] = None,
    releases_seen: Annotated[
        int | None,
        Header(alias="Denshare-Releases-Seen", description="Refuses the fit unless the dataset has just so many."),
    ] = None,
) -> Response:
    """Fits a center to rows in JSON or in a file, at the dataset's expense. The rows are never stored."""
    try:
        pool = pools_of(request).fits
        return await pool.answer(
            request, FitRequest, _fit, caller, key, releases_seen, status=201, max_bytes=MAX_FIT_BYTES
        )
    except (CutOff, TimeLimit) as error:
        if key:
            await to_thread.run_sync(shared.source.note_cut_off, Attempt(caller.actor, key, {}))
        error.notices.append(Notice.of("may_be_paid"))
        raise


def _fit(
    context: Context, request: FitRequest, caller: Caller, key: str | None, releases_seen: int | None
) -> FitAnswer:
    return context.source.fit(caller, request.replaced(idempotency_key=key or request.idempotency_key), releases_seen)


@router.get("/center", response_model=Center | Panel)
def center(caller: Exporter, which: Annotated[WhichDocument, Query()], shared: Shared) -> Response:
    """The only thing that leaves a source. It is the same bytes on every call, and costs no budget."""
    return Response(shared.source.export(caller, which.name, which.version), media_type="application/json")


@router.get("/centers")
def centers(caller: Exporter, page: Annotated[PageOfNames, Query()], shared: Shared) -> CentersAnswer:
    """The centers that the caller may read, by name."""
    return CentersAnswer(centers=shared.source.centers(caller, page.after or "", page.limit))


@router.delete("/centers/{name:path}")
def withdraw(caller: Admin, name: Label, which: Annotated[WhichVersions, Query()], shared: Shared) -> Deleted:
    """Withdraws a center. It refunds nothing."""
    return shared.source.withdraw(caller, name, which.version)


@router.get("/budget", dependencies=[Depends(Allowed("fit"))])
def budget(which: Annotated[WhichDataset, Query()], shared: Shared) -> BudgetAnswer:
    """What a dataset has spent, and on which releases."""
    return shared.source.budget_of(which.dataset or "default").in_full()


@router.put("/budget", openapi_extra=bodies.documented(LimitRequest, examples.LIMIT))
async def set_limit(
    caller: Admin, which: Annotated[WhichDataset, Query()], request: Request, shared: Shared
) -> BudgetAnswer:
    """Creates a dataset, or changes its limit. It may be named in the query or in the body."""
    async with bodies.received(request, 2**20) as pieces:
        limit = LimitRequest.parsed(b"".join(pieces))
    dataset = which.dataset or limit.dataset
    if "dataset" in limit.model_fields_set and dataset != limit.dataset:
        raise InvalidInput("two_datasets", field="dataset")
    state = await to_thread.run_sync(shared.source.set_limit, caller, dataset, limit.limit_epsilon, limit.approval)
    return state.in_full()
