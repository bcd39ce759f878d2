"""A map that runs on Dask distributed. A task reads its own rows and keeps none, so Dask never holds a row."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from denshare.errors import DenshareError, InvalidInput, Unavailable
from denshare.privacy.partitions import Map, R, T

_PATIENCE_SECONDS = 10
_DESERTED_SECONDS = 60  # long enough for Dask to restart a worker
_POLL_SECONDS = 1
_VERSION = version("denshare")  # of the code that runs, even if another is installed later


@contextmanager
def cluster_map(address: str) -> Iterator[Map]:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidInput("dask_missing") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise Unavailable("no_scheduler", address=address) from None
    with client:
        _check_workers(client)
        yield partial(_on_workers, client)


def _check_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise Unavailable("no_workers") from None
    _check_versions(client)


def _check_versions(client: Any) -> None:
    """Tallies from another version need not keep to this one's bounds."""
    for worker, theirs in client.run(version, "denshare", on_error="return").items():
        if theirs != _VERSION:
            raise Unavailable("worker_lacks_version", worker=worker, version=_VERSION)


def _on_workers(client: Any, function: Callable[[T], R], items: Sequence[T], /) -> Iterator[R]:
    # Wrapped in a partial, an item is opaque to Dask, which would otherwise search it for tasks of its own.
    tasks = [partial(_contained, _VERSION, function, item) for item in items]
    with _as_unavailable():
        futures = client.map(_run, tasks, pure=False)
    try:
        for future in futures:
            with _as_unavailable():
                result = _result(client, future)
            if isinstance(result, DenshareError):
                raise result
            yield result
    finally:
        for future in futures:
            future.release()


def _result(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever for a worker to come."""
    seconds, attended = _POLL_SECONDS, time.monotonic()
    while True:
        try:
            return future.result(timeout=seconds)
        except TimeoutError:
            if future.status == "finished":
                seconds *= 2  # the time-out may have cut its download short
        except Exception:
            _check_versions(client)  # another version may fail before it reaches the task's own check
            raise
        if client.nthreads():
            attended = time.monotonic()
        elif time.monotonic() - attended > _DESERTED_SECONDS:
            raise Unavailable("cluster_deserted", deserted_seconds=_DESERTED_SECONDS)


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except DenshareError:
        raise
    except Exception as error:  # Dask's have no common base
        raise Unavailable("cluster_failed", failure=type(error).__name__) from None


def _run(task: Callable[[], R]) -> R:
    return task()


def _contained(wanted: str, function: Callable[[T], R], item: T) -> R | DenshareError:
    """Returns an error, bare of its traceback and causes, since Dask would log one that was raised."""
    if wanted != _VERSION:
        return Unavailable("worker_of_other_version", version=_VERSION, wanted=wanted)
    try:
        return function(item)
    except DenshareError as error:
        return type(error).of(error.notices)
    except Exception as error:  # its text may quote a row
        return Unavailable("worker_failed", failure=type(error).__name__)
