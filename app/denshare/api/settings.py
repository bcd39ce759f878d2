"""What an operator chooses when starting a service."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from denshare.client import Source, is_base_url, is_loopback
from denshare.errors import InvalidInput
from denshare.limits import WORK_SECONDS


@dataclass(frozen=True)
class Settings:
    database: str = field(repr=False)
    role: Literal["source", "target", "both"] = "both"
    host: str = "127.0.0.1"
    sources: Mapping[str, Source] = field(default_factory=dict)
    time_limit: float = WORK_SECONDS
    trusted: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.role == "source" and self.sources:
            raise InvalidInput("source_for_a_source")

    @property
    def exposed(self) -> bool:
        return not is_loopback(self.host)


def named_sources(urls: Iterable[str], keys: Iterable[str]) -> dict[str, Source]:
    """From NAME=URL, and NAME=KEY or NAME=@FILE.

    >>> named_sources(["hospital=http://127.0.0.1:8001"], ["hospital=secret"])
    {'hospital': Source(url='http://127.0.0.1:8001')}
    """
    url_of, key_of = _by_name("--source", "URL", urls), _by_name("--source-key", "KEY", keys)
    if not all(map(is_base_url, url_of.values())):
        raise InvalidInput("bad_source_url")
    if key_of.keys() - url_of.keys():
        raise InvalidInput("key_without_source")
    return {name: Source(url, _secret(key_of[name]) if name in key_of else None) for name, url in url_of.items()}


def trusted_signers(pairs: Iterable[str]) -> dict[str, str]:
    """The name of each key, from NAME=KEY or NAME=@FILE. A name may have several, as when its key is rotated."""
    named = [own for pair in pairs for own in _by_name("--trust", "KEY", [pair]).items()]
    signers = {_secret(given): name for name, given in named}
    if not all(re.fullmatch("[0-9a-f]{64}", key) for key in signers):
        raise InvalidInput("bad_trusted_key", field="trust")
    return signers


def _by_name(option: str, what: str, pairs: Iterable[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not name or not value:
            raise InvalidInput("bad_named_pair", option=option, what=what)
        if name in values:
            raise InvalidInput("source_named_twice", option=option)
        values[name] = value
    return values


def _secret(given: str) -> str:
    secret = Path(given[1:]).read_text("utf-8-sig", errors="replace").strip() if given.startswith("@") else given
    if not (secret and secret.isascii() and secret.isprintable()):
        raise InvalidInput("bad_source_key")
    return secret
