"""Cells become numbers, or one refusal lists all that do not."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from denshare.errors import InvalidInput
from denshare.formats.options import SourceInput
from denshare.intake import observed
from denshare.tables import read_table
from tests.tables.test_packed import workbook

MESSY = "id;a;b\nS1;1;2\nS2;Clotted;<5\nS3;clotted;≤5\nS4;7 mg;>= 900\nS5;late;03.05.2024\nS6;4;<LOD\nS7;5;6\n"


def numbers(content, missing=(), names="ab", **options):
    table = read_table(content if isinstance(content, bytes) else content.encode(), **options)
    return table.observations(table.chosen(list(names), None), missing).exact


def kinds(*arguments, **options):
    with pytest.raises(InvalidInput) as refused:
        numbers(*arguments, **options)
    assert all(notice.values["count"] == len(notice.rows) for notice in refused.value.notices)
    return [(notice.column, notice.values.get("text", notice.code), notice.rows) for notice in refused.value.notices]


def test_a_target_is_told_each_text_and_a_source_each_class():
    rest = [("b", "censored_without_limit", (7,)), ("b", "date_for_number", (6,))]
    assert kinds(MESSY, private=False) == [("a", "Clotted", (3, 4)), ("a", "7 mg", (5,)), ("a", "late", (6,)), *rest]
    assert kinds(MESSY) == [("a", "number_with_text", (5,)), ("a", "not_a_number", (3, 4, 6)), *rest]


def test_a_long_list_of_texts_is_cut_short_and_still_counts_every_cell():
    found = kinds("id,a\nS0,1\n" + "".join(f"S{n},note {'x' * n}\n" for n in range(1, 30)), names="a", private=False)
    assert (len(found), sum(len(rows) for *_, rows in found)) == (9, 29)


def test_declared_text_and_codes_are_missing_in_any_letter_case():
    rows = [["id", "a"], ["S1", 1.5], ["S2", "HÄMOLYTISCH"], ["S3", -999], ["S4", "-999.0"], ["S5", 2]]
    for content in (workbook(Data=rows), "".join(f"{label},{cell}\n" for label, cell in rows)):
        read = numbers(content, [" hämolytisch", "-999", "<NA>"], "a")
        np.testing.assert_equal(read[:, 0], [1.5, np.nan, np.nan, np.nan, 2])


def test_a_censored_cell_is_all_that_lies_past_its_limit():
    table = read_table("id;a\nS1;<0,5\nS2;≤ 5\nS3;>=1.000,5\nS4;7,25\nS5;\n".encode())
    rows = table.observations(table.chosen(["a"], None), missing=["5"])
    np.testing.assert_equal(rows.low[:, 0], [-np.inf, -np.inf, 1000.5, 7.25, np.nan])
    np.testing.assert_equal(rows.high[:, 0], [0.5, 5, np.inf, 7.25, np.nan])


@pytest.mark.parametrize("text", ["<5", "<= 5", "≤5", ">1000", "<LOD"])
def test_a_censored_value_cannot_be_declared_missing(text):
    with pytest.raises(InvalidInput, match=r"^missing: .* would bias the limits$"):
        numbers(MESSY, [text])


@pytest.mark.parametrize(("other", "expected"), [("0.5", 4.125), ("0,5", 4125)])
def test_only_a_target_learns_the_decimal_mark_from_another_column(other, expected):
    text = f"id\ta\tb\nS1\t4.125\t{other}\nS2\t4.125\t{other}\n"
    assert numbers(text, names="a", private=False).tolist() == [[expected]] * 2
    with pytest.raises(InvalidInput, match="ambiguous"):
        numbers(text, names="a")


def test_a_wide_table_is_read_in_little_more_memory_than_its_numbers():
    cells = np.random.default_rng(0).normal(size=(40_000, 50))
    cells[::7] = np.nan
    options = SourceInput(x=pd.DataFrame(cells).add_prefix("t"), by={})
    tracemalloc.start()
    try:
        rows = observed(options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(rows.low, cells[np.arange(len(cells)) % 7 > 0])
    assert peak < 1.7 * cells.nbytes
