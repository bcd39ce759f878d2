"""Adapts a panel: each column's bias first, then its shape, and then the report."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from denshare.data.observations import Observations
from denshare.density import Floats, Indices, Warp
from denshare.density.centiles import LIMITS, MOVE_COVARIANCE, Centiles
from denshare.errors import InvalidInput
from denshare.formats.limits import Limits
from denshare.formats.model import StoredPanelModel
from denshare.formats.options import TargetInput
from denshare.formats.panel import Panel
from denshare.formats.records import CenterSummary
from denshare.formats.release import Asinh, Privacy
from denshare.formats.report import Difference, Report, SetAside, SourceShare
from denshare.notices import Notice, about_rows
from denshare.target import diagnosis
from denshare.target.censoring import censored_ends, detection_limits, is_exact
from denshare.target.illness import TAIL_SHARES, lacks_a_tail, notices_of
from denshare.target.matching import check_inside, columns_of
from denshare.target.panel.bias import Evidence, adjusted
from denshare.target.panel.cells import Results
from denshare.target.panel.column import ColumnLaws
from denshare.target.panel.errors import are_codes, gross_errors
from denshare.target.panel.luck import correlations
from denshare.target.panel.model import PanelModel
from denshare.target.panel.piles import with_piles_inside
from denshare.target.panel.shape import reshaped
from denshare.target.posterior import REFERENCE_LIMITS
from denshare.target.problem import mu_for
from denshare.target.reuse import sample_of

_OTHER_UNITS = 1.8


@dataclass(frozen=True, eq=False)
class _Measured:
    """A column of the center, in the target's units, with the target's rows that have a result for one of its laws."""

    source: ColumnLaws
    rows: Observations
    places: Indices
    evidence: Evidence
    is_routine: bool

    @property
    def lacks_a_tail(self) -> bool:
        exact = is_exact(self.rows)
        return lacks_a_tail(self.source.values_at(ndtri(TAIL_SHARES)), self.rows.low[exact, 0], self.places[exact])


def adapt_panel(panel: Panel, rows: Observations, options: TargetInput) -> PanelModel:
    unused = {"y": rows.y is not None, "mu": options.mu is not None, "align": not options.align}
    for field, is_given in (unused | {"method": options.chosen_method == "paper"}).items():
        if is_given:
            raise InvalidInput("not_for_panels", field=field)
    positions, factors, columns = columns_of(panel, rows, options)
    check_inside(rows, columns)
    measured, used, coded, notices = [], [], [], []
    for at in np.argsort(positions):
        cells = replace(rows, low=rows.low[:, [at]], high=rows.high[:, [at]], columns=[columns[at]])
        lent, name = ColumnLaws.of(panel, positions[at]), columns[at].name
        places = np.array([lent.places.get(group, -1) for group in range(len(panel.groups))])[rows.groups]
        has_value = ~np.isnan(cells.low[:, 0])
        notices += about_rows("results_of_withheld", cells.row_numbers[has_value & (places < 0)], column=name)
        is_code = are_codes(cells, lent, factors[at]) & (places >= 0) & (not options.keep_all)
        coded += [(name, cells.take(is_code), places[is_code])] * bool(is_code.any())
        if (is_used := has_value & (places >= 0) & ~is_code).any():
            source = _converted(lent, cells.take(~is_code), factors[at])
            is_routine = panel.healthy_part(positions[at]) is not None
            measured.append(_measured(source, cells.take(is_used), places[is_used], is_routine))
            used.append(np.flatnonzero(is_used))
    if not measured:
        raise InvalidInput("no_result_for_panel", field="x")
    given = [position for at, position in enumerate(positions) if not np.isnan(rows.low[:, at]).all()]
    if lacking := [name for position, name in enumerate(panel.columns) if position not in given]:
        notices.append(Notice.of("columns_not_measured", columns=lacking))

    healthy = {column.name: panel.healthy_part(at) for column, at in zip(columns, positions, strict=True)}
    notices += notices_of(healthy, [own.source.column.name for own in measured if own.lacks_a_tail])

    laws, set_aside, of_errors = _adjusted(measured, used, len(rows), options.keep_all)
    notices += of_errors
    if coded:
        with_all = adapt_panel(panel, rows, options.replaced(keep_all=True))
        for name, cells, places in coded:
            notices.append(Notice.of("set_aside", column=name, rows=cells.row_numbers))
            set_aside += _set_aside(cells, places, with_all.laws[with_all.columns.index(name)])
    report = _report(panel, measured, laws, len(rows), notices).replaced(set_aside=set_aside)
    adapted = Panel.made(
        [own.column for own in laws],
        None,
        {},
        by=panel.by,
        transforms=[Asinh.of(own.warp) for own in laws],
        cells=[own.cells(len(panel.groups)) for own in laws],
        privacy=Privacy(mechanism="none"),
    )
    return PanelModel(
        StoredPanelModel(
            report=report,
            panel=adapted,
            detection_limits=[own.detection_limits for own in laws],
            sample=sample_of(rows, [column.name for column in columns], len(panel.groups)),
            center=CenterSummary.model_validate(panel),
        )
    )


def _adjusted(
    measured: list[_Measured], used: list[Indices], rows: int, keep_all: bool
) -> tuple[list[ColumnLaws], list[SetAside], list[Notice]]:
    """`used` are each column's places among all `rows`."""
    evidence = [own.evidence for own in measured]
    correlation = correlations([own.offsets for own in evidence], used, rows)
    laws, set_aside, notices = [], [], []
    for own, (knots, variances) in zip(measured, adjusted(evidence, correlation), strict=True):
        start = Centiles.rising(knots)
        errors = gross_errors(start, own.evidence.results)
        is_error = errors[own.evidence.results.places]
        laws.append(_shaped(own, start, variances, errors & (not keep_all)))
        if is_error.any():
            code = "far_rows" if keep_all else "set_aside"
            notices.append(Notice.of(code, column=own.source.column.name, rows=own.rows.row_numbers[is_error]))
        if is_error.any() and not keep_all:
            if_kept = _shaped(own, start, variances, np.zeros_like(errors))
            set_aside += _set_aside(own.rows.take(is_error), own.places[is_error], if_kept)
    return laws, set_aside, notices


def _converted(laws: ColumnLaws, rows: Observations, factor: float) -> ColumnLaws:
    """Into the target's units. Negative values at the target take away the warp, and with it the floor at zero."""
    assert rows.columns is not None
    warp = Warp() if (rows.high < 0).any() else laws.warp.moved(0, factor)
    knots = warp.forward(factor * laws.warp.inverse(laws.centiles.knots))
    return replace(
        laws, column=rows.columns[0], warp=warp, centiles=Centiles(knots), detection_limits=detection_limits(rows)
    )


def _measured(source: ColumnLaws, rows: Observations, places: Indices, is_routine: bool) -> _Measured:
    values, step = rows.low[:, 0], source.column.step
    ends = values[:, None] + np.array([-0.5, 0.5]) * (step or 0)
    ends[~is_exact(rows)] = censored_ends(rows, step)
    # A value at a bound stands for all of the curve that lies past it.
    low = np.where(values <= source.box.low, -np.inf, ends[:, 0])
    high = np.where(values >= source.box.high, np.inf, ends[:, 1])
    results = Results.of(source.warp.forward(low), source.warp.forward(high), places, source.centiles.spreads)
    return _Measured(source, rows, places, Evidence(source.centiles, source.warp, results), is_routine)


def _shaped(own: _Measured, start: Centiles, variances: Floats, left_out: NDArray[np.bool_]) -> ColumnLaws:
    results = own.evidence.results
    weights = results.counts * ~left_out
    centiles, of_shape = reshaped(start, own.source.doubts, own.is_routine, results, weights)
    is_used, warp = is_exact(own.rows) & ~left_out[results.places], own.source.warp
    values = warp.forward(own.rows.low[is_used, 0])
    steps = (results.high - results.low)[results.places[is_used]]
    centiles = with_piles_inside(centiles, own.source.centiles, values, own.places[is_used], steps)
    slopes = np.maximum(centiles.slopes, centiles.spreads[:, None] / 2)  # a flat stretch would make any doubt vast
    rows = np.bincount(results.groups, weights, len(start)).astype(int).tolist()
    return replace(own.source, centiles=centiles, doubts=np.sqrt(of_shape + variances / slopes**2), rows=rows)


def _set_aside(rows: Observations, places: Indices, if_kept: ColumnLaws) -> list[SetAside]:
    lower, upper = (if_kept.ends(share, 0.9) for share in REFERENCE_LIMITS)
    cells = zip(rows.row_numbers, rows.low[:, 0], places, strict=True)
    return [
        SetAside(
            row=row, column=if_kept.column.name, value=value, limits_if_kept=Limits(lower=lower[at], upper=upper[at])
        )
        for row, value, at in cells
    ]


def _report(
    panel: Panel, measured: list[_Measured], laws: list[ColumnLaws], rows: int, notices: list[Notice]
) -> Report:
    differences = [_difference(own.source, adapted) for own, adapted in zip(measured, laws, strict=True)]
    for own, of in zip(laws, differences, strict=True):
        factor = of.target_median / of.source_median if own.warp.scale and of.source_median else 1
        if not 1 / _OTHER_UNITS < factor < _OTHER_UNITS and abs(of.target_median - of.source_median) > 2 * min(
            of.source_spread, of.target_spread
        ):
            notices.append(Notice.of("other_units", column=of.column, factor=factor))
    # What is left of the doubt that each group's own rows would leave about its limits.
    left = np.concatenate([own.doubts[:, LIMITS].mean(axis=1) ** 2 * own.rows for own in laws]) / MOVE_COVARIANCE[1, 1]
    share = 1 - min(float(left[left > 0].mean()), 1)
    return Report(
        columns=[own.column.name for own in laws],
        units=[own.column.unit for own in laws],
        by=panel.by,
        method="auto",
        input="rows",
        rows=rows,
        resolution=[own.column.step for own in laws],
        center_id=panel.id,
        center_privacy=panel.privacy,
        mu=mu_for(share),
        source_share=share,
        sources=[SourceShare(center_id=panel.id, name=panel.name, share=share)],
        alignment=[diagnosis.alignment(difference, moved=True) for difference in differences],
        differences=differences,
        outside_share=None,
        verdict="helps" if share > 0.1 else "no_gain",
        gain=None,
        narrowing=1 - (1 - share) ** 0.5,
        notices=notices,
        warnings=list(map(str, notices)),
    )


def _difference(source: ColumnLaws, target: ColumnLaws) -> Difference:
    """Averaged over the groups."""
    before, after = (laws.values_at(ndtri([0.25, 0.5, 0.75])).mean(axis=0) for laws in (source, target))
    spread, own = (max((high - low) / (2 * ndtri(0.75)), 1e-30) for low, _, high in (before, after))
    return Difference(
        column=source.column.name,
        source_median=before[1],
        target_median=after[1],
        source_spread=spread,
        target_spread=own,
    )
