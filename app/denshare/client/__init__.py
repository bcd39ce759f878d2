"""Calls to a denshare service. httpx's errors are translated in this package, and go no further."""

from denshare.client.connection import NOT_FOUND_TYPE
from denshare.client.fetching import Source, fetch_center
from denshare.client.routes import Client
from denshare.client.transport import is_base_url, is_loopback

__all__ = ["NOT_FOUND_TYPE", "Client", "Source", "fetch_center", "is_base_url", "is_loopback"]
