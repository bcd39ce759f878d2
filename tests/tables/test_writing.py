"""No value changes on its way into a scored file."""

import io
import traceback
from datetime import datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from denshare.errors import InvalidInput
from denshare.tables import read_table, with_columns
from tests.tables.every_type import CASES, check


def scored(content, kind):
    table = read_table(content)
    return with_columns(table, np.ones(len(table), dtype=bool), {"p": [0.5] * len(table)}, kind)


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case[0]))
def test_a_value_of_any_type_is_written_unchanged(case):
    check(*case)


@pytest.mark.parametrize(
    "cell",
    [
        "123456789012345678.0",
        "-123456789012345678",
        "0.12345678901234567891",
        "1e400",
        "1e-400",
        "-007",
        "+4915112345",
        "12E3",
        "none",
    ],
)
def test_text_that_a_number_would_change_stays_text(cell):
    content = f"level,other,real\n1,{cell},0.30000000000000004\n2,{cell},1.5e-7\n".encode()
    written = pq.read_table(io.BytesIO(scored(content, "parquet"))).to_pydict()
    assert (written["other"], written["real"]) == ([cell] * 2, [0.1 + 0.2, 1.5e-7])
    sheet = openpyxl.load_workbook(io.BytesIO(scored(content, "xlsx"))).active
    assert list(sheet.values)[1] == (1, cell, 0.1 + 0.2, 0.5)


@pytest.mark.parametrize("full", ["s" * 32_767, "s" + "\N{TEST TUBE}" * 16_383], ids=["letters", "pairs"])
def test_text_too_long_for_a_sheet_is_refused_with_its_place(full):
    content = f"level,note\n1,a\n\n2,{full}".encode()
    assert openpyxl.load_workbook(io.BytesIO(scored(content, "xlsx"))).active["B3"].value == full
    with pytest.raises(InvalidInput, match=r"^row 4, column 'note' has more than the 32,767 characters"):
        scored(content + b"s", "xlsx")


def test_sparks_timestamps_do_not_wrap_round():
    stream, never = io.BytesIO(), datetime(9999, 12, 31)
    pq.write_table(pa.table({"end": [never]}), stream, use_deprecated_int96_timestamps=True, store_schema=False)
    assert pq.read_table(io.BytesIO(scored(stream.getvalue(), "parquet")))["end"].to_pylist() == [never]


def test_a_failure_in_writing_quotes_no_cell(monkeypatch):
    def fail(sheet, row, column, text):
        raise ValueError(text.upper())

    monkeypatch.setattr("xlsxwriter.worksheet.Worksheet.write_string", fail)
    with pytest.raises(InvalidInput, match="cannot be written as that kind") as refused:
        scored(b"secret\n1\n", "xlsx")
    assert "SECRET" not in "".join(traceback.format_exception(refused.value))
    assert refused.value.__context__ is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_long_file_has_one_byte_order_mark_and_its_last_rows_are_as_safe_as_its_first(encoding):
    count = 70_000
    table = read_table(
        ("note,level\r\n" + "é,1\r\n" * (count - 1) + '"=a,b",2\r\n').encode(encoding), rows=(2, count + 1)
    )
    scores = np.append(np.full(count - 1, -0.5), -np.inf)
    written = with_columns(table, np.ones(count, dtype=bool), {"score": scores})
    expected = "note,level,score\r\n" + "é,1,-0.5\r\n" * (count - 1) + "\"'=a,b\",2,'-inf\r\n"
    assert written == expected.encode(encoding)
