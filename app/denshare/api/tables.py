"""The routes that show how a file is read. They keep nothing of it."""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from denshare.api import bodies, examples
from denshare.api.context import Context
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.errors import InvalidInput
from denshare.formats.answers import FromRows
from denshare.formats.options import Data
from denshare.intake import observed, told_of
from denshare.limits import MAX_FIT_BYTES
from denshare.tables import Table

router = APIRouter(prefix="/tables", tags=["files"], dependencies=[Depends(Allowed("fit", "adapt", "query"))])
_A_FILE = bodies.documented(Data, as_file=examples.TARGET_FILE)


class Heading(BaseModel):
    name: str
    numeric: bool = Field(description="It looks like a measurement: mostly numbers, and not ids.")


class ColumnsAnswer(BaseModel):
    columns: list[Heading]
    rows: int


class RowsAnswer(FromRows):
    columns: list[str]
    x: list[list[float]]
    row_numbers: list[int]


@router.post("/columns", response_model=ColumnsAnswer, openapi_extra=_A_FILE)
async def columns(request: Request) -> Response:
    """A file's columns, and how many rows it has."""
    return await pools_of(request).questions.answer(request, Data, _columns, max_bytes=MAX_FIT_BYTES)


def _columns(_: Context, data: Data) -> ColumnsAnswer:
    if not isinstance(table := data.x, Table):
        raise InvalidInput("json_for_table")
    found = [Heading(name=name, numeric=name in table.numeric_names) for name in table.names]
    return ColumnsAnswer(columns=found, rows=len(table))


@router.post("/rows", response_model=RowsAnswer, openapi_extra=_A_FILE)
async def rows(request: Request) -> Response:
    """The numbers in a file's columns, as the `x` of a JSON body."""
    return await pools_of(request).questions.answer(request, Data, _rows)


def _rows(_: Context, data: Data) -> RowsAnswer:
    if len(found := observed(data)) > data.most_rows:
        raise InvalidInput("too_many_rows", limit=data.most_rows)
    numbers = found.row_numbers.tolist()
    return told_of(RowsAnswer(columns=found.names or [], x=found.exact.tolist(), row_numbers=numbers), found)
