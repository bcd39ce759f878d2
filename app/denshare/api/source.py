"""The source's routes."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import Field

from denshare.api import examples
from denshare.api.arrays import Ids, Numbers, SourceRows
from denshare.api.context import Context, Shared
from denshare.api.files import FileQuery, Skipping, holds_json
from denshare.api.gate import Admin, Allowed
from denshare.api.parsing import (
    Body,
    PageOfNames,
    SmallJson,
    WhichDocument,
    WhichVersions,
)
from denshare.api.workers import Pool
from denshare.errors import CutOff, InvalidInput, TimeLimit
from denshare.formats.center import Center
from denshare.formats.options import Document, Label, Metadata, SourceOptions
from denshare.formats.records import BudgetAnswer, CentersAnswer, Deleted, FitAnswer, Listed
from denshare.limits import MAX_FIT_BYTES
from denshare.notices import Notice
from denshare.service.access import Caller
from denshare.service.files import source_selection
from denshare.service.reporting import budget_answer, fit_answer
from denshare.service.source import Order
from denshare.source.fit import PreparedFit, prepare_fit
from denshare.store.attempts import Attempt

router = APIRouter(prefix="/source", tags=["source"])
Exporter = Annotated[Caller, Depends(Allowed("export"))]


class FitOptions(SourceOptions):
    name: Label = "default"
    dataset: Label = Field("default", description="The budget that pays.")


class FitRequest(Body, FitOptions):
    x: SourceRows = Field(description="A list of numbers (one column), or of rows.")
    y: Numbers | None = Field(None, description="With `publish_curve`: the density at each row of `x`.")
    person: Ids | None = Field(None, description="An id per row, to make the person the unit of privacy.")

    def options(self) -> dict[str, Any]:
        """What tells one fit from another, short of its data. Even a hash of the rows could confirm a guess at them."""
        kept = set(FitOptions.model_fields)
        return {
            **self.model_dump(mode="json", include=kept, exclude_defaults=True),
            "by_person": self.person is not None,
        }


class FitQuery(FileQuery, FitOptions):
    y: Label | None = Field(None, description="With `publish_curve`: the column of densities.")
    person: Label | None = Field(None, description="The column of ids, to make the person the unit of privacy.")
    issuer: Label | None = Field(None, description="Who publishes the center.")
    population: str | None = Field(None, description="Whom the rows describe.")
    units: list[str] | None = Field(None, description="The unit of each column. Repeatable.")

    def for_columns(self, columns: list[str]) -> SourceOptions:
        given = self.model_dump(include=set(SourceOptions.model_fields), exclude_unset=True)
        metadata = self.model_dump(include=set(Metadata.model_fields))
        return SourceOptions.checked({**given, "columns": columns, "metadata": metadata})


class FileFitAnswer(Skipping, FitAnswer):
    pass


class WhichDataset(Document):
    dataset: Label | None = Field(None, description="`default` if left out.")


class LimitRequest(Body, WhichDataset):
    limit_epsilon: float = Field(ge=0, le=1000, description="The most that all releases together may cost.")


@router.post(
    "/fit",
    status_code=201,
    response_model=FitAnswer | FileFitAnswer,
    openapi_extra=FitQuery.documented(examples.SOURCE_FILE, beside=FitRequest.documented(examples.FIT)),
)
async def fit(
    caller: Annotated[Caller, Depends(Allowed("fit"))],
    request: Request,
    pool: Pool,
    shared: Shared,
    idempotency_key: Annotated[Label | None, Header(description="Makes a retry return the first result.")] = None,
) -> Response:
    """Fits a center to rows in JSON or in a file, at the dataset's expense. The rows are never stored."""
    sizes = {"status": 201, "max_bytes": MAX_FIT_BYTES}
    try:
        if holds_json(request):
            return await pool.fits.answer(request, _fit, caller, idempotency_key, **sizes)
        query = FitQuery.parsed(request.query_params)
        return await pool.fits.answer_file(request, _fit_file, query, caller, idempotency_key, **sizes)
    except (CutOff, TimeLimit) as error:
        if idempotency_key:
            await to_thread.run_sync(shared.source.note_cut_off, Attempt(caller.actor, idempotency_key, {}))
        error.notices.append(Notice.of("may_be_paid"))
        raise


def _fit(context: Context, body: bytes, caller: Caller, idempotency_key: str | None) -> FitAnswer:
    request = FitRequest.parsed(body)
    prepared = prepare_fit(request.x, request.y, request, request.person)
    attempt = Attempt(caller.actor, idempotency_key, request.options()) if idempotency_key else None
    return _published(context, prepared, Order(caller, request.name, request.dataset, attempt))


def _fit_file(context: Context, body: bytes, query: FitQuery, caller: Caller, idempotency_key: str | None) -> FitAnswer:
    file = source_selection(query.table(body), query.columns, query.person, query.y)
    with file.naming_file_rows():
        prepared = prepare_fit(file.x, file.y, query.for_columns(file.columns), file.person)
    options = query.model_dump(mode="json", exclude_defaults=True)
    attempt = Attempt(caller.actor, idempotency_key, options) if idempotency_key else None
    answer = _published(context, prepared, Order(caller, query.name, query.dataset, attempt))
    return FileFitAnswer(**dict(answer), skipped_rows=file.skipped)


def _published(context: Context, prepared: PreparedFit, order: Order) -> FitAnswer:
    return fit_answer(prepared, *context.source.publish(prepared, order))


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


@router.put("/budget", openapi_extra=LimitRequest.documented(examples.LIMIT))
def set_limit(caller: Admin, which: Annotated[WhichDataset, Query()], body: SmallJson, shared: Shared) -> BudgetAnswer:
    """Creates a dataset, or changes its limit. It may be named in the query or in the body."""
    request = LimitRequest.parsed(body)
    if which.dataset and request.dataset and which.dataset != request.dataset:
        raise InvalidInput("two_datasets", field="dataset")
    dataset = which.dataset or request.dataset or "default"
    return budget_answer(shared.source.set_limit(caller, dataset, request.limit_epsilon))
