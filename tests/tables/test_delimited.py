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
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "a zero byte": CLEAN.replace("A", "A\0"),
    "UTF-32": CLEAN.encode("utf-32"),
    "a title with commas": "Lab export, ward 3, 2024\n" + GERMAN.replace("15000", "15000,0"),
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
    "footnotes": CLEAN + "\nAverage:,0,0\nSource: the lab\n",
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
        ("Title\n\nid,level\nA,1\n\nB,<8765\n", "row 6, column 'level': a censored value"),
        ("level\nabout 8765\n1\n2\n", "row 2, column 'level' is not a number"),
        ("id,level\nA,1\nB,inf\n", "row 3, column 'level' is not a number"),
        ("id,level\nA,1\nB,8,765\nC,2\nD,3\n", "row 3 has more cells than the header"),
        ("Probe,level\nA,8,765\nB,2,5\n", "row 2 has more cells than the header"),
        ("Probe,level\n1,8,765\n2,2,5\n", "row 2 has more cells than the header"),
        ('id,note,level\nA,",8765\nB,ok,2\nC,",3\n', "row 2, column 'note': a cell in quotes spans lines"),
        ('id,note,level\nA,ok,1\nNB:,",8765\nB,ok,2\nC,",3\n', "row 3, column 'note': a cell in quotes spans lines"),
        ("id,8765 ok\nid,fine\nA,2\n", "rows 1, 2 both name a column"),
        ("id,8765 ok\nZorn,fine\nA,2\n", "in row 2, which was taken for the header"),
        ("id,level\nA,8765\nMüller,3\n".encode("cp1252"), "line 3 has a letter that is not in UTF-8"),
        ("level,note\n8765,a;1\n2,b;2\n3,c\n", "say which it is in a first line, such as sep=,"),
        ("id,level\n1,A,8765\n2,B,3\n", "row 2 has more cells than the header"),
        ('level,id\n1,A\n2,"8765\n3,C\n', "a quote opens in line 3"),
        ("id,level\nA1,8000\nA2,765\nSubtotal,8765\nA3,5\n", "row 4 may hold totals"),
        ("level\n" + "876.5\n" * 10 + "8765\n", "row 12 may hold totals"),
        ("8,765\n3\n", "one number or two"),
        ("4,3\n5,1\n", "one number or two"),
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


CELLS = st.sampled_from(
    ["7", "14", "1,234", "1.234", "1,5", "1.5", "1.234,5", "1,234.5", "NA", "", "pending", "Total", "<5", "g/L", "7\n"]
)
LABELS = st.sampled_from(["S9", "Total", "Mean:", "", "# note", "no more sample left", "Müller", "7", '"'])
RIVALS = st.tuples(LABELS, CELLS, st.sampled_from(["", "\n"]), st.sampled_from(["utf-8", "cp1252"]))


@settings(max_examples=250, deadline=None, database=None, derandomize=True)
@given(st.sampled_from(",;\t"), st.lists(st.tuples(LABELS, CELLS), max_size=3), RIVALS, st.integers(0, 9), st.data())
def test_no_row_changes_how_the_others_are_read(delimiter, odd, rival, place, data):
    def line(label, cell, key):
        return delimiter.join([label, f'"{cell}"' if delimiter in cell or "\n" in cell else cell, key]) + "\n"

    plain = [(f"S{number}", "7") for number in range(data.draw(st.integers(0, 6)))]
    lines = [line(*row, f"k{n}").encode() for n, row in enumerate(data.draw(st.permutations(plain + odd)))]
    label, cell, gap, encoding = rival
    readings = set()
    for extra in ([], [(gap + line(label, cell, "extra")).encode(encoding)]):
        with suppress(InvalidInput):
            content = b"".join([line("id", "level", "key").encode(), *lines[:place], *extra, *lines[place:]])
            selection = read_table(content).select(["level"], person="key")
            others = selection.people != "extra"
            readings.add((*selection.people[others], *selection.rows[others, 0]))
    assert len(readings) <= 1


@settings(max_examples=200, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from([*'a15,;\t.-" #:\r\0é', "\n", "\n", "NA", "Total", "sep="]), max_size=25).map("".join))
def test_any_text_is_refused_or_survives_being_written_back(text):
    try:
        table = read_table(text.encode())
        selection = table.select(table.numeric_names[:1])
    except InvalidInput:
        return
    written = with_columns(table, selection.kept, {"copy": selection.rows[:, 0]}, "parquet")
    assert read_table(written, rows=(1, len(table))).select(["copy"]).rows.tolist() == selection.rows.tolist()


@pytest.mark.parametrize(
    ("encoding", "heading", "name"),
    [
        ("cp1252", "Harnsäure (µmol/L)", "Jürgen"),
        ("latin-1", "Protéines", "Anaïs"),
        ("cp1251", "Креатинин", "Смирнов"),
        ("utf-8", "Wapń ≥ ±°", "Żak"),
        ("utf-16", "血糖", "山田"),
    ],
)
def test_letters_are_read_and_written_back_in_the_files_encoding(encoding, heading, name):
    table = read_table(f"id;{heading}\n{name};5,5\nB;6\n".encode(encoding), private=False)
    assert table.select([heading]).rows.tolist() == [[5.5], [6]]
    assert [notice.code for notice in table.notices] == ["encoding_guessed"] * (encoding[:3] != "utf")
    written = with_columns(table, np.ones(2, dtype=bool), {"p": [1, 2]})
    assert written == f"id;{heading};p\n{name};5,5;1\nB;6;2\n".encode(encoding)


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(st.text("ab1é µ°≤±ü€Ж糖%^<", min_size=1, max_size=30))
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    table = read_table(f"level;note\n5;x{text}\n".encode(), header_row=1)
    assert table.column("note").text().to_pylist() == [f"x{text}"]


@pytest.mark.parametrize("private", [False, True])
def test_any_encoding_may_be_given_and_a_byte_order_mark_overrules_it(private):
    text = "id;Wapń\nŻak;2,5\nB;2,25\n"
    for content in (text.encode("cp1250"), text.encode("utf-8-sig"), text.encode("utf-16")):
        table = read_table(content, encoding="cp1250", private=private)
        assert (table.select(["Wapń"], person="id").rows.tolist(), table.notices) == ([[2.5], [2.25]], [])
    for encoding, cause in [("ascii", "line 1 has a letter"), ("hex", "no such encoding"), ("nope", "no such enc")]:
        with pytest.raises(InvalidInput, match=cause):
            read_table(text.encode("cp1250"), encoding=encoding, private=private)


POTASSIUM = "4,1\n3,8\n4,6\n5,0\n3,9\n4,2\n"


@pytest.mark.parametrize(
    ("heading", "is_asked"),
    [
        ("K, mmol/L", False),
        ('"K, Serum"', False),
        ("K, Serum", True),
        ("K,mmol/L", True),
        ("K,Serum", True),
        ("", True),
    ],
)
def test_decimal_commas_under_a_heading_with_a_comma_are_one_column(heading, is_asked):
    content = f"{heading}\n{POTASSIUM}".encode()
    if is_asked:
        with pytest.raises(InvalidInput, match="one number or two"):
            read_table(content)
        assert len(read_table(content, decimal=".").names) == 2
    table = read_table(content, decimal="," if is_asked else None)
    assert table.names == [heading.strip('"') or "column1"]
    assert table.select(table.names).rows[:, 0].tolist() == [4.1, 3.8, 4.6, 5, 3.9, 4.2]


def test_two_columns_of_whole_numbers_stay_two():
    assert rows_of("age,level\n" + "".join(f"{30 + n % 9},{70 + n}\n" for n in range(20))).rows.sum() == 1590


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ('"level"\t"cost"\n"1"\t5.5\t9\n"2"\t6\t8\n', True),
        ('"level"\n"a"\t5.5\n"b"\t6\n', True),
        ("level,cost\n1,5.5,9\n3,6,NA\n", True),
        ("level\tcost\tnote\n1\t5.5\t9\t\n2\t6\t8\t\n", False),
        ("level\tnote\n1\t5.5\t\n2\t6\tlate\n", False),
    ],
)
def test_rs_row_names_are_not_read_as_the_first_column(text, private):
    table = read_table(text.encode(), private=private)
    assert table.select(["level"]).rows.tolist() == [[5.5], [6]]
    assert [notice.code for notice in table.notices] == ["row_names"]


def test_row_names_that_could_be_trailing_delimiters_are_asked_about():
    text = "Probe;level;cost\n1;5;9;\n2;6;8;\n"
    with pytest.raises(InvalidInput, match="unclear which column"):
        rows_of(text, private=False)
    for selection in (rows_of(text, header_row=1), rows_of(text.replace("Probe", "Sample"))):
        assert selection.rows.tolist() == [[5], [6]]


@pytest.mark.parametrize("dittos", [1, 2, 3])
def test_ditto_marks_swallow_no_record_at_a_target(dittos):
    text = "id;note;level\nA;ok;1\n" + 'B;";2\nC;ok;3\n' * dittos
    assert rows_of(text, private=False).rows[:, 0].tolist() == [1] + [2, 3] * dittos


def test_a_cell_that_spans_lines_is_reported():
    [notice] = read_table(b'id,note,level\nA,ok,1\nB,"came\nvery\nlate",2').notices
    assert (notice.code, notice.column, notice.rows, notice.values["lines"]) == ("cell_spans_lines", "note", (3,), 3)
