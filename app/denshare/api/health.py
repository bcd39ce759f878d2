"""The routes that a supervisor polls."""

from fastapi import APIRouter, Depends

from denshare.api.context import Shared
from denshare.api.parsing import refuse_query

router = APIRouter(tags=["health"], dependencies=[Depends(refuse_query)])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process lives."""
    return {"status": "ok"}


@router.get("/readyz")
def ready(shared: Shared) -> dict[str, str]:
    """The database answers."""
    shared.database.ping()
    return {"status": "ok"}
