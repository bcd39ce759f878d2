"""Cells into numbers.

Whether 1,234 is above a thousand is the one thing that a row learns from other rows. It takes two rows that show the
decimal mark and none that shows the other, so adding, removing or changing a row can turn a reading into a refusal,
but never into another reading. A target needs no such care, so there any one number in the file may show the mark.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.options import DecimalMark
from denshare.notices import Notice
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.spelling import (
    ABOVE,
    BELOW,
    CENSORED,
    DATE,
    GROUPING_MARKS,
    MINUS,
    MISSING,
    NUMBER,
    NUMBER_WITH,
    UNCALCULATED,
)

_WITNESSES = 2
_GLANCE = 1000
_TEXTS_QUOTED, _LETTERS_QUOTED = 8, 40
_NEVER_MISSING = {
    "censored_without_limit": CENSORED,
    "uncalculated_formulas": f"^{UNCALCULATED}$",
    "date_for_number": DATE,
}
_OTHER_TEXT = {"number_with_text": "[0-9]", "not_a_number": ""}


@dataclass(frozen=True, eq=False)
class NumberReader:
    row_numbers: Indices
    decimal: DecimalMark | None
    point_is_usual: bool
    """Between commas, 1.234 is taken to have a decimal point."""
    private: bool = True
    neighbours: Sequence[Cells] = ()
    """All of the file's columns."""
    records: Indices | None = None
    """Each row's record, where one may have several rows. They count as one witness."""

    def read(self, columns: Mapping[str, Cells], missing: Sequence[str] = ()) -> tuple[Floats, Floats]:
        """Each cell's low and high end, (n, d). They are NaN if it is missing, and differ if it is censored."""
        missing = [text.strip() for text in missing if text.strip().casefold() not in MISSING]
        if censored := [text for text in missing if re.match(CENSORED, text)]:
            raise InvalidInput("censored_is_not_missing", field="missing", text=censored[0])
        # A column at a time, so that a wide table is not held several times over.
        numbers = np.empty((len(self.row_numbers), len(columns)), order="F")
        signs, mark = np.zeros_like(numbers, np.int8), self.decimal or self._usual_mark
        has_been_shown = False
        for at, cells in enumerate(columns.values()):
            numbers[:, at] = replace(cells).stored  # the table would keep what its own cells had worked out
            if cells.is_numeric:
                continue
            text = _without(cells.spelled(), missing)
            if (spelled := _plain(text, mark)) is None:
                text, signs[:, at] = _without_signs(text)
                spelled = _plain(text, mark)
            if spelled is None and not has_been_shown:
                limits = {name: _without_signs(_without(own.spelled(), missing))[0] for name, own in columns.items()}
                mark, has_been_shown = self._checked_mark(limits), True
            numbers[:, at] = np.fmin(numbers[:, at], _converted(text, mark or ".") if spelled is None else spelled)
        if codes := [float(text.replace(",", ".")) for text in missing if re.fullmatch(r"-?\d+([.,]\d\d?)?", text)]:
            numbers[np.isin(numbers, codes) & (signs == 0 if signs.any() else True)] = np.nan
        if not signs.any():
            return numbers, numbers
        high = np.where(signs > 0, np.inf, numbers)
        numbers[signs < 0] = -np.inf
        return numbers, high

    @property
    def _usual_mark(self) -> DecimalMark | None:
        return "." if self.point_is_usual else None

    def _checked_mark(self, texts: Mapping[str, pa.ChunkedArray]) -> DecimalMark:
        """The decimal mark, once every cell is known to be a number with it."""
        names = list(texts)
        fits = {mark: np.array([matching(text, NUMBER_WITH[mark]) for text in texts.values()]) for mark in ".,"}
        present = np.array([text.is_valid() for text in texts.values()], dtype=bool)
        is_text = present & ~fits["."] & ~fits[","]
        faults = [notice for name, own in zip(names, is_text, strict=True) for notice in self._kinds(name, texts, own)]
        try:
            mark = self.decimal or self._shown_mark(texts, fits)
        except InvalidInput as doubt:
            faults, mark, present = faults + doubt.notices, ".", is_text
        for name, wrong in zip(names, present & ~is_text & ~fits[mark], strict=True):
            if len(rows := self.row_numbers[wrong]):
                faults.append(Notice.of("other_decimal_mark", column=name, rows=rows, count=len(rows), mark=mark))
        if faults:
            raise InvalidInput.of(faults)
        return mark

    def _kinds(self, name: str, texts: Mapping[str, pa.ChunkedArray], is_text: Mask) -> Iterator[Notice]:
        """A notice for each kind of text in a column. At a target, each of the commonest texts is a kind."""
        if not is_text.any():
            return
        text, rows = texts[name].filter(is_text), self.row_numbers[is_text]
        left = np.ones(len(rows), dtype=bool)

        def taken(code: str, among: Mask, **values: str) -> Iterator[Notice]:
            if len(own := rows[left & among]):
                left[among] = False
                yield Notice.of(code, None, name, own, count=len(own), **values)

        for code, pattern in _NEVER_MISSING.items():
            yield from taken(code, matching(text, pattern))
        if not self.private and left.any():
            lower = pc.utf8_lower(text)
            counts = pc.value_counts(lower.filter(left))
            for at in np.argsort(-np.asarray(counts.field("counts")), kind="stable")[:_TEXTS_QUOTED]:
                among = np.asarray(pc.equal(lower, counts.field("values")[at]), dtype=bool)
                yield from taken("text_for_number", among, text=text[among.argmax()].as_py()[:_LETTERS_QUOTED])
        for code, pattern in _OTHER_TEXT.items():
            yield from taken(code, matching(text, pattern))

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
        unclear = (holds["."] | holds[","]) & fits["."] & fits[","] & ~shown
        if unclear.any() and not self.private and not shown.any() and len(marks := self._marks_nearby()) == 1:
            return marks.pop()
        witnesses = (self.row_numbers if self.records is None else self.records)[shown.any(axis=0)]
        if unclear.any() and len(np.unique(witnesses)) < (_WITNESSES if self.private else 1):
            raise InvalidInput("decimal_mark_unclear", **self._first(unclear, names))
        return "," if commas.any() else "."

    def _marks_nearby(self) -> set[DecimalMark]:
        """Those that columns of nothing but numbers show."""
        marks: set[DecimalMark] = set()
        for text in (cells[:_GLANCE].spelled().drop_null() for cells in self.neighbours):
            point, comma = (matching(text, NUMBER_WITH[mark]).all() for mark in ".,")
            if point != comma:
                marks.add("." if point else ",")
        return marks

    def _first(self, cells: Mask, names: list[str]) -> dict[str, Any]:
        row = cells.any(axis=0).argmax()
        return {"rows": [int(self.row_numbers[row])], "column": names[cells[:, row].argmax()]}


def _plain(text: pa.ChunkedArray, mark: DecimalMark | None) -> Floats | None:
    """A short cut for numbers as programs write them, several times faster than matching patterns."""
    if mark == "." or text.null_count == len(text):
        with suppress(pa.ArrowInvalid):
            numbers = text.cast(pa.float64())
            if pc.all(pc.is_finite(numbers), min_count=0).as_py():
                return np.asarray(numbers)
    return None


def loosely(cells: Cells) -> Floats:
    """With the mark that fits most cells, and NaN for any text. It is fit for judging a layout, not for use."""
    text = cells.spelled()
    fits = {mark: matching(text, pattern) for mark, pattern in NUMBER_WITH.items()}
    mark: DecimalMark = "," if fits[","].sum() > fits["."].sum() else "."
    numbers = np.fmin(cells.stored, _converted(pc.if_else(fits[mark], text, None), mark))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _without_signs(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, NDArray[np.int8]]:
    """Each censored cell's limit in its place, and -1 for a result below that or 1 for one above."""
    # Patterns are slow. Digits sort before every sign, and few spellings are left.
    signs, is_odd = np.zeros(len(text), np.int8), pc.greater_equal(text, min(BELOW + ABOVE)).fill_null(False)
    odd = text.filter(is_odd).combine_chunks().dictionary_encode()
    limits = pc.replace_substring_regex(spellings := odd.dictionary, CENSORED, r"\1")
    sides = matching(spellings, f"^[{ABOVE}]").astype(np.int8) - matching(spellings, f"^[{BELOW}]")
    if not (sides := sides * matching(limits, NUMBER)).any():
        return text, signs
    signs[np.asarray(is_odd, dtype=bool)] = sides[np.asarray(odd.indices)]
    bare = pc.if_else(sides != 0, limits, spellings).take(odd.indices)
    return pa.chunked_array([pc.replace_with_mask(text.combine_chunks(), is_odd.combine_chunks(), bare)]), signs


def _without(text: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pc.utf8_lower(pa.array(missing))), None, text) if missing else text


def _holds(text: pa.ChunkedArray, mark: str) -> Mask:
    return np.asarray(pc.match_substring(text, mark).fill_null(False), dtype=bool)


def _converted(text: pa.ChunkedArray, mark: DecimalMark) -> Floats:
    if mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(text.cast(pa.float64()))
    bare = pc.replace_substring_regex(pc.replace_substring(text, MINUS, "-"), f"[,{GROUPING_MARKS}]", "")
    return np.asarray(bare.cast(pa.float64()))
