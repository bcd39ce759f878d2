"""What the page asks of a source beyond the other routes. None spends or stores anything but an audit entry."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from denshare.api import bodies, examples, queries, views
from denshare.api.context import Context, Shared
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import NO_QUERY, PageOfNames
from denshare.api.source import Exporter
from denshare.data.groups import group_in_words
from denshare.formats.center import Center
from denshare.formats.document import Document
from denshare.formats.panel import Panel, any_center
from denshare.formats.reading import SentNotice
from denshare.formats.records import BudgetsAnswer, Dated, Quote, VersionsAnswer
from denshare.formats.requests import Dataset, FitRequest, WhichDocument
from denshare.limits import MAX_EPSILON, MAX_FIT_BYTES, MIN_EPSILON
from denshare.present import facts
from denshare.present.curves import Drawing
from denshare.present.results import ShownTable
from denshare.service.access import Caller
from denshare.service.catalogue import Catalogue
from denshare.source.fit import PreparedFit
from denshare.source.plan import Plan, planned
from denshare.store.documents import CENTERS
from denshare.target.models import subject_of
from denshare.target.questions import Intervals

router = APIRouter(prefix="/source", tags=["page"])
_TO_FIT = Depends(Allowed("fit"))


class PlannedFit(Document):
    dataset: Dataset = "default"
    epsilon: float = Field(default=1.0, ge=MIN_EPSILON, le=MAX_EPSILON)


class Review(BaseModel):
    """All that someone should see before paying for a fit."""

    name: str = Field(description="The one that was given, or else one that is free.")
    supersedes: Dated | None = Field(description="The newest version of that name.")
    plan: Plan
    cost: Quote
    releases_seen: int = Field(description="For the fit's header `Denshare-Releases-Seen`.")
    published: list[facts.Fact]
    spending: list[facts.Fact]
    groups: list[list[str]] = Field(description="Headings, and each group's rows and thin columns.")
    shortfall: list[SentNotice] = Field(description="Says so if the rows are few.")
    refusal: list[SentNotice] = Field(description="Why the fit would be refused at no cost, if it would.")


class CenterOverview(BaseModel):
    name: str
    version: int
    versions: list[Dated]
    columns: list[str]
    is_panel: bool
    is_smooth: bool
    facts: list[facts.Fact]


@router.get("/budgets", dependencies=[_TO_FIT, NO_QUERY])
def budgets(shared: Shared) -> BudgetsAnswer:
    """Every dataset, with what it has spent."""
    return BudgetsAnswer(budgets=[budget.in_full() for budget in shared.source.budgets()])


@router.get("/cost", dependencies=[_TO_FIT])
def cost(planned: Annotated[PlannedFit, Query()], shared: Shared) -> Quote:
    """What a dataset would have spent after one more fit."""
    return shared.source.quote(planned.dataset, planned.epsilon)


@router.post(
    "/plan",
    dependencies=[_TO_FIT],
    response_model=Review,
    openapi_extra=bodies.documented(FitRequest, examples.FIT, examples.SOURCE_FILE),
)
async def plan(request: Request) -> Response:
    """What the same request to `/source/fit` would publish and cost. Its exact counts go to the sender alone."""
    return await pools_of(request).questions.answer(request, FitRequest, _review, max_bytes=MAX_FIT_BYTES)


def _review(context: Context, request: FitRequest) -> Review:
    found, catalogue = planned(fit := PreparedFit.of(request)), Catalogue(context.database, CENTERS)
    if "name" not in request.model_fields_set:
        request = request.replaced(name=catalogue.proposed_name(found.columns))
    quote, releases, refusal = context.source.foresee(fit, request.name, request.dataset)
    groups = [
        [group_in_words(own.group), f"{own.rows:,}", "All" if own.thin == found.columns else ", ".join(own.thin)]
        for own in found.groups
    ]
    return Review(
        name=request.name,
        supersedes=next(iter(catalogue.versions(request.name)), None),
        plan=found,
        cost=quote,
        releases_seen=releases,
        published=list(facts.of_plan(found, request, quote)),
        spending=list(facts.of_cost(quote, request.epsilon)),
        groups=[["Group", "Rows", "Too thin to publish"], *groups] if request.groups else [],
        shortfall=found.shortfall(quote.largest_epsilon),
        refusal=refusal,
    )


@router.get("/versions")
def versions(caller: Exporter, page: Annotated[PageOfNames, Query()], shared: Shared) -> VersionsAnswer:
    """The centers that the caller may read, each with all of its versions."""
    listed = Catalogue(shared.database, CENTERS).listed(page.after or "", page.limit, caller.centers)
    return VersionsAnswer(documents=listed)


@router.get("/overview")
def overview(caller: Exporter, which: Annotated[WhichDocument, Query()], shared: Shared) -> CenterOverview:
    """A center in plain words."""
    center = _center(shared, which, caller)
    return CenterOverview(
        **center.model_dump(include={"name", "version", "columns"}),
        versions=Catalogue(shared.database, CENTERS).versions(which.name),
        is_panel=isinstance(center, Panel),
        is_smooth=bool(center.groups and center.groups.smooth),
        facts=list(facts.of_center(center)),
    )


@router.get("/table", response_model=ShownTable, openapi_extra={"parameters": queries.parameters(Intervals)})
async def table(caller: Exporter, request: Request) -> Response:
    """A center's own intervals, as people are shown them."""
    question = queries.parsed(Intervals, request.query_params)
    return await pools_of(request).questions.answer_query(request, question, _table, caller)


def _table(context: Context, question: Intervals, caller: Caller) -> ShownTable:
    return views.table_of(subject_of(_center(context, question, caller)), question)


@router.get("/centiles", response_model=views.Centiles, openapi_extra={"parameters": queries.parameters(Intervals)})
async def centiles(caller: Exporter, request: Request) -> Response:
    """A panel along its smooth age, with the lines of its table."""
    question = queries.parsed(Intervals, request.query_params)
    return await pools_of(request).questions.answer_query(request, question, _centiles, caller)


def _centiles(context: Context, question: Intervals, caller: Caller) -> views.Centiles:
    return views.centiles_of(subject_of(_center(context, question, caller)), question)


@router.get("/curves", response_model=Drawing)
async def curves(caller: Exporter, view: Annotated[views.View, Query()], request: Request) -> Response:
    """A center, or one cell of a panel, as lines to draw."""
    return await pools_of(request).questions.answer_query(request, view, _curves, caller)


def _curves(context: Context, view: views.View, caller: Caller) -> Drawing:
    return views.drawn_alone("source", subject_of(_center(context, view, caller)), view)


def _center(context: Context, which: WhichDocument, caller: Caller) -> Center | Panel:
    return any_center(context.source.export(caller, which.name, which.version))
