"""Rows in pieces, so that one pass serves an array, a folder of files and a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from denshare.density import Floats

T = TypeVar("T")
R = TypeVar("R")

Partition = Floats | Iterable[Floats]
"""An array (n, d), or something picklable that yields the same such arrays each time it is gone through."""

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(_CORES, 8)  # each holds a batch, and more gain little while they share Python's lock


class Map(Protocol):
    def __call__(self, function: Callable[[T], R], items: Sequence[T], /) -> Iterable[R]:
        """One result for each item, in order. It may run `function` anywhere, and more than once."""


def in_threads(function: Callable[[T], R], items: Sequence[T], /) -> Iterator[R]:
    if len(items) == 1:
        yield function(items[0])
        return
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(function, items)
