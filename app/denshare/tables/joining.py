"""A long table in several files or row groups. One record's results may lie in any of them, and it must count once."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from denshare.data.columns import Column
from denshare.data.ids import numbers_of
from denshare.data.observations import Observations
from denshare.data.people import one_row_each
from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_ROWS
from denshare.notices import Notice
from denshare.privacy.rows import check_censored
from denshare.tables.finding import FoundFile
from denshare.tables.long import joined, results_in
from denshare.tables.parts import Batch, FilePart, Layout, OfOneFile, agreed_columns
from denshare.tables.picking import as_texts, picked
from denshare.tables.selection import grouping
from denshare.tables.table import Table
from denshare.tables.unit_columns import with_known_units


class _Piece(NamedTuple):
    file: str
    cells: Observations
    test: Indices
    ids: pa.ChunkedArray
    people: pa.ChunkedArray | None
    filled: set[Column]


@dataclass(frozen=True, eq=False, repr=False)
class JoinedParts(FilePart):
    parts: Sequence[OfOneFile]
    layout: Layout
    seed: int = field(default_factory=lambda: secrets.randbits(128))
    """So that every pass picks the same results of a person."""

    def batches(self) -> Iterator[Batch]:
        pieces, count = [], 0
        for piece in (piece for part in self.parts for piece in part.each(self._piece_of)):
            pieces.append(piece)
            if (count := count + len(piece.cells)) > MAX_FILE_ROWS:
                raise InvalidInput("long_in_parts", field="long", limit=MAX_FILE_ROWS)
        if count:
            yield self._joined(pieces)

    def _piece_of(self, table: Table, file: FoundFile) -> _Piece:
        options, choice = self.layout.options, self.layout.choice
        long, person = options.long, options.person
        assert long is not None
        table, _, test, cells, columns, ids, _ = results_in(
            picked(table, options)[0],
            long,
            choice.headings,
            as_texts(options.missing),
            person,
            grouping(choice, options),
        )
        filled = {columns[at] for at in np.unique(test[~np.isnan(cells.low[:, 0])])}
        people = table.people(person) if person else None
        return _Piece(file.name, cells, test, people if ids is None else ids, people, filled)

    def _joined(self, pieces: Sequence[_Piece]) -> Batch:
        """Results are numbered through all of the pieces here, and told of by their own files' numbers."""
        people = _chained([piece.people for piece in pieces]) if self.layout.options.person else None
        cells = Observations.stacked([piece.cells for piece in pieces], None, people and numbers_of(people))
        filled = {column for piece in pieces for column in piece.filled}
        columns = agreed_columns(list(map(Column, self.layout.choice.headings)), filled)
        test, ids = np.concatenate([piece.test for piece in pieces]), _chained([piece.ids for piece in pieces])
        try:
            records, _ = joined(cells, test, numbers_of(ids), columns)
            check_censored(rows := with_known_units(records, self.layout.options).complete())
        except InvalidInput as error:
            raise InvalidInput.of(_in_files(notice, pieces) for notice in error.notices) from None
        notices = [replace(notice, file=piece.file) for piece in pieces for notice in piece.cells.notices]
        notices += [_in_files(notice, pieces) for notice in rows.notices]
        if len(rows) and self.layout.options.takes_one_result_each:
            rows = one_row_each(rows, np.random.default_rng(self.seed))
        bare = Observations(rows.low, rows.high, rows.columns, groups=rows.groups, notices=tuple(notices))
        return Batch(bare, people and people.take(rows.row_numbers - 1))


def _chained(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk.cast(pa.string()) for column in columns for chunk in column.chunks], pa.string())


def _in_files(notice: Notice, pieces: Sequence[_Piece]) -> Notice:
    """It keeps the rows of one file, unless it is of a clash between the files that it then names."""
    if not notice.rows:
        return notice
    starts = np.cumsum([1, *(len(piece.cells) for piece in pieces)])
    owners = starts.searchsorted(notice.rows, side="right") - 1
    places = [
        (pieces[at].file, int(pieces[at].cells.row_numbers[row - starts[at]]))
        for at, row in zip(owners, notice.rows, strict=True)
    ]
    places = places[:2] if "count" not in notice.values else [own for own in places if own[0] == places[0][0]]
    files = " and ".join(dict.fromkeys(file for file, _ in places))
    return replace(notice, file=files, rows=tuple(row for _, row in places))
