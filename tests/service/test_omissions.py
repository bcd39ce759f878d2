"""Nothing that a fit was asked for vanishes, and bounds that would spoil it are told of before it is paid for."""

import numpy as np
import pandas as pd
import pytest

import denshare
from tests.cli.shell import Shell

RNG = np.random.default_rng(0)
SEX = np.repeat(["F", "M"], 3000)
ROWS = pd.DataFrame(
    {
        "sex": SEX,
        "sodium": RNG.normal(140, 2.3, 6000).round(1),
        "psa": np.where(SEX == "M", RNG.lognormal(0, 0.5, 6000), np.nan),
        "rare": np.where(np.arange(6000) % 150 == 0, RNG.normal(9, 1, 6000), np.nan),
        "flat": np.where(np.arange(6000) % 500 == 0, 2, 1),
    }
)
WITHHELD = [
    ("withheld_for_no_results", ["psa"], ["F"]),
    ("withheld_for_few_results", ["rare"], ["F", "M"]),
    ("withheld_as_constant", ["flat"], ["F", "M"]),
]


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    return Shell.within(tmp_path, monkeypatch, capsys)


def named(notices):
    return [(notice["code"], notice["values"]["columns"], notice["values"]["groups"]) for notice in notices]


@pytest.mark.parametrize("asked", ["rows.csv --all-columns", "'*.csv' -c sodium -c psa -c rare -c flat"])
def test_the_plan_and_the_answer_name_what_is_withheld(shell, asked):
    assert named(shell.json(f"fit {asked} --by sex=F,M --plan")["withheld"]) == WITHHELD
    assert "psa would be withheld for F: there is no result" in shell.run(f"fit {asked} --by sex=F,M --plan")[2]
    assert named(shell.json(f"fit {asked} --by sex=F,M")["notices"]) == WITHHELD


def test_the_library_warns_of_a_column_that_the_panel_does_not_list():
    with pytest.warns(UserWarning, match="^rare had to be withheld: the results are too few"):
        panel = denshare.fit_source(ROWS.drop(columns="flat"), by={"sex": ["F", "M"]}, all_columns=True)
    assert panel.columns == ["sodium", "psa"]


@pytest.mark.parametrize("by", ["", "--by sex=F,M"])
@pytest.mark.parametrize(("bounds", "share"), [("0:10", 1), ("138:142", 0.37), ("135.5:144.5", 0.05)])
def test_bounds_that_would_be_the_limits_stop_the_command_for_free(shell, bounds, share, by):
    fit = f"fit rows.csv -c sodium --bounds {bounds} {by}"
    plan = shell.json(f"{fit} --plan")
    assert plan["hopeless"]
    assert [notice["values"]["share"] for notice in plan["faults"]] == [pytest.approx(share, rel=0.1)]
    said = shell.failure(fit)
    assert "not what is normal" in said
    assert "too few" not in said
    assert shell.json("budget")["spent_epsilon"] == 0


def test_bounds_that_cut_little_are_only_told_of(shell):
    assert shell.json("fit rows.csv -c sodium --bounds 100:180")["notices"] == []
    assert [own["code"] for own in shell.json("fit rows.csv -c sodium --bounds 134.6:")["notices"]] == [
        "bounds_cut_tails"
    ]


def test_results_that_do_not_vary_stop_the_command_for_free(shell):
    assert "flat hardly vary" in shell.failure("fit rows.csv -c flat --by sex=F,M")
    assert not denshare.plan(ROWS[["flat"]]).hopeless  # a center of one column can hold a mass and a tail
    assert denshare.plan(np.ones(5000)).hopeless
