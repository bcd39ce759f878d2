"""Rows as the rest of denshare takes them, wherever they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from denshare.data.arrays import is_tame
from denshare.data.columns import Column
from denshare.data.groups import NO_GROUP, UNKNOWN_GROUP
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.limits import MAX_MAGNITUDE
from denshare.notices import Notice, about_rows

NOBODY = -1
"""Stands for the person of a row that has no id."""
_MOVED_ROWS = 2**13
_LACKING = ("rows_lack_a_value", "rows_only_flagged")


@dataclass(frozen=True)
class Origin:
    """Where in a table some rows were found."""

    header_row: int | None
    headings: list[str]
    is_private: bool


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """Each cell is an interval from `low` to `high`, both (n, d). A missing cell is NaN at both ends.

    Where every cell is exact or missing, the two are one array.
    """

    low: Floats
    high: Floats
    columns: list[Column] | None = None
    """None for a bare list, whose columns go by their order."""
    numbers: Indices | None = None
    """The rows' numbers as their sender knows them, unless those are 1, 2 and so on."""
    y: Floats | None = None
    people: Indices | None = None
    """A number that is the same for the rows of one person."""
    kept: NDArray[np.bool_] | None = None
    """Which of a table's records these rows are."""
    groups: Indices | None = None
    """Only a panel's rows have them, and may lack some of their values."""
    ages: Floats | None = None
    """At a target: the values of a smooth key."""
    axes: list[str] | None = None
    """The names of the groups' axes, with any unit that a source's table gave them."""
    cell_numbers: Indices | None = None
    """For a target's long table: the number of the row that each cell came from, or 0."""
    may_be_ill: NDArray[np.bool_] | None = None
    """At a target: which rows are routine results, if any are."""
    origin: Origin | None = None
    notices: tuple[Notice, ...] = ()
    """The rows that were left out and why, and any doubt about the reading."""

    @classmethod
    def stacked(cls, parts: Sequence["Observations"], columns: list[Column] | None, people: Indices | None) -> Self:
        """The cells and the groups of `parts`, one under another."""
        low, groups = np.concatenate([part.low for part in parts]), [part.groups for part in parts]
        high = low if all(part.low is part.high for part in parts) else np.concatenate([part.high for part in parts])
        known = [own for own in groups if own is not None]
        return cls(low, high, columns, people=people, groups=np.concatenate(known) if known else None)

    def __len__(self) -> int:
        return len(self.low)

    @property
    def names(self) -> list[str] | None:
        return [column.name for column in self.columns] if self.columns else None

    @property
    def row_numbers(self) -> Indices:
        return np.arange(1, len(self) + 1) if self.numbers is None else self.numbers

    @property
    def has_row(self) -> NDArray[np.bool_]:
        """For each record that was given, whether it is among these."""
        return np.ones(len(self), dtype=bool) if self.kept is None else self.kept

    @property
    def skipped(self) -> int:
        return skipped_in(self.notices)

    @property
    def left_out(self) -> list[Notice]:
        """For a record. A client reads a file itself, and then only the gaps in the rows' numbers show."""
        if self.origin or self.notices:
            return [notice for notice in self.notices if notice.rows]
        numbers = np.unique(self.row_numbers)
        gaps = (gap for at in np.flatnonzero(np.diff(numbers) > 1) for gap in range(numbers[at] + 1, numbers[at + 1]))
        count = int(np.ptp(numbers)) + 1 - len(numbers)
        return [Notice.of("rows_not_sent", rows=gaps, count=count)] if count else []

    @cached_property
    def values(self) -> Floats:
        """The cells as numbers, with a censored one at its limit."""
        return self.low if self.low is self.high else np.where(np.isinf(self.low), self.high, self.low)

    @property
    def has_censored(self) -> bool:
        return self.low is not self.high and bool((self.low < self.high).any())

    @property
    def exact(self) -> Floats:
        """The cells as numbers, for work that cannot use an interval."""
        if self.has_censored:
            raise InvalidInput("needs_exact_cells", **self.place_of(self.low < self.high))
        return self.low

    def place_of(self, cells: NDArray[np.bool_]) -> dict[str, Any]:
        """For a notice: the first column in which `cells` (n, d) is true, and those rows of it."""
        column = int(cells.any(axis=0).argmax())
        return {"column": self.names[column] if self.names else column + 1, "rows": self.row_numbers[cells[:, column]]}

    def take(self, which: NDArray[np.bool_], *, in_place: bool = False) -> Self:
        """`in_place` spares a copy of the cells, and spoils these rows."""
        select = _moved_up if in_place else partial(np.compress, axis=0)
        low, kept = select(which, self.low), self.has_row.copy()
        kept[self.has_row] = which
        return replace(
            self,
            low=low,
            high=low if self.low is self.high else select(which, self.high),
            numbers=self.row_numbers[which],
            y=None if self.y is None else self.y[which],
            people=None if self.people is None else self.people[which],
            groups=None if self.groups is None else self.groups[which],
            cell_numbers=None if self.cell_numbers is None else self.cell_numbers[which],
            may_be_ill=None if self.may_be_ill is None else self.may_be_ill[which],
            ages=None if self.ages is None else self.ages[which],
            kept=kept,
        )

    def complete(self, *, in_place: bool = False) -> Self:
        """The rows that lack no value, density, id or group."""
        has_all = np.ones(len(self), dtype=bool) if self.people is None else self.people != NOBODY
        if self.y is not None:
            has_all &= ~np.isnan(self.y)
        if self.groups is not None:
            has_all &= self.groups != UNKNOWN_GROUP
        if not is_tame(self.low):
            has_all &= ~(np.any if self.groups is None else np.all)(np.isnan(self.low), axis=1)
            self._check_magnitude(has_all)
        in_none = np.zeros_like(has_all) if self.groups is None else has_all & (self.groups == NO_GROUP)
        if (kept := has_all & ~in_none).all():
            return self
        lacking, outside = self.row_numbers[~has_all], self.row_numbers[in_none]
        return self.take(kept, in_place=in_place).noting(
            *about_rows("rows_lack_a_value", lacking), *about_rows("rows_in_no_group", outside)
        )

    def with_results(self) -> Self:
        """The rows that have any value, whatever else they lack."""
        self._check_magnitude(has_any := np.asarray(~np.isnan(self.low).all(axis=1)))
        lacking = about_rows("rows_lack_a_value", self.row_numbers[~has_any])
        return self.take(has_any).noting(*lacking) if lacking else self

    def _check_magnitude(self, among: NDArray[np.bool_]) -> None:
        huge = (self.low > MAX_MAGNITUDE) | (self.low < -MAX_MAGNITUDE)  # np.abs would copy the cells
        huge &= (self.high > MAX_MAGNITUDE) | (self.high < -MAX_MAGNITUDE)
        if (huge := huge & among[:, None]).any():
            raise InvalidInput("too_large", **self.place_of(huge), limit=MAX_MAGNITUDE)

    def noting(self, *notices: Notice) -> Self:
        return replace(self, notices=(*self.notices, *notices))

    def divided(self, factors: Sequence[float]) -> Self:
        low = self.low / factors
        return replace(self, low=low, high=low if self.low is self.high else self.high / factors)

    def as_cells(self, which: slice = slice(None)) -> list[list[Any]]:
        """As JSON has them.

        >>> Observations(np.array([[-np.inf, 7]]), np.array([[5.0, 7]])).as_cells()
        [['<5', 7.0]]
        """
        low, high = self.low[which], self.high[which]
        cells: list[list[Any]] = np.where(np.isnan(low), np.array(None), low).tolist()
        for row, column in np.argwhere(low < high).tolist():
            below = low[row, column] == -np.inf
            cells[row][column] = f"<{high[row, column]:.15g}" if below else f">{low[row, column]:.15g}"
        return cells


def _moved_up(which: NDArray[np.bool_], cells: Floats) -> Floats:
    places = np.flatnonzero(which)
    kept = cells[: len(places)]
    for start in range(0, len(places), _MOVED_ROWS):
        kept[start : start + _MOVED_ROWS] = cells[places[start : start + _MOVED_ROWS]]
    return kept


def skipped_in(notices: Sequence[Notice]) -> int:
    """How many records were left out, or given only their flags, for lack of a value."""
    return sum(notice.values["count"] for notice in notices if notice.code in _LACKING)
