"""What the web page asks beyond the other routes. None of these spends or stores anything but an audit entry."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import AfterValidator, BaseModel, Field

from denshare.api import examples
from denshare.api.arrays import Numbers, TargetRows
from denshare.api.context import Context, Shared
from denshare.api.gate import Allowed
from denshare.api.parsing import Body, NoQuery, WhichDocument
from denshare.api.workers import Pool
from denshare.density import Density
from denshare.errors import Conflict
from denshare.formats.center import Center, Privacy
from denshare.formats.options import Document, Label, Metadata, TargetOptions
from denshare.limits import MAX_COLUMNS
from denshare.present.curves import Drawing, draw_center, draw_comparison, draw_projection
from denshare.service.access import Caller
from denshare.service.origins import CenterChoice
from denshare.service.quote import Quote, quote
from denshare.target.adaptation import adapt_with, posed

source_router = APIRouter(prefix="/source", tags=["page"])
target_router = APIRouter(prefix="/target", tags=["page"])
Adapter = Annotated[Caller, Depends(Allowed("adapt"))]

_EXAMPLE: dict[str, Any] = {**examples.ADAPTATION, "column": examples.FIT["columns"]}


def _different(names: list[str]) -> list[str]:
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError("name each column once")
    return names


Shown = Annotated[list[Label], AfterValidator(_different)]


class WhichView(WhichDocument):
    column: Shown = Field(
        min_length=1,
        max_length=2,
        description="One column for a curve, or two for contours.",
        json_schema_extra={"example": _EXAMPLE["column"]},
    )


class PlannedFit(Document):
    dataset: Label = "default"
    epsilon: float = Field(1.0, ge=0.01, le=20)


class CenterRequest(Body, CenterChoice):
    pass


class ComparisonRequest(Body, WhichDocument, CenterChoice, TargetOptions):
    column: Shown = Field(
        min_length=1,
        max_length=MAX_COLUMNS,
        description="One column for a curve, two for contours, or more for a projection of the center and the model.",
    )
    x: TargetRows = Field(description="As the model was adapted to.")
    y: Numbers | None = None


class Sources(BaseModel):
    sources: list[str] = Field(description="The names that the operator gave with `--source`.")


class CenterSummary(BaseModel):
    name: str
    version: int
    columns: list[str]
    privacy: Privacy
    metadata: Metadata


@source_router.get("/cost", dependencies=[Depends(Allowed("fit"))])
def cost(planned: Annotated[PlannedFit, Query()], shared: Shared) -> Quote:
    """What a dataset would have spent after one more fit."""
    return quote(shared.source, planned.dataset, planned.epsilon)


@source_router.get("/curves", response_model=Drawing)
async def center_curves(
    caller: Annotated[Caller, Depends(Allowed("export"))],
    view: Annotated[WhichView, Query()],
    request: Request,
    pool: Pool,
) -> Response:
    """A center as lines to draw."""
    return await pool.questions.answer_query(request, _center_curves, caller, view)


def _center_curves(context: Context, caller: Caller, view: WhichView) -> Drawing:
    return draw_center(Center.from_json(context.source.export(caller, view.name, view.version)), view.column)


@target_router.get("/sources", dependencies=[Depends(Allowed("adapt"))])
async def sources(_: NoQuery, shared: Shared) -> Sources:
    """The sources that a center can be fetched from."""
    return Sources(sources=list(shared.target.origins.sources))


@target_router.post(
    "/preview", response_model=CenterSummary, openapi_extra=CenterRequest.documented({"source_name": "default"})
)
async def preview(caller: Adapter, request: Request, pool: Pool) -> Response:
    """Checks or fetches a center as `POST /target/adapt` would, and says what it is of."""
    return await pool.questions.answer(request, _preview, caller)


def _preview(context: Context, body: bytes, caller: Caller) -> CenterSummary:
    center, _ = context.target.origins.obtain(caller, CenterRequest.parsed(body))
    return CenterSummary.model_validate(center, from_attributes=True)


@target_router.post("/curves", response_model=Drawing, openapi_extra=ComparisonRequest.documented(_EXAMPLE))
async def model_curves(caller: Adapter, request: Request, pool: Pool) -> Response:
    """A model, its center and its data alone as lines to draw. Repeat the body that made it, with `column`."""
    return await pool.fits.answer(request, _model_curves, caller)


def _model_curves(context: Context, body: bytes, caller: Caller) -> Drawing:
    caller.require("query", "drawing a model")
    request = ComparisonRequest.parsed(body)
    adapted = context.target.find(request.name, request.version).model
    center, _ = context.target.origins.obtain(caller, request)
    problem, _, columns = posed(center, request.x, request.y, request)
    if (center.id, columns) != (adapted.report.center_id, adapted.columns):
        raise Conflict("that model was made from another center or other columns; repeat the request that made it")
    source = Density((problem.center,), adapted.density.box)
    if len(request.column) > 2:
        return draw_projection(source, adapted, request.column, problem.x)
    alone = adapt_with(center, request.x, request.y, request.model_copy(update={"mu": 0.0}))
    return draw_comparison(source, alone, adapted, request.column)
