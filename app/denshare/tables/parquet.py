"""Parquet files into tables."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_CELLS, MAX_UNPACKED_BYTES
from denshare.tables.cells import Cells
from denshare.tables.sizes import check_count, check_shape, check_unpacked
from denshare.tables.table import Table

_BATCH_ROWS = 2**17
_BATCH_ROWS_OF_FULL_TEXT = 2**10
_GLANCE_ROWS = 2000
_STREAMED_ROWS = 2**16
_READ_AHEAD_BYTES = 2**20
_RUN_ROWS = 2**20
_NEVER_A_DICTIONARY = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


def read_parquet(content: bytes) -> Table:
    metadata = pq.read_metadata(pa.BufferReader(content))
    _check_declared_size(metadata)
    if not (batches := list(_batches(content, metadata))):
        raise InvalidInput("no_records")
    return _as_table(pa.Table.from_batches(batches), first_row=1)


def can_be_read_whole(path: Path) -> bool:
    try:
        _check_declared_size(pq.read_metadata(path))
    except InvalidInput:
        return False
    return True


def read_columns(path: Path) -> Table:
    """The file's columns, with its first few rows."""
    with pq.ParquetFile(path, buffer_size=_READ_AHEAD_BYTES, pre_buffer=False) as file:
        first = list(islice(file.iter_batches(_GLANCE_ROWS, use_threads=False), 1))
        packed = pa.Table.from_batches(first, file.schema_arrow)
    packed.validate(full=True)
    return _as_table(packed, first_row=1)


def row_group_runs(path: Path) -> list[tuple[range, int]]:
    """Runs of row groups that are each worth a task, with the number of each run's first row."""
    metadata = pq.read_metadata(path)
    runs, start, first_row, rows = [], 0, 1, 0
    for end in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(end - 1).num_rows
        if rows >= _RUN_ROWS or end == metadata.num_row_groups:
            runs.append((range(start, end), first_row))
            start, first_row, rows = end, first_row + rows, 0
    return runs


def stream_parquet(path: Path, groups: range, first_row: int, columns: Sequence[str]) -> Iterator[Table]:
    """Some columns of some row groups, a batch at a time however large a group is."""
    with pq.ParquetFile(path, buffer_size=_READ_AHEAD_BYTES, pre_buffer=False) as file:
        for group in groups:
            for batch in file.iter_batches(_STREAMED_ROWS, [group], columns, use_threads=False):
                batch.validate(full=True)
                yield _as_table(pa.Table.from_batches([batch]), first_row)
                first_row += batch.num_rows


def _as_table(packed: pa.Table, first_row: int) -> Table:
    cells = [Cells(_unpacked(column)) for column in packed.columns]
    return Table("parquet", packed.column_names, cells, np.arange(first_row, first_row + packed.num_rows))


def _batches(content: bytes, metadata: pq.FileMetaData) -> Iterator[pa.RecordBatch]:
    """A text that is stored once for many cells stays so, as a dictionary, until its full size is known."""
    full_text = {chunk.path_in_schema for chunk, _ in _chunks(metadata) if _NEVER_A_DICTIONARY & set(chunk.encodings)}
    dictionaries = [leaf.path for leaf in metadata.schema if leaf.path not in full_text]
    # In nanoseconds, Spark's old timestamps would wrap round after the year 2262.
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=dictionaries, coerce_int96_timestamp_unit="us")
    rows, size = _BATCH_ROWS_OF_FULL_TEXT if full_text else _BATCH_ROWS, 0
    for group in range(metadata.num_row_groups):  # Arrow cannot join two groups' dictionaries inside a list
        for batch in file.iter_batches(rows, [group], use_threads=False):
            batch.validate(full=True)
            size += sum(map(_full_size, batch.columns))
            check_unpacked(size, MAX_UNPACKED_BYTES)
            yield batch


def _chunks(metadata: pq.FileMetaData) -> Iterator[tuple[pq.ColumnChunkMetaData, pq.ColumnSchema]]:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for position, leaf in enumerate(metadata.schema):
            yield group.column(position), leaf


def _check_declared_size(metadata: pq.FileMetaData) -> None:
    check_shape(metadata.num_rows, metadata.num_columns)
    values = size = 0
    for chunk, leaf in _chunks(metadata):
        values += chunk.num_values  # a cell may hold a list
        size += max(chunk.total_uncompressed_size, chunk.num_values * (leaf.length or 0))
    check_count(values, MAX_FILE_CELLS, "cells")
    check_unpacked(size, MAX_UNPACKED_BYTES)


def _full_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py())
    if pa.types.is_struct(array.type):
        return sum(map(_full_size, array.flatten()))
    return _full_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _unpacked(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
