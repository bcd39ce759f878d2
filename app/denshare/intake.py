"""Whatever a caller gives as `x` into observations: a list, an array, a data frame or a file's table."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from denshare.data.arrays import as_cells, as_grid, as_rows
from denshare.data.columns import Column, conversions, described, matches_of, per_column, positions_of, with_units
from denshare.data.groups import Groups
from denshare.data.observations import Observations
from denshare.data.people import one_result_each
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.answers import Pointwise
from denshare.formats.options import Data, OfPeople, TargetData, TargetInput
from denshare.formats.reading import ColumnRead, Reading
from denshare.limits import MAX_MAGNITUDE
from denshare.notices import Notice

A = TypeVar("A", bound=BaseModel)

_FIRST_VALUES = 5


def observed(
    data: Data, known: Sequence[str] | None = None, groups: Groups | None = None, *, partial: bool = False
) -> Observations:
    """The complete rows of `data`, or with `partial` all that have any value.

    A source's columns are those that it chose; a target's are among the `known`.
    """
    if isinstance(data.x, Observations):
        return data.x
    rows = _as_given(data, known, groups or getattr(data, "groups", None))
    y, person = getattr(data, "y", None), getattr(data, "person", None)
    if y is not None and rows.y is None:
        rows = replace(rows, y=_one_each(y, len(rows.has_row))[rows.has_row])
    if person is not None and rows.people is None:
        from denshare.data.ids import numbered

        rows = replace(rows, people=numbered(person, len(rows.has_row))[rows.has_row])
    if units := (groups or Groups(())).units_apart(getattr(data, "units", None))[1]:
        rows = replace(rows, columns=described(rows.columns or _of_width(rows, known or ()), unit=units))
    if partial:
        rows = rows.with_results()
    else:
        _check_filled(rows)
        rows = rows.complete(in_place=rows.origin is not None)  # a table's cells were made just now
    if not len(rows):
        raise InvalidInput("no_complete_row" if rows.groups is None or partial else "no_row_in_a_group")
    if rows.y is not None:
        _check_densities(rows, rows.y)
    if isinstance(data, OfPeople) and rows.people is not None:
        rows = one_result_each(rows)
    return (
        replace(rows, may_be_ill=np.ones(len(rows), dtype=bool))
        if isinstance(data, OfPeople) and data.routine
        else rows
    )


def with_volunteers(data: TargetInput, known: Sequence[str] | None, groups: Groups | None) -> Observations:
    """The rows, and under them any `volunteers`. A list of those has the same `columns`, and a table has its own."""
    rows = observed(data, known, groups)
    if data.volunteers is None:
        return rows
    shared = {"missing", "labels"} | (set() if is_table(data.volunteers) else {"columns", "units"})
    own = observed(TargetInput(x=data.volunteers, **{field: getattr(data, field) for field in shared}), known, groups)
    first, second = (each.columns or _of_width(each, known or ["x1"]) for each in (rows, own))
    both = [*first, *(column for column in second if not matches_of(column.name, [each.name for each in first]))]
    own = converted(replace(own, columns=second), both, None)
    low, high = ends = np.full((2, len(rows) + len(own), len(both)), np.nan)
    ends[:, : len(rows), : len(first)] = rows.low, rows.high
    ends[:, len(rows) :, positions_of(own.names or [], [column.name for column in both])] = own.low, own.high
    return Observations(
        low,
        high if rows.has_censored or own.has_censored else low,
        both if rows.columns else None,
        np.append(rows.row_numbers, own.row_numbers),
        groups=None if rows.groups is None or own.groups is None else np.append(rows.groups, own.groups),
        may_be_ill=np.arange(len(low)) < len(rows),
        origin=rows.origin,
        notices=(*rows.notices, *own.notices),
    )


def alone(options: Data, read: Callable[[], Any]) -> Observations:
    """The rows of the table that `read` gives, which is let go of, since a fit needs the memory."""
    rows = observed(options.replaced(x=read()))
    _release_arrow()
    return rows


def observed_like(data: TargetData, known: Sequence[Column], groups: Groups | None = None) -> Observations:
    """The same under the names of a model's columns, and in their units."""
    return converted(observed(data, [column.name for column in known], groups), known, data.convert)


def converted(rows: Observations, known: Sequence[Column], convert: Any) -> Observations:
    """Rows of some of the `known` columns, from the sender's units to those."""
    names = [column.name for column in known]
    own = rows.columns or _of_width(rows, names)
    columns = [known[position] for position in positions_of([column.name for column in own], names)]
    factors = conversions(columns, own, convert)
    told = [
        Notice.of("converted", column=new.name, old=old.unit or "yours", new=new.unit or "its own", factor=1 / factor)
        for old, new, factor in zip(own, columns, factors, strict=True)
        if factor != 1
    ]
    return replace(rows.divided(factors).noting(*told) if told else rows, columns=columns)


def is_table(x: Any) -> bool:
    """Whether its columns have names."""
    names = list(getattr(x, "column_names", None) or getattr(x, "names", None) or getattr(x, "columns", ()))
    return bool(names) and all(isinstance(name, str) for name in names)


def is_plain(data: Data) -> bool:
    """Whether `x` is nothing but numbers, all of which are to be used as they stand."""
    options = ("missing", "where", "age", "long", "labels", "exclude", "row_numbers", "units", "convert")
    if isinstance(getattr(data, "person", None), str):
        return False
    has_text = hasattr(data.x, "as_table") or is_table(data.x) or as_grid(data.x) is not None
    return not (has_text or any(getattr(data, option, None) for option in options))


def as_points(
    x: Any, names: Sequence[str], order: Sequence[str] | None = None, units: Sequence[str | None] | None = None
) -> Floats:
    """`x` as rows (n, d) that have each of `names`, in their `units`. A list may have them in another `order`.

    A flat list as long as the columns are many is one point. Only a table's points may hold NaN.
    """
    if len(names) > 1 and hasattr(x, "to_frame") and all(isinstance(label, str) for label in getattr(x, "index", [0])):
        x = x.to_frame().T.infer_objects()  # one row of a pandas data frame
    if is_table(x):
        rows = _as_given(TargetData(x=x, columns=order or names), names)
        rows.complete()  # for its checks
        points, own = np.full((len(rows.has_row), len(rows.names or ())), np.nan), rows.columns or []
        points[rows.has_row] = rows.exact
    else:
        points, own = as_rows(x), with_units(order or ())
        points = points.T if len(points) == len(names) > 1 and np.ndim(x) == 1 else points
    if points.shape[1] != len(names) or len(own or names) != len(names):
        raise InvalidInput("other_width", field="x", width=points.shape[1], columns=list(names))
    if not own:
        return points
    places = np.argsort(positions_of([column.name for column in own], names))
    return np.asarray(points[:, places] / conversions(with_units(names, units), [own[place] for place in places], None))


def as_sent(rows: Floats) -> Any:
    """As JSON has them: a list of numbers for one column, else of rows."""
    return (rows[:, 0] if rows.shape[1] == 1 else rows).tolist()


def with_groups(rows: Observations, groups: Groups) -> dict[str, Any]:
    """A panel's rows as `x` and `columns` to send. A band stands for each age in it, unless it is a curve's."""
    assert rows.groups is not None
    values = {number: groups.values_for(number) for number in np.unique(rows.groups).tolist()}
    x = [values[group] + cells for group, cells in zip(rows.groups.tolist(), rows.as_cells(), strict=True)]
    if rows.ages is not None and groups.smooth:
        at = groups.axes.index(groups.smooth)
        for row, age in zip(x, rows.ages.tolist(), strict=True):
            row[at] = row[at] if math.isnan(age) else age
    return {"x": x, "columns": [*groups.names, *(rows.names or ())] or None}


def reading_of(rows: Observations) -> Reading:
    origin, numbers = rows.origin, rows.row_numbers
    first = zip(*rows.as_cells(slice(_FIRST_VALUES)), strict=True) if origin and not origin.is_private else ()
    headings, values = dict(enumerate(origin.headings if origin else ())), dict(enumerate(map(list, first)))
    return Reading(
        header_row=origin.header_row if origin else None,
        rows_used=len(rows),
        first_row=numbers[0],
        last_row=numbers[-1],
        columns=[
            ColumnRead(name=column.name, heading=headings.get(at), unit=column.unit, first_values=values.get(at))
            for at, column in enumerate(rows.columns or ())
            if rows.groups is None or not np.isnan(rows.low[:, at]).all()
        ],
        notices=list(rows.notices),
    )


def told_of(answer: A, rows: Observations) -> A:
    """The answer, with what the sender of a table is told about its rows."""
    if not (rows.origin or rows.notices):
        return answer
    numbers = {"row_numbers": rows.row_numbers.tolist()} if isinstance(answer, Pointwise) else {}
    return answer.model_copy(update={"skipped_rows": rows.skipped, "reading": reading_of(rows), **numbers})


def warn_of_skipped(rows: Observations) -> None:
    """For a function of the library, whose result does not say which rows were left out unasked."""
    for notice in rows.notices:
        if notice.code in ("rows_lack_a_value", "rows_in_no_group", "summaries"):
            warnings.warn(str(notice), stacklevel=3)


def _as_given(data: Data, known: Sequence[str] | None, groups: Groups | None = None) -> Observations:
    if isinstance(data.x, list):
        with suppress(ValueError, OverflowError):  # once, since a long list is slow to convert
            data = data.replaced(x=np.asanyarray(data.x))
    if is_plain(data) and not groups:
        cells = as_cells(data.x)
        per_column(data.columns, [""] * cells.shape[1], "columns")
        return Observations(cells, cells, with_units(data.columns) if data.columns else None)
    from denshare.tables import selection  # Arrow is slow to import, and an array has no need of it

    rows = (selection.from_table if is_table(data.x) else selection.from_list)(data, known, groups)
    _release_arrow()
    return rows


def _release_arrow() -> None:
    import pyarrow

    pyarrow.default_memory_pool().release_unused()


def _check_filled(rows: Observations) -> None:
    """Only a panel can do without one of its columns."""
    if rows.groups is None and rows.names and len(rows.names) > 1:
        is_empty = np.isnan(np.fmax.reduce(rows.low, axis=0))
        if is_empty.any():
            raise InvalidInput("column_is_empty", column=rows.names[is_empty.argmax()])


def _of_width(rows: Observations, known: Sequence[str]) -> list[Column]:
    if rows.low.shape[1] != len(known):
        raise InvalidInput("other_width", field="x", width=rows.low.shape[1], columns=list(known))
    return list(map(Column, known))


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
