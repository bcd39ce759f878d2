"""From a source's rows, or from a curve that it publishes, to its center."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, overload

from threadpoolctl import threadpool_limits

from denshare.data.columns import Column, described
from denshare.data.groups import By
from denshare.data.observations import Observations
from denshare.density import Box, Floats, Part
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.options import Data, PrivacyUnit, SourceInput
from denshare.formats.panel import Panel
from denshare.formats.release import Privacy
from denshare.intake import observed, warn_of_skipped
from denshare.privacy.accounting import DELTA, rho_for
from denshare.privacy.curator import Curator
from denshare.privacy.rows import RowsInMemory, RowsInParts, check_censored
from denshare.source.census import Census
from denshare.source.curve import fit_curve
from denshare.source.paper import center_from_pairs
from denshare.source.release import released
from denshare.source.tallier import Tallier


@overload
def fit_source(x: Any, *, by: By, **options: Any) -> Panel: ...
@overload
def fit_source(x: Any, y: Any = None, **options: Any) -> Center: ...
def fit_source(x: Any, y: Any = None, **options: Any) -> Center | Panel:
    """Fits a differentially private center to the rows `x`, an array (n,) or (n, d) or a data frame.

    This keeps no ledger. Every call on the same people spends its `epsilon` again, even one that raises
    `UnusableRows`, and adding them up is left to you; the service does it for you.

    `person`, an id for each row, makes the person the unit of privacy. `y`, with `publish_curve=True`, fits
    (x, density) pairs with no guarantee at all. `options` are the fields of `SourceInput`. Rows that lack a value are
    skipped, and a warning counts them, since the center must not. With `by`, it fits a panel. With `routine=True`, the
    rows may include ill people, and the center is of the healthy part.

    >>> import numpy as np
    >>> center = fit_source(np.random.default_rng(0).normal(90, 12, 5000), columns=["glucose"], bounds=[[0, None]])
    >>> center.privacy.epsilon
    1.0
    """
    fit = PreparedFit.of(SourceInput.checked({"x": x, "y": y, **options}))
    if isinstance(fit.data, Observations):
        warn_of_skipped(fit.data)
    center = fit.run()
    # A withheld cell shows in the panel, but `all_columns` does not list a column that has no other kind.
    if len(center.columns) < len(fit.columns):
        from denshare.source.plan import not_released  # it imports this module

        for notice in not_released(fit, center):
            if set(notice.values.get("columns", ())) - set(center.columns):
                warnings.warn(str(notice), stacklevel=2)
    return center


@dataclass(frozen=True, eq=False)
class PreparedFit:
    """Checked input that has cost nothing yet. Each `run` spends `epsilon`."""

    columns: list[Column]
    options: SourceInput
    data: Observations | RowsInParts = field(repr=False)
    unit: PrivacyUnit | None
    """None for a curve."""

    @classmethod
    def of(cls, options: SourceInput) -> "PreparedFit":
        """Makes every check that is free, and draws no noise.

        Only malformed input is refused here. A refusal that depended on well-formed rows would tell of them unpaid.
        """
        data: Observations | RowsInParts
        if isinstance(options.x, RowsInParts):
            data, has_curve, has_people = options.x, False, options.x.has_people
            found: Sequence[Column] = data.columns
        else:
            data = observed(options)
            options = options.with_axes(data.axes)
            has_curve, has_people = data.y is not None, data.people is not None
            found = data.columns or [Column(f"x{number + 1}") for number in range(data.low.shape[1])]
        _check_privacy_options(options, has_curve, has_people)
        if isinstance(data, Observations):
            check_censored(data)
        if options.routine and not options.groups and len(found) > 1:
            raise InvalidInput("routine_of_several", field="routine")
        Data.checked({"x": None, "columns": [*(options.by or ()), *(column.name for column in found)]})
        columns = described(found, unit=options.column_units, bounds=options.bounds, step=options.resolution)
        return cls(columns, options, data, None if has_curve else "person" if has_people else "row")

    @property
    def input(self) -> Literal["rows", "pairs"]:
        return "rows" if self.unit else "pairs"

    @property
    def epsilon(self) -> float | None:
        return self.options.epsilon if self.unit else None

    @property
    def rows(self) -> RowsInMemory | RowsInParts:
        return self.data if isinstance(self.data, RowsInParts) else RowsInMemory(self.data)

    def census(self) -> Census:
        """Exact, and for the rows' owner alone."""
        return Census.of(self.rows, self.options.max_rows_per_person or 1, self.columns, self.options.groups)

    def run(self) -> Center | Panel:
        """Draws the noise. Raises `UnusableRows` if the noisy tallies show too few rows or a constant column."""
        data, box = self.data, Box.from_ends([column.bounds for column in self.columns])
        if isinstance(data, RowsInParts) or data.y is None:
            with threadpool_limits(1):  # BLAS's own threads make its many small matrices far slower
                return self._from_rows(self.rows)
        part = self._from_pairs(data.exact, data.y, box)
        return Center.of(part, self.columns, Privacy(mechanism="none"), self.options.metadata)

    def _from_rows(self, rows: RowsInMemory | RowsInParts) -> Center | Panel:
        options, rows_each = self.options, self.options.max_rows_per_person or 1
        is_grouped = options.groups is not None
        width, rho = is_grouped + len(self.columns), rho_for(options.epsilon)
        curator = Curator(rows.partitions(rows_each), width, rho, rows_each, map=rows.map)
        privacy = Privacy(
            mechanism="discrete_gaussian",
            epsilon=options.epsilon,
            delta=DELTA,
            unit=self.unit,
            max_rows_per_person=rows_each if rows.has_people else None,
        )
        return released(Tallier(curator, self.columns, is_grouped), privacy, options)

    def _from_pairs(self, x: Floats, y: Floats, box: Box) -> Part:
        options = self.options
        if options.chosen_method == "paper":
            return center_from_pairs(x, y, box, options.bandwidth, options.lambda_, options.nu)
        return fit_curve(x, y, box)


def _check_privacy_options(options: SourceInput, has_curve: bool, has_people: bool) -> None:
    if has_curve and not options.publish_curve:
        raise InvalidInput("curve_needs_consent", field="y")
    if options.publish_curve and not has_curve:
        raise InvalidInput("consent_needs_curve", field="publish_curve")
    if has_curve and has_people:
        raise InvalidInput("person_in_curve", field="person")
    if options.max_rows_per_person is not None and not has_people:
        raise InvalidInput("cap_needs_person", field="max_rows_per_person")
