"""Checks on files that need only the runtime dependencies. Arrow behaves otherwise where pandas is installed.

`test_packaging.py` runs this as a script in a plain install.
"""

import csv
import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from denshare.formats.options import Data
from denshare.intake import observed
from denshare.tables import read_table, with_columns

NS, SPAN = pa.timestamp("ns"), pa.duration("ns")
TICK = "1970-01-01 00:00:00.000000001"
KEY = UUID("9f1c2d3e-0a5b-4c6d-8e7f-0123456789ab")

# A type, a value, its text, and what a sheet holds if that is not the text.
CASES = [
    (NS, 1, TICK),
    (NS, 1_500_000_000, "1970-01-01 00:00:01.500000000", datetime(1970, 1, 1, 0, 0, 1, 500_000)),
    (pa.timestamp("ns", "+02:00"), 1, "1970-01-01 02:00:00.000000001+0200"),
    (pa.timestamp("ms", "+02:00"), 0, "1970-01-01 02:00:00.000+0200"),
    (pa.timestamp("ms", "Mars/Olympus"), 0, "1970-01-01 00:00:00.000Z"),
    (pa.timestamp("ms", "+02:00"), 10**15, "33658-09-27 01:46:40.000Z"),
    (pa.timestamp("ms"), 10**15, "33658-09-27 01:46:40.000"),
    (pa.timestamp("us"), datetime(1850, 1, 2), "1850-01-02 00:00:00.000000"),
    (pa.date32(), date(9999, 12, 31), "9999-12-31", date(9999, 12, 31)),
    (pa.date32(), 2_932_897, "10000-01-01"),
    (pa.date32(), 2**31 - 1, "5881580-07-11"),
    (pa.date32(), date(1899, 12, 31), "1899-12-31"),
    (pa.time64("ns"), 1, "00:00:00.000000001"),
    (pa.time32("ms"), 60_000, "00:01:00.000", time(0, 1)),
    (SPAN, 1, "0:00:00.000000001"),
    (SPAN, 26 * 3600 * 10**9, "26:00:00", timedelta(hours=26)),
    (pa.duration("ms"), -1500, "-0:00:01.5"),
    (pa.duration("s"), 3600 * 10**15, "1000000000000000:00:00"),
    (pa.list_(NS), [1, None], f'["{TICK}", null]'),
    (pa.large_list(pa.list_(pa.date32())), [[2_932_897], None], '[["10000-01-01"], null]'),
    (pa.struct({"at": NS, "by": pa.string()}), {"at": 1, "by": "é"}, f'{{"at": "{TICK}", "by": "é"}}'),
    (pa.map_(pa.string(), SPAN), [("a", 1)], '[{"key": "a", "value": "0:00:00.000000001"}]'),
    (pa.uuid(), KEY.bytes, str(KEY)),
    (pa.binary(), b"\xff\x00", "ff00"),
    (pa.binary(), "é".encode(), "é"),
    (pa.decimal128(38, 0), Decimal(10**17 + 1), "100000000000000001"),
    (pa.decimal128(38, 4), Decimal("12345678901234.5678"), "12345678901234.5678"),
    (pa.decimal128(38, 4), Decimal("1.5"), "1.5000", 1.5),
    (pa.int64(), -(10**17) - 1, "-100000000000000001"),
    (pa.float64(), 0.1 + 0.2, "0.30000000000000004", 0.1 + 0.2),
    (pa.bool_(), True, "true", True),
    (pa.string(), "<r>a&b</r>", "<r>a&b</r>"),
    (pa.string(), "a\rb", "a\rb"),
]


def check(kind, value, text, *in_a_sheet):
    other, stream = pa.array([value, None], kind), io.BytesIO()
    pq.write_table(pa.table({"level": [1.5, 2.5], "other": other}), stream)
    table = read_table(stream.getvalue())
    assert "level" in table.numeric_names
    assert "level" in table.names_with_numbers()
    assert observed(Data(x=table, columns=["level"])).exact.tolist() == [[1.5], [2.5]]

    def written(kind):
        return io.BytesIO(with_columns(table, np.ones(2, dtype=bool), {"p": [0.25, 0.5]}, kind))

    rows = list(csv.reader(io.TextIOWrapper(written("csv"), "utf-8-sig", newline="")))
    assert [row[1].removeprefix("'") for row in rows] == ["other", text, ""], kind
    rows = CalamineWorkbook.from_filelike(written("xlsx")).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[1:] == [[1.5, in_a_sheet[0] if in_a_sheet else text, 0.25], [2.5, "", 0.5]], (kind, rows)
    assert read_table(written("xlsx").getvalue()).select(["p"]).rows.tolist() == [[0.25], [0.5]]
    assert pq.read_table(written("parquet"))["other"].cast(kind).equals(pa.chunked_array([other])), kind


if __name__ == "__main__":
    for case in CASES:
        check(*case)
