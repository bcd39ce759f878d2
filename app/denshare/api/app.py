"""Puts one role's application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import metadata

from fastapi import Depends, FastAPI
from fastapi.middleware import Middleware
from fastapi_offline import FastAPIOffline

from denshare.api import context, operations, problems, questions, source, target
from denshare.api.gate import Gate
from denshare.api.parsing import refuse_repeats
from denshare.api.settings import Settings
from denshare.api.telemetry import Telemetry
from denshare.api.workers import Lane, Workers, start_worker

_ROUTERS = {
    "source": [source.router],
    "target": [target.router, questions.router],
    "both": [source.router, target.router, questions.router],
}


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        with context.opened(settings) as shared:
            shared.access.needs_key()  # known from the start, so that /healthz never has to ask the database
            await start_worker()
            yield {"context": shared, "workers": Workers(Lane("fits", settings), Lane("questions", settings))}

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
    for router in (*_ROUTERS[settings.role], operations.router):
        app.include_router(router)
    return app
