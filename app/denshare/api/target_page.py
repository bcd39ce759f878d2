"""What the page asks of a target beyond the other routes. None of these stores anything but an audit entry."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from denshare.api import bodies, examples, queries, views
from denshare.api.context import Context, Shared
from denshare.api.gate import Admin, Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import NO_QUERY, PageOfNames
from denshare.api.questions import MEDIA_TYPES
from denshare.formats.answers import IntervalTable, Scores
from denshare.formats.document import Label
from denshare.formats.options import Names, Rows
from denshare.formats.panel import all_columns
from denshare.formats.records import CenterSummary, Dated, ModelAnswer, VersionsAnswer
from denshare.formats.requests import AdaptRequest, CenterChoice, WhichDocument
from denshare.intake import as_points, told_of
from denshare.present import facts, flagged, results
from denshare.present.curves import Drawing, draw, draw_projection
from denshare.present.export import as_sheet
from denshare.present.lines import differences
from denshare.service.access import Caller
from denshare.service.catalogue import Catalogue
from denshare.store import audit
from denshare.store.documents import MODELS
from denshare.tables import Table
from denshare.target.model import Model
from denshare.target.models import subject_of
from denshare.target.questions import Intervals, Score

router = APIRouter(prefix="/target", tags=["page"])
Adapter = Annotated[Caller, Depends(Allowed("adapt"))]
_TO_QUERY = Depends(Allowed("query"))
_SHEETS: dict[str, Any] = {MEDIA_TYPES["xlsx"]: {}, MEDIA_TYPES["csv"]: {}}


class ModelView(views.View, AdaptRequest):
    """It may repeat the adaptation's request."""

    column: Names = Field(description="One for a curve, two for contours, or more for a projection.")  # type: ignore[assignment]
    x: Rows = Field(default=None, repr=False, description="Rows to mark in a projection.")


class Sheet(Intervals):
    format: Literal["xlsx", "csv"] = "xlsx"


class Flags(Score):
    whose: Label | None = Field(default=None, description="The heading of the ids to list beside the flags.")


class Sources(BaseModel):
    sources: list[str] = Field(description="The names that the operator gave with `--source`.")


class Preview(CenterSummary):
    facts: list[facts.Fact]
    free_name: str = Field(description="A name for its model that no model has.")


class ModelOverview(ModelAnswer):
    versions: list[Dated]
    is_smooth: bool
    is_merged: bool = Field(description="Whether merged lines have been verified or approved.")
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
    standing = shared.target.standing.of_model(*shared.target.find(model.name, model.version))
    return ModelOverview(
        **dict(model),
        versions=Catalogue(shared.database, MODELS).versions(which.name),
        is_smooth=bool(model.groups and model.groups.smooth),
        is_merged=results.has_merged_lines(standing),
        facts=list(facts.of_model(model)),
        shown_differences=differences(model, "Test"),
    )


def _of_intervals(kind: type[Intervals] = Intervals) -> dict[str, Any]:
    return {"dependencies": [_TO_QUERY], "openapi_extra": {"parameters": queries.parameters(kind)}}


@router.get("/table", response_model=results.ShownTable, **_of_intervals())
async def table(request: Request) -> Response:
    """The answer of `GET /intervals`, as people are shown it."""
    question = queries.parsed(Intervals, request.query_params)
    return await pools_of(request).questions.answer_query(request, question, _table)


def _table(context: Context, question: Intervals) -> results.ShownTable:
    return results.of_limits(_intervals(context, question))


@router.get("/sheet", response_class=Response, responses={200: {"content": _SHEETS}}, **_of_intervals(Sheet))
async def sheet(request: Request) -> Response:
    """The same as a file, with headings in words."""
    return await pools_of(request).questions.answer_query(request, queries.parsed(Sheet, request.query_params), _sheet)


def _sheet(context: Context, question: Sheet) -> Response:
    content = as_sheet(_intervals(context, question), question.format)
    return Response(content, headers={"Content-Type": MEDIA_TYPES[question.format]})


def _intervals(context: Context, question: Intervals) -> IntervalTable:
    table = context.target.ask(question)
    assert isinstance(table, IntervalTable)
    return table


@router.get("/centiles", response_model=views.Centiles, **_of_intervals())
async def centiles(request: Request) -> Response:
    """A model along its smooth age, with the lines of its table."""
    question = queries.parsed(Intervals, request.query_params)
    return await pools_of(request).questions.answer_query(request, question, _centiles)


def _centiles(context: Context, question: Intervals) -> views.Centiles:
    return views.centiles_of(subject_of(context.target.find(question.name, question.version)[1]), question)


@router.post(
    "/flags",
    dependencies=[_TO_QUERY],
    response_model=flagged.Flagged,
    openapi_extra=bodies.documented(Flags, examples.POINTS, examples.TARGET_FILE),
)
async def flags(request: Request) -> Response:
    """The answer of `POST /score`, as people are shown it."""
    return await pools_of(request).questions.answer(request, Flags, _flags)


def _flags(context: Context, question: Flags) -> flagged.Flagged:
    entry, model, subject = context.target.asked(question)
    at_rows, rows = question.at_rows(model.report)
    scores = (at_rows if isinstance(question.x, Table) else question).put_to(subject, entry.name, entry.version)
    assert isinstance(scores, Scores)
    ids = (question.x, question.whose) if question.whose and isinstance(question.x, Table) else None
    shown = flagged.listed(scores, subject, rows, question.given, ids)
    return told_of(flagged.Flagged(headline=flagged.headline_of(scores), shown=shown), rows)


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
