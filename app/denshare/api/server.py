"""Runs the application under uvicorn."""

import os
import signal
import socket
import ssl
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.config import STARTUP_FAILURE
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from denshare.api.app import create_app
from denshare.api.settings import Settings
from denshare.api.site import Examples
from denshare.api.telemetry import LOGGING, SHARED_METRICS_VARIABLE
from denshare.errors import InvalidInput, Unavailable
from denshare.service.access import AccessService
from denshare.store.database import Database


def serve(
    settings: Settings, examples: Examples, port: int, workers: int, tls_cert: Path | None, tls_key: Path | None
) -> None:
    """Prints its URL, as the last word of one line on standard output, and serves until it is told to stop.

    It then takes no new request, and finishes those that it has.
    """
    _check_tls(tls_cert, tls_key)
    os.environ["PYTHONSAFEPATH"] = "1"  # or a stray .py file in this folder could shadow a module in the workers
    with _bound(settings.host, port) as listener:
        with Database(settings.database) as database:  # so that a bad one is one message, not a traceback per worker
            if settings.exposed and not AccessService(database).needs_key():
                print("On this address every call needs a key; `denshare keys create` makes one.", file=sys.stderr)
        config = uvicorn.Config(
            partial(create_app, settings, examples),
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=120,  # the default of 5 s kills a worker that is slow to start, or busy
            timeout_keep_alive=75,  # longer than callers reuse a connection, or a request could meet its closing
            http=_Connection,
            lifespan="on",
            loop="asyncio",  # uvloop keeps the last bytes that it read, which may be rows, in a buffer of its own
            log_config=LOGGING,
            access_log=False,  # it would hold query strings
            proxy_headers=False,
            server_header=False,
            ws="none",
            ssl_certfile=tls_cert,
            ssl_keyfile=tls_key,
        )
        address = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"{'https' if tls_cert else 'http'}://{address}:{listener.getsockname()[1]}"
        print(f"denshare, role {settings.role}, is at {url}", flush=True)
        if workers > 1:
            with TemporaryDirectory(prefix="denshare-") as folder:
                # Whatever the workers leave behind, even if they are killed, goes with this folder.
                os.environ[SHARED_METRICS_VARIABLE] = os.environ["TMPDIR"] = folder
                _Supervisor(config, sockets=[listener]).run()
        else:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):  # uvicorn raises its signal again once it has shut down
                uvicorn.Server(config).run([listener])


class _Connection(HttpToolsProtocol):
    """Drops what was not read of a refused request's body, which may be a source's rows."""

    def on_response_complete(self) -> None:
        if self.cycle.response_complete:  # or it is already the next request, which was sent ahead
            self.cycle.body = bytearray()  # only what is freed whole is overwritten whole
        super().on_response_complete()


class _Supervisor(Multiprocess):
    """Keeps several serving processes alive."""

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise Unavailable("start_failed")

    def keep_subprocess_alive(self) -> None:
        before = {process.pid for process in self.processes}
        for process in self.processes:
            process.child_conn.close()  # or a health check would wait out its time for a process that has ended
        super().keep_subprocess_alive()
        for pid in before - {process.pid for process in self.processes}:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]

    def terminate_all(self) -> None:
        for listener in self.sockets:
            listener.close()  # or the port would accept connections that nothing answers
        super().terminate_all()


def _check_tls(cert: Path | None, key: Path | None) -> None:
    if cert or key:
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(cert or "", key, password="")
        except OSError:
            raise InvalidInput("bad_tls_files") from None


def _bound(host: str, port: int) -> socket.socket:
    if not host:
        raise InvalidInput("empty_host")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise Unavailable("cannot_listen", host=host, port=port, cause=cause) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
