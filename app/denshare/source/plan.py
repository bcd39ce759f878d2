"""What a fit would release. Its counts are exact, so only whoever gave the rows sees it, and none of it is kept."""

import math
from bisect import bisect_left
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from denshare.data.columns import Ends
from denshare.data.groups import Group, Groups
from denshare.data.observations import Observations
from denshare.density import Indices
from denshare.formats.options import SourceInput
from denshare.formats.reading import FromRows
from denshare.intake import told_of
from denshare.limits import MAX_EPSILON
from denshare.notices import Notice
from denshare.privacy.accounting import rho_for
from denshare.privacy.partitions import Partition
from denshare.source.cells.sizes import least_rows, rows_to_survey
from denshare.source.fit import PreparedFit
from denshare.source.joint.pilot import rows_needed

_ROUND_EPSILONS = [n / 100 for n in range(1, 10)] + [n / 10 for n in range(1, 10 * MAX_EPSILON + 1)]
_CELL_MARGIN = 1.5  # a cell with just the least rows is withheld as often as not


class PlannedGroup(BaseModel):
    group: Group
    rows: int
    thin: list[str] = Field(description="The columns that would probably be withheld in this group.")


class Plan(FromRows):
    columns: list[str]
    units: list[str | None]
    bounds: list[Ends]
    resolution: list[float | None]
    epsilon: float | None
    unit: str | None = Field(description="Of privacy: `row` or `person`.")
    least_rows: int | None = Field(description="What a panel's cell needs.")
    groups: list[PlannedGroup]
    rows: int = Field(description="Those that count, in the column that has the most.")
    needed_rows: int = Field(description="How many of them a good center needs at this epsilon.")
    hopeless: bool = Field(description="The fit would probably be refused, after it was paid for.")
    enough_epsilon: float | None = Field(description="The least at which the rows would do, if any is.")

    def shortfall(self, largest_epsilon: float | None) -> list[Notice]:
        """What to know before paying, if the rows are few. It advises no epsilon that the budget lacks."""
        if self.rows < self.needed_rows:
            code = "rows_far_too_few" if self.hopeless else "rows_few"
            found = Notice.of(code, rows_found=self.rows, epsilon=self.epsilon, needed=self.needed_rows)
        elif self.hopeless:
            found = Notice.of("groups_far_too_thin", epsilon=self.epsilon, needed=self.least_rows)
        else:
            return []
        if self.enough_epsilon and self.enough_epsilon <= (largest_epsilon or 0):
            return [found, Notice.of("epsilon_that_suffices", enough=self.enough_epsilon)]
        return [found, Notice.of("no_epsilon_suffices")]


def plan(x: Any, **options: Any) -> Plan:
    """What `fit_source` would release with the same arguments. It draws no noise, and spends nothing."""
    return planned(PreparedFit.of(SourceInput.checked({"x": x, **options})))


def planned(fit: PreparedFit) -> Plan:
    options, rows, rows_each = fit.options, fit.rows, fit.options.max_rows_per_person or 1
    count = partial(_counted, width=len(fit.columns), groups=options.groups)
    counts = sum(rows.map(count, rows.partitions(rows_each)), start=count(np.empty((0, 1 + len(fit.columns)))))
    used = [at for at in range(len(fit.columns)) if counts[:, 1 + at].any() or not options.all_columns]
    least = least_rows(len(used), _deviation(options, options.epsilon)) if options.groups else None
    in_a_column, in_a_cell = int(counts[:, 1:].sum(axis=0).max()), counts[:, 1:].max()
    needed = _needed(fit, len(used), options.epsilon)

    def suffices(epsilon: float) -> bool:
        for_a_cell = _CELL_MARGIN * least_rows(len(used), _deviation(options, epsilon)) if options.groups else 0
        return bool(in_a_column >= _needed(fit, len(used), epsilon) and in_a_cell >= for_a_cell)

    found = Plan(
        columns=[fit.columns[at].name for at in used],
        units=[fit.columns[at].unit for at in used],
        bounds=[fit.columns[at].bounds for at in used],
        resolution=[fit.columns[at].step for at in used],
        epsilon=fit.epsilon,
        unit=fit.unit,
        least_rows=least,
        groups=[
            PlannedGroup(
                group=group, rows=own[0], thin=[fit.columns[at].name for at in used if own[1 + at] < (least or 0)]
            )
            for group, own in zip(options.groups.listed if options.groups else [{}], counts, strict=True)
        ],
        rows=in_a_column,
        needed_rows=needed,
        hopeless=in_a_column < needed / 2 or in_a_cell < (least or 0),
        enough_epsilon=next(iter(_ROUND_EPSILONS[bisect_left(_ROUND_EPSILONS, True, key=suffices) :]), None),
    )
    return told_of(found, fit.data) if isinstance(fit.data, Observations) else found


def _deviation(options: SourceInput, epsilon: float) -> float:
    return (options.max_rows_per_person or 1) / math.sqrt(2 * rho_for(epsilon))


def _needed(fit: PreparedFit, width: int, epsilon: float) -> int:
    """To two digits. A curve draws no noise, and needs none."""
    if fit.epsilon is None:
        return 0
    deviation = _deviation(fit.options, epsilon)
    if fit.options.groups or fit.options.routine:
        return rows_to_survey(width, deviation)
    return int(float(f"{rows_needed(width, deviation):.2g}"))


def _counted(partition: Partition, width: int, groups: Groups | None) -> Indices:
    """For each group, its rows and then the values in each column."""
    counts = np.zeros((len(groups) if groups else 1, 1 + width), dtype=np.intp)
    for batch in [partition] if isinstance(partition, np.ndarray) else partition:
        if groups:
            np.add.at(counts, batch[:, 0].astype(np.intp), ~np.isnan(batch[:, : 1 + width]))
        else:
            counts += len(batch)
    return counts
