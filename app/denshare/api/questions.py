"""The routes that put questions to a target's model."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from denshare.api.context import Shared
from denshare.api.parsing import Body, JsonBytes, Rows, WhichDocument, refuse_query
from denshare.errors import InvalidInput
from denshare.service.target import StoredModel
from denshare.transfer.inputs import as_rows

router = APIRouter(tags=["questions"])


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
    x: Rows = Field(description="A list of numbers (one column), or of rows.")


class DensityAnswer(BaseModel):
    name: str
    version: int
    x: list[float] | list[list[float]]
    density: list[float]
    log_density: list[float | None] = Field(description="Null where the density is truly zero.")


@router.get("/density", response_model=DensityAnswer)
async def density(query: Annotated[PointsInQuery, Query()], shared: Shared) -> Response:
    """The model's density at a few points."""
    return await shared.questions.run(lambda: _density(shared.target.find(query.name, query.version), query.points()))


@router.post(
    "/density",
    response_model=DensityAnswer,
    dependencies=[Depends(refuse_query)],
    openapi_extra=PointsInBody.documented(),
)
async def density_of_batch(body: JsonBytes, shared: Shared) -> Response:
    """The model's density at many points."""

    def work() -> Response:
        request = PointsInBody.parsed(body)
        return _density(shared.target.find(request.name, request.version), request.x)

    return await shared.questions.run(work)


def _density(stored: StoredModel, x: list[Any]) -> Response:
    """Serialises too, which for a large batch is as much work as the rest."""
    points = as_rows(x)
    # A flat list stays flat, since the model may read it as one point of several columns.
    logs = stored.model.logpdf(points if isinstance(x[0], list) else points[:, 0])
    points = points.reshape(len(logs), -1)
    answer = DensityAnswer(
        name=stored.entry.name,
        version=stored.entry.version,
        x=(points[:, 0] if points.shape[1] == 1 else points).tolist(),
        density=np.exp(logs).tolist(),
        log_density=logs.tolist(),  # pydantic writes -inf as null
    )
    return Response(answer.model_dump_json(), media_type="application/json")
