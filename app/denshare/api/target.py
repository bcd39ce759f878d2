"""The target's routes that make, list, describe, watch and remove models."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from denshare.api import bodies, examples
from denshare.api.context import Context, Shared
from denshare.api.gate import Admin, Allowed
from denshare.api.pools import pools_of
from denshare.api.queries import PageOfNames, WhichVersion, WhichVersions
from denshare.formats.answers import DriftAnswer
from denshare.formats.document import Label
from denshare.formats.records import Deleted, ModelAnswer, ModelsAnswer
from denshare.formats.requests import AdaptRequest, ObserveRequest, WhichDocument
from denshare.service.access import Caller

router = APIRouter(prefix="/target", tags=["target"])


@router.post(
    "/adapt",
    status_code=201,
    response_model=ModelAnswer,
    openapi_extra=bodies.documented(AdaptRequest, examples.ADAPTATION, examples.TARGET_FILE),
)
async def adapt(caller: Annotated[Caller, Depends(Allowed("adapt"))], request: Request) -> Response:
    """Adapts a center to the target's rows or pairs, in JSON or in a file, and stores the model."""
    return await pools_of(request).fits.answer(request, AdaptRequest, _adapt, caller, status=201)


def _adapt(context: Context, request: AdaptRequest, caller: Caller) -> ModelAnswer:
    return context.target.adapt(caller, request)


@router.get("/models", dependencies=[Depends(Allowed("query"))])
def models(page: Annotated[PageOfNames, Query()], shared: Shared) -> ModelsAnswer:
    """The stored models, by name."""
    return ModelsAnswer(models=shared.target.models(page.after or "", page.limit))


@router.get("/models/{name:path}", dependencies=[Depends(Allowed("query"))])
def describe(
    name: Label,
    which: Annotated[WhichVersion, Query()],
    shared: Shared,
) -> ModelAnswer:
    """What the adaptation reported, and which center it used."""
    return shared.target.describe(name, which.version)


class Removal(WhichVersions):
    force: bool = Field(default=False, description="Even if it was approved.")


@router.delete("/models/{name:path}")
def remove(caller: Admin, name: Label, which: Annotated[Removal, Query()], shared: Shared) -> Deleted:
    """Removes a model, and with it the target's rows that it held."""
    return shared.target.remove(caller, name, which.version, force=which.force)


@router.post(
    "/observe",
    dependencies=[Depends(Allowed("adapt"))],
    response_model=DriftAnswer,
    openapi_extra=bodies.documented(ObserveRequest, examples.NEW_ROWS, examples.TARGET_FILE),
)
async def observe(request: Request) -> Response:
    """Shows a model's drift monitor new rows, oldest first, in JSON or in a file. The model does not change."""
    return await pools_of(request).questions.answer(request, ObserveRequest, _observe)


def _observe(context: Context, request: ObserveRequest) -> DriftAnswer:
    return context.target.drift.observe(request)


@router.get("/drift", dependencies=[Depends(Allowed("query"))])
def drift(which: Annotated[WhichDocument, Query()], shared: Shared) -> DriftAnswer:
    """Whether the observed rows have moved away from the model, so that it is time to adapt again."""
    return shared.target.drift.status(which.name, which.version)
