"""An insert's limits come from a file, with units and bands of their own, and need no model."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.tables import read_table
from denshare.tables.limits import lines_of
from tests.cli.shell import Shell
from tests.standing.laboratory import results

INSERT = """Test,Unit,Sex,Age from,Age to,Lower,Upper
Sodium,mmol/L,,,,135.7,144.3
ALT,µkat/L,F,18,49,0.304,0.696
ALT,µkat/L,F,50,,0.304,0.696
"""


@pytest.mark.parametrize("is_served", [False, True])
def test_an_insert_is_remembered_for_its_second_round(service, name, is_served, tmp_path, monkeypatch, capsys):
    shell, rng = Shell.within(tmp_path, monkeypatch, capsys), np.random.default_rng(0)
    where = f"--url {service.url}" * is_served
    Path(f"{name}.csv").write_text(INSERT)
    for file, outside in (("one.csv", {("ALT", "F", 50): 3}), ("two.csv", {}), ("three.csv", {})):
        results(rng, 20, outside=outside).to_csv(file, index=False)

    def found(command):
        done = shell.json(f"verify {command} {where}")
        return done["version"], [(own["rows"], own["status"]) for own in done["results"]]

    assert found(f"one.csv --limits {name}.csv") == (1, [(80, "accepted"), (20, "accepted"), (20, "repeat")])
    assert found(f"one.csv --limits {name}.csv") == (1, [(0, "accepted"), (0, "accepted"), (0, "repeat")])
    assert found(f"two.csv --insert {name}") == (1, [(80, "accepted"), (20, "accepted"), (20, "accepted")])
    shell.text(f"report --insert {name} {where}")
    assert "Of all 3 intervals: 3 accepted" in Path("report.html").read_text()
    Path(f"{name}.csv").write_text(INSERT.replace("144.3", "141"))
    assert found(f"three.csv --limits {name}.csv") == (2, [(80, "rejected"), (20, "accepted"), (20, "accepted")])
    assert "no insert of that name" in shell.failure(f"verify one.csv --insert other {where}")


@pytest.mark.parametrize(
    ("text", "bands"),
    [
        ("test,age_from,age_to,upper\nA,0,17,5\nA,18,64,6\n", [[0, 18], [18, 65]]),
        ("test,age_from,age_to,upper\nA,0,18,5\nA,18,65,6\n", [[0, 18], [18, 65]]),
        ("Inserts of 2027\n\nANALYTE;AGE FROM;AGE BELOW;UPPER\nA;0;18;5,5\n\nA;18;;<6,5\n", [[0, 18], [18, None]]),
        ("test,age from (months),age to (months),upper\nA,0,5,5\nA,6,23,6\n", [[0, 0.5], [0.5, 2]]),
        ("test,age_from,age_below,age_unit,upper\nA,0,6,months,5\nA,0.5,2,years,6\n", [[0, 0.5], [0.5, 2]]),
    ],
)
def test_bands_as_inserts_write_them(text, bands):
    lines = lines_of(read_table(text.encode(), private=False))
    assert [line["group"]["age"] for line in lines] == bands
    assert [(line["lower"], int(line["upper"])) for line in lines] == [(None, 5), (None, 6)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test,interval\nA,5\n", "needs the headings"),
        ("test,age,upper\nA,18-65,5\n", "two columns of numbers"),
        ("insert,test,upper\nOne,ALT,5\nTwo,ALT,6\n", "name one of One, Two"),
        ("test,lower,upper\nALT,50,5\n", "in that order"),
        ("test,unit,upper\nALT,mg/dL,5\n", "mg/dL"),
    ],
)
def test_a_table_that_cannot_be_meant_is_refused(text, words):
    with pytest.raises(denshare.InvalidInput, match=words):
        denshare.verify(results(np.random.default_rng(0), 20), pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize("line", ["A,18,#N/A,9", "A,18,2,#DIV/0!", "A,#VALUE!,2,9", "A,18,2,?"])
def test_a_limit_that_is_not_known_is_no_open_end(line):
    with pytest.raises(denshare.InvalidInput, match=r"row 3: .* leave the cell empty"):
        lines_of(read_table(f"test,age_from,lower,upper\nB,18,n/a,5\n{line}\n".encode(), private=False))
