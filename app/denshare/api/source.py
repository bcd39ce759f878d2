"""The source's routes."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import Field

from denshare.api.context import Context, Shared
from denshare.api.gate import Admin, Allowed
from denshare.api.parsing import (
    Body,
    Ids,
    NoQuery,
    Numbers,
    PageOfNames,
    Rows,
    SmallJson,
    WhichDocument,
    WhichVersions,
    at_most,
)
from denshare.api.workers import Pool
from denshare.errors import InvalidInput
from denshare.limits import MAX_FIT_BYTES, MAX_SOURCE_ROWS
from denshare.records import BudgetAnswer, CentersAnswer, Deleted, FitAnswer, Listed
from denshare.service.access import Caller
from denshare.service.reporting import budget_answer, fit_answer
from denshare.service.source import Order
from denshare.store.attempts import Attempt
from denshare.transfer.center import Center
from denshare.transfer.options import Document, Label, SourceOptions
from denshare.transfer.source import prepare_fit

router = APIRouter(prefix="/source", tags=["source"])
Exporter = Annotated[Caller, Depends(Allowed("export"))]


class FitRequest(Body, SourceOptions):
    x: Annotated[Rows, at_most(MAX_SOURCE_ROWS)] = Field(description="A list of numbers (one column), or of rows.")
    y: Numbers | None = Field(None, description="With `publish_curve`: the density at each row of `x`.")
    person: Ids | None = Field(None, description="An id per row, to make the person the unit of privacy.")
    name: Label = "default"
    dataset: Label = Field("default", description="The budget that pays.")

    def options(self) -> dict[str, Any]:
        """What tells one fit from another, short of its data. Even a hash of the rows could confirm a guess at them."""
        kept = {"name", "dataset", *SourceOptions.model_fields}
        return {**self.model_dump(mode="json", include=kept, exclude_defaults=True), "by_person": bool(self.person)}


class WhichDataset(Document):
    dataset: Label | None = Field(None, description="`default` if left out.")


class LimitRequest(Body, WhichDataset):
    limit_epsilon: float = Field(ge=0, le=1000, description="The most that all releases together may cost.")


@router.post("/fit", status_code=201, response_model=FitAnswer, openapi_extra=FitRequest.documented())
async def fit(
    caller: Annotated[Caller, Depends(Allowed("fit"))],
    _: NoQuery,
    request: Request,
    pool: Pool,
    idempotency_key: Annotated[Label | None, Header(description="Makes a retry return the first result.")] = None,
) -> Response:
    """Fits a center to the rows, at the dataset's expense. The rows themselves are never stored."""
    return await pool.fits.answer(request, _fit, caller, idempotency_key, status=201, max_bytes=MAX_FIT_BYTES)


def _fit(context: Context, body: bytes, caller: Caller, idempotency_key: str | None) -> FitAnswer:
    request = FitRequest.parsed(body)
    prepared = prepare_fit(request.x, request.y, request, request.person)
    attempt = Attempt(caller.actor, idempotency_key, request.options()) if idempotency_key else None
    center, budget = context.source.publish(prepared, Order(caller, request.name, request.dataset, attempt))
    return fit_answer(prepared, center, budget)


@router.get("/center", response_model=Center)
def center(caller: Exporter, which: Annotated[WhichDocument, Query()], shared: Shared) -> Response:
    """The only thing that leaves a source. It is the same bytes on every call, and costs no budget."""
    return Response(shared.source.export(caller, which.name, which.version), media_type="application/json")


@router.get("/centers")
def centers(caller: Exporter, page: Annotated[PageOfNames, Query()], shared: Shared) -> CentersAnswer:
    """The centers that the caller may read, by name."""
    entries = shared.source.centers(caller, page.after or "", page.limit)
    return CentersAnswer(centers=[Listed.model_validate(entry) for entry in entries])


@router.delete("/centers/{name:path}")
def withdraw(caller: Admin, name: Label, which: Annotated[WhichVersions, Query()], shared: Shared) -> Deleted:
    """Withdraws a center. It refunds nothing."""
    return Deleted(name=name, versions=shared.source.withdraw(caller, name, which.version))


@router.get("/budget", dependencies=[Depends(Allowed("fit"))])
def budget(which: Annotated[WhichDataset, Query()], shared: Shared) -> BudgetAnswer:
    """What a dataset has spent, and on which releases."""
    return budget_answer(shared.source.budget_of(which.dataset or "default"))


@router.put("/budget", openapi_extra=LimitRequest.documented())
def set_limit(caller: Admin, which: Annotated[WhichDataset, Query()], body: SmallJson, shared: Shared) -> BudgetAnswer:
    """Creates a dataset, or changes its limit. It may be named in the query or in the body."""
    request = LimitRequest.parsed(body)
    if which.dataset and request.dataset and which.dataset != request.dataset:
        raise InvalidInput("dataset: the query and the body name different ones; give it once")
    dataset = which.dataset or request.dataset or "default"
    return budget_answer(shared.source.set_limit(caller, dataset, request.limit_epsilon))
