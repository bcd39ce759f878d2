"""What the page asks of a target beyond the other routes. None of these stores anything but an audit entry."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from denshare.api import bodies, examples, queries, views
from denshare.api.context import Context, Shared
from denshare.api.gate import Admin, Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import NO_QUERY, PageOfNames
from denshare.formats.answers import IntervalTable, Scores
from denshare.formats.options import Names, Rows
from denshare.formats.panel import all_columns
from denshare.formats.records import CenterSummary, Dated, ModelAnswer, VersionsAnswer
from denshare.formats.requests import AdaptRequest, CenterChoice, WhichDocument
from denshare.intake import as_points
from denshare.present import facts, results
from denshare.present.curves import Drawing, draw, draw_projection
from denshare.present.lines import differences
from denshare.service.access import Caller
from denshare.service.catalogue import Catalogue
from denshare.store import audit
from denshare.store.documents import MODELS
from denshare.target.model import Model
from denshare.target.models import subject_of
from denshare.target.questions import Intervals, Score

router = APIRouter(prefix="/target", tags=["page"])
Adapter = Annotated[Caller, Depends(Allowed("adapt"))]
_TO_QUERY = Depends(Allowed("query"))


class ModelView(views.View, AdaptRequest):
    """It may repeat the adaptation's request."""

    column: Names = Field(description="One for a curve, two for contours, or more for a projection.")  # type: ignore[assignment]
    x: Rows = Field(default=None, repr=False, description="Rows to mark in a projection.")


class Sources(BaseModel):
    sources: list[str] = Field(description="The names that the operator gave with `--source`.")


class Preview(CenterSummary):
    facts: list[facts.Fact]
    free_name: str = Field(description="A name for its model that no model has.")


class ModelOverview(ModelAnswer):
    versions: list[Dated]
    named_groups: list[views.NamedGroup]
    facts: list[facts.Fact]
    shown_differences: list[list[str]]


@router.get("/sources", dependencies=[Depends(Allowed("adapt")), NO_QUERY])
async def sources(shared: Shared) -> Sources:
    """The sources that a center can be fetched from."""
    return Sources(sources=list(shared.target.origins.sources))


@router.post(
    "/preview", response_model=Preview, openapi_extra=bodies.documented(CenterChoice, {"source_name": examples.NAME})
)
async def preview(caller: Adapter, request: Request) -> Response:
    """Checks or fetches a center as `POST /target/adapt` would, and says what it is of."""
    return await pools_of(request).questions.answer(request, CenterChoice, _preview, caller)


def _preview(context: Context, choice: CenterChoice, caller: Caller) -> Preview:
    center, *_ = centers = context.target.origins.obtain(caller, choice)[0]
    return Preview(
        **dict(CenterSummary.model_validate(center).model_copy(update={"columns": all_columns(centers)})),
        facts=list(facts.of_center(center)),
        free_name=Catalogue(context.database, MODELS).proposed_name(center.columns),
    )


@router.get("/versions", dependencies=[_TO_QUERY])
def versions(page: Annotated[PageOfNames, Query()], shared: Shared) -> VersionsAnswer:
    """The stored models, each with all of its versions."""
    return VersionsAnswer(documents=Catalogue(shared.database, MODELS).listed(page.after or "", page.limit))


@router.get("/overview", dependencies=[_TO_QUERY])
def overview(which: Annotated[WhichDocument, Query()], shared: Shared) -> ModelOverview:
    """What an adaptation reported, with the same in plain words."""
    model = shared.target.describe(which.name, which.version)
    return ModelOverview(
        **dict(model),
        versions=Catalogue(shared.database, MODELS).versions(which.name),
        named_groups=views.named(model.groups),
        facts=list(facts.of_model(model)),
        shown_differences=differences(model, "Test"),
    )


@router.get(
    "/table",
    dependencies=[_TO_QUERY],
    response_model=results.ShownTable,
    openapi_extra={"parameters": queries.parameters(Intervals)},
)
async def table(request: Request) -> Response:
    """The answer of `GET /intervals`, as people are shown it."""
    question = queries.parsed(Intervals, request.query_params)
    return await pools_of(request).questions.answer_query(request, question, _table)


def _table(context: Context, question: Intervals) -> results.ShownTable:
    table = context.target.ask(question)
    assert isinstance(table, IntervalTable)
    return results.of_limits(table)


@router.post(
    "/flags",
    dependencies=[_TO_QUERY],
    response_model=results.Flagged,
    openapi_extra=bodies.documented(Score, examples.POINTS, examples.TARGET_FILE),
)
async def flags(request: Request) -> Response:
    """The answer of `POST /score`, as people are shown it."""
    return await pools_of(request).questions.answer(request, Score, _flags)


def _flags(context: Context, question: Score) -> results.Flagged:
    scores = context.target.ask(question)
    assert isinstance(scores, Scores)
    return results.of_flags(scores).model_copy(update={"reading": scores.reading})


@router.post(
    "/curves",
    response_model=Drawing,
    openapi_extra=bodies.documented(ModelView, {"column": examples.FIT["columns"]}),
)
async def curves(caller: Annotated[Caller, _TO_QUERY], request: Request) -> Response:
    """A model as lines to draw. Whoever may adapt also gets its center and its data alone, except in a panel."""
    return await pools_of(request).questions.answer(request, ModelView, _curves, caller)


def _curves(context: Context, view: ModelView, caller: Caller) -> Drawing:
    _, model = context.target.find(view.name, view.version)
    if view.group or not isinstance(model, Model) or not caller.may("adapt"):
        return views.drawn_alone("adapted", subject_of(model), view)
    if len(view.column) <= 2:
        return draw(
            {"source": model.source, "alone": model.alone, "adapted": model.density}, model.columns, view.column
        )
    rows = None if view.x is None else as_points(view.x, model.columns, view.columns)
    return draw_projection({"source": model.source, "adapted": model.density}, model.columns, view.column, rows)


@router.get("/file", response_class=Response, responses={200: {"content": {"application/json": {}}}})
def file(caller: Admin, which: Annotated[WhichDocument, Query()], shared: Shared) -> Response:
    """A model as `denshare adapt -o` saves it. It holds the target's rows."""
    entry, model = shared.target.find(which.name, which.version)
    with shared.database.writing() as connection:
        audit.record(connection, caller.actor, "export_model", name=entry.name, version=entry.version)
    return Response(model.as_file(), media_type="application/json")
