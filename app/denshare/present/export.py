"""A table of limits as a file."""

from typing import Literal

from denshare.formats.answers import IntervalTable
from denshare.formats.export import Export
from denshare.present import fhir
from denshare.present.intervals import as_columns, as_worded_columns
from denshare.tables import new_table


def as_file(table: IntervalTable, export: Export) -> bytes:
    if export.format == "fhir":
        return fhir.bundle(table, export)
    return new_table(as_columns(table, export), export.format or "csv")


def as_sheet(table: IntervalTable, kind: Literal["csv", "xlsx"]) -> bytes:
    """For people to read: the same, with headings in words."""
    return new_table(as_worded_columns(table), kind)


def export(table: IntervalTable, format: str = "csv", **options: object) -> bytes:
    """The file of an answer of `intervals`, or of an approval's `table`. `options` are the fields of `Export`."""
    return as_file(table, Export.checked({"format": format, **options}))
