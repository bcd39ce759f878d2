"""What was asked for and is not released, and why: before a fit from its census, and after it from its panel too."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import Column
from denshare.data.groups import Groups, group_in_words
from denshare.formats.panel import Panel
from denshare.notices import Notice
from denshare.source.census import Census

Cells = NDArray[np.bool_]
"""For each group and column."""

# Shares of results past one bound. With 2.5% there, a reference limit is the bound itself.
_WORTH_A_WARNING, _CUTS_A_COLUMN, _CUTS_A_CELL = 0.005, 0.02, 0.05
_ROWS_TO_JUDGE = 100


def is_constant(census: Census, columns: Sequence[Column]) -> Cells:
    return np.asarray(census.high - census.low <= np.array([column.step or 0 for column in columns]))


def withheld_in(panel: Panel, columns: Sequence[Column]) -> Cells:
    """A column that the panel does not list is withheld throughout."""
    listed = {name: [cell.withheld for cell in cells] for name, cells in zip(panel.columns, panel.cells, strict=True)}
    return np.array([listed.get(column.name, [True] * len(panel.groups)) for column in columns]).T


def reasons_for(
    withheld: Cells, is_thin: Cells, census: Census, columns: Sequence[Column], groups: Groups, tense: str
) -> list[Notice]:
    """Columns share a notice if they lack the same groups for the same reason."""
    reasons = {
        "withheld_for_no_results": census.results == 0,
        "withheld_for_few_results": is_thin,
        "withheld_as_constant": is_constant(census, columns),
        "withheld_for_bounds": 2 * (census.below + census.above) > census.results,
    }
    codes = np.select(list(reasons.values()), list(reasons), "withheld_for_no_curve")
    names: dict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)
    for column, is_withheld, own in zip(columns, withheld.T, codes.T, strict=True):
        for code in dict.fromkeys(own[is_withheld].tolist()):
            names[code, tuple(np.flatnonzero(is_withheld & (own == code)).tolist())].append(column.name)
    notices = []
    for (code, numbers), alike in names.items():
        labels = [group_in_words(groups.listed[number]) for number in numbers]
        where = "" if len(numbers) == len(groups) else f" for {'; '.join(labels)}"
        notices.append(Notice.of(code, columns=alike, groups=labels, where=where, tense=tense))
    return notices


def cut_by_bounds(census: Census, columns: Sequence[Column]) -> list[Notice]:
    """A result outside the bounds is moved to the nearest one, so many of them make that bound a limit."""
    past = np.maximum(census.below, census.above)
    in_a_cell = np.where(census.results >= _ROWS_TO_JUDGE, past / census.results.clip(1), 0).max(axis=0)
    below, above, results = (counts.sum(axis=0) for counts in (census.below, census.above, census.results))
    share = np.maximum(below, above) / results.clip(1)
    is_cut = (share >= _CUTS_A_COLUMN) | (in_a_cell >= _CUTS_A_CELL)
    return [
        Notice.of(
            "bounds_cut_limits" if is_cut[at] else "bounds_cut_tails",
            column=columns[at].name,
            share=float((below[at] + above[at]) / results[at]),
        )
        for at in np.flatnonzero(is_cut | (share >= _WORTH_A_WARNING)).tolist()
    ]
