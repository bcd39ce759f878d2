"""Puts one role's application together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import metadata

from fastapi import Depends, FastAPI
from fastapi.middleware import Middleware
from fastapi_offline import FastAPIOffline

from denshare.api import (
    context,
    examples,
    operations,
    problems,
    questions,
    releases,
    site,
    source,
    source_page,
    tables,
    target,
    target_page,
    verification,
)
from denshare.api.gate import Gate
from denshare.api.pools import started_pools
from denshare.api.queries import refuse_repeats
from denshare.api.settings import Settings
from denshare.api.telemetry import Telemetry
from denshare.wiping import wipe_freed_memory

# In the order of /docs, whose examples build on those above them.
_OF_TARGET = [target.router, questions.router, verification.router]
_ROUTERS = {
    "source": [source.router, releases.router, source_page.router],
    "target": [*_OF_TARGET, target_page.router],
    "both": [source.router, releases.router, *_OF_TARGET, source_page.router, target_page.router],
}


def create_app(settings: Settings, example_files: site.Examples) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        wipe_freed_memory()
        with context.opened(settings) as shared, started_pools(settings) as pools:
            shared.access.needs_key()  # known from the start, so that /healthz never has to ask the database
            gc.freeze()  # or a full collection would walk the loaded libraries, and stall every request meanwhile
            yield {"context": shared, "pools": pools}

    package = metadata("denshare")
    # /docs is served from here: a script from a CDN would run with the right to spend the budget.
    app = FastAPIOffline(
        title="denshare",
        summary=package["Summary"],
        version=package["Version"],
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        middleware=[Middleware(Telemetry), Middleware(Gate)],
        dependencies=[Depends(refuse_repeats)],
        exception_handlers=problems.HANDLERS,
        responses=problems.DOCUMENTED,
        # FastAPI's own telemetry would record query strings and the text of exceptions.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    page = site.router_for(settings, example_files)
    for router in (*_ROUTERS[settings.role], tables.router, operations.router, page):
        app.include_router(router)
    describe = app.openapi
    app.openapi = cache(lambda: examples.kept_apart(describe()))  # type: ignore[method-assign]
    return app
