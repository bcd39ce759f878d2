"""A worker process, which runs one call at a time and can be ended at any moment.

The pools of the standard library and of anyio cannot end one worker, or copy a body whole while they hold the
interpreter's lock. Here a body goes through a pipe piece by piece, either way, and never touches the disk.
"""

import io
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")
Work = Callable[[bytes], tuple[T, bytes]]
"""From a request's body to an outcome and the answer's body."""

_NICENESS = 5
_PIECE_BYTES = 2**18

if sys.platform == "win32":
    _START = multiprocessing.get_context("spawn")
else:
    # Forked from a process that has loaded the code and never sees a request, a new worker is ready at once.
    _START = multiprocessing.get_context("forkserver")
    _START.set_forkserver_preload(["denshare.api.preload"])


class Worker:
    """Its methods block."""

    def __init__(self) -> None:
        self._pipe, theirs = _START.Pipe()
        self._process = _START.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def call(self, function: Work[T], body: deque[bytes]) -> tuple[T, deque[bytes]]:
        """What `function` makes of the body, which is emptied. Raises `EOFError` or `OSError` if the worker ends."""
        self._pipe.send((function, len(body)))
        while body:
            self._pipe.send_bytes(body.popleft())
        outcome, pieces = self._pipe.recv()
        return outcome, deque(self._pipe.recv_bytes() for _ in range(pieces))

    def end(self) -> None:
        """Returns once the process, and all that was in its memory, is gone."""
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection) -> None:
    # Ctrl-C and a service manager signal every process, but it is the server that says when the work is done.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)  # on a busy machine, the server comes first
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            function, pieces = pipe.recv()
            _send(pipe, *function(_received(pipe, pieces)))


def _send(pipe: Connection, outcome: Any, body: bytes) -> None:
    starts = range(0, len(body), _PIECE_BYTES)
    pipe.send((outcome, len(starts)))
    for start in starts:
        pipe.send_bytes(memoryview(body)[start : start + _PIECE_BYTES])


def _received(pipe: Connection, pieces: int) -> bytes:
    body = io.BytesIO()
    for _ in range(pieces):
        body.write(pipe.recv_bytes())
    return body.getvalue()


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
