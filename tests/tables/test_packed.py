"""Workbooks and Parquet files, and the limits on every kind of file."""

import io
import tempfile
from datetime import date, timedelta
from decimal import Decimal
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from denshare.errors import InvalidInput
from denshare.limits import MAX_FILE_COLUMNS, MAX_FILE_ROWS
from denshare.tables import read_table, with_columns


def workbook(**sheets):
    """Each sheet is a list of rows, or a dictionary of them by the place of their first cell."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            placed = rows if isinstance(rows, dict) else {f"A{number}": row for number, row in enumerate(rows, 1)}
            for place, row in placed.items():
                sheet.write_row(place, row)
    return stream.getvalue()


def parquet(columns, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, **options)
    return stream.getvalue()


def test_a_sheet_may_have_a_title_a_margin_and_numbers_stored_as_text():
    rows = {"A1": ["Export"], "B3": ["day", "Level"], "B4": [date(2024, 1, 2), 1.234], "B6": ["B", " 2,5"]}
    table = read_table(
        workbook(Notes=[["Read me"]], Data=rows | {"B7": ["C", "#N/A"], "B8": ["Total", 3.734]}), private=False
    )
    assert (table.names, table.numeric_names, table.row_numbers.tolist()) == (["day", "Level"], ["Level"], [4, 6, 7])
    assert table.select(["level"]).rows.tolist() == [[1.234], [2.5]]


def test_among_several_sheets_of_numbers_one_must_be_named():
    content = workbook(May=[["level"], [1]], June=[["level"], [2]])
    assert read_table(content, sheet="june").select(["level"]).rows.item() == 2
    for sheet in (None, "July"):
        with pytest.raises(InvalidInput, match="name one of May, June"):
            read_table(content, sheet=sheet)


@pytest.mark.parametrize("cell", [True, date(2024, 1, 2), timedelta(minutes=5)])
def test_a_truth_value_a_date_or_a_duration_is_not_a_number(cell):
    for content in (workbook(Data=[["level"], [1], [cell]]), parquet({"level": [None, None, cell]})):
        with pytest.raises(InvalidInput, match="row 3, column 'level' is not a number"):
            read_table(content).select(["level"])


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_numbers_of_any_type_are_read(encoding):
    numbers = {
        "whole": [1, 2, 3],
        "exact": [Decimal("1.5"), None, Decimal("1.0")],
        "real": [2.5, 1, np.nan],
        "text": list("789"),
    }
    options = {"use_dictionary": False, "column_encoding": {"text": encoding}} if encoding else {}
    table = read_table(
        parquet(numbers | {"tags": [["a"], [], None], "place": [{"x": "a"}] * 3}, row_group_size=2, **options)
    )
    assert table.numeric_names == list(numbers)
    assert table.select(list(numbers)).rows.tolist() == [[1, 1.5, 2.5, 7]]


def test_a_written_workbook_keeps_text_as_text_and_numbers_as_numbers(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    table = read_table(b"id,=note,level\n007,=1+1,-5.5\n012,{=A1},NA\n")
    written = with_columns(table, table.select(["level"]).kept, {"Level": [0.5]}, "xlsx")
    assert read_table(written).names == ["id", "=note", "level", "Level_2"]
    rows = list(openpyxl.load_workbook(io.BytesIO(written)).active.rows)
    assert [[cell.value for cell in row] for row in rows[1:]] == [
        ["007", "=1+1", -5.5, 0.5],
        ["012", "{=A1}", None, None],
    ]
    assert "f" not in {cell.data_type for row in rows for cell in row}


def test_a_workbook_written_back_keeps_its_dates_and_codes():
    table = read_table(workbook(Data=[["id", "day", "level"], ["007", date(2024, 1, 2), 3]]))
    sheet = openpyxl.load_workbook(io.BytesIO(with_columns(table, np.array([True]), {"p": [0.5]}))).active
    code, day, *numbers = list(sheet.values)[1]
    assert (code, day.date(), numbers) == ("007", date(2024, 1, 2), [3, 0.5])


def test_a_written_csv_keeps_its_dialect_and_disarms_formulas():
    table = read_table('sep=;\r\n@id;level\r\n"+A;é";-1,5\r\n-2+3;2\r\n'.encode("utf-8-sig"))
    written = with_columns(table, np.array([True, False]), {"p": [0.25]})
    assert written == "sep=;\r\n'@id;level;p\r\n\"'+A;é\";-1,5;0,25\r\n'-2+3;2;\r\n".encode("utf-8-sig")


def zip_bomb():
    stream = io.BytesIO(workbook(Data=[["level"], [1]]))
    with ZipFile(stream, "a", ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**24))
    return stream.getvalue()


def repeated_text(count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, dtype=np.int32), ["a" * 2**20])


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: b"a\n" + b"1\n" * (MAX_FILE_ROWS + 1), "10,000,000 rows"),
        (lambda: b"1," * MAX_FILE_COLUMNS * 100, "2,000 columns"),
        (lambda: b"a," * 1500 + b"\n1,1" * 70_000, "100,000,000 cells"),
        (zip_bomb, "unpacks to over"),
        (lambda: workbook(Data={"A1": [1], "XFD2": [1]}), "2,000 columns"),
        (lambda: workbook(Data={"A1": [1], "ALL20000": [1]}), "cells in its sheets"),
        (lambda: workbook(Data=[["a" * 30_000] * 100] * 100), "unpacks to over 256 MiB"),
        (lambda: parquet({"a": pa.nulls(MAX_FILE_ROWS + 1)}), "10,000,000 rows"),
        (
            lambda: parquet({"a": repeated_text(2000)}, store_schema=False, write_statistics=False),
            "unpacks to over 1,024 MiB",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused(content, limit):
    with pytest.raises(InvalidInput, match=limit):
        read_table(content())
