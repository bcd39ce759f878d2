"""A body into a checked document: JSON, or a file with its options in the query.

It is received as bytes and parsed in a worker. FastAPI would parse it on the event loop, and take `true` for 1.
"""

import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
from fastapi import HTTPException, Request

from denshare.api import arrays, queries
from denshare.api.queries import D
from denshare.errors import InvalidInput
from denshare.formats.document import Document, options_of
from denshare.formats.options import Data, ReadOptions, SourceInput
from denshare.intake import alone
from denshare.limits import UPLOAD_SECONDS
from denshare.notices import Notice
from denshare.tables import read_table

_LINE_END = re.compile(rb"[\r\n]")


async def reader_for(kind: type[D], request: Request) -> Callable[[bytes], D]:
    """What a worker does to the request's body. The query is checked now, before the body is waited for."""
    if media_type(request.headers.get("content-type", "")) == "application/json":
        await queries.refuse_query(request)
        return partial(from_json, kind)
    if not issubclass(kind, Data):
        raise HTTPException(415, Notice.of("body_not_usable"))
    pairs = request.query_params.multi_items()
    of_reading = [pair for pair in pairs if pair[0] in options_of(ReadOptions)]
    fields = queries.fields_in(kind, [pair for pair in pairs if pair not in of_reading])
    if "x" in fields:
        raise InvalidInput("not_in_a_query", field="x")
    reading = ReadOptions.checked(queries.fields_in(ReadOptions, of_reading))
    return partial(_from_file, kind.checked({**fields, "x": None}), reading)


def from_json(kind: type[D], body: bytes) -> D:
    rest, long_lists = arrays.cut_out(body)
    document = kind.parsed(rest)
    return document.replaced(**arrays.read(document, long_lists)) if isinstance(document, Data) else document


def _from_file(options: Any, reading: ReadOptions, body: bytes) -> Any:
    read = partial(read_table, body, **dict(reading), private=options.is_private)
    return options.replaced(x=alone(options, read) if isinstance(options, SourceInput) else read())


def refuse_forms(request: Request, body: Sequence[bytes]) -> None:
    """A file is told by its content, whatever its media type. These are the ways in which curl spoils one."""
    declared = media_type(request.headers.get("content-type", ""))
    is_one_line = declared == "application/x-www-form-urlencoded" and not any(map(_LINE_END.search, body))
    is_unlabelled_json = declared != "application/json" and re.match(rb'\s*\{\s*"', body[0])
    if is_one_line or declared.startswith("multipart/") or is_unlabelled_json:
        raise HTTPException(415, Notice.of("body_not_usable"))


def media_type(header: str) -> str:
    return header.partition(";")[0].strip().lower()


def declared_size(request: Request, max_bytes: int) -> int:
    """A body of unknown length may turn out as large as is allowed."""
    return _within(int(request.headers.get("content-length", max_bytes)), max_bytes)


@asynccontextmanager
async def received(request: Request, max_bytes: int) -> AsyncIterator[deque[bytes]]:
    """The body in pieces, which are dropped however the block ends.

    FastAPI's `max_body_size` would answer in plain text, not with a problem document.
    """
    declared_size(request, max_bytes)
    pieces: deque[bytes] = deque()
    try:
        with anyio.move_on_after(UPLOAD_SECONDS) as upload:
            await _receive(request, pieces, max_bytes)
        if upload.cancelled_caught:
            raise HTTPException(408, Notice.of("body_too_slow", seconds=UPLOAD_SECONDS))
        refuse_forms(request, pieces)
        yield pieces
    finally:
        pieces.clear()


async def _receive(request: Request, pieces: deque[bytes], max_bytes: int) -> None:
    size = 0
    async for piece in request.stream():
        pieces.append(piece)
        size = _within(size + len(piece), max_bytes)


def _within(size: int, max_bytes: int) -> int:
    if size > max_bytes:
        raise HTTPException(413, Notice.of("body_too_large", mebibytes=max_bytes >> 20))
    return size


def documented(kind: type[Document], as_json: dict[str, Any] | None = None, as_file: str = "") -> dict[str, Any]:
    """A route's `openapi_extra`, with an example of each kind of body that it takes."""
    content: dict[str, Any] = {}
    if as_json:
        schema = kind.model_json_schema()
        content["application/json"] = {"schema": _inlined(schema, schema.pop("$defs", {})), "example": as_json}
    if not as_file:
        return {"requestBody": {"required": True, "content": content}}
    content["text/csv"] = {"schema": {"type": "string"}, "example": as_file}
    content["application/octet-stream"] = {"schema": {"type": "string", "format": "binary"}}
    in_query = [*queries.parameters(kind, ["x"], for_a_file=True), *queries.parameters(ReadOptions, for_a_file=True)]
    return {"parameters": in_query, "requestBody": {"required": True, "content": content}}


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_inlined(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {word: _inlined(value, definitions) for word, value in schema.items()}
