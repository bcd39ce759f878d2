"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from denshare import errors
from denshare.client import NOT_FOUND_TYPE
from denshare.notices import Notice

_MEDIA_TYPE = "application/problem+json"
_KINDS: dict[type, tuple[int, str]] = {
    errors.Unauthenticated: (401, "urn:denshare:problem:unauthenticated"),
    errors.Forbidden: (403, "urn:denshare:problem:forbidden"),
    errors.NotFound: (404, NOT_FOUND_TYPE),
    errors.Conflict: (409, "urn:denshare:problem:conflict"),
    errors.BudgetExceeded: (409, "urn:denshare:problem:budget-exceeded"),
    errors.InvalidInput: (422, "urn:denshare:problem:invalid-input"),
    errors.UnusableRows: (422, "urn:denshare:problem:unusable-rows"),
    errors.SolverError: (422, "urn:denshare:problem:solver-error"),
    errors.CutOff: (500, "urn:denshare:problem:cut-off"),
    errors.SourceFailure: (502, "urn:denshare:problem:source-failure"),
    errors.Unavailable: (503, "urn:denshare:problem:unavailable"),
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_OF_ROUTING = {404: Notice.of("no_such_route"), 405: Notice.of("wrong_method")}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str = Field(description="The cause and the fix. It never quotes a source's data.")
    notices: list[dict[str, Any]] = Field(description="The same for programs: each has a `code`, and says where.")


def problem(
    status: int, notices: list[Notice], kind: str = "about:blank", headers: Mapping[str, str] | None = None
) -> Response:
    detail, sent = ". ".join(map(str, notices)), [notice.as_json() for notice in notices]
    document = Problem(type=kind, title=HTTPStatus(status).phrase, status=status, detail=detail, notices=sent)
    return Response(document.model_dump_json(), status, headers, _MEDIA_TYPE)


def problem_for(error: errors.DenshareError) -> Response:
    if isinstance(error, errors.Unavailable) and error.for_operator:
        logging.getLogger("denshare").error(error.for_operator)
    status, kind = next(_KINDS[ancestor] for ancestor in type(error).__mro__ if ancestor in _KINDS)
    return problem(status, error.notices, kind, _HEADERS.get(status))


async def _from_library(request: Request, error: errors.DenshareError) -> Response:
    return problem_for(error)


async def _from_query(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would echo the input. Each place starts with "query", which adds nothing."""
    faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
    return problem_for(errors.InvalidInput.from_faults(faults))


async def _from_http(request: Request, error: HTTPException) -> Response:
    detail: Any = _OF_ROUTING.get(error.status_code, error.detail)
    return problem(error.status_code, [detail if isinstance(detail, Notice) else Notice(detail)], headers=error.headers)


HANDLERS: dict[Any, Any] = {
    **dict.fromkeys(_KINDS, _from_library),
    RequestValidationError: _from_query,
    HTTPException: _from_http,
}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "default": {"description": "A problem", "content": {_MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
}
