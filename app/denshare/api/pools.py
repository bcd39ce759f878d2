"""Whatever may take long, and whatever has a body, is answered by a worker process.

A thread would hold the interpreter's lock against queries and health checks, and could not be stopped.
"""

import math
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import anyio
from anyio import to_thread
from fastapi import Request, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from denshare.api.bodies import declared_size, reader_for, received
from denshare.api.context import Context, opened
from denshare.api.settings import Settings
from denshare.api.telemetry import JOBS, Crash, may_hold_source_rows
from denshare.api.workers import Work, Worker
from denshare.cores import usable_cores
from denshare.errors import CutOff, DenshareError, TimeLimit, Unavailable
from denshare.formats.document import Document
from denshare.limits import MAX_BODY_BYTES, MAX_HELD_BYTES, MAX_JOBS

T = TypeVar("T")
Job = Callable[..., BaseModel | Response]
"""A function at a module's top level. It is given a `Context`, the request as a document, and its own arguments."""
_Work = Work[Response | Exception]


class Pool:
    """One kind of work: `size` jobs run, a few more wait, and the rest are turned away.

    A job that `stores` its result is finished even if its caller leaves, and has the whole time limit from its start,
    since cutting it short may waste budget. Any other ends when its caller leaves, and its wait counts too.
    """

    def __init__(self, name: str, settings: Settings, size: int, *, stores: bool) -> None:
        self._name, self._settings, self._stores = name, settings, stores
        self._running = anyio.Semaphore(size)
        self._held: list[int] = []
        self._idle: list[Worker] = []

    async def answer(
        self,
        request: Request,
        kind: type[Document],
        job: Job,
        *arguments: Any,
        status: int = 200,
        max_bytes: int = MAX_BODY_BYTES,
    ) -> Response:
        """Runs `job` on the document of that `kind` in the request's body, which may be JSON or a file."""
        read = await reader_for(kind, request)
        # The place is taken before the body is read, so that a crowd cannot fill the memory.
        with self._place(declared_size(request, max_bytes)):
            async with received(request, max_bytes) as body:
                return await self._run(request, partial(_work, self._settings, read, job, arguments, status), body)

    async def answer_query(self, request: Request, query: Document, job: Job, *arguments: Any) -> Response:
        """For a request with no body."""
        with self._place(0):
            return await self._run(request, partial(_work, self._settings, query, job, arguments, 200), deque())

    def warm_up(self) -> None:
        self._idle.append(Worker())

    def close(self) -> None:
        while self._idle:
            self._idle.pop().end()

    @contextmanager
    def _place(self, size: int) -> Iterator[None]:
        if len(self._held) >= MAX_JOBS or sum(self._held) + size > MAX_HELD_BYTES:
            raise Unavailable("service_full")
        self._held.append(size)
        try:
            with JOBS.labels(self._name).track_inprogress():
                yield
        finally:
            self._held.remove(size)

    async def _run(self, request: Request, work: _Work, body: deque[bytes]) -> Response:
        outcome: Response | Exception = Unavailable("service_full")

        async def give_up_with_the_caller() -> None:
            nonlocal outcome
            while (await request.receive())["type"] != "http.disconnect":
                pass
            outcome = ClientDisconnect()
            tasks.cancel_scope.cancel()

        limit = self._settings.time_limit
        async with anyio.create_task_group() as tasks:
            tasks.cancel_scope.deadline = anyio.current_time() + limit
            if not self._stores:
                tasks.start_soon(give_up_with_the_caller)
            async with self._running:
                if self._stores:
                    tasks.cancel_scope.deadline = anyio.current_time() + limit
                outcome = TimeLimit("time_limit", limit=limit)
                outcome = await self._in_worker(work, body, reusable=not may_hold_source_rows(request.scope))
            tasks.cancel_scope.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _in_worker(self, work: _Work, body: deque[bytes], *, reusable: bool) -> Response | Exception:
        try:
            async with self._worker(reusable=reusable) as worker:
                outcome, pieces = await _in_thread(worker.call, work, body, abandon=True)
        except (EOFError, OSError):
            return CutOff(
                "worker_died",
                for_operator="a worker process died; the machine may be short of memory",
            )
        return outcome if isinstance(outcome, Exception) else _InPieces(outcome, pieces)

    @asynccontextmanager
    async def _worker(self, *, reusable: bool) -> AsyncIterator[Worker]:
        """It is ended, before anyone is answered, if its work was cut short or it must not be used again."""
        self._idle = [worker for worker in self._idle if worker.is_alive]
        worker, kept = self._idle.pop() if self._idle else await _in_thread(Worker), False
        try:
            yield worker
            if kept := reusable:
                self._idle.append(worker)
        finally:
            if not kept:
                with anyio.CancelScope(shield=True):
                    await _in_thread(worker.end)


@dataclass(frozen=True)
class Pools:
    """Fits and questions have a pool each, so that a question never waits for a fit."""

    fits: Pool
    questions: Pool


@contextmanager
def started_pools(settings: Settings) -> Iterator[Pools]:
    cores = usable_cores()
    # With more questions than cores under way, a quick one gets its turn between slow ones.
    with (
        closing(Pool("fits", settings, cores, stores=True)) as fits,
        closing(Pool("questions", settings, 2 * cores, stores=False)) as questions,
    ):
        fits.warm_up()
        yield Pools(fits, questions)


def pools_of(request: Request) -> Pools:
    pools: Pools = request.state.pools
    return pools


class _InPieces(Response):
    """Sent as it came from the worker, since each copy of a long body would hold up every other request."""

    def __init__(self, head: Response, pieces: deque[bytes]) -> None:
        super().__init__(status_code=head.status_code)
        self.raw_headers, self._pieces = head.raw_headers, pieces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            while len(self._pieces) > 1:
                await send({"type": "http.response.body", "body": self._pieces.popleft(), "more_body": True})
            await send({"type": "http.response.body", "body": b"".join(self._pieces)})
        finally:
            self._pieces.clear()  # they may hold a source's rows, which cycles of references would keep


async def _in_thread(function: Callable[..., T], *arguments: Any, abandon: bool = False) -> T:
    """The pools bound how many run, so anyio's shared bound is set aside."""
    return await to_thread.run_sync(
        function, *arguments, abandon_on_cancel=abandon, limiter=anyio.CapacityLimiter(math.inf)
    )


# What follows runs in a worker, which keeps its context from its first job to its end.
_resources = ExitStack()
_context: Context | None = None


def _work(
    settings: Settings,
    asked: Document | Callable[[bytes], Document],
    job: Job,
    arguments: tuple[Any, ...],
    status: int,
    body: bytes,
) -> tuple[Response | Exception, bytes]:
    global _context
    try:
        _context = _context or _resources.enter_context(opened(settings))
        answer = job(_context, asked(body) if callable(asked) else asked, *arguments)
        if not isinstance(answer, Response):
            answer = Response(answer.model_dump_json(), status, media_type="application/json")
        content, answer.body = bytes(answer.body), b""
        return answer, content
    except DenshareError as error:
        return error, b""
    except Exception as error:
        return Crash.of(error), b""
