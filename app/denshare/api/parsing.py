"""Requests into checked values.

A body is read as bytes and parsed in a worker. FastAPI would parse it on the event loop, and take `true` for 1.
"""

from collections import Counter
from collections.abc import Callable, Coroutine
from itertools import chain
from typing import Annotated, Any, Self

import anyio
from anyio import to_thread
from fastapi import Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, WithJsonSchema

from denshare.api.files import holds_json
from denshare.errors import InvalidInput
from denshare.limits import MAX_PAGE, UPLOAD_SECONDS
from denshare.service.origins import Version
from denshare.transfer.options import Document, Label

_NUMBER_TYPES = {int, float}


def _only_numbers(rows: list[Any]) -> list[Any]:
    """Refuses what numpy would quietly turn into a number. Shape and range are for `as_rows` to check."""
    types = set(map(type, rows))
    if (set(map(type, chain.from_iterable(rows))) if types == {list} else types) <= _NUMBER_TYPES:
        return rows
    for number, row in enumerate(rows, start=1):
        for column, value in enumerate(row if isinstance(row, list) else [row], start=1):
            if type(value) not in _NUMBER_TYPES:
                fault = "is missing; remove that row" if value is None else "is not a number; give a bare JSON number"
                raise ValueError(f"row {number}, column {column} {fault}")
    return rows


def at_most(limit: int) -> AfterValidator:
    def check(rows: list[Any]) -> list[Any]:
        if len(rows) > limit:
            raise ValueError(f"there are more than {limit:,} rows, the limit for one request; send fewer")
        return rows

    return AfterValidator(check)


def _only_ids(ids: list[Any]) -> list[Any]:
    for number, value in enumerate(ids, start=1):
        if type(value) not in (int, str):
            raise ValueError(f"row {number} is not an id; give a string or an integer")
    return ids


def _checked_by(check: Callable[[list[Any]], list[Any]], documented_as: Any) -> Any:
    """Pydantic's own check of a union would report each fault once per member, and count rows from 0."""
    return AfterValidator(check), WithJsonSchema(TypeAdapter(documented_as).json_schema())


Rows = Annotated[list[Any], *_checked_by(_only_numbers, list[float] | list[list[float]])]
Numbers = Annotated[list[Any], *_checked_by(_only_numbers, list[float])]
Ids = Annotated[list[Any], *_checked_by(_only_ids, list[str | int])]


class Body(Document):
    @classmethod
    def parsed(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body, strict=True)
        except ValidationError as error:
            raise InvalidInput.from_validation(error) from None

    @classmethod
    def documented(cls, example: dict[str, Any] | None = None) -> dict[str, Any]:
        """A route's `openapi_extra`. The documents nested in a body all occur in answers, which define them."""
        schema = cls.model_json_schema(ref_template="#/components/schemas/{model}")
        schema.pop("$defs", None)
        described = {"schema": schema} | ({"example": example} if example else {})
        return {"requestBody": {"required": True, "content": {"application/json": described}}}


class WhichVersion(Document):
    version: Version | None = Field(None, description="The newest if left out.")


class WhichVersions(Document):
    version: Version | None = Field(None, description="All of them if left out.")


class WhichDocument(WhichVersion):
    name: Label = "default"


class Page(Document):
    limit: int = Field(MAX_PAGE, ge=1, le=MAX_PAGE)


class PageOfNames(Page):
    after: Label | None = Field(None, description="The last name of the page before.")


class DirectRoute(APIRoute):
    """For an endpoint that reads its own request. It and its router's dependencies are simply called with that."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        steps = [each.dependency for each in self.dependencies if each.dependency]

        async def handle(request: Request) -> Response:
            for step in steps:
                await step(request)
            response: Response = await self.endpoint(request)
            return response

        return handle


def require_json(request: Request) -> None:
    if not holds_json(request):
        raise HTTPException(415, "send the body as JSON, with the header Content-Type: application/json")


def declared_size(request: Request, max_bytes: int) -> int:
    """A body of unknown length may turn out as large as is allowed."""
    return _within(int(request.headers.get("content-length", max_bytes)), max_bytes)


async def read_body(request: Request, max_bytes: int) -> bytes:
    """FastAPI's `max_body_size` would answer in plain text, not with a problem document."""
    declared_size(request, max_bytes)
    chunks, size = [], 0
    with anyio.move_on_after(UPLOAD_SECONDS):
        async for chunk in request.stream():
            chunks.append(chunk)
            size = _within(size + len(chunk), max_bytes)
        return await to_thread.run_sync(b"".join, chunks) if size > 2**20 else b"".join(chunks)
    raise HTTPException(408, f"the body took more than {UPLOAD_SECONDS} seconds to arrive; send less at a time")


def _within(size: int, max_bytes: int) -> int:
    if size > max_bytes:
        raise HTTPException(413, f"the body is over {max_bytes >> 20} MiB; send fewer rows")
    return size


async def _small_json(request: Request) -> bytes:
    require_json(request)
    return await read_body(request, 2**20)


SmallJson = Annotated[bytes, Depends(_small_json)]


async def refuse_query(request: Request) -> None:
    """Where none is taken: an `epsilon` there must not be silently ignored."""
    if request.query_params:
        raise InvalidInput("this request takes no query parameters; give its fields, if it has any, in the JSON body")


NoQuery = Annotated[None, Depends(refuse_query)]


async def refuse_repeats(request: Request) -> None:
    """FastAPI would silently keep the last of two names."""
    if b"&" not in request.scope["query_string"]:
        return
    counts = Counter(key for key, _ in request.query_params.multi_items())
    for key in ("name", "version", "dataset", "after", "before", "limit", "coverage", "confidence", "n", "seed"):
        if counts[key] > 1:
            raise InvalidInput(f"{key} is given more than once; give it once")
