"""Callers' numbers into checked arrays. A message names a place, counted from 1, and never a value."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_COLUMNS, MAX_MAGNITUDE


def as_rows(x: Any, field: str = "x") -> Floats:
    """A list of numbers (one column) or of rows, as a finite array (n, d)."""
    rows = _as_numbers(x, field)
    if rows.size == 0:
        raise InvalidInput(f"{field} is empty; give at least one row")
    if rows.ndim > 2:
        raise InvalidInput(f"{field} is nested too deeply; give a list of numbers or a list of rows")
    rows = rows.reshape(len(rows), -1)
    if rows.shape[1] > MAX_COLUMNS:
        raise InvalidInput(f"{field} has {rows.shape[1]} columns; the limit is {MAX_COLUMNS}")
    if not (rows.min() >= -MAX_MAGNITUDE and rows.max() <= MAX_MAGNITUDE):
        row, column = np.argwhere(~(np.abs(rows) <= MAX_MAGNITUDE))[0]
        raise InvalidInput(f"{field}: row {row + 1}, column {column + 1} {_fault(rows[row, column])}")
    return rows


def as_densities(y: Any, count: int) -> Floats:
    """One density for each of `count` rows, as an array (n,)."""
    column = as_rows(y, "y")
    if column.shape != (count, 1):
        raise InvalidInput("y must hold exactly one density for each row of x")
    densities = column[:, 0]
    if densities.min() < 0:
        raise InvalidInput(f"y: row {np.argmax(densities < 0) + 1} is negative, and a density cannot be")
    if not densities.any():
        raise InvalidInput("y is zero everywhere; give at least one positive density")
    return densities


def column_names(x: Any) -> list[str] | None:
    """The names that a data frame carries, if `x` is one that has any."""
    names = list(getattr(x, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def named_rows(x: Any, columns: Sequence[str] | None) -> tuple[Floats, list[str] | None]:
    """The rows, and their columns' names if they have any. `columns` picks from a data frame by name.

    Only if it shares no name with the frame does it rename the frame's columns, in their order.
    """
    names = column_names(x)
    if names and columns and {name.casefold() for name in names} & {column.casefold() for column in columns}:
        x = picked(x, columns)
    return as_rows(x), list(columns) if columns else names


def picked(frame: Any, columns: Sequence[str]) -> Any:
    names = list(frame.columns)
    return frame[[names[position] for position in column_positions(columns, names, "data frame")]]


def column_positions(wanted: Sequence[str], known: Sequence[str], owner: str) -> list[int]:
    """Where each of `wanted` stands among `known`, in any letter case."""
    positions = {name.casefold(): position for position, name in enumerate(known)}
    for name in wanted:
        if name.casefold() not in positions:
            raise InvalidInput(f"columns: the {owner} has no column {name!r}; it has {', '.join(known)}")
    return [positions[name.casefold()] for name in wanted]


def check_one_per_column(width: int, **lists: Sized | None) -> None:
    for field, values in lists.items():
        if values is not None and len(values) != width:
            raise InvalidInput(f"{field} has {len(values)} entries for {width} column(s); give one per column")


def _as_numbers(values: Any, field: str) -> Floats:
    try:
        if np.iscomplexobj(array := np.asarray(values)):
            raise TypeError
        return np.atleast_1d(array.astype(float, copy=False))
    except (TypeError, ValueError, OverflowError):
        pass  # raising in here would chain numpy's error, which quotes the value
    raise InvalidInput(f"{field}: {_first_fault(values)}")


def _first_fault(values: Any) -> str:
    rows = np.asarray(values).tolist() if hasattr(values, "__array__") else values
    if isinstance(rows, list | tuple):
        shape = None
        for number, row in enumerate(rows, start=1):
            try:
                found = np.array(row, dtype=float).shape
            except (TypeError, ValueError, OverflowError):
                return f"row {number} holds something that is not a number; name the numeric `columns`, or remove it"
            if shape is not None and found != shape:
                return f"the rows are ragged; row {number} does not have as many columns as row 1"
            shape = found
    return "give a list of numbers or a list of rows of numbers"


def _fault(value: float) -> str:
    if np.isnan(value):
        return "is missing or NaN; remove that row"
    if np.isinf(value):
        return "is infinite; remove that row"
    return f"is beyond {MAX_MAGNITUDE:g} in size; use larger units"
