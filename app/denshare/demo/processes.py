"""`denshare serve` as a child process."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from denshare.errors import Unavailable
from denshare.store.database import url_of

_PATIENCE_SECONDS = 120
_SHUTDOWN_SECONDS = 15


@dataclass(frozen=True)
class Service:
    url: str
    http: httpx.Client
    process: subprocess.Popen[str]
    log: Path


@contextmanager
def running(role: str, folder: Path, *options: str, environment: Mapping[str, str] | None = None) -> Iterator[Service]:
    """Serves `role`, with its database and log in `folder`, until the block ends. By default on any free port."""
    command = [sys.executable, "-P", "-m", "denshare.cli", "serve", "--role", role, "--port", "0"]
    command += ["--database", url_of(folder / f"{role}.db"), *options]
    # The user's own settings are meant for their own service.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("DENSHARE_")}
    log = folder / f"{role}.log"
    with (
        log.open("a") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env={**inherited, **(environment or {})}
        ) as process,
    ):
        try:
            greeting = process.stdout.readline() if process.stdout else ""
            if not greeting:
                raise Unavailable("demo_start_failed", role=role, log=str(log))
            url = greeting.split()[-1]
            with httpx.Client(base_url=url, timeout=_PATIENCE_SECONDS, trust_env=False) as http:
                http.get("/readyz").raise_for_status()  # its port is open already, so this waits its turn
                yield Service(url, http, process, log)
        finally:
            _stop(process)


def port_if_free(port: int) -> int:
    """`port`, or else 0, which stands for any free one."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port


def _stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    try:
        process.wait(_SHUTDOWN_SECONDS)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        process.kill()
