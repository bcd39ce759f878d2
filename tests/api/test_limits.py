"""Limits and plain answers, as the routes and the commands give them."""

from pathlib import Path

import numpy as np
import pytest

import denshare
from tests.cli.shell import Shell

RNG = np.random.default_rng(0)
SOURCE, ROWS = RNG.normal(100, 10, 5000).round(), RNG.normal(102, 10, 30).round().tolist()


@pytest.fixture(scope="module")
def center():
    return denshare.fit_source(SOURCE, columns=["level"], resolution=[1], metadata={"units": ["g/L"]})


@pytest.fixture
def adapted(service, center, name):
    def adapt(x=ROWS, **fields):
        origin = {} if "centers" in fields else {"center": center.model_dump(mode="json")}
        response = service.http.post("/target/adapt", json={"name": name, "x": x, **origin, **fields})
        return response.json(), lambda path, **query: service.http.get(path, params={"name": name, **query}).json()

    return adapt


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys, center):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    center.save("center.json")
    Path("rows.csv").write_text("\n".join(map(str, ["level", *ROWS])))
    return shell


def test_a_one_sided_limit_has_all_the_rest_beyond_it(adapted):
    _, ask = adapted()
    upper = ask("/interval", side="upper")
    assert (upper["lower"], upper["upper"], upper["units"]) == (
        None,
        pytest.approx(ask("/interval", coverage=0.9)["upper"]),
        ["g/L"],
    )


def test_recorded_counts_all_that_rounds_to_a_value(adapted):
    _, ask = adapted()
    assert ask("/cdf", x=[100, 100.7])["recorded"] == pytest.approx(ask("/cdf", x=100.5)["cdf"] * 2)


def test_a_targets_own_step_replaces_the_centers(adapted):
    report, _ = adapted(np.round(np.array(ROWS) * 0.0555, 1).tolist(), convert=[0.0555])
    assert (report["resolution"], report["units"]) == ([0.1], [None])


def test_a_flag_agrees_with_the_limits_as_they_are_shown(adapted):
    _, ask = adapted()
    lower, upper = (round(ask("/interval")[end]["estimate"]) for end in ("lower", "upper"))
    assert ask("/score", x=[lower - 1, lower, upper, upper + 1])["flags"] == {"level": ["L", "", "", "H"]}


@pytest.mark.parametrize("place", ["database", "service"])
def test_a_censored_result_is_flagged_as_a_verification_counts_it(shell, service, name, place):
    where = f"--name {name}" + f" --url {service.url}" * (place == "service")
    shell.text(f"adapt center.json rows.csv {where}")
    lower, upper = (round(shell.json(f"interval {where}")[end]["estimate"]) for end in ("lower", "upper"))
    Path("new.csv").write_text(f"level\n<{lower}\n{lower}\n<{lower + 5}\n>{upper}\n")
    scores, [result] = shell.json(f"score new.csv {where}"), shell.json(f"verify new.csv {where}")["results"]
    assert scores["flags"] == {"level": ["L", "", "?", "H"]}
    assert (result["below"], result["outside"], scores["row_numbers"]) == (1, 2, [2, 3, 4, 5])
    assert [notice["code"] for notice in scores["reading"]["notices"]] == ["answered_at_limit"]
    assert "Outside the 95% interval: 2 of 4 rows" in shell.text(f"score new.csv {where}")


def test_a_gross_error_is_named_in_every_answer_and_can_be_kept_or_excluded(adapted):
    report, ask = adapted([*ROWS, 999])
    assert [(cell["row"], cell["value"]) for cell in report["set_aside"]] == [(31, 999)]
    assert [notice["code"] for notice in ask("/quantile", p=0.5)["notices"]] == ["set_aside"]
    assert (adapted([*ROWS, 999], keep_all=True)[0]["rows"], adapted([*ROWS, 999], exclude=[31])[0]["notices"]) == (
        31,
        [],
    )


def test_censored_cells_mark_a_limit(adapted, shell):
    cells = [value if value >= 97 else "<97" for value in ROWS]
    lower = adapted(cells)[1]("/interval")["lower"]
    assert (lower["censored"], lower["detection_limit"]) == (True, 97)
    Path("rows.csv").write_text("\n".join(map(str, ["level", *cells])))
    shell.text("adapt center.json rows.csv")
    assert "lies from <97 to" in shell.text("interval")


def test_several_centers_are_weighed(adapted, center, shell):
    wrong = denshare.fit_source(np.random.default_rng(1).exponential(3, 5000), columns=["level"])
    report, _ = adapted(centers=[own.model_dump(mode="json") for own in (wrong, center)])
    assert report["sources"][1]["share"] > 4 * report["sources"][0]["share"]
    wrong.save("wrong.json")
    assert "Shares of the centers" in shell.text("adapt center.json wrong.json rows.csv")


def test_a_center_answers_before_it_is_adapted(center, shell):
    lower, upper = (round(end.estimate) for end in center.interval().ends)
    assert (lower, upper) == pytest.approx((80, 120), abs=2)
    assert f"from {lower} to {upper} g/L." in shell.text("interval --center center.json")
    assert "protects each row at epsilon 1" in shell.text("describe center.json")


def test_a_table_has_a_line_for_each_age(shell):
    rng = np.random.default_rng(2)
    ages = rng.uniform(2, 18, 5000)
    rows = np.column_stack([ages, 100 + 5 * ages + rng.normal(0, 5, 5000)])
    denshare.adapt(denshare.fit_source(rows, columns=["age", "height"]), rows[:60]).save("model.json")
    lines = shell.json("intervals -m model.json --over age:4:16:4")["intervals"]
    assert [(line["column"], line["group"]["age"]) for line in lines] == [("height", age) for age in (4, 8, 12, 16)]
    assert [line["upper"]["estimate"] for line in lines] == pytest.approx([130, 150, 170, 190], abs=5)
    assert "the data cover 'age' from" in shell.failure("intervals -m model.json --over age:4:40:4")
    shell.text("plot -m model.json --over age:4:16:1")


def test_the_library_gives_the_same_plain_answers(adapted, center):
    (_, ask), model = adapted(), denshare.adapt(center, ROWS)
    assert model.flags([50, 100]) == ask("/score", x=[50, 100])["flags"] == {"level": ["L", ""]}
    assert model.recorded_cdf([100]) == pytest.approx(ask("/cdf", x=100)["recorded"])
    assert model.intervals()[0].upper.model_dump() == pytest.approx(ask("/intervals")["intervals"][0]["upper"])
