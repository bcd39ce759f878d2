"""No result that was not judged looks like one that is inside, in any front end."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.client import Client
from denshare.errors import InvalidInput
from denshare.formats.panel import Cell
from denshare.present.intervals import as_columns
from denshare.target.models import subject_of
from denshare.target.questions import Intervals, Score
from tests.cli.shell import Shell

BY = {"sex": ["F", "M"], "age": [18, 50, 80]}
WIDE = """id,sex,age,K (mmol/L),Cr (mg/dL)
inside,F,34,4.2,0.8
high,M,40,6.9,
too old,F,85,6.9,0.8
other sex,U,40,,0.8
no age,M,,2.1,
censored,F,34,>4,<0.1
withheld,M,60,6.9,
empty,F,34,,
"""
FLAGS = {"K": ["", "H", "?", "", "?", "?", "?", ""], "Cr": ["", "", "?", "?", "", "L", "", ""]}
REASONS = [
    "",
    "",
    "K, Cr: in none of",
    "Cr: in none of",
    "K: its group is unk",
    "K: it may lie",
    "K: the source with",
    "",
]


def people(count, seed):
    rng, rows = np.random.default_rng(seed), np.arange(count)
    results = {
        "K (mmol/L)": rng.normal(4.2, 0.3, count).round(1),
        "Cr (mg/dL)": rng.lognormal(-0.2, 0.17, count).round(2),
    }
    return pd.DataFrame({"sex": np.array(["F", "M"])[rows % 2], "age": rng.integers(18, 80, count), **results})


def in_micromoles(rows):
    return rows.assign(Cr=(rows["Cr (mg/dL)"] * 88.4).round()).drop(columns="Cr (mg/dL)")


@pytest.fixture(scope="module")
def panel():
    whole = denshare.fit_source(people(12_000, 0), by=BY)
    cells = [[*whole.cells[0][:3], Cell(withheld=True)], whole.cells[1]]
    return whole.made(
        [whole.column(0), whole.column(1)],
        None,
        {},
        by=BY,
        transforms=whole.transforms,
        cells=cells,
        privacy=whole.privacy,
    )


@pytest.fixture(scope="module")
def center():
    return denshare.fit_source(people(12_000, 0).iloc[:, 2:])


@pytest.fixture(scope="module")
def model(panel):
    return denshare.adapt(panel, people(40, 1))


@pytest.fixture(scope="module")
def stored(service, panel):
    with Client(service.url) as client:
        client.adapt(people(40, 1), center=panel, name="flags")
        yield client


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    return Shell.within(tmp_path, monkeypatch, capsys)


@pytest.fixture(params=["a model's file", "the client", "HTTP"])
def scored(request, shell, service, stored, model):
    def score(text, **options):
        if request.param == "HTTP":
            answer = service.http.post("/score", content=text, params={"name": "flags", **options})
            return pd.read_csv(io.BytesIO(answer.content), keep_default_na=False, dtype=str)
        Path("in.csv").write_text(text)
        model.save("model.json")
        place = f"--url {service.url} --name flags" if request.param == "the client" else "--model model.json"
        shell.text(f"score in.csv -o out.csv {place} " + " ".join(f"--{key} {own}" for key, own in options.items()))
        return pd.read_csv("out.csv", keep_default_na=False, dtype=str)

    return score


def test_a_scored_file_says_which_results_were_not_judged_and_why(scored):
    found = scored(WIDE)
    assert {name: found[f"{name}_flag"].tolist() for name in FLAGS} == FLAGS
    assert [said[: len(start) or None] for said, start in zip(found.not_judged, REASONS, strict=True)] == REASONS
    assert found.id[found.p_value != ""].tolist() == ["inside", "high", "censored"]


def test_a_row_that_was_left_out_does_not_look_normal(scored):
    found = scored(WIDE, exclude=3)
    assert found.loc[1, ["K_flag", "Cr_flag", "not_judged"]].tolist() == ["?", "", "the row was left out"]


def test_each_flag_of_a_long_table_stands_beside_its_own_result(scored):
    rows = ["A,F,34,Cr,0.8", "B,M,40,Cr,0.8", "A,F,34,K,2", "B,M,40,Na,99", "B,M,40,K,6.9", "C,F,85,K,4", "C,F,85,Cr,"]
    found = scored("\n".join(["id,sex,age,test,result", *rows]), long="name=test,value=result,id=id")
    assert found.flag.tolist() == ["", "", "L", "?", "H", "?", ""]
    assert found.top_column.tolist() == ["", "", "K", "", "K", "", ""]
    assert [said[:13] for said in found.not_judged] == ["", "", "", "the model has", "", "in none of th", ""]
    assert not [name for name in found if name.endswith("_flag")]
    returning = scored("\n".join(["id,sex,age,test,result", *rows, "A,F,34,K,6.9"]), long="name=test,value=result")
    assert returning.flag.tolist() == [*found.flag, "H"]


@pytest.mark.parametrize(
    ("heading", "options", "ages"),
    [
        ("Age (days)", {}, [40, 14_610]),
        ("age_months", {}, [215, 216]),
        ("Age in weeks", {}, [40, 2000]),
        ("age", {"units": "age=days"}, [40, 14_610]),
    ],
)
def test_an_age_is_converted(scored, heading, options, ages):
    assert scored(f"sex,{heading},K\nF,{ages[0]},6.9\nF,{ages[1]},6.9\n", **options).K_flag.tolist() == ["?", "H"]


def test_python_the_terminal_and_the_page_say_the_same(model, stored, service, shell):
    frame = pd.read_csv(io.StringIO(WIDE))
    assert model.flags(frame)["K"] == ["", "H", "?", None, "?", "?", "?", None]
    answer = stored.score(frame, name="flags")
    assert (answer.flags["K"], answer.row_numbers) == (model.flags(frame)["K"][:7], [1, 2, 3, 4, 5, 6, 7])
    assert answer.not_judged["K"][6] == "the source withheld the limits of this group"
    Path("in.csv").write_text(WIDE)
    page = service.http.post("/target/flags", content=WIDE, params={"name": "flags"}).json()
    for said in (page["headline"], shell.text(f"score in.csv --url {service.url} --name flags")):
        assert ": 2 of 4 results." in said
        assert "Not judged (?), 3 results: in none of the model's groups" in said
    assert ["4", "", "K (mmol/L)", "6.9", "", "Not judged"] in page["shown"]


def test_a_row_that_lacks_one_value_of_a_center_keeps_its_other_flags(center):
    rows = pd.DataFrame({"K": [6.9, 4.2, 4.2], "Cr": [None, ">0.7", "0.8"]})
    answer = Score(x=rows).put_to(subject_of(center), "center", 1)
    assert answer.flags == {"K": ["H", "", ""], "Cr": [None, "?", ""]}
    assert (answer.p_value[0], answer.skipped_rows) == (None, 1)
    assert denshare.adapt(center, people(40, 1)).flags(rows) == answer.flags
    assert Score(x=rows[:1]).put_to(subject_of(center), "center", 1).flags == {"K": ["H"], "Cr": [None]}


def test_a_censored_result_is_inside_where_the_limit_is_the_bound():
    values = np.maximum(np.random.default_rng(0).normal(1, 2, 8000), 0).round(1)
    center = denshare.fit_source(values, bounds=[[0, None]], resolution=[0.1])
    assert Score(x=["<1", "<9"]).put_to(subject_of(center), "center", 1).flags == {"x1": ["", "?"]}


@pytest.mark.parametrize("way", ["heading", "units", "client", "files"])
def test_a_source_publishes_the_unit_of_its_ages(way, stored, shell, name):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 365, 6000)
    rows = pd.DataFrame({"Age (days)": days, "ALP": rng.normal(np.where(days < 100, 100, 300), 10)})
    options = {"by": {"age": [0, 100, 365]}}
    if way == "units":
        rows, options = rows.rename(columns={"Age (days)": "age"}), options | {"metadata": {"units": {"age": "days"}}}
    if way == "client":
        stored.fit(rows, name=name, dataset=name, **options)
        panel = stored.center(name)
    elif way == "files":
        rows[:3000].to_csv("a.csv", index=False)
        rows[3000:].to_parquet("b.parquet")
        shell.text("fit a.csv b.parquet -c ALP --by age=0,100,365 -o panel.json")
        panel = denshare.Panel.load("panel.json")
    else:
        panel = denshare.fit_source(rows, **options)
    assert list(panel.by) == ["age (days)"]
    assert panel.laws.flags(pd.DataFrame({"age (months)": [3, 4, 13], "ALP": 300}))["ALP"] == ["H", "", "?"]
    assert panel.laws.cell("ALP", age=200).ppf(0.5) == pytest.approx(300, abs=10)


def test_bands_that_cannot_be_years_are_not_taken_for_years():
    rng = np.random.default_rng(0)
    panel = denshare.fit_source(
        pd.DataFrame({"age": rng.integers(0, 365, 3000), "K": rng.normal(size=3000)}), by={"age": [0, 365]}
    )
    with pytest.raises(InvalidInput, match="does not name the unit of its bands"):
        panel.laws.flags(pd.DataFrame({"age (days)": [30], "K": [0]}))


def test_a_centers_plain_age_is_in_years():
    center = denshare.fit_source(people(4000, 0)[["age"]])
    assert center.distribution.cdf(pd.DataFrame({"Age (days)": [50 * 365.25]})) == center.distribution.cdf([50])


@pytest.mark.parametrize("key", ["unit", "Note", "rows", "column", "lower_low"])
def test_a_groups_key_takes_no_column_of_the_intervals_file(panel, key):
    renamed = panel.replaced(by={key: BY["sex"], "age": BY["age"]})
    usual, found = (as_columns(Intervals().put_to(subject_of(own), "panel", 1)) for own in (panel, renamed))
    np.testing.assert_equal(found, {f"group_{key}" if name == "sex" else name: own for name, own in usual.items()})


@pytest.fixture(params=["panel", "center"])
def doers(request, panel, center, stored):
    """Adapting, scoring and verifying, in Python and through the client."""
    known = {"panel": panel, "center": center}[request.param]
    model, name = denshare.adapt(known, people(40, 1)), f"scale-{request.param}"
    stored.adapt(people(40, 1), center=known, name=name)
    return [
        lambda rows, **options: denshare.adapt(known, rows, **options),
        model.flags,
        model.verify,
        lambda rows, **options: stored.adapt(rows, center=known, name=f"{name}-2", **options),
        lambda rows, **options: stored.score(rows, name=name, **options),
        lambda rows, **options: stored.verify(rows, name=name, **options),
    ]


def refusal(do, rows, **options):
    with pytest.raises(InvalidInput) as refused:
        do(rows, **options)
    [notice] = refused.value.notices
    return notice


def test_a_column_in_another_unit_is_refused_with_the_likely_or_the_given_factor(doers):
    usual = people(25, 2)
    rows = in_micromoles(usual)
    for do in doers:
        notice = refusal(do, rows)
        assert (notice.code, notice.column) == ("seems_in_other_unit", "Cr")
        assert notice.values["likely"] == pytest.approx(88.4, rel=0.1)
        assert "factor 0.0113 for column 'Cr' seems to be the wrong way" in str(
            refusal(do, rows, convert={"Cr": 0.0113})
        )
        assert refusal(do, usual.rename(columns={"Cr (mg/dL)": "Cr"}), convert={"Cr": 88.4}).code == "factor_misfits"
        assert refusal(do, usual, convert={"Cr": 88.4}).code == "factor_against_units"
        do(rows, convert={"Cr": 88.4})


def test_ill_patients_are_flagged_and_not_refused(model):
    rng, bare = np.random.default_rng(3), people(25, 2).rename(columns={"Cr (mg/dL)": "Cr"})
    on_dialysis = bare.assign(Cr=bare.Cr * 9)
    for rows, options in [
        (on_dialysis[:9], {}),
        (bare.assign(Cr=bare.Cr * 3)[:9], {"convert": {"Cr": 1 / 3}}),
        (on_dialysis, {"units": {"Cr": "mg/dL"}}),
        (on_dialysis, {"convert": {"Cr": 1}}),
        (bare.assign(Cr=1.3 + rng.lognormal(0, 1.2, 25)), {}),
    ]:
        assert model.flags(rows, **options)["Cr"] == ["H"] * len(rows)


def test_unrelated_rows_are_not_taken_for_another_unit(center):
    rows = pd.DataFrame({"K": np.random.default_rng(0).normal(40, 0.3, 40)})
    assert [notice.code for notice in denshare.adapt(center, rows).report.notices] == ["outside_source_range"]


def test_a_typed_unit_may_restate_the_headings_but_not_differ(center):
    rows = people(3000, 0)[["Cr (mg/dL)"]]
    assert denshare.fit_source(rows, metadata={"units": ["mg/100 mL"]}).metadata.units == ["mg/100 mL"]
    for unit in ("mmol/L", "g/L"):
        assert refusal(denshare.fit_source, rows, metadata={"units": [unit]}).code == "unit_differs"
        assert (
            refusal(lambda x, **own: denshare.adapt(center, x, **own), rows[:20], units=[unit]).code == "unit_differs"
        )
