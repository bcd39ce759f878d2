"""A file's records, and the numbers in chosen columns of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.data.columns import matches_of, name_key
from denshare.data.ids import identities
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.limits import MAX_COLUMNS
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.numbers import DecimalMark, NumberReader
from denshare.tables.spelling import MISSING, NEAR_NUMBER, NUMBER

Kind = Literal["csv", "tsv", "parquet", "xlsx"]
LOST_LETTER = "\N{REPLACEMENT CHARACTER}"

_RESAVE = "has letters that are not in UTF-8; save the file as CSV UTF-8"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|mrn|uuid|zip)$|^(id[\W_]|row$|index$|unnamed:|__index)|\w[ _](no|nr)\.?$)|[a-z]I[Dd]$"
)
_GLANCE = 1000
_LISTED_NAMES = 30
_FEWEST_SUMMANDS = 8  # with fewer, the last row may be the sum of the others by chance


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"
    declared: bool = False
    """The file starts with Excel's `sep=` line."""
    garbled: bool = False
    """Some of its bytes are not of the encoding, and were read as `LOST_LETTER`."""


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    columns: list[str]
    rows: Floats
    people: NDArray[np.object_] | None
    kept: Mask
    """Which of the table's rows these are. The others lack a value."""

    @property
    def skipped(self) -> int:
        return len(self.kept) - len(self.rows)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """It leaves out titles, empty rows and columns, totals and footnotes."""

    kind: Kind
    names: list[str]
    cells: list[Cells]
    row_numbers: Indices
    """As a spreadsheet would number the rows."""
    unnamed: frozenset[str] = frozenset()
    """The names, such as `column2`, that stand in where the file gives none."""
    header_is_clear: bool = True
    """False if the row that was taken for the header could be a record."""
    dialect: Dialect | None = None
    decimal: DecimalMark | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def has_header(self) -> bool:
        return len(self.unnamed) < len(self.names)

    @cached_property
    def numeric_names(self) -> list[str]:
        """The columns that look like measurements: mostly numbers, and not ids. Only fit for suggestions."""
        return [
            name
            for name, cells in zip(self.names, self.cells, strict=True)
            if not _ID_NAME.search(name) and not (self.has_header and name in self.unnamed) and _is_measured(cells)
        ]

    def names_with_numbers(self) -> list[str]:
        """The columns that are typed as numbers, or hold even one number or something much like one."""
        spelling = f"{NUMBER}|{NEAR_NUMBER}"
        return [
            name
            for name, cells in zip(self.names, self.cells, strict=True)
            if cells.is_numeric or cells[:_GLANCE].count_numbers(spelling) or cells.count_numbers(spelling)
        ]

    def select(self, columns: Sequence[str], *, person: str | None = None) -> Selection:
        """The rows that have a number in each of `columns`, and an id in `person`. Names match in any letter case."""
        chosen = self.chosen(columns, person)
        rows = self.numbers(chosen)
        kept = np.asarray(~np.isnan(rows).any(axis=1))
        people = None
        if person is not None:
            ids = self.people(person)
            kept &= np.asarray(ids.is_valid(), dtype=bool)
            people = np.asarray(ids.filter(kept), dtype=object)
        if not kept.any():
            raise InvalidInput("no_complete_row")
        return Selection(list(chosen), rows if kept.all() else rows[kept], people, kept)

    def chosen(self, columns: Sequence[str], person: str | None) -> dict[str, Cells]:
        """The cells of `columns` under the file's own names for them, once the choice is known to be sound."""
        positions = [self._position(name) for name in columns]
        if not 1 <= len(positions) <= MAX_COLUMNS + 1:  # one more for the densities of a curve
            raise InvalidInput("column_count", field="columns", limit=MAX_COLUMNS)
        if len(set(positions)) < len(positions) or (person is not None and self._position(person) in positions):
            raise InvalidInput("column_used_twice", field="columns")
        return {self.names[position]: self.cells[position] for position in positions}

    def numbers(self, chosen: Mapping[str, Cells]) -> Floats:
        """Every row, with NaN where a value is missing."""
        rows = np.column_stack(self.number_reader.read(chosen))
        self._refuse_unlabelled_total(rows)
        return rows

    def column(self, name: str) -> Cells:
        return self.cells[self._position(name)]

    def people(self, name: str) -> pa.ChunkedArray:
        """Who each row's id stands for, null where it is missing."""
        cells = self.column(name)
        if cells.native is not None:  # a date here is what a sheet made of an id such as 1-2
            is_id = [isinstance(cell, str | int | float | None) and not isinstance(cell, bool) for cell in cells.native]
            if not all(is_id):
                raise InvalidInput("id_is_a_date", field="person", rows=[self.row_numbers[is_id.index(False)]])
        people = identities(cells.values, self.row_numbers)
        return pc.if_else(pc.is_in(people, pa.array(MISSING)), None, people)

    def spelling(self, name: str) -> str:
        """The file's own name for a column."""
        return self.names[self._position(name)]

    @property
    def number_reader(self) -> NumberReader:
        point_is_usual = self.kind == "parquet" or (self.dialect is not None and self.dialect.delimiter in ("", ","))
        return NumberReader(self.row_numbers, self.decimal, point_is_usual)

    def has(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.names)

    def described(self) -> str:
        """The columns, for a message."""
        listed = ", ".join(self.names[:_LISTED_NAMES]) + (", ..." if len(self.names) > _LISTED_NAMES else "")
        if not self.has_header:
            return f"the file has no header, so its columns go by {listed}"
        return f"the file has {listed}" + (f" (the header {_RESAVE})" if self._lost_letters(self.names) else "")

    def require_legible(self, names: Sequence[str], columns: Sequence[Cells] = ()) -> None:
        """Numbers read the same in any encoding, but text that lost letters must not be passed on."""
        if self._lost_letters(names):
            raise InvalidInput("header_not_utf8")
        for cells in columns if self._is_garbled else ():
            if (lost := matching(cells.text(), LOST_LETTER)).any():
                raise InvalidInput("row_not_utf8", rows=[self.row_numbers[lost.argmax()]])

    @property
    def _is_garbled(self) -> bool:
        return self.dialect is not None and self.dialect.garbled

    def _lost_letters(self, names: Sequence[str]) -> bool:
        return self._is_garbled and any(LOST_LETTER in name for name in names)

    def _position(self, name: str) -> int:
        positions = matches_of(name, self.names)
        if not positions:
            raise InvalidInput("no_such_heading", column=name, headings=self.names[:_LISTED_NAMES])
        if len(positions) > 1:
            raise InvalidInput("heading_repeated", column=name, count=len(positions))
        return positions[0]

    def _refuse_unlabelled_total(self, rows: Floats) -> None:
        above, last = rows[:-1], rows[-1]
        if np.isfinite(last).all() and np.count_nonzero(np.abs(above[:, 0]) > 0) >= _FEWEST_SUMMANDS:
            with np.errstate(all="ignore"):
                is_sum = np.allclose(np.nansum(above, axis=0), last, rtol=1e-6, atol=0)
            if is_sum and not (np.abs(above) >= np.abs(last)).any(axis=0).all():
                raise InvalidInput("last_row_is_sum", rows=self.row_numbers[-1:])


def _is_measured(cells: Cells) -> bool:
    if cells.is_numeric:
        return True
    first = cells[:_GLANCE] if cells[:_GLANCE].count_numbers() else cells
    if not (numbers := first.count_numbers()):
        return False
    text = first.present()
    return 2 * numbers > len(text) - text.null_count and not matching(text, r"^0[0-9]+$").any()
