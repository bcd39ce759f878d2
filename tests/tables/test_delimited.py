"""However a CSV file is saved, it reads as the clean one does, or is refused with the cause."""

import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from denshare.errors import InvalidInput
from denshare.tables import read_table, with_columns

CLEAN = "id,level,cost\nA,5.5,1200.25\nB,-6,980.5\nC,0.125,15000\n"
ROWS = [[5.5, 1200.25], [-6, 980.5], [0.125, 15000]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "quoted decimal commas": 'id,level,cost\nA,"5,5","1200,25"\nB,-6,"980,5"\nC,"0,125",15000\n',
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("15000", '"15,000"'),
    "thousands points": GERMAN.replace("1200", "1.200").replace("15000", "15.000"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200").replace("15000", "15 000"),
    "signs and exponents": CLEAN.replace("-6", "\u22126").replace("15000", "+1.5E4"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.replace("A", "Müller").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\r\n" + GERMAN,
    "title": "Lab export, ward 3, 2024\n\n" + CLEAN,
    "notes": "Export;;\nYear:;2024;\n# by; the; lab\n;;\n" + GERMAN,
    "units": CLEAN.replace("cost\n", "cost\n,mg/dL,(EUR)\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing delimiters": CLEAN.replace("\n", ",\n").replace("cost,", "cost"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("A", '"A, ""the first""\nline"').replace("B", '5" B').replace("5.5", '"5.5"'),
    "capitals": CLEAN.upper(),
    "totals and footnotes": CLEAN + "Total,-0.375,17180.75\n\nAverage:,0,0\nSource: the lab\n",
    "numpy's header": "# " + CLEAN,
}


def rows_of(text, columns=("level",), **options):
    return read_table(text if isinstance(text, bytes) else text.encode(), **options).select(columns)


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_clean_files_rows(way):
    selection = rows_of(SAVED[way], ["level", "cost"])
    assert (selection.rows.tolist(), selection.skipped) == (ROWS, 0)


@pytest.mark.parametrize("text", ["level\n5,5\n6,25\n", "Lab export\nlevel\n5.5\n\n6.25", 'level\n"5,5"\n"6,25"\n'])
def test_a_file_of_one_column(text):
    assert rows_of(text).rows.tolist() == [[5.5], [6.25]]


def test_rows_that_lack_a_value_or_an_id_are_skipped():
    table = read_table(b"id,level\n007,1\nB,\nC,NA\nD, n/a\nE,#N/A\nF\n,7\n7,8\n")
    selection = table.select(["level"], person="ID")
    assert (selection.rows.tolist(), selection.people.tolist(), selection.skipped) == ([[1], [8]], ["7", "7"], 6)
    assert np.flatnonzero(selection.kept).tolist() == [0, 7]


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.234), (".", 1234)])
def test_decimal_settles_an_ambiguous_number(decimal, expected):
    assert rows_of("id;level\nA;1,234\n", decimal=decimal).rows.item() == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id;level\nA;7\nB;8,765\n", "row 3, column 'level' is ambiguous"),
        ("id\tlevel\nA\t8.765\nB\t7\n", "row 2, column 'level' is ambiguous"),
        ("id;level\nA;8,765\nB;1,5\n", "row 2, column 'level' is ambiguous"),
        ('id,level\nA,8.765\nB,"1,5"\nC,"2,5"\n', "row 2, column 'level' seems to have a decimal point, but row 3"),
        ("Title\n\nid,level\nA,1\n\nB,<8765\n", "row 6, column 'level' is not a number"),
        ("level\nabout 8765\n1\n2\n", "row 2, column 'level' is not a number"),
        ("id,level\nA,1\nB,inf\n", "row 3, column 'level' is not a number"),
        ("id,level\nA,1\nB,8,765\nC,2\nD,3\n", "row 3 has more cells than the header"),
        ("id,level\n1,A,8765\n2,B,3\n", "row 2 has more cells than the header"),
        ('level,id\n1,A\n2,"8765\n3,C\n', "a quote opens in line 3"),
        ("id,level\nA,1\nSubtotal,8765\nB,2\n", "row 3 is labelled as a total"),
        ("level\n" + "876.5\n" * 10 + "8765\n", "row 12 is the sum of the rows above"),
        ("8,765\n3\n", "no header to tell"),
        ("Level,LEVEL\n1,8765\n", "2 columns named 'level'"),
        ("id,cost\nA,8765\n", "no column is named 'level'; the file has id, cost"),
        ("id,level\n8765,\n", "every row lacks a value"),
        ("id,level\n", "no rows of data"),
        ("", "no rows of data"),
        ('{"x": [8765]}', "holds JSON"),
        (gzip.compress(b"level\n8765\n", mtime=0), "do not compress it"),
        (b"\xd0\xcf\x11\xe08765", "old .xls"),
        (b"PK\x03\x048765", "damaged"),
        (b"PAR1\x008765", "damaged"),
    ],
)
def test_a_refusal_names_the_cause_and_no_value(content, cause):
    with pytest.raises(InvalidInput) as refused:
        rows_of(content)
    assert cause in str(refused.value)
    assert "765" not in str(refused.value)
    assert refused.value.__context__ is None


CELLS = st.sampled_from(["7", "1,234", "1.234", "1,5", "1.5", "1.234,5", "1,234.5", "NA", "", "pending", "Total"])


@settings(max_examples=150, deadline=None, database=None)
@given(st.sampled_from(",;\t"), st.lists(CELLS, min_size=1, max_size=4), st.tuples(CELLS, CELLS), st.booleans())
def test_no_row_changes_how_the_others_are_read(delimiter, others, rivals, comes_first):
    readings = set()
    for extra in ([], *([("extra", rival)] for rival in rivals)):
        records = [(f"other{number}", cell) for number, cell in enumerate(others)]
        rows = [("id", "level"), *(extra + records if comes_first else records + extra)]
        with suppress(InvalidInput):
            table = read_table("".join(f'{label}{delimiter}"{cell}"\n' for label, cell in rows).encode())
            selection = table.select(["level"], person="id")
            readings.add(tuple(selection.rows[selection.people != "extra", 0]))
    assert len(readings) <= 1


@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*'a15,;\t.-" #:\r\0é', "\n", "\n", "NA", "Total", "sep="]), max_size=25).map("".join))
def test_any_text_is_refused_or_survives_being_written_back(text):
    try:
        table = read_table(text.encode())
        selection = table.select(table.numeric_names[:1])
    except InvalidInput:
        return
    written = with_columns(table, selection.kept, {"copy": selection.rows[:, 0]}, "parquet")
    assert read_table(written).select(["copy"]).rows.tolist() == selection.rows.tolist()


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("text", "place"), [("id,level\nA,5\nMüller,6\n", "row 3"), ("Café,level\nA,5\nB,6\n", "the header")]
)
def test_lost_letters_are_never_written_back(text, place, kind):
    with pytest.raises(InvalidInput, match=f"^{place} has letters that are not in UTF-8"):
        with_columns(read_table(text.encode("cp1252")), np.ones(2, dtype=bool), {"p": [1, 2]}, kind)


@pytest.mark.parametrize(
    ("content", "written"),
    [
        ("Löwe's lab\n\nid,level\nA,5\n".encode("cp1252"), "id,level,p\nA,5,1\n"),
        ("id,level\n\ufffd,5\n".encode(), "id,level,p\n\ufffd,5,1\n"),
    ],
)
def test_a_file_is_written_back_if_its_records_lost_nothing_in_reading(content, written):
    assert with_columns(read_table(content), np.ones(1, dtype=bool), {"p": [1]}).decode() == written
