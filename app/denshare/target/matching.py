"""Which of a center's columns a target has, and in what units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from denshare.data.columns import Column, Ends, conversions, described, positions_of
from denshare.data.observations import Observations
from denshare.density import Box
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.model import UsedCenter
from denshare.formats.options import TargetInput
from denshare.formats.release import Release
from denshare.target.floor import floored


def matched(center: Center, rows: Observations, options: TargetInput) -> tuple[UsedCenter, list[Column]]:
    positions, factors, columns = columns_of(center, rows, options)
    used = UsedCenter(center=center, positions=positions, factors=factors)
    return used, floored(columns, used, rows)


def columns_of(
    center: Release, rows: Observations, options: TargetInput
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
    return positions, factors, described(columns, bounds=options.bounds, step=options.resolution)


def check_inside(rows: Observations, columns: Sequence[Column]) -> None:
    box = Box.from_ends([column.bounds for column in columns])
    if (outside := (rows.high < box.low) | (rows.low > box.high)).any():
        column = columns[int(outside.any(axis=0).argmax())].name
        raise InvalidInput("outside_bounds", **{**rows.place_of(outside), "column": column})


def detection_limits(rows: Observations) -> Ends:
    below, above = rows.high[np.isneginf(rows.low)], rows.low[np.isposinf(rows.high)]
    return float(below.max()) if below.size else None, float(above.min()) if above.size else None
