"""Callers' lists and arrays into checked numbers. A notice names a place, counted from 1, and never a value."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_COLUMNS, MAX_MAGNITUDE


def as_cells(values: Any, field: str = "x", most: int = MAX_COLUMNS) -> Floats:
    """A list of numbers (one column) or of rows, as an array (n, d). What is missing or masked is NaN."""
    cells = _as_numbers(values, field)
    if cells.size == 0:
        raise InvalidInput("empty", field=field)
    if cells.ndim > 2:
        raise InvalidInput("not_rows", field=field)
    cells = cells.reshape(len(cells), -1)
    if cells.shape[1] > most:
        raise InvalidInput("too_many_columns", field=field, width=cells.shape[1], limit=most)
    return cells


def as_rows(values: Any, field: str = "x") -> Floats:
    """The same, where every cell must hold a number."""
    rows = as_cells(values, field)
    if not is_tame(rows):
        row, column = np.argwhere(~(np.abs(rows) <= MAX_MAGNITUDE))[0].tolist()
        code = "missing_cell" if np.isnan(rows[row, column]) else "too_large"
        raise InvalidInput(code, field=field, rows=[row + 1], column=column + 1, limit=MAX_MAGNITUDE)
    return rows


def as_grid(values: Any) -> NDArray[np.object_] | None:
    """The cells (n, d) of a list that has text among them. None for any other."""
    with suppress(TypeError, ValueError, OverflowError):
        if np.asanyarray(values).dtype.kind in "OUT":
            grid = np.ma.filled(np.asanyarray(values, dtype=object), np.nan)
            if grid.ndim in (1, 2) and str in (kinds := set(map(type, grid.flat))) and not kinds & {list, tuple, dict}:
                return np.asarray(grid).reshape(len(grid), -1)
    return None


def is_tame(cells: Floats) -> bool:
    """Whether none is missing, infinite or huge."""
    return bool(cells.min(initial=0) >= -MAX_MAGNITUDE and cells.max(initial=0) <= MAX_MAGNITUDE)


def _as_numbers(values: Any, field: str) -> Floats:
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "cmM":
            return np.atleast_1d(np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan)))
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)  # raising in here would chain numpy's error, which quotes the value
    raise InvalidInput("times_for_numbers", field=field) if array.dtype.kind in "mM" else _first_fault(values, field)


def _first_fault(values: Any, field: str) -> InvalidInput:
    rows = np.asarray(values).tolist() if hasattr(values, "__array__") else values
    shapes = set()
    for number, row in enumerate(rows if isinstance(rows, list | tuple) else [], start=1):
        try:
            shapes.add(np.array(row, dtype=float).shape)
        except (TypeError, ValueError, OverflowError):
            return InvalidInput("not_numeric", field=field, rows=[number])
        if len(shapes) > 1:
            return InvalidInput("ragged", field=field, rows=[number])
    return InvalidInput("not_rows", field=field)
