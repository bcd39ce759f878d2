"""One round of a verification, from the new rows to its record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from denshare.data.groups import Groups, group_in_words
from denshare.data.observations import Observations
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.answers import NOT_JUDGED
from denshare.formats.verification import CellResult, ColumnFit, Key, UsedRows, Verification, VerifyInput
from denshare.intake import converted, observed, told_of
from denshare.notices import Notice, about_rows
from denshare.target.asking import Outline
from denshare.target.fit import Measured
from denshare.target.reuse import is_repeated, is_reused, remembered
from denshare.target.scale import check_scale
from denshare.target.shown import flags_of, interval_in_words
from denshare.target.subjects import Subject
from denshare.target.undeclared import refuse_routine
from denshare.target.verification import equivalence, rule, standing
from denshare.target.verification.cells import Cell, InsertOutline, as_lines
from denshare.target.verification.fit import Fit, Sample, fit_of

_MOST_NAMED = 20

Mask = NDArray[np.bool_]


def verify(x: Any, limits: Any, *, earlier: Sequence[Verification] = (), **options: Any) -> Verification:
    """Tests `limits` that have units and bands of their own, such as an insert's, on new rows.

    They are a list of lines, or a table or data frame of them. A second round needs the `earlier` ones.
    """
    from denshare.tables.limits import lines_of

    return of_insert(VerifyInput.checked({"x": x, "limits": lines_of(limits), **options}), earlier)


def of_insert(data: VerifyInput, earlier: Sequence[Verification]) -> Verification:
    outline = InsertOutline.of(data.limits or ())
    cells = [Cell(line, of_model=False) for line in as_lines(data.limits or (), outline, "limits")]
    return _round(cells, outline, data, _read(outline, data), None, earlier, None).model_copy(update={"kind": "insert"})


def of_model(
    model: Subject,
    adapted_to: UsedRows | None,
    data: VerifyInput,
    earlier: Sequence[Verification],
    cells: Sequence[Cell] | None = None,
) -> Verification:
    """Of its own 95% limits, unless `data` or `cells` has others. `earlier` are its rounds, the oldest first."""
    check_scale(model, read := _read(model, data), data.convert, are_healthy=True)
    if data.limits:
        cells, adapted_to = [Cell(line, of_model=False) for line in as_lines(data.limits, model, "limits")], None
    elif cells is None:
        lines = model.intervals(0.95, 0.9, None, [column.name for column in model.described], {}, data.merged)
        cells = [Cell(line, of_model=True) for line in lines if not line.withheld]
    return _round(cells, model, data, read, adapted_to, earlier, model)


def _read(outline: Outline, data: VerifyInput) -> Observations:
    """Each column is tested alone, so a row may lack some of them, as a panel's may."""
    read = observed(data, [column.name for column in outline.described], outline.groups or Groups(()))
    data.check_count(len(read), field="x")
    return read


def _round(
    cells: Sequence[Cell],
    outline: Outline,
    data: VerifyInput,
    read: Observations,
    adapted_to: UsedRows | None,
    earlier: Sequence[Verification],
    model: Subject | None,
) -> Verification:
    rows = converted(read, outline.described, data.convert)
    sent = [column.name for column, low in zip(rows.columns or (), rows.low.T, strict=True) if not np.isnan(low).all()]
    if not (tested := [cell for cell in cells if cell.line.column in sent]):
        raise InvalidInput("nothing_to_verify", field="x")
    lacking = list(dict.fromkeys(cell.line.column for cell in cells if cell.line.column not in sent))
    screen = _Screen.of(rows, outline.groups or Groups(()), adapted_to, earlier)
    counted = list(map(screen.counted, tested))
    if data.routine:
        results, of_columns = _by_equivalence(counted, model, rows), list[ColumnFit]()
    else:
        if data.routine is None:
            refuse_routine({own[0].cell.line.column: found[0] for own, found, _ in _measured(counted, model, rows)})
        own_fits, of_columns = _fits(counted)
        results = [own.result(fit, rows) for own, fit in zip(counted, own_fits, strict=True)]

    results = standing.judged(results, states := standing.states_after(earlier))
    states = {**states, **{result.key: result for result in results if result.decides}}
    is_used = np.isin(np.arange(len(rows)), np.concatenate([[], *(own.places for own in counted if own.is_enough)]))
    verification = Verification(
        name="default",
        version=1,
        created_at=datetime.now(UTC).replace(microsecond=0),
        headline=standing.headline(results),
        standing=standing.summary(
            [states[key].status if (key := own.key) in states else "unverified" for own in cells]
        ),
        results=results,
        fits=of_columns,
        notices=[Notice.of("limits_without_results", columns=lacking)] * bool(lacking and data.limits) + screen.notices,
        left_out=rows.left_out,
        used=remembered(rows.take(is_used), rows.names or []) if is_used.any() else None,
    )
    return told_of(verification, rows)


@dataclass(frozen=True, eq=False)
class _Counted:
    """The results that count for a cell."""

    cell: Cell
    places: Indices
    flags: NDArray[np.object_]
    sample: Sample

    @property
    def is_enough(self) -> bool:
        return len(self.places) >= rule.LEAST_ROWS

    @property
    def is_accepted(self) -> bool:
        return rule.verdict(len(self.places), int(np.sum(self.flags != "")), is_second_round=False) == "accepted"

    def result(self, fit: Fit, rows: Observations) -> CellResult:
        line, (lower, upper), outside = self.cell.line, self.cell.ends, self.places[np.isin(self.flags, ["L", "H"])]
        return CellResult(
            column=line.column,
            unit=line.unit,
            group=line.group,
            label=group_in_words(line.group),
            lower=lower,
            upper=upper,
            interval=interval_in_words(line, line.resolution),
            of_model=self.cell.of_model,
            rows=len(self.places),
            outside=len(outside),
            below=int(np.sum(self.flags == "L")),
            outside_rows=rows.row_numbers[outside[:_MOST_NAMED]].tolist(),
            allowed=rule.allowed(len(self.places)),
            misfit=fit.misfit,
            is_gross=fit.is_gross,
        )


@dataclass(frozen=True, eq=False)
class _Screen:
    """It settles which results count, and names those that do not."""

    rows: Observations
    groups: Groups
    new_rows: list[Indices]
    """In each group."""
    earlier: list[tuple[set[Key], Mask]]
    """For each round before: the intervals for which it counted, and the rows that it had."""
    left_out: dict[tuple[str, str | None], set[int]]

    @classmethod
    def of(
        cls, rows: Observations, groups: Groups, adapted_to: UsedRows | None, earlier: Sequence[Verification]
    ) -> "_Screen":
        of_model = is_reused(rows, adapted_to)
        twice = is_repeated(rows) & ~of_model if rows.may_be_ill is None else np.zeros(len(rows), dtype=bool)
        left_out = defaultdict[tuple[str, str | None], set[int]](set)
        left_out["rows_were_adapted_to", None].update(np.flatnonzero(of_model))
        left_out["rows_sent_twice", None].update(np.flatnonzero(twice))
        new_rows = [np.flatnonzero(~of_model & ~twice & (rows.groups == group)) for group in range(len(groups))]
        rounds = [
            ({result.key for result in done.results if result.verdict != "too_few_rows"}, is_reused(rows, done.used))
            for done in earlier
            if not done.voided
        ]
        return cls(rows, groups, new_rows, rounds, left_out)

    @property
    def notices(self) -> list[Notice]:
        found = ((code, column, self.rows.row_numbers[sorted(own)]) for (code, column), own in self.left_out.items())
        return [notice for code, column, numbers in found for notice in about_rows(code, numbers, column=column)]

    def counted(self, cell: Cell) -> _Counted:
        name, key, rows = cell.line.column, cell.key, self.rows
        column = (rows.columns or [])[at := (rows.names or []).index(name)]
        places = np.sort(np.concatenate([self.new_rows[group] for group in self.groups.within(cell.line.group)]))
        places = places[~np.isnan(rows.low[places, at])]
        for keys, is_old in self.earlier:
            places = self._without(places, is_old[places] & (key in keys), "rows_of_first_round", None)

        def flags() -> NDArray[np.object_]:
            return flags_of(rows.low[places, at], rows.high[places, at], cell.limits[None], column.bounds)

        if rows.may_be_ill is None:
            places = self._without(places, flags() == NOT_JUDGED, "results_decide_nothing", name)
            is_outlier = rule.are_outliers(rows.values[places, at], cell.limits)
            places = self._without(places, is_outlier, "outliers_left_out", name)
        return _Counted(cell, places, flags(), Sample(rows.values[places, at], cell.limits, column.step))

    def _without(self, places: Indices, is_out: Mask, code: str, column: str | None) -> Indices:
        self.left_out[code, column].update(places[is_out])
        return places[~is_out]


def _measured(
    counted: Sequence[_Counted], model: Subject | None, rows: Observations
) -> Iterator[tuple[list[_Counted], list[Measured], Floats]]:
    """For each column that has enough results to show a healthy part."""
    for column in rows.columns or ():
        cells = [own for own in counted if own.cell.line.column == column.name and len(own.places)]
        if sum(len(own.places) for own in cells) >= rule.LEAST_ROUTINE_ROWS:
            places = [own.places for own in cells]
            yield cells, *equivalence.measured_by(model, column, [own.cell for own in cells], places, rows)


def _by_equivalence(counted: Sequence[_Counted], model: Subject | None, rows: Observations) -> list[CellResult]:
    found: dict[_Counted, dict[str, Any]] = {}
    with threadpool_limits(1):
        for cells, measured, counts in _measured(counted, model, rows):
            fields = zip(cells, equivalence.judged(measured, counts, [own.cell for own in cells]), strict=True)
            found |= {own: each for own, each in fields if len(own.places) >= rule.LEAST_ROUTINE_ROWS}
    return [own.result(Fit(), rows).model_copy(update={"routine": True, **found.get(own, {})}) for own in counted]


def _fits(counted: Sequence[_Counted]) -> tuple[list[Fit], list[ColumnFit]]:
    """A cell has its own misfit, or else that of its column's cells together, if the count found no fault with it."""
    columns = defaultdict[str, list[_Counted]](list)
    for own in counted:
        if len(own.places) > 1 and own.sample.has_a_shape:
            columns[own.cell.line.column].append(own)
    fits, of_columns = dict[_Counted, Fit](), []
    for name, cells in columns.items():
        alone = {own: fit_of([own.sample]) for own in cells}
        pooled = [own for own in cells if own.is_accepted or not own.is_enough] or cells
        together = fit_of([own.sample for own in pooled])
        # Among several cells one would often misfit by chance, so it takes a gross misfit, or its column's.
        for own, fit in alone.items():
            fits[own] = (
                fit if fit.is_gross or own not in pooled or len(cells) == 1 else together._replace(is_gross=False)
            )
        outcome = str(Notice.of(standing.MISFITS[together.verdict], least=rule.LEAST_ROWS))
        count, (shift, spread, *_) = sum(len(own.places) for own in pooled), together
        of_columns.append(
            ColumnFit(column=name, rows=count, shift=shift, spread=spread, verdict=together.verdict, outcome=outcome)
        )
    return [fits.get(own, Fit()) for own in counted], of_columns
