"""Rows in pieces, so that one pass serves an array, a folder of files and a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from denshare.cores import usable_cores
from denshare.density import Floats

T = TypeVar("T")
R = TypeVar("R")

Partition = Floats | Iterable[Floats]
"""An array (n, d), or something picklable that yields the same such arrays each time it is gone through."""

_MOST_THREADS = 8  # each holds a batch, and more gain little while they share Python's lock


class Map(Protocol):
    def __call__(self, function: Callable[[T], R], items: Sequence[T], /) -> Iterable[R]:
        """One result for each item, in order. It may run `function` anywhere, and more than once."""


def thread_count() -> int:
    return min(usable_cores(), _MOST_THREADS)


def in_threads(function: Callable[[T], R], items: Sequence[T], /) -> Iterator[R]:
    if len(items) == 1:
        yield function(items[0])
        return
    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(function, items)
