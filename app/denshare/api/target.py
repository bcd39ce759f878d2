"""The target's routes that make, list, describe and remove models."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import Field

from denshare.api import examples
from denshare.api.arrays import Numbers, TargetRows
from denshare.api.context import Context, Shared
from denshare.api.files import FileQuery, Skipping, holds_json
from denshare.api.gate import Admin, Allowed
from denshare.api.parsing import Body, PageOfNames, WhichVersion, WhichVersions
from denshare.api.workers import Pool
from denshare.formats.options import Label, TargetOptions
from denshare.formats.records import Deleted, Listed, ModelAnswer, ModelsAnswer
from denshare.service.access import Caller
from denshare.service.origins import CenterChoice
from denshare.service.reporting import model_answer

router = APIRouter(prefix="/target", tags=["target"])


class AdaptRequest(Body, CenterChoice, TargetOptions):
    x: TargetRows = Field(description="A list of numbers (one column), or of rows.")
    y: Numbers | None = Field(None, description="The density at each row of `x`, for the paper's pairs.")
    name: Label = "default"


class AdaptQuery(FileQuery, CenterChoice, TargetOptions):
    y: Label | None = Field(None, description="The column of densities, for the paper's pairs.")
    name: Label = "default"


class FileModelAnswer(Skipping, ModelAnswer):
    pass


@router.post(
    "/adapt",
    status_code=201,
    response_model=ModelAnswer | FileModelAnswer,
    openapi_extra=AdaptQuery.documented(examples.TARGET_FILE, beside=AdaptRequest.documented(examples.ADAPTATION)),
)
async def adapt(caller: Annotated[Caller, Depends(Allowed("adapt"))], request: Request, pool: Pool) -> Response:
    """Adapts a center to the target's rows or pairs, in JSON or in a file, and stores the model."""
    if holds_json(request):
        return await pool.fits.answer(request, _adapt, caller, status=201)
    return await pool.fits.answer_file(
        request, _adapt_file, AdaptQuery.parsed(request.query_params), caller, status=201
    )


def _adapt(context: Context, body: bytes, caller: Caller) -> ModelAnswer:
    request = AdaptRequest.parsed(body)
    stored = context.target.adapt(caller, request.name, choice=request, x=request.x, y=request.y, options=request)
    return model_answer(stored)


def _adapt_file(context: Context, body: bytes, query: AdaptQuery, caller: Caller) -> ModelAnswer:
    table = query.table(body)
    stored, skipped = context.target.adapt_table(
        caller, query.name, choice=query, table=table, y=query.y, options=query
    )
    return FileModelAnswer(**dict(model_answer(stored)), skipped_rows=skipped)


@router.get("/models", dependencies=[Depends(Allowed("query"))])
def models(page: Annotated[PageOfNames, Query()], shared: Shared) -> ModelsAnswer:
    """The stored models, by name."""
    entries = shared.target.models(page.after or "", page.limit)
    return ModelsAnswer(models=[Listed.model_validate(entry) for entry in entries])


@router.get("/models/{name:path}", dependencies=[Depends(Allowed("query"))])
def describe(
    name: Annotated[Label, Path(openapi_examples={"default": {"value": "default"}})],
    which: Annotated[WhichVersion, Query()],
    shared: Shared,
) -> ModelAnswer:
    """What the adaptation reported, and which center it used."""
    return model_answer(shared.target.find(name, which.version))


@router.delete("/models/{name:path}")
def remove(caller: Admin, name: Label, which: Annotated[WhichVersions, Query()], shared: Shared) -> Deleted:
    """Removes a model, and with it the target's rows that it held."""
    return Deleted(name=name, versions=shared.target.remove(caller, name, which.version))
