"""Pieces of files that can be read again and again, on any machine that sees the files, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.data.columns import name_key
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_MAGNITUDE
from denshare.privacy.people import Ids
from denshare.tables.finding import FoundFile
from denshare.tables.numbers import DecimalMark, NumberReader
from denshare.tables.parquet import read_columns, row_group_runs, stream_parquet
from denshare.tables.reading import guarded, read_table
from denshare.tables.table import Table

_HASHED_ROWS = 2**16


@dataclass(frozen=True)
class Layout:
    """The columns that every file must have, in any order, and what to read of them."""

    first_file: str
    keys: frozenset[str]
    headings: list[str]
    person: str | None
    sheet: str | None
    decimal: DecimalMark | None

    def check(self, table: Table) -> None:
        keys = set(map(name_key, table.names))
        if keys != self.keys:
            # Its own headings are not quoted, since a file that lacks them has a record in their place.
            if lacking := self.keys - keys:
                raise InvalidInput("file_lacks_column", column=min(lacking), first=self.first_file)
            raise InvalidInput("file_has_more_columns", first=self.first_file)


class Batch(NamedTuple):
    """The rows that have every value, and an id if ids are asked for."""

    rows: Floats
    ids: pa.ChunkedArray | None
    skipped: int


class Part(ABC):
    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    def __iter__(self) -> Iterator[Floats]:
        return (batch.rows for batch in self.batches())

    def ids(self) -> Iterator[Ids]:
        for batch in self.batches():
            assert batch.ids is not None
            for start in range(0, len(batch.ids), _HASHED_ROWS):
                yield _as_text(batch.ids[start : start + _HASHED_ROWS])


@dataclass(frozen=True, eq=False, repr=False)
class HeldPart(Part):
    held: list[Batch]

    @classmethod
    def of(cls, part: Part) -> "HeldPart":
        return cls(list(part.batches()))

    def batches(self) -> Iterator[Batch]:
        return iter(self.held)


@dataclass(frozen=True, eq=False, repr=False)
class WholeFile(Part):
    """Text and workbooks show their layout only as a whole."""

    file: FoundFile
    layout: Layout

    def batches(self) -> Iterator[Batch]:
        layout = self.layout
        with self.file.reading():
            table = read_table(self.file.path.read_bytes(), sheet=layout.sheet, decimal=layout.decimal)
            layout.check(table)
            batch = _complete(table.numbers(table.chosen(layout.headings, layout.person)), table, layout)
        yield batch


@dataclass(frozen=True, eq=False, repr=False)
class RowGroups(Part):
    file: FoundFile
    layout: Layout
    columns: list[str]
    """The layout's headings and person, as this file spells them."""
    groups: range
    first_row: int

    def batches(self) -> Iterator[Batch]:
        tables = stream_parquet(self.file.path, self.groups, self.first_row, self.columns)
        while True:
            with self.file.reading():
                batch = guarded(lambda: next(map(self._batch, tables), None))
            if batch is None:
                return
            yield batch

    def _batch(self, table: Table) -> Batch:
        # The mark is never inferred: a row's reading must not depend on which rows share its batch.
        reader = NumberReader(table.row_numbers, self.layout.decimal or ".", point_is_usual=True)
        columns = [
            cells.stored if cells.is_numeric else reader.read({name: cells})[0]
            for name, cells in table.chosen(self.layout.headings, self.layout.person).items()
        ]
        return _complete(np.array(columns).T, table, self.layout)


def columns_of(file: FoundFile, sheet: str | None, decimal: DecimalMark | None) -> Table:
    """As much of a file as it takes to choose its columns. Call it while `file.reading()`."""
    if file.is_parquet:
        return guarded(lambda: read_columns(file.path))
    return read_table(file.path.read_bytes(), sheet=sheet, decimal=decimal)


def parts_of(layout: Layout, file: FoundFile) -> list[Part]:
    if not file.is_parquet:
        return [WholeFile(file, layout)]
    with file.reading():
        table = columns_of(file, layout.sheet, layout.decimal)
        layout.check(table)
        columns = [table.spelling(name) for name in [*layout.headings, layout.person] if name is not None]
        return [RowGroups(file, layout, columns, *run) for run in guarded(lambda: row_group_runs(file.path))]


def _complete(rows: Floats, table: Table, layout: Layout) -> Batch:
    ids = None if layout.person is None else _people(table, layout.person)
    is_clean = rows.min(initial=0) >= -MAX_MAGNITUDE and rows.max(initial=0) <= MAX_MAGNITUDE  # false for NaN
    if is_clean and (ids is None or not ids.null_count):
        return Batch(rows, ids, 0)
    kept = np.asarray(~np.isnan(rows).any(axis=1))
    if ids is not None:
        kept &= np.asarray(ids.is_valid(), dtype=bool)
        ids = ids.filter(kept)
    if (huge := (np.abs(rows) > MAX_MAGNITUDE) & kept[:, None]).any():
        row, column = np.argwhere(huge)[0]
        raise InvalidInput(
            "too_large", rows=[table.row_numbers[row]], column=layout.headings[column], limit=MAX_MAGNITUDE
        )
    complete = rows.compress(kept, axis=0)
    return Batch(complete, ids, len(rows) - len(complete))


def _people(table: Table, name: str) -> pa.ChunkedArray:
    """Most passes ask only which rows have an id, so integers are not yet turned into text."""
    ids = table.column(name).values
    return ids if pa.types.is_integer(ids.type) else table.people(name)


def _as_text(ids: pa.ChunkedArray) -> Ids:
    text = ids.cast(pa.string()).combine_chunks()
    _, offsets, content = text.buffers()
    start = np.frombuffer(offsets, np.int32)[text.offset]
    lengths = np.asarray(pc.binary_length(text), dtype=np.intp)
    return Ids(np.frombuffer(content, np.uint8)[start : start + lengths.sum()], lengths)
