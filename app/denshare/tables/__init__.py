"""Users' files into arrays, and back again with more columns."""

from denshare.formats.options import DecimalMark
from denshare.tables.answered import with_answers
from denshare.tables.reading import read_table
from denshare.tables.table import Kind, Selection, Table
from denshare.tables.writing import new_table, with_columns

__all__ = ["DecimalMark", "Kind", "Selection", "Table", "new_table", "read_table", "with_answers", "with_columns"]
