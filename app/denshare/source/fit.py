"""From a source's rows, or from a curve that it publishes, to its center."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from denshare.data.arrays import as_densities, check_one_per_column, named_rows
from denshare.density import Box, Density, Floats, Part
from denshare.errors import InvalidInput
from denshare.formats.center import Center, Privacy
from denshare.formats.options import Method, SourceOptions, Unit
from denshare.privacy.accounting import DELTA, rho_for
from denshare.privacy.curator import Curator
from denshare.privacy.people import as_people
from denshare.privacy.rows import RowsInMemory, RowsInParts
from denshare.source.curve import fit_curve
from denshare.source.paper import center_from_pairs, center_from_pilot
from denshare.source.pilot.fit import fit_pilot


def fit_source(x: Any, y: Any = None, *, person: Any = None, **options: Any) -> Center:
    """Fits a differentially private center to the rows `x`, an array (n,) or (n, d) or a data frame.

    This keeps no ledger. Every call on the same people spends its `epsilon` again, even one that raises
    `UnusableRows`, and adding them up is left to you; the service does it for you.

    `person`, an id for each row, makes the person the unit of privacy. `y`, with `publish_curve=True`, fits
    (x, density) pairs with no guarantee at all. `options` are the fields of `SourceOptions`.

    >>> import numpy as np
    >>> center = fit_source(np.random.default_rng(0).normal(90, 12, 5000), columns=["glucose"], bounds=[[0, None]])
    >>> center.privacy.epsilon
    1.0
    """
    return prepare_fit(x, y, SourceOptions.checked(options), person).run()


class _Pairs(NamedTuple):
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class PreparedFit:
    """Checked input that has cost nothing yet. Each `run` spends `epsilon`."""

    columns: list[str]
    options: SourceOptions
    _data: RowsInMemory | RowsInParts | _Pairs = field(repr=False)

    @property
    def method(self) -> Method:
        return self.options.chosen_method

    @property
    def input(self) -> Literal["rows", "pairs"]:
        return "pairs" if isinstance(self._data, _Pairs) else "rows"

    @property
    def epsilon(self) -> float | None:
        return self.options.epsilon if self.input == "rows" else None

    @property
    def unit(self) -> Unit | None:
        if isinstance(self._data, _Pairs):
            return None
        return "person" if self._data.has_people else "row"

    def run(self) -> Center:
        """Draws the noise. Raises `UnusableRows` if the noisy tallies show too few rows or a constant column."""
        options, data = self.options, self._data
        box = Box.from_ends(options.bounds) if options.bounds else Box.unbounded(len(self.columns))
        part, privacy = self._from_pairs(*data, box) if isinstance(data, _Pairs) else self._from_rows(data, box)
        return Center.of(part, self.columns, privacy, options.bounds, options.resolution, options.metadata)

    def _from_rows(self, rows: RowsInMemory | RowsInParts, box: Box) -> tuple[Part, Privacy]:
        options, rows_each = self.options, self.options.max_rows_per_person or 1
        curator = Curator(rows.partitions(rows_each), box, rho_for(options.epsilon), rows_each, map=rows.map)
        pilot = fit_pilot(curator, self.columns, options.resolution or [None] * len(self.columns))
        privacy = Privacy(
            mechanism="discrete_gaussian",
            epsilon=options.epsilon,
            delta=DELTA,
            unit=self.unit,
            max_rows_per_person=rows_each if rows.has_people else None,
            noisy_rows=round(pilot.rows),
        )
        if self.method == "paper":
            density = Density((pilot.part,), box)
            return center_from_pilot(density, options.bandwidth, options.lambda_, options.nu), privacy
        return pilot.reduced(), privacy

    def _from_pairs(self, x: Floats, y: Floats, box: Box) -> tuple[Part, Privacy]:
        options = self.options
        if self.method == "paper":
            part = center_from_pairs(x, y, box, options.bandwidth, options.lambda_, options.nu)
        else:
            part = fit_curve(x, y, box)
        return part, Privacy(mechanism="none")


def prepare_fit(x: Any, y: Any, options: SourceOptions, person: Any = None) -> PreparedFit:
    """Makes every check that is free, and draws no noise.

    Only malformed input is refused here. A refusal that depended on well-formed rows would tell of them unpaid.
    """
    _check_privacy_options(options, has_curve=y is not None, has_people=person is not None)
    rows, names = named_rows(x, options.columns)
    width = rows.shape[1]
    columns = _checked_columns(names or [f"x{number}" for number in range(1, width + 1)], width, options)
    if y is not None:
        return PreparedFit(columns, options, _Pairs(rows, as_densities(y, len(rows))))
    return PreparedFit(columns, options, RowsInMemory(rows, None if person is None else as_people(person, len(rows))))


def prepare_fit_in_parts(rows: RowsInParts, columns: list[str], options: SourceOptions) -> PreparedFit:
    """The same for rows that are read afresh on each pass, and that their reader has checked."""
    _check_privacy_options(options, has_curve=False, has_people=rows.has_people)
    return PreparedFit(_checked_columns(columns, len(columns), options), options, rows)


def _checked_columns(columns: list[str], width: int, options: SourceOptions) -> list[str]:
    check_one_per_column(
        width,
        columns=options.columns,
        bounds=options.bounds,
        resolution=options.resolution,
        units=options.metadata.units,
    )
    SourceOptions.checked({"columns": columns})
    return list(columns)


def _check_privacy_options(options: SourceOptions, has_curve: bool, has_people: bool) -> None:
    if has_curve and not options.publish_curve:
        raise InvalidInput("curve_needs_consent", field="y")
    if options.publish_curve and not has_curve:
        raise InvalidInput("consent_needs_curve", field="publish_curve")
    if has_curve and has_people:
        raise InvalidInput("person_in_curve", field="person")
    if options.max_rows_per_person is not None and not has_people:
        raise InvalidInput("cap_needs_person", field="max_rows_per_person")
