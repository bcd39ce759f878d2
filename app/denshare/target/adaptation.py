"""The target's job: check its data against the centers, adapt, and report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.density import Box, Density, Floats
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.limits import End, Limits
from denshare.formats.model import StoredModel, StoredPart, UsedCenter
from denshare.formats.options import TargetInput
from denshare.formats.report import Report, RoutineUsed, SetAside, SourceShare
from denshare.notices import Notice
from denshare.target import diagnosis
from denshare.target.columns import adapt_column, center_in, gross_errors, measured_in, with_ranges
from denshare.target.expectation import Expectation
from denshare.target.fit import ColumnFit, Measured
from denshare.target.illness import TAIL_SHARES, lacks_a_tail, notices_of, without_a_healthy_part
from denshare.target.joint.adaptation import adapt_to_rows
from denshare.target.joint.masses import with_masses
from denshare.target.joint.sample import MANY_ROWS
from denshare.target.matching import check_inside, matched
from denshare.target.model import Model
from denshare.target.observations import detection_limits, is_exact
from denshare.target.pairs.adaptation import adapt_to_pairs
from denshare.target.paper import adapt_as_published
from denshare.target.posterior import REFERENCE_LIMITS
from denshare.target.problem import Adaptation, Problem, mu_for
from denshare.target.reach import covered_by
from denshare.target.reuse import sample_of
from denshare.target.undeclared import refuse_routine

_Columns = Sequence[Sequence[Measured]]
_RELIED_ON = 0.1  # the share from which a center's span counts as covered


def adapt_to(centers: Sequence[Center], rows: Observations, options: TargetInput) -> Model:
    stored = _stored(centers, rows, options)
    return Model(stored.replaced(sample=sample_of(rows, stored.report.columns)))


def _stored(centers: Sequence[Center], rows: Observations, options: TargetInput) -> StoredModel:
    if len(centers) > 1 and options.chosen_method == "paper":
        raise InvalidInput("one_center_for_paper", field="centers")
    first, columns = matched(centers[0], rows, options)
    others = [_matched_too(center, rows, columns, options) for center in centers[1:]]
    job = _Job([first, *others], columns, options)

    if options.routine and len(columns) > 1:
        raise InvalidInput("routine_of_several_here", field="routine")
    problem = job.problem(rows)
    if rows.y is not None or options.chosen_method == "paper":
        return job.stored(rows, problem, job.without_the_model(problem, rows.y))
    measured = measured_in(problem, job.centers, rows)
    if options.routine is None and len(columns) == 1 and first.center.healthy_part(first.positions[0]):
        refuse_routine({columns[0].name: measured[0][0]})
    if not (errors := gross_errors(measured)).any():
        return job.of_rows(rows, problem, measured)
    kept = errors.sum(axis=1) == 0
    if options.keep_all or not (kept & is_exact(rows)).any():
        return job.told(job.of_rows(rows, problem, measured, keep_all=True), errors, rows, "far_rows")
    clean = rows.take(kept)
    stored = job.of_rows(clean, of_clean := job.problem(clean), measured_in(of_clean, job.centers, clean))
    set_aside = job.set_aside(errors, rows, problem, measured)
    return job.told(stored.replaced(report=stored.report.replaced(set_aside=set_aside)), errors, rows, "set_aside")


@dataclass(frozen=True, eq=False)
class _Job:
    centers: list[UsedCenter]
    columns: list[Column]
    options: TargetInput

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def problem(self, rows: Observations) -> Problem:
        box = Box.from_ends([column.bounds for column in self.columns])
        may_be_censored = len(self.columns) == 1 and rows.y is None and self.options.chosen_method == "auto"
        x = rows.low[is_exact(rows)] if may_be_censored else rows.exact
        check_inside(rows, self.columns)
        if not len(x):
            raise InvalidInput("all_censored", field="x")
        return Problem(
            self.centers[0].part,
            box,
            np.array([column.step or 0.0 for column in self.columns]),
            x,
            self.options.mu,
            self.options.align,
            others=tuple(used.part for used in self.centers[1:]),
        )

    def without_the_model(self, problem: Problem, y: Floats | None) -> Adaptation:
        options = self.options
        if y is not None and options.chosen_method == "auto":
            return adapt_to_pairs(problem, y)
        return adapt_as_published(problem, y, options.bandwidth, options.lambda_, options.nu)

    def of_rows(
        self, rows: Observations, problem: Problem, measured: _Columns, *, keep_all: bool = False
    ) -> StoredModel:
        fits = [ColumnFit.of(own, Expectation.usual(), keep_all=keep_all, align=problem.align) for own in measured]
        if len(fits) == 1:
            return self.stored(rows, problem, adapt_column(problem, self.centers, fits[0]))
        return self.stored(rows, problem, with_ranges(with_masses(problem, self.centers, adapt_to_rows), fits))

    def stored(self, rows: Observations, problem: Problem, adaptation: Adaptation) -> StoredModel:
        report, density = self._report(adaptation, problem, rows), adaptation.density
        return StoredModel(
            bounds=problem.box.ends(),
            parts=list(map(StoredPart.of, density.parts)),
            report=report,
            centers=self.centers,
            alone=list(map(StoredPart.of, adaptation.alone.parts)),
            bands=adaptation.posterior.bands.round(4).tolist() if adaptation.posterior else [],
            covered=_covered(problem, report, density) if density.width > 1 else [],
            detection_limits=detection_limits(rows),
        )

    def told(self, stored: StoredModel, errors: NDArray[np.bool_], rows: Observations, code: str) -> StoredModel:
        """With a notice for each column that has gross errors."""
        found = [(name, cells) for name, cells in zip(self.names, errors.T, strict=True) if cells.any()]
        notices = [Notice.of(code, column=name, rows=rows.row_numbers[cells]) for name, cells in found]
        notices += stored.report.notices
        return stored.replaced(report=stored.report.replaced(notices=notices, warnings=list(map(str, notices))))

    def set_aside(
        self, errors: NDArray[np.bool_], rows: Observations, problem: Problem, measured: _Columns
    ) -> list[SetAside]:
        columns, names = np.flatnonzero(errors.any(axis=0)).tolist(), self.names
        if len(names) > 1 and len(rows) > MANY_ROWS:  # a second joint fit would only repeat what each column says
            limits = {at: _limits_of(ColumnFit.of(measured[at], Expectation.usual(), keep_all=True)) for at in columns}
        else:
            if_kept = Model(self.of_rows(rows, problem, measured, keep_all=True))
            limits = {at: if_kept.marginal(names[at]).interval() for at in columns}
        values = np.transpose([own[0].values for own in measured])
        return [
            SetAside(row=rows.row_numbers[row], column=names[at], value=values[row, at], limits_if_kept=limits[at])
            for row, at in np.argwhere(errors)
        ]

    def _report(self, adaptation: Adaptation, problem: Problem, rows: Observations) -> Report:
        """It compares the target with the center that it leans on most."""
        options, share, gain = self.options, adaptation.source_share, diagnosis.gain(adaptation.gains)
        main = self.centers[int(adaptation.center_weights.argmax())]
        source = Density((main.part,), problem.box)
        moved = options.align and options.chosen_method == "auto"
        has_all_values = rows.y is None and len(problem.x) == len(rows) and not options.routine
        differences, notices, lacking = [], [], []
        for at, name in enumerate(self.names):
            lent, fitted, values = source.marginal([at]), adaptation.density.marginal([at]), problem.x[:, at]
            if masses := list(fitted.masses[0]):  # only the other values have a median and a spread to compare
                lent, values = center_in(problem, main, at, np.array(masses)), values[~np.isin(values, masses)]
                lent, fitted = ((own.smooth or [own])[0] for own in (lent, fitted))
            before, after = lent.ppf(diagnosis.COMPARED_AT), fitted.ppf(diagnosis.COMPARED_AT)
            differences.append(diagnosis.difference(name, before, after))
            if has_all_values and len(values):
                notices += diagnosis.mismatch(name, before, np.quantile(values, diagnosis.COMPARED_AT), len(values))
                lacking += [name] * lacks_a_tail(lent.ppf(TAIL_SHARES)[None], values, np.zeros(len(values), np.intp))
            else:
                notices += diagnosis.mismatch(name, before, after, np.inf)
        healthy = {name: main.center.healthy_part(at) for name, at in zip(self.names, main.positions, strict=True)}
        notices += notices_of(healthy, [] if notices else lacking)
        used = [main.center.columns[at] for at in main.positions]
        notices += [own for own in main.center.odd_values if own.column in used]
        routine = {}
        if adaptation.healthy and rows.may_be_ill is not None:
            routine[self.names[0]] = RoutineUsed.of(adaptation.healthy, int(rows.may_be_ill.sum()), len(rows))
        notices += without_a_healthy_part(routine)
        return Report(
            routine=routine,
            columns=self.names,
            method=options.chosen_method,
            input="rows" if rows.y is None else "pairs",
            rows=len(rows),
            units=[column.unit for column in self.columns],
            resolution=[column.step for column in self.columns],
            center_id=main.center.id,
            center_privacy=main.center.privacy,
            mu=next(mu for mu in (options.mu, adaptation.mu, mu_for(share)) if mu is not None),
            source_share=share,
            sources=[
                SourceShare(center_id=used.center.id, name=used.center.name, share=share * weight)
                for used, weight in zip(self.centers, adaptation.center_weights.tolist(), strict=True)
            ],
            alignment=[diagnosis.alignment(difference, moved=moved) for difference in differences],
            differences=differences,
            outside_share=diagnosis.outside_share(source, problem.x) if rows.y is None else None,
            narrowing=adaptation.narrowing,
            verdict=adaptation.verdict or diagnosis.verdict(adaptation, gain, mu_is_given=options.mu is not None),
            gain=gain,
            notices=notices,
            warnings=list(map(str, notices)),
        )


def _matched_too(center: Center, rows: Observations, columns: list[Column], options: TargetInput) -> UsedCenter:
    """A further center, in the `columns` and units that the first one settled. A lone unnamed column needs no name."""
    if not rows.names and len(columns) == len(center.columns) == 1:
        columns = [replace(columns[0], name=center.columns[0])]
    return matched(center, replace(rows, columns=columns), options)[0]


def _covered(problem: Problem, report: Report, density: Density) -> list[tuple[float, float]]:
    if report.input == "pairs":
        return covered_by([density])
    used = zip(problem.centers, report.sources, strict=True)
    centers = [Density((part,), problem.box) for part, source in used if source.share > _RELIED_ON]
    # A center that lies elsewhere lends its shape, and not its span.
    return covered_by([problem.x, *([] if diagnosis.lies_elsewhere(report.notices) else centers)])


def _limits_of(fit: ColumnFit) -> Limits:
    ranges = (fit.estimate(fit.trust).ranges(share, 0.9)[0] for share in REFERENCE_LIMITS)
    lower, upper = (End.of(estimate, low, high, (None, None)) for estimate, low, high in ranges)
    return Limits(lower=lower, upper=upper)
