"""A table back into a file, with more columns. Nothing in it can run as a formula."""

import codecs
import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from denshare.data.columns import name_key
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.tables.cells import Cells, Mask, matching
from denshare.tables.reading import guarded
from denshare.tables.sheet_writing import write_workbook
from denshare.tables.spelling import CODE, NUMBER, NUMBER_WITH
from denshare.tables.table import Dialect, Kind, Table

_SIGNS = "-+=@"
_FORMULA = rf"^\s*[{_SIGNS}]\s*\S"
_BATCH_ROWS = 2**15


def with_columns(
    table: Table, kept: Mask, added: Mapping[str, Sequence[Any] | np.ndarray], kind: Kind | None = None
) -> bytes:
    """The table's own columns, then `added`, which hold a value for each `kept` row and are empty in the others.

    >>> from denshare.tables import read_table
    >>> table = read_table(b"id;level\\n=A;-1,5\\nB;\\n")
    >>> print(with_columns(table, table.select(["level"]).kept, {"p_value": [0.25]}).decode(), end="")
    id;level;p_value
    '=A;-1,5;0,25
    B;;
    """
    return guarded(lambda: _written(table, kept, added, kind or table.kind), "unwritable")


def _written(table: Table, kept: Mask, added: Mapping[str, Sequence[Any] | np.ndarray], kind: Kind) -> bytes:
    places = pa.array(np.cumsum(kept) - 1, mask=~np.asarray(kept))
    new = [Cells(pa.chunked_array([pa.array(values, from_pandas=True).take(places)])) for values in added.values()]
    names = _distinct([*table.names, *added])
    if kind in ("csv", "tsv"):
        return _delimited(table, names, new, kind)
    if kind == "parquet":
        return _parquet(names, [*(_typed(table, cells) for cells in table.cells), *(cells.values for cells in new)])
    own = [_typed(table, cells) if cells.native is None else cells.native for cells in table.cells]
    return write_workbook(names, [*own, *(cells.values for cells in new)], table.row_numbers)


def _distinct(names: Iterable[str]) -> list[str]:
    """A file that is scored twice keeps both scores."""
    taken: dict[str, str] = {}
    for name in names:
        spellings = (f"{name}_{number}" if number > 1 else name for number in count(1))
        free = next(spelling for spelling in spellings if name_key(spelling) not in taken)
        taken[name_key(free)] = free
    return list(taken.values())


def _delimited(table: Table, names: list[str], new: list[Cells], kind: Kind) -> bytes:
    dialect = table.dialect or Dialect(encoding="utf-8-sig")  # without the mark, Excel garbles accents
    if kind != table.kind:
        dialect = replace(dialect, delimiter="\t" if kind == "tsv" else ",", declared=False)
    comma = table.dialect is not None and _has_decimal_commas(table)
    delimiter = dialect.delimiter or (";" if comma else ",")
    headings = _as_fields(Cells(pa.chunked_array([names])), delimiter, comma).to_pylist()
    head = dialect.line_end.join([*[f"sep={delimiter}"] * dialect.declared, delimiter.join(headings), ""])

    def lines(start: int) -> str:
        fields = [_as_fields(cells[start : start + _BATCH_ROWS], delimiter, comma) for cells in (*table.cells, *new)]
        ends = [*[delimiter] * (len(fields) - 1), dialect.line_end]
        return _joined(pc.binary_join_element_wise(*chain.from_iterable(zip(fields, ends, strict=True)), ""))

    batches = map(lines, range(0, len(table), _BATCH_ROWS))
    return b"".join(codecs.iterencode(chain([head], batches), dialect.encoding))


def _joined(text: pa.ChunkedArray) -> str:
    """Arrow already holds the cells end to end. None is null."""
    _, offsets, content = (whole := text.combine_chunks()).buffers()
    if not (len(whole) and content):
        return ""
    start, end = np.frombuffer(offsets, np.int32)[[whole.offset, whole.offset + len(whole)]]
    return str(content[start:end], "utf-8")


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal:
        return table.decimal == ","
    texts = [cells[:1000].spelled() for cells in table.cells]
    points, commas = (sum(matching(text, NUMBER_WITH[mark]).sum() for text in texts) for mark in ".,")
    return bool(commas > points or (commas == points and table.dialect and table.dialect.delimiter == ";"))


def _as_fields(cells: Cells, delimiter: str, comma: bool) -> pa.ChunkedArray:
    """Arrow's own writer would quote every text. An apostrophe makes a spreadsheet take what follows for text."""
    text = pc.replace_substring(cells.text(), ".", ",") if comma and cells.is_numeric else cells.text()
    # Patterns are slow, and most columns have none of the characters that they look for.
    whole, are_numbers = _joined(text), cells.is_numeric and not np.isinf(cells.stored).any()
    if not are_numbers and any(sign in whole for sign in _SIGNS) and (is_formula := matching(text, _FORMULA)).any():
        is_formula &= ~matching(pc.utf8_trim_whitespace(text), NUMBER)
        text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    if any(mark in whole for mark in f'"\r\n{delimiter}'):
        needs_quotes = matching(text, rf'["\r\n\x{ord(delimiter):02x}]')
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(needs_quotes, quoted, text)
    return text


def _typed(table: Table, cells: Cells) -> pa.ChunkedArray:
    """Numbers, for a column of text that holds nothing else and loses no digit by it."""
    if table.kind == "parquet":
        return cells.values
    text = cells.spelled()
    if not matching(text, CODE).any():
        with suppress(InvalidInput):
            read = Observations(*table.number_reader.read({"": cells})).exact[:, 0]
            numbers = pa.chunked_array([pa.array(read, from_pandas=True)])
            is_long = matching(text, r"^.{16}|[eE]")
            is_exact = _digits(text.filter(is_long)).equals(_digits(numbers.filter(is_long).cast(pa.string())))
            if is_exact and numbers.null_count < len(numbers):  # `none` and `unknown` alone are words
                return numbers
    return cells.values


def _digits(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """The significant ones."""
    return pc.ascii_trim(pc.replace_substring_regex(numbers, r"[eE].*|[^0-9]", ""), "0")


def _parquet(names: list[str], columns: list[pa.ChunkedArray]) -> bytes:
    stream = io.BytesIO()
    pq.write_table(pa.table(columns, names=names), stream)
    return stream.getvalue()


def new_table(columns: Mapping[str, Sequence[Any] | np.ndarray], kind: Kind) -> bytes:
    length = len(next(iter(columns.values())))
    blank = Table("csv", [], [], np.arange(length), dialect=Dialect())
    return with_columns(blank, np.ones(length, dtype=bool), columns, kind)
