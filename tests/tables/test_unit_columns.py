"""A column of units counts without `long` too, and a hospital's ward is not taken for one."""

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.data.columns import Column
from denshare.formats.options import TargetInput
from denshare.intake import observed_like
from tests.cli.shell import Shell
from tests.tables.test_long import LONG, WIDE, at_source, at_target, code_of, file

RNG = np.random.default_rng(0)
ALBUMIN = pd.DataFrame({"age": RNG.integers(20, 80, 900), "albumin": RNG.normal(4, 0.3, 900).round(1), "unit": "g/dL"})


def units_of(rows):
    return [column.unit for column in rows.columns]


def test_a_file_a_frame_and_a_list_are_converted():
    frame = ALBUMIN[["albumin", "unit"]][:9]
    for given in ({"x": file(frame)}, {"x": frame}, {"x": frame.to_numpy().tolist(), "columns": list(frame)}):
        rows = observed_like(TargetInput(**given), [Column("albumin", "g/L")])
        np.testing.assert_allclose(rows.exact[:, 0], 10 * frame.albumin)


def test_only_the_picked_rows_have_a_say():
    options = {"columns": ["glucose=result"], "where": {"test": "Glucose"}}
    assert units_of(at_source(LONG, **options)) == units_of(at_target(LONG, **options)) == ["mmol/L"]
    mixed = LONG.assign(unit=LONG.unit.mask(LONG.index == 2, "mg/dL"), age=40)
    assert code_of(at_source, mixed, **options) == code_of(at_target, mixed, **options) == "two_units"
    assert len(at_target(mixed, columns=["glucose=result"], where={"test": "Glucose", "unit": "*"})) == len(WIDE)


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("age,a,b,unit\n30,1,2,g/L", [None, None, "g/L"]),
        ("a,Einheit,b,Einheit,age\n1,U/L,2,g/L,30", [None, "U/L", "g/L"]),
        ("a,b,age,b_unit,a_unit\n1,2,30,g/L,%", [None, "%", "g/L"]),
        ("b,a,ref low,age,UOM\n1,2,0,30,fL", [None, "fL", None]),
        ("age,a,b,other,unit\n30,1,2,3,g/L", [None, None, None]),
        ("age,a,b,Unit\n30,1,2,CU\n30,1,2,L\n30,1,2,Med/Surg\n30,1,2,1", [None, None, None]),
    ],
)
def test_whose_unit_it_is(text, units):
    table = denshare.tables.read_table(text.encode())
    assert units_of(at_target(table, ["age", "a", "b"])) == units


def test_a_unit_that_contradicts_the_heading_is_refused():
    assert code_of(at_target, ALBUMIN.rename(columns={"albumin": "albumin (g/L)"}), ["albumin"]) == "unit_contradicted"


def test_no_row_of_a_source_changes_the_unit_that_is_published():
    for spelling in ("g/L", "", "ICU"):
        frame = ALBUMIN.assign(unit=ALBUMIN.unit.mask(ALBUMIN.index == 2, spelling))
        assert code_of(at_source, frame, columns=["albumin"]) == "two_units"
    for row in (0, 2):
        frame = ALBUMIN.assign(unit=ALBUMIN.unit.mask(ALBUMIN.index == row, "G/DL"))
        assert units_of(at_source(frame, columns=["albumin"])) == ["g/dL"]
    assert code_of(at_source, ALBUMIN.assign(unit="g/dL, Ann Lee"), columns=["albumin"]) == "unit_not_known"
    in_doubt = ALBUMIN.assign(device="A")[["albumin", "device", "unit"]]
    assert units_of(at_source(in_doubt, columns=["albumin"])) == [None]
    mixed = in_doubt.assign(unit=np.resize(["g/dL", "g/L"], len(ALBUMIN)), age=40)
    assert code_of(at_source, mixed, all_columns=True) == "two_units"
    assert units_of(at_target(in_doubt, ["albumin"])) == ["g/dL"]


def test_streamed_files_must_agree(tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    ALBUMIN.to_parquet("1.parquet", row_group_size=300)
    ALBUMIN.assign(albumin=np.nan).to_parquet("2.parquet")
    assert shell.json("fit '*.parquet' --all-columns --plan")["units"] == [None, "g/dL"]
    ALBUMIN.assign(unit="g/L").to_parquet("3.parquet")
    assert "different units for column 'albumin'" in shell.failure("fit '*.parquet' -c albumin")
