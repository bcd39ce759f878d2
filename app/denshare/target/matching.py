"""Which of a center's columns a target has, and in what units."""

from dataclasses import replace

from denshare.data.columns import Column, conversions, described, positions_of, with_units
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.model import UsedCenter
from denshare.formats.options import TargetInput
from denshare.target.floor import floored


def matched(center: Center, rows: Observations, options: TargetInput) -> tuple[UsedCenter, list[Column]]:
    """The target's columns: the center's, in the target's order and units, but for what the options say."""
    width = rows.low.shape[1]
    if not rows.names and width != len(center.columns):
        raise InvalidInput("width_of_center", field="x", width=width, columns=list(center.columns))
    positions = positions_of(rows.names or center.columns, center.columns)
    theirs = [with_units(center.columns, center.metadata.units)[position] for position in positions]
    own = rows.columns or [Column(column.name) for column in theirs]
    factors = conversions(theirs, own, options.convert)
    columns = [
        replace(center.column(position).scaled(factor), unit=mine.unit or (known.unit if factor == 1 else None))
        for position, factor, mine, known in zip(positions, factors, own, theirs, strict=True)
    ]
    used = UsedCenter(center=center, positions=positions, factors=factors)
    return used, floored(described(columns, bounds=options.bounds, step=options.resolution), used, rows)
