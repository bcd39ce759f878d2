"""Adapts a panel: each column by the target's one model, with biases whose size the columns tell together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column, Ends
from denshare.data.observations import Observations
from denshare.density import Box, Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.limits import Limits
from denshare.formats.model import StoredPanelModel
from denshare.formats.options import TargetInput
from denshare.formats.panel import Cell, Panel
from denshare.formats.records import CenterSummary
from denshare.formats.release import Asinh, Privacy
from denshare.formats.report import Difference, Report, RoutineUsed, SetAside, SourceShare
from denshare.notices import Notice, about_rows
from denshare.target import diagnosis, priors
from denshare.target.expectation import Expectation
from denshare.target.fit import ColumnFit, Measured
from denshare.target.illness import TAIL_SHARES, lacks_a_tail, notices_of, without_a_healthy_part
from denshare.target.matching import check_inside, columns_of
from denshare.target.observations import detection_limits
from denshare.target.panel.column import ColumnLaws
from denshare.target.panel.lenders import Lenders, chances_of
from denshare.target.panel.model import PanelModel
from denshare.target.posterior import REFERENCE_LIMITS
from denshare.target.problem import mu_for
from denshare.target.report import Findings, narrowing_of, verdict_on
from denshare.target.reuse import sample_of
from denshare.target.undeclared import refuse_routine

_NEGLIGIBLE = 0.01


@dataclass(frozen=True, eq=False)
class _Job:
    """A column of the center in the target's units, with the target's rows that have a result for one of its laws."""

    source: ColumnLaws
    measured: dict[int, Measured]
    """Beside each panel that has the column."""
    row_numbers: Indices
    chances: Sequence[float] = ()

    @property
    def first(self) -> Measured:
        return next(iter(self.measured.values()))

    def among(self, chances: Floats) -> "_Job":
        """With those panels that have a real chance, the likeliest first."""
        likely = [at for at in np.argsort(-chances).tolist() if chances[at] > _NEGLIGIBLE]
        return replace(self, measured={at: self.measured[at] for at in likely}, chances=chances[likely].tolist())


@dataclass(frozen=True, eq=False)
class _Adapted:
    column: Column
    transform: Asinh | None
    cells: list[Cell]
    detection_limits: Ends
    findings: Findings
    weights: dict[int, float]
    routine_results: int
    results: int
    difference: Difference
    lacks_a_tail: bool
    set_aside: list[SetAside]
    notices: list[Notice]


def adapt_panel(lenders: Lenders, rows: Observations, options: TargetInput) -> PanelModel:
    unused = {"y": rows.y is not None, "mu": options.mu is not None, "align": not options.align}
    for field, is_given in (unused | {"method": options.chosen_method == "paper"}).items():
        if is_given:
            raise InvalidInput("not_for_panels", field=field)
    positions, factors, columns = columns_of(lenders, rows, options)
    panels, panel = lenders.panels, lenders.panels[0]
    check_inside(rows, columns)
    jobs, notices = [], []
    for at in np.argsort(positions):
        cells = replace(rows, low=rows.low[:, [at]], high=rows.high[:, [at]], columns=[columns[at]], cell_numbers=None)
        lent, name = lenders.laws(positions[at]), columns[at].name
        released = next((own.places for own in lent.values()), {})
        places = np.array([released.get(group, -1) for group in range(len(panel.groups))])[rows.groups]
        has_value = ~np.isnan(cells.low[:, 0])
        notices += about_rows("results_of_withheld", cells.row_numbers[has_value & (places < 0)], column=name)
        if (is_used := has_value & (places >= 0)).any():
            routine = {own for own, place in lenders.holders(positions[at]).items() if panels[own].healthy_part(place)}
            jobs.append(_job(lent, factors[at], cells.take(is_used), places[is_used], routine))
    if not jobs:
        raise InvalidInput("no_result_for_panel", field="x")
    given = [position for at, position in enumerate(positions) if not np.isnan(rows.low[:, at]).all()]
    if lacking := [name for position, name in enumerate(lenders.columns) if position not in given]:
        notices.append(Notice.of("columns_not_measured", columns=lacking))

    jobs = _weighed(jobs, len(panels)) if len(panels) > 1 else jobs
    if options.routine is None:
        refuse_routine({job.source.column.name: job.first for job in jobs})
    expected = Expectation.from_others(np.array([job.first.screening.by_size for job in jobs]))
    # Each job is let go once it is done, since its tables are large.
    adapted = [_adapted(jobs.pop(0), own, len(panel.groups), keep_all=options.keep_all) for own in expected]
    healthy, odd = {}, [own.odd_values for own in panels]
    for own in adapted:  # of the panel that it leans on most
        main = max(own.weights, key=own.weights.__getitem__)
        place = lenders.holders(lenders.columns.index(own.column.name))[main]
        healthy[own.column.name] = panels[main].healthy_part(place)
        notices += [notice for notice in odd[main] if notice.column == panels[main].columns[place]]
    notices += notices_of(healthy, [own.column.name for own in adapted if own.lacks_a_tail])
    return PanelModel(
        StoredPanelModel(
            report=_report(panels, adapted, len(rows), notices + [told for own in adapted for told in own.notices]),
            panel=Panel.made(
                [own.column for own in adapted],
                None,
                {},
                by=panel.by,
                transforms=[own.transform for own in adapted],
                cells=[own.cells for own in adapted],
                privacy=Privacy(mechanism="none"),
            ),
            detection_limits=[own.detection_limits for own in adapted],
            sample=sample_of(rows, [column.name for column in columns], len(panel.groups)),
            center=CenterSummary.model_validate(panel),
            other_centers=list(map(CenterSummary.model_validate, panels[1:])),
        )
    )


def _weighed(jobs: list[_Job], panels: int) -> list[_Job]:
    evidence = np.full((len(jobs), panels), np.nan)
    for own, job in zip(evidence, jobs, strict=True):
        own[list(job.measured)] = [measured.screening.log_evidence for measured in job.measured.values()]
    return list(map(_Job.among, jobs, chances_of(evidence)))


def _job(lent: dict[int, ColumnLaws], factor: float, rows: Observations, places: Indices, routine: set[int]) -> _Job:
    """`routine` are the panels that were fitted to routine results."""
    assert rows.columns is not None
    [column], box = rows.columns, Box.from_ends([rows.columns[0].bounds])
    results = rows.low[:, 0], rows.high[:, 0], places, column.step, (float(box.low[0]), float(box.high[0]))
    measured = {
        at: Measured(own.estimate.scaled(factor), *results, at in routine, rows.may_be_ill) for at, own in lent.items()
    }
    source = replace(next(iter(lent.values())), column=column, detection_limits=detection_limits(rows))
    return _Job(source, measured, rows.row_numbers)


def _adapted(job: _Job, expected: Expectation, groups: int, *, keep_all: bool) -> _Adapted:
    chances = np.min([own.error_chances(expected) for own in job.measured.values()], axis=0)
    name, is_error = job.source.column.name, chances > priors.SURE_ERROR
    keep_all = bool(is_error.any() and (keep_all or is_error.all()))
    kept = replace(job, measured={at: own.take(~is_error | keep_all) for at, own in job.measured.items()})
    laws, fit = _fitted(kept, expected, keep_all=keep_all)
    findings, measured = Findings.of(fit, fit.trust, laws.estimate), fit.measured[int(fit.center_weights.argmax())]
    code = "far_rows" if keep_all else "set_aside"
    notices = [Notice.of(code, column=name, rows=job.row_numbers[is_error])] * bool(is_error.any())

    before, after = (own.smooth_quantiles(diagnosis.COMPARED_AT) for own in (measured.center, laws.estimate))
    before, after = (own[np.unique(measured.groups)].mean(axis=0) for own in (before, after))
    mismatch = diagnosis.mismatch(name, before, after, fit.count)
    if not mismatch and verdict_on([findings], fit.count) == "incompatible":
        mismatch = [Notice.of("unlike_source", column=name)]
    exact, tails = measured.low == measured.high, measured.center.smooth_quantiles(TAIL_SHARES)
    exact &= ~np.isin(measured.low, laws.estimate.atoms)
    return _Adapted(
        laws.column,
        Asinh.of(laws.estimate.warp),
        laws.cells(groups),
        laws.detection_limits,
        findings,
        dict(zip(job.measured, fit.center_weights.tolist(), strict=True)),
        0 if measured.may_be_ill is None else int(measured.may_be_ill.sum()),
        fit.count,
        diagnosis.difference(name, before, after),
        not mismatch and lacks_a_tail(tails, measured.low[exact], measured.groups[exact]),
        [] if keep_all or not is_error.any() else _set_aside(job, is_error, expected),
        [*notices, *mismatch],
    )


def _fitted(job: _Job, expected: Expectation, *, keep_all: bool) -> tuple[ColumnLaws, ColumnFit]:
    fit = ColumnFit.of(list(job.measured.values()), expected, job.chances, keep_all=keep_all)
    estimate = replace(fit.estimate(fit.trust), warp=job.first.likelihood.reference.warp)
    rows = np.bincount(job.first.groups, minlength=len(estimate)).tolist()
    return replace(job.source, estimate=estimate, rows=rows), fit


def _set_aside(job: _Job, is_error: NDArray[np.bool_], expected: Expectation) -> list[SetAside]:
    if_kept, _ = _fitted(job, expected, keep_all=True)
    if_kept = if_kept.as_stored()
    lower, upper = (if_kept.ends(share, 0.9) for share in REFERENCE_LIMITS)
    cells = zip(job.row_numbers[is_error], job.first.values[is_error], job.first.groups[is_error], strict=True)
    return [
        SetAside(
            row=row, column=if_kept.column.name, value=value, limits_if_kept=Limits(lower=lower[at], upper=upper[at])
        )
        for row, value, at in cells
    ]


def _report(panels: Sequence[Panel], adapted: list[_Adapted], rows: int, notices: list[Notice]) -> Report:
    findings, differences = [own.findings for own in adapted], [own.difference for own in adapted]
    share, verdict = float(np.mean([own.source_share for own in findings])), verdict_on(findings, rows)
    shares = np.mean(
        [[own.findings.source_share * own.weights.get(at, 0) for at in range(len(panels))] for own in adapted], 0
    )
    panel = panels[shares.argmax()]
    routine = {
        own.column.name: RoutineUsed.of(own.findings.healthy, own.routine_results, own.results)
        for own in adapted
        if own.findings.healthy
    }
    notices = notices + without_a_healthy_part(routine)
    return Report(
        routine=routine,
        columns=[own.column.name for own in adapted],
        units=[own.column.unit for own in adapted],
        by=panels[0].by,
        method="auto",
        input="rows",
        rows=rows,
        resolution=[own.column.step for own in adapted],
        center_id=panel.id,
        center_privacy=panel.privacy,
        mu=mu_for(share),
        source_share=share,
        sources=[
            SourceShare(center_id=own.id, name=own.name, share=part) for own, part in zip(panels, shares, strict=True)
        ],
        alignment=[diagnosis.alignment(difference, moved=True) for difference in differences],
        differences=differences,
        outside_share=None,
        verdict=verdict,
        gain=diagnosis.gain(None if verdict == "too_few_rows" else np.concatenate([own.gains for own in findings])),
        narrowing=narrowing_of(findings),
        set_aside=[cell for own in adapted for cell in own.set_aside],
        notices=notices,
        warnings=list(map(str, notices)),
    )
