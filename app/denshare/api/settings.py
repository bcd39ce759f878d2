"""What an operator chooses when starting a service."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import httpx

from denshare.errors import InvalidInput


@dataclass(frozen=True)
class Settings:
    database: str
    role: Literal["source", "target", "both"] = "both"
    sources: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.role == "source" and self.sources:
            raise InvalidInput("--source tells a target where to fetch centers; drop it, or choose another --role")


def named_urls(pairs: Iterable[str]) -> dict[str, str]:
    """
    >>> named_urls(["hospital=http://127.0.0.1:8001"])
    {'hospital': 'http://127.0.0.1:8001'}
    """
    urls = {}
    for pair in pairs:
        name, _, url = pair.partition("=")
        if not name or not _is_base_url(url):
            raise InvalidInput("--source takes NAME=URL, such as hospital=http://127.0.0.1:8001")
        if name in urls:
            raise InvalidInput("--source gives one name twice; give each source its own")
        urls[name] = url
    return urls


def _is_base_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) < 2**16 and not url.query
