"""What the handlers of one process share, from its start to its end."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from threadpoolctl import threadpool_limits

from denshare.api.settings import Settings
from denshare.service.origins import Origins
from denshare.service.source import SourceService
from denshare.service.target import TargetService
from denshare.store.database import Database

T = TypeVar("T")


class Pool(ThreadPoolExecutor):
    """One thread per core, for work that must stay off the event loop."""

    def __init__(self) -> None:
        super().__init__(max_workers=max(2, os.cpu_count() or 1))

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(work))


@dataclass(frozen=True)
class Context:
    """Fits and questions have a pool each, so that a question never waits for a fit."""

    database: Database
    source: SourceService
    target: TargetService
    fits: Pool
    questions: Pool


@contextmanager
def opened(settings: Settings) -> Iterator[Context]:
    # The pools already fill the cores, and BLAS's own threads would make small matrices many times slower.
    with threadpool_limits(1), Database(settings.database) as database, Pool() as fits, Pool() as questions:
        source = SourceService(database)
        origins = Origins(settings.sources, own=source if settings.role == "both" else None)
        yield Context(database, source, TargetService(database, origins), fits, questions)


async def _of_request(request: Request) -> Context:
    context: Context = request.state.context
    return context


Shared = Annotated[Context, Depends(_of_request)]
