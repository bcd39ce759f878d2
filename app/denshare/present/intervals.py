"""Limits as people read them: rounded to the recording step, with their units, alone or in a table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from denshare.data.columns import name_key
from denshare.data.groups import group_in_words
from denshare.data.units import ucum_code
from denshare.formats.answers import CentralInterval, IntervalTable
from denshare.formats.export import Export
from denshare.formats.limits import CellLimits, End, Limits
from denshare.present.digits import percent, table
from denshare.target.shown import figures, interval_in_words, rounded

_HEADINGS = {"column", "unit", "rows", "interval", "coverage", "confidence", "note", "code", "loinc", "ucum"}
_HEADINGS |= {"status", "model", "version", "date", "approval", "approved by"}
_HEADINGS |= {f"{side}{end}" for side in ("lower", "upper") for end in ("", " low", " high")}
"""Those of the file's own columns. A group's key of such a name gives way."""
_BRIEFLY = {
    "unsupported_limit": "not supported by the data",
    "limit_beyond_data": "not supported by the data",
    "no_healthy_part": "a rough guess",
    "other_units": "check the units",
}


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
    if answer.status != "unverified":
        yield f"Its status is: {answer.status}."


def as_lines(answer: IntervalTable) -> Iterator[str]:
    sides = _sides(answer)
    ranges = [f"RANGE OF {side.upper()}" for side in sides]
    rows = [["COLUMN", "UNIT", "GROUP", "ROWS", *map(str.upper, sides), *ranges, "STATUS", ""]]
    for line in answer.intervals:
        shown = [figures(line, end, line.resolution) if (end := getattr(line, side)) else [""] * 3 for side in sides]
        limits = [*(own[0] for own in shown), *(f"{own[1]} to {own[2]}" * (own[1] != own[2]) for own in shown)]
        where, status = [line.column, line.unit or "", group_in_words(line.group)], line.status * (not line.withheld)
        rows.append([*where, f"{line.rows:,}", *limits, status, note(line)])
    if signed := answer.approval:
        yield f"Approval {signed.number}, by {signed.by}, is in force from {signed.from_}."
    yield f"Limits for {percent(answer.coverage)} of each group, with their {percent(answer.confidence)} ranges."
    yield from ["", *table(rows)]


def as_columns(answer: IntervalTable, export: Export | None = None) -> dict[str, Sequence[Any]]:
    """For a file. The limits are numbers, and `interval` has them as people are to be shown them."""
    signed, records = answer.approval, []
    day = signed.from_ if signed else answer.created_at and answer.created_at.date()
    origin = {"model": answer.name, "version": answer.version, "date": str(day or "")}
    origin |= {"approval": signed.number, "approved_by": signed.by} if signed else {}
    keys = _group_columns(answer.intervals)
    for line, group in zip(answer.intervals, zip(*keys.values(), answer.intervals, strict=True), strict=True):
        record: dict[str, Any] = {
            "column": line.column,
            "unit": line.unit or "",
            **dict(zip(keys, group, strict=False)),
        }
        record |= {"rows": line.rows, "interval": interval_in_words(line, line.resolution)}
        for side in _sides(answer):
            record |= dict(zip((side, f"{side}_low", f"{side}_high"), _numbers(line, side), strict=True))
        record |= {"coverage": answer.coverage, "confidence": answer.confidence, "note": note(line, in_full=True)}
        if export and (export.code or export.loinc):
            record |= dict(zip(("code", "loinc"), (own or "" for own in export.codes_of(line.column)), strict=True))
        records.append(record | {"status": line.status, "ucum": ucum_code(line.unit or "") or ""} | origin)
    return {name: [record[name] for record in records] for name in records[0]} if records else {"column": []}


def as_worded_columns(answer: IntervalTable) -> dict[str, Sequence[Any]]:
    """The same for people, who have no use for what is there for programs."""
    ranged = f"{percent(answer.confidence)} range"
    words = {"column": "Test", "rows": "Results", "interval": f"{percent(answer.coverage)} interval"}
    for side in _sides(answer):
        limit = f"{side.capitalize()} limit"
        words |= {side: limit, f"{side}_low": f"{limit}, {ranged} from", f"{side}_high": f"{limit}, {ranged} to"}
    columns: dict[str, Sequence[Any]] = {}
    for name, values in as_columns(answer).items():
        heading = words.get(name, name[0].upper() + name[1:].replace("_", " "))
        while heading in columns:  # a group's key may be spelled like one of the words
            heading += " "
        if name not in ("coverage", "confidence", "ucum"):
            columns[heading] = values
    return columns


def _group_columns(lines: Sequence[CellLimits]) -> dict[str, list[Any]]:
    """A line that leaves a key out has it empty."""
    columns: dict[str, list[Any]] = {}
    for name, level in {name: level for line in lines for name, level in line.group.items()}.items():
        own: list[Any] = [line.group.get(name) for line in lines]
        ends = {name: own}
        if isinstance(level, tuple):
            ends = {f"{name}_{end}": [band and band[at] for band in own] for at, end in enumerate(("from", "below"))}
        for heading, values in ends.items():
            while heading in columns or name_key(heading) in _HEADINGS:
                heading = f"group_{heading}"
            columns[heading] = values
    return columns


def _numbers(line: CellLimits, side: str) -> list[float]:
    """What is shown as past a detection limit has no number."""
    if not (end := getattr(line, side)):
        return [math.nan] * 3
    shown = zip(rounded(line, end, line.resolution), figures(line, end, line.resolution), strict=True)
    return [math.nan if text[0] in "<>" else value for value, text in shown]


def _sides(answer: IntervalTable) -> list[str]:
    return [side for side in ("lower", "upper") if answer.side in (None, side)]


def _ends(limits: Limits) -> list[tuple[str, End]]:
    return [(name, end) for name, end in (("lower", limits.lower), ("upper", limits.upper)) if end]


def note(line: CellLimits, *, in_full: bool = False) -> str:
    """In a table that has its notices beside it, a few words point to them."""
    notes = ["withheld by the source"] * line.withheld + ["carried over from the other groups"] * line.carried_over
    told = [
        str(notice) if in_full or notice.code == "line_stands" else _BRIEFLY.get(notice.code, "see the warning")
        for notice in line.notices
    ]
    return "; ".join(dict.fromkeys([*notes, *told, *filter(None, [line.reason])]))
