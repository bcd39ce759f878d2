"""Options that take a value for each column, written as COLUMN=VALUE, or as VALUE for all the others."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from denshare.data.arrays import column_positions
from denshare.errors import InvalidInput
from denshare.formats.center import Center

T = TypeVar("T")
Ends = tuple[float | None, float | None]


def numbers(
    option: str, texts: list[str] | None, columns: Sequence[str], otherwise: Sequence[T]
) -> list[float | T] | None:
    """
    >>> numbers("--resolution", ["Age=1"], ["age", "level"], otherwise=[None, None])
    [1.0, None]
    """
    return _per_column(option, "NUMBER", float, texts, columns, otherwise)


def bounds(texts: list[str] | None, columns: Sequence[str], otherwise: Sequence[Ends]) -> list[Ends] | None:
    """
    >>> bounds(["0:", "change=-1:1"], ["age", "change"], otherwise=[(None, None)] * 2)
    [(0.0, None), (-1.0, 1.0)]
    """
    return _per_column("--bounds", "LOW:HIGH, such as 0:100, or 0: for no high end", _ends, texts, columns, otherwise)


def units(texts: list[str] | None, columns: Sequence[str]) -> list[str] | None:
    return _per_column("--units", "TEXT", str, texts, columns, [""] * len(columns))


def target_measures(
    center: Center, columns: Sequence[str], convert: list[str] | None, ends: list[str] | None, steps: list[str] | None
) -> dict[str, Any]:
    """An adaptation's `convert`, `bounds` and `resolution`. A column that an option leaves out keeps the center's."""
    positions, ones = column_positions(columns, center.columns, "center"), [1.0] * len(columns)
    factors = numbers("--convert", convert, columns, ones)
    kept_ends, kept_steps = [], []
    for position, factor in zip(positions, factors or ones, strict=True):
        low, high = center.bounds[position] if center.bounds else (None, None)
        step = center.resolution[position] if center.resolution else None
        kept_ends.append((low and low * factor, high and high * factor))
        kept_steps.append(step and step * factor)
    return {
        "convert": factors,
        "bounds": bounds(ends, columns, kept_ends),
        "resolution": numbers("--resolution", steps, columns, kept_steps),
    }


def _per_column(
    option: str,
    form: str,
    parse: Callable[[str], T],
    texts: list[str] | None,
    columns: Sequence[str],
    otherwise: Sequence[T],
) -> list[T] | None:
    if not texts:
        return None
    values: dict[int | None, T] = {}
    for text in texts:
        column, _, value = text.rpartition("=")
        if column and column.casefold() not in map(str.casefold, columns):
            raise InvalidInput(f"{option}: {column!r} is not among the columns in use: {', '.join(columns)}")
        position = column_positions([column], columns, "data")[0] if column else None
        if position in values:
            raise InvalidInput(f"{option} gives a column two values; write each as COLUMN=VALUE, once")
        try:
            values[position] = parse(value)
        except ValueError:
            raise InvalidInput(f"{option} takes [COLUMN=]{form}") from None
    return [values.get(position, values.get(None, default)) for position, default in enumerate(otherwise)]


def _ends(text: str) -> Ends:
    low, high = (float(end) if end.strip() else None for end in text.split(":"))
    return low, high
