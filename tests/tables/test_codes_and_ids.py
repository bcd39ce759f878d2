"""Numbers that measure nothing: codes are not the edges of bands, and ids are not results."""

import numpy as np
import pandas as pd
import pytest

from denshare.data.headings import names_an_id
from denshare.formats.options import SourceInput
from denshare.intake import observed
from denshare.tables import read_table
from tests.cli.shell import Shell
from tests.tables.test_long import at_source, code_of

RNG, COUNT = np.random.default_rng(0), 2000
LEVELS = pd.DataFrame({"level": RNG.normal(5, 1, COUNT).round(1)})


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    return Shell.within(tmp_path, monkeypatch, capsys)


def test_a_code_matches_however_its_number_is_written():
    table = read_table(b"sex;level\n1;5\n1,0;5\n1.0;5\n2,00;5\n 2;5\n")
    assert observed(SourceInput(x=table, by={"sex": ["1", "2"]}, columns=["level"])).groups.tolist() == [0, 0, 0, 1, 1]
    listed = SourceInput(x=[[1, 5], [1.0, 5], ["1", 5], [2, 5]], by={"sex": ["1", "2"]}, columns=["sex", "level"])
    assert observed(listed).groups.tolist() == [0, 0, 0, 1]


def test_a_sex_has_no_bands():
    assert code_of(SourceInput.checked, {"x": None, "by": {"Sex": [1, 2]}}) == "codes_as_edges"


@pytest.mark.parametrize(
    ("name", "codes"), [("smoker", [0, 1]), ("stage", [1, 2, 3]), ("age_group", [1, 2]), ("site", [10, 20, 30])]
)
def test_codes_are_refused_as_edges(name, codes):
    frame = LEVELS.assign(**{name: np.random.default_rng(1).choice([*codes, 99], COUNT)})
    assert code_of(at_source, frame, by={name: codes}, columns=["level"]) == "codes_as_edges"
    rows = at_source(frame, by={name: list(map(str, codes))}, columns=["level"])
    assert np.bincount(rows.groups).tolist() == [(frame[name] == code).sum() for code in codes]


@pytest.mark.parametrize(
    ("name", "edges", "step"),
    [("age", [18, 65], 1), ("Alter", [1, 2, 3], 1), ("age", [0, 1], 1), ("dose", [0, 1], 0.1), ("kg", [50, 70], 1)],
)
def test_bands_stay_bands(name, edges, step):
    frame = LEVELS.assign(**{name: np.resize(np.arange(80) * step, COUNT).round(1)})
    rows = at_source(frame, by={name: edges}, columns=["level"])
    assert len(rows) == frame[name].between(edges[0], edges[-1], inclusive="left").sum()


def test_codes_on_the_command_line(shell):
    frame = LEVELS.assign(sex=np.resize([1, 2], COUNT), smoker=np.repeat([0, 1], COUNT // 2))
    frame[:1000].to_csv("0.csv", index=False)
    frame[1000:].to_csv("1.csv", index=False)
    assert "as in \"smoker='0','1'\"" in shell.failure("fit '?.csv' --by smoker=0,1 -c level")
    assert shell.json("budget")["spent_epsilon"] == 0
    plan = shell.json("fit '?.csv' --by sex=1,2 --by \"smoker='0','1'\" -c level --plan")
    assert [group["rows"] for group in plan["groups"]] == [500] * 4


def test_the_headings_of_ids():
    ids = "sample|PatNr|Pat.-Nr|MRN|accession|Auftrag|SEQN|Auftragsnummer|PATID|Sample #|Lab No.|Fallnr|DOB|N° dossier"
    results = "INR|PT|PT INR|NO|Uric acid|Lipid|Sample volume|Platelet number|Birth weight|Exhaled NO (µg/L)|PTH|K|pH"
    assert [heading for heading in ids.split("|") if not names_an_id(heading)] == []
    assert list(filter(names_an_id, results.split("|"))) == []


def test_the_columns_that_are_left_out_are_named():
    frame = LEVELS.assign(PatNr=range(COUNT), sample=7, remark="fine")
    rows = at_source(frame, all_columns=True)
    assert [notice.values["headings"] for notice in rows.notices] == [["PatNr", "sample"], ["remark"]]
    assert "sample" in at_source(frame, all_columns=True, columns=["sample"]).names
    assert observed(SourceInput(x=frame, by={})).names == ["level"]


@pytest.mark.parametrize(
    "ids",
    [
        RNG.permutation(COUNT),
        np.repeat(range(COUNT // 2), 2),
        RNG.integers(100_000, 999_999, COUNT),
        np.cumsum(RNG.integers(1, 9, COUNT)),
    ],
)
def test_ids_under_any_heading_are_refused(ids):
    frame = LEVELS.assign(tunnus=ids)
    assert code_of(at_source, frame, all_columns=True) == "column_of_ids"
    assert at_source(frame, all_columns=True, where={"tunnus": "*"}).names == ["level"]
    assert at_source(frame, all_columns=True, columns=["tunnus"]).names == ["level", "tunnus"]


@pytest.mark.parametrize("count", [150, 500, 5000])
def test_results_in_whole_numbers_are_not_ids(count):
    rng = np.random.default_rng(count)
    laws = {"platelets": (12.4, 0.25), "thousands": (5.5, 0.25), "grams": (8.1, 0.15), "ferritin": (4.5, 1)}
    frame = pd.DataFrame({name: rng.lognormal(*law, count).round() for name, law in laws.items()})
    assert at_source(frame, all_columns=True).names == list(laws)


def test_a_laboratory_with_other_headings_and_codes_gets_its_flags(shell):
    LEVELS.assign(sex=np.resize([1, 2], COUNT)).to_csv("source.csv", index=False)
    LEVELS[:20].assign(Geschlecht=np.resize(["m", "w"], 20)).to_csv("own.csv", index=False)
    assert "must be a finite number" in shell.failure("fit source.csv --by level=0,inf --all-columns")
    shell.text("fit source.csv --by sex=1,2 --all-columns -o panel.json")
    assert "sex=m:CATEGORY,w:CATEGORY" in shell.failure("adapt panel.json own.csv -c sex=Geschlecht")
    mapped = "own.csv -c sex=Geschlecht --labels sex=m:1,w:2"
    shell.text(f"adapt panel.json {mapped}")
    assert "sex 2" in shell.text("intervals")
    assert "of 20 results" in shell.text(f"score {mapped}")
