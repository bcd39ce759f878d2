"""CSV and TSV files into tables."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_COLUMNS
from denshare.tables.cells import Cells
from denshare.tables.layout import HEAD_ROWS, find_header, table_under
from denshare.tables.sizes import check_count, check_shape
from denshare.tables.spelling import is_number
from denshare.tables.table import LOST_LETTER, Dialect, Table

_DELIMITERS = "\t;|,"  # the comma comes last, since it also stands inside numbers
_NO_DELIMITER = "\x1f"
_HEAD_CHARACTERS = 2**17  # the longest cell that the csv module takes
_BLOCK_BYTES = 2**22


def read_delimited(content: bytes) -> Table:
    encoding = json.detect_encoding(content)
    text = content.decode(encoding, errors="replace")
    if re.match(r"[^\r\n]*\0", text):
        raise InvalidInput("not_a_table")
    if re.match(r'\s*(\{\s*"|\[\s*[-\d[{])', text):
        raise InvalidInput("json_for_table")
    if declared := re.match(r'"?sep=([\t -~])"?[\t;,]*(\r\n?|\n)', text, re.IGNORECASE):
        text = text[declared.end() :]
    head = text[:_HEAD_CHARACTERS]
    delimiter = declared[1] if declared else _delimiter(head)
    garbled = encoding.startswith("utf-8") and text.count(LOST_LETTER) > content.count(LOST_LETTER.encode())
    dialect = Dialect(delimiter, encoding, "\r\n" if "\r\n" in head else "\n", bool(declared), garbled)

    rows = _rows(head, delimiter)
    check_count(max(map(len, rows), default=0), MAX_FILE_COLUMNS, "columns")
    header = find_header(rows)
    widths = [len(row) for row in rows[header.end :] if row] or [1]
    named = len(header.names) or max(widths)
    width = max(named, median_high(widths))  # some programs end each record with a delimiter
    lines = max(text.count("\n"), text.count("\r"))
    check_shape(lines - header.end, width)
    body = text[_length_of(head, delimiter, header.end) :].encode()
    grid = _grid(body, delimiter or _NO_DELIMITER, width, header.end)
    for cells in grid[named:]:
        if (filled := cells.filled()).any():
            raise _too_wide(header.end + 1 + int(filled.argmax()), delimiter)
    return table_under(header, grid[:named], "tsv" if delimiter == "\t" else "csv", dialect)


def _delimiter(head: str) -> str:
    """The one that frees a number in the most rows. Empty for a file of one column."""
    freed = {
        mark: sum(len(row) > 1 and any(is_number(cell.strip()) for cell in row) for row in _rows(head, mark))
        for mark in _DELIMITERS
    }
    best = max(freed, key=freed.__getitem__)
    lines = [row[0].strip() for row in _rows(head, "") if row and row[0].strip()]
    whole = [is_number(line) for line in lines]
    if not any(whole):
        return best if freed[best] else max(reversed(_DELIMITERS), key=head.count)
    # 5,4 is one number or two, and only a header can tell which.
    if above := lines[: whole.index(True)]:
        return "" if sum(whole) >= freed[best] and not (freed[best] and best in above[-1]) else best
    if 0 < freed[best] < sum(whole):
        raise InvalidInput("one_column_or_several")
    return best if freed[best] else ""


def _rows(head: str, delimiter: str) -> list[list[str]]:
    return list(islice(_reader(io.StringIO(head, newline=""), delimiter), HEAD_ROWS))


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter or _NO_DELIMITER, skipinitialspace=True)


def _length_of(head: str, delimiter: str, rows: int) -> int:
    stream = io.StringIO(head, newline="")
    list(islice(_reader(stream, delimiter), rows))
    return stream.tell()


def _grid(body: bytes, delimiter: str, width: int, rows_above: int) -> list[Cells]:
    """Every cell is read as text. Arrow sets aside the rows of another width, which are then put back in place."""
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
    if ragged:
        squared = [_squared(text, delimiter, width, rows_above + number) for number, text in ragged.items()]
        is_ragged = np.zeros(len(grid) + len(ragged), dtype=bool)
        is_ragged[np.array(list(ragged)) - 1] = True
        order = np.where(is_ragged, len(grid) + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
        grid = pa.concat_tables([grid, pa.table(list(zip(*squared, strict=True)), names=names)]).take(order)
    return [Cells(column) for column in grid.columns]


def _squared(text: str, delimiter: str, width: int, row_number: int) -> list[str]:
    cells = next(_reader([text], delimiter))
    if any(cell.strip() for cell in cells[width:]):
        raise _too_wide(row_number, delimiter)
    return cells[:width] + [""] * (width - len(cells))


def _too_wide(row_number: int, delimiter: str) -> InvalidInput:
    return InvalidInput("row_too_wide", rows=[row_number], delimiter=delimiter)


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
