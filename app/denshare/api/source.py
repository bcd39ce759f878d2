"""The source's routes."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from denshare.api.context import Shared
from denshare.api.parsing import Body, Ids, JsonBytes, Numbers, Rows, WhichDocument, refuse_query
from denshare.errors import InvalidInput
from denshare.service.budget import Budget
from denshare.transfer.center import Center, Privacy
from denshare.transfer.options import Document, Label, Method, SourceOptions
from denshare.transfer.source import prepare_fit

router = APIRouter(prefix="/source", tags=["source"])


class FitRequest(Body, SourceOptions):
    x: Rows = Field(description="A list of numbers (one column), or of rows.")
    y: Numbers | None = Field(None, description="With `publish_curve`: the density at each row of `x`.")
    person: Ids | None = Field(None, description="An id per row, to make the person the unit of privacy.")
    name: Label = "default"
    dataset: Label = Field("default", description="The budget that pays.")


class WhichDataset(Document):
    dataset: Label | None = Field(None, description="`default` if left out.")


class LimitRequest(Body, WhichDataset):
    limit_epsilon: float = Field(ge=0, le=1000, description="The most that all releases together may cost.")


class BudgetSummary(BaseModel):
    dataset: str
    spent_epsilon: float
    limit_epsilon: float
    delta: float
    unit: str | None = Field(description="`row` or `person`; null before the first private release.")
    releases_left: int = Field(description="At the default epsilon.")

    @classmethod
    def of(cls, budget: Budget) -> Self:
        return cls(
            dataset=budget.dataset.name,
            spent_epsilon=budget.spent_epsilon,
            limit_epsilon=budget.dataset.limit_epsilon,
            delta=budget.dataset.delta,
            unit=budget.unit,
            releases_left=budget.releases_left,
        )


class ReleaseAnswer(BaseModel):
    name: str
    version: int | None = Field(description="Null if the fit is still running, or made no center.")
    epsilon: float | None
    protected: bool = Field(description="False for a published curve, which no budget covers.")
    created_at: datetime


class BudgetAnswer(BudgetSummary):
    releases: list[ReleaseAnswer]


class FitAnswer(BaseModel):
    name: str
    version: int
    id: str
    columns: list[str]
    method: Method
    input: Literal["rows", "pairs"]
    terms: int
    privacy: Privacy
    budget: BudgetSummary


@router.post("/fit", status_code=201, dependencies=[Depends(refuse_query)], openapi_extra=FitRequest.documented())
async def fit(body: JsonBytes, shared: Shared) -> FitAnswer:
    """Fits a center to the rows, at the dataset's expense. The rows themselves are never stored."""

    def work() -> FitAnswer:
        request = FitRequest.parsed(body)
        prepared = prepare_fit(request.x, request.y, request, request.person)
        center, budget = shared.source.publish(prepared, request.name, request.dataset)
        return FitAnswer(
            name=center.name,
            version=center.version,
            id=center.id,
            columns=center.columns,
            method=prepared.method,
            input=prepared.input,
            terms=len(center.weights),
            privacy=center.privacy,
            budget=BudgetSummary.of(budget),
        )

    return await shared.fits.run(work)


@router.get("/center", response_model=Center)
def center(which: Annotated[WhichDocument, Query()], shared: Shared) -> Response:
    """The only thing that leaves a source. It is the same bytes on every call, and costs no budget."""
    return Response(shared.source.export(which.name, which.version), media_type="application/json")


@router.get("/budget")
def budget(which: Annotated[WhichDataset, Query()], shared: Shared) -> BudgetAnswer:
    """What a dataset has spent, and on which releases."""
    return _with_releases(shared.source.budget_of(which.dataset or "default"))


@router.put("/budget", openapi_extra=LimitRequest.documented())
def set_limit(which: Annotated[WhichDataset, Query()], body: JsonBytes, shared: Shared) -> BudgetAnswer:
    """Creates a dataset, or changes its limit. It may be named in the query or in the body."""
    request = LimitRequest.parsed(body)
    if which.dataset and request.dataset and which.dataset != request.dataset:
        raise InvalidInput("dataset: the query and the body name different ones; give it once")
    return _with_releases(shared.source.set_limit(which.dataset or request.dataset or "default", request.limit_epsilon))


def _with_releases(budget: Budget) -> BudgetAnswer:
    releases = [
        ReleaseAnswer(
            name=release.name,
            version=release.version,
            epsilon=release.epsilon,
            protected=release.epsilon is not None,
            created_at=release.created_at,
        )
        for release in budget.releases
    ]
    return BudgetAnswer(**dict(BudgetSummary.of(budget)), releases=releases)
