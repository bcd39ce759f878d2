"""The target's job: check its data against a center, adapt, and report."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denshare.data.arrays import as_densities, check_one_per_column, column_names, column_positions, named_rows
from denshare.density import Box, Density, Floats
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.options import TargetOptions
from denshare.formats.report import Report
from denshare.limits import MAX_TARGET_ROWS
from denshare.target import diagnosis
from denshare.target.model import Model
from denshare.target.pairs.adaptation import adapt_to_pairs
from denshare.target.paper import adapt_as_published
from denshare.target.problem import Problem
from denshare.target.rows.adaptation import adapt_to_rows

_LARGEST_MU = 1e9


def adapt(center: Center | dict[str, Any], x: ArrayLike, y: ArrayLike | None = None, **options: Any) -> Model:
    """Adapts a center to the target's rows `x` (n, d), or to its pairs of `x` and densities `y` (n,).

    The options are those of `POST /target/adapt`: `columns`, `convert`, `bounds`, `resolution`, `mu`, `align`,
    `method`, `bandwidth`, `lambda_` and `nu`. None is needed. A data frame's columns are matched by name.
    """
    return adapt_with(Center.checked(center, within="center"), x, y, TargetOptions.checked(options))


def adapt_with(center: Center, x: ArrayLike, y: ArrayLike | None, options: TargetOptions) -> Model:
    """`adapt`, for a center and options that are already checked."""
    problem, densities, columns = posed(center, x, y, options)
    rows = problem.x

    if options.chosen_method == "paper":
        adaptation = adapt_as_published(problem, densities, options.bandwidth, options.lambda_, options.nu)
    elif densities is None:
        adaptation = adapt_to_rows(problem)
    else:
        adaptation = adapt_to_pairs(problem, densities)

    source, share = Density((problem.center,), problem.box), adaptation.source_share
    differences = diagnosis.differences(source, adaptation.density, columns)
    moved = options.align and options.chosen_method == "auto"
    gain = diagnosis.gain(adaptation.gains)
    if densities is None:
        warnings = diagnosis.unit_warnings(source, np.quantile(rows, diagnosis.QUARTILES, axis=0), len(rows), columns)
        warnings += diagnosis.outlier_warnings(source, rows, columns)
    else:
        warnings = diagnosis.unit_warnings(source, diagnosis.quartiles(adaptation.density), None, columns)
    report = Report(
        columns=columns,
        method=options.chosen_method,
        input="rows" if densities is None else "pairs",
        rows=len(rows),
        resolution=[step or None for step in problem.resolution.tolist()],
        center_id=center.id,
        center_privacy=center.privacy,
        mu=share / max(1 - share, 1 / _LARGEST_MU) if options.mu is None else options.mu,
        source_share=share,
        alignment=[diagnosis.alignment(difference, moved=moved) for difference in differences],
        differences=differences,
        outside_share=diagnosis.outside_share(source, rows) if densities is None else None,
        verdict=diagnosis.verdict(adaptation, gain, mu_is_given=options.mu is not None),
        gain=gain,
        warnings=warnings,
    )
    return Model(adaptation.density, report)


def posed(
    center: Center, x: ArrayLike, y: ArrayLike | None, options: TargetOptions
) -> tuple[Problem, Floats | None, list[str]]:
    """The problem that the data pose, their densities if they are pairs, and the center's name for each column."""
    rows, names = named_rows(x, options.columns or _shared_names(x, center))
    if len(rows) > MAX_TARGET_ROWS:
        raise InvalidInput(f"x has more than {MAX_TARGET_ROWS:,} rows, the limit; give a random sample of them")
    densities = None if y is None else as_densities(y, len(rows))
    positions = _positions_in(center, rows, names)
    columns = [center.columns[position] for position in positions]
    problem = _problem(center, positions, rows, options)
    _check_inside(problem.box, rows, columns)
    return problem, densities, columns


def _shared_names(x: Any, center: Center) -> list[str]:
    """Those of a data frame's columns that the center has. Ids and notes beside them are left out."""
    known = {column.casefold() for column in center.columns}
    return [name for name in column_names(x) or [] if name.casefold() in known]


def _positions_in(center: Center, rows: Floats, names: list[str] | None) -> list[int]:
    """The center's column for each of the target's."""
    width = rows.shape[1]
    if names is not None:
        check_one_per_column(width, columns=names)
        return column_positions(names, center.columns, "center")
    if width != len(center.columns):
        raise InvalidInput(
            f"x has {width} column(s) but the center has {len(center.columns)}: {', '.join(center.columns)}; "
            "give rows of that width, or name a subset in `columns`"
        )
    return list(range(width))


def _problem(center: Center, positions: list[int], rows: Floats, options: TargetOptions) -> Problem:
    width = len(positions)
    check_one_per_column(width, convert=options.convert, bounds=options.bounds, resolution=options.resolution)
    factors = np.array(options.convert or np.ones(width))
    box = Box.from_ends(options.bounds) if options.bounds else center.box.marginal(positions).moved(0, factors)
    if options.resolution:
        steps = np.array(options.resolution, dtype=float)
    else:
        steps = np.array(center.resolution or [None] * len(center.columns), dtype=float)[positions] * factors
    part = center.part.marginal(positions).moved(0, factors)
    return Problem(part, box, np.nan_to_num(steps), rows, options.mu, options.align)


def _check_inside(box: Box, rows: Floats, columns: list[str]) -> None:
    outside = np.argwhere((rows < box.low) | (rows > box.high))
    if len(outside):
        row, column = outside[0]
        raise InvalidInput(
            f"x: row {row + 1} lies outside the bounds of column {columns[column]!r}; "
            "correct it, give wider `bounds`, or give `convert` if the center is in other units"
        )
