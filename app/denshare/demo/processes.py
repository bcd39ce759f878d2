"""`denshare serve` as a child process."""

import os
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
def running(
    role: str, folder: Path, *options: str, port: int = 0, environment: Mapping[str, str] | None = None
) -> Iterator[Service]:
    """Serves `role`, with its database and log in `folder`, until the block ends. On `port`, or else any free one."""
    command = [sys.executable, "-P", "-m", "denshare.cli", "serve", "--role", role]
    command += ["--database", url_of(folder / f"{role}.db"), *options]
    # The user's own settings are meant for their own service.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("DENSHARE_")}
    log = folder / f"{role}.log"
    # Only the service can find out whether the port is free: one that we probed could be taken before it starts.
    for choice in (port, 0) if port else (0,):
        with _child([*command, f"--port={choice}"], {**inherited, **(environment or {})}, log) as process:
            if process.stdout and (greeting := process.stdout.readline()):
                url = greeting.split()[-1]
                with httpx.Client(base_url=url, timeout=_PATIENCE_SECONDS, trust_env=False) as http:
                    http.get("/readyz").raise_for_status()  # its port is open already, so this waits its turn
                    yield Service(url, http, process, log)
                return
    raise Unavailable("demo_start_failed", role=role, log=str(log))


@contextmanager
def _child(command: list[str], environment: Mapping[str, str], log: Path) -> Iterator[subprocess.Popen[str]]:
    with (
        log.open("a") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment) as process,
    ):
        try:
            yield process
        finally:
            _stop(process)


def _stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    try:
        process.wait(_SHUTDOWN_SECONDS)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        process.kill()
