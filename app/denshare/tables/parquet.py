"""Parquet files into tables."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_CELLS, MAX_UNPACKED_BYTES
from denshare.tables.cells import Cells
from denshare.tables.sizes import check_count, check_shape, check_unpacked
from denshare.tables.table import Table


def read_parquet(content: bytes) -> Table:
    metadata = pq.read_metadata(pa.BufferReader(content))
    _check_declared_size(metadata)
    # A text is stored once for many cells, and stays so until its full size is known.
    leaves = [leaf.path for leaf in metadata.schema]
    packed = pq.ParquetFile(pa.BufferReader(content), read_dictionary=leaves).read(use_threads=False)
    check_unpacked(sum(_full_size(chunk) for column in packed.columns for chunk in column.chunks), MAX_UNPACKED_BYTES)
    if not (packed.num_rows and packed.num_columns):
        raise InvalidInput("the file has no rows of data")
    cells = [Cells(_unpacked(column)) for column in packed.columns]
    return Table("parquet", packed.column_names, cells, np.arange(1, packed.num_rows + 1))


def _check_declared_size(metadata: pq.FileMetaData) -> None:
    check_shape(metadata.num_rows, metadata.num_columns)
    values = size = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for position, leaf in enumerate(metadata.schema):
            chunk = group.column(position)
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
