"""Rows as they were read, limits and flags, as the cells of the page's tables."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from denshare.data.groups import Groups, group_in_words
from denshare.data.observations import Observations
from denshare.formats.answers import IntervalTable, Scores
from denshare.formats.limits import CellLimits, End, Status
from denshare.formats.reading import FromRows, SentNotice
from denshare.present.digits import counted, estimated_percent
from denshare.present.intervals import note
from denshare.present.lines import flag_counts, flagged_cells, limits_used, not_judged, with_units
from denshare.target.shown import figures
from denshare.target.verification.standing import summary

_MOST_SHOWN = 200
_PLACES = {"L": "Below", "": "Inside", "H": "Above", "?": "Not judged"}


class ShownEnd(End):
    text: str
    range_text: str


class ShownLimits(BaseModel):
    column: str
    unit: str | None
    group: str
    given: list[str] = Field(description="Picks this group in a question.")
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


class Flagged(FromRows):
    headline: str
    shown: list[list[str]] = Field(description="Headings, and then the first results that are outside or not judged.")


def as_read(rows: Observations, groups: Groups | None) -> list[list[str]]:
    columns = {"Row": list(map(str, rows.row_numbers[:_MOST_SHOWN]))}
    if groups and groups.axes and rows.groups is not None:
        columns["Group"] = [group_in_words(groups.listed[number]) for number in rows.groups[:_MOST_SHOWN]]
    headings = [*columns, *(with_units([column.name], [column.unit]) for column in rows.columns or ())]
    cells = [*columns.values(), *(map(_cell, own) for own in zip(*rows.as_cells(slice(_MOST_SHOWN)), strict=True))]
    if rows.y is not None:
        headings, cells = [*headings, "Density"], [*cells, map(_cell, rows.y[:_MOST_SHOWN])]
    return [headings, *map(list, zip(*cells, strict=True))]


def of_limits(table: IntervalTable) -> ShownTable:
    lines = [
        ShownLimits(
            column=line.column,
            unit=line.unit,
            group=group_in_words(line.group),
            given=given_for(line.group),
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


def given_for(group: Mapping[str, Any]) -> list[str]:
    """
    >>> given_for({"sex": "F", "age": (20.0, 50.0)})
    ['sex:F', 'age:20']
    """
    return [f"{name}:{_cell(level[0] if isinstance(level, tuple) else level)}" for name, level in group.items()]


def of_flags(scores: Scores) -> Flagged:
    found, counts = flagged_cells(scores), flag_counts(scores)
    outside, judged = counts["L"] + counts["H"], counts["L"] + counts[""] + counts["H"]
    if judged == counts.total() == 1 and (p_value := scores.p_value[0]) is not None:
        rarer = f"Rarer values make up {estimated_percent(p_value)} of the population."
        sentences = [f"{_PLACES[found[0][2] if found else '']} the 95% interval.", rarer]
    else:
        sentences = [
            f"Outside their 95% interval: {outside:,} of {counted(judged, 'result')}.",
            f"Among healthy people, chance alone gives about {0.05 * judged:,.0f}.",
            *not_judged(scores),
            *[f"The first {_MOST_SHOWN} are listed."] * (len(found) > _MOST_SHOWN),
        ]
    sentences += limits_used(scores)
    numbers = scores.row_numbers or range(1, len(scores.x) + 1)
    names = [with_units([name], [unit]) for name, unit in zip(scores.columns, scores.units, strict=True)]
    points: list[list[Any]] = [point if isinstance(point, list) else [point] for point in scores.x]
    shown = [
        [str(numbers[row]), names[at], _cell(points[row][at]), _PLACES[flag]] for row, at, flag in found[:_MOST_SHOWN]
    ]
    return Flagged(headline=" ".join(sentences), shown=[["Row", "Test", "Result", "Flag"], *shown])


def _shown(line: CellLimits, end: End | None) -> ShownEnd | None:
    if end is None:
        return None
    estimate, low, high = figures(line, end, line.resolution)
    return ShownEnd(**dict(end), text=estimate, range_text=f"{low} to {high}")


def _cell(value: float | str | None) -> str:
    return repr(float(f"{value:.15g}")).removesuffix(".0") if isinstance(value, float) else value or ""
