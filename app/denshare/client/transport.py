"""Where a request may go: to the URL that was given, through no proxy but one that was named for denshare."""

import ipaddress
import os
import ssl
from typing import Any

import httpx

from denshare.errors import InvalidInput

_PROXY_VARIABLE = "DENSHARE_PROXY"


def settings_for(url: str, key: str | None, proxy: httpx.Proxy | None) -> dict[str, Any]:
    """For an httpx client that sends the key and the rows to `url` and nowhere else."""
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {key}"} if key else {},
        "follow_redirects": False,
        "verify": ssl.create_default_context(),  # OpenSSL itself reads SSL_CERT_FILE
        "trust_env": False,  # HTTP_PROXY and its like were set for other programs
        "proxy": proxy,
    }


def proxy_for(url: str, named: str | None = None) -> httpx.Proxy | None:
    """The proxy at `named`, or else the variable's, which could not reach this machine's loopback."""
    origin = "proxy"
    if named is None and not is_loopback(httpx.URL(url).host):
        origin, named = _PROXY_VARIABLE, os.environ.get(_PROXY_VARIABLE)
    if not named:
        return None
    address = _http_url(named)
    if address is None or address.raw_path != b"/" or address.fragment:
        raise InvalidInput("bad_proxy", field=origin)
    return httpx.Proxy(address, ssl_context=ssl.create_default_context() if address.scheme == "https" else None)


def through(proxy: httpx.Proxy | None) -> str:
    """For an error's message, since the fault may be the proxy's."""
    return " through the proxy" if proxy else ""


def is_base_url(text: str) -> bool:
    url = _http_url(text)
    return url is not None and not url.query and not url.userinfo  # a user and password would take the key's place


def is_loopback(host: str) -> bool:
    """
    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("127.0.0.1.example")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def distrust(error: BaseException | None) -> str | None:
    """Why a certificate was refused, if that is what caused `error`."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message.rstrip(".")
    return distrust(error.__cause__ or error.__context__) if error else None


def _http_url(text: str) -> httpx.URL | None:
    try:
        url = httpx.URL(text)
        url.raw_host.decode().encode("idna")  # as the resolver will, which httpx does not expect to fail
        return url if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16 else None
    except (httpx.InvalidURL, UnicodeError):
        return None
