"""A panel goes through the same routes, commands and methods as any center."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import denshare
from tests.cli.shell import Shell
from tests.panels.laws import BY, results

COLUMNS = ["sex", "age", "normal", "skewed"]
SOURCE, VOLUNTEERS = (results(count, 0)[COLUMNS].round(1).query("age < 70") for count in (12_000, 42))


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    SOURCE.to_csv("source.csv", index=False)
    VOLUNTEERS.to_csv("volunteers.csv", index=False)
    return shell


def test_over_http(service, name, refusal):
    http, rows = service.http, [*SOURCE.to_numpy().tolist(), ["M", 71, "<5", None]]
    body = {"name": name, "dataset": name, "columns": COLUMNS, "x": rows, "by": BY, "bounds": {"skewed": [0, None]}}
    fitted = http.post("/source/fit", json=body | {"metadata": {"units": {"normal": "=1+1"}}}).json()
    assert (fitted["terms"], fitted["withheld"], fitted["budget"]["spent_epsilon"]) == (12, 0, pytest.approx(1))
    center = http.get("/source/center", params={"name": name}).json()
    adaptation = {"name": name, "center": center, "columns": COLUMNS, "x": VOLUNTEERS.to_numpy().tolist()}
    assert http.post("/target/adapt", json=adaptation).json()["by"] == BY

    table = http.get("/intervals", params={"name": name}).json()["intervals"]
    cell = {"name": name, "column": "skewed", "given": ["sex:F", "age:34"]}
    interval, line = http.get("/interval", params=cell).json(), table[7]
    assert (line["group"], line["rows"], line["upper"]) == ({"sex": "F", "age": [30, 50]}, 7, interval["upper"])
    own = denshare.adapt(center, VOLUNTEERS).cell("skewed", sex="F", age=34)
    assert http.get("/density", params=cell | {"x": 20}).json()["density"] == pytest.approx(own.pdf([20]))
    assert "covers 'age' from 10 to under 70" in refusal(http.get("/interval", params=cell | {"given": "age:5"}), 422)
    assert "name one" in refusal(http.get("/density", params={"name": name, "x": 20}), 422)
    assert "no drift monitor" in refusal(http.get("/target/drift", params={"name": name}), 422)

    as_csv = pd.read_csv(io.BytesIO(http.get("/intervals", params={"name": name, "format": "csv"}).content))
    sheet = {"Accept": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
    as_xlsx = pd.read_excel(
        io.BytesIO(http.get("/intervals", params={"name": name}, headers=sheet).content), engine="openpyxl"
    )
    assert as_csv.upper.tolist() == as_xlsx.upper.tolist() == [round(line["upper"]["estimate"], 1) for line in table]
    assert (as_csv.unit[0], as_xlsx.unit[0]) == ("'=1+1", "=1+1")

    day = b"Sex,Age,Skewed,Normal\nF,34,900,110\nM,34,,20\nM,99,20,100\n"
    scored = pd.read_csv(
        io.BytesIO(http.post("/score", params={"name": name}, content=day).content), keep_default_na=False
    )
    assert (scored.skewed_flag.tolist(), scored.normal_flag.tolist()) == (["H", "", "?"], ["", "L", "?"])


@pytest.mark.parametrize("place", ["database", "service"])
def test_three_commands(shell, service, name, place):
    where = f"--name {name}" + f" --url {service.url}" * (place == "service")
    fit = f"fit source.csv --by sex=F,M --by age=10,30,50,70,90 --all-columns --dataset {name} {where}"
    assert "M, age 70 to <90  0  " in (planned := shell.text(f"{fit} --plan")).replace("    ", "  ").replace(
        "   ", "  "
    )
    assert "from 0 to 1 of 4" in planned
    assert "12 cells, with 4 more withheld" in (said := shell.text(f"{fit} -o panel.json"))
    assert "spent epsilon 1 of" in said
    shell.text(f"adapt panel.json volunteers.csv {where}")
    assert shell.text(f"intervals -o table.xlsx {where}").count("withheld by the source") == 4

    own = denshare.adapt(denshare.Panel.load("panel.json"), VOLUNTEERS)
    limits = [line.upper.estimate if line.upper else np.nan for line in own.intervals()]
    np.testing.assert_allclose(pd.read_excel("table.xlsx", engine="openpyxl").upper, np.round(limits, 1))
    assert "of 84 results" in shell.text(f"score volunteers.csv -o flagged.csv {where}")
    assert pd.read_csv("flagged.csv", keep_default_na=False).skewed_flag.tolist() == own.flags(VOLUNTEERS)["skewed"]
    shell.text(f"plot {where}")
    assert Path("plot.png").stat().st_size > 20_000
    assert "F, age 10 to <30" in shell.text("describe panel.json")


def test_many_files_give_the_panel_of_one(shell):
    rows = SOURCE.assign(skewed=SOURCE.skewed.astype(str).mask(SOURCE.skewed < 9, "<9"), who=SOURCE.index)
    rows.to_csv("whole.csv", index=False)
    rows[:2000].to_csv("part-1.csv", index=False)
    rows[2000:].to_parquet("part-2.parquet", index=False, row_group_size=1000)
    for files, output in (("whole.csv", "one"), ("'part-*'", "many")):
        shell.text(f"fit {files} --by sex=F,M --by age=10,30,50,70 --all-columns --person who -o {output}.json")
    assert denshare.Panel.load("one.json").cells == denshare.Panel.load("many.json").cells


def test_the_client_fetches_a_panel_and_sends_no_ages(service, name, monkeypatch):
    with denshare.Client(service.url) as client:
        sent, send = [], client._connection.send
        monkeypatch.setattr(client._connection, "send", lambda *a, **k: sent.append(k.get("body")) or send(*a, **k))
        client.fit(SOURCE, by=BY, name=name, dataset=name)
        assert {row[1] for row in sent[0]["x"]} == {10, 30, 50}
        client.adapt(VOLUNTEERS, source_name=name, name=name)
        own = denshare.adapt(client.center(name), VOLUNTEERS)
        assert client.intervals(name=name).intervals == own.intervals()
        assert client.score(VOLUNTEERS, name=name).flags == own.flags(VOLUNTEERS)
