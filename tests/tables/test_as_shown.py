"""A cell is read as people see it, and a few patients are not taken for their own summary."""

import io

import numpy as np
import openpyxl
import pytest
import xlsxwriter

from denshare.errors import InvalidInput
from denshare.tables import read_table, with_columns


def sheet_with(number_format):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet, shown = book.add_worksheet(), book.add_format({"num_format": number_format})
        sheet.write_row("B2", ["id", "glucose", "HbA1c"])
        for row, values in enumerate([("P1", 90, 5.1), ("P2", 95, 0.054), ("P3", 99, 6.2)], start=3):
            sheet.write_row(f"B{row}", values)
        sheet.write("D4", 0.054, shown)
        sheet.write_blank("H9", None, shown)
    return read_table(stream.getvalue(), private=False)


@pytest.mark.parametrize("number_format", [9, 10, "0.0%", "0.0\\ %;[Red]-0.0\\ %"])
def test_a_percentage_is_refused_where_it_is_used_and_kept_where_it_is_not(number_format):
    table = sheet_with(number_format)
    with pytest.raises(InvalidInput, match=r"row 4, column 'HbA1c' is not a number but '5\.4%'"):
        table.select(["HbA1c"])
    written = with_columns(table, table.select(["glucose"]).kept, {"flag": ["", "", "H"]})
    cell = openpyxl.load_workbook(io.BytesIO(written)).active["C3"]
    assert (cell.value, cell.number_format[-1]) == (0.054, "%")


@pytest.mark.parametrize("number_format", ['0.000"%"', "0.000\\%", "0.000"])
def test_a_percent_sign_that_scales_nothing_is_ignored(number_format):
    assert sheet_with(number_format).select(["HbA1c"]).rows[:, 0].tolist() == [5.1, 0.054, 6.2]


@pytest.mark.parametrize("private", [False, True])
def test_a_few_patients_with_repeated_values_are_all_records(private):
    random = np.random.default_rng(0)
    for _ in range(60):
        count = random.integers(3, 7)
        choices = ["F", "M", "X"], [30, 91], [4.2, 7.4], [140], [20, ">5"]
        rows = zip(*(random.choice(own, count).astype(str) for own in choices), strict=True)
        text = "\n".join(["sex,age,K,Na,ALT", *map(",".join, rows)])
        assert len(read_table(text.encode(), private=private)) == count
