"""The routes that show how a file is read. They keep nothing of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field, Json

from denshare.api import bodies, examples
from denshare.api.context import Context
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.data.columns import matches_of
from denshare.data.groups import Groups
from denshare.data.headings import names_an_age
from denshare.data.units import is_known, split_unit
from denshare.errors import InvalidInput
from denshare.formats.document import Typed
from denshare.formats.options import By, Data, ManyNames, TargetData, TargetInput
from denshare.formats.reading import FromRows, SentNotice
from denshare.intake import observed, told_of, with_groups
from denshare.limits import MAX_FIT_BYTES
from denshare.present.results import as_read
from denshare.present.roles import roles_in
from denshare.tables import Table
from denshare.tables.dates import with_age
from denshare.tables.long import tests_in
from denshare.tables.serials import refuse_serials

router = APIRouter(prefix="/tables", tags=["files"], dependencies=[Depends(Allowed("fit", "adapt", "query"))])


class AnyTable(Data):
    target: bool = Field(default=False, description="Read it as a target does, which refuses less than a source.")

    @property
    def is_private(self) -> bool:
        return not self.target


_REPEATED = Typed("NAME", list)


class TableToMatch(AnyTable):
    known: Annotated[ManyNames | None, _REPEATED] = Field(
        default=None, description="Names to look for, such as a center's columns."
    )


class RowsToMatch(TargetInput):
    known: Annotated[ManyNames, _REPEATED] = Field(
        description="The center's or the model's columns.", examples=[examples.FIT["columns"]]
    )
    by: Annotated[Json[By] | None, Typed("JSON")] = Field(default=None, description="A panel's `by`.")
    to_flag: bool = Field(default=False, description="Read it as `POST /score` does, which keeps every result.")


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

    tests: list[Heading] | None = Field(description="Those of a long table.")
    matches: dict[str, str] = Field(description="The heading, or the test, of each `known` name that the table has.")
    roles: dict[str, str] = Field(
        description="What the headings suggest: a long table's columns, ids, dates and groups."
    )


class RowsAnswer(FromRows):
    columns: list[str]
    x: list[list[float | str]]
    row_numbers: list[int]


class MatchedAnswer(FromRows):
    fields: dict[str, Any] = Field(description="The rows as the fields of an adaptation in JSON.")
    shown: list[list[str]] = Field(description="Headings, and then the first rows as they were read.")


def _of_a_file(kind: type[Data]) -> dict[str, Any]:
    return bodies.documented(kind, as_file=examples.TARGET_FILE)


@router.post("/columns", response_model=ColumnsAnswer, openapi_extra=_of_a_file(TableToMatch))
async def columns(request: Request) -> Response:
    """A file's columns, and how many rows it has."""
    return await pools_of(request).questions.answer(request, TableToMatch, _columns, max_bytes=MAX_FIT_BYTES)


def _columns(_: Context, data: TableToMatch) -> ColumnsAnswer:
    if not isinstance(table := data.x, Table):
        raise InvalidInput("json_for_table")
    table = with_age(replace(table, private=data.is_private), data)
    found = [
        _heading(name, unit if data.target or is_known(unit or "") else None, numeric=_is_measured(table, name))
        for name, unit in zip(table.names, table.units, strict=True)
    ]
    tests = sorted(filter(None, tests_in(table, data.long)[1])) if data.long else []
    return ColumnsAnswer(
        columns=found,
        rows=len(table),
        header_row=table.header_row,
        notices=table.notices,
        tests=[_heading(test, None, numeric=True) for test in tests] if data.long else None,
        matches=_matches(table, data.known or (), tests),
        roles=_roles(table, data.known),
    )


def _roles(table: Table, known: Sequence[str] | None) -> dict[str, str]:
    """Dates may be refused, so they are proposed only where an age could be of use."""
    has_use = known is None or any(map(names_an_age, known))
    return {role: own for role, own in roles_in(table.names).items() if has_use or role not in ("born", "on")}


def _is_measured(table: Table, heading: str) -> bool:
    """At a source, it passes the check that a fit of all columns makes."""
    if heading not in table.numeric_names:
        return False
    try:
        refuse_serials(table, [heading] * (table.private and table.names.count(heading) == 1))
    except InvalidInput:
        return False
    return True


def _heading(name: str, unit: str | None, *, numeric: bool) -> Heading:
    bare, in_name = split_unit(name)
    return Heading(name=name, bare_name=bare, unit=unit or in_name, numeric=numeric)


def _matches(table: Table, known: Sequence[str], tests: Sequence[str]) -> dict[str, str]:
    """By name alone, since an order may differ unseen. One bare column for one name leaves nothing to mistake."""
    if not table.has_header:
        return {known[0]: table.names[0]} if len(known) == len(table.names) == 1 else {}
    offered = [*tests, *table.names]
    places = {name: matches_of(name, offered) for name in known}
    return {name: offered[found[0]] for name, found in places.items() if len(found) == 1}


@router.post("/rows", response_model=RowsAnswer, openapi_extra=_of_a_file(AnyTable))
async def rows(request: Request) -> Response:
    """The cells of a file's columns, as the `x` of a JSON body."""
    return await pools_of(request).questions.answer(request, AnyTable, _rows)


def _rows(_: Context, data: AnyTable) -> RowsAnswer:
    found = observed(data)
    data.check_count(len(found))
    numbers = found.row_numbers.tolist()
    return told_of(RowsAnswer(columns=found.names or [], x=found.as_cells(), row_numbers=numbers), found)


@router.post("/matched", response_model=MatchedAnswer, openapi_extra=_of_a_file(RowsToMatch))
async def matched(request: Request) -> Response:
    """A target's file as an adaptation would read it, to be looked at and then sent on with any center."""
    return await pools_of(request).questions.answer(request, RowsToMatch, _matched)


def _matched(_: Context, data: RowsToMatch) -> MatchedAnswer:
    groups = None if data.by is None else Groups.of(data.by)
    if data.to_flag:
        to_score = TargetData.model_construct(**{field: getattr(data, field) for field in TargetData.model_fields})
        found = observed(to_score, data.known, groups, partial=True)
        return told_of(MatchedAnswer(fields={}, shown=as_read(found, groups)), found)
    found = observed(data, data.known, groups)
    data.check_count(len(found))
    fields = {
        **(with_groups(found, groups) if groups else {"x": found.as_cells(), "columns": found.names}),
        "y": None if found.y is None else found.y.tolist(),
        "units": [column.unit for column in found.columns or ()],
        "row_numbers": found.row_numbers.tolist(),
        **data.model_dump(include={"routine"}, exclude_none=True),
    }
    return told_of(MatchedAnswer(fields=fields, shown=as_read(found, groups)), found)
