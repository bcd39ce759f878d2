"""A column, and the one rule by which names match."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from denshare.data.headings import usual_unit
from denshare.data.units import factor_between, is_known, is_surely_a_unit, split_unit
from denshare.errors import InvalidInput

T = TypeVar("T")
Ends = tuple[float | None, float | None]

_ROUNDED = 0.01  # how far a factor that was typed may miss the exact one

OFF_THE_GRID = 0.02
"""The share of a column's values that may be recorded more finely than its step: fewer than a limit leaves out."""

OTHER_COLUMNS = "*"
"""In an option that is given by name, it stands for every column that is not named."""


@dataclass(frozen=True)
class Column:
    name: str
    unit: str | None = None
    bounds: Ends = (None, None)
    step: float | None = None
    """To which its values are rounded when they are recorded."""

    def scaled(self, factor: float) -> "Column":
        """The same column where every value is `factor` times as large."""
        low, high, step = (value and value * factor for value in (*self.bounds, self.step))
        return replace(self, bounds=(low, high), step=step)

    def factor_to(self, unit: str | None, given: float | None = None) -> float:
        """From its own unit, unless a factor is `given`. A side that names no unit is in the other's."""
        if not (self.unit and unit):
            usual = usual_unit(self.name)
            return given or (unit and usual and factor_between(usual, unit)) or 1.0
        implied, told = factor_between(self.unit, unit), {"column": self.name, "theirs": self.unit, "yours": unit}
        if given and implied and not math.isclose(given, implied, rel_tol=_ROUNDED):
            raise InvalidInput("factor_against_units", field="convert", given=given, implied=implied, **told)
        if not (factor := given or implied):
            raise InvalidInput("other_unit", name=self.name, **told)
        return factor

    def check_unit(self, typed: str) -> None:
        """A unit that is typed may restate the table's, or replace what only looked like one, as `AST/ALT` does."""
        if self.unit and (is_known(self.unit) or is_surely_a_unit(self.unit)) and factor_between(self.unit, typed) != 1:
            raise InvalidInput("unit_differs", field="units", column=self.name, found=self.unit, typed=typed)


def name_key(name: str) -> str:
    """What two spellings of one name share.

    >>> name_key(" Air  Time") == name_key("air_time")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def matches_of(name: str, known: Sequence[str]) -> list[int]:
    """Where `name` stands among `known`: as it is spelled, or else in any spelling, or else with any unit.

    >>> matches_of("ast", ["ALT (U/L)", "AST (U/L)"])
    [1]
    """
    for key in (str, name_key, bare_key):
        wanted = key(name)
        if positions := [position for position, own in enumerate(known) if key(own) == wanted]:
            break
    return positions


def bare_key(name: str) -> str:
    return name_key(split_unit(name)[0])


def positions_of(wanted: Sequence[str], known: Sequence[str], field: str = "columns") -> list[int]:
    """Where each of `wanted`, which the option `field` gave, stands among `known`."""
    positions = []
    for name in wanted:
        if len(found := matches_of(name, known)) != 1:
            raise InvalidInput("no_such_column", field=field, column=name, known=list(known))
        positions += found
    if len(set(positions)) < len(positions):
        raise InvalidInput("same_names", field=field)
    return positions


def per_column(given: Sequence[T] | Mapping[str, T] | None, names: Sequence[str], field: str) -> dict[int, T]:
    """An option's values by the position of their column. A list follows `names`, and a mapping may leave some out.

    >>> per_column({"Age": 1, "*": 0.1}, ["age", "level"], "resolution")
    {0: 1, 1: 0.1}
    """
    if isinstance(given, Mapping):
        named = [name for name in given if name != OTHER_COLUMNS]
        others = dict.fromkeys(range(len(names)), given[OTHER_COLUMNS]) if OTHER_COLUMNS in given else {}
        return others | dict(zip(positions_of(named, names, field), (given[name] for name in named), strict=True))
    if given is not None and len(given) != len(names):
        raise InvalidInput("one_per_column", field=field, count=len(given), width=len(names))
    return dict(enumerate(given or ()))


def described(columns: Sequence[Column], unit: Any = None, bounds: Any = None, step: Any = None) -> list[Column]:
    """The columns with what the options `units`, `bounds` and `resolution` say of them."""
    names = [column.name for column in columns]
    given = {
        "unit": per_column(unit, names, "units"),
        "bounds": per_column(bounds, names, "bounds"),
        "step": per_column(step, names, "resolution"),
    }
    given["unit"] = {at: unit for at, unit in given["unit"].items() if unit}
    for at, typed in given["unit"].items():
        columns[at].check_unit(typed)
    return [
        replace(column, **{field: values[at] for field, values in given.items() if at in values})
        for at, column in enumerate(columns)
    ]


def conversions(known: Sequence[Column], own: Sequence[Column], convert: Any) -> list[float]:
    """The factor from each `known` column to the caller's `own`: as the option `convert` says, or else the units."""
    given = per_column(convert, [column.name for column in known], "convert")
    factors, refusals = [], []
    for at, column in enumerate(known):
        try:
            factors.append(column.factor_to(own[at].unit, given.get(at)))
        except InvalidInput as refusal:
            refusals += refusal.notices
    if refusals:
        raise InvalidInput.of(refusals)
    return factors


def with_units(names: Sequence[str], units: Sequence[str | None] | None = None) -> list[Column]:
    """Columns whose unit is the one in `units`, or else the one in their name."""
    return [Column(name, dict(enumerate(units or ())).get(at) or split_unit(name)[1]) for at, name in enumerate(names)]
