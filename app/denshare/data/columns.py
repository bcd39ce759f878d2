"""A column, and the one rule by which names match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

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


def name_key(name: str) -> str:
    """What two spellings of one name share.

    >>> name_key(" Air  Time") == name_key("air_time")
    True
    """
    return " ".join(name.replace("_", " ").casefold().split())


def matches_of(name: str, known: Sequence[str]) -> list[int]:
    """Where `name` stands among `known`: as it is spelled, or else in any spelling."""
    alike = [position for position, own in enumerate(known) if name_key(own) == name_key(name)]
    return [position for position in alike if known[position] == name] or alike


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
    return [
        replace(column, **{field: values[at] for field, values in given.items() if at in values})
        for at, column in enumerate(columns)
    ]
