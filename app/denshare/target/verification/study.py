"""One round of a verification, from the new rows to its record."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from denshare.data.groups import Groups, group_in_words
from denshare.data.observations import Observations
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.model import Sample
from denshare.formats.verification import CellResult, ColumnFit, Verification, VerifyInput
from denshare.intake import converted, observed, told_of
from denshare.notices import Notice, about_rows
from denshare.target.reuse import is_reused, remembered
from denshare.target.scale import check_scale
from denshare.target.subjects import Subject
from denshare.target.verification import rule
from denshare.target.verification.cells import Cell, cells_of, given_cells
from denshare.target.verification.fit import fit_of

# The sentences for a verdict: of one cell, and of a count of them.
_OF_CELLS = {
    "accepted": ("cell_accepted", "cells_accepted"),
    "repeat": ("cell_repeat", "cells_repeat"),
    "rejected": ("cell_rejected", "cells_rejected"),
    "too_few_rows": ("needs_more_results", "cells_too_few_rows"),
}
_OF_COLUMNS = {
    "fits": "column_fits",
    "too_wide": "column_too_wide",
    "too_narrow": "column_too_narrow",
    "too_low": "column_too_low",
    "too_high": "column_too_high",
    "too_few_rows": "needs_more_results",
}


def verified(
    model: Subject, adapted_to: Sample | None, data: VerifyInput, earlier: Sequence[Verification]
) -> Verification:
    """`earlier` are the same model's, the oldest first. They tell which cells are in their second round."""
    # Each column is tested alone, so a row may lack some of them, as a panel's may.
    read = observed(data, [column.name for column in model.described], groups_of_model := model.groups or Groups(()))
    data.check_count(len(read), field="x")
    rows = converted(read, model.described, data.convert)
    check_scale(model, read, data.convert, are_healthy=True)
    cells, notices = _cells(model, rows, data)
    is_new = ~is_reused(rows, adapted_to.rows if adapted_to and not data.limits else None)
    notices += about_rows("rows_were_adapted_to", rows.row_numbers[~is_new])
    new_rows = [np.flatnonzero(is_new & (rows.groups == group)) for group in range(len(groups_of_model))]
    first_rounds, repeats = _awaiting_a_second(earlier), {}
    results, scores = [], defaultdict[str, list[Floats]](list)
    for cell in cells:
        first = first_rounds.get((cell.column.name, group_in_words(cell.group), *cell.limits))
        if first is not None and first not in repeats:
            repeats[first] = is_reused(rows, earlier[first].used) & is_new
            notices += about_rows("rows_of_first_round", rows.row_numbers[repeats[first]])
        among = np.concatenate([new_rows[group] for group in cell.members])
        low, high, groups = cell.results_in(rows, among if first is None else among[~repeats[first][among]])
        results.append(_result(cell, low, high, 1 if first is None else 2))
        if (own := cell.scores(model, low, high, groups)) is not None:
            scores[cell.column.name].append(own)
    fits = [_fit(column, np.vstack(own)) for column, own in scores.items()]
    is_due = any(result.verdict == "repeat" for result in results)
    verification = Verification(
        name="default",
        version=1,
        created_at=datetime.now(UTC).replace(microsecond=0),
        headline=headline(results, fits),
        results=results,
        fits=fits,
        notices=notices,
        left_out=rows.left_out,
        used=remembered(rows, rows.names or []) if is_due else None,
    )
    return told_of(verification, rows)


def headline(results: Sequence[CellResult], fits: Sequence[ColumnFit]) -> str:
    counts = Counter[str](result.verdict for result in results)
    parts = [str(Notice.of(code, count=counts[verdict])) for verdict, (_, code) in _OF_CELLS.items() if counts[verdict]]
    misfits = [fit.column for fit in fits if fit.verdict not in ("fits", "too_few_rows")]
    sentences = [Notice.of("cells_in_all", count=len(results), parts=parts)]
    return " ".join(map(str, sentences + [Notice.of("columns_misfit", columns=misfits)] * bool(misfits)))


def _cells(model: Subject, rows: Observations, data: VerifyInput) -> tuple[list[Cell], list[Notice]]:
    sent = [column for column, low in zip(rows.columns or (), rows.low.T, strict=True) if not np.isnan(low).all()]
    asked = list(given_cells(model, data.limits) if data.limits else cells_of(model, sent))
    if not (cells := [cell for cell in asked if cell.column in sent]):
        raise InvalidInput("nothing_to_verify", field="x")
    lacking = list(dict.fromkeys(cell.column.name for cell in asked if cell.column not in sent))
    return cells, [Notice.of("limits_without_results", columns=lacking)] * bool(lacking)


def _awaiting_a_second(earlier: Sequence[Verification]) -> dict[tuple[object, ...], int]:
    """For each cell whose last verdict was `repeat`, the verification that gave it."""
    last = {
        result.subject: (at, result.verdict)
        for at, verification in enumerate(earlier)
        for result in verification.results
        if result.verdict != "too_few_rows"
    }
    return {subject: at for subject, (at, verdict) in last.items() if verdict == "repeat"}


def _result(cell: Cell, low: Floats, high: Floats, round: Literal[1, 2]) -> CellResult:
    (below, above), (lower, upper) = cell.outside(low, high), cell.limits
    verdict = rule.verdict(len(low), below + above, round == 2)
    return CellResult(
        column=cell.column.name,
        unit=cell.column.unit,
        group=cell.group,
        label=group_in_words(cell.group),
        lower=lower,
        upper=upper,
        interval=cell.interval,
        of_model=cell.of_model,
        round=round,
        rows=len(low),
        outside=below + above,
        below=below,
        allowed=rule.allowed(len(low)),
        verdict=verdict,
        outcome=str(Notice.of(_OF_CELLS[verdict][0], least=rule.LEAST_ROWS)),
    )


def _fit(column: str, scores: Floats) -> ColumnFit:
    fit = fit_of(scores)
    outcome = str(Notice.of(_OF_COLUMNS[fit.verdict], least=rule.LEAST_ROWS))
    return ColumnFit(column=column, rows=len(scores), **fit._asdict(), outcome=outcome)
