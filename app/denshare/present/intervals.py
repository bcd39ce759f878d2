"""Limits as people read them: rounded to the recording step, with their units, alone or in a table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from numpy import format_float_positional

from denshare.data.groups import group_in_words
from denshare.formats.answers import CentralInterval, IntervalTable
from denshare.formats.limits import CellLimits, End, Limits
from denshare.present.digits import percent, table
from denshare.target.flags import as_recorded, shown_step


def figures(limits: Limits, end: End, step: float | None) -> list[str]:
    """An end's estimate, and the two ends of its range. What lies past a detection limit is shown as that."""
    values = [end.estimate, end.low, end.high]
    shown = shown_step(limits, end, step)
    decimals = min(
        len(format_float_positional(shown, 9, fractional=False, trim="-").partition(".")[2]),
        2 - math.floor(math.log10(min(shown, 1))),
    )
    texts = [f"{as_recorded(value, shown):z.{decimals}f}" for value in values]
    if (limit := end.detection_limit) is None:
        return texts
    sign = "<" if end.estimate < limit else ">"
    is_past = [value < limit if sign == "<" else value > limit for value in values]
    return [f"{sign}{limit:g}" if past else text for text, past in zip(texts, is_past, strict=True)]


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
            record |= (
                {f"{name}_from": level[0], f"{name}_below": level[1]} if isinstance(level, tuple) else {name: level}
            )
        record |= {
            "rows": line.rows,
            "interval": " to ".join(figures(line, end, line.resolution)[0] for end in line.ends),
        }
        for side in ("lower", "upper") if answer.side is None else (answer.side,):
            end = getattr(line, side)
            values = (
                map(float, figures(line, end.replaced(detection_limit=None), line.resolution))
                if end
                else [math.nan] * 3
            )
            record |= dict(zip((side, f"{side}_low", f"{side}_high"), values, strict=True))
        records.append(record | {"coverage": answer.coverage, "confidence": answer.confidence, "note": note(line)})
    return {name: [record[name] for record in records] for name in records[0]}


def _ends(limits: Limits) -> list[tuple[str, End]]:
    return [(name, end) for name, end in (("lower", limits.lower), ("upper", limits.upper)) if end]


def note(line: CellLimits) -> str:
    notes = ["withheld by the source"] * line.withheld + ["carried over from the other groups"] * line.carried_over
    return "; ".join(notes + ["not supported by the data"] * bool(line.notices))
