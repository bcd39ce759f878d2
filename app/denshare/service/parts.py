"""A source's rows in many files: finding them, and the free pass that checks them before anything is paid."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import name_key
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_COLUMNS
from denshare.privacy.partitions import Map, R, T, in_threads
from denshare.service.files import source_headings
from denshare.tables import DecimalMark
from denshare.tables.finding import FoundFile, find_files
from denshare.tables.parts import HeldPart, Layout, Part, columns_of, parts_of


@dataclass(frozen=True)
class Wanted:
    """Files or patterns, relative to `folder`, and what to read of them."""

    names: Sequence[str]
    folder: Path
    columns: list[str] | None = None
    person: str | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None


class Found(NamedTuple):
    files: list[FoundFile]
    columns: list[str]
    layout: Layout

    @property
    def local_map(self) -> Map:
        """Files that are read whole take turns, so that memory holds only one."""
        return in_threads if all(file.is_parquet for file in self.files) else _in_turn


@dataclass(frozen=True, eq=False, repr=False)
class CheckedParts:
    """Its counts are exact, so they are for the sender alone."""

    parts: Sequence[Part]
    sizes: list[int]
    skipped: int
    bytes_if_held: int

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @property
    def total(self) -> int:
        return self.rows + self.skipped

    def held(self, map: Map) -> Self:
        return replace(self, parts=list(map(HeldPart.of, self.parts)))

    def gathered(self) -> tuple[Floats, NDArray[np.object_] | None]:
        """All the rows and their ids, as arrays."""
        batches = [batch for part in self.parts for batch in part.batches()]
        ids = [np.asarray(batch.ids.cast("string"), dtype=object) for batch in batches if batch.ids is not None]
        return np.concatenate([batch.rows for batch in batches]), np.concatenate(ids) if ids else None


def find(wanted: Wanted) -> Found:
    """Runs where the files are. The first of them settles the columns."""
    files = find_files(wanted.names, wanted.folder)
    with files[0].reading():
        table = columns_of(files[0], wanted.sheet, wanted.decimal)
        pairs = source_headings(table, wanted.columns, wanted.person, y=None)
        if len(pairs) > MAX_COLUMNS:
            raise InvalidInput("column_count", field="columns", limit=MAX_COLUMNS)
        headings = list(table.chosen([heading for _, heading in pairs], wanted.person))
    keys = frozenset(map(name_key, table.names))
    layout = Layout(files[0].name, keys, headings, wanted.person, wanted.sheet, wanted.decimal)
    return Found(files, [name for name, _ in pairs], layout)


def check(found: Found, map: Map) -> CheckedParts:
    """Reads every row once, and refuses only what is malformed."""
    parts = [part for parts in map(partial(parts_of, found.layout), found.files) for part in parts]
    counts = np.array(list(map(_counted, parts)), dtype=np.int64).reshape(-1, 3)
    rows, skipped, size = counts.sum(axis=0).tolist()
    if not rows:
        raise InvalidInput("no_complete_row")
    return CheckedParts(parts, counts[:, 0].tolist(), skipped, size)


def _counted(part: Part) -> tuple[int, int, int]:
    rows = skipped = size = 0
    for batch in part.batches():
        rows += len(batch.rows)
        skipped += batch.skipped
        size += batch.rows.nbytes + (0 if batch.ids is None else batch.ids.nbytes)
    return rows, skipped, size


def _in_turn(function: Callable[[T], R], items: Sequence[T], /) -> Iterable[R]:
    return map(function, items)
