"""A file's records, and the numbers in chosen columns of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.data.columns import Column, matches_of
from denshare.data.headings import names_an_id
from denshare.data.ids import identities, numbers_of
from denshare.data.observations import Observations, Origin
from denshare.data.units import factor_between, is_known, split_unit
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.options import DecimalMark
from denshare.limits import MAX_COLUMNS
from denshare.notices import Notice
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.numbers import NumberReader
from denshare.tables.spelling import MISSING, NEAR_NUMBER, RESULT

Kind = Literal["csv", "tsv", "parquet", "xlsx"]

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|mrn|uuid|zip)$|^(id[\W_]|row$|index$|unnamed:|__index)|\w[ _](no|nr)\.?$)|[a-z]I[Dd]$"
)
UNKNOWN_UNIT = "?"
"""Stands in for what a source's cell gives as a unit, where that is none that is known."""
_GLANCE = 1000
_LISTED_NAMES = 30


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"
    declared: bool = False
    """The file starts with Excel's `sep=` line."""


class Selection(NamedTuple):
    columns: list[str]
    rows: Floats
    people: NDArray[np.object_] | None
    kept: Mask
    """Which of the table's rows these are. The others lack a value."""
    skipped: int


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """It leaves out empty rows and columns, and the rows that its `notices` list."""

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
    private: bool = True
    """A source's table: no row's reading rests on another row, and no notice quotes a cell."""
    units: list[str | None] = field(default_factory=list)
    """One for each column, from the row under the header."""
    header_row: int | None = None
    notices: list[Notice] = field(default_factory=list)
    """Each row that is neither empty nor a record, and any warnings."""
    is_file: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", self.units or [None] * len(self.names))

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
            if not self.is_headed_like_ids(name)
            and not (self.has_header and name in self.unnamed)
            and _is_measured(cells)
        ]

    def is_headed_like_ids(self, name: str) -> bool:
        """A lone column called `sample` is a sample of values."""
        return bool(ID_NAME.search(name)) or (len(self.names) - len(self.unnamed) > 1 and names_an_id(name))

    def names_with_numbers(self) -> list[str]:
        """The columns that are typed as numbers, or hold even one number or something much like one."""
        spelling = f"{RESULT}|{NEAR_NUMBER}"
        return [name for name, cells in zip(self.names, self.cells, strict=True) if cells.holds(spelling)]

    def take(self, mask: Mask) -> Self:
        """Some of the rows, under their own numbers."""
        if mask.all():
            return self
        return replace(self, cells=[cells[mask] for cells in self.cells], row_numbers=self.row_numbers[mask])

    def select(self, columns: Sequence[str], *, person: str | None = None) -> Selection:
        """The rows that have a number in each of `columns`, and an id in `person`. Names match in any letter case."""
        rows, ids = self.observations(self.chosen(columns, person)), self.people(person) if person else None
        if not len(rows := replace(rows, people=ids and numbers_of(ids)).complete()):
            raise InvalidInput("no_complete_row")
        people = ids and np.asarray(ids.filter(rows.has_row), dtype=object)
        return Selection(rows.names or [], rows.exact, people, rows.has_row, rows.skipped)

    def chosen(self, columns: Sequence[str], person: str | None, most: int = MAX_COLUMNS) -> dict[str, Cells]:
        """The cells of `columns` under the file's own names for them, once the choice is known to be sound."""
        positions = [self._position(name) for name in columns]
        if not 1 <= len(positions) <= most + 1:  # one more for the densities of a curve
            raise InvalidInput("column_count", field="columns", limit=most)
        if len(set(positions)) < len(positions) or (person is not None and self._position(person) in positions):
            raise InvalidInput("column_used_twice", field="columns")
        return {self.names[position]: self.cells[position] for position in positions}

    def observations(
        self, chosen: Mapping[str, Cells], missing: Sequence[str] = (), records: Indices | None = None
    ) -> Observations:
        """Every row, with NaN where a value is missing or is one of `missing`, in any letter case."""
        columns = [Column(name, self.unit_of(name, missing)) for name in chosen]
        origin = Origin(self.header_row, list(chosen), self.private)
        return Observations(
            *replace(self.number_reader, records=records).read(chosen, missing),
            columns,
            self.row_numbers,
            origin=origin,
            notices=tuple(self.notices),
        )

    def unit_of(self, name: str, missing: Sequence[str] = ()) -> str | None:
        """A source's is published, and its row of units could be a record, so that gives only a known unit."""
        position = self._position(name)
        unit, in_heading = self.units[position], split_unit(self.names[position])[1]
        if not unit or unit.casefold() in (text.strip("()[] ").casefold() for text in missing):
            return in_heading
        if not is_known(unit):
            return (in_heading or UNKNOWN_UNIT) if self.private else unit
        if in_heading and factor_between(unit, in_heading) != 1:
            raise InvalidInput("row_contradicts_unit", column=self.names[position], unit=in_heading)
        return in_heading or unit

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
        return NumberReader(self.row_numbers, self.decimal, point_is_usual, self.private, self.cells)

    def has(self, name: str) -> bool:
        return bool(matches_of(name, self.names))

    def _position(self, name: str) -> int:
        positions = matches_of(name, self.names)
        is_named = any(self.names[at] not in self.unnamed for at in positions)
        if not is_named and self.header_row and not self.header_is_clear and self.private:
            raise InvalidInput("no_such_heading_in_row", column=name, rows=[self.header_row])
        if not positions:
            raise InvalidInput("no_such_heading", column=name, headings=self.names[:_LISTED_NAMES])
        if len(positions) > 1:
            raise InvalidInput("heading_repeated", column=name, count=len(positions))
        return positions[0]


def _is_measured(cells: Cells) -> bool:
    if cells.is_numeric:
        return True
    first = cells[:_GLANCE] if cells[:_GLANCE].count_numbers() else cells
    if not (numbers := first.count_numbers()):
        return False
    text = first.present()
    return 2 * numbers > len(text) - text.null_count and not matching(text, r"^0[0-9]+$").any()
