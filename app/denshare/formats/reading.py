"""How a table was read. Only its sender is told, and none of it is kept."""

from typing import Annotated

from pydantic import BaseModel, Field, PlainSerializer

from denshare.notices import Notice

SentNotice = Annotated[Notice, PlainSerializer(Notice.as_json, when_used="json")]


class ColumnRead(BaseModel):
    name: str
    heading: str | None = Field(default=None, description="The table's own name for it.")
    unit: str | None
    first_values: list[float | str | None] | None = Field(default=None, description="Null at a source.")


class Reading(BaseModel):
    header_row: int | None = None
    rows_used: int
    first_row: int | None = Field(
        default=None, description="Of those used, as a spreadsheet numbers them. Null for many files."
    )
    last_row: int | None = None
    columns: list[ColumnRead]
    notices: list[SentNotice] = Field(
        description="The rows that were left out and why, each kind with its count, and any doubt about the reading."
    )


class FromRows(BaseModel):
    skipped_rows: int | None = Field(
        default=None, exclude_if=lambda count: count is None, description="How many of a table's rows lack a value."
    )
    reading: Reading | None = Field(default=None, exclude_if=lambda reading: reading is None)
