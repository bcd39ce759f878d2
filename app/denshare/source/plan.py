"""What a fit would release. Its counts are exact, so it is made on the owner's side alone, and no route offers it."""

import math
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from denshare.data.groups import Group, Groups
from denshare.data.observations import Observations
from denshare.density import Indices
from denshare.formats.options import SourceInput
from denshare.formats.reading import FromRows
from denshare.intake import told_of
from denshare.privacy.accounting import rho_for
from denshare.privacy.partitions import Partition
from denshare.source.fit import PreparedFit
from denshare.source.panel.rounds import least_rows


class PlannedGroup(BaseModel):
    group: Group
    rows: int
    thin: list[str] = Field(description="The columns that would probably be withheld in this group.")


class Plan(FromRows):
    columns: list[str]
    units: list[str | None]
    epsilon: float | None
    unit: str | None = Field(description="Of privacy: `row` or `person`.")
    least_rows: int | None = Field(description="What a panel's cell needs.")
    groups: list[PlannedGroup]


def plan(x: Any, **options: Any) -> Plan:
    """What `fit_source` would release with the same arguments. It draws no noise, and spends nothing."""
    found = _planned(fit := PreparedFit.of(SourceInput.checked({"x": x, **options})))
    return told_of(found, fit.data) if isinstance(fit.data, Observations) else found


def _planned(fit: PreparedFit) -> Plan:
    options, rows, rows_each = fit.options, fit.rows, fit.options.max_rows_per_person or 1
    count = partial(_counted, width=len(fit.columns), groups=options.groups)
    counts = sum(rows.map(count, rows.partitions(rows_each)), start=count(np.empty((0, 1 + len(fit.columns)))))
    used = [at for at in range(len(fit.columns)) if counts[:, 1 + at].any() or not options.all_columns]
    least = least_rows(len(used), rows_each / math.sqrt(2 * rho_for(options.epsilon))) if options.groups else None
    return Plan(
        columns=[fit.columns[at].name for at in used],
        units=[fit.columns[at].unit for at in used],
        epsilon=fit.epsilon,
        unit=fit.unit,
        least_rows=least,
        groups=[
            PlannedGroup(
                group=group, rows=own[0], thin=[fit.columns[at].name for at in used if own[1 + at] < (least or 0)]
            )
            for group, own in zip(options.groups.listed if options.groups else [{}], counts, strict=True)
        ],
    )


def _counted(partition: Partition, width: int, groups: Groups | None) -> Indices:
    """For each group, its rows and then the values in each column."""
    counts = np.zeros((len(groups) if groups else 1, 1 + width), dtype=np.intp)
    for batch in [partition] if isinstance(partition, np.ndarray) else partition:
        if groups:
            np.add.at(counts, batch[:, 0].astype(np.intp), ~np.isnan(batch[:, : 1 + width]))
        else:
            counts += len(batch)
    return counts
