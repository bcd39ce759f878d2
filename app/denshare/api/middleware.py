"""What every request passes through. Plain ASGI, since `BaseHTTPMiddleware` would halve the request rate."""

import logging
import re
import traceback
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from denshare.api.problems import problem
from denshare.client import is_loopback

_log = logging.getLogger("denshare")
_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


@dataclass
class LocalOnly:
    """Admits programs on this machine, but not the web pages that its browser shows, nor a proxy's callers."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] == "http" and _refusal(Headers(scope=scope))
        await (problem(403, refusal) if refusal else self.app)(scope, receive, send)


def _refusal(headers: Headers) -> str | None:
    host = headers.get("host", "")
    # A page can point its own domain at 127.0.0.1, but its requests then still carry that domain.
    if not ((parts := _HOST.fullmatch(host)) and is_loopback(parts["ipv6"] or parts["name"])):
        return "Host: this service answers only as localhost or a loopback address; call it by one of those"
    own_origin = f"http://{host}"
    same_origin = headers.get("origin", own_origin) == own_origin
    if not same_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return "this service does not answer requests from other web pages; call it directly"
    if any(name in headers for name in _PROXY_HEADERS):
        return "this service has no authentication, so it does not answer through a proxy; call it directly"
    return None


@dataclass
class DiscreetLog:
    """Logs each request, and each crash, with nothing that came from the caller's data.

    That rules out the path, the query, the body's size, the time taken and an exception's text.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                _log.info("%s %s %d", scope["method"], getattr(scope.get("route"), "path", "-"), message["status"])
            await send(message)

        try:
            await self.app(scope, receive, send_and_log)
        except ClientDisconnect:
            _log.info("a caller left before it had sent its request")
        except Exception as error:
            _log.error("unexpected %s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            detail = "denshare failed unexpectedly, and its log says where; a fit that had begun stays paid for"
            await problem(500, detail)(scope, receive, send_and_log)
