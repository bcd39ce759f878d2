"""Where the records stand in a grid of cells: under a title, a header and units, and above footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.data.columns import bare_key
from denshare.data.headings import whose_unit
from denshare.data.units import is_known
from denshare.density import Indices
from denshare.errors import InvalidInput
from denshare.formats.options import DecimalMark
from denshare.notices import Notice, about_rows
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.spelling import MISSING, could_be_unit, is_name, is_number, is_result, looks_like_unit
from denshare.tables.table import Dialect, Kind, Table

HEAD_ROWS = 200
"""How far down a header is looked for."""
_FOOT_ROWS = 30
_COMMENT = r"^(# .*|[^0-9]*:)$"  # as in `# from the lab` and `Year:, 2024`

Row = Sequence[str]


@dataclass(frozen=True)
class Options:
    """What the caller says of a file. See `read_table`."""

    decimal: DecimalMark | None
    encoding: str | None
    header_row: int | None
    first: int | None
    last: int | None
    private: bool


@dataclass(frozen=True, repr=False)
class Header:
    end: int
    """How many rows lie above the records."""
    row: int | None = None
    names: Row = ()
    units: Sequence[str | None] = ()
    is_clear: bool = True
    notices: list[Notice] = field(default_factory=list)


def find_header(head: Sequence[Row], options: Options) -> Header:
    """The row that the caller names, or else the one above the first full record that best names its numbers."""
    rows = [[" ".join(cell.split()) for cell in row] for row in head[: options.last]]
    number = options.header_row
    if number and not any(map(any, rows[number - 1 : number])):
        raise InvalidInput("empty_header_row", field="header_row", rows=[number])
    records = _Records(rows[number or 0 :])
    if number is None:
        number = _best_header(rows[: options.first and options.first - 1], records)
        between = [(at, row) for at, row in enumerate(rows[number : (options.first or 1) - 1], number + 1) if any(row)]
        if len(between) > 1 and _best_header([between[-1][1]], records) and not records.resemble(between[-1][1]):
            raise InvalidInput("second_header", rows=[between[-1][0]])
    if not number:
        return Header(0)
    above, names, below = rows[: number - 1], rows[number - 1], rows[number:]
    rivals = [row for row in above if 2 * _span(row) > _span(names)]
    if options.private and not options.header_row and any(_shares_a_name(row, names) for row in rivals):
        raise InvalidInput("two_headers", rows=[rows.index(rivals[0]) + 1, number])
    could_be_record = (
        bool(rivals)
        or any(is_result(cell) for row in (*above, names) for cell in row)
        or any(name and name == cell for row in below for name, cell in zip(names, row, strict=False))
    )
    is_clear = bool(options.header_row) or not could_be_record
    notices = about_rows("rows_above_header", [at for at, row in enumerate(above, 1) if any(row)])
    end, row = next(((at, row) for at, row in enumerate(below, number + 1) if any(row)), (number, []))
    units: list[str | None] = []
    has_units = _shows_units(row, names, end < (options.first or 0)) if options.private else records.has_units(row)
    if end != options.first and has_units:
        is_label = whose_unit(row[0]) is not None if options.private else 0 not in records.numeric
        units = [None if is_label and not at else _unit(cell) for at, cell in enumerate(row)]
        notices += about_rows("row_of_units", [end])
    return Header(end if units else number, number, [names[0].removeprefix("# "), *names[1:]], units, is_clear, notices)


def table_under(
    header: Header, grid: Sequence[Cells], options: Options, kind: Kind, dialect: Dialect | None = None
) -> Table:
    """The records among the cells below `header`."""
    labels, is_filled = _first_filled(grid)
    numbers = header.end + 1 + np.arange(len(labels))
    is_outside = is_filled & ((numbers < (options.first or 0)) | (numbers > (options.last or np.inf)))
    is_note = np.zeros(len(labels), dtype=bool)
    if options.last is None:
        maybe = np.asarray(pc.or_(pc.starts_with(labels.values, "#"), pc.ends_with(labels.values, ":")), dtype=bool)
        is_note[maybe] = matching(labels.values.filter(maybe), _COMMENT) & ~is_outside[maybe]
        is_note[_footnotes(grid, np.flatnonzero(is_filled & ~is_outside & ~is_note))] = True
    is_record = is_filled & ~is_outside & ~is_note
    if not is_record.any():
        raise InvalidInput("no_records")
    names, columns, units, unnamed = [], [], [], set()
    for number, (all_cells, name, unit) in enumerate(zip_longest(grid, header.names, header.units), start=1):
        if all_cells is None:
            break
        cells = all_cells if is_record.all() else all_cells[is_record]
        if name or cells.filled().any():
            names.append(name or f"column{number}")
            columns.append(cells)
            units.append(unit)
            if not name:
                unnamed.add(f"column{number}")
    notices = header.notices + about_rows("rows_outside", numbers[is_outside]) + about_rows("notes", numbers[is_note])
    told = frozenset(unnamed), header.is_clear, dialect
    return Table(kind, names, columns, numbers[is_record], *told, units=units, header_row=header.row, notices=notices)


class _Records:
    """What the first rows that hold a number are like."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = [row for row in rows if any(map(is_number, row)) and not _is_comment(row)]
        self.width = median_high([_filled(row) for row in self.rows] or [1])
        self.numeric: set[int] = set()
        self._stems: dict[int, set[str]] = {}
        for position, column in enumerate(zip_longest(*self.rows, fillvalue="")):
            cells = [cell for cell in column if cell.casefold() not in MISSING]
            if cells and 2 * sum(map(is_result, cells)) >= len(cells):
                self.numeric.add(position)
            elif len(cells) > 1:  # a title may hold a number, so the first of these rows may be no record
                self._stems[position] = {stem(cell) for cell in cells[1:]}

    def resemble(self, row: Row) -> bool:
        """Whether a row is labelled as they are, as `S01` is among `S02` and `S03`."""
        return any(stem(cell) in self._stems.get(position, ()) for position, cell in enumerate(row))

    def has_units(self, row: Row) -> bool:
        """Units hold no result. They show by their signs, or by lacking the label that records have."""
        cells = [cell for at, cell in enumerate(row) if at in self.numeric and cell.casefold() not in MISSING]
        if not cells or not all(map(could_be_unit, cells)) or any(map(is_result, row)) or self.resemble(row):
            return False
        labels = [own[0] for own in self.rows if own[0]]
        are_ids = 0 not in self.numeric or (all(map(str.isdigit, labels)) and len(set(labels)) == len(labels))
        has_no_label = row[0].casefold() in MISSING and are_ids and 2 * len(labels) > len(self.rows)
        return has_no_label or any(map(looks_like_unit, cells))


def stem(label: str) -> str:
    """What the labels of one series share."""
    return re.sub(r"\d+", "0", label)


def _best_header(rows: Sequence[Row], records: _Records) -> int:
    """Its number, or 0."""
    numeric, width = records.numeric, records.width
    ranks: dict[int, tuple[int, ...]] = {}
    over: Row = []  # the row above, if it could be the header
    for number, row in enumerate(rows, start=1):
        cells = {cell for position, cell in enumerate(row) if position in numeric or not numeric}
        named = sum(map(is_name, cells))
        is_sodium = "NA" in cells and not ranks and not any(map(is_result, row))
        is_sodium = is_sodium and not any("NA" in other for other in rows[number:])
        span = _span(row)
        is_named_above = all(name or not cell for cell, name in zip_longest(row[1:], over[1:]))
        if over and is_named_above and records.has_units(row):
            continue
        is_record = records.resemble(row) and (bool(ranks) or any(map(is_result, row)))
        if (named or is_sodium) and 2 * span > width and not is_record:
            is_prose = _is_comment(row) or any(is_number(word) for cell in row for word in cell.split())
            ranks[number], over = (named if numeric else 0, min(span, width), not is_prose), row
        elif any(map(is_result, row)) and _filled(row) >= width and not _is_comment(row):
            break
    best = [number for number, rank in ranks.items() if rank == max(ranks.values())] or [0]
    return best[-1] if numeric else best[0]


def _shares_a_name(row: Row, names: Row) -> bool:
    """Then the lower of the two may be a record that has taken the header's place, and its units or its order."""
    own = [row[0].removeprefix("# "), *row[1:]]
    return own != list(names) and bool({*map(bare_key, own)} & {*map(bare_key, names)} - {""})


def _shows_units(row: Row, names: Row, is_no_record: bool) -> bool:
    """Whether a source's row under the header holds units. No other row has a say, and a record's id rules it out."""
    cells = [cell for cell in row if cell.casefold() not in MISSING]
    if not cells or any(map(is_result, row)):
        return False
    label = next((cell for cell, name in zip(row, names, strict=False) if name), "")
    has_signs = [looks_like_unit(cell) or _is_unit(cell) for cell in cells]
    if label.casefold() in MISSING or whose_unit(label) is not None:
        return any(has_signs)
    return any(map(_is_unit, cells)) and (is_no_record or all(has_signs))


def _is_unit(cell: str) -> bool:
    return is_known(_unit(cell) or "")


def _unit(cell: str) -> str | None:
    if cell.casefold() in MISSING:
        return None
    return re.sub(r"^\(([^()]*)\)$|^\[([^][]*)\]$", r"\1\2", cell).strip() or None


def _first_filled(grid: Sequence[Cells]) -> tuple[Cells, Mask]:
    """Of each row, and whether it has one."""
    labels = grid[0].trimmed() if grid else pa.chunked_array([], pa.string())
    for cells in grid[1:]:
        if pc.all(filled := pc.not_equal(labels, "")).as_py():
            break
        labels = pc.if_else(filled, labels, cells.trimmed())
    return Cells(labels), np.asarray(pc.binary_length(labels)) > 0


def _footnotes(grid: Sequence[Cells], filled_rows: Indices) -> list[int]:
    """The sentences that end a file. None holds a result, so none can take a value with it."""
    foot = filled_rows[-_FOOT_ROWS:].tolist()
    start = foot[0] if foot else 0

    def row_at(index: int) -> Row:
        return [cells[index : index + 1].trimmed()[0].as_py() for cells in grid]

    def is_footnote(index: int) -> bool:
        label, *others = filter(None, row := row_at(index))
        if not is_name(label) or any(map(is_result, others)):
            return False
        is_apart = index - start > foot.index(index)
        # Right under numbers, `below the limit` is a record's.
        is_alone = not others and not is_result(row_at(start)[row.index(label)])
        return ": " in label or label.startswith(("(", "*")) or (len(label.split()) > 2 and (is_apart or is_alone))

    return list(takewhile(is_footnote, foot[::-1]))


def _is_comment(row: Row) -> bool:
    return bool(re.match(_COMMENT, next(filter(None, row), "")))


def _span(row: Row) -> int:
    return _filled(row) + (len(row) > 1 and not row[0] and any(row))  # an index column often has no name


def _filled(row: Row) -> int:
    return sum(map(bool, row))
