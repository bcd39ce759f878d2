"""The long lists of a JSON body into arrays, a batch at a time.

Parsed whole, rows take up to 50 times the size of their text. So the lists are cut out of the body and between their
rows, and pydantic parses each piece. The body is valid JSON if all of the pieces are.
"""

import re
from collections.abc import Iterator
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
from denshare.limits import MAX_OPTION_VALUES

_BATCH_BYTES = 2**18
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
            batches = _numbered(long_lists[field], field, data.most_rows)
            arrays[field] = _ids(batches) if field == "person" else _numbers(batches, long_lists[field], field)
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
    """Refuses what numpy would quietly turn into a number. Width and range are checked later, as for any array."""
    values, filled, shape = np.empty(whole.most_values), 0, None
    for first, batch in batches:
        if shape is None:
            shape = _shape_of(batch[0]) if batch else ()
        if (cells := _cells(batch, shape)) is None:
            raise _first_fault(batch, shape, first, field)
        values[filled : filled + len(cells)] = cells
        filled += len(cells)
    return values[:filled].reshape(-1, *shape) if filled and shape else values[:filled]


def _cells(batch: list[Any], shape: tuple[int, ...]) -> Floats | None:
    if shape and (set(map(type, batch)) != {list} or set(map(len, batch)) != set(shape)):
        return None
    cells = list(chain.from_iterable(batch)) if shape else batch
    with suppress(OverflowError):
        return np.array(cells, dtype=float) if set(map(type, cells)) <= {int, float, NoneType} else None
    return None


def _first_fault(batch: list[Any], shape: tuple[int, ...], first: int, field: str) -> InvalidInput:
    number, row = next((number, row) for number, row in enumerate(batch, first) if _cells([row], shape) is None)
    if _shape_of(row) != shape:
        return InvalidInput("ragged", field=field, rows=[number])
    column = next(column for column, cell in enumerate(row if shape else [row], 1) if _cells([cell], ()) is None)
    return InvalidInput("not_numeric", field=field, rows=[number], column=column)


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
