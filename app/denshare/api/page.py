"""What the web page asks beyond the other routes. None of these spends or stores anything but an audit entry."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from denshare.api import bodies, examples
from denshare.api.context import Context, Shared
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import NO_QUERY
from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Typed
from denshare.formats.options import Names, Rows
from denshare.formats.panel import Panel, any_center
from denshare.formats.records import CenterSummary, Quote
from denshare.formats.requests import AdaptRequest, CenterChoice, Dataset, WhichDocument
from denshare.intake import as_points
from denshare.present.curves import Drawing, draw, draw_projection
from denshare.service.access import Caller
from denshare.target.model import Model

source_router = APIRouter(prefix="/source", tags=["page"])
target_router = APIRouter(prefix="/target", tags=["page"])
Adapter = Annotated[Caller, Depends(Allowed("adapt"))]

_SHOWN = examples.FIT["columns"]


class CenterView(WhichDocument):
    column: Annotated[list[Label], Typed("NAME", list)] = Field(
        min_length=1,
        max_length=2,
        description="One column for a curve, or two for contours.",
        json_schema_extra={"example": _SHOWN},
    )


class ModelView(WhichDocument, AdaptRequest):
    """It may repeat the adaptation's request."""

    column: Names = Field(description="One column for a curve, two for contours, or more for a projection.")
    x: Rows = Field(default=None, repr=False, description="Rows to mark in a projection.")


class PlannedFit(Document):
    dataset: Dataset = "default"
    epsilon: float = Field(default=1.0, ge=0.01, le=20)


class Sources(BaseModel):
    sources: list[str] = Field(description="The names that the operator gave with `--source`.")


@source_router.get("/cost", dependencies=[Depends(Allowed("fit"))])
def cost(planned: Annotated[PlannedFit, Query()], shared: Shared) -> Quote:
    """What a dataset would have spent after one more fit."""
    return shared.source.quote(planned.dataset, planned.epsilon)


@source_router.get("/curves", response_model=Drawing)
async def center_curves(
    caller: Annotated[Caller, Depends(Allowed("export"))], view: Annotated[CenterView, Query()], request: Request
) -> Response:
    """A center as lines to draw."""
    return await pools_of(request).questions.answer_query(request, view, _center_curves, caller)


def _center_curves(context: Context, view: CenterView, caller: Caller) -> Drawing:
    center = any_center(context.source.export(caller, view.name, view.version))
    if isinstance(center, Panel):
        raise InvalidInput("no_curves_for_panels")
    return draw({"source": center.density}, center.columns, view.column)


@target_router.get("/sources", dependencies=[Depends(Allowed("adapt")), NO_QUERY])
async def sources(shared: Shared) -> Sources:
    """The sources that a center can be fetched from."""
    return Sources(sources=list(shared.target.origins.sources))


@target_router.post(
    "/preview", response_model=CenterSummary, openapi_extra=bodies.documented(CenterChoice, {"source_name": "default"})
)
async def preview(caller: Adapter, request: Request) -> Response:
    """Checks or fetches a center as `POST /target/adapt` would, and says what it is of."""
    return await pools_of(request).questions.answer(request, CenterChoice, _preview, caller)


def _preview(context: Context, choice: CenterChoice, caller: Caller) -> CenterSummary:
    return CenterSummary.model_validate(context.target.origins.obtain(caller, choice)[0][0])


@target_router.post("/curves", response_model=Drawing, openapi_extra=bodies.documented(ModelView, {"column": _SHOWN}))
async def model_curves(caller: Adapter, request: Request) -> Response:
    """A model, its center and its data alone as lines to draw."""
    return await pools_of(request).questions.answer(request, ModelView, _model_curves, caller)


def _model_curves(context: Context, view: ModelView, caller: Caller) -> Drawing:
    caller.require("query", "scope_needed")
    _, model = context.target.find(view.name, view.version)
    if not isinstance(model, Model):
        raise InvalidInput("no_curves_for_panels")
    if len(view.column) <= 2:
        return draw(
            {"source": model.source, "alone": model.alone, "adapted": model.density}, model.columns, view.column
        )
    rows = None if view.x is None else as_points(view.x, model.columns, view.columns)
    return draw_projection({"source": model.source, "adapted": model.density}, model.columns, view.column, rows)
