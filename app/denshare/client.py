"""Calls to another denshare service. httpx's errors are translated here, and go no further."""

import ipaddress
import time

import httpx

from denshare.errors import InvalidInput, NotFound, SourceFailure
from denshare.limits import FETCH_SECONDS, MAX_CENTER_BYTES
from denshare.transfer.center import Center

NOT_FOUND_TYPE = "urn:denshare:problem:not-found"


def is_loopback(host: str) -> bool:
    """
    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("127.0.0.1.example")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def fetch_center(url: str, name: str, version: int | None = None, seconds: float = FETCH_SECONDS) -> Center:
    """Downloads a center from the source at `url`, and checks it as untrusted input."""
    query: dict[str, str | int] = {"name": name} if version is None else {"name": name, "version": version}
    try:
        status, body = _download(url, "/source/center", query, seconds)
    except httpx.TimeoutException:
        raise SourceFailure(f"source: it did not answer within {seconds:g} seconds; try again later") from None
    except httpx.HTTPError as error:
        raise SourceFailure(
            f"source: it could not be reached ({type(error).__name__}); check that it is running at its configured URL"
        ) from None

    # Any other 404 comes from something that is not a source.
    if status == httpx.codes.NOT_FOUND and NOT_FOUND_TYPE.encode() in body:
        raise NotFound("the source has no such center; correct `source_name` or `source_version`")
    if status != httpx.codes.OK:
        raise SourceFailure(f"source: it answered with status {status} and no center; check its configured URL")
    try:
        center = Center.from_json(body)
    except InvalidInput as error:
        raise SourceFailure(f"source: its answer is not a valid center ({error}); tell its operator") from None
    if center.name != name or version not in (None, center.version):
        raise SourceFailure("source: it answered with another center than the one asked for; tell its operator")
    return center


def _download(url: str, path: str, query: dict[str, str | int], seconds: float) -> tuple[int, bytes]:
    # httpx's time-out is for each read, which a trickle would never trip.
    deadline = time.monotonic() + seconds
    body = bytearray()
    with (
        httpx.Client(
            base_url=url,
            timeout=seconds,
            follow_redirects=False,
            headers={"Accept-Encoding": "identity"},  # nothing is unpacked, so the cap holds for what is kept
            trust_env=not is_loopback(httpx.URL(url).host),  # a proxy cannot reach this machine's loopback
        ) as http,
        http.stream("GET", path, params=query) as response,
    ):
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > MAX_CENTER_BYTES:
                raise SourceFailure(
                    f"source: its answer is over {MAX_CENTER_BYTES >> 20} MiB; check its configured URL"
                )
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the deadline passed")
    return response.status_code, bytes(body)
