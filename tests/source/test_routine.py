"""The healthy part of routine results, against laws whose limits are known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import denshare
from benchmarks.routine import KINDS, made_ill
from denshare.errors import InvalidInput, UnusableRows
from tests.cli.shell import Shell
from tests.panels import laws

ENDS = ndtri([0.025, 0.975])
LAWS = {
    "normal": (lambda z: 140 + 4 * z, lambda x: (x - 140) / 4),
    "log-normal": (lambda z: 25 * np.exp(0.4 * z), lambda x: np.log(x / 25) / 0.4),
}


def results(law="normal", kind="on both sides", count=20_000, seed=0):
    rng = np.random.default_rng(seed)
    healthy = LAWS[law][0](rng.normal(size=count))
    return made_ill(healthy, kind, rng) if kind else healthy


def misses(center, law="normal"):
    return LAWS[law][1](np.array([end.estimate for end in center.interval().ends])) - ENDS


def codes(model):
    return [notice.code for notice in model.report.notices]


@pytest.mark.parametrize("kind", list(KINDS)[:-1])
def test_ill_people_of_any_shape_are_left_out(kind):
    found, plain, shares = [], [], []
    for law, seed in product(LAWS, range(2)):
        center = denshare.fit_source(values := results(law, kind, seed=seed), routine=True)
        found.append(misses(center, law))
        plain.append(LAWS[law][1](np.quantile(values, [0.025, 0.975])) - ENDS)
        assert center.metadata.routine[0].distinct
        shares.append(center.metadata.routine[0].share)
    assert np.abs(np.subtract(shares, 0.8)).mean() < 0.05
    assert np.abs(found).mean() < 0.25 < 0.6 < np.abs(plain).mean()


@pytest.mark.parametrize("law", LAWS)
def test_healthy_rows_keep_their_limits(law):
    center = denshare.fit_source(results(law, None), routine=True)
    assert np.abs(misses(center, law)).max() < 0.1
    assert center.metadata.routine[0].share > 0.97


@pytest.mark.parametrize(("step", "options"), [(2, {"resolution": [2]}), (1, {}), (1.8016, {})])
def test_rounded_results_even_to_a_step_that_a_conversion_left(step, options):
    center = denshare.fit_source(np.round(results() / step) * step, routine=True, **options)
    assert np.abs(misses(center)).mean() < 0.25
    assert center.metadata.routine[0].distinct


def test_censored_results():
    cells = ["<16" if value < 16 else ">120" if value > 120 else value for value in results("log-normal", "shifted up")]
    assert np.abs(misses(denshare.fit_source(cells, routine=True), "log-normal")).max() < 0.3


def test_values_of_either_sign():
    center = denshare.fit_source(results() - 140, routine=True)
    assert [end.estimate for end in center.interval().ends] == pytest.approx(4 * ENDS, abs=1)


def test_the_ill_who_come_back_often_count_once():
    rng = np.random.default_rng(0)
    people = np.r_[np.arange(8000), np.repeat(np.arange(8000, 9500), 10)]
    values = 140 + 4 * rng.normal(size=len(people)) + 14 * (people >= 8000)
    center = denshare.fit_source(values, routine=True, person=people)
    assert np.abs(misses(center)).mean() < 0.2
    assert center.metadata.routine[0].share == pytest.approx(0.84, abs=0.04)


def test_with_no_healthy_part_the_center_says_so_and_the_ranges_widen():
    rng = np.random.default_rng(0)
    halves = 140 + 4 * rng.normal(size=20_000) + rng.choice([0, 20], 20_000)
    clear, unclear = (denshare.fit_source(values, routine=True) for values in (results(), halves))
    assert not unclear.metadata.routine[0].distinct
    with_clear, with_unclear = (denshare.adapt(center, results(kind=None, count=12)) for center in (clear, unclear))
    assert "no_healthy_part" in codes(with_unclear)
    assert "no_healthy_part" not in codes(with_clear)
    # The same curve, so that the doubt alone can differ.
    doubted = denshare.adapt(clear.replaced(metadata=unclear.metadata), results(kind=None, count=12))
    widths = [sum(end.high - end.low for end in model.interval().ends) for model in (with_clear, doubted)]
    assert widths[1] > 1.15 * widths[0]


def test_a_target_is_told_of_a_tail_that_its_rows_lack():
    ill, volunteers = results(kind="shifted up"), results(kind=None, count=40, seed=1)
    plain, healthy = denshare.fit_source(ill), denshare.fit_source(results(kind=None))
    assert "source_has_a_tail" in codes(denshare.adapt(plain, volunteers))
    for center, rows in (
        (plain, ill[:40]),
        (healthy, volunteers),
        (denshare.fit_source(ill, routine=True), volunteers),
    ):
        assert "source_has_a_tail" not in codes(denshare.adapt(center, rows))


def test_a_panel_whose_older_groups_are_more_often_ill():
    rng, columns = np.random.default_rng(0), ["normal", "skewed", "apart"]
    people, population = (laws.results(count, count)[["sex", "age", *columns]] for count in (24_000, 120_000))
    for (_, band), own in people.groupby(["sex", (people.age - 10) // 20]):
        for name in columns:
            people.loc[own.index, name] = made_ill(own[name].to_numpy(), "skewed by factors", rng, 0.1 + 0.1 * band)
    plain, routine = (denshare.fit_source(people, by=laws.BY, routine=routine) for routine in (False, True))
    errors, held = laws.errors(routine.intervals(), population)
    assert np.abs(errors).mean() < 0.25 < 1 < np.abs(laws.errors(plain.intervals(), population)[0]).mean()
    assert held.mean() > 0.8
    assert [part.share for part in routine.metadata.routine] == pytest.approx([0.8] * 3, abs=0.06)


def test_all_volunteers_together_mend_what_a_panels_mixture_got_wrong(monkeypatch):
    rng, columns = np.random.default_rng(0), ["sex", "age", "normal", "skewed"]
    people, population = (laws.results(count, count)[columns] for count in (9000, 120_000))
    for _, own in people.groupby(["sex", (people.age - 10) // 20]):
        for name in columns[2:]:
            people.loc[own.index, name] = made_ill(own[name].to_numpy(), "starting abruptly inside the interval", rng)
    panel = denshare.fit_source(people, by=laws.BY, routine=True)

    def upper_error():
        models = (denshare.adapt(panel, laws.results(60, seed)[columns]) for seed in range(10))
        return np.abs([laws.errors(model.intervals(), population)[0][:, 1] for model in models]).mean()

    together = upper_error()
    monkeypatch.setattr("denshare.target.priors.SHARED_BY_ROUTINE", 0)
    assert together < 0.95 * upper_error()


def test_a_panels_target_is_told_of_a_tail_too():
    people, volunteers = (laws.results(count, count)[["sex", "age", "normal", "skewed"]] for count in (18_000, 60))
    people["normal"] += 50 * (np.random.default_rng(0).random(len(people)) < 0.2)
    [notice] = denshare.adapt(denshare.fit_source(people, by=laws.BY), volunteers).report.notices
    assert (notice.code, notice.values["columns"]) == ("source_has_a_tail", ["normal"])


@pytest.mark.parametrize(
    ("x", "options", "error", "words"),
    [
        (np.ones((900, 2)), {}, InvalidInput, "each column alone"),
        ([1, 2, 3], {"y": [1, 2, 1], "publish_curve": True}, InvalidInput, "takes rows"),
        ([1, 2, 3], {"method": "paper"}, InvalidInput, "default method"),
        (np.arange(30), {}, UnusableRows, "too few rows"),
        (np.full(9000, 7.0), {}, UnusableRows, "constant"),
    ],
)
def test_what_it_cannot_do_is_refused(x, options, error, words):
    with pytest.raises(error, match=words):
        denshare.fit_source(x, routine=True, **options)


def test_the_command_streams_files_and_says_what_it_found(tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    for seed in range(2):
        pd.DataFrame({"sodium": results(seed=seed)}).to_parquet(f"part-{seed}.parquet")
    for said in (shell.text("fit part-*.parquet --routine -o center.json"), shell.text("describe center.json")):
        assert "healthy part of routine results" in said
    assert np.abs(misses(denshare.Center.load("center.json"))).max() < 0.2
