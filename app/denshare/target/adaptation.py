"""The target's job: check its data against the centers, adapt, and report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from denshare.data.codes import codes_apart
from denshare.data.columns import Column
from denshare.data.observations import Observations
from denshare.density import Box, Density, Floats
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.limits import End, Limits
from denshare.formats.model import StoredModel, StoredPart, UsedCenter
from denshare.formats.options import TargetInput
from denshare.formats.report import Report, SetAside, SourceShare
from denshare.notices import Notice
from denshare.target import diagnosis
from denshare.target.censoring import censored_ends, detection_limits, is_exact
from denshare.target.illness import TAIL_SHARES, lacks_a_tail, notices_of
from denshare.target.masses import with_masses, without_masses
from denshare.target.matching import check_inside, matched
from denshare.target.model import Model
from denshare.target.pairs.adaptation import adapt_to_pairs
from denshare.target.paper import adapt_as_published
from denshare.target.posterior import REFERENCE_LIMITS, Posterior, worth_in_rows
from denshare.target.problem import Adaptation, Problem, mu_for
from denshare.target.reach import covered_by
from denshare.target.reuse import sample_of
from denshare.target.rows.adaptation import adapt_to_rows
from denshare.target.rows.gross_errors import gross_errors
from denshare.target.rows.sample import MANY_ROWS

_NO_ERRORS = 1e-100  # as a rate; zero has no logarithm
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

    problem = job.problem(rows)
    is_screened = rows.y is None and options.chosen_method != "paper"
    if not is_screened or not (found := gross_errors(problem, job.centers)).any():
        return job.stored(rows, problem)
    errors = np.zeros(rows.low.shape, dtype=bool)
    errors[is_exact(rows)] = found
    kept, with_errors = errors.sum(axis=1) == 0, replace(problem, error_rate=_NO_ERRORS)
    if options.keep_all or not kept.any():
        return job.told(job.stored(rows, with_errors), errors, rows, "far_rows")
    clean = rows.take(kept)
    stored = job.told(job.stored(clean, job.problem(clean)), errors, rows, "set_aside")
    return stored.replaced(report=stored.report.replaced(set_aside=job.set_aside(errors, rows, with_errors)))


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
            center_rows=tuple(worth_in_rows(used.center, REFERENCE_LIMITS)[0] for used in self.centers),
            censored=censored_ends(rows, self.columns[0].step),
        )

    def stored(self, rows: Observations, problem: Problem) -> StoredModel:
        adaptation = self._adapted(problem, rows.y)
        report, density, bands = self._report(adaptation, problem, rows), adaptation.density, []
        if adaptation.draws:
            posterior, alone = Posterior.pair(density, len(rows), adaptation.draws)
            bands = posterior.bands.round(4).tolist()
            report = report.replaced(narrowing=diagnosis.narrowing(density, posterior, alone))
        return StoredModel(
            bounds=problem.box.ends(),
            parts=list(map(StoredPart.of, density.parts)),
            report=report,
            centers=self.centers,
            alone=list(map(StoredPart.of, adaptation.alone.parts)),
            bands=bands,
            covered=_covered(problem, report, density) if density.width > 1 else [],
            detection_limits=detection_limits(rows),
        )

    def told(self, stored: StoredModel, errors: NDArray[np.bool_], rows: Observations, code: str) -> StoredModel:
        """With a notice for each column that has gross errors."""
        found = [(name, cells) for name, cells in zip(self.names, errors.T, strict=True) if cells.any()]
        notices = [Notice.of(code, column=name, rows=rows.row_numbers[cells]) for name, cells in found]
        notices += stored.report.notices
        return stored.replaced(report=stored.report.replaced(notices=notices, warnings=list(map(str, notices))))

    def set_aside(self, errors: NDArray[np.bool_], rows: Observations, with_errors: Problem) -> list[SetAside]:
        columns, names = np.flatnonzero(errors.any(axis=0)), self.names
        if len(with_errors.x) == len(rows) > MANY_ROWS:  # a second fit would only repeat what so many rows say
            limits = {at: _limits_of(with_errors.x[:, at]) for at in columns}
        else:
            if_kept = Model(self.stored(rows, with_errors))
            limits = {at: if_kept.marginal(names[at]).interval() for at in columns}
        return [
            SetAside(row=rows.row_numbers[row], column=names[at], value=rows.low[row, at], limits_if_kept=limits[at])
            for row, at in np.argwhere(errors)
        ]

    def _adapted(self, problem: Problem, y: Floats | None) -> Adaptation:
        options = self.options
        if options.chosen_method == "paper":
            return adapt_as_published(problem, y, options.bandwidth, options.lambda_, options.nu)
        if y is not None:
            return adapt_to_pairs(problem, y)
        return with_masses(problem, self.centers, adapt_to_rows)

    def _odd_values(self, main: UsedCenter, problem: Problem, rows: Observations) -> list[Notice]:
        """A lone one is judged as a gross error. Several make a mass, which may be real."""
        used = [main.center.columns[at] for at in main.positions]
        notices = [own for own in main.center.odd_values if own.code == "shared_code" and own.column in used]
        for name, values in zip(self.names, problem.x.T, strict=True) if rows.y is None else ():
            for code in codes_apart(values).tolist():
                if 1 < len(numbers := rows.row_numbers[is_exact(rows)][values == code]) < len(values):
                    notices.append(Notice.of("may_be_codes", column=name, rows=numbers, code_value=code))
        return notices

    def _report(self, adaptation: Adaptation, problem: Problem, rows: Observations) -> Report:
        """It compares the target with the center that it leans on most."""
        options, share, gain = self.options, adaptation.source_share, diagnosis.gain(adaptation.gains)
        main = self.centers[leaned_on := int(adaptation.center_weights.argmax())]
        source = Density((main.part,), problem.box)
        moved = options.align and options.chosen_method == "auto"
        has_all_values = rows.y is None and not len(problem.censored)
        differences, notices, lacking = [], [], []
        for at, name in enumerate(self.names):
            lent, fitted, cells = source.marginal([at]), adaptation.density.marginal([at]), problem.x[:, [at]]
            if fitted.masses[0] and fitted.smooth:  # only the other values have a median and a spread to compare
                rest = without_masses(problem, self.centers, at)
                lent, fitted, cells = Density((rest.sources[leaned_on][0],), rest.box), fitted.smooth[0], rest.x
            differences += diagnosis.differences(lent, fitted, [name])
            notices += diagnosis.mismatches(lent, cells if has_all_values and len(cells) else fitted, [name])
            if has_all_values and lacks_a_tail(lent.ppf(TAIL_SHARES)[None], cells[:, 0], np.zeros(len(cells), np.intp)):
                lacking.append(name)
        healthy = {name: main.center.healthy_part(at) for name, at in zip(self.names, main.positions, strict=True)}
        notices += notices_of(healthy, [] if notices else lacking)
        notices += self._odd_values(main, problem, rows)
        return Report(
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
            verdict=diagnosis.verdict(adaptation, gain, mu_is_given=options.mu is not None),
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
    used = zip(problem.sources, report.sources, strict=True)
    centers = [Density((part,), problem.box) for (part, _), source in used if source.share > _RELIED_ON]
    # A center that lies elsewhere lends its shape, and not its span.
    return covered_by([problem.x, *([] if diagnosis.lies_elsewhere(report.notices) else centers)])


def _limits_of(values: Floats) -> Limits:
    """The values' own quantiles."""
    levels = np.vstack([REFERENCE_LIMITS, Posterior.of_sample(len(values), 1).range_of(REFERENCE_LIMITS, 0.9)])
    lower, upper = (End.of(estimate, low, high, (None, None)) for estimate, low, high in np.quantile(values, levels).T)
    return Limits(lower=lower, upper=upper)
