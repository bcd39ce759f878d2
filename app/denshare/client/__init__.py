"""Calls to a denshare service. httpx's errors are translated in this package, and go no further."""

from denshare.client.connection import NOT_FOUND_TYPE, is_loopback
from denshare.client.fetching import Source, fetch_center
from denshare.client.routes import Client

__all__ = ["NOT_FOUND_TYPE", "Client", "Source", "fetch_center", "is_loopback"]
