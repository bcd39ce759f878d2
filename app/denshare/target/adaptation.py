"""The target's job: check its data against a center, adapt, and report."""

from typing import Any

import numpy as np

from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.density import Box, Density
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.model import StoredModel, StoredPart
from denshare.formats.options import TargetInput
from denshare.formats.report import Report
from denshare.intake import observed, warn_of_skipped
from denshare.target import diagnosis
from denshare.target.masses import with_masses
from denshare.target.matching import matched
from denshare.target.model import Model
from denshare.target.pairs.adaptation import adapt_to_pairs
from denshare.target.paper import adapt_as_published
from denshare.target.problem import Adaptation, Problem
from denshare.target.rows.adaptation import adapt_to_rows

_LARGEST_MU = 1e9


def adapt(center: Center | dict[str, Any], x: Any, y: Any = None, **options: Any) -> Model:
    """Adapts a center to the target's rows `x` (n, d), or to its pairs of `x` and densities `y` (n,).

    `options` are the fields of `TargetInput`, and none is needed. A data frame's columns are matched by name.
    """
    center, checked = Center.given(center), TargetInput.checked({"x": x, "y": y, **options})
    rows = observed(checked, center.columns)
    warn_of_skipped(rows)
    return adapt_to(center, rows, checked)


def adapt_to(center: Center, rows: Observations, options: TargetInput) -> Model:
    if len(rows) > options.most_rows:
        raise InvalidInput("too_many_rows", field="x", limit=options.most_rows)
    used, columns = matched(center, rows, options)
    box, x = Box.from_ends([column.bounds for column in columns]), rows.exact
    if (outside := (x < box.low) | (x > box.high)).any():
        raise InvalidInput(
            "outside_bounds", **{**rows.place_of(outside), "column": columns[outside.any(0).argmax()].name}
        )
    problem = Problem(
        used.part, box, np.array([column.step or 0.0 for column in columns]), x, options.mu, options.align
    )

    if options.chosen_method == "paper":
        adaptation = adapt_as_published(problem, rows.y, options.bandwidth, options.lambda_, options.nu)
    elif rows.y is None:
        adaptation = with_masses(problem, [used], adapt_to_rows)
    else:
        adaptation = adapt_to_pairs(problem, rows.y)
    return Model(
        StoredModel(
            bounds=box.ends(),
            parts=list(map(StoredPart.of, adaptation.density.parts)),
            report=_report(adaptation, Density((problem.center,), box), center, columns, rows, options),
            centers=[used],
            alone=list(map(StoredPart.of, adaptation.alone.parts)),
        )
    )


def _report(
    adaptation: Adaptation,
    source: Density,
    center: Center,
    columns: list[Column],
    rows: Observations,
    options: TargetInput,
) -> Report:
    names, share, gain = [column.name for column in columns], adaptation.source_share, diagnosis.gain(adaptation.gains)
    differences = diagnosis.differences(source, adaptation.density, names)
    moved = options.align and options.chosen_method == "auto"
    if rows.y is None:
        notices = diagnosis.other_units(source, rows.exact, names) + diagnosis.far_rows(source, rows, names)
    else:
        notices = diagnosis.other_units(source, adaptation.density, names)
    return Report(
        columns=names,
        units=[column.unit for column in columns],
        method=options.chosen_method,
        input="rows" if rows.y is None else "pairs",
        rows=len(rows),
        resolution=[column.step for column in columns],
        center_id=center.id,
        center_privacy=center.privacy,
        mu=share / max(1 - share, 1 / _LARGEST_MU) if options.mu is None else options.mu,
        source_share=share,
        alignment=[diagnosis.alignment(difference, moved=moved) for difference in differences],
        differences=differences,
        outside_share=diagnosis.outside_share(source, rows.exact) if rows.y is None else None,
        verdict=diagnosis.verdict(adaptation, gain, mu_is_given=options.mu is not None),
        gain=gain,
        notices=notices,
        warnings=list(map(str, notices)),
    )
