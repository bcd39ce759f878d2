"""A file's flags as the page lists them: whose result each is, and the interval that it was held against."""

from functools import cache

from pydantic import Field

from denshare.data.observations import Observations
from denshare.formats.answers import Scores
from denshare.formats.limits import CellLimits
from denshare.formats.reading import FromRows
from denshare.present.digits import counted, estimated_percent
from denshare.present.lines import flag_counts, flagged_cells, limits_used, not_judged, with_units
from denshare.present.results import MOST_SHOWN, cell_text, levels_of, readable
from denshare.tables import Table
from denshare.target.shown import interval_in_words
from denshare.target.subjects import Given, Subject

_PLACES = {"L": "Below", "": "Inside", "H": "Above", "?": "Not judged"}


class Flagged(FromRows):
    headline: str
    shown: list[list[str]] = Field(description="Headings, and then the first results that are outside or not judged.")


def headline_of(scores: Scores) -> str:
    found, counts = flagged_cells(scores), flag_counts(scores)
    outside, judged = counts["L"] + counts["H"], counts["L"] + counts[""] + counts["H"]
    if judged == counts.total() == 1 and (p_value := scores.p_value[0]) is not None:
        rarer = f"Rarer values make up {estimated_percent(p_value)} of the population."
        sentences = [f"{_PLACES[found[0][2] if found else '']} the 95% interval.", rarer]
    else:
        sentences = [
            f"Outside their 95% interval: {outside:,} of {counted(judged, 'result')}.",
            f"Among healthy people, chance alone gives about {0.05 * judged:,.0f}.",
            *not_judged(scores),
            *[f"The first {MOST_SHOWN} are listed."] * (len(found) > MOST_SHOWN),
        ]
    return " ".join([*sentences, *limits_used(scores)])


def listed(
    scores: Scores, subject: Subject, rows: Observations, given: Given, ids: tuple[Table, str] | None
) -> list[list[str]]:
    """`rows` are those that were scored. Any that has no group has the `given`. `ids` are a table and its heading."""
    groups = subject.groups

    @cache
    def line_for(column: str, *levels: tuple[str, float | str]) -> CellLimits | None:
        return next(iter(subject.intervals(0.95, 0.9, None, [column], dict(levels))), None)

    shown = []
    for row, at, flag in flagged_cells(scores)[:MOST_SHOWN]:
        number = int(rows.row_numbers[row] if rows.cell_numbers is None else rows.cell_numbers[row, at])
        levels, point = _given(subject, rows, row, given), scores.x[row]
        line = None if levels is None else line_for(scores.columns[at], *levels.items())
        cells = [str(number)]
        if ids:
            table, heading = ids
            cells.append(table.column(heading).present()[int(table.row_numbers.searchsorted(number))].as_py() or "")
        if groups and groups.axes:
            cells.append(readable(line.group) if line else "")
        test = with_units([scores.columns[at]], [scores.units[at]])
        result = cell_text(point[at] if isinstance(point, list) else point)
        interval = interval_in_words(line, line.resolution) if line else ""
        shown.append([*cells, test, result, interval, _PLACES[flag]])
    whose = [*([ids[0].spelling(ids[1])] if ids else []), *["Group"] * bool(groups and groups.axes)]
    return [["Row", *whose, "Test", "Result", "Interval", "Flag"], *shown]


def _given(subject: Subject, rows: Observations, row: int, given: Given) -> Given | None:
    if rows.groups is None or not subject.groups:
        return given
    if (levels := levels_of(rows, subject.groups, row)) is None:
        return None
    return {name: level[0] if isinstance(level, tuple) else level for name, level in levels.items()}
