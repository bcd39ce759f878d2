import subprocess
import sys
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from denshare.data.ids import numbered
from denshare.errors import InvalidInput
from denshare.privacy.people import capped


@pytest.mark.parametrize("most", [1, 3, 1000])
def test_each_person_keeps_as_many_of_their_own_rows_as_allowed(most):
    people = np.random.default_rng(0).zipf(1.5, 2000) % 97
    kept = np.flatnonzero(capped(people, most))
    assert len(set(kept)) == len(kept)
    assert np.bincount(people[kept]).tolist() == np.minimum(np.bincount(people), most).tolist()


def test_a_persons_rows_are_equally_likely_to_be_kept():
    visits = np.tile(np.arange(4.0), 8000)[:, None]
    kept = visits[capped(np.repeat(np.arange(8000), 4), 1)]
    np.testing.assert_allclose(np.bincount(kept[:, 0].astype(int)), 2000, atol=270)


@pytest.mark.parametrize(
    "ids", [["a", "b", "a"], [7, 8, "7"], np.array([5, -1, 5]), np.array(["a", "b", "a"]), [2**63, 2**63 + 1, 2**63]]
)
def test_rows_share_a_number_when_they_share_an_id(ids):
    first, second, third = numbered(ids, 3)
    assert first == third != second


@pytest.mark.parametrize("bad", [None, 1.5, float("nan"), "", True])
def test_an_unusable_id_is_named_by_its_row(bad):
    with pytest.raises(InvalidInput, match="person: row 2"):
        numbered(["a", bad, "c"], 3)


@pytest.mark.parametrize("ids", [["a"], "abc", [[1], [2], [3]]])
def test_there_must_be_one_id_a_row(ids):
    with pytest.raises(InvalidInput, match="one id for each row"):
        numbered(ids, 3)


KEY, WORDY_KEY = UUID("9f1c2d3e-0a5b-4c6d-8e7f-0123456789ab"), UUID(bytes=b"Patient-00000017")
PEOPLE = [
    [7, 7.0, np.float32(7), Decimal("7.000"), "7", "7.0", "7,0", "7.0000000000", "007", " 7\t", "+7", "7e0", b"7\0"],
    [8, "'008", '="008"', "\uff18", "\ufeff8", "8.", "8.000000000000000000e+00", "008.00"],
    [0, -0.0, "000", "-0", "0.0", "0,000"],
    [-7, "-07", "\u22127.0"],
    [70, "70.0"],
    [100_000, "1e+05", "1E5", "100 000", "100,000.00"],
    [12345678901, 12345678901.0, "1.2345678901e+10", "1,2345678901E10", "12,345,678,901", "12.345.678.901"],
    [1234, "1,234", "1.234", "1'234", "1.2340"],
    [2**63, str(2**63), Decimal(2**63)],
    [2**63 + 1],
    ["1.1", "1.10", "1,1", "01.1"],
    ["11"],
    ["1.1.1"],
    ["A7", "a7", "A 7", "\u00a0A7", b"A7"],
    ["B7"],
    ["A07"],
    ["12E3", "12e3"],
    ["1-2"],
    ["Müller", "Mu\u0308ller", "MÜLLER", "Muller", "Müller".encode()],
    ["Strauß", "STRAUSS"],
    ["山田"],
    ["田山"],
    [KEY, KEY.bytes, KEY.hex, str(KEY).upper(), f"{{{KEY}}}", KEY.urn],
    [WORDY_KEY, WORDY_KEY.bytes, "Patient-00000017"],
    [UUID(bytes=b"Kq?x7<Zm0pR2d9;w"), b"Kq?x7<Zm0pR2d9;w"],
    [UUID(int=0x41), UUID(int=0x41).bytes],
    [UUID(int=0x61), UUID(int=0x61).bytes],
]


def test_every_spelling_of_an_id_is_one_person_and_no_other():
    ids = [label for spellings in PEOPLE for label in spellings]
    assert numbered(ids, len(ids)).tolist() == [number for number, labels in enumerate(PEOPLE) for _ in labels]


@pytest.mark.parametrize(
    "ids",
    [
        np.array([7.0, 8.0, 7.0]),
        np.array([b"a", b"b", b"A"]),
        pd.Series(["7", "8", "07"], dtype="category"),
        pd.Series(["7", "8", "07"]),
        pa.chunked_array([["7"], [], ["8", "7.0"]], pa.large_string()),
        pa.array(["7", "8", "07"]).dictionary_encode(),
    ],
)
def test_ids_may_come_in_any_container(ids):
    assert numbered(ids, 3).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "bad",
    [
        *["1.23457E+11", "1.23457e+06", "1e+21", "1.234567890123456789e+18", "1234567890123456.0", "123.000"],
        *["1.1234567890123457", 1.234e15, np.float32(123456789), float("inf"), " ", pd.NA, pd.Timestamp(123)],
        *["M\ufffdller", "M?ller", "MÃ¼ller", "Müller".encode("cp1252"), "M\udcfcller", "\ufffd"],
    ],
    ids=ascii,
)
def test_an_id_that_lost_digits_or_letters_is_refused_and_not_quoted(bad):
    with pytest.raises(InvalidInput, match=r"^person: row 2 ") as refused:
        numbered(["a", bad, "c"], 3)
    assert not any(part in str(refused.value) for part in ("123", "ller"))


def test_a_late_fault_is_named_by_its_own_row():
    with pytest.raises(InvalidInput, match="person: row 70001 has no usable id"):
        numbered(pa.chunked_array([["a"] * 70_000, [None]], pa.string()), 70_001)
    with pytest.raises(InvalidInput, match="person: row 70001 has an id that may have been rounded"):
        numbered(["a"] * 70_000 + ["1.2E+11"], 70_001)


def test_a_fit_without_ids_does_not_import_arrow():
    fit = "denshare.fit_source(numpy.random.default_rng(0).normal(size=5000))"
    subprocess.run(
        [sys.executable, "-c", f"import sys, numpy, denshare; {fit}; assert 'pyarrow' not in sys.modules"], check=True
    )
