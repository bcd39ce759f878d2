"""Odd workbooks are read, and those that would take minutes or gigabytes are refused first."""

import io
import random
import subprocess
import sys
from datetime import date
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
import xlsxwriter

from denshare.errors import InvalidInput
from denshare.tables import read_table
from tests.tables.test_packed import workbook

NAMESPACE = b'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
CELL, SHARED = b"<c><v>1</v></c>", b'<c t="s"><v>0</v></c>'
FIRST, SECOND = "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"
STRINGS, STYLES = "xl/sharedStrings.xml", "xl/styles.xml"

# The caps count from the end of the imports, whose cost differs from one machine to the next.
CAPPED = """
import resource, sys, time, psutil
from denshare.errors import InvalidInput
from denshare.tables import read_table
content = sys.stdin.buffer.read()
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 350 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 12,) * 2)
try:
    read_table(content)
except InvalidInput as error:
    print(error)
"""


def with_parts(parts):
    stream = io.BytesIO()
    with (
        ZipFile(io.BytesIO(workbook(Data=[["level"], [1]], Notes=[]))) as plain,
        ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        noise = {"xl/media/photo.png": random.Random(0).randbytes(3 * 2**20)}  # so that it is no bomb
        for name, content in ({name: plain.read(name) for name in plain.namelist()} | noise | parts).items():
            archive.writestr(name, content)
    return stream.getvalue()


def sheet(rows):
    return b"<worksheet %s><sheetData>%s</sheetData></worksheet>" % (NAMESPACE, rows)


def row(cells):
    return b"<row>%s</row>" % cells


def strings(items):
    return b"<sst %s>%s</sst>" % (NAMESPACE, items)


def corner(place):
    return sheet(row(CELL) + row(b'<c r="%s"><v>1</v></c>' % place))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("parts", "limit"),
    [
        (lambda: {FIRST: sheet(row(CELL * 16_000_000))}, "2,000 columns"),
        (lambda: {FIRST: sheet(row(CELL * 10) * 1_000_001)}, "10,000,000 cells"),
        (lambda: {FIRST: corner(b"CA1048576")}, "10,000,000 cells"),
        (lambda: {FIRST: corner(b"I1000000"), SECOND: corner(b"I1000000")}, "10,000,000 cells"),
        (lambda: {STRINGS: strings(b"<si><t>a</t></si>" * 5_000_000)}, "texts that no cell shows"),
        (
            lambda: {STRINGS: strings(b"<si><t>%s</t></si>" % (b"a" * 30_000)), FIRST: sheet(row(SHARED) * 200_000)},
            "unpacks to over 256 MiB",
        ),
        (lambda: {STYLES: b"<styleSheet><cellXfs>%s</cellXfs></styleSheet>" % (b"<xf/>" * 10_000_000)}, "styles"),
    ],
    ids=["one row", "just past", "far corner", "several sheets", "shared texts", "one text in many cells", "styles"],
)
def test_a_huge_workbook_is_refused_in_little_time_and_memory(parts, limit):
    done = subprocess.run([sys.executable, "-c", CAPPED], input=with_parts(parts()), capture_output=True)
    assert limit in done.stdout.decode(), done.stderr


@pytest.mark.parametrize(
    ("parts", "limit"),
    [
        ({FIRST: sheet(b"<x:row><x:c\ns='0' r = 'z400000'><x:v>1</x:v></x:c></x:row>")}, "10,000,000 cells"),
        ({FIRST: sheet(b'<row r="400000"><c r="Y400000"/><c t="inlineStr"><is><t>a</t></is></c></row>')}, "cells"),
        ({FIRST: sheet(row(CELL * 2000) + b"<row/>" * 4999 + row(CELL))}, "10,000,000 cells"),
        ({FIRST: sheet(row(b"<c><v>%s</v></c>" % (b"1" * 2**21)))}, "bytes in one cell"),
        ({f"part{number}": b"" for number in range(5000)}, "5,000 sheets and other parts"),
        ({"content.xml": b""}, "is not CSV, TSV, Parquet or xlsx"),
    ],
)
def test_the_limits_hold_however_the_xml_is_written(parts, limit):
    with pytest.raises(InvalidInput, match=limit):
        read_table(with_parts(parts))


def test_far_formats_a_long_note_and_a_blank_picture_are_not_held_against_a_workbook():
    texts = strings(b"<si><t>level</t></si><si><t>%s</t></si>" % (b"a" * 30_000))
    records = (
        row(SHARED + b'<c t="str"><v>note</v></c>') + row(CELL + b'<c t="s"><v>1</v></c>') + row(CELL + SHARED) * 20_000
    )
    blank = b'<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    table = read_table(
        with_parts({STRINGS: texts, FIRST: sheet(records + blank), "a.bmp": b'<c r="ZZZ"<v>' + bytes(2**22)})
    )
    assert table.select(["level"]).rows.sum() == 20_001


def test_a_strict_workbook_with_an_empty_fill_is_read():
    with ZipFile(io.BytesIO(with_parts({}))) as plain:
        parts = {name: plain.read(name) for name in plain.namelist()}
    for name in parts:
        for old, new in (
            (b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"),
            (b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"),
            (b"</fills>", b"<fill/></fills>"),
        ):
            parts[name] = parts[name].replace(old, new)
    assert read_table(with_parts(parts)).select(["level"]).rows.tolist() == [[1]]


@pytest.mark.parametrize("doubtful", [1234567890123456, 123456789012345678, date(2024, 1, 2), True])
def test_a_sheets_ids_are_merged_or_refused(doubtful):
    rows = [["level", "id"], [1, 7], [2, "007"], [3, 123456789012345], [4, "#N/A"]]
    assert read_table(workbook(Data=rows)).select(["level"], person="id").people.tolist() == [
        "7",
        "7",
        "123456789012345",
    ]
    with pytest.raises(InvalidInput, match=r"^person: row 6 has"):
        read_table(workbook(Data=[*rows, [5, doubtful]])).select(["level"], person="id")


def with_formulas(writer, value=0):
    stream, rows = io.BytesIO(), [["raw", "level"], *([18 * n, f"=A{n + 1}/18"] for n in range(1, 4))]
    if writer is openpyxl:
        book = openpyxl.Workbook()
        book.active.title = "Notes"
        data = book.create_sheet("Data")
        for cells in rows:
            data.append(cells)
        book.save(stream)
    else:
        with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
            data = book.add_worksheet()
            data.write_row(0, 0, rows[0])
            for number, (raw, formula) in enumerate(rows[1:], start=1):
                data.write(number, 0, raw)
                data.write_formula(number, 1, formula, value=value * number)
    return read_table(stream.getvalue())


@pytest.mark.parametrize("writer", [openpyxl, xlsxwriter])
def test_formulas_that_were_never_calculated_are_refused_where_they_are_used(writer):
    table = with_formulas(writer)
    assert table.select(["raw"]).rows[:, 0].tolist() == [18, 36, 54]
    assert table.names_with_numbers() == ["raw", "level"]
    with pytest.raises(InvalidInput, match=r"^rows 2, 3, 4, column 'level': the formulas were never calculated"):
        table.select(["level"])


def test_a_calculated_formula_has_its_value_even_if_that_is_zero_or_empty():
    assert with_formulas(xlsxwriter, value=1).select(["level"]).rows[:, 0].tolist() == [1, 2, 3]
    cells = [b"<c><f>1-1</f><v>0</v></c>", b'<c t="str"><f>""</f><v></v></c>', CELL]
    book = b'<workbook %s xmlns:r="r"><sheets><sheet name="Data" r:id="rId1"/></sheets></workbook>' % NAMESPACE
    table = read_table(with_parts({FIRST: sheet(b"".join(map(row, cells))), "xl/workbook.xml": book}))
    assert table.select(table.names).rows[:, 0].tolist() == [0, 1]


def test_formulas_are_judged_whole_wherever_a_block_of_xml_ends():
    rows = (row(b"<c><f>%s</f><v>%d</v></c>" % (b"1+" * (n % 50), n + 1)) for n in range(30_000))
    table = read_table(with_parts({FIRST: sheet(b"".join(rows))}))
    assert len(table.select(table.names).rows) == 30_000


def test_hidden_rows_are_used_and_counted():
    rows = [b'<row hidden="%s">%s</row>' % (state, CELL) for state in (b"0", b"1", b"false", b"true")]
    parts = {FIRST: sheet(b"".join(rows) + b'<row hidden="1"/>'), SECOND: sheet(b'<row hidden="1"/>' * 3)}
    table = read_table(with_parts(parts))
    [notice] = table.notices
    assert (len(table), notice.code, notice.rows, notice.values["count"]) == (4, "hidden_rows", (2, 4), 2)
