"""Queries into checked documents, and documents into the parameters that /docs shows."""

from collections.abc import Callable, Collection, Coroutine
from typing import Any, TypeVar

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import Field
from starlette.datastructures import QueryParams

from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Version, options_of, typed_fields
from denshare.limits import MAX_PAGE

D = TypeVar("D", bound=Document)


class WhichVersion(Document):
    version: Version | None = Field(default=None, description="The newest if left out.")


class WhichVersions(Document):
    version: Version | None = Field(default=None, description="All of them if left out.")


class Page(Document):
    limit: int = Field(default=MAX_PAGE, ge=1, le=MAX_PAGE)


class PageOfNames(Page):
    after: Label | None = Field(default=None, description="The last name of the page before.")


def fields_in(kind: type[Document], pairs: Collection[tuple[str, str]]) -> dict[str, Any]:
    """The fields that a query gives, still to be checked. FastAPI would silently keep the last of two values."""
    options = options_of(kind)
    typed: dict[str, Any] = {}
    for name, text in pairs:
        if name not in options:
            raise InvalidInput("not_in_a_query" if name in kind.model_fields else "unknown_field", field=name)
        if options[name].typed.read:
            typed.setdefault(name, []).append(text)
        elif name in typed:
            raise InvalidInput("given_twice", field=name)
        else:
            typed[name] = text
    return typed_fields(kind, typed)


def parsed(kind: type[D], query: QueryParams) -> D:
    return kind.checked(fields_in(kind, query.multi_items()))


async def refuse_repeats(request: Request) -> None:
    """For the routes whose query FastAPI reads."""
    for parameter in request.scope["route"].dependant.query_params:
        fields_in(parameter.field_info.annotation, request.query_params.multi_items())


async def refuse_query(request: Request) -> None:
    """Where none is taken: an `epsilon` there must not be silently ignored."""
    if request.query_params:
        raise InvalidInput("no_query")


NO_QUERY = Depends(refuse_query)


def parameters(
    kind: type[Document], without: Collection[str] = (), *, for_a_file: bool = False
) -> list[dict[str, Any]]:
    """For a route's `openapi_extra`. Those `for_a_file` show no default, or /docs would send it beside a JSON body."""
    schemas, shown = kind.model_json_schema()["properties"], []
    for name, option in options_of(kind).items():
        value = schemas.get(name, {}).get("anyOf", [schemas.get(name, {})])[0]
        schema = {word: value[word] for word in ("type", "enum", "minimum", "maximum") if word in value}
        if option.typed.read or not schema or schema["type"] == "array":
            schema = {"type": "array", "items": {"type": "string"}} if option.typed.read else {"type": "string"}
        if option.field.examples:
            schema["example"] = option.field.examples[0]  # /docs fills this in, but not `examples`
        elif not for_a_file and isinstance(option.field.default, str | int | float):
            schema["default"] = option.field.default
        notes = [
            "With a file only." * for_a_file,
            option.field.description,
            option.typed.form,
            "Repeatable." * bool(option.typed.read),
        ]
        described = {"description": " ".join(filter(None, notes)), "required": option.field.is_required()}
        shown += [{"name": name, "in": "query", "schema": schema, **described}] * (name not in without)
    return shown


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
