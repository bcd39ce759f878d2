"""The limits on a file, checked before its cells take up memory."""

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_CELLS, MAX_FILE_COLUMNS, MAX_FILE_ROWS


def check_shape(rows: int, columns: int) -> None:
    check_count(rows, MAX_FILE_ROWS, "rows")
    check_count(columns, MAX_FILE_COLUMNS, "columns")
    check_count(rows * columns, MAX_FILE_CELLS, "cells")


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InvalidInput("file_too_large", limit=limit, what=what)


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise InvalidInput("unpacks_too_large", mebibytes=limit >> 20)
