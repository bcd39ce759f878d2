"""A map that runs on Dask distributed. A task reads its own rows and keeps none, so Dask never holds a row."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from denshare.errors import DenshareError, InvalidInput, Unavailable
from denshare.privacy.partitions import Map, R, T

_PATIENCE_SECONDS = 10


@contextmanager
def cluster_map(address: str) -> Iterator[Map]:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidInput("--cluster needs Dask; install it with: pip install 'denshare[cluster]'") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise Unavailable(f"no Dask scheduler answers at {address}; give its address, as tcp://HOST:PORT") from None
    with client:
        _check_workers(client)
        yield partial(_on_workers, client)


def _check_workers(client: Any) -> None:
    """Tallies from another version need not keep to this one's bounds."""
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise Unavailable("the cluster has no workers; start some with `dask worker ADDRESS`") from None
    own = version("denshare")
    for worker, theirs in client.run(version, "denshare", on_error="return").items():
        if theirs != own:
            raise Unavailable(f"the worker at {worker} does not have denshare {own}; install it on every machine")


def _on_workers(client: Any, function: Callable[[T], R], items: Sequence[T], /) -> Iterator[R]:
    # Wrapped in a partial, an item is opaque to Dask, which would otherwise search it for tasks of its own.
    tasks = [partial(_contained, function, item) for item in items]
    with _as_unavailable():
        futures = client.map(_run, tasks, pure=False)
    try:
        for future in futures:
            with _as_unavailable():
                result = future.result()
            if isinstance(result, DenshareError):
                raise result
            yield result
    finally:
        for future in futures:
            future.release()


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Dask's have no common base
        raise Unavailable(f"the cluster failed with {type(error).__name__}; its scheduler's log says why") from None


def _run(task: Callable[[], R]) -> R:
    return task()


def _contained(function: Callable[[T], R], item: T) -> R | DenshareError:
    """Returns an error, bare of its traceback and causes, since Dask would log one that was raised."""
    try:
        return function(item)
    except DenshareError as error:
        return type(error)(str(error))
    except Exception as error:  # its text may quote a row
        return Unavailable(f"a worker failed with {type(error).__name__}")
