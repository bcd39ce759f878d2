"""The routes that show how a file is read. They keep nothing of it."""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from denshare.api import bodies, examples
from denshare.api.context import Context
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.data.units import split_unit
from denshare.errors import InvalidInput
from denshare.formats.options import Data
from denshare.formats.reading import FromRows, SentNotice
from denshare.intake import observed, told_of
from denshare.limits import MAX_FIT_BYTES
from denshare.tables import Table

router = APIRouter(prefix="/tables", tags=["files"], dependencies=[Depends(Allowed("fit", "adapt", "query"))])


class AnyTable(Data):
    target: bool = Field(default=False, description="Read it as a target does, which refuses less than a source.")

    @property
    def is_private(self) -> bool:
        return not self.target


_A_FILE = bodies.documented(AnyTable, as_file=examples.TARGET_FILE)


class Heading(BaseModel):
    name: str
    bare_name: str = Field(description="Without its unit.")
    unit: str | None
    numeric: bool = Field(description="It looks like a measurement: mostly numbers, and not ids.")


class ColumnsAnswer(BaseModel):
    columns: list[Heading]
    rows: int
    header_row: int | None
    notices: list[SentNotice] = Field(description="The rows that are no records, and any doubt about the reading.")


class RowsAnswer(FromRows):
    columns: list[str]
    x: list[list[float | str]]
    row_numbers: list[int]


@router.post("/columns", response_model=ColumnsAnswer, openapi_extra=_A_FILE)
async def columns(request: Request) -> Response:
    """A file's columns, and how many rows it has."""
    return await pools_of(request).questions.answer(request, AnyTable, _columns, max_bytes=MAX_FIT_BYTES)


def _columns(_: Context, data: AnyTable) -> ColumnsAnswer:
    if not isinstance(table := data.x, Table):
        raise InvalidInput("json_for_table")
    found = [
        Heading(name=name, bare_name=bare, unit=unit or in_heading, numeric=name in table.numeric_names)
        for name, unit, (bare, in_heading) in zip(table.names, table.units, map(split_unit, table.names), strict=True)
    ]
    return ColumnsAnswer(columns=found, rows=len(table), header_row=table.header_row, notices=table.notices)


@router.post("/rows", response_model=RowsAnswer, openapi_extra=_A_FILE)
async def rows(request: Request) -> Response:
    """The cells of a file's columns, as the `x` of a JSON body."""
    return await pools_of(request).questions.answer(request, AnyTable, _rows)


def _rows(_: Context, data: AnyTable) -> RowsAnswer:
    if len(found := observed(data)) > data.most_rows:
        raise InvalidInput("too_many_rows", limit=data.most_rows)
    numbers = found.row_numbers.tolist()
    return told_of(RowsAnswer(columns=found.names or [], x=found.as_cells(), row_numbers=numbers), found)
