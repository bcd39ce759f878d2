"""The long lists of a JSON body into arrays, a batch at a time.

Parsed whole, rows take up to 50 times the size of their text. So the lists are cut out of the body and between their
rows, and pydantic parses each piece. The body is valid JSON if all of the pieces are.
"""

import math
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.options import Data
from denshare.limits import MAX_OPTION_VALUES, MAX_TABLE_COLUMNS
from denshare.tables.cells import Cells
from denshare.tables.frames import Listed
from denshare.tables.spelling import is_number

_BATCH_BYTES = 2**18
_NUMBER = {int, float, NoneType}
_HUGE = 1e300
_TEXT = rb'"(?:[^"\\]++|\\.)*+"'
_ROW = rb'(?:[^][{}",]++|%b|\[(?:[^][{}"]++|%b)*+\])*+' % (_TEXT, _TEXT)
_TOKEN = re.compile(rb'"(?P<field>x|y|person)"\s*+:\s*+\[|%b?|[{},]' % _TEXT, re.DOTALL)
_ROWS, _LAST_ROW = re.compile(rb"(?:%b,)++" % _ROW), re.compile(rb"%b\]" % _ROW)

Batches = Iterator[tuple[int, list[Any]]]
"""Each with the number of its first row."""


@dataclass(frozen=True, repr=False)
class LongList:
    body: bytes
    cuts: list[int]
    """Where each batch starts, and last where the list ends."""

    def __iter__(self) -> Iterator[list[Any]]:
        for start, end in zip(self.cuts, self.cuts[1:], strict=False):
            try:
                batch = from_json(b"[%b]" % self.body[start : end - 1], cache_strings=False)
            except ValueError:
                batch = None
            if batch is None or not (batch or len(self.cuts) == 2):
                raise InvalidInput("invalid_json", start=start, end=end)
            yield batch

    @property
    def has_text(self) -> bool:
        return self.body.find(b'"', self.cuts[0], self.cuts[-1]) >= 0

    @property
    def most_values(self) -> int:
        return self.body.count(b",", self.cuts[0], self.cuts[-1]) + 1


def cut_out(body: bytes) -> tuple[bytes, dict[str, LongList]]:
    """The body with its lists of rows left empty, and those lists.

    >>> rest, lists = cut_out(b'{"x": [[1, 2], [3, 4]], "given": {"x": [5]}}')
    >>> rest, list(lists["x"])
    (b'{"x": [], "given": {"x": [5]}}', [[[1, 2]], [[3, 4]]])
    """
    rest, lists, kept_from, position, depth = [], {}, 0, 0, 0
    for tokens in count():
        if not (token := _TOKEN.search(body, position)):
            break
        if tokens > MAX_OPTION_VALUES:
            raise InvalidInput("too_many_values", limit=MAX_OPTION_VALUES)
        position, depth = token.end(), depth + (token[0] == b"{") - (token[0] == b"}")
        if token["field"] and depth == 1 and (cuts := _cuts(body, position)):
            rest.append(body[kept_from:position])
            lists[token["field"].decode()] = LongList(body, cuts)
            kept_from = position = cuts[-1] - 1
    return b"".join([*rest, body[kept_from:]]), lists


def _cuts(body: bytes, start: int) -> list[int] | None:
    """None for what is no list of short, flat rows. That stays in the body, to be refused there."""
    cuts = [start]
    while rows := _ROWS.match(body, cuts[-1], cuts[-1] + _BATCH_BYTES):
        cuts.append(rows.end())
    last = _LAST_ROW.match(body, cuts[-1], cuts[-1] + _BATCH_BYTES)
    return [*cuts, last.end()] if last else None


def read(data: Data, long_lists: dict[str, LongList]) -> dict[str, Any]:
    """The arrays for those of `x`, `y` and `person` that were given."""
    arrays = {}
    for field in {"x", "y", "person"} & data.model_fields_set:
        if field in long_lists:
            whole = long_lists[field]
            batches = _numbered(whole, field, data.most_rows)
            if field == "person":
                arrays[field] = _ids(batches)
            else:
                arrays[field] = (
                    _columns(batches) if field == "x" and whole.has_text else _numbers(batches, whole, field)
                )
        elif getattr(data, field) is not None or field == "x":
            raise InvalidInput("not_rows", field=field)
    return arrays


def _numbered(batches: LongList, field: str, limit: int) -> Batches:
    first = 1
    for batch in batches:
        if first - 1 + len(batch) > limit:
            raise InvalidInput("too_many_rows", field=field, limit=limit)
        yield first, batch
        first += len(batch)


def _numbers(batches: Batches, whole: LongList, field: str) -> Floats:
    values, filled, shape = np.empty(whole.most_values), 0, tuple[int, ...]()
    for cells, shape in _checked(batches, field, _NUMBER):  # noqa: B007 (every batch has the one shape)
        values[filled : filled + len(cells)] = _as_floats(cells)
        filled += len(cells)
    return values[:filled].reshape(-1, *shape) if filled and shape else values[:filled]


def _columns(batches: Batches) -> Listed:
    """A column that holds any text is kept as text, as a file's is."""
    columns: dict[int, list[pa.Array]] = {}
    quoted: dict[int, int] = {}
    first = 1
    for cells, shape in _checked(batches, "x", _NUMBER | {str}):
        if (width := math.prod(shape)) > MAX_TABLE_COLUMNS:
            raise InvalidInput("too_many_columns", field="x", width=width, limit=MAX_TABLE_COLUMNS)
        for position in range(width):
            if str in map(type, own := cells[position::width]):
                chunk = pa.array(["" if cell is None else str(cell) for cell in own], pa.string())
                numbers = (row for row, cell in enumerate(own, first) if type(cell) is str and is_number(cell))
                if position not in quoted and (row := next(numbers, None)):
                    quoted[position] = row
            else:
                chunk = pa.array(_as_floats(own), from_pandas=True)
            columns.setdefault(position, []).append(chunk)
        first += len(cells) // width
    for chunks in columns.values():
        if len({chunk.type for chunk in chunks}) > 1:
            chunks[:] = [chunk.cast(pa.string()) for chunk in chunks]
    return Listed([Cells(pa.chunked_array(chunks)) for chunks in columns.values()], quoted)


def _checked(batches: Batches, field: str, kinds: Set[type]) -> Iterator[tuple[list[Any], tuple[int, ...]]]:
    """Each batch's cells, row after row, and a row's shape. Refuses what numpy would quietly turn into a number."""
    shape = None
    for first, batch in batches:
        if shape is None:
            shape = _shape_of(batch[0]) if batch else ()
        if (cells := _cells(batch, shape, kinds)) is not None:
            yield cells, shape
            continue
        number, row = next((at, row) for at, row in enumerate(batch, first) if _cells([row], shape, kinds) is None)
        if _shape_of(row) != shape:
            raise InvalidInput("ragged", field=field, rows=[number])
        column = next(at for at, cell in enumerate(row if shape else [row], 1) if type(cell) not in kinds)
        raise InvalidInput("not_numeric", field=field, rows=[number], column=column)


def _cells(batch: list[Any], shape: tuple[int, ...], kinds: Set[type]) -> list[Any] | None:
    if shape and (set(map(type, batch)) != {list} or set(map(len, batch)) != set(shape)):
        return None
    cells = list(chain.from_iterable(batch)) if shape else batch
    return cells if set(map(type, cells)) <= kinds else None


def _as_floats(cells: list[Any]) -> Floats:
    with suppress(OverflowError):
        return np.array(cells, dtype=float)
    return np.array([cell and min(max(cell, -_HUGE), _HUGE) for cell in cells], dtype=float)  # refused later, by row


def _shape_of(row: Any) -> tuple[int, ...]:
    return (len(row),) if isinstance(row, list) else ()


def _ids(batches: Batches) -> pa.ChunkedArray:
    chunks = []
    for first, batch in batches:
        if not set(map(type, batch)) <= {int, str}:
            wrong = (number for number, label in enumerate(batch, first) if type(label) not in (int, str))
            raise InvalidInput("id_unusable", field="person", rows=[next(wrong)])
        chunks.append(pa.array(map(str, batch), pa.string(), size=len(batch)))
    return pa.chunked_array(chunks)
