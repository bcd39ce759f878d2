"""Who may call. Every request passes the gate, and every route but the public ones then names a scope."""

import re
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette import types as asgi
from starlette.datastructures import Headers

from denshare.api.context import Context
from denshare.api.problems import problem_for
from denshare.client import is_loopback
from denshare.errors import DenshareError, Forbidden, Unauthenticated
from denshare.service.access import LOCAL, Caller, Scope

_PUBLIC = re.compile(r"/(|static/[^/]+|healthz|readyz|docs|openapi\.json|static-offline-docs/.*)")
_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
_NOBODY = Caller("nobody", frozenset())


@dataclass
class Gate:
    """Plain ASGI, since `BaseHTTPMiddleware` would halve the request rate."""

    app: asgi.ASGIApp

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        if scope["type"] == "http":
            try:
                scope["state"]["caller"] = await _caller(scope["state"]["context"], scope)
            except DenshareError as error:
                await problem_for(error)(scope, receive, send)
                return
        await self.app(scope, receive, send)


class Allowed(HTTPBearer):
    """A route's dependency: its caller, who needs one of `scopes`. As an `HTTPBearer` it has /docs ask for a key."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__(scheme_name="key", description="From `denshare keys create`.")
        self.scopes = scopes

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller: Caller = request.state.caller
        if not any(map(caller.may, self.scopes)):
            raise Forbidden("scope_needed", scope=" or ".join(map(repr, self.scopes)))
        return caller


Admin = Annotated[Caller, Depends(Allowed("admin"))]


async def _caller(context: Context, scope: asgi.Scope) -> Caller:
    access, headers = context.access, Headers(scope=scope)
    public = _PUBLIC.fullmatch(scope["path"])
    if not access.locked:
        refusal = _refusal(headers, scope["scheme"])
        if public and not refusal:
            return _NOBODY  # without asking the database, which /healthz must outlive
        if not await context.look_up(access.needs_key):
            if refusal:
                raise Forbidden(refusal)
            return LOCAL
    if public:
        return _NOBODY
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (secret := secret.strip()):
        raise Unauthenticated("key_needed")
    return access.recent_holder(secret) or await context.look_up(access.holder, secret)


def _refusal(headers: Headers, scheme: str) -> str | None:
    """Without keys, programs on this machine may call, but not the pages in its browser, nor a proxy's callers."""
    host = headers.get("host", "")
    # A page can point its own domain at 127.0.0.1, but its requests then still carry that domain.
    if not ((parts := _HOST.fullmatch(host)) and is_loopback(parts["ipv6"] or parts["name"])):
        return "foreign_host"
    own_origin = f"{scheme}://{host}"
    same_origin = headers.get("origin", own_origin) == own_origin
    if not same_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return "foreign_page"
    if any(name in headers for name in _PROXY_HEADERS):
        return "through_proxy"
    return None
