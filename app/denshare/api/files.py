"""Files as request bodies, with their options in the query, and files as answers."""

import re
from collections.abc import Container, Sequence
from typing import Any, Self

from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, Field, field_validator
from starlette.datastructures import QueryParams

from denshare.errors import InvalidInput
from denshare.formats.options import Document, Label
from denshare.tables import DecimalMark, Kind, Table, read_table

MEDIA_TYPES: dict[Kind, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

_LINE_END = re.compile(rb"[\r\n]")
_REPEATABLE = {"columns", "bounds", "resolution", "convert", "units", "column", "given"}
_NOT_IN_A_QUERY = {"center", "metadata"}
_IN_A_QUERY = {
    "columns": "A column to use, or NAME=HEADING if the file heads it otherwise. Repeatable.",
    "bounds": "LOW:HIGH for each column, with an open end left out, as in `0:`. Repeatable.",
}


class FileQuery(Document):
    """FastAPI does not parse it, since /docs would then send its defaults along with a JSON body."""

    sheet: Label | None = Field(None, description="The sheet of a workbook, if several hold numbers.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark, if the file leaves doubt.")

    @classmethod
    def parsed(cls, query: QueryParams) -> Self:
        for key in _NOT_IN_A_QUERY.intersection(query):
            raise InvalidInput(f"{key} does not fit in a query; /docs lists the options that go with a file")
        return cls.checked(query_fields(query, _REPEATABLE))

    @field_validator("bounds", mode="before", check_fields=False)
    @classmethod
    def _ends(cls, entries: list[str]) -> list[list[str | None]]:
        if any(entry.count(":") != 1 for entry in entries):
            raise ValueError("give LOW:HIGH for each column, such as 0:300, or 0: for no high bound")
        return [[end or None for end in entry.split(":")] for entry in entries]

    @field_validator("resolution", mode="before", check_fields=False)
    @classmethod
    def _steps(cls, entries: list[str]) -> list[str | None]:
        return [entry or None for entry in entries]

    def table(self, content: bytes) -> Table:
        return read_table(content, sheet=self.sheet, decimal=self.decimal)

    @classmethod
    def documented(cls, example: str, beside: dict[str, Any] | None = None) -> dict[str, Any]:
        """A route's `openapi_extra`, for a file alone or `beside` that of a JSON body."""
        content = beside["requestBody"]["content"] if beside else {}
        content = {**content, "text/csv": {"schema": {"type": "string"}, "example": example}, **ANY_FILE}
        properties = cls.model_json_schema()["properties"]
        parameters = [_parameter(key, schema) for key, schema in properties.items() if key not in _NOT_IN_A_QUERY]
        return {"parameters": parameters, "requestBody": {"required": True, "content": content}}


class Skipping(BaseModel):
    skipped_rows: int = Field(description="The file's rows that lack a value. The count is not kept.")


def query_fields(query: QueryParams, repeatable: Container[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in query.multi_items():
        if key in repeatable:
            fields.setdefault(key, []).append(value)
        elif key in fields:
            raise InvalidInput(f"{key} is given more than once; give it once")
        else:
            fields[key] = value
    return fields


def holds_json(request: Request) -> bool:
    return _media_type(request.headers.get("content-type", "")) == "application/json"


def refuse_forms(request: Request, body: Sequence[bytes]) -> None:
    """A file is told by its content, whatever its media type. These are the ways in which curl spoils one."""
    media_type = _media_type(request.headers.get("content-type", ""))
    is_one_line = media_type == "application/x-www-form-urlencoded" and not any(map(_LINE_END.search, body))
    if is_one_line or media_type.startswith("multipart/") or re.match(rb'\s*\{\s*"', body[0]):
        raise HTTPException(
            415,
            "send JSON with the header Content-Type: application/json, "
            "or a file as the whole body, as `curl --data-binary @FILE` does",
        )


def accepted(request: Request) -> list[str]:
    return [_media_type(entry) for entry in request.headers.get("accept", "").split(",")]


def download(content: bytes, kind: Kind, name: str, headers: dict[str, str]) -> Response:
    # Given as a header, the media type gains no charset, which is the file's own.
    described = {"Content-Type": MEDIA_TYPES[kind], "Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    return Response(content, headers=described | headers)


def _media_type(header: str) -> str:
    return header.partition(";")[0].strip().lower()


def _parameter(key: str, schema: dict[str, Any]) -> dict[str, Any]:
    value = schema.get("anyOf", [schema])[0]
    plain = {word: value[word] for word in ("type", "enum") if word in value}
    description = _IN_A_QUERY.get(key) or schema.get("description", "As in a JSON body.")
    return {
        "name": key,
        "in": "query",
        "description": f"With a file only. {description}",
        "schema": {"type": "array", "items": {"type": "string"}} if key in _REPEATABLE else plain,
    }
