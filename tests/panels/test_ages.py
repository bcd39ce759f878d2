"""Limits as smooth curves of age, and the fewest lines that stand for them."""

import json
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gumbel_r, norm

import denshare
from denshare.errors import InvalidInput
from denshare.source import tuning
from denshare.target import offsets
from tests.cli.shell import Shell

BY = {"sex": ["F", "M"], "age": {"smooth": [0, 18]}}
AGES = [0.01, 0.05, 0.2, 0.8, 3.2, 9, 13.5, 17.5]


def middle(column, age, is_male):
    """Of the logarithm, whose deviation is 0.2."""
    changing = 3 * np.exp(-age / 0.15) + age / 9 + 2 * is_male / (1 + np.exp(13 - age))
    return 4 + 0.2 * (changing if column == "alp" else 0 * changing)


def children(count, seed, oldest=18):
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(count) < 0.2, np.exp(rng.uniform(-5.9, 0, count)), rng.uniform(1, oldest, count))
    is_male = rng.random(count) < 0.5
    results = {name: np.exp(rng.normal(middle(name, age, is_male), 0.2)).round(1) for name in ("alp", "flat")}
    return pd.DataFrame({"sex": np.where(is_male, "M", "F"), "age": age, **results})


def scores(subject, sex, age, column="alp"):
    ends = [end.estimate for end in subject.cell(column, sex=sex, age=age).interval().ends]
    return (np.log(ends) - middle(column, age, sex == "M")) / 0.2


@pytest.fixture(scope="module")
def panel():
    return denshare.fit_source(children(30_000, 0), by=BY)


@pytest.fixture(scope="module")
def model(panel):
    return denshare.adapt(panel, children(400, 1))


def test_the_limits_follow_the_curve_at_exact_ages_and_have_no_jump(panel, model):
    others = [denshare.fit_source(children(30_000, seed), by=BY) for seed in (2, 3)]
    for subjects in ([panel, *others], [model, *(denshare.adapt(own, children(400, 1)) for own in others)]):
        found = [[scores(subject, sex, age) for sex in "FM" for age in AGES] for subject in subjects]
        errors = np.abs(np.subtract(found, [-1.96, 1.96]))
        assert (errors.mean() < 0.12, errors[0].max() < 0.4) == (True, True)
    before, after = (model.cell("alp", sex="F", age=28 / 365.25 + side).ppf(0.975) for side in (-1e-6, 1e-6))
    assert before == pytest.approx(after, rel=1e-3)


def test_steps_that_lie_many_spreads_apart_share_their_shape(monkeypatch):
    rng = np.random.default_rng(7)
    ages, steps = rng.uniform(0, 18, 20_000), np.arange(1, 18) + 0.5
    rows = pd.DataFrame({"age": ages, **{x: 10 * np.exp((ages + rng.gumbel(0, 0.8, len(ages))) / 8) for x in "abcd"}})
    truth = steps[:, None] + gumbel_r.ppf([0.025, 0.975], 0, 0.8)

    def error(fits):
        laws = [denshare.fit_source(rows[at:], by={"age": {"smooth": [0, 18]}}, epsilon=2).laws for at in range(fits)]
        limits = np.array([[own.cell(x, age=age).ppf([0.025, 0.975]) for age in steps] for own in laws for x in "abcd"])
        return np.abs(8 * np.log(limits / 10) - truth).mean()

    assert (moved := error(3)) < 0.2
    monkeypatch.setattr(tuning, "STEP_VARIANCES", tuning.STEP_VARIANCES | {"shift": 1e-9, "stretch": 1e-9})
    monkeypatch.setattr("denshare.source.cells.rounds.second_starts", lambda _: [])
    assert error(1) > 1.5 * moved


def test_ages_without_rows_are_withheld_in_any_unit():
    rows = children(20_000, 2, oldest=10).assign(age=lambda own: own.age * 365.25).rename(columns={"age": "age (days)"})
    panel = denshare.fit_source(rows, by={"age": {"smooth": [0, 6575]}}, columns=["flat"])
    assert panel.cell("flat", age=10).ppf(0.5) == pytest.approx(np.exp(4), rel=0.05)
    assert [(line.group["age (days)"][1], line.withheld) for line in panel.intervals()][-2:] == [
        (3652, False),
        (6575, True),
    ]
    with pytest.raises(InvalidInput, match="withheld"):
        panel.cell("flat", age=4000)


def test_merged_lines_cover_everyone_once_and_keep_lahtis_rule(model):
    lines, steps = model.intervals(), model.intervals(columns=["alp"], merged=False)
    assert [line.group for line in lines if line.column == "flat"] == [{"age": (0, 18)}]
    for number, step in enumerate(steps):
        [line] = [own for own in lines if own.column == "alp" and number in model.groups.within(own.group)]
        laws = model.laws[0]
        below = laws.shares_below(np.array([end.estimate for end in line.ends]), laws.places[number])
        assert all(0.0089 < share < 0.0411 for share in (below[0], 1 - below[1])), step.group


def test_no_fewer_lines_would_do():
    """Against every way to cut six bands."""
    rng, edges = np.random.default_rng(0), list(range(7))
    for _ in range(4):
        ages, means = rng.uniform(0, 6, 30_000), rng.normal(0, 0.25, 6).cumsum()
        panel = denshare.fit_source(
            np.c_[ages, rng.normal(means[ages.astype(int)])], columns=["age", "x"], by={"age": edges}
        )
        cells = [panel.cell("x", age=age) for age in edges[:-1]]

        def holds(run):
            below = np.array([cell.cdf(np.mean([own.ppf([0.025, 0.975]) for own in run], axis=0)) for cell in run])
            return (np.abs(np.c_[below[:, 0], 1 - below[:, 1]] - 0.025) <= 0.016).all()

        cuts = ([0, *own, 6] for count in range(6) for own in combinations(range(1, 6), count))
        fewest = next(len(cut) - 1 for cut in cuts if all(holds(cells[a:b]) for a, b in pairwise(cut)))
        assert len(panel.intervals(merged=True)) == fewest


def test_flags_use_the_exact_age(model):
    young, old = 29 / 365.25, 60 / 365.25  # in one step
    between = np.mean([model.cell("alp", sex="F", age=age).ppf(0.975) for age in (young, old)])
    rows = pd.DataFrame({"sex": "F", "age": [young, old, 18], "alp": between})
    assert model.flags(rows)["alp"] == ["", "H", "?"]


def creatinine(count, seed, offset=0, youngest=0):
    rng = np.random.default_rng(seed)
    age = rng.uniform(youngest, 18, count)
    return pd.DataFrame({"age": age, "crea": (20 + 3 * age) * rng.lognormal(0, 0.15, count) + offset})


@pytest.mark.parametrize(
    ("youngest", "part", "studies"), [(0, 0.5, 8), (13, 0.8, 100)], ids=["all ages", "teenagers only"]
)
def test_an_analysers_offset_reaches_the_ages_whose_values_are_low(monkeypatch, youngest, part, studies):
    panels = [denshare.fit_source(creatinine(20_000, seed), by={"age": {"smooth": [0, 18]}}) for seed in range(4)]
    truth = 24.5 * np.exp(0.15 * norm.ppf(0.025)) + 7

    def error_and_coverage(studies):
        models = [
            denshare.adapt(panels[seed % 4], creatinine(200, seed, 7, youngest)) for seed in 4 + np.arange(studies)
        ]
        ends = [model.cell("crea", age=1.5).interval().lower for model in models]
        return np.mean([abs(end.estimate - truth) for end in ends]), np.mean([e.low < truth < e.high for e in ends])

    error, coverage = error_and_coverage(studies)
    monkeypatch.setattr(offsets, "_LARGEST_MOVE", 0)
    error_without, coverage_without = error_and_coverage(8)  # its error is a steady one
    assert error < part * error_without
    assert coverage > 0.7 > coverage_without


def test_from_a_smooth_panel_to_approved_lines(tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    for name, rows in {"source": children(20_000, 3), "own": children(300, 4), "new": children(6000, 5)}.items():
        rows.to_csv(f"{name}.csv", index=False)
    shell.text("fit source.csv --by sex=F,M --by age=0..18 --all-columns -o panel.json")
    shell.text("adapt panel.json own.csv")
    lines = shell.json("intervals")["intervals"]
    assert "days to <" in shell.text("intervals")
    assert [own["group"] for own in shell.json("verify new.csv --routine")["results"]] == [
        own["group"] for own in lines
    ]
    assert shell.json("interval -c flat --given sex:F --given age:3.2")["status"] == "accepted"
    assert shell.json("approve --by Director --from 2020-01-01 --reason Trial")["lines"] == len(lines)
    flags = shell.json("score new.csv --approved")["flags"]["alp"]
    assert 0.03 < np.mean(np.array(flags) != "") < 0.08
    shell.text("intervals --approved --format fhir -o limits.json")
    assert len(json.loads(Path("limits.json").read_text())["entry"]) == 2
    shell.text("plot")
    shell.text("report -o report.html")
    assert all(text in Path("report.html").read_text() for text in ("<polyline", "past a limit", "Lahti"))
