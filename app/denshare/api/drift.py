"""The target's routes that watch for drift."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from denshare.api import examples
from denshare.api.arrays import TargetRows
from denshare.api.context import Context, Shared
from denshare.api.files import FileQuery, Skipping, holds_json
from denshare.api.gate import Allowed
from denshare.api.parsing import Body, WhichDocument
from denshare.api.workers import Pool
from denshare.formats.options import Columns
from denshare.target.drift import DriftAnswer

router = APIRouter(prefix="/target", tags=["target"])


class ObserveRequest(Body, WhichDocument):
    x: TargetRows = Field(description="A list of numbers (one column), or of rows. Oldest first.")
    columns: Columns | None = Field(None, description="The model's columns, in the order in which `x` has them.")


class ObserveQuery(FileQuery, WhichDocument):
    columns: Columns | None = None


class FileDriftAnswer(Skipping, DriftAnswer):
    pass


@router.post(
    "/observe",
    dependencies=[Depends(Allowed("adapt"))],
    response_model=DriftAnswer | FileDriftAnswer,
    openapi_extra=ObserveQuery.documented(examples.TARGET_FILE, beside=ObserveRequest.documented(examples.NEW_ROWS)),
)
async def observe(request: Request, pool: Pool) -> Response:
    """Shows a model's drift monitor new rows, in JSON or in a file. The model does not change."""
    if holds_json(request):
        return await pool.questions.answer(request, _observe)
    return await pool.questions.answer_file(request, _observe_file, ObserveQuery.parsed(request.query_params))


@router.get("/drift", dependencies=[Depends(Allowed("query"))])
def drift(which: Annotated[WhichDocument, Query()], shared: Shared) -> DriftAnswer:
    """Whether the observed rows have moved away from the model, so that it is time to adapt again."""
    return shared.target.drift.status(which.name, which.version)


def _observe(context: Context, body: bytes) -> DriftAnswer:
    request = ObserveRequest.parsed(body)
    return context.target.drift.observe(request.name, request.version, request.x, request.columns)


def _observe_file(context: Context, body: bytes, query: ObserveQuery) -> DriftAnswer:
    answer, skipped = context.target.drift.observe_table(query.name, query.version, query.table(body), query.columns)
    return FileDriftAnswer(**dict(answer), skipped_rows=skipped)
