"""How a text file's lines divide into cells, as its first lines show."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from denshare.errors import InvalidInput
from denshare.tables.layout import Options
from denshare.tables.spelling import is_number, is_result, looks_like_unit
from denshare.tables.table import ID_NAME

NO_DELIMITER = "\x1f"
_DELIMITERS = "\t;|,"  # the comma comes last, since it also stands inside numbers
_FEW_DIGITS = 5
_MOVED_BY_A_ROW = 2  # one count falls as another rises
_COUNTER = re.compile(r"(?i)(sample|specimen|patient|subject|no|nr|#)\b")


def cells_of(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter or NO_DELIMITER, skipinitialspace=True)


def rows_of(head: str, delimiter: str, most: int) -> list[list[str]]:
    return list(islice(cells_of(io.StringIO(head, newline=""), delimiter), most))


def length_of(head: str, delimiter: str, rows: int) -> int:
    stream = io.StringIO(head, newline="")
    list(islice(cells_of(stream, delimiter), rows))
    return stream.tell()


def find_delimiter(head: str, most: int, options: Options) -> str:
    """The one that frees a number in the most rows. Empty for a file of one column."""
    below = slice(options.header_row, options.last)
    split = {mark: rows_of(head, mark, most) for mark in _DELIMITERS}
    frees = {mark: [len(row) > 1 and _holds_number(row) for row in rows[below]] for mark, rows in split.items()}
    for mark in _DELIMITERS[:-1]:  # the comma of A;5,4 frees nothing
        for at, row in enumerate(split[mark][below][: len(frees[","])]):
            frees[","][at] &= not (len(row) > 1 and any("," in cell and is_number(cell.strip()) for cell in row))
    freed = {mark: sum(own) for mark, own in frees.items()}
    best = max(freed, key=freed.__getitem__)
    # A tie goes to the first, so with this margin no one row can move the choice.
    for rival in _DELIMITERS.partition(best)[0] if options.private else ():
        if freed[rival] and freed[best] - freed[rival] <= _MOVED_BY_A_ROW:
            raise InvalidInput("delimiter_unclear", delimiter=best, other=rival)
    lines = ["".join(row).strip() for row in rows_of(head, "", most)]
    whole = [line for line in lines[below] if is_result(line) and not re.search(r"[\t;|]|,\D", line)]
    if not whole:
        return best if freed[best] else max(reversed(_DELIMITERS), key=head.count)
    end = lines.index(whole[0]) if options.header_row is None else options.header_row
    above = [
        (row, line) for row, line in zip(split[best], lines[:end], strict=False) if line and not _holds_number(row)
    ]
    names, heading = above[-1] if above else ([], "")
    is_most = 2 * len(whole) > freed[best]
    if not freed[best] or (len(names) == 1 and is_most):
        return ""
    if best != "," or options.decimal == ".":
        return best
    # 5,4 is one number or two, and only the header or the caller can tell which.
    is_spaced = is_most and ", " in heading
    has_unit = is_most and bool(names) and looks_like_unit(names[-1])
    if (is_spaced and has_unit) or (options.decimal and (is_spaced or has_unit or len(whole) >= freed[best])):
        return ""
    is_mixed = len(whole) > freed[best] or (not names and options.decimal)
    are_tenths = not names and all(re.fullmatch(r"-?\d+,\d", line) for line in whole)
    if is_spaced or has_unit or is_mixed or (is_most and are_tenths) or (is_most and _look_like_decimals(whole)):
        raise InvalidInput("one_column_or_two")
    return best


def header_over_row_names(rows: list[list[str]], head: str, delimiter: str, options: Options) -> int:
    """R gives its row names no heading, so its header is a cell short. This is that header's number, or 0."""
    at = next((at for at, row in enumerate(rows) if _holds_number(row)), 0)
    if not at or options.header_row not in (None, at) or not (names := rows[at - 1]) or ID_NAME.search(names[0]):
        return 0
    records = [row for row in rows[at : options.last] if len(row) == len(names) + 1]
    labels = [row[0] for row in records]
    if len(rows[at]) != len(names) + 1 or max(map(len, rows[:at])) > len(names) or len(set(labels)) < len(labels):
        return 0
    is_quoted = head[length_of(head, delimiter, at) :].startswith('"')
    is_counted = all(map(str.isdecimal, labels))
    if any(row[-1].strip() for row in records):
        is_cut = delimiter == "," and any(a.isdigit() and b.isdigit() for a, b in pairwise(records[0]))  # as 5,4 is
        return at if is_quoted or (is_counted and not is_cut) else 0
    # Either the last column is empty, or each record ends with a delimiter. Only the first heading could tell.
    if options.header_row or not is_counted or labels[:1] != ["1"] or _COUNTER.match(names[0]):
        return 0
    if options.private or not (is_quoted or delimiter == "\t") or len(names) < 3:
        raise InvalidInput("row_names_unclear", rows=[at + 1])
    return at


def _holds_number(row: list[str]) -> bool:
    return any(is_result(cell.strip()) for cell in row)


def _look_like_decimals(lines: list[str]) -> bool:
    """What follows the comma has a leading zero, or takes many values of one digit, or far more than what leads it."""
    pairs = [line.split(",") for line in lines if re.fullmatch(r"-?\d+,\d+", line)]
    wholes, parts = {whole for whole, _ in pairs}, {part for _, part in pairs}
    is_digit = max(map(len, parts), default=0) == 1 and max(parts) > "6"
    is_varied = is_digit or (len(parts) > 3 * len(wholes) and not wholes <= set("012"))
    is_repeated = len(wholes) < len(pairs)
    return any(re.match(r"0\d", part) for part in parts) or (len(parts) >= _FEW_DIGITS and is_varied and is_repeated)
