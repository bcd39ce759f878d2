"""CSV and TSV files into tables."""

import io
import re
from dataclasses import replace
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_COLUMNS
from denshare.notices import Notice, about_rows
from denshare.tables.cells import Cells, matching
from denshare.tables.decoding import decoded
from denshare.tables.layout import HEAD_ROWS, Header, Options, find_header, table_under
from denshare.tables.sizes import check_count, check_shape
from denshare.tables.spelling import ABOVE, BELOW, GROUPING_MARKS, MINUS
from denshare.tables.splitting import NO_DELIMITER, cells_of, find_delimiter, header_over_row_names, length_of, rows_of
from denshare.tables.table import Dialect, Table

_HEAD_CHARACTERS = 2**17  # the longest cell that the csv module takes
_BLOCK_BYTES = 2**22
_RESULT_IN_A_LINE = f"[-+= .,{MINUS}{BELOW}{ABOVE}]*[0-9][-+0-9.,eE{GROUPING_MARKS}]*"


def read_delimited(content: bytes, options: Options) -> Table:
    text, encoding, notices = decoded(content, options)
    if re.match(r'\s*(\{\s*"|\[\s*[-\d[{])', text):
        raise InvalidInput("json_for_table")
    if declared := re.match(r'"?sep=([\t -~])"?[\t;,]*(\r\n?|\n)', text, re.IGNORECASE):
        text = text[declared.end() :]
    most = HEAD_ROWS + (options.header_row or 0)
    head = text[: _HEAD_CHARACTERS * (most // HEAD_ROWS)]
    delimiter = declared[1] if declared else find_delimiter(head, most, options)
    dialect = Dialect(delimiter, encoding, "\r\n" if "\r\n" in head else "\n", bool(declared))

    rows = rows_of(head, delimiter, most)
    check_count(max(map(len, rows), default=0), MAX_FILE_COLUMNS, "columns")
    if short := header_over_row_names(rows, head, delimiter, options):
        rows[short - 1].insert(0, "")
    header = find_header(rows, options)
    widths = [len(row) for row in rows[header.end : options.last] if row] or [1]
    named = len(header.names) or max(widths)
    width = max(named, median_high(widths))  # some programs end each record with a delimiter
    lines = max(text.count("\n"), text.count("\r") if "\r" in text else 0)
    check_shape(lines - header.end, width)
    body = text[length_of(head, delimiter, header.end) :].encode()
    if not options.private and _has_ditto_marks(body, delimiter, width):
        body = body.replace(b'"', b'""""')
    grid, too_wide = _grid(body, delimiter or NO_DELIMITER, width, header.end)
    too_wide += [header.end + 1 + int(row) for cells in grid[named:] for row in np.flatnonzero(cells.filled())]
    table = table_under(header, grid[:named], options, "tsv" if delimiter == "\t" else "csv", dialect)
    if too_wide and len(wrong := np.intersect1d(too_wide, table.row_numbers)):
        raise InvalidInput("row_too_wide", rows=wrong[:1], delimiter=delimiter)
    # A source's rows must each show the shift, or one of them could decide it for the others.
    if short and options.private and not (filled := table.cells[-1].filled()).all():
        raise InvalidInput("row_names_unclear", rows=[table.row_numbers[filled.argmin()]])
    notices += about_rows("row_names", [short] if short else [])
    if lines > header.end + len(grid[0]) - (not text.endswith(("\n", "\r"))) and b'"' in body:
        notices += _cells_over_lines(header, grid, delimiter, options.private)
    return replace(table, notices=table.notices + notices)


def _has_ditto_marks(body: bytes, delimiter: str, width: int) -> bool:
    """Whether every quote is a cell by itself, in a line that is a whole record."""
    if b'"' not in body or not (mark := delimiter.encode()):
        return False
    lines = (line.split(mark) for line in io.BytesIO(body) if b'"' in line)
    return all(len(line) == width and all(cell.strip() == b'"' for cell in line if b'"' in cell) for line in lines)


def _cells_over_lines(header: Header, grid: list[Cells], delimiter: str, private: bool) -> list[Notice]:
    """Two stray quotes make one cell of all the records between them, even in a row that is left out."""
    ends = rf"[\x{ord(delimiter or NO_DELIMITER):02x}\r\n]"
    notices = []
    for at, cells in enumerate(grid):
        name = "".join(header.names[at : at + 1]) or f"column{at + 1}"
        if (spans := matching(cells.values, r"[\r\n]")).any():
            text, rows = cells.values.filter(spans), header.end + 1 + np.flatnonzero(spans)
            if private and (swallows := matching(text, rf"{ends}{_RESULT_IN_A_LINE}{ends}")).any():
                raise InvalidInput("cell_holds_records", column=name, rows=rows[swallows])
            lines = pc.max(pc.count_substring_regex(text, r"\r\n?|\n")).as_py() + 1
            notices.append(Notice.of("cell_spans_lines", column=name, rows=rows, count=len(rows), lines=lines))
    return notices


def _grid(body: bytes, delimiter: str, width: int, rows_above: int) -> tuple[list[Cells], list[int]]:
    """The cells as text, and the rows that hold more. Arrow sets aside rows of another width, which are put back."""
    _check_quotes(body, delimiter, rows_above)
    names = [str(position) for position in range(width)]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    grid = pyarrow.csv.read_csv(
        pa.BufferReader(body or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    rows = {number: next(cells_of([text], delimiter)) for number, text in ragged.items()}
    too_wide = [rows_above + number for number, row in rows.items() if "".join(row[width:]).strip()]
    if ragged:
        squared = [row[:width] + [""] * (width - len(row)) for row in rows.values()]
        is_ragged = np.zeros(len(grid) + len(ragged), dtype=bool)
        is_ragged[np.array(list(ragged)) - 1] = True
        order = np.where(is_ragged, len(grid) + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
        grid = pa.concat_tables([grid, pa.table(list(zip(*squared, strict=True)), names=names)]).take(order)
    return [Cells(column) for column in grid.columns], too_wide


def _check_quotes(body: bytes, delimiter: str, rows_above: int) -> None:
    """A quote that is never closed would silently swallow the rows after it."""
    if b'"' not in body:
        return
    mark = f"\\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*" *|[^"{mark}\r\n][^{mark}\r\n]*|)'
    whole, cells = pa.array([body], pa.large_binary()), rf"\A(?:{cell}[{mark}\r\n])*"
    if not pc.match_substring_regex(whole, rf"{cells}{cell}\z")[0].as_py():
        sound = pc.extract_regex(whole, f"(?P<sound>{cells})")[0]["sound"].as_py()
        line = rows_above + len((sound + b".").splitlines())
        raise InvalidInput("open_quote", line=line)
