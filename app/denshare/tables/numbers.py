"""Cells into numbers.

Whether 1,234 is above a thousand is the one thing that a row learns from other rows. It takes two rows that show the
decimal mark and none that shows the other, so adding, removing or changing a row can turn a reading into a refusal,
but never into another reading.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.spelling import GROUPING_MARKS, MINUS, NUMBER_WITH

DecimalMark = Literal[".", ","]

_WITNESSES = 2


@dataclass(frozen=True, eq=False)
class NumberReader:
    row_numbers: Indices
    decimal: DecimalMark | None
    point_is_usual: bool
    """Between commas, 1.234 is taken to have a decimal point."""

    def read(self, columns: Mapping[str, Cells]) -> list[Floats]:
        """Each column's numbers, NaN where one is missing."""
        texts = {name: cells.spelled() for name, cells in columns.items()}
        numbers = self._plain(texts) or self._formatted(texts)
        return [np.fmin(cells.stored, spelled) for cells, spelled in zip(columns.values(), numbers, strict=True)]

    def _plain(self, texts: Mapping[str, pa.ChunkedArray]) -> list[Floats] | None:
        """A short cut for numbers as programs write them, several times faster than matching patterns."""
        if self.decimal == "." or (self.decimal is None and self.point_is_usual):
            with suppress(pa.ArrowInvalid):
                numbers = [text.cast(pa.float64()) for text in texts.values()]
                if all(pc.all(pc.is_finite(column), min_count=0).as_py() for column in numbers):
                    return [np.asarray(column) for column in numbers]
        return None

    def _formatted(self, texts: Mapping[str, pa.ChunkedArray]) -> list[Floats]:
        names = list(texts)
        fits = {mark: np.array([matching(text, NUMBER_WITH[mark]) for text in texts.values()]) for mark in ".,"}
        present = np.array([text.is_valid() for text in texts.values()], dtype=bool)
        if (wrong := present & ~fits["."] & ~fits[","]).any():
            raise InvalidInput("not_a_number", **self._first(wrong, names))
        mark = self.decimal or self._shown_mark(texts, fits)
        if (wrong := present & ~fits[mark]).any():
            raise InvalidInput("other_decimal_mark", **self._first(wrong, names), mark=mark)
        return [_converted(text, mark) for text in texts.values()]

    def _shown_mark(self, texts: Mapping[str, pa.ChunkedArray], fits: Mapping[str, Mask]) -> DecimalMark:
        names = list(texts)
        holds = {mark: np.array([_holds(text, mark) for text in texts.values()]) for mark in ".,"}
        points, commas = fits["."] & ~fits[","], fits[","] & ~fits["."]
        if self.point_is_usual:
            points |= fits["."] & holds["."]
        if points.any() and commas.any():
            raise InvalidInput(
                "two_decimal_marks", **self._first(points, names), other=self._first(commas, names)["rows"][0]
            )
        shown = points | commas
        unclear = (holds["."] | holds[","]) & ~shown
        if unclear.any() and shown.any(axis=0).sum() < _WITNESSES:
            raise InvalidInput("decimal_mark_unclear", **self._first(unclear, names))
        return "," if commas.any() else "."

    def _first(self, cells: Mask, names: list[str]) -> dict[str, Any]:
        row = cells.any(axis=0).argmax()
        return {"rows": [int(self.row_numbers[row])], "column": names[cells[:, row].argmax()]}


def _holds(text: pa.ChunkedArray, mark: str) -> Mask:
    return np.asarray(pc.match_substring(text, mark).fill_null(False), dtype=bool)


def _converted(text: pa.ChunkedArray, mark: DecimalMark) -> Floats:
    if mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(text.cast(pa.float64()))
    bare = pc.replace_substring_regex(pc.replace_substring(text, MINUS, "-"), f"[,{GROUPING_MARKS}]", "")
    return np.asarray(bare.cast(pa.float64()))
