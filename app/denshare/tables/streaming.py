"""A source's rows in many files: finding them, and the free pass that checks them before anything is paid."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from denshare.data.columns import Column, name_key
from denshare.data.ids import numbers_of
from denshare.data.observations import Observations, skipped_in
from denshare.errors import InvalidInput
from denshare.formats.options import ReadOptions, SourceInput
from denshare.formats.reading import ColumnRead, Reading
from denshare.limits import MAX_PANEL_COLUMNS
from denshare.notices import Notice
from denshare.privacy.partitions import Map
from denshare.tables.dates import with_age
from denshare.tables.finding import FoundFile, find_files
from denshare.tables.joining import JoinedParts
from denshare.tables.long import joins_by_id
from denshare.tables.parts import FilePart, HeldPart, Layout, agreed_columns, columns_of, parts_of
from denshare.tables.selection import check_choice, chosen


class FileSet(NamedTuple):
    files: list[FoundFile]
    layout: Layout


@dataclass(frozen=True, eq=False, repr=False)
class CheckedParts:
    """Its counts are exact, so they are for the sender alone."""

    parts: Sequence[FilePart]
    columns: list[Column]
    sizes: list[int]
    notices: list[Notice]
    bytes_if_held: int

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def skipped(self) -> int:
        return skipped_in(self.notices)

    @property
    def reading(self) -> Reading:
        columns = [ColumnRead(name=column.name, unit=column.unit) for column in self.columns]
        return Reading(rows_used=len(self), columns=columns, notices=self.notices)

    def held(self, map: Map) -> Self:
        return replace(self, parts=list(map(HeldPart.of, self.parts)))

    def gathered(self) -> Observations:
        batches = [batch for part in self.parts for batch in part.batches()]
        ids = [chunk for batch in batches if batch.ids is not None for chunk in batch.ids.cast(pa.string()).chunks]
        people = numbers_of(pa.chunked_array(ids)) if ids else None
        return Observations.stacked([batch.rows for batch in batches], self.columns, people)


def find(options: SourceInput, reading: ReadOptions, folder: Path, names: Iterable[str]) -> FileSet:
    """Runs where the files are, which `names` gives as files or patterns. The first of them settles the columns."""
    files = find_files(list(names), folder)
    with files[0].reading():
        table = with_age(raw := columns_of(files[0], reading), options)
        # Only its types may choose a Parquet file's columns, since its first rows are not all of them.
        whole = table.take(np.zeros(len(table), dtype=bool)) if files[0].is_parquet else table
        check_choice(table, choice := chosen(whole, options, None, options.groups), options)
        if not options.long:
            table.chosen(list(choice.headings.values()), options.person, MAX_PANEL_COLUMNS)
    return FileSet(files, Layout(files[0].name, frozenset(map(name_key, raw.names)), choice, options, reading))


def check(found: FileSet, map: Map) -> CheckedParts:
    """Reads every row once, and refuses only what is malformed."""
    layout, options = found.layout, found.layout.options
    own = [part for parts in map(partial(parts_of, layout), found.files) for part in parts]
    must_join = options.long and (
        joins_by_id(options.long, layout.choice.headings, options.person) or (options.person and options.groups)
    )
    parts: Sequence[FilePart] = [JoinedParts(own, layout)] if must_join else own
    counts = list(map(_counted, parts))
    if not (columns := [columns for count in counts for columns in count.columns]):
        raise InvalidInput("no_complete_row")
    filled = {column for count in counts for column in count.filled}
    notices = _summed(notice for count in counts for notice in count.notices)
    sizes, size = [count.rows for count in counts], sum(count.size for count in counts)
    return CheckedParts(parts, agreed_columns(columns[0], filled), sizes, notices, size)


class _Count(NamedTuple):
    rows: int
    size: int
    columns: set[tuple[Column, ...]]
    filled: set[Column]
    """Those with a result. A batch that has none may not know the unit."""
    notices: list[Notice]


def _counted(part: FilePart) -> _Count:
    rows, size, columns, notices = 0, 0, set(), list[Notice]()
    filled: set[Column] = set()
    for batch in part.batches():
        rows += len(batch.rows)
        size += batch.rows.low.nbytes + (0 if batch.ids is None else batch.ids.nbytes)
        columns |= {tuple(batch.rows.columns or ())} if len(batch.rows) else set()
        filled |= {own for at, own in enumerate(batch.rows.columns or ()) if not np.isnan(batch.rows.low[:, at]).all()}
        notices = _summed([*notices, *batch.rows.notices])
    return _Count(rows, size, columns, filled, notices)


def _summed(notices: Iterable[Notice]) -> list[Notice]:
    """The first of each kind, which counts the rows of all."""
    first: dict[tuple[str, Any], Notice] = {}
    for notice in notices:
        known = first.setdefault(kind := (notice.code, notice.values.get("name")), notice)
        if known is not notice and "count" in notice.values:
            first[kind] = replace(
                known, values={**known.values, "count": known.values["count"] + notice.values["count"]}
            )
    return list(first.values())
