"""Answers as lines for people to read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import singledispatch
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from denshare.data.columns import bare_key
from denshare.data.groups import group_in_words
from denshare.formats.answers import (
    NOT_JUDGED,
    Answer,
    CentralInterval,
    Densities,
    DriftAnswer,
    Flag,
    Insides,
    IntervalTable,
    Pointwise,
    Quantiles,
    Scores,
    Shares,
)
from denshare.formats.center import Center
from denshare.formats.panel import Panel
from denshare.formats.reading import Reading
from denshare.formats.records import BudgetAnswer, BudgetSummary, FitAnswer, Listed, ModelAnswer, Quote
from denshare.formats.release import HealthyPart
from denshare.notices import Notice, Vocabulary
from denshare.present import intervals
from denshare.present.digits import counted, estimated_percent, percent, rounded, table
from denshare.target.asking import Question
from denshare.target.questions import Inside
from denshare.target.shown import interval_in_words

if TYPE_CHECKING:
    from denshare.source.plan import Plan

_MOST_LISTED = 20
_PLACES = {"L": "below", "": "inside", "H": "above", "?": "not judged", None: "missing"}


def fit(answer: FitAnswer, ledger: str, vocabulary: Vocabulary) -> Iterator[str]:
    privacy, columns = answer.privacy, ", ".join(answer.columns)
    size = counted(answer.terms, "term" if answer.withheld is None else "cell")
    withheld = f", with {answer.withheld:,} more withheld" if answer.withheld else ""
    yield f"Center {answer.name}, version {answer.version}: {columns}, in {size}{withheld}."
    yield from healthy_parts(answer.columns, answer.routine)
    if privacy.epsilon is None:
        yield f"It is a published curve, with NO privacy guarantee. It is recorded in the ledger at {ledger}"
    else:
        yield f"It protects each {privacy.unit} at epsilon {privacy.epsilon:g}, charged to the ledger at {ledger}"
    yield _left(answer.budget)
    yield from warnings(answer.notices, vocabulary)


def plan(of: "Plan", cost: Quote) -> Iterator[str]:
    yield "Nothing was spent. These counts are exact, so keep them as private as the rows."
    yield f"It would publish {with_units(of.columns, of.units)}."
    if of.epsilon:
        spending = f"from {cost.spent_epsilon:.3g} to {cost.spent_epsilon_after:.3g} of {cost.limit_epsilon:g}"
        verdict = "" if cost.releases_left else ", which is past the limit"
        yield f"It would protect each {of.unit} at epsilon {of.epsilon:g}."
        yield f"That takes the dataset's spending {spending}{verdict}."
    if of.least_rows:
        yield f"A cell needs about {of.least_rows:,} rows."
    rows = [
        (group_in_words(own.group), f"{own.rows:,}", "all" if own.thin == of.columns else ", ".join(own.thin))
        for own in of.groups
    ]
    yield from ["", *table([("GROUP", "ROWS", "TOO THIN" * bool(of.least_rows)), *rows])]


def center(of: Center | Panel) -> Iterator[str]:
    privacy, columns = of.privacy, list(map(of.column, range(len(of.columns))))
    yield f"{type(of).__name__} {of.name}, version {of.version}, made on {of.created_at:%Y-%m-%d}, has the id {of.id}."
    yield f"It is of {with_units(of.columns, [column.unit for column in columns])}."
    yield from (
        f"{label}: {text}"
        for label, text in (("Issuer", of.metadata.issuer), ("Population", of.metadata.population))
        if text
    )
    yield from healthy_parts(of.columns, of.metadata.routine)
    if privacy.epsilon is None:
        yield "It is a published curve, with no privacy guarantee."
    else:
        rows = privacy.noisy_rows or 0
        yield f"It comes from about {rows:,} rows, and protects each {privacy.unit} at epsilon {privacy.epsilon:g}."


def healthy_parts(columns: Sequence[str], parts: Sequence[HealthyPart | None] | None) -> Iterator[str]:
    found = {name: part for name, part in zip(columns, parts or (), strict=False) if part}
    if shares := [f"{part.share:.0%} of {name}" for name, part in found.items() if part.distinct]:
        yield f"It describes the healthy part of routine results: about {', '.join(shares)}."
    if unclear := [name for name, part in found.items() if not part.distinct]:
        yield f"No healthy part could be told from the ill in {', '.join(unclear)}, so those limits are a rough guess."


def with_units(names: Sequence[str], units: Sequence[str | None]) -> str:
    return ", ".join(
        f"{name} ({unit})" if unit and unit not in name else name for name, unit in zip(names, units, strict=True)
    )


def _headings(answer: Answer) -> list[str]:
    return [with_units([name], [unit]) for name, unit in zip_longest(answer.columns, answer.units)]


def warnings(notices: Sequence[Notice], vocabulary: Vocabulary) -> list[str]:
    return [f"Warning: {notice.worded(vocabulary)}." for notice in notices]


def reading(of: Reading, vocabulary: Vocabulary) -> Iterator[str]:
    where = f"under the header in row {of.header_row}" if of.header_row else "with no row for a header"
    span = f", from row {of.first_row:,} to {of.last_row:,}, {where}" if of.first_row and of.last_row else ""
    yield f"Read {counted(of.rows_used, 'row')}{span}."
    for column in of.columns:
        is_renamed = column.heading and bare_key(column.heading) != bare_key(column.name)
        told = [f"from {column.heading!r}"] * bool(is_renamed) + [f"in {column.unit}"] * bool(column.unit)
        values = [
            f"{value:.7g}" if isinstance(value, float) else value or "none" for value in column.first_values or ()
        ]
        if told or values:
            first = ", ".join(values + ["..."] * (0 < len(values) < of.rows_used))
            yield f"  {', '.join([column.name, *told])}{': ' * bool(first)}{first}"
    yield from (f"  {notice.worded(vocabulary)}" for notice in of.notices)


def budget(answer: BudgetAnswer, ledger: str) -> Iterator[str]:
    yield f"The ledger is at {ledger}"
    yield _left(answer)
    yield from ["Each of its fits is a draft, until another key releases it."] * answer.approval
    rows = [
        (
            f"{release.created_at:%Y-%m-%d %H:%M}",
            release.name,
            str(release.version or "none made"),
            f"{release.epsilon:g}" if release.protected else "unprotected",
        )
        for release in answer.releases
    ]
    if rows:
        yield from ["", *table([("WHEN (UTC)", "CENTER", "VERSION", "EPSILON"), *rows])]


def listing(entries: Sequence[Listed], kind: str, place: str) -> list[str]:
    rows = [
        (entry.name, str(entry.version), f"{entry.created_at:%Y-%m-%d %H:%M}", ", ".join(entry.columns))
        for entry in entries
    ]
    return table([("NAME", "VERSION", "WHEN (UTC)", "COLUMNS"), *rows]) if rows else [f"There is no {kind} at {place}"]


def model(answer: ModelAnswer, place: str, vocabulary: Vocabulary) -> Iterator[str]:
    yield f"Model {answer.name}, version {answer.version}, from {answer.rows:,} {answer.input}, is stored at {place}"
    yield f"{answer.headline}. {answer.explanation}"
    if answer.outside_share is not None:
        yield f"{answer.outside_share:.0%} of your rows lie outside the boundary that holds 95% of the source."
    yield from warnings(answer.notices, vocabulary)
    for name, limits in {cell.column: cell.limits_if_kept for cell in answer.set_aside}.items():
        ends = interval_in_words(limits, answer.resolution[answer.columns.index(name)])
        where = " in that group" * bool(answer.by)
        yield f"With {vocabulary.term('keep_all')}, the 95% interval of {name}{where} would be {ends}."
    if len(answer.sources) > 1:
        yield f"Shares of the centers, in order: {', '.join(f'{source.share:.0%}' for source in answer.sources)}."
    headings, *rows = differences(answer, "Column")
    yield from ["", *table([list(map(str.upper, headings)), *rows])]


def differences(answer: ModelAnswer, word_for_column: str) -> list[list[str]]:
    """Headings, and a row for each column."""
    rows = [[word_for_column, "Source's median", "Your median", "Source's spread", "Your spread"]]
    for of in answer.differences:
        figures = of.source_median, of.target_median, of.source_spread, of.target_spread
        rows.append([of.column, *rounded(figures, scale=min(of.source_spread, of.target_spread))])
    return rows


@singledispatch
def of_answer(answer: Answer) -> Iterable[str]:
    """A question that has no wording of its own is shown field by field."""
    return table([(field, str(value)) for field, value in answer if field not in Answer.model_fields])


of_answer.register(CentralInterval, intervals.in_words)
of_answer.register(IntervalTable, intervals.as_lines)


@of_answer.register
def _quantiles(answer: Quantiles) -> list[str]:
    values = ["unbounded" if value is None else f"{value:.6g}" for value in answer.quantile]
    return table([("SHARE BELOW", *_headings(answer)), *zip(map(percent, answer.p), values, strict=True)])


@of_answer.register
def _densities(answer: Densities) -> Iterator[str]:
    rows = [(*point, f"{value:.4g}") for point, value in zip(_points(answer), answer.density, strict=True)]
    yield from table([(*_headings(answer), "DENSITY"), *rows])


@of_answer.register
def _shares(answer: Shares) -> Iterator[str]:
    pairs = zip(_points(answer), answer.recorded or answer.cdf, strict=True)
    rows = [(*point, estimated_percent(below), estimated_percent(1 - below)) for point, below in pairs]
    yield from table([(*_headings(answer), "AT OR BELOW", "ABOVE"), *rows])


@of_answer.register
def _scores(answer: Scores) -> Iterator[str]:
    yield from table(_scored(answer, range(len(answer.p_value))))


def of_rows(answer: Answer, question: Question, level: float, *, are_saved: bool, is_by_group: bool) -> Iterable[str]:
    """For a table's rows, of which only those that stand out are listed, if any can."""
    if isinstance(answer, Scores) and is_by_group:
        return _flagged(answer)
    if isinstance(answer, Scores):
        return _unusual(answer, level)
    if isinstance(answer, Insides) and isinstance(question, Inside):
        return _outside(answer, question.outliers)
    return [] if are_saved else of_answer(answer)


def _flagged(answer: Scores) -> Iterator[str]:
    """For a panel: each result that is outside its own group's interval."""
    found, counts = flagged_cells(answer), flag_counts(answer)
    judged = counted(counts["L"] + counts[""] + counts["H"], "result")
    yield f"Outside their group's 95% interval: {counts['L'] + counts['H']:,} of {judged}."
    yield from [*not_judged(answer), *limits_used(answer)]
    names, numbers, cells = _headings(answer), answer.row_numbers or [], cast(list[list[Any]], answer.x)
    rows = [
        (str(numbers[row]), names[at], *_coordinates(cells[row][at]), flag) for row, at, flag in found[:_MOST_LISTED]
    ]
    if rows:
        yield from ["", *table([("ROW", "COLUMN", "RESULT", "FLAG"), *rows])]
    if len(found) > _MOST_LISTED:
        yield f"... and {len(found) - _MOST_LISTED:,} more. --output saves the flag of every result."


def flagged_cells(answer: Scores) -> list[tuple[int, int, Flag]]:
    """The row, column and flag of each result that is not inside. Those that were judged come first."""
    cells = (
        (row, at, flag) for at, flags in enumerate(answer.flags.values()) for row, flag in enumerate(flags) if flag
    )
    return sorted(cells, key=lambda cell: (cell[2] == NOT_JUDGED, cell))


def flag_counts(answer: Scores) -> Counter[Flag | None]:
    return Counter(chain.from_iterable(answer.flags.values()))


def limits_used(answer: Scores) -> list[str]:
    statuses = Counter(filter(None, chain.from_iterable(answer.status.values())))
    parts = [f"{status} for {counted(count, 'result')}" for status, count in statuses.most_common()]
    return [f"The limits' status is {', '.join(parts) if len(parts) > 1 else next(iter(statuses))}."] if parts else []


def not_judged(answer: Scores) -> list[str]:
    reasons = Counter(filter(None, chain.from_iterable(answer.not_judged.values())))
    return [f"Not judged (?), {counted(count, 'result')}: {reason}." for reason, count in reasons.most_common()]


def _unusual(answer: Scores, level: float) -> Iterator[str]:
    p_values, total = np.array(answer.p_value, dtype=float), len(answer.p_value)
    count, scored = int(np.sum(p_values < level)), int(np.sum(~np.isnan(p_values)))
    outside = sum("L" in own or "H" in own for own in zip(*answer.flags.values(), strict=True))
    which = " of some column" * (len(answer.columns) > 1)
    yield f"Outside the 95% interval{which}: {outside:,} of {counted(total, 'row')}."
    yield from [*not_judged(answer), *limits_used(answer)]
    yield f"Unusual at p < {level:g}: {count:,} of {counted(scored, 'row')}. Chance alone gives {level * scored:,.0f}."
    if listed := np.argsort(p_values, kind="stable")[: min(count, _MOST_LISTED)].tolist():
        labels = ["ROW", *(str((answer.row_numbers or [])[at]) for at in listed)]
        yield from ["", *table([(label, *row) for label, row in zip(labels, _scored(answer, listed), strict=True)])]
    if count > _MOST_LISTED:
        yield f"... and {count - _MOST_LISTED:,} more. --output saves the score of every row."


@of_answer.register
def _insides(answer: Insides) -> Iterator[str]:
    rows = [(*point, "yes" if inside else "no") for point, inside in zip(_points(answer), answer.inside, strict=True)]
    yield from table([(*_headings(answer), "INSIDE"), *rows])


def _outside(answer: Insides, outliers: float) -> Iterator[str]:
    found, total = np.flatnonzero(np.logical_not(answer.inside)), len(answer.inside)
    expected = outliers * total
    yield f"Outside the boundary: {len(found):,} of {counted(total, 'row')}. Chance alone gives {expected:,.0f}."
    if rows := [(str((answer.row_numbers or [])[at]), *_coordinates(answer.x[at])) for at in found[:_MOST_LISTED]]:
        yield from ["", *table([("ROW", *answer.columns), *rows])]
    if len(found) > _MOST_LISTED:
        yield f"... and {len(found) - _MOST_LISTED:,} more. --output saves the answer for every row."


def drift(answer: DriftAnswer) -> Iterator[str]:
    yield f"Model {answer.name}, version {answer.version}, has observed {counted(answer.observed_rows, 'row')}."
    if not answer.drifted:
        yield "No drift has been found."
        return
    where = ", ".join(answer.moved) or "how the columns go together"
    yield f"The population has drifted, in {where}. The alarm came at observed row {answer.alarm_row:,}."
    yield "Adapt again, to recent rows."


def _scored(answer: Scores, positions: Sequence[int]) -> list[tuple[str, ...]]:
    rows = [(*_headings(answer), "95% INTERVAL", "P-VALUE", "PERCENTILE" if answer.percentile else "MOST SURPRISING")]
    for at in positions:
        p_value = "" if (own := answer.p_value[at]) is None else f"{own:.2g}" if own >= 1e-4 else "<0.0001"
        where = f"{answer.percentile[at]:.1f}" if answer.percentile else answer.top_column[at]
        places = {name: _PLACES[flags[at]] for name, flags in answer.flags.items() if flags[at] != ""}
        place = ", ".join(places.values() if answer.percentile else map(" ".join, places.items())) or "inside"
        rows.append((*_coordinates(answer.x[at]), place, p_value, where))
    return rows


def _left(budget: BudgetSummary) -> str:
    return (
        f"Dataset {budget.dataset} has spent epsilon {budget.spent_epsilon:.3g} of {budget.limit_epsilon:g}, "
        f"which leaves {counted(budget.releases_left, 'more fit')} at epsilon 1."
    )


def _points(answer: Pointwise) -> list[list[str]]:
    return [_coordinates(point) for point in answer.x]


def _coordinates(point: float | list[Any]) -> list[str]:
    return [
        value if isinstance(value, str) else f"{value:.12g}"
        for value in (point if isinstance(point, list) else [point])
    ]
