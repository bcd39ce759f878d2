"""Pieces of files that can be read again and again, on any machine that sees the files, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.data.columns import Column, name_key
from denshare.data.observations import NOBODY, Observations
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.options import ReadOptions, SourceInput
from denshare.privacy.people import Ids
from denshare.privacy.rows import as_tallied, check_censored
from denshare.tables.dates import AGE, with_age
from denshare.tables.finding import FoundFile
from denshare.tables.parquet import read_columns, row_group_runs, stream_parquet
from denshare.tables.reading import guarded, read_table
from denshare.tables.selection import Choice, observations_in
from denshare.tables.table import Table

T = TypeVar("T")

_HASHED_ROWS = 2**16


class Batch(NamedTuple):
    """The rows that have every value, and an id if ids are asked for."""

    rows: Observations
    ids: pa.ChunkedArray | None


@dataclass(frozen=True)
class Layout:
    """The columns that every file must have, in any order, and what to read of them."""

    first_file: str
    keys: frozenset[str]
    choice: Choice
    options: SourceInput
    reading: ReadOptions

    @property
    def needed(self) -> list[str]:
        long = self.options.long
        used = [long.name, long.value, long.id, long.unit] if long else self.choice.headings.values()
        units = [column.heading for columns in self.choice.units.values() for column in columns]
        named = list(
            filter(None, [*used, *units, *self.choice.axes.values(), self.options.person, *self.options.where])
        )
        if age := self.options.age:
            return [age.born, age.on, *(name for name in named if name_key(name) != AGE)]
        return named

    def check(self, table: Table) -> None:
        # The file's own headings are not quoted, since one that lacks them has a record in their place.
        if lacking := self.keys - (keys := set(map(name_key, table.names))):
            raise InvalidInput("file_lacks_column", column=min(lacking), first=self.first_file)
        if keys != self.keys:
            raise InvalidInput("file_has_more_columns", first=self.first_file)

    def batch_of(self, table: Table, file: FoundFile) -> Batch:
        person, ids = self.options.person, None
        rows = observations_in(
            table, self.choice, self.options if self.options.long else self.options.replaced(person=None)
        )
        if person:
            # Most passes ask only which rows have an id, so integers are not yet turned into text.
            ids = table.column(person).values
            ids = ids if pa.types.is_integer(ids.type) else table.people(person)
            has_id = np.asarray(ids.is_valid())[rows.has_row] if ids.null_count else None
            rows = replace(rows, people=None if has_id is None else np.where(has_id, 0, NOBODY))
        check_censored(rows := rows.complete())
        if ids is not None and len(rows) < len(table):
            ids = ids.filter(rows.has_row)
        notices = tuple(replace(notice, file=file.name) for notice in rows.notices)
        return Batch(Observations(rows.low, rows.high, rows.columns, groups=rows.groups, notices=notices), ids)


class FilePart(ABC):
    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    def __iter__(self) -> Iterator[Floats]:
        return (as_tallied(batch.rows) for batch in self.batches())

    def ids(self) -> Iterator[Ids]:
        for batch in self.batches():
            assert batch.ids is not None
            for start in range(0, len(batch.ids), _HASHED_ROWS):
                yield _as_text(batch.ids[start : start + _HASHED_ROWS])


@dataclass(frozen=True, eq=False, repr=False)
class HeldPart(FilePart):
    held: list[Batch]

    @classmethod
    def of(cls, part: FilePart) -> "HeldPart":
        return cls(list(part.batches()))

    def batches(self) -> Iterator[Batch]:
        return iter(self.held)


@dataclass(frozen=True, eq=False, repr=False)
class OfOneFile(FilePart):
    file: FoundFile
    layout: Layout

    @abstractmethod
    def each(self, work: Callable[[Table, FoundFile], T]) -> Iterator[T]:
        """What `work` makes of each run of its rows."""

    def batches(self) -> Iterator[Batch]:
        return self.each(self.layout.batch_of)


class WholeFile(OfOneFile):
    """Text and workbooks show their layout only as a whole."""

    def each(self, work: Callable[[Table, FoundFile], T]) -> Iterator[T]:
        with self.file.reading():
            self.layout.check(table := columns_of(self.file, self.layout.reading))
            done = work(with_age(table, self.layout.options), self.file)
        del table
        yield done


@dataclass(frozen=True, eq=False, repr=False)
class RowGroups(OfOneFile):
    columns: list[str]
    """Those that the layout needs, as this file spells them."""
    groups: range
    first_row: int

    def each(self, work: Callable[[Table, FoundFile], T]) -> Iterator[T]:
        # The mark is never inferred: a row's reading must not depend on which rows share its batch.
        mark = self.layout.reading.decimal or "."
        tables = stream_parquet(self.file.path, self.groups, self.first_row, self.columns)
        results = (work(with_age(replace(table, decimal=mark), self.layout.options), self.file) for table in tables)
        while True:
            with self.file.reading():
                done = guarded(lambda: next(results, None))
            if done is None:
                return
            yield done


def columns_of(file: FoundFile, reading: ReadOptions) -> Table:
    """As much of a file as it takes to choose its columns. Call it while `file.reading()`."""
    if file.is_parquet:
        return guarded(lambda: read_columns(file.path))
    return read_table(file.path.read_bytes(), **dict(reading))


def parts_of(layout: Layout, file: FoundFile) -> list[OfOneFile]:
    if not file.is_parquet:
        return [WholeFile(file, layout)]
    with file.reading():
        layout.check(table := columns_of(file, layout.reading))
        if layout.reading.rows or layout.reading.header_row is not None:
            raise InvalidInput("rows_of_streamed_file")
        columns = list(dict.fromkeys(map(table.spelling, layout.needed)))
        return [RowGroups(file, layout, columns, *run) for run in guarded(lambda: row_group_runs(file.path))]


def agreed_columns(columns: Sequence[Column], filled: set[Column]) -> list[Column]:
    """Each with the unit that it has wherever it holds a result."""
    by_name = {column.name: column for column in filled}
    if others := filled - set(by_name.values()):
        raise InvalidInput("files_differ_in_units", column=min(column.name for column in others))
    return [by_name.get(column.name, column) for column in columns]


def _as_text(ids: pa.ChunkedArray) -> Ids:
    text = ids.cast(pa.string()).combine_chunks()
    _, offsets, content = text.buffers()
    start = np.frombuffer(offsets, np.int32)[text.offset]
    lengths = np.asarray(pc.binary_length(text), dtype=np.intp)
    return Ids(np.frombuffer(content, np.uint8)[start : start + lengths.sum()], lengths)
