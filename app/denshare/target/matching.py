"""Which of a center's columns a target has, and in what units."""

from denshare.data.columns import Column, described, per_column, positions_of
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
    given = per_column(options.convert, [center.columns[position] for position in positions], "convert")
    factors = [given.get(at, 1.0) for at in range(width)]
    columns = [center.column(position).scaled(factor) for position, factor in zip(positions, factors, strict=True)]
    used = UsedCenter(center=center, positions=positions, factors=factors)
    return used, floored(described(columns, bounds=options.bounds, step=options.resolution), used, rows)
