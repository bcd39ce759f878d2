"""A target's download of a center, from a source that it trusts with neither its time nor its memory."""

import asyncio
from dataclasses import dataclass, field

import httpx

from denshare.client.connection import NOT_FOUND_TYPE, PAUSES
from denshare.client.transport import distrust, is_base_url, proxy_for, settings_for, through
from denshare.errors import InvalidInput, NotFound, SourceFailure
from denshare.formats.center import Center
from denshare.limits import FETCH_SECONDS, MAX_CENTER_BYTES

_PASSING_STATUSES = (502, 503, 504)
_ADVICE = {
    401: "it refused the key, or wants one; ask its operator for an export key, and give that as --source-key",
    403: "it does not let this target read that center; check `source_name`, or ask its operator for a key to it",
}


@dataclass(frozen=True)
class Source:
    url: str
    key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if is_base_url(self.url):
            proxy_for(self.url)  # a bad one stops the service at its start, where the operator sees it


def fetch_center(source: Source, name: str, version: int | None = None, seconds: float = FETCH_SECONDS) -> Center:
    """Downloads a center within `seconds`, retries included, and checks it as untrusted input."""
    query: dict[str, str | int] = {"name": name} if version is None else {"name": name, "version": version}
    proxy = proxy_for(source.url)
    try:
        # httpx's own time-out is for each read, which a trickle would never trip.
        status, body = asyncio.run(asyncio.wait_for(_download_with_retries(source, proxy, query), seconds))
    except TimeoutError:
        raise SourceFailure(f"source: it did not answer within {seconds:g} seconds; try again later") from None
    except httpx.HTTPError as error:
        if reason := distrust(error):
            raise SourceFailure(
                f"source: its TLS certificate{through(proxy)} is not trusted ({reason}); correct the URL, "
                "or name the issuer's certificate in SSL_CERT_FILE"
            ) from None
        raise SourceFailure(
            f"source: it could not be reached{through(proxy)} ({type(error).__name__}); "
            "check that it is running at its configured URL"
        ) from None

    # Any other 404 comes from something that is not a source.
    if status == httpx.codes.NOT_FOUND and NOT_FOUND_TYPE.encode() in body:
        raise NotFound("the source has no such center; correct `source_name` or `source_version`")
    if status != httpx.codes.OK:
        otherwise = f"it answered with status {status} and no center{through(proxy)}; check its configured URL"
        raise SourceFailure(f"source: {_ADVICE.get(status, otherwise)}")
    try:
        center = Center.from_json(body)
    except InvalidInput as error:
        raise SourceFailure(f"source: its answer is not a valid center ({error}); tell its operator") from None
    if center.name != name or version not in (None, center.version):
        raise SourceFailure("source: it answered with another center than the one asked for; tell its operator")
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
                raise SourceFailure(
                    f"source: its answer is over {MAX_CENTER_BYTES >> 20} MiB; check its configured URL"
                )
    return response.status_code, bytes(body)
