"""Which of a center's columns a target has, and in what units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from denshare.data.columns import OFF_THE_GRID, Column, conversions, described, positions_of
from denshare.data.observations import Observations
from denshare.density import Box, Floats
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.model import UsedCenter
from denshare.formats.options import TargetInput
from denshare.formats.release import Release
from denshare.target.floor import floored
from denshare.target.panel.lenders import Lenders

_VALUES_THAT_SHOW_A_STEP = 4


def matched(center: Center, rows: Observations, options: TargetInput) -> tuple[UsedCenter, list[Column]]:
    positions, factors, columns = columns_of(center, rows, options)
    used = UsedCenter(center=center, positions=positions, factors=factors)
    return used, floored(columns, used, rows)


def columns_of(
    center: Release | Lenders, rows: Observations, options: TargetInput
) -> tuple[list[int], list[float], list[Column]]:
    """For each of the target's columns: its place in the center, the factor from there, and what is known of it."""
    width = rows.low.shape[1]
    if not rows.names and width != len(center.columns):
        raise InvalidInput("width_of_center", field="x", width=width, columns=list(center.columns))
    positions = positions_of(rows.names or center.columns, center.columns)
    theirs = list(map(center.column, positions))
    own = rows.columns or [Column(column.name) for column in theirs]
    factors = conversions(theirs, own, options.convert)
    columns = [
        replace(known.scaled(factor), unit=mine.unit or (known.unit if factor == 1 else None))
        for known, mine, factor in zip(theirs, own, factors, strict=True)
    ]
    if rows.y is None:
        columns = [
            _as_recorded(column, rows.low[:, at][rows.low[:, at] == rows.high[:, at]])
            for at, column in enumerate(columns)
        ]
    return positions, factors, described(columns, bounds=options.bounds, step=options.resolution)


def _as_recorded(column: Column, values: Floats) -> Column:
    """The center's step gives way to the target's own, where the target's values are not multiples of it."""
    if not column.step or _are_multiples(values, column.step):
        return column
    finer = (10.0**power for power in range(math.ceil(math.log10(column.step)), -7, -1))
    steps = [step for step in islice(finer, 3) if _are_multiples(values, step)]
    return replace(column, step=steps[0] if steps and len(np.unique(values)) >= _VALUES_THAT_SHOW_A_STEP else None)


def _are_multiples(values: Floats, step: float) -> bool:
    """But for a slip or two. Any more may be the lowest results, which often have another digit."""
    off = np.count_nonzero(np.abs(values / step - np.round(values / step)) >= 0.01)
    return bool(off <= min(1.5 + OFF_THE_GRID * len(values), 0.2 * len(values)))


def check_inside(rows: Observations, columns: Sequence[Column]) -> None:
    box = Box.from_ends([column.bounds for column in columns])
    if (outside := (rows.high < box.low) | (rows.low > box.high)).any():
        column = columns[int(outside.any(axis=0).argmax())].name
        raise InvalidInput("outside_bounds", **{**rows.place_of(outside), "column": column})
