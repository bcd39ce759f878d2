"""Limits as people read them: rounded to the recording step, with their units, alone or in a table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from denshare.data.columns import name_key
from denshare.data.groups import group_in_words
from denshare.formats.answers import CentralInterval, IntervalTable
from denshare.formats.limits import CellLimits, End, Limits
from denshare.present.digits import percent, table
from denshare.target.shown import figures, interval_in_words, rounded

_HEADINGS = {"column", "unit", "rows", "interval", "coverage", "confidence", "note"}
_HEADINGS |= {f"{side}{end}" for side in ("lower", "upper") for end in ("", " low", " high")}
"""Those of the file's own columns. A group's key of such a name gives way."""


def in_words(answer: CentralInterval) -> Iterator[str]:
    unit = "".join(f" {unit}" for unit in answer.units if unit)
    share, column = percent(answer.coverage), answer.columns[0]
    ends = {name: figures(answer, end, answer.resolution) for name, end in _ends(answer)}
    if len(ends) == 2:
        yield f"The central {share} of {column} lies from {ends['lower'][0]} to {ends['upper'][0]}{unit}."
    else:
        yield f"{share} of {column} lies {'above' if answer.lower else 'below'} {next(iter(ends.values()))[0]}{unit}."
    ranges = (
        f"the {name} end {'is ' * (not at)}between {low} and {high}"
        for at, (name, (_, low, high)) in enumerate(ends.items())
    )
    yield f"With {percent(answer.confidence)} confidence, {', and '.join(ranges)}."


def as_lines(answer: IntervalTable) -> Iterator[str]:
    sides = [side for side in ("lower", "upper") if answer.side in (None, side)]
    rows = [
        ["COLUMN", "UNIT", "GROUP", "ROWS", *map(str.upper, sides), *(f"RANGE OF {side.upper()}" for side in sides), ""]
    ]
    for line in answer.intervals:
        shown = [figures(line, end, line.resolution) for end in line.ends]
        limits = [*(own[0] for own in shown), *(f"{own[1]} to {own[2]}" for own in shown)] or [""] * 2 * len(sides)
        rows.append([line.column, line.unit or "", group_in_words(line.group), f"{line.rows:,}", *limits, note(line)])
    yield f"Limits for {percent(answer.coverage)} of each group, with their {percent(answer.confidence)} ranges."
    yield from ["", *table(rows)]


def as_columns(answer: IntervalTable) -> dict[str, Sequence[Any]]:
    """For a file. The limits are numbers, and `interval` has them as people are to be shown them."""
    records = []
    for line in answer.intervals:
        record: dict[str, Any] = {"column": line.column, "unit": line.unit or ""}
        for name, level in line.group.items():
            ends = {f"{name}_from": level[0], f"{name}_below": level[1]} if isinstance(level, tuple) else {name: level}
            for heading, value in ends.items():
                while heading in record or name_key(heading) in _HEADINGS:
                    heading = f"group_{heading}"
                record[heading] = value
        record |= {"rows": line.rows, "interval": interval_in_words(line, line.resolution)}
        for side in ("lower", "upper") if answer.side is None else (answer.side,):
            end = getattr(line, side)
            values = rounded(line, end, line.resolution) if end else [math.nan] * 3
            record |= dict(zip((side, f"{side}_low", f"{side}_high"), values, strict=True))
        records.append(record | {"coverage": answer.coverage, "confidence": answer.confidence, "note": note(line)})
    return {name: [record[name] for record in records] for name in records[0]}


def _ends(limits: Limits) -> list[tuple[str, End]]:
    return [(name, end) for name, end in (("lower", limits.lower), ("upper", limits.upper)) if end]


def note(line: CellLimits) -> str:
    notes = ["withheld by the source"] * line.withheld + ["carried over from the other groups"] * line.carried_over
    return "; ".join(notes + ["not supported by the data"] * bool(line.notices))
