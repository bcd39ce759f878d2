"""Where the records stand in a grid of cells: under a title and a header, and above totals and footnotes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high

import numpy as np
import pyarrow.compute as pc

from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.spelling import MISSING, TOTALS, is_name, is_number
from denshare.tables.table import Dialect, Kind, Table

HEAD_ROWS = 200
"""How far down a header is looked for."""
_FOOT_ROWS = 30

Row = Sequence[str]


@dataclass(frozen=True, repr=False)
class Header:
    names: Row
    """Empty if the file has no header."""
    end: int
    """How many rows lie above the records."""
    is_clear: bool = True


def find_header(head: Sequence[Row]) -> Header:
    """Of the rows above the first full record, the one that best names the columns of numbers."""
    rows = [[" ".join(cell.split()) for cell in row] for row in head]
    numeric = _numeric_positions(rows)
    width = median_high([_filled(row) for row in rows if any(map(is_number, row))] or [1])
    ranks: dict[int, tuple[int, int, bool]] = {}
    for index, row in enumerate(rows):
        named = sum(is_name(cell) for position, cell in enumerate(row) if position in numeric or not numeric)
        span = _filled(row) + (len(row) > 1 and not row[0])  # an index column often has no name
        if named and 2 * span > width:
            ranks[index] = (named if numeric else 0, min(span, width), not _is_comment(row))
        elif any(map(is_number, row)) and _filled(row) >= width and not _is_comment(row):
            break
    if not ranks:
        return Header([], next((index for index, row in enumerate(rows) if any(row) and not _is_comment(row)), 0))
    best = [index for index, rank in ranks.items() if rank == max(ranks.values())]
    index = best[-1] if numeric else best[0]
    is_clear = len(best) == 1 and not any(is_number(cell) for row in rows[: index + 1] for cell in row)
    first, *others = rows[index]
    return Header([first.removeprefix("# "), *others], index + 1, is_clear)


def table_under(header: Header, grid: Sequence[Cells], kind: Kind, dialect: Dialect | None = None) -> Table:
    """The records among the cells below `header`."""
    names: list[str] = []
    columns, unnamed = [], set()
    is_record = np.zeros(len(grid[0]) if grid else 0, dtype=bool)
    for name, cells in zip_longest(header.names[: len(grid)], grid):
        filled = np.asarray(pc.not_equal(cells.trimmed(), ""), dtype=bool)
        if name or filled.any():
            is_record |= filled
            names.append(name or f"column{len(names) + 1}")
            columns.append(cells)
            if not name:
                unnamed.add(names[-1])
    is_record[_footer(columns, np.flatnonzero(is_record))] = False
    if not is_record.any():
        raise InvalidInput("the file has no rows of data; give a header, and a row for each record under it")
    row_numbers = header.end + 1 + np.flatnonzero(is_record)
    if not is_record.all():
        columns = [cells[is_record] for cells in columns]
    if (totals := _totals(columns[0])).any():
        raise InvalidInput(
            f"row {row_numbers[totals.argmax()]} is labelled as a total or an average, but records follow it; "
            "remove it, or change its first cell if it is a record"
        )
    return Table(kind, names, columns, row_numbers, frozenset(unnamed), header.is_clear, dialect)


def _footer(columns: Sequence[Cells], filled_rows: Indices) -> Indices:
    """The totals and notes that end a file. Each is told by its own cells, so none can take a record with it."""
    last = filled_rows[-_FOOT_ROWS:]
    if not len(last):
        return last
    start, stop = int(last[0]), int(last[-1]) + 1
    rows = list(zip(*(cells[start:stop].trimmed().to_pylist() for cells in columns), strict=True))
    totals = _totals(columns[0][start:stop])
    records = [place for place, row in enumerate(last - start) if not (totals[row] or _is_footnote(rows[row]))]
    return last[records[-1] + 1 :] if records else last


def _totals(labels: Cells) -> Mask:
    return matching(labels.trimmed(), TOTALS, ignore_case=True)


def _is_footnote(row: Row) -> bool:
    label, *others = row
    is_sentence = is_name(label) and (len(label.split()) > 2 or ": " in label or label.startswith(("(", "*")))
    return _is_comment(row) or (is_sentence and not any(others))


def _is_comment(row: Row) -> bool:
    """As in `# from the lab` and `Year:, 2024`."""
    label = next(filter(None, row), "")
    return label.startswith("# ") or label.endswith(":")


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _numeric_positions(rows: Sequence[Row]) -> set[int]:
    """The columns in which at least half of the values are numbers, from the first number on."""
    positions = set()
    for position, column in enumerate(zip_longest(*rows, fillvalue="")):
        numbers = [is_number(cell) for cell in column if cell.casefold() not in MISSING]
        if any(numbers) and 2 * sum(numbers) >= len(numbers) - numbers.index(True):
            positions.add(position)
    return positions
