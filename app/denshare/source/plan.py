"""What a fit would release. Its counts are exact, so only whoever gave the rows sees it, and none of it is kept."""

import math
from bisect import bisect_left
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from denshare.data.columns import Ends
from denshare.data.groups import Group
from denshare.data.observations import Observations
from denshare.formats.center import Center
from denshare.formats.options import SourceInput
from denshare.formats.panel import Panel
from denshare.formats.reading import FromRows, SentNotice
from denshare.intake import told_of
from denshare.limits import MAX_EPSILON
from denshare.notices import Notice
from denshare.privacy.accounting import rho_for
from denshare.source.cells.sizes import least_rows, rows_to_survey
from denshare.source.census import Census
from denshare.source.fit import PreparedFit
from denshare.source.joint.pilot import rows_needed
from denshare.source.omissions import Cells, cut_by_bounds, is_constant, reasons_for, withheld_in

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
    hopeless: bool = Field(description="The fit would be paid for, and probably refused or spoilt by its bounds.")
    enough_epsilon: float | None = Field(description="The least at which the rows would do, if any is.")
    faults: list[SentNotice] = Field(description="Of bounds that many results lie outside, and of constant columns.")
    withheld: list[SentNotice] = Field(description="The columns and cells that would probably be withheld, and why.")

    def shortfall(self, largest_epsilon: float | None) -> list[Notice]:
        """What to know before paying."""
        return [*self.faults, *self._lack_of_rows(largest_epsilon)]

    def _lack_of_rows(self, largest_epsilon: float | None) -> list[Notice]:
        """It advises no epsilon that the budget lacks."""
        are_all_thin = all(own.thin == self.columns for own in self.groups)
        if self.rows < self.needed_rows:
            code = "rows_far_too_few" if are_all_thin or self.rows < self.needed_rows / 2 else "rows_few"
            found = Notice.of(code, rows_found=self.rows, epsilon=self.epsilon, needed=self.needed_rows)
        elif are_all_thin:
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
    options, census = fit.options, fit.census()
    used = _used(fit, census)
    least = least_rows(len(used), _deviation(options, options.epsilon), options.groups) if options.groups else None
    in_a_column, in_a_cell = int(census.results.sum(axis=0).max()), census.results.max()
    needed = _needed(fit, len(used), options.epsilon)
    is_thin, is_flat = _is_thin(fit, census, margin=1), is_constant(census, fit.columns)
    faults = cut_by_bounds(census, fit.columns) if fit.epsilon else []
    # One constant column ends a joint fit, whereas a panel needs only one cell that varies.
    if fit.epsilon and (not is_thin.all() and (is_thin | is_flat).all() if options.groups else is_flat.any()):
        flat = [fit.columns[at].name for at in used if is_flat[:, at].any()]
        faults.append(Notice.of("nothing_varies", columns=flat))

    def suffices(epsilon: float) -> bool:
        least = least_rows(len(used), _deviation(options, epsilon), options.groups)
        for_a_cell = _CELL_MARGIN * least if options.groups else 0
        return bool(in_a_column >= _needed(fit, len(used), epsilon) and in_a_cell >= for_a_cell)

    groups = options.groups.listed if options.groups else [{}]
    is_spoilt = any(fault.code != "bounds_cut_tails" for fault in faults)
    found = Plan(
        columns=[fit.columns[at].name for at in used],
        units=[fit.columns[at].unit for at in used],
        bounds=[fit.columns[at].bounds for at in used],
        resolution=[fit.columns[at].step for at in used],
        epsilon=fit.epsilon,
        unit=fit.unit,
        least_rows=least,
        groups=[
            PlannedGroup(group=group, rows=rows, thin=[fit.columns[at].name for at in used if own[at] < (least or 0)])
            for group, rows, own in zip(groups, census.rows, census.results, strict=True)
        ],
        rows=in_a_column,
        needed_rows=needed,
        hopeless=in_a_column < needed / 2 or in_a_cell < (least or 0) or is_spoilt,
        faults=faults,
        withheld=_explained(fit, census, is_thin | is_flat, is_thin, "would be"),
        enough_epsilon=next(iter(_ROUND_EPSILONS[bisect_left(_ROUND_EPSILONS, True, key=suffices) :]), None),
    )
    return told_of(found, fit.data) if isinstance(fit.data, Observations) else found


def not_released(fit: PreparedFit, center: Center | Panel) -> list[Notice]:
    """What a finished fit lacks of what was asked for, and what its bounds cut off."""
    withheld = withheld_in(center, fit.columns) if isinstance(center, Panel) else np.zeros((1, 1), dtype=bool)
    if fit.epsilon is None or not (withheld.any() or fit.options.bounds):
        return []
    census = fit.census()
    is_thin = _is_thin(fit, census, _CELL_MARGIN)
    return [*_explained(fit, census, withheld, is_thin, "had to be"), *cut_by_bounds(census, fit.columns)]


def _explained(fit: PreparedFit, census: Census, withheld: Cells, is_thin: Cells, tense: str) -> list[Notice]:
    if not (groups := fit.options.groups):
        return []
    if fit.options.all_columns and isinstance(fit.data, Observations) and fit.data.origin:
        withheld = withheld & census.results.any(axis=0)  # the reading has named the table's columns of text
    return reasons_for(withheld, is_thin, census, fit.columns, groups, tense)


def _used(fit: PreparedFit, census: Census) -> list[int]:
    return [at for at in range(len(fit.columns)) if census.results[:, at].any() or not fit.options.all_columns]


def _is_thin(fit: PreparedFit, census: Census, margin: float) -> Cells:
    """Of a panel's cells. A column must also have enough results in all of its groups together."""
    width, epsilon = len(_used(fit, census)), fit.options.epsilon
    in_a_cell = least_rows(width, _deviation(fit.options, epsilon), fit.options.groups)
    in_a_column = _needed(fit, width, epsilon) / 2
    return np.asarray((census.results < margin * in_a_cell) | (census.results.sum(axis=0) < margin * in_a_column))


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
