"""A source's rows in many files: finding them, and the free pass that checks them before anything is paid."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from denshare.data.columns import Column, name_key
from denshare.data.ids import numbers_of
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats.options import ReadOptions, SourceInput
from denshare.privacy.partitions import Map
from denshare.tables.finding import FoundFile, find_files
from denshare.tables.parts import FilePart, HeldPart, Layout, columns_of, parts_of
from denshare.tables.selection import headings_for


class FileSet(NamedTuple):
    files: list[FoundFile]
    layout: Layout


@dataclass(frozen=True, eq=False, repr=False)
class CheckedParts:
    """Its counts are exact, so they are for the sender alone."""

    parts: Sequence[FilePart]
    columns: list[Column]
    sizes: list[int]
    skipped: int
    bytes_if_held: int

    def __len__(self) -> int:
        return sum(self.sizes)

    def held(self, map: Map) -> Self:
        return replace(self, parts=list(map(HeldPart.of, self.parts)))

    def gathered(self) -> Observations:
        batches = [batch for part in self.parts for batch in part.batches()]
        rows = np.concatenate([batch.rows for batch in batches])
        ids = [chunk for batch in batches if batch.ids is not None for chunk in batch.ids.cast(pa.string()).chunks]
        return Observations(rows, rows, self.columns, people=numbers_of(pa.chunked_array(ids)) if ids else None)


def find(options: SourceInput, reading: ReadOptions, folder: Path, names: Iterable[str]) -> FileSet:
    """Runs where the files are, which `names` gives as files or patterns. The first of them settles the columns."""
    files = find_files(list(names), folder)
    with files[0].reading():
        table = columns_of(files[0], reading)
        headings = headings_for(table, options.replaced(x=table), known=None)
        table.chosen(list(headings.values()), options.person)
    return FileSet(files, Layout(files[0].name, frozenset(map(name_key, table.names)), headings, options, reading))


def check(found: FileSet, map: Map) -> CheckedParts:
    """Reads every row once, and refuses only what is malformed."""
    parts = [part for parts in map(partial(parts_of, found.layout), found.files) for part in parts]
    counts = np.array(list(map(_counted, parts)), dtype=np.int64).reshape(-1, 3)
    rows, skipped, size = counts.sum(axis=0).tolist()
    if not rows:
        raise InvalidInput("no_complete_row")
    return CheckedParts(parts, [Column(name) for name in found.layout.headings], counts[:, 0].tolist(), skipped, size)


def _counted(part: FilePart) -> tuple[int, int, int]:
    rows = skipped = size = 0
    for batch in part.batches():
        rows += len(batch.rows)
        skipped += batch.skipped
        size += batch.rows.nbytes + (0 if batch.ids is None else batch.ids.nbytes)
    return rows, skipped, size
