"""Titles, units, notes and summaries are told from records, and each row that is left out is reported."""

import numpy as np
import pytest

import denshare
from denshare.errors import InvalidInput
from denshare.tables import read_table
from tests.tables.test_packed import parquet, workbook

LEVELS = [2.31, 2.44, 2.18, 2.52, 2.27, 2.39, 2.61, 2.35, 2.22, 2.48]
NAMES = ["Ames", "Berg", "Cole", "Dahl", "Egan", "Fox", "Gray", "Holm", "Ito", "Juhl"]
LABELS = {
    "codes": [f"P-{number:02}" for number in range(10)],
    "serials": range(1, 11),
    "dates": [f"2025-03-{day}" for day in range(10, 20)],
    "names": NAMES,
    "wards": ["East", "West"] * 5,
}


def lines(labels="codes"):
    return "".join(f"{label},{level}\n" for label, level in zip(LABELS[labels], LEVELS, strict=True))


def read(text, **options):
    return read_table(text.encode(), **{"private": False} | options)


def levels(table, name="level"):
    return table.select([name]).rows[:, 0].tolist()


def left_out(table):
    assert all(notice.values["count"] == len(notice.rows) and str(notice) for notice in table.notices)
    return {notice.code: notice.rows for notice in table.notices}


def refusal(text, **options):
    with pytest.raises(InvalidInput) as refused:
        levels(read(text, **options))
    return refused.value.notices[0].code, refused.value.notices[0].rows


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("unit", ["10^9/L", "10*3/µL", "10⁹/л", "1/min", "fL", "%", "mL/min/1.73 m2", "[mm Hg]", "s"])
def test_a_row_of_units_is_read_whatever_the_unit(unit, labels, private):
    table = read(f"id,level\n,{unit}\n{lines(labels)}", private=private)
    assert (levels(table), table.units, left_out(table)) == (LEVELS, [None, unit.strip("[]")], {"row_of_units": (2,)})


def test_units_may_have_a_label_or_stand_in_a_file_of_one_column():
    assert read(f"id,level\nEinheit,mmol/l\n{lines()}").units == [None, "mmol/l"]
    assert read("Export\nlevel\n(years)\n\n5\n6\n").units == ["years"]
    assert read("cells,volume\n10^9/L,fL\n5.5,90\n").units == ["10^9/L", "fL"]


def test_a_record_that_lacks_its_first_value_is_no_row_of_units():
    assert refusal("cost,level\n,pending\n1.5,5\n2.5,6\n") == ("text_for_number", (2,))


@pytest.mark.parametrize("first", [",haemolysed", "qxv,(refused - on dialysis)", "qxv,n/d", "qxv,mg/dL", "Zorn,%"])
def test_a_sources_first_record_is_no_row_of_units(first):
    table = read(f"id,level\n{first}\n{lines('names')}", private=True, header_row=1)
    assert (table.units, len(table)) == ([None, None], 11)


@pytest.mark.parametrize("cell", ["(refused - on dialysis)", "n/d"])
def test_what_a_source_cannot_tell_from_a_unit_is_typed_or_declared_missing(cell):
    def units(**options):
        return denshare.plan(read(f"id,level\n,{cell}\n{lines()}", private=True), **options).units

    with pytest.raises(InvalidInput, match="a unit that is not known"):
        units()
    assert (units(missing=[cell]), units(metadata={"units": ["scoops"]})) == ([None], ["scoops"])


def test_a_row_of_units_may_not_contradict_the_heading():
    with pytest.raises(InvalidInput, match="headed as in mmol/L"):
        levels(read(f"id,level (mmol/L)\n,mg/dL\n{lines()}"))


@pytest.mark.parametrize(
    ("first", "code"),
    [
        ("P-99,<5", "needs_exact_cells"),
        (",<5 mg/L", "censored_without_limit"),
        (",5 mg/L", "text_for_number"),
        ("P-99,pending", "text_for_number"),
        ("P-99,n/d", "text_for_number"),
        ("P-99,(haemolysed)", "text_for_number"),
    ],
)
def test_a_first_record_of_text_is_neither_units_nor_the_header(first, code):
    assert refusal(f"id,level\n{first}\n{lines()}") == (code, (2,))


def test_a_first_record_that_nothing_tells_from_a_header_is_settled_by_the_headers_row():
    text = f"id,level\nZorn,pending\n{lines('names')}"
    assert refusal(text, private=True) == ("no_such_heading_in_row", (2,))
    assert refusal(text, header_row=1) == ("text_for_number", (2,))


@pytest.mark.parametrize("above", ["Export,Ward\n", ",Chemistry\n", "Year:,2025\n", "Run,12,,\nExport\n\n"])
@pytest.mark.parametrize("heading", ["level", "level (mmol/L)", "Neut%"])
def test_what_stands_above_the_header_is_reported(above, heading):
    table = read(f"{above}id,{heading}\n{lines()}", header_row=4 if above.startswith("Run") else None)
    assert (levels(table, heading), table.header_row) == (LEVELS, above.count("\n") + 1)
    assert left_out(table) == {"rows_above_header": tuple(range(1, len(above.split()) + 1))}


@pytest.mark.parametrize("text", ["id,NA\nP1,140\nP2,141\n", "NA\n140\n141\n", "K,NA\n4.1,140\n4.4,141\n"])
def test_a_column_may_be_headed_na(text):
    assert levels(read(text), "NA") == [140, 141]


SUMMARIES = [
    "Insgesamt,23.77\n",
    "Среднее,2.377\n",
    "平均,2.377\n標準偏差,0.137\n",
    "\nMoy.,2.38\nÉcart-type,0.14\nCV%,5.8\nn,10\n",
    "\nTotal (n=10),23.77\n",
]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("foot", SUMMARIES)
def test_summaries_are_left_out_at_a_target_and_refused_at_a_source(foot, labels):
    text = f"id,level\n{lines(labels)}{foot}"
    rows = tuple(number for number, line in enumerate(foot.splitlines(), start=12) if line)
    table = read(text)
    assert (levels(table), left_out(table)) == (LEVELS, {"summaries": rows})
    assert refusal(text, private=True) == ("summaries_suspected", rows)
    table = read(text, private=True, rows=(2, 11))
    assert (levels(table), left_out(table)) == (LEVELS, {"rows_outside": rows})


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (f"id,level\n{lines()}Upper limit,2.65\n", (12,)),
        (f"id,level\n{lines()}2SD,0.27\n", (12,)),
        (f"id,level\n{lines()}Mean,2.38\nZorn,<2\n", (12, 13)),
        (f"id,level\nUpper limit,2.65\n{lines()}", (2,)),
        (f"id,level\n{lines()},2.38\n", (12,)),
        (f"id,level\n{lines('wards')}Mean,2.38\n", (12,)),
        (f"id,level\n{lines('names')}\nMin,2.18\nMax,2.61\n", (13, 14)),
        (f"id,level\n{lines('names')}Mean,2.38\nSD,0.14\n", (12, 13)),
        ("level\n" + "\n".join(map(str, [*LEVELS, 2.38, 0.14, 10])), (12, 13, 14)),
        ("level\n" + "\n".join(map(str, [*LEVELS, "", 2.38])), (13,)),
        ("age,level\n" + "".join(f"{40 + n % 2},{level}\n" for n, level in enumerate(LEVELS)) + "Mean,2.38\n", (12,)),
    ],
)
def test_a_row_that_may_be_a_summary_is_refused_until_the_rows_are_given(text, rows):
    assert refusal(text) == ("summaries_suspected", rows)
    assert set(rows) <= set(read(text, rows=(2, 99)).row_numbers)


@pytest.mark.parametrize("labels", LABELS)
def test_subtotals_among_the_records_are_refused(labels):
    first, second = "".join(lines(labels).splitlines(True)[:5]), "".join(lines(labels).splitlines(True)[5:])
    text = f"id,level\n{first}Teilsumme,11.72\n{second}Teilsumme,12.05\n{first}"
    assert refusal(text) == ("summaries_among_records", (7, 13))


@pytest.mark.parametrize("last", ["P-10,2.38\n", "\nP-10,2.38\n", "P-10,2.61\n", "P-10,999\n"])
def test_a_record_that_equals_a_statistic_stays(last):
    assert len(read(f"id,level\n{lines()}{last}")) == 11


@pytest.mark.parametrize("private", [False, True])
def test_records_may_be_labelled_total(private):
    text = "part,level\n" + "".join(f"{'Free' if n < 5 else 'Total'},{level}\n" for n, level in enumerate(LEVELS))
    assert levels(read(text, private=private)) == LEVELS


@pytest.mark.parametrize("ids", ["3f9a 07c1 b2e4 9d0d 51aa cafe", "cafe 3f9a 07c1 b2e4 9d0d 51aa", "S0 S1 S2 S3 S4 S5"])
def test_an_id_is_not_taken_for_a_summarys_label(ids):
    text = "id,level\n" + "".join(f"{own},{level}\n" for own, level in zip(ids.split(), "354444", strict=True))
    assert levels(read(text)) == [3, 5, 4, 4, 4, 4]


def test_a_long_files_total_is_found():
    values = np.random.default_rng(0).integers(60, 120, 5000)
    assert refusal("level\n" + "\n".join(map(str, [*values, values.sum()]))) == ("summaries_suspected", (5002,))


@pytest.mark.parametrize("seed", range(40))
def test_every_row_of_an_ordinary_file_is_a_record_or_is_reported(seed):
    random = np.random.default_rng(seed)
    values = random.lognormal(3, 0.4, random.integers(5, 60)).round(seed % 3).tolist()
    label = [lambda n: f"S{n}", lambda n: n + 1, lambda n: NAMES[n % 10], lambda n: "FM"[n % 2]][seed % 4]
    rows = [["Lab export"]] * (seed % 2) + [["id", "level"]] + [["", "U/L"]] * (seed % 5 < 2)
    rows += [[label(n), value] for n, value in enumerate(values)]
    rows += [["Summe", round(sum(values), 2)]] * (seed % 7 < 3) + [[], ["Printed by the lab"]] * (seed % 3 == 0)
    text = "".join(";".join(map(str, row)) + "\n" for row in rows)
    table = read_table(workbook(Data=rows) if seed > 30 else text.encode(), private=False)
    assert levels(table) == values
    told = [table.header_row, *table.row_numbers, *(row for rows in left_out(table).values() for row in rows)]
    assert sorted(told) == [number for number, row in enumerate(rows, start=1) if row]


def test_footnotes_are_reported_and_text_among_numbers_is_no_footnote():
    table = read(f"id,level\n{lines()}* fasting\n\nPrinted by Ann, ward C, east wing\n")
    assert (levels(table), left_out(table)) == (LEVELS, {"notes": (12, 14)})
    assert refusal("level\n5\n6\nbelow the limit\n") == ("text_for_number", (4,))


def test_the_header_and_the_rows_settle_the_layout():
    text = "a,b\n1,2\n\n2024,2025\n3,4\n5,6\n7,8,9\n"
    table = read(text, header_row=4, rows=(6, 6), decimal=".")
    assert (table.names, levels(table, "2025")) == (["2024", "2025"], [6])
    assert left_out(table) == {"rows_above_header": (1, 2), "rows_outside": (5, 7)}
    assert len(read("A,pending\nB,5\n", header_row=0)) == 2
    assert levels(read("note\n" * 300 + "id,level\nA,5\n", header_row=301)) == [5]
    table = read_table(parquet({"level": [1, 2, 3]}), rows=(2, None))
    assert (levels(table), left_out(table)) == ([2, 3], {"rows_outside": (1,)})


def test_the_rows_of_a_second_table_are_not_read_under_the_firsts_header():
    text = f"id,level\n{lines()}\nid,cost\nQ1,70\nQ2,80\n"
    assert refusal(text, rows=(14, 15)) == ("second_header", (13,))
    assert levels(read(text, header_row=13, rows=(14, 15)), "cost") == [70, 80]


@pytest.mark.parametrize(
    "options",
    [{"header_row": -1}, {"header_row": 50}, {"rows": (5, 3)}, {"rows": (0, 3)}, {"header_row": 2, "rows": (2, 4)}],
)
def test_an_impossible_layout_is_refused(options):
    with pytest.raises(InvalidInput, match=r"^(header_row|rows): "):
        read(f"id,level\n{lines()}", **options)


def test_some_rows_keep_their_numbers():
    table = read(f"id,level\n,g/L\n{lines()}").take(np.arange(10) % 5 == 0)
    assert (levels(table), table.row_numbers.tolist(), table.units) == ([2.31, 2.39], [3, 8], [None, "g/L"])
