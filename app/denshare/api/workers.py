"""Requests with a body are parsed and answered in worker processes.

A thread would hold the interpreter's lock against queries and health checks while it parsed, and could not be
stopped at the time limit. A body reaches its worker through a pipe, so no row is ever written to disk.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

import anyio
from anyio import to_process
from fastapi import Depends, Request, Response
from pydantic import BaseModel

from denshare.api.context import Context, opened
from denshare.api.files import refuse_forms
from denshare.api.parsing import declared_size, read_body, refuse_query, require_json
from denshare.api.settings import Settings
from denshare.api.telemetry import JOBS, Crash
from denshare.errors import DenshareError, SolverError, Unavailable
from denshare.limits import MAX_BODY_BYTES, MAX_HELD_BYTES, MAX_JOBS

_NICENESS = 5
T = TypeVar("T")
Job = Callable[..., BaseModel | Response]
"""A function at a module's top level. It is given a `Context`, then the body if there is one, then its arguments."""


@dataclass
class Lane:
    """One kind of work: one job per core runs, a few more wait, and the rest are turned away."""

    name: str
    settings: Settings
    _running: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(os.cpu_count() or 1))
    _held: list[int] = field(default_factory=list)

    async def answer(
        self, request: Request, job: Job, *arguments: Any, status: int = 200, max_bytes: int = MAX_BODY_BYTES
    ) -> Response:
        """Runs `job` on the request's JSON body and `arguments`."""
        require_json(request)
        await refuse_query(request)
        # The place is taken before the body is read, so that a crowd cannot fill the memory.
        with self._place(declared_size(request, max_bytes)):
            return await self._run(job, await read_body(request, max_bytes), *arguments, status=status)

    async def answer_file(
        self, request: Request, job: Job, *arguments: Any, status: int = 200, max_bytes: int = MAX_BODY_BYTES
    ) -> Response:
        """Runs `job` on the file that is the request's body, and `arguments`."""
        with self._place(declared_size(request, max_bytes)):
            body = await read_body(request, max_bytes)
            refuse_forms(request, body)
            return await self._run(job, body, *arguments, status=status)

    async def answer_query(self, job: Job, *arguments: Any) -> Response:
        """For a request with no body, whose answer may be too much work for a thread."""
        with self._place(0):
            return await self._run(job, *arguments)

    @contextmanager
    def _place(self, size: int) -> Iterator[None]:
        if len(self._held) >= MAX_JOBS or sum(self._held) + size > MAX_HELD_BYTES:
            raise Unavailable("the service has all the work that it can hold; nothing was spent, so try again shortly")
        self._held.append(size)
        try:
            with JOBS.labels(self.name).track_inprogress():
                yield
        finally:
            self._held.remove(size)

    async def _run(self, job: Job, *arguments: Any, status: int = 200) -> Response:
        try:
            async with self._running:
                with anyio.fail_after(self.settings.time_limit):
                    return await _in_worker(_work, self.settings, job, arguments, status)
        except TimeoutError:
            raise SolverError(
                f"the work passed the time limit of {self.settings.time_limit:g} seconds; send less. "
                "A fit that had begun stays paid for"
            ) from None
        except anyio.BrokenWorkerProcess:
            raise Unavailable(
                "the work was cut off, and a fit that had begun stays paid for",
                for_operator="a worker process died; the machine may be short of memory",
            ) from None


@dataclass(frozen=True)
class Workers:
    """Fits and questions have a lane each, so that a question never waits for a fit."""

    fits: Lane
    questions: Lane


async def start_worker() -> None:
    """Has one worker load its code ahead of the first request."""
    await _in_worker(_settle_in)


async def _of_request(request: Request) -> Workers:
    workers: Workers = request.state.workers
    return workers


Pool = Annotated[Workers, Depends(_of_request)]


async def _in_worker(function: Callable[..., T], *arguments: Any) -> T:
    """Cancelling this kills the worker. The lanes bound how many run, so anyio's shared bound is set aside."""
    return await to_process.run_sync(function, *arguments, cancellable=True, limiter=anyio.CapacityLimiter(1))


# What follows runs in a worker, which keeps its context from its first job until it ends with its server.
_resources = ExitStack()
_context: Context | None = None


def _settle_in() -> None:
    # Ctrl-C and a service manager signal every process, but it is the server that says when the work is done.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(max(0, _NICENESS - os.nice(0)))  # on a busy machine, queries come first


def _work(settings: Settings, job: Job, arguments: tuple[Any, ...], status: int) -> Response:
    global _context
    _settle_in()
    try:
        _context = _context or _resources.enter_context(opened(settings))
        answer = job(_context, *arguments)
        if isinstance(answer, Response):
            return answer
        return Response(answer.model_dump_json(), status, media_type="application/json")
    except DenshareError:
        raise
    except Exception as error:
        raise Crash.of(error) from None
