"""Requests into checked values.

A body is read as bytes and parsed in a worker. FastAPI would parse it on the event loop, and take `true` for 1.
"""

from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Annotated, Any, Self

import anyio
from fastapi import Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import Field, ValidationError

from denshare.api.arrays import cut_out
from denshare.api.files import holds_json
from denshare.errors import InvalidInput
from denshare.formats.options import Document, Label
from denshare.limits import MAX_PAGE, UPLOAD_SECONDS
from denshare.service.origins import Version


class Body(Document):
    @classmethod
    def parsed(cls, body: bytes) -> Self:
        rest, long_lists = cut_out(body)
        try:
            return cls.model_validate_json(rest, strict=True, context=long_lists)
        except ValidationError as error:
            raise InvalidInput.from_faults(error.errors(include_input=False)) from None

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
            raise HTTPException(408, f"the body took more than {UPLOAD_SECONDS} seconds to arrive; send less at a time")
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
        raise HTTPException(413, f"the body is over {max_bytes >> 20} MiB; send fewer rows")
    return size


async def _small_json(request: Request) -> bytes:
    require_json(request)
    async with received(request, 2**20) as pieces:
        return b"".join(pieces)


SmallJson = Annotated[bytes, Depends(_small_json)]


async def refuse_query(request: Request) -> None:
    """Where none is taken: an `epsilon` there must not be silently ignored."""
    if request.query_params:
        raise InvalidInput("no_query")


NoQuery = Annotated[None, Depends(refuse_query)]


async def refuse_repeats(request: Request) -> None:
    """FastAPI would silently keep the last of two names."""
    if b"&" not in request.scope["query_string"]:
        return
    counts = Counter(key for key, _ in request.query_params.multi_items())
    for key in ("name", "version", "dataset", "after", "before", "limit", "coverage", "confidence", "n", "seed"):
        if counts[key] > 1:
            raise InvalidInput(f"{key} is given more than once; give it once")
