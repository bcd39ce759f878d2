"""The examples of the guide, and of the pages on the command line and Python, run as they stand."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from denshare.tables import read_table
from tests.cli.shell import Shell

DOCS = Path(__file__).parent.parent / "docs"


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    return Shell.within(tmp_path, monkeypatch, capsys)


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def run_commands(shell, page):
    return "".join(shell.text(line.removeprefix("denshare ")) for line in examples(page, "sh").splitlines())


def test_the_tutorial_ends_in_an_interval_and_scores_that_fit_new_flights(shell):
    said = run_commands(shell, "guide/tutorial.md")
    low, high = map(float, re.search(r"dep_delay lies from (\S+) to (\S+)\.", said).groups())
    delays, p_values = read_table(Path("scored.xlsx").read_bytes()).select(["dep_delay", "p_value"]).rows.T

    assert ((low <= delays) & (delays <= high)).mean() > 0.85
    assert f"{(p_values < 0.05).sum()} of 200 rows" in said
    assert p_values[delays.argmax()] < 0.05
    assert Path("plot.png").exists()
    assert len(read_table(Path("intervals.xlsx").read_bytes(), rows=(2, 999))) == 90
    approved, flagged = pd.read_csv("approved.csv"), pd.read_excel("flagged.xlsx", engine="openpyxl")
    assert set(approved.status) == {"approved"}
    assert len(approved) > 60
    assert "approved" in set(flagged.limits_status)


def test_the_guide_takes_a_laboratory_from_a_hospitals_results_to_its_own_interval(shell):
    rng = np.random.default_rng(0)
    for name, rows in {"hospital": 5000, "clinic": 30, "today": 20}.items():
        results = {"patient_id": range(rows), "age": rng.uniform(20, 80, rows), "glucose": rng.normal(90, 12, rows)}
        pd.DataFrame(results).round().to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"Glc": pd.read_csv("clinic.csv")["glucose"] * 0.0555}).round(1).to_csv("clinic-si.csv", index=False)

    said = "".join(
        run_commands(shell, f"guide/{page}.md") for page in ("sharing", "adapting", "questions", "monitoring")
    )

    low, high = map(float, re.search(r"95% of glucose lies from (\S+) to (\S+)\.", said).groups())
    assert low < pd.read_csv("clinic.csv")["glucose"].median() < high
    assert "given age = 50" in said


def test_the_command_line_page(shell):
    shell.text("examples")
    assert "given dep_delay = 30" in run_commands(shell, "reference/cli.md")
    assert (pd.read_csv("densities.csv")["density"] > 0).sum() == 200


@pytest.mark.usefixtures("shell")
def test_the_python_page(service):
    names = {}
    exec(examples("reference/python.md", "python").replace("http://127.0.0.1:8000", service.url), names)
    assert names["model"].interval().upper.estimate == pytest.approx(95 + 1.96 * 12, abs=12)
    assert names["draws"].shape == (5, 1)


def test_the_page_on_panels(shell):
    shell.text("examples")
    assert "95% of ALT lies from" in run_commands(shell, "guide/panels.md")
    assert len(pd.read_csv("intervals.csv")) == 12


def test_the_page_on_verification(shell):
    shell.text("examples")
    shell.text("fit hospital.csv --by sex=F,M --by age=12,20,50,80 -c ALT -c Sodium -o panel.json")
    shell.text("adapt panel.json volunteers.csv --name chemistry")
    said = run_commands(shell, "guide/verifying.md")
    assert re.findall(r"Intervals tested: (\d+)", said) == ["12", "3"]
    assert "Approved by" in Path("report.html").read_text()
    assert "Approval 1 of chemistry" in run_commands(shell, "guide/approving.md")
    assert "1742-6" in Path("limits.json").read_text()
