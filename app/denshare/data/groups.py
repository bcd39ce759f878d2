"""The groups of a panel. They are declared, so naming them tells nothing of any row."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any, Self

from denshare.data.ages import steps_between, years_in_words
from denshare.data.columns import matches_of, name_key, positions_of
from denshare.data.headings import usual_unit
from denshare.data.units import factor_between, split_unit
from denshare.errors import InvalidInput
from denshare.limits import MAX_GROUPS

By = Mapping[str, Sequence[str] | Sequence[float] | Mapping[Any, Sequence[float]]]
Group = dict[str, str | tuple[float, float]]
"""For each axis, a category or the two edges of a band."""

NO_GROUP = -1
UNKNOWN_GROUP = -2
"""For a row that lacks the value that would tell."""


@dataclass(frozen=True)
class Axis:
    """Categories, or else the edges of bands, each of which holds its low edge and not its high one."""

    name: str
    categories: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    is_smooth: bool = False
    """Whether its bands are the fine steps of a curve."""

    def __len__(self) -> int:
        return len(self.categories) or len(self.edges) - 1

    @property
    def unit(self) -> str | None:
        """Of its edges."""
        return split_unit(self.name)[1] or usual_unit(self.name)

    def in_unit(self, unit: str | None) -> "Axis":
        """Named with `unit`, unless its name tells one already.

        >>> [Axis("age", edges=(0, 28)).in_unit(unit).name for unit in ("days", "yrs", None)]
        ['age (days)', 'age', 'age']
        """
        if not (unit and self.edges) or split_unit(self.name)[1] or factor_between(unit, self.unit or "") == 1:
            return self
        if not split_unit(name := f"{self.name} ({unit})")[1]:
            return self
        return _axis(name, {"smooth": [self.edges[0], self.edges[-1]]}) if self.is_smooth else replace(self, name=name)

    @property
    def declared(self) -> Any:
        """As `by` has it. A curve's steps are kept with it, so that a stored one needs no rule for them."""
        if self.is_smooth:
            return {"smooth": [self.edges[0], self.edges[-1]], "edges": list(self.edges)}
        return list(self.categories or self.edges)

    @property
    def levels(self) -> list[Any]:
        return list(self.categories or pairwise(self.edges))

    def level_of(self, value: str | float) -> int:
        """
        >>> Axis("sex", ("F", "M")).level_of(" m"), Axis("age", edges=(12, 20, 50)).level_of(20)
        (1, 1)
        """
        if self.categories:
            keys = [category_key(category) for category in self.categories]
            return keys.index(key) if (key := category_key(value)) in keys else NO_GROUP
        is_inside = not isinstance(value, str) and self.edges[0] <= value < self.edges[-1]
        return bisect_right(self.edges, float(value)) - 1 if is_inside else NO_GROUP

    def mistaken_for_bands(self) -> InvalidInput:
        """The refusal of edges that were meant as codes."""
        codes = [category_key(edge) for edge in self.edges]
        typed, listed = ",".join(f"'{code}'" for code in codes), json.dumps(codes)
        return InvalidInput("codes_as_edges", field="by", name=self.name, last=codes[-1], typed=typed, listed=listed)

    @property
    def in_words(self) -> str:
        return " or ".join(self.categories) or f"from {self.edges[0]:.12g} to under {self.edges[-1]:.12g}"


@dataclass(frozen=True)
class Groups:
    """Every combination of its axes' levels, numbered with the last axis running fastest."""

    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, by: By) -> Self:
        groups = cls(tuple(_axis(name, values) for name, values in by.items()))
        if len(set(map(name_key, by))) < len(by):
            raise InvalidInput("same_names")
        if sum(axis.is_smooth for axis in groups.axes) > 1:
            raise InvalidInput("two_smooth_keys")
        if len(groups) > MAX_GROUPS:
            raise InvalidInput("too_many_groups", count=len(groups), limit=MAX_GROUPS)
        return groups

    def __len__(self) -> int:
        return math.prod(len(axis) for axis in self.axes)

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @property
    def smooth(self) -> Axis | None:
        return next((axis for axis in self.axes if axis.is_smooth), None)

    def age_among(self, given: Mapping[str, Any]) -> float | None:
        """The value of the smooth key, if one is given."""
        values = [value for name, value in given.items() if self.smooth and matches_of(name, [self.smooth.name])]
        return next((float(value) for value in values if not isinstance(value, str | tuple)), None)

    @property
    def declared(self) -> By:
        return {axis.name: axis.declared for axis in self.axes}

    @cached_property
    def listed(self) -> list[Group]:
        return [dict(zip(self.names, levels, strict=True)) for levels in product(*(axis.levels for axis in self.axes))]

    def units_apart(self, units: Any) -> tuple[dict[int, str], Any]:
        """The option `units` in two: what it says of the axes, by their place, and what it says of columns."""
        if not isinstance(units, Mapping):
            return {}, units
        places = {name: found[0] for name in units if (found := matches_of(name, self.names))}
        others = {name: unit for name, unit in units.items() if name not in places}
        return {place: units[name] for name, place in places.items() if units[name]}, others or None

    def matching(self, given: Mapping[str, str | float]) -> list[int]:
        """The groups that hold these values of some of the axes."""
        levels = [range(len(axis)) for axis in self.axes]
        numbers = list(enumerate(product(*levels)))
        for position, value in zip(positions_of(list(given), self.names, "given"), given.values(), strict=True):
            axis = self.axes[position]
            if (level := axis.level_of(value)) == NO_GROUP:
                raise InvalidInput("given_in_no_group", field="given", column=axis.name, covered=axis.in_words)
            numbers = [(number, own) for number, own in numbers if own[position] == level]
        return [number for number, _ in numbers]

    def within(self, levels: Mapping[str, Any]) -> list[int]:
        """The groups that lie in these categories and bands of some of the axes."""
        places = [0]
        for axis in self.axes:
            if (level := levels.get(axis.name)) is None:
                own = range(len(axis))
            elif isinstance(level, tuple):
                own = range(bisect_left(axis.edges, level[0]), bisect_right(axis.edges, level[1]) - 1)
            else:
                own = range(at := axis.level_of(level), at + 1)
            places = [place * len(axis) + at for place in places for at in own]
        return places

    def number_of(self, given: Mapping[str, str | float]) -> int:
        if len(numbers := self.matching(given)) > 1:
            example = " and ".join(
                f"{axis.name}:{(axis.categories or [f'{axis.edges[0]:g}'])[0]}" for axis in self.axes
            )
            raise InvalidInput("give_the_group", field="given", example=example)
        return numbers[0]

    def values_for(self, number: int) -> list[Any]:
        """Those of a row in that group, or in none."""
        if number == UNKNOWN_GROUP:
            return [None] * len(self.axes)
        if number == NO_GROUP:
            return [axis.edges[-1] if axis.edges else f"not {axis.in_words}" for axis in self.axes]
        return [level if isinstance(level, str) else level[0] for level in self.listed[number].values()]

    def given_for(self, number: int) -> dict[str, str | float]:
        return dict(zip(self.names, self.values_for(number), strict=True))


def category_key(value: str | float) -> str:
    """What two spellings of one category share. A code such as 1 may come as a number."""
    text = (value if isinstance(value, str) else f"{value:.15g}").strip().lower()
    return re.sub(r"(?<=\d)[.,]00?$", "", text)


def group_in_words(group: Mapping[str, Any]) -> str:
    """
    >>> group_in_words({"sex": "F", "age": (20, 50)})
    'F, age 20 to <50'
    >>> group_in_words({"sex": "1"})
    'sex 1'
    """
    return ", ".join(_level_in_words(name, level) for name, level in group.items()) or "all"


def _level_in_words(name: str, level: str | float | tuple[float, float]) -> str:
    if isinstance(level, str):
        return level if any(map(str.isalpha, level)) else f"{name} {level}"
    if not isinstance(level, tuple):
        return f"{name} {level:.12g}"
    low, high = map(years_in_words if Axis(name).unit == usual_unit("age") else "{:.12g}".format, level)
    unit = " year" if high == "1" else " years"
    return f"{name} {low} to <{high}{unit * (low[-1].isalpha() > high[-1].isalpha())}"


def _axis(name: str, values: Sequence[Any] | Mapping[Any, Sequence[float]]) -> Axis:
    if isinstance(values, Mapping):
        if len(span := values.get("smooth", ())) != 2 or span[0] >= span[1]:
            raise InvalidInput("smooth_needs_span", column=name)
        edges = values.get("edges") or steps_between(span[0], span[1], Axis(name).unit)
        if len(edges) < 3 or (edges[0], edges[-1]) != tuple(span):
            raise InvalidInput("smooth_needs_span", column=name)
        return replace(_axis(name, edges), is_smooth=True)
    if values and all(isinstance(value, str) for value in values):
        if len(set(map(category_key, values)) - {""}) < len(values):
            raise InvalidInput("same_categories", column=name)
        return Axis(name, categories=tuple(values))
    if len(values) < 2 or any(low >= high for low, high in pairwise(values)):
        raise InvalidInput("edges_unordered", column=name)
    return Axis(name, edges=tuple(values))
