from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

from denshare.errors import Conflict, InvalidInput
from denshare.privacy.partitions import in_threads
from denshare.privacy.people import capped_parts
from tests.parts import COUNT, checked, exact_tally, write


def values(partitions):
    return np.concatenate([batch for partition in partitions for batch in partition])


def test_every_complete_row_is_read_once_whatever_the_format_and_the_order_of_columns(tmp_path, monkeypatch):
    monkeypatch.setattr("denshare.tables.parquet._RUN_ROWS", 4)
    write(tmp_path / "a.parquet", group_rows=3, x=[0, 1, 2, None, 3, 4, 5], y=[0, -1, -2, 9, -3, -4, np.nan])
    write(tmp_path / "b.parquet", Y=["-6", "n/a"], X=[6.0, 7.0])
    write(tmp_path / "c.parquet", x=np.empty(0), y=np.empty(0))
    (tmp_path / "d.csv").write_text("y;x\n-8,5;8,5\n-9,5;9,5\n;1\n")
    (tmp_path / "e.csv").write_text("x,y\n1,\n2,\n")
    rows = checked(tmp_path, columns=["x", "y"])
    assert values(rows.parts).tolist() == [[x, -x] for x in (0, 1, 2, 3, 4, 6, 8.5, 9.5)]
    assert (len(rows), rows.skipped, rows.sizes[:2]) == (8, 6, [5, 0])


def test_a_file_counts_once_however_it_is_named(tmp_path):
    write(tmp_path / "a[1].parquet", x=[1, 2, 3])
    (tmp_path / "soft.parquet").symlink_to("a[1].parquet")
    (tmp_path / "hard.parquet").hardlink_to(tmp_path / "a[1].parquet")
    assert len(checked(tmp_path, "a[1].parquet", "*.parquet", str(tmp_path / "soft.parquet"))) == 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"secret": [1.0]}, r"its columns differ from those of a.parquet \(it lacks 'x'\)"),
        ({"x": [1.0], "secret": [1.0]}, "its columns differ"),
        ({"x": ["1", "2", "secret"]}, "row 3, column 'x' is not a number"),
        ({"x": [1.0, None, -np.inf]}, "row 3, column 'x': infinite"),
        ({"x": [4242e40]}, "row 1, column 'x': infinite, or beyond"),
    ],
)
def test_a_malformed_part_is_named_and_not_quoted(tmp_path, columns, message):
    write(tmp_path / "a.parquet", x=[1.0])
    write(tmp_path / "b.parquet", group_rows=2, **columns)
    with pytest.raises(InvalidInput, match=f"^b.parquet: {message}") as refused:
        checked(tmp_path)
    assert "secret" not in str(refused.value)
    assert "4.242" not in str(refused.value)


def test_a_part_that_is_cut_short_is_named(tmp_path):
    write(tmp_path / "a.parquet", x=[1.0])
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(InvalidInput, match=r"^b\.parquet: the file is damaged"):
        checked(tmp_path)


@pytest.mark.parametrize("change", [lambda file: write(file, x=[1.0, 2.0]), lambda file: file.unlink()])
def test_a_file_that_changes_between_passes_stops_the_fit(tmp_path, change):
    write(tmp_path / "a.parquet", x=[1.0])
    rows = checked(tmp_path)
    change(tmp_path / "a.parquet")
    with pytest.raises(Conflict, match=r"^a\.parquet changed"):
        exact_tally(COUNT, rows.parts)


@pytest.mark.parametrize("most", [1, 3, 1000])
def test_people_are_capped_across_parts_buckets_and_types_of_id(tmp_path, monkeypatch, most):
    monkeypatch.setattr("denshare.privacy.people._BUCKET_ROWS", 700)
    people = np.random.default_rng(0).zipf(1.3, 3000) % 211
    first, second, third = np.split(np.arange(3000), 3)
    write(tmp_path / "a.parquet", group_rows=333, x=[-1, *first], who=[None, *people[first]])
    write(tmp_path / "b.parquet", x=[None, *second], who=["7", *people[second].astype(str)])
    (tmp_path / "c.csv").write_text("x,who\n-1,\n" + "".join(f"{row},{people[row]}\n" for row in third))
    rows = checked(tmp_path, person="who")
    partitions = capped_parts(rows.parts, rows.sizes, most, in_threads)
    kept = values(partitions)[:, 0].astype(int)
    assert np.bincount(people[kept]).tolist() == np.minimum(np.bincount(people), most).tolist()
    assert values(partitions)[:, 0].tolist() == sorted(set(kept))


def test_a_persons_rows_are_equally_likely_to_be_kept_however_they_are_spread(tmp_path):
    people = np.arange(8000)
    write(tmp_path / "a.parquet", x=np.zeros(8000), who=people)
    write(tmp_path / "b.parquet", x=np.repeat([1, 2, 3], 8000), who=np.tile(people, 3))
    rows = checked(tmp_path, person="who")
    kept = values(capped_parts(rows.parts, rows.sizes, 1, in_threads))
    np.testing.assert_allclose(np.bincount(kept[:, 0].astype(int)), 2000, atol=270)


def test_ids_that_are_much_alike_stay_apart(tmp_path):
    ids = ["ab", "ba", "a", "a7", "b7", "70", "7", "é", "x" * 300, "x" * 301]
    write(tmp_path / "a.parquet", x=np.arange(10), who=ids)
    rows = checked(tmp_path, person="who")
    assert len(values(capped_parts(rows.parts, rows.sizes, 1, in_threads))) == 10


NUMBERS = range(12345678901, 12345678931)
KEYS = [UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128) for number in range(1, 29)]
KEYS += [UUID(int=65), UUID(bytes=b"Patient-00000017")]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (NUMBERS, pa.array(NUMBERS)),
        (NUMBERS, pa.array(map(float, NUMBERS))),
        (NUMBERS, pa.array(map(Decimal, NUMBERS), pa.decimal128(38, 10))),
        (NUMBERS, pa.array([f"{number:.10e}" for number in NUMBERS]).dictionary_encode()),
        (NUMBERS, pa.array([b"%d" % number for number in NUMBERS], pa.binary(11))),
        ([f"{number}.0" for number in range(30)], pa.array(range(30), pa.float32())),
        ([f"{number:03}" for number in range(30)], pa.array(map(Decimal, range(30)), pa.decimal128(20, 10))),
        (range(10**17, 10**17 + 30), pa.array(map(Decimal, range(10**17, 10**17 + 30)), pa.decimal128(38, 3))),
        (KEYS, pa.array([key.bytes for key in KEYS], pa.uuid())),
        (KEYS, pa.array([key.bytes for key in KEYS], pa.binary(16))),
        ([*range(29), KEYS[0]], pa.array([*(b"%d" % number for number in range(29)), KEYS[0].bytes])),
    ],
)
def test_a_person_is_one_however_each_file_stores_the_id(tmp_path, text, ids):
    (tmp_path / "a.csv").write_text("x,who\n" + "".join(f"1.0,{label}\n" for label in text))
    write(tmp_path / "b.parquet", x=np.ones(30), who=ids)
    rows = checked(tmp_path, person="who")
    assert len(values(capped_parts(rows.parts, rows.sizes, 1, in_threads))) == 30
    assert rows.gathered().people.tolist() == [*range(30)] * 2


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([1, np.nan, 2.0**53]),
        pa.array([1, None, 2.0**24], pa.float32()),
        ["1", "NA", "1.23457E+11"],
        [b"1", b"", b"M\xfcller"],
        [None, None, [1]],
    ],
)
def test_an_id_in_doubt_is_refused_with_its_file_and_row(tmp_path, ids):
    write(tmp_path / "a.parquet", group_rows=2, x=[1, 2, 4], who=ids)
    with pytest.raises(InvalidInput, match=r"^a\.parquet: person: row 3 has [^0-9]*(UTF-8[^0-9]*)*$"):
        checked(tmp_path, person="who")
