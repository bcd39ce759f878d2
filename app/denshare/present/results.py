"""Rows as they were read, and limits, as the cells of the page's tables."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from denshare.data.groups import Groups, group_in_words
from denshare.data.observations import Observations
from denshare.formats.answers import IntervalTable
from denshare.formats.limits import CellLimits, End, Levels, Status
from denshare.formats.reading import SentNotice
from denshare.formats.verification import key_of
from denshare.present.intervals import note
from denshare.present.lines import with_units
from denshare.target.in_force import Standing
from denshare.target.shown import figures
from denshare.target.verification.standing import summary

MOST_SHOWN = 200


class ShownEnd(End):
    text: str
    range_text: str


class ShownLimits(BaseModel):
    column: str
    unit: str | None
    group: str
    given: list[str] = Field(description="Picks this group in a question.")
    levels: Levels
    is_merged: bool
    rows: int
    lower: ShownEnd | None
    upper: ShownEnd | None
    status: Status
    note: str


class ShownTable(BaseModel):
    lines: list[ShownLimits]
    standing: str
    notices: list[SentNotice] = Field(description="Doubts about single limits.")


def as_read(rows: Observations, groups: Groups | None) -> list[list[str]]:
    columns = {"Row": list(map(str, rows.row_numbers[:MOST_SHOWN]))}
    if groups and groups.axes and rows.groups is not None:
        columns["Group"] = [
            "None" if (levels := levels_of(rows, groups, row)) is None else readable(levels)
            for row in range(len(columns["Row"]))
        ]
    headings = [*columns, *(with_units([column.name], [column.unit]) for column in rows.columns or ())]
    cells = [*columns.values(), *(map(cell_text, own) for own in zip(*rows.as_cells(slice(MOST_SHOWN)), strict=True))]
    if rows.y is not None:
        headings, cells = [*headings, "Density"], [*cells, map(cell_text, rows.y[:MOST_SHOWN])]
    return [headings, *map(list, zip(*cells, strict=True))]


def levels_of(rows: Observations, groups: Groups, row: int) -> dict[str, Any] | None:
    """A row's group, with its own age in place of a curve's step. None if it is in no group."""
    assert rows.groups is not None
    if rows.groups[row] < 0:
        return None
    levels: dict[str, Any] = dict(groups.listed[rows.groups[row]])
    if groups.smooth and rows.ages is not None and not math.isnan(rows.ages[row]):
        levels[groups.smooth.name] = float(rows.ages[row])
    return levels


def readable(levels: Mapping[str, Any]) -> str:
    """An age from two dates has eight decimals. It is cut, since rounding could pass an edge.

    >>> readable({"sex": "F", "age": 17.9973}), readable({"age": 0.00821})
    ('F, age 17.99', 'age 0.008')
    """

    def cut(age: float) -> float:
        scale = 1000 if abs(age) < 1 else 100
        return math.floor(round(age * scale, 6)) / scale

    return group_in_words({name: cut(level) if isinstance(level, float) else level for name, level in levels.items()})


def of_limits(table: IntervalTable) -> ShownTable:
    lines = [
        ShownLimits(
            column=line.column,
            unit=line.unit,
            group=group_in_words(line.group),
            given=given_for(line.group),
            levels=line.group,
            is_merged=line.beyond is not None,
            rows=line.rows,
            lower=_shown(line, line.lower),
            upper=_shown(line, line.upper),
            status=line.status,
            note=note(line),
        )
        for line in table.intervals
    ]
    doubts = {
        str(notice): notice
        for line in table.intervals
        for notice in line.notices
        if notice not in table.notices and notice.code != "line_stands"
    }
    standing = summary([line.status for line in table.intervals if not line.withheld])
    return ShownTable(lines=lines, standing=standing, notices=list(doubts.values()))


def has_merged_lines(model: Standing) -> bool:
    """Whether any of the lines that were approved or verified is merged. A record, and the page, then show those."""
    approved = model.approval.table.intervals if model.approval else []
    decided = [*(own.group for own in approved), *(own.group for own in model.states.values() if own.of_model)]
    cells = {key_of("", group) for group in model.groups.listed} if model.groups else None
    return cells is not None and any(key_of("", group) not in cells for group in decided)


def given_for(group: Mapping[str, Any]) -> list[str]:
    """
    >>> given_for({"sex": "F", "age": (20.0, 50.0)})
    ['sex:F', 'age:20']
    """
    return [f"{name}:{cell_text(level[0] if isinstance(level, tuple) else level)}" for name, level in group.items()]


def _shown(line: CellLimits, end: End | None) -> ShownEnd | None:
    if end is None:
        return None
    estimate, low, high = figures(line, end, line.resolution)
    return ShownEnd(**dict(end), text=estimate, range_text=f"{low} to {high}")


def cell_text(value: float | str | None) -> str:
    return repr(float(f"{value:.15g}")).removesuffix(".0") if isinstance(value, float) else value or ""
