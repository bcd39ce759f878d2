"""A table back into a file, with a question's answers beside its rows."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.data.observations import Observations
from denshare.formats.answers import NOT_JUDGED, Pointwise, Scores
from denshare.formats.options import Data
from denshare.notices import Notice
from denshare.tables.cells import Mask
from denshare.tables.picking import as_texts
from denshare.tables.table import Kind, Table
from denshare.tables.writing import with_columns

Added = dict[str, NDArray[np.object_]]


def with_answers(table: Table, data: Data, rows: Observations, answer: Pointwise, kind: Kind | None) -> bytes:
    """`rows` were read from `table` as `data` says. No result is left with the empty flag of one that is inside."""
    if not isinstance(answer, Scores):
        return with_columns(table, rows.has_row, answer.per_point(), kind)
    added = _of_long(table, data, rows, answer) if data.long else _of_wide(table, data, rows, answer)
    return with_columns(
        table, np.ones(len(table), dtype=bool), {name: own.tolist() for name, own in added.items()}, kind
    )


def _of_wide(table: Table, data: Data, rows: Observations, scores: Scores) -> Added:
    assert rows.origin is not None
    added = {name: _placed(values, rows.has_row, len(table)) for name, values in scores.per_point().items()}
    added["top_column"][added["top_column"] == ""] = None
    for name, heading in zip(scores.columns, rows.origin.headings, strict=True) if not rows.has_row.all() else ():
        is_unread = ~rows.has_row & _has_result(table, heading, data)
        added[f"{name}_flag"][is_unread] = NOT_JUDGED
        added["not_judged"][is_unread] = str(Notice.of("unjudged_left_out"))
    return added


def _of_long(table: Table, data: Data, rows: Observations, scores: Scores) -> Added:
    """A record's figures stand beside the result that is the most to blame for them."""
    assert data.long is not None
    assert rows.cell_numbers is not None
    places = table.row_numbers.searchsorted(rows.cell_numbers)
    tops = np.array([scores.columns.index(name) if name else 0 for name in scores.top_column])
    is_scored = np.array([p_value is not None for p_value in scores.p_value])
    top_places = places[np.arange(len(rows)), tops][is_scored]
    added = {
        name: _placed(np.array(values, dtype=object)[is_scored], top_places, len(table))
        for name, values in scores.figures().items()
    }
    has_result = _has_result(table, data.long.value, data)
    flags = _placed(NOT_JUDGED, has_result, len(table))
    reasons = _placed(str(Notice.of("unjudged_other_test")), has_result, len(table))
    status = np.full(len(table), None)
    for at, name in enumerate(scores.columns):
        is_there = rows.cell_numbers[:, at] > 0
        flags[places[is_there, at]] = np.array(scores.flags[name], dtype=object)[is_there]
        reasons[places[is_there, at]] = np.array(scores.reasons_of(name), dtype=object)[is_there]
        status[places[is_there, at]] = np.array(scores.status[name], dtype=object)[is_there]
    return added | {"flag": flags, "not_judged": reasons, "limits_status": status}


def _placed(values: Any, places: NDArray[Any], count: int) -> NDArray[np.object_]:
    column = np.full(count, None)
    column[places] = values
    return column


def _has_result(table: Table, heading: str, data: Data) -> Mask:
    text, missing = table.column(heading).present(), [own.lower() for own in as_texts(data.missing)]
    is_declared = pc.is_in(pc.utf8_lower(text), pa.array(missing, pa.string()))
    return np.asarray(pc.and_not(text.is_valid(), is_declared), dtype=bool)
