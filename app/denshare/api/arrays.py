"""The long lists of a JSON body into arrays, a batch at a time.

Parsed whole, rows take up to 50 times the size of their text. So the lists are cut out of the body and between their
rows, and pydantic parses each piece. The body is valid JSON if all of the pieces are.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import PlainValidator, ValidationInfo
from pydantic_core import from_json

from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_BATCH_POINTS, MAX_OPTION_VALUES, MAX_SOURCE_ROWS, MAX_TARGET_ROWS

_BATCH_BYTES = 2**18
_TEXT = rb'"(?:[^"\\]++|\\.)*+"'
_ROW = rb'(?:[^][{}",]++|%b|\[(?:[^][{}"]++|%b)*+\])*+' % (_TEXT, _TEXT)
_TOKEN = re.compile(rb'"(?P<field>x|y|person)"\s*+:\s*+\[|%b?|[{},]' % _TEXT, re.DOTALL)
_ROWS, _LAST_ROW = re.compile(rb"(?:%b,)++" % _ROW), re.compile(rb"%b\]" % _ROW)


@dataclass(frozen=True, repr=False)
class LongList:
    """It is read by one field's validator, which words what is wrong with it."""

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
                raise ValueError(f"Invalid JSON between bytes {start:,} and {end:,}")
            yield batch

    @property
    def most_values(self) -> int:
        return self.body.count(b",", self.cuts[0], self.cuts[-1]) + 1


def cut_out(body: bytes) -> tuple[bytes, dict[str, LongList]]:
    """The body with its lists of rows left empty, and those lists.

    >>> rest, lists = cut_out(b'{"x": [[1, 2], [3, 4]], "given": {"x": [5]}}')
    >>> rest, list(lists["x"])
    (b'{"x": [], "given": {"x": [5]}}', [[[1, 2], [3, 4]]])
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


def _numbered(value: Any, info: ValidationInfo, limit: int) -> Iterator[tuple[int, list[Any]]]:
    """Each batch of a field, with the number of its first row."""
    if not isinstance(value, list):
        raise ValueError("give a list")
    first = 1
    for batch in [value] if value else _cut_out_of(info):
        if first - 1 + len(batch) > limit:
            raise ValueError(f"there are more than {limit:,} rows, the limit for one request; send fewer")
        yield first, batch
        first += len(batch)


def _cut_out_of(info: ValidationInfo) -> LongList:
    lists: dict[str | None, LongList] = info.context or {}
    return lists.get(info.field_name, LongList(b"]", [0, 1]))


def _numbers(limit: int, value: Any, info: ValidationInfo) -> Floats:
    """Refuses what numpy would quietly turn into a number. Width and range are for `as_rows` to check."""
    values, filled, shape = np.empty(0 if value else _cut_out_of(info).most_values), 0, None
    for first, batch in _numbered(value, info, limit):
        if shape is None:
            shape = _shape_of(batch[0]) if batch else ()
        cells = _cells(batch, shape, first)
        if value:
            values = cells
        values[filled : filled + len(cells)] = cells
        filled += len(cells)
    return values[:filled].reshape(-1, *shape) if filled and shape else values[:filled]


def _cells(batch: list[Any], shape: tuple[int, ...], first: int) -> Floats:
    is_even = not shape or (set(map(type, batch)) == {list} and set(map(len, batch)) == set(shape))
    cells = list(chain.from_iterable(batch)) if shape and is_even else batch
    if is_even and set(map(type, cells)) <= {int, float}:
        try:
            return np.array(cells, dtype=float)
        except OverflowError:
            pass
    raise ValueError(next(_faults(batch, shape, first)))


def _faults(batch: list[Any], shape: tuple[int, ...], first: int) -> Iterator[str]:
    for number, row in enumerate(batch, start=first):
        if _shape_of(row) != shape:
            yield f"the rows are ragged; row {number} does not have as many columns as row 1"
        for column, cell in enumerate(row if shape else [row], start=1):
            if cell is None:
                yield f"row {number}, column {column} is missing; remove that row"
            elif type(cell) not in (int, float):
                yield f"row {number}, column {column} is not a number; give a bare JSON number"
            elif type(cell) is int and cell.bit_length() > 1023:
                yield f"row {number}, column {column} is too large; use larger units"


def _shape_of(row: Any) -> tuple[int, ...]:
    return (len(row),) if isinstance(row, list) else ()


def _ids(value: Any, info: ValidationInfo) -> pa.ChunkedArray:
    chunks = []
    for first, batch in _numbered(value, info, MAX_SOURCE_ROWS):
        if not set(map(type, batch)) <= {int, str}:
            number = first + next(at for at, label in enumerate(batch) if type(label) not in (int, str))
            raise ValueError(f"row {number} is not an id; give a string or an integer")
        chunks.append(pa.array(map(str, batch), pa.string(), size=len(batch)))
    return pa.chunked_array(chunks)


def _read_by(read: Callable[[Any, ValidationInfo], Any], documented_as: Any) -> PlainValidator:
    return PlainValidator(read, json_schema_input_type=documented_as)


_ROWS_SCHEMA = list[float] | list[list[float]]
SourceRows = Annotated[Floats, _read_by(partial(_numbers, MAX_SOURCE_ROWS), _ROWS_SCHEMA)]
TargetRows = Annotated[Floats, _read_by(partial(_numbers, MAX_TARGET_ROWS), _ROWS_SCHEMA)]
Points = Annotated[Floats, _read_by(partial(_numbers, MAX_BATCH_POINTS), _ROWS_SCHEMA)]
Numbers = Annotated[Floats, _read_by(partial(_numbers, MAX_SOURCE_ROWS), list[float])]
Ids = Annotated[pa.ChunkedArray, _read_by(_ids, list[str | int])]
