"""A column, and the one rule by which names match."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from denshare.data.units import factor_between, split_unit
from denshare.errors import InvalidInput

T = TypeVar("T")
Ends = tuple[float | None, float | None]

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

    def factor_to(self, unit: str | None) -> float:
        """From its own unit. Where either is unknown, the two are taken to be the same."""
        if not (self.unit and unit):
            return 1.0
        if (factor := factor_between(self.unit, unit)) is None:
            raise InvalidInput("other_unit", column=self.name, name=self.name, theirs=self.unit, yours=unit)
        return factor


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
    return [
        replace(column, **{field: values[at] for field, values in given.items() if at in values})
        for at, column in enumerate(columns)
    ]


def conversions(known: Sequence[Column], own: Sequence[Column], convert: Any) -> list[float]:
    """The factor from each `known` column to the caller's `own`: as the option `convert` says, or else the units."""
    given = per_column(convert, [column.name for column in known], "convert")
    return [given[at] if at in given else column.factor_to(own[at].unit) for at, column in enumerate(known)]


def with_units(names: Sequence[str], units: Sequence[str | None] | None = None) -> list[Column]:
    """Columns whose unit is the one in `units`, or else the one in their name."""
    return [Column(name, dict(enumerate(units or ())).get(at) or split_unit(name)[1]) for at, name in enumerate(names)]
