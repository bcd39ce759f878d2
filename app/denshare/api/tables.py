"""The routes that show how a file is read. They keep nothing of it."""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from denshare.api import examples
from denshare.api.context import Context
from denshare.api.files import FileQuery, Skipping
from denshare.api.gate import Allowed
from denshare.api.workers import Pool
from denshare.data.arrays import as_rows
from denshare.errors import Forbidden
from denshare.formats.options import Columns
from denshare.limits import MAX_FIT_BYTES, MAX_TARGET_ROWS
from denshare.service.access import Caller
from denshare.service.files import source_selection


class _SendsRows(Allowed):
    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller: Caller = request.state.caller
        if not (caller.may("fit") or caller.may("adapt") or caller.may("query")):
            raise Forbidden("scope_for_files")
        return caller


router = APIRouter(prefix="/tables", tags=["files"], dependencies=[Depends(_SendsRows("query"))])


class RowsQuery(FileQuery):
    columns: Columns | None = None


class Column(BaseModel):
    name: str
    numeric: bool = Field(description="It looks like a measurement: mostly numbers, and not ids.")


class ColumnsAnswer(BaseModel):
    columns: list[Column]
    rows: int


class RowsAnswer(Skipping):
    columns: list[str]
    x: list[list[float]]


@router.post("/columns", response_model=ColumnsAnswer, openapi_extra=FileQuery.documented(examples.TARGET_FILE))
async def columns(request: Request, pool: Pool) -> Response:
    """A file's columns, and how many rows it has."""
    query = FileQuery.parsed(request.query_params)
    return await pool.questions.answer_file(request, _columns, query, max_bytes=MAX_FIT_BYTES)


def _columns(_: Context, body: bytes, query: FileQuery) -> ColumnsAnswer:
    table = query.table(body)
    found = [Column(name=name, numeric=name in table.numeric_names) for name in table.names]
    return ColumnsAnswer(columns=found, rows=len(table))


@router.post("/rows", response_model=RowsAnswer, openapi_extra=RowsQuery.documented(examples.TARGET_FILE))
async def rows(request: Request, pool: Pool) -> Response:
    """The numbers in a file's columns, as the `x` of a JSON body."""
    return await pool.questions.answer_file(request, _rows, RowsQuery.parsed(request.query_params))


def _rows(_: Context, body: bytes, query: RowsQuery) -> RowsAnswer:
    file = source_selection(query.table(body), query.columns, person=None, y=None).at_most(MAX_TARGET_ROWS)
    with file.naming_file_rows():
        return RowsAnswer(columns=file.columns, x=as_rows(file.x).tolist(), skipped_rows=file.skipped)
