"""The commands that fit, adapt and ask."""

import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import denshare
from denshare import Center, Client, Model
from denshare.cli.backends import ChosenModel
from denshare.demo.processes import running
from denshare.density import Density
from denshare.present import plots
from denshare.store.database import url_of
from denshare.target.models import subject_of
from denshare.target.questions import Interval

RNG = np.random.default_rng(3)
ROWS = pd.DataFrame(RNG.normal([50, 5, 170], [10, 1, 8], (4000, 3)), columns=["age", "level", "height"]).round(2)
FEW = ROWS[:25]


@pytest.fixture(scope="module")
def center():
    return denshare.fit_source(ROWS, bounds=[[0, 120], [0, None], [None, None]], epsilon=5)


@pytest.fixture(scope="module")
def model(center):
    return denshare.adapt(center, FEW)


@pytest.fixture(autouse=True)
def files(shell, center, model):
    ROWS[["level"]].assign(note="text").to_csv("source.csv", index=False)
    FEW[["height", "level", "age"]].rename(columns=str.upper).to_csv("few.csv", index=False)
    center.save("center.json")
    model.save("model.json")


@pytest.fixture(params=["database", "service"])
def place(request, monkeypatch):
    if request.param == "service":
        monkeypatch.setenv("DENSHARE_URL", request.getfixturevalue("service").url)


@pytest.mark.usefixtures("place")
def test_a_fit_is_charged_once_and_exported_for_free(shell, name):
    fit = f"fit source.csv --name {name} --dataset {name} --bounds 0: --units mmol/L --idempotency-key {name}"
    said, again = shell.text(f"{fit} -o first.json"), shell.json(fit)
    shell.text(f"export --name {name} -o second.json")
    budget = shell.json(f"budget --dataset {name} --limit 1")

    assert budget["ledger"] in said
    assert f"Dataset {name} has spent epsilon 1 of 4, which leaves 11 more fits" in said
    assert (again["version"], len(budget["releases"])) == (1, 1)
    assert Path("first.json").read_bytes() == Path("second.json").read_bytes()
    saved = Center.load("first.json")
    assert (saved.columns, saved.bounds, saved.metadata.units) == (["level"], [(0, None)], ["mmol/L"])
    assert name in shell.text("centers")
    assert "`denshare budget --limit`" in shell.failure(f"fit source.csv --name {name} --dataset {name}")


@pytest.mark.usefixtures("place")
def test_a_stored_model_and_a_model_file_give_the_librarys_answers(shell, model, name):
    shell.text(f"adapt center.json few.csv --name {name}")
    level = model.given({"age": 60}).marginal("level")
    for which in (f"--name {name}", "--model model.json"):
        about = f"{which} -c level --given age:60"
        assert shell.json(f"interval {about}")["upper"] == pytest.approx(level.interval().upper.model_dump())
        assert shell.json(f"cdf -1 5 {about}")["cdf"] == pytest.approx(level.cdf([-1, 5]))
        assert shell.json(f"quantile 0.3 {about}")["quantile"] == pytest.approx(level.ppf([0.3]))
        assert shell.json(f"density few.csv {which}")["density"] == pytest.approx(model.pdf(FEW))
        assert shell.json(f"score 30,5,170 {which}")["p_value"] == pytest.approx(model.score([30, 5, 170]).p_value)
        drawn = pd.read_csv(io.StringIO(shell.text(f"sample -n 3 --seed 1 {which}")))
        assert drawn[model.columns].to_numpy() == pytest.approx(model.rvs(3, 1))
    shell.text(f"plot --name {name} -c level -o level.png")
    assert Path("level.png").read_bytes().startswith(b"\x89PNG")
    assert name in shell.text("models")
    assert name not in shell.text(f"models --delete {name}")


def test_keys_hold_for_the_commands_and_the_client(shell, tmp_path):
    database = url_of(tmp_path / "both.db")
    fitter = shell.text(f"keys create --scope fit --database {database}").strip()
    Path("admin.key").write_text(shell.text(f"keys create --scope admin --database {database}"))
    with running("both", tmp_path) as service, Client(service.url, key=fitter) as client:
        assert "needs a key, as --key" in shell.failure(f"budget --url {service.url}")
        assert "'export'" in shell.failure(f"fit source.csv -o c.json --url {service.url} --key {fitter}")
        assert client.budget().releases == []
        with pytest.raises(denshare.Forbidden):
            client.models()

        shell.text(f"fit source.csv -o c.json --url {service.url} --key @admin.key")
        assert client.budget().spent_epsilon == shell.json(f"budget --database {database}")["spent_epsilon"] == 1
        assert "never leaves" in shell.failure(f"adapt c.json few.csv -o m.json --url {service.url}")


@pytest.mark.parametrize("output", ["absent/center.json", ".", "source.csv", "link.csv", "data/denshare.db"])
def test_a_bad_output_is_refused_before_anything_is_spent(shell, output):
    shell.text("budget")
    Path("link.csv").symlink_to("source.csv")
    rows = Path("source.csv").read_bytes()
    assert output in shell.failure(f"fit source.csv -o {output}")
    assert shell.json("budget")["releases"] == []
    assert Path("source.csv").read_bytes() == rows


def test_a_center_that_cannot_be_saved_is_not_lost(shell, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        assert "`denshare export`" in shell.failure("fit source.csv -o mine.json")
    assert Center.from_json(shell.text("export")).columns == ["level"]


def test_an_output_that_is_a_redirected_stream_is_added_to_and_not_replaced(shell):
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        shell.text(f"sample -m model.json -n 1 -c age -o /dev/fd/{log.fileno()}")
    assert Path("log").read_text().startswith("before\nage\n")


def test_rows_are_skipped_and_named_as_the_file_numbers_them(shell):
    Path("new.csv").write_text("who;Niveau\nAnn;5,1\nBob;\nCy;11,5\n")
    status, out, err = shell.run("score new.csv -m model.json -c level=Niveau -o scored.csv")
    scored = pd.read_csv("scored.csv", sep=";", decimal=",", index_col="who")["p_value"]

    assert (status, out.splitlines()[-1].split()[:2]) == (0, ["4", "11.5"])
    assert "left out for a missing value: row 3 (1 in all)" in err
    assert scored["Cy"] < 0.05 < scored["Ann"]
    assert np.isnan(scored["Bob"])
    _, _, err = shell.run("adapt center.json new.csv -c level=Niveau --bounds 0:10")
    assert "row 4, column 'level': outside" in err
    assert "11" not in err


def test_a_column_that_an_option_leaves_out_keeps_the_centers_converted_bounds(shell):
    FEW.assign(age=FEW["age"] * 12).to_csv("months.csv", index=False)
    shell.text("adapt center.json months.csv --convert age=12 --bounds height=100:250 -o months.json")
    assert Model.load("months.json").density.box.ends() == [(0, 1440), (0, None), (100, 250)]


def test_other_units_get_a_warning_that_names_the_option(shell):
    (FEW[["level"]] * 18).to_csv("mg.csv", index=False)
    assert "give --convert" in shell.text("adapt center.json mg.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("interval", "`denshare adapt`"),
        ("interval -m model.json", "one of age, level, height with --column"),
        ("interval -m model.json -c age --coverage 95", "--coverage: it must"),
        ("interval -m model.json --name other", "drop --model"),
        ("interval -m center.json", "not a model"),
        ("score model.json few.csv", "--model model.json"),
        ("score 1 --nmae x", "no option --nmae"),
        ("score absent.csv -m model.json", "absent.csv: No such file"),
        ("score few.csv -m model.json -o few.csv", "would overwrite"),
        ("score few.csv -m model.json -o scored.doc", ".xlsx"),
        ("score 1,2,3 -m model.json -o scored.csv", "give a file"),
        ("plot -m model.json -o plot.doc", ".png"),
        ("adapt few.csv center.json", "few.csv should be"),
        ("adapt center.json few.csv -o center.json", "would overwrite"),
        ("adapt center.json few.csv --name ''", "--name"),
        ("fit few.csv", "--column"),
        ("fit few.csv -c age --y level", "set --publish-curve"),
        ("fit source.csv --bounds 0", "LOW:HIGH"),
        ("fit source.csv --bounds 0: --bounds 1:", "--bounds: it has 2 entries"),
        ("fit source.csv --resolution age=1", "--resolution: there is no column 'age'"),
        ("budget --limit nan", "finite"),
        ("budget --url nowhere", "--url"),
        ("budget --url nowhere --database sqlite:///other.db", "keep one"),
    ],
)
def test_a_mistake_is_one_line_that_says_what_to_do(shell, line, cause):
    assert cause in shell.failure(line)


def test_an_option_outranks_a_variable(shell, monkeypatch):
    monkeypatch.setenv("DENSHARE_URL", "nowhere")
    assert shell.json("budget --database sqlite:///other.db")["ledger"] == "sqlite:///other.db"


def test_names_are_never_taken_for_markup_or_control_codes(shell):
    name = "[red]\x9b2J\u202e"
    said = shell.text(f"adapt center.json few.csv -c level --name '{name}'") + shell.text("models")
    assert said.count(r"[red]\x9b2J\u202e") == 2
    assert (listed := shell.text("models --json")).isascii()
    assert json.loads(listed)["models"][0]["name"] == name


def test_progress_shows_only_on_a_terminal(shell, monkeypatch):
    assert "Asking" not in shell.run("score few.csv -m model.json")[2]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    _, out, err = shell.run("score few.csv -m model.json --json")
    assert "Asking" in err
    assert json.loads(out)["skipped_rows"] == 0


def test_work_runs_on_one_blas_thread(shell, monkeypatch):
    threads, logpdf = set(), Density.logpdf

    def watched(self, x):
        threads.update(pool["num_threads"] for pool in threadpool_info())
        return logpdf(self, x)

    monkeypatch.setattr(Density, "logpdf", watched)
    with threadpool_limits(2):
        shell.text("density 50,5,170 -m model.json")
    assert threads == {1}


def test_a_picture_has_curves_or_contours_by_the_number_of_columns(center, model):
    chosen = ChosenModel(lambda question: question.put_to(subject_of(model), "", 1), model.report, "")

    def panels(*columns):
        rows = FEW[list(columns)].to_numpy()
        return plots.draw(chosen, Interval(column=columns), rows, center).axes

    curve, shares = panels("level")
    grid, heights = curve.lines[0].get_data()
    assert heights == pytest.approx(model.marginal("level").pdf(grid))
    assert shares.lines[0].get_ydata() == pytest.approx(model.marginal("level").cdf(grid))

    (contours,) = panels("age", "level")
    pair = model.marginal("age", "level")
    inside = pair.logpdf(pair.rvs(4000, 1))[:, None] > contours.collections[0].levels
    assert inside.mean(axis=0) == pytest.approx([0.95, 0.8, 0.5], abs=0.04)

    *curves, plane = panels(*model.columns)
    assert [axes.get_xlabel() for axes in curves] == model.columns
    assert plane.get_xlabel().startswith("axis 1")


def test_the_examples_never_replace_a_users_file(shell):
    assert "source.csv exists" in shell.failure("examples")
    assert shell.text("examples folder") == shell.text("examples folder")


@pytest.mark.usefixtures("place")
def test_routine_results_with_volunteers_and_a_centers_verification(shell, name, monkeypatch):
    Path("source.csv").unlink()
    shell.text("examples")
    by = "--by sex=F,M --by age=12,20,50,80"
    with monkeypatch.context() as patch:  # a service's noise cannot be seeded
        patch.delenv("DENSHARE_URL", raising=False)
        shell.text(f"fit hospital.csv {by} -c ALT -c Sodium --name {name} --dataset {name} -o panel.json")
    export = "export.csv --long name=Test,value=Result,unit=Unit --person Patient --age Born,Taken"
    assert "--routine if they include ill people, or --healthy" in shell.failure(
        f"adapt panel.json {export} --where 'age<80'"
    )
    used = shell.json(f"adapt panel.json {export} --name {name} --routine --volunteers volunteers.csv")["routine"][
        "ALT"
    ]
    assert (used["results"] > 1400, used["volunteers"]) == (True, 42)
    done = shell.json(f"verify {export} --routine --center panel.json")
    assert (done["kind"], done["id"], len(done["results"])) == ("center", None, 12)
