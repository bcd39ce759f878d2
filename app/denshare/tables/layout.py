"""Where the records stand in a grid of cells: under a title and a header, and above totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.spelling import MISSING, TOTALS, UNIT, is_name, is_number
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
    width = median_high([_filled(row) for row in rows if any(map(is_number, row))] or [1])
    numeric = _numeric_positions(rows)
    ranks = _ranks(rows, numeric, width)
    if not ranks:
        return Header([], next((index for index, row in enumerate(rows) if any(row) and not _is_comment(row)), 0))
    best = [index for index, rank in ranks.items() if rank == max(ranks.values())]
    index = best[-1] if numeric else best[0]
    above, names, below = rows[:index], rows[index], rows[index + 1 :]
    could_be_record = (
        any(is_number(cell) for row in (*above, names) for cell in row)
        or any(_filled(row) >= width and not _is_comment(row) for row in above)
        or any(name and name == cell for row in below for name, cell in zip(names, row, strict=False))
    )
    end = index + 2 if below and _holds_units(below[0], numeric) else index + 1
    return Header([names[0].removeprefix("# "), *names[1:]], end, not could_be_record)


def table_under(header: Header, grid: Sequence[Cells], kind: Kind, dialect: Dialect | None = None) -> Table:
    """The records among the cells below `header`."""
    labels = _first_filled(grid)
    is_record = labels.filled()
    totals = matching(labels.values, TOTALS, ignore_case=True)
    is_record[_footer(grid, np.flatnonzero(is_record), totals)] = False
    if not is_record.any():
        raise InvalidInput("no_records")
    if (totals & is_record).any():
        raise InvalidInput("total_among_records", rows=[header.end + 1 + totals.argmax()])
    names, columns, unnamed = [], [], set()
    for number, (name, all_cells) in enumerate(zip_longest(header.names[: len(grid)], grid), start=1):
        cells = all_cells if is_record.all() else all_cells[is_record]
        if name or cells.filled().any():
            names.append(name or f"column{number}")
            columns.append(cells)
            if not name:
                unnamed.add(f"column{number}")
    row_numbers = header.end + 1 + np.flatnonzero(is_record)
    return Table(kind, names, columns, row_numbers, frozenset(unnamed), header.is_clear, dialect)


def _ranks(rows: Sequence[Row], numeric: set[int], width: int) -> dict[int, tuple[int, ...]]:
    """How much like a header each row is that could be one."""
    ranks: dict[int, tuple[int, ...]] = {}
    for index, row in enumerate(rows):
        named = sum(is_name(cell) for position, cell in enumerate(row) if position in numeric or not numeric)
        span = _filled(row) + (len(row) > 1 and not row[0])  # an index column often has no name
        if named and 2 * span > width:
            is_prose = _is_comment(row) or any(is_number(word) for cell in row for word in cell.split())
            ranks[index] = (not _holds_units(row, numeric), named if numeric else 0, min(span, width), not is_prose)
        elif any(map(is_number, row)) and _filled(row) >= width and not _is_comment(row):
            break
    return ranks


def _holds_units(row: Row, numeric: set[int]) -> bool:
    cells = [cell for position, cell in enumerate(row) if position in numeric and cell.casefold() not in MISSING]
    return bool(cells) and all(re.match(UNIT, cell, re.IGNORECASE) for cell in cells)


def _first_filled(grid: Sequence[Cells]) -> Cells:
    """Of each row. It is empty only if the whole row is."""
    labels = Cells(grid[0].trimmed() if grid else pa.chunked_array([], pa.string()))
    for cells in grid[1:]:
        if (filled := labels.filled()).all():
            break
        labels = Cells(pc.if_else(filled, labels.values, cells.trimmed()))
    return labels


def _footer(grid: Sequence[Cells], filled_rows: Indices, totals: Mask) -> list[int]:
    """The totals and notes that end a file. Each is told by its own cells, so none can take a record with it."""

    def is_footer(row: int) -> bool:
        return totals[row] or _is_footnote([cells[row : row + 1].trimmed()[0].as_py() for cells in grid])

    return list(takewhile(is_footer, filled_rows[::-1][:_FOOT_ROWS].tolist()))


def _is_footnote(row: Row) -> bool:
    label, *others = filter(None, row)
    is_sentence = is_name(label) and (len(label.split()) > 2 or ": " in label or label.startswith(("(", "*", "# ")))
    return is_sentence and not any(map(is_number, others)) and (not others or _is_comment(row))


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
