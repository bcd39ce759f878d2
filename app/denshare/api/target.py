"""The target's routes that make and describe models."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from denshare.api.context import Shared
from denshare.api.parsing import Body, JsonBytes, Numbers, Rows, WhichVersion, refuse_query
from denshare.service.origins import CenterChoice, Provenance
from denshare.service.target import StoredModel
from denshare.transfer.options import Label, TargetOptions
from denshare.transfer.report import Report

router = APIRouter(prefix="/target", tags=["target"])


class AdaptRequest(Body, CenterChoice, TargetOptions):
    x: Rows = Field(description="A list of numbers (one column), or of rows.")
    y: Numbers | None = Field(None, description="The density at each row of `x`, for the paper's pairs.")
    name: Label = "default"


class ModelAnswer(Report):
    """A model's report and provenance. Its terms hold the target's rows, so they are left out."""

    name: str
    version: int
    created_at: datetime
    provenance: Provenance

    @classmethod
    def of(cls, stored: StoredModel) -> Self:
        entry = stored.entry
        return cls(
            **dict(stored.model.report),
            name=entry.name,
            version=entry.version,
            created_at=entry.created_at,
            provenance=Provenance(**entry.provenance),
        )


@router.post("/adapt", status_code=201, dependencies=[Depends(refuse_query)], openapi_extra=AdaptRequest.documented())
async def adapt(body: JsonBytes, shared: Shared) -> ModelAnswer:
    """Adapts a center to the target's rows or pairs, and stores the model."""

    def work() -> StoredModel:
        request = AdaptRequest.parsed(body)
        return shared.target.adapt(request.name, choice=request, x=request.x, y=request.y, options=request)

    return ModelAnswer.of(await shared.fits.run(work))


@router.get("/models/{name:path}")
def describe(name: Label, which: Annotated[WhichVersion, Query()], shared: Shared) -> ModelAnswer:
    """What the adaptation reported, and which center it used."""
    return ModelAnswer.of(shared.target.find(name, which.version))
