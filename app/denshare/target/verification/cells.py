"""What a verification tests: lines of limits, which are a model's own, given beside it, or an insert's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from denshare.data.columns import Column, matches_of, name_key, positions_of
from denshare.data.groups import NO_GROUP, Axis, Groups, category_key
from denshare.data.headings import names_a_sex
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.limits import CellLimits, Levels
from denshare.formats.verification import GivenLimits, Key, key_of
from denshare.target.asking import Outline
from denshare.target.shown import exactly, shown_limits

_OTHER_SEX = {"f": "M", "w": "M", "m": "F", "female": "male", "male": "female"}
_OPEN_BAND = 0.0, 1e6


@dataclass(frozen=True, eq=False)
class Cell:
    line: CellLimits
    of_model: bool

    @cached_property
    def limits(self) -> Floats:
        """As people are shown them."""
        return np.array(shown_limits(self.line, self.line.resolution))

    @property
    def ends(self) -> tuple[float | None, float | None]:
        lower, upper = (end if np.isfinite(end) else None for end in self.limits.tolist())
        return lower, upper

    @property
    def key(self) -> Key:
        return key_of(self.line.column, self.line.group, None if self.of_model else self.ends)


@dataclass(frozen=True)
class InsertOutline:
    """The columns and the groups that an insert's own lines imply."""

    described: list[Column]
    groups: Groups

    @classmethod
    def of(cls, lines: Sequence[GivenLimits]) -> Self:
        columns: dict[str, Column] = {}
        names: dict[str, str] = {}
        for line in lines:
            if line.column is None:
                raise InvalidInput("limits_of_which_column", field="limits", example="ALT")
            columns.setdefault(name_key(line.column), Column(line.column, line.unit))
            names |= {name_key(name): names.get(name_key(name), name) for name in line.group}
        by = {name: _levels_among(name, lines) for name in names.values()}
        return cls(list(columns.values()), Groups.of(by))


def _levels_among(name: str, lines: Sequence[GivenLimits]) -> list[Any]:
    """With room for the rows that only a line without this key covers."""
    levels = [next((own for key, own in line.group.items() if matches_of(key, [name])), None) for line in lines]
    if any(isinstance(level, Sequence) and not isinstance(level, str) for level in levels):
        bands = [level or (None, None) for level in levels]
        if any(isinstance(band, str | float) for band in bands):
            raise InvalidInput("insert_needs_bands", field="limits", column=name)
        return sorted({end for band in bands for end in _closed(band, _OPEN_BAND)})
    texts = [level if isinstance(level, str) else f"{level:g}" for level in levels if level is not None]
    texts += [_OTHER_SEX.get(category_key(texts[0]), texts[0])] * (names_a_sex(name) and len(set(texts)) == 1)
    return list({category_key(text): text for text in reversed(texts)}.values())[::-1]


def _closed(band: Any, span: Sequence[float]) -> tuple[float, float]:
    return span[0] if band[0] is None else band[0], span[-1] if band[1] is None else band[1]


def as_lines(given: Sequence[GivenLimits], outline: Outline, field: str) -> list[CellLimits]:
    """Under the names and in the units of `outline`, with groups that are made of its own."""
    names, groups, lines = [column.name for column in outline.described], outline.groups or Groups(()), []
    for line in given:
        if line.column is None and len(names) > 1:
            raise InvalidInput("limits_of_which_column", field=field, example=names[0])
        if line.group and not groups.axes:
            raise InvalidInput("limits_have_no_groups", field=field)
        column = outline.described[positions_of([line.column or names[0]], names, field)[0]]
        places = sorted(zip(positions_of(list(line.group), groups.names, field), line.group.values(), strict=True))
        group: Levels = {groups.axes[at].name: _level(groups.axes[at], level, field) for at, level in places}
        factor = column.factor_to(line.unit)
        blank = CellLimits(
            column=column.name, unit=column.unit, resolution=None, group=group, rows=0, lower=None, upper=None
        )
        lines.append(exactly(blank, *(end and end / factor for end in (line.lower, line.upper))))
    return lines


def _level(axis: Axis, level: str | float | Sequence[float | None], field: str) -> Any:
    """A row is known by its band alone, so two edges must be the model's own."""
    if isinstance(level, str | float):
        if (at := axis.level_of(level)) == NO_GROUP:
            raise InvalidInput("given_in_no_group", field=field, column=axis.name, covered=axis.in_words)
        return axis.levels[at]
    if not axis.edges or (band := _closed(level, axis.edges))[0] >= band[1] or not set(band) <= set(axis.edges):
        edges = [f"{edge:.12g}" for edge in axis.edges] or "none"
        raise InvalidInput("limits_split_a_band", field=field, column=axis.name, edges=edges)
    return band
