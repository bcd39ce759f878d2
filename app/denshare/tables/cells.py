"""One column of a file, whatever kind of file it was."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.density import Floats, Indices
from denshare.tables.spelling import MISSING, RESULT
from denshare.tables.text import as_text

Mask = NDArray[np.bool_]

_GLANCE = 1000


class Percentage(float):
    """A number that a sheet shows a hundred times as large. It is read as that text, and written back as it was."""

    def __str__(self) -> str:
        return f"{100 * self:.15g}%"


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    values: pa.ChunkedArray
    """Text, or a Parquet column in its own type."""
    native: NDArray[np.object_] | None = None
    """What a sheet holds, where each cell has a type of its own."""

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(pa.chunked_array([pa.nulls(count, pa.float64())]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Mask) -> Self:
        values = self.values[rows] if isinstance(rows, slice) else self.values.filter(rows)
        return type(self)(values, None if self.native is None else self.native[rows])

    @property
    def is_numeric(self) -> bool:
        return any(test(self.values.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))

    def text(self) -> pa.ChunkedArray:
        """Every cell as text. An empty one is an empty string."""
        return pa.chunked_array(map(as_text, self.values.chunks), pa.string()).fill_null("")

    def trimmed(self) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(self.text())

    def filled(self) -> Mask:
        return np.asarray(pc.not_equal(self.trimmed(), ""), dtype=bool)

    def present(self) -> pa.ChunkedArray:
        """The trimmed text, null where a value is missing."""
        text = self.trimmed()
        is_missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING))
        return pc.if_else(is_missing, None, text) if pc.any(is_missing).as_py() else text

    @cached_property
    def stored(self) -> Floats:
        """The numbers that the file stores as numbers. NaN elsewhere."""
        if self.native is not None:
            is_number = np.array([type(cell) in (int, float) for cell in self.native], dtype=bool)
            return np.asarray(pc.if_else(is_number, self.values, None).cast(pa.float64()))
        if self.is_numeric:
            return np.asarray(self.values.cast(pa.float64(), safe=False))
        return np.broadcast_to(np.nan, len(self))

    def spelled(self) -> pa.ChunkedArray:
        """The text that is left to be read as numbers, null elsewhere."""
        if self.is_numeric:
            return pa.chunked_array([pa.nulls(len(self), pa.string())])
        if (is_date := pa.types.is_temporal(self.values.type)) or pa.types.is_nested(self.values.type):
            return pc.if_else(self.values.is_valid(), "0000-00-00" if is_date else "[...]", None)  # slow to spell out
        return self.present() if self.native is None else pc.if_else(np.isnan(self.stored), self.present(), None)

    def count_numbers(self, spelling: str = RESULT) -> int:
        return int(np.count_nonzero(~np.isnan(self.stored) | matching(self.spelled(), spelling)))

    def holds(self, spelling: str) -> bool:
        """Whether it is typed as numbers, or has even one that is stored as such or spelled so."""
        return bool(self.is_numeric or self[:_GLANCE].count_numbers(spelling) or self.count_numbers(spelling))

    def labels(self) -> tuple[Indices, list[str]]:
        """Which label each row has, and the labels."""
        spellings = self.text().combine_chunks().dictionary_encode()
        labels = pc.utf8_trim_whitespace(spellings.dictionary).dictionary_encode()
        return np.asarray(labels.indices.take(spellings.indices)), labels.dictionary.to_pylist()


def matching(text: pa.ChunkedArray, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False), dtype=bool)
