"""Database lookups that every request needs, shared among the requests that arrive together."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from anyio import to_thread

T = TypeVar("T")


class Lookups:
    """A request joins only a lookup that has not started, so its answer is never older than the request itself.

    Equal lookups take turns, so the busier the service is, the more requests share each.
    """

    def __init__(self) -> None:
        self._unstarted: dict[Hashable, asyncio.Task[Any]] = {}
        self._running: dict[Hashable, asyncio.Task[Any]] = {}

    async def __call__(self, function: Callable[..., T], *arguments: Hashable) -> T:
        key = (function, *arguments)
        if key not in self._unstarted:
            self._unstarted[key] = asyncio.create_task(self._run(key, function, arguments))
        answer: T = await asyncio.shield(self._unstarted[key])  # one caller's leaving must not fail the others
        return answer

    async def _run(self, key: Hashable, function: Callable[..., T], arguments: tuple[Hashable, ...]) -> T:
        if key in self._running:
            await asyncio.wait([self._running[key]])
        self._running[key] = self._unstarted.pop(key)
        try:
            return await to_thread.run_sync(function, *arguments)
        finally:
            del self._running[key]
