"""A target's download of a center, from a source that it trusts with neither its time nor its memory."""

import asyncio
from dataclasses import dataclass, field

import httpx

from denshare.client.connection import NOT_FOUND_TYPE, PAUSES
from denshare.client.transport import distrust, is_base_url, proxy_for, settings_for, through
from denshare.errors import InvalidInput, NotFound, SourceFailure
from denshare.formats.center import Center
from denshare.formats.panel import Panel, any_center
from denshare.limits import FETCH_SECONDS, MAX_CENTER_BYTES

_PASSING_STATUSES = (502, 503, 504)
_REFUSALS = {401: "source_wants_key", 403: "source_forbids"}


@dataclass(frozen=True)
class Source:
    url: str
    key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if is_base_url(self.url):
            proxy_for(self.url)  # a bad one stops the service at its start, where the operator sees it


def fetch_center(
    source: Source, name: str, version: int | None = None, seconds: float = FETCH_SECONDS
) -> Center | Panel:
    """Downloads a center within `seconds`, retries included, and checks it as untrusted input."""
    query: dict[str, str | int] = {"name": name} if version is None else {"name": name, "version": version}
    proxy = proxy_for(source.url)
    try:
        # httpx's own time-out is for each read, which a trickle would never trip.
        status, body = asyncio.run(asyncio.wait_for(_download_with_retries(source, proxy, query), seconds))
    except TimeoutError:
        raise SourceFailure("source_too_slow", field="source", seconds=seconds) from None
    except httpx.HTTPError as error:
        if reason := distrust(error):
            raise SourceFailure("untrusted_source", field="source", via=through(proxy), reason=reason) from None
        raise SourceFailure(
            "source_unreachable", field="source", via=through(proxy), failure=type(error).__name__
        ) from None

    # Any other 404 comes from something that is not a source.
    if status == httpx.codes.NOT_FOUND and NOT_FOUND_TYPE.encode() in body:
        raise NotFound("no_center_at_source")
    if status != httpx.codes.OK:
        raise SourceFailure(_REFUSALS.get(status, "source_status"), field="source", status=status, via=through(proxy))
    try:
        center = any_center(body)
    except InvalidInput as error:
        raise SourceFailure("source_sent_no_center", field="source", cause=str(error)) from None
    if center.name != name or version not in (None, center.version):
        raise SourceFailure("source_sent_another", field="source")
    return center


async def _download_with_retries(
    source: Source, proxy: httpx.Proxy | None, query: dict[str, str | int]
) -> tuple[int, bytes]:
    async with httpx.AsyncClient(timeout=None, **settings_for(source.url, source.key, proxy)) as http:
        http.headers["Accept-Encoding"] = "identity"  # nothing is unpacked, so the cap holds for what is kept
        for pause in PAUSES:
            try:
                status, body = await _download(http, query)
                if status not in _PASSING_STATUSES:
                    return status, body
            except httpx.TransportError as error:
                if distrust(error):
                    raise
            await asyncio.sleep(pause)
        return await _download(http, query)


async def _download(http: httpx.AsyncClient, query: dict[str, str | int]) -> tuple[int, bytes]:
    body = bytearray()
    async with http.stream("GET", "/source/center", params=query) as response:
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_CENTER_BYTES:
                raise SourceFailure("source_sent_too_much", field="source", mebibytes=MAX_CENTER_BYTES >> 20)
    return response.status_code, bytes(body)
