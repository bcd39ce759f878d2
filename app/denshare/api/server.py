"""Runs the application under uvicorn."""

import os
import socket
from contextlib import suppress
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from denshare.api.app import create_app
from denshare.api.settings import Settings
from denshare.client import is_loopback
from denshare.errors import InvalidInput, Unavailable
from denshare.store.database import Database

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s", "datefmt": "%Y-%m-%d %H:%M:%S"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"denshare": {"level": "INFO"}},
}


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    """Prints its URL, as the last word of one line on standard output, and serves until it is told to stop."""
    with _bound(host, port) as listener:
        Database(settings.database).close()  # so that a bad database is one message, not a traceback per worker
        config = uvicorn.Config(
            partial(create_app, settings),
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=120,  # the default of 5 s kills a worker that is slow to start, or busy
            lifespan="on",
            log_config=_LOGGING,
            access_log=False,  # it would hold query strings
            proxy_headers=False,
            ws="none",
        )
        address = f"[{host}]" if ":" in host else host
        print(f"denshare, role {settings.role}, is at http://{address}:{listener.getsockname()[1]}", flush=True)
        if workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down
                uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    if not is_loopback(host):
        raise InvalidInput("--host: the service has no authentication, so it binds only loopback, such as 127.0.0.1")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Unavailable(f"cannot listen on {host}, port {port}: {cause}; choose another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
