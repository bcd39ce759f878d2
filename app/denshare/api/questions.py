"""The routes that put questions to a target's model."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from denshare.api.context import Context, Shared
from denshare.api.gate import Allowed
from denshare.api.parsing import Body, NoQuery, Rows, WhichDocument, at_most
from denshare.api.workers import Pool
from denshare.errors import InvalidInput
from denshare.limits import MAX_BATCH_POINTS
from denshare.service.target import StoredModel
from denshare.transfer.inputs import as_rows

router = APIRouter(tags=["questions"], dependencies=[Depends(Allowed("query"))])


class PointsInQuery(WhichDocument):
    x: list[str] = Field(description="Repeat it for more points. Commas separate one point's coordinates.")

    def points(self) -> list[list[float]]:
        points = []
        for number, text in enumerate(self.x, start=1):
            try:
                points.append([float(coordinate) for coordinate in text.split(",")])
            except ValueError:
                raise InvalidInput(f"x: row {number} is not a number, or numbers between commas") from None
        return points


class PointsInBody(Body, WhichDocument):
    x: Annotated[Rows, at_most(MAX_BATCH_POINTS)] = Field(description="A list of numbers (one column), or of rows.")


class DensityAnswer(BaseModel):
    name: str
    version: int
    x: list[float] | list[list[float]]
    density: list[float]
    log_density: list[float | None] = Field(description="Null where the density is truly zero.")


@router.get("/density")
def density(query: Annotated[PointsInQuery, Query()], shared: Shared) -> DensityAnswer:
    """The model's density at a few points."""
    return _density(shared.target.find(query.name, query.version), query.points())


@router.post("/density", response_model=DensityAnswer, openapi_extra=PointsInBody.documented())
async def density_of_batch(_: NoQuery, request: Request, pool: Pool) -> Response:
    """The model's density at many points."""
    return await pool.questions.answer(request, _density_of_batch)


def _density_of_batch(context: Context, body: bytes) -> DensityAnswer:
    request = PointsInBody.parsed(body)
    return _density(context.target.find(request.name, request.version), request.x)


def _density(stored: StoredModel, x: list[Any]) -> DensityAnswer:
    points = as_rows(x)
    # A flat list stays flat, since the model may read it as one point of several columns.
    logs = stored.model.logpdf(points if isinstance(x[0], list) else points[:, 0])
    points = points.reshape(len(logs), -1)
    return DensityAnswer(
        name=stored.entry.name,
        version=stored.entry.version,
        x=(points[:, 0] if points.shape[1] == 1 else points).tolist(),
        density=np.exp(logs).tolist(),
        log_density=logs.tolist(),  # pydantic writes -inf as null
    )
