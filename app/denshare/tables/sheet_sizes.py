"""The limits on a workbook, checked on its raw XML, and what else the XML shows that the reader does not tell.

The reader fills the whole rectangle between a sheet's corners, copies a shared text into each cell that shows it, and
ends the process if memory runs out. An XML parser would take a minute to foresee that, so numpy finds the tags.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from denshare.density import Indices
from denshare.limits import MAX_FILE_COLUMNS, MAX_FILE_ROWS, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from denshare.tables.cells import Mask
from denshare.tables.sizes import check_count, check_unpacked

# A real workbook unpacks to about ten times its size, and a bomb to a thousand times.
_MOST_INFLATION = 100
_ALWAYS_UNPACKED = 2**23
_MOST_PARTS = 5000
_MOST_SETTINGS = 1_000_000
_MOST_SPARE_TEXTS = 1_000_000
_LONGEST_TEXT = 2**20
_BLOCK_BYTES = 2**18
_MARGIN = b"\xff" * 32
_SETTINGS = re.compile(r"(styles\.xml|workbook\.xml|\.rels)$", re.IGNORECASE)
_OTHER_FORMATS = re.compile(r"^/?content\.xml$|workbook\.bin$", re.IGNORECASE)


def check_workbook(content: bytes) -> dict[str, "Part"]:
    """Every part is measured whatever its name, since any could be given as a sheet."""
    check_count(content.count(b"PK\x01\x02"), _MOST_PARTS, "sheets and other parts")
    limit = min(MAX_WORKBOOK_BYTES, _ALWAYS_UNPACKED + _MOST_INFLATION * len(content))
    parts: list[Part] = []
    unpacked = settings = cells = area = texts = 0
    with ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), limit)
        for entry in archive.infolist():
            if _OTHER_FORMATS.search(entry.filename):  # the reader would take ods and xlsb too, unmeasured
                raise BadZipFile
            entry.file_size = limit + 1  # the reader does not stop at the size that a part declares
            parts.append(part := Part())
            with archive.open(entry) as stream:
                for block in _blocks(stream):
                    part.add(block)
                    check_unpacked(unpacked + part.size, limit)
                    check_count(part.width, MAX_FILE_COLUMNS, "columns")
                    check_count(part.row, MAX_FILE_ROWS, "rows")
                    check_count(max(cells + part.cells, area + part.area), MAX_SHEET_CELLS, "cells in its sheets")
                    check_count(texts + part.texts, MAX_SHEET_CELLS, "texts")
                    settings += block.count(b"<") if _SETTINGS.search(entry.filename) else 0
                    check_count(settings, _MOST_SETTINGS, "styles, names and links")
            unpacked, cells, area, texts = (
                unpacked + part.size,
                cells + part.cells,
                area + part.area,
                texts + part.texts,
            )
        _check_shared_texts(parts)
        return dict(zip(archive.namelist(), parts, strict=True))


def cells_in_styles(stream: IO[bytes], styles: Sequence[int]) -> Iterator[list[int]]:
    """The row and column of each, in a sheet that has been checked."""
    part = Part(sought_styles=styles)
    for block in _blocks(stream):
        part.add(block)
        while part.styled:
            yield from part.styled.pop().tolist()


def _check_shared_texts(parts: list["Part"]) -> None:
    shown = [indices for part in parts for indices in part.shown]
    check_count(sum(part.texts for part in parts) - sum(map(len, shown)), _MOST_SPARE_TEXTS, "texts that no cell shows")
    if (table := max(parts, key=lambda part: part.texts)).texts:
        lengths = np.diff(np.concatenate([*table.text_starts, [table.size]], dtype=np.int32))
        check_count(int(lengths.max()), _LONGEST_TEXT, "bytes in one cell")
        check_unpacked(sum(int(lengths.take(indices, mode="clip").sum()) for indices in shown), MAX_WORKBOOK_BYTES)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Each ends with a cell, or else before a tag, unless the run since the last one is too long to hold over."""
    rest = b""
    while block := stream.read(_BLOCK_BYTES):
        block = rest + block
        end = max(block.rfind(b"</c>"), block.rfind(b":c>") - 3)
        end = block.rfind(b"<", 0, end + 2) if end > 0 else block.rfind(b"<")
        end = end if end >= 0 and len(block) - end < _LONGEST_TEXT else len(block)
        rest = block[end:]
        yield block[:end]
    yield rest


class _Tags:
    """The tags in a block of XML. Their prefixes are ignored, as the reader ignores them."""

    def __init__(self, block: bytes) -> None:
        self.xml = xml = np.frombuffer(b"".join([_MARGIN, block, b" ", _MARGIN]), np.uint8)
        marks = np.flatnonzero((xml <= ord(" ")) | (xml == ord("/")) | (xml - np.uint8(ord("<")) <= 2))  # < = >
        opening = np.flatnonzero((xml == ord("<"))[marks])
        starts, ends = marks[opening], marks[opening + 1]
        named = np.flatnonzero(ends - starts > 1)  # a closing tag has a slash before its name
        self.starts, self.ends = starts[named], ends[named]
        self._last_letters = xml[self.ends - 1]

    def named(self, name: bytes) -> Mask:
        found: Mask = self._last_letters == name[-1]
        ends = self.ends[at := np.flatnonzero(found)]
        before = self.xml[ends - len(name) - 1]
        fits = (before == ord("<")) | (before == ord(":"))
        for back, letter in enumerate(name[-2::-1], start=2):
            fits &= self.xml[ends - back] == letter
        found[at] = fits
        return found

    def attributes(self, name: str, among: Mask) -> tuple[Indices, Indices]:
        """Which tags have the attribute of this name, and where its value starts."""
        xml = self.xml
        at = np.flatnonzero((xml[:-1] <= ord(" ")) & (xml[1:] == ord(name[0]))) + 2
        for letter in name[1:]:
            at = at[xml[at] == ord(letter)] + 1
        at = at[((xml[at] == ord("=")) | (xml[at] <= ord(" "))) & (at > self.starts[0])]
        owners = self.starts.searchsorted(at) - 1
        owners, at = owners[among[owners]], at[among[owners]]
        if (xml[at + 1] == ord('"')).all():
            return owners, at + 2
        quotes = np.append(np.flatnonzero((xml == ord('"')) | (xml == ord("'"))), len(xml) - len(_MARGIN))
        return owners, quotes[quotes.searchsorted(at)] + 1

    def numbers(self, at: Indices, *, letters: bool = False) -> tuple[Indices, Indices]:
        """The numbers that start at these places, in digits or in a column's letters, and where they end."""
        base, first, case = (26, ord("a"), 32) if letters else (10, ord("0"), 0)
        values = np.zeros(len(at), np.intp)
        for _ in range(9):
            digit = (self.xml[at] | np.uint8(case)) - np.uint8(first)
            if not (more := digit < base).any():
                break
            values, at = np.where(more, values * base + digit + letters, values), at + more
        return values, at


@dataclass(eq=False, repr=False)
class Part:
    size: int = 0
    cells: int = 0
    width: int = 0
    height: int = 0
    """With `width`, the far corner of the cells that hold a value. Others may have a format and cost nothing."""
    texts: int = 0
    text_starts: list[NDArray[np.int32]] = field(default_factory=list)
    shown: list[NDArray[np.int32]] = field(default_factory=list)
    """The number of the shared text in each cell that has one."""
    hidden: list[Indices] = field(default_factory=list)
    """The numbers of the hidden rows."""
    formulas: int = 0
    blanks: list[Indices] = field(default_factory=list)
    zeros: list[Indices] = field(default_factory=list)
    """The rows and columns of the formulas that were saved with no value, and with 0."""
    sought_styles: Sequence[int] = ()
    styled: list[Indices] = field(default_factory=list)
    """The rows and columns of the cells that have one of those styles."""
    row: int = 0
    column: int = 0
    is_sheet: bool = False
    is_shared: bool = False

    @property
    def area(self) -> int:
        return self.width * self.height

    def add(self, block: bytes) -> None:
        if b"<" in block:
            tags = _Tags(block)
            starts = tags.starts[tags.named(b"si")] - len(_MARGIN) + self.size
            self.text_starts.append(starts.astype(np.int32))
            self.texts += len(starts)
            self.is_sheet = self.is_sheet or b"sheetData" in block  # a picture's bytes spell a cell now and then
            if self.is_sheet and len(tags.starts):
                self._add_cells(tags, has_hidden=b"hidden" in block)
        if self.cells:
            check_count(len(block) - block.rfind(b"<"), _LONGEST_TEXT - 1, "bytes in one cell")
        self.size += len(block)

    def _add_cells(self, tags: _Tags, has_hidden: bool) -> None:
        rows, cells = tags.named(b"row"), tags.named(b"c")
        placed, at = tags.attributes("r", rows | cells)
        letters, at = tags.numbers(at, letters=True)
        row = _running(self.row, rows, placed, tags.numbers(at)[0])
        given = np.zeros(len(cells), np.intp)
        given[placed] = letters
        anchors = np.flatnonzero(rows | (given > 0))
        column = _running(self.column, cells, anchors, given[anchors])

        typed, at = tags.attributes("t", cells)
        is_shared = np.zeros(len(cells), bool)
        is_shared[typed] = (tags.xml[at] == ord("s")) & (tags.xml[at + 1] != ord("t"))
        values = tags.named(b"v")
        if self.is_shared or is_shared.any():
            is_shared = np.append(self.is_shared, is_shared[cells])[cells.cumsum()]
            self.shown.append(tags.numbers(tags.ends[values & is_shared] + 1)[0].astype(np.int32))

        if self.sought_styles:
            owners, start = tags.attributes("s", cells)
            styles = np.zeros(len(cells), np.intp)
            styles[owners] = tags.numbers(start)[0]
            is_styled = cells & np.isin(styles, self.sought_styles)
            self.styled.append(np.column_stack([row[is_styled], column[is_styled]]))
        if has_hidden:
            owners, start = tags.attributes("hidden", rows)
            self.hidden.append(row[owners[np.isin(tags.xml[start], list(b"1t"))]])
        if len(formulas := np.flatnonzero(tags.named(b"f")[1:] & cells[:-1]) + 1):
            is_text = np.isin(formulas - 1, typed[tags.xml[at] == ord("s")])  # its value may be empty
            after = np.minimum(formulas + 1, len(values) - 1)
            first, second, third = (tags.xml[tags.ends[after] + step] for step in range(3))
            has_value = values[after] & (first == ord(">")) & (second != ord("<"))
            is_zero = has_value & (second == ord("0")) & (third == ord("<"))
            places = np.column_stack([row[formulas], column[formulas]])
            self.formulas += len(formulas)
            self.blanks.append(places[~has_value & ~(is_text & values[after])])
            self.zeros.append(places[is_zero])

        filled = np.flatnonzero(values | tags.named(b"is") | tags.named(b"f"))
        self.width = max(self.width, int(column[filled].max(initial=0)))
        self.height = max(self.height, int(row[filled].max(initial=0)), 1)
        self.cells += int(np.count_nonzero(cells))
        self.row, self.column, self.is_shared = int(row[-1]), int(column[-1]), bool(is_shared[-1])


def _running(start: int, steps: Mask, anchors: Indices, values: Indices) -> Indices:
    """Counts `steps` on from `start`, and from each value that is given. A tag without a place follows the last."""
    counts: Indices = steps.cumsum()
    counts += np.append(start, values - counts[anchors]).repeat(np.diff(anchors, prepend=0, append=len(steps)))
    return counts
