"""Whatever a caller gives as `x` into observations: a list, an array, a data frame or a file's table."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from denshare.data.arrays import as_cells, as_rows
from denshare.data.columns import Column, per_column, positions_of
from denshare.data.observations import Observations
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.answers import Pointwise
from denshare.formats.options import Data
from denshare.limits import MAX_MAGNITUDE
from denshare.notices import Notice

A = TypeVar("A", bound=BaseModel)


def observed(data: Data, known: Sequence[str] | None = None) -> Observations:
    """The complete rows of `data`. A source's columns are those that it chose; a target's are among the `known`."""
    y, person = getattr(data, "y", None), getattr(data, "person", None)
    if isinstance(data.x, Observations):
        return data.x
    if is_table(data.x):
        from denshare.tables.selection import selected  # Arrow is slow to import, and an array has no need of it

        rows = selected(data, known)
        y, person = (None if isinstance(given, str) else given for given in (y, person))
    else:
        cells = as_cells(data.x)
        per_column(data.columns, [""] * cells.shape[1], "columns")
        rows = Observations(cells, cells, [Column(name) for name in data.columns] if data.columns else None)
    if y is not None:
        rows = replace(rows, y=_one_each(y, len(rows)))
    if person is not None:
        from denshare.data.ids import numbered

        rows = replace(rows, people=numbered(person, len(rows)))
    rows = rows.complete()
    if not len(rows):
        raise InvalidInput("no_complete_row")
    if rows.y is not None:
        _check_densities(rows, rows.y)
    return rows


def warn_of_skipped(rows: Observations) -> None:
    """For a function of the library, whose result does not hold the count."""
    if rows.skipped:
        warnings.warn(str(Notice.of("skipped_rows", count=rows.skipped)), stacklevel=3)


def told_of(answer: A, rows: Observations) -> A:
    """The answer, with what the sender of a table is told about its rows."""
    if rows.kept is None:
        return answer
    numbers = {"row_numbers": rows.row_numbers.tolist()} if isinstance(answer, Pointwise) else {}
    return answer.model_copy(update={"skipped_rows": rows.skipped, **numbers})


def is_table(x: Any) -> bool:
    """Whether its columns have names."""
    names = list(getattr(x, "column_names", None) or getattr(x, "names", None) or getattr(x, "columns", ()))
    return bool(names) and all(isinstance(name, str) for name in names)


def as_points(x: Any, columns: Sequence[str], order: Sequence[str] | None = None) -> Floats:
    """`x` as rows (n, d) that have each of `columns`. A list may have them in another `order`.

    A flat list as long as the columns are many is one point. Only a table's points may hold NaN.
    """
    if (
        len(columns) > 1
        and hasattr(x, "to_frame")
        and all(isinstance(label, str) for label in getattr(x, "index", [0]))
    ):
        x = x.to_frame().T.infer_objects()  # one row of a pandas data frame
    if is_table(x):
        from denshare.tables.selection import selected

        rows = selected(Data(x=x, columns=order or columns), columns)
        rows.complete()  # for its checks
        points, order = rows.exact, rows.names
    elif len(points := as_rows(x)) == len(columns) > 1 and np.ndim(x) == 1:
        points = points.T
    if points.shape[1] != len(columns) or len(order or columns) != len(columns):
        raise InvalidInput("other_width", field="x", width=points.shape[1], columns=list(columns))
    return points[:, np.argsort(positions_of(order, columns))] if order else points


def as_sent(rows: Floats) -> Any:
    """As JSON has them: a list of numbers for one column, else of rows."""
    return (rows[:, 0] if rows.shape[1] == 1 else rows).tolist()


def _one_each(y: Any, count: int) -> Floats:
    column = as_cells(y, "y")
    if column.shape != (count, 1):
        raise InvalidInput("one_density_a_row", field="y")
    return column[:, 0]


def _check_densities(rows: Observations, y: Floats) -> None:
    if (wrong := (y < 0) | (y > MAX_MAGNITUDE)).any():
        raise InvalidInput("not_a_density", field="y", rows=rows.row_numbers[wrong], limit=MAX_MAGNITUDE)
    if not y.any():
        raise InvalidInput("zero_densities", field="y")
