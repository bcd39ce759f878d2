"""What the handlers of one process share, from its start to its end."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from threadpoolctl import threadpool_limits

from denshare.api.lookups import Lookups
from denshare.api.settings import Settings
from denshare.service.access import AccessService
from denshare.service.origins import Origins
from denshare.service.source import SourceService
from denshare.service.target import TargetService
from denshare.store.database import Database


@dataclass(frozen=True)
class Context:
    database: Database
    access: AccessService
    source: SourceService
    target: TargetService
    look_up: Lookups = field(default_factory=Lookups)


@contextmanager
def opened(settings: Settings) -> Iterator[Context]:
    # The workers already fill the cores, and BLAS's own threads would make small matrices many times slower.
    with threadpool_limits(1), Database(settings.database) as database:
        source = SourceService(database, settings.time_limit)
        origins = Origins(settings.sources, source if settings.role == "both" else None, settings.trusted)
        access = AccessService(database, exposed=settings.exposed)
        yield Context(database, access, source, TargetService(database, origins))


async def _of_request(request: Request) -> Context:
    context: Context = request.state.context
    return context


Shared = Annotated[Context, Depends(_of_request)]
