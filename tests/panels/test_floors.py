"""A target's analyser has a floor or a ceiling of its own, or writes a substitute for what it cannot detect."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import denshare
from denshare.target import priors
from denshare.target.observations import Results
from denshare.target.recording import atoms_among

ANALYSERS = {
    "floor": lambda x: x.clip(14),
    "ceiling": lambda x: x.clip(max=30),
    "zeros": lambda x: x * (x >= 18),
    "a limit over √2": lambda x: np.where(x < 18, 12.7, x),
}


def results(count, seed, ill=0.0):
    rng = np.random.default_rng(seed)
    return np.exp(3 + 0.35 * (rng.normal(size=count) + (rng.random(count) < ill) * rng.uniform(2, 5, count))).round()


def adapted(panel, values, **options):
    return denshare.adapt(panel, pd.DataFrame({"x": values}), **options)


def miss(model, analyser):
    """The larger of the two limits' errors, over the width of the whole law's interval."""
    plain = np.exp(3 + 0.35 * ndtri([0.025, 0.975]))
    return np.abs([end.estimate for end in model.intervals()[0].ends] - analyser(plain)).max() / np.ptp(plain)


@pytest.fixture(scope="module")
def panel():
    return denshare.fit_source(pd.DataFrame({"x": results(16_000, 0)}), by={})


def test_a_floor_is_seen_among_values_with_all_their_digits():
    for rng in map(np.random.default_rng, range(40)):
        floor = round(rng.uniform(1, 100), 1)
        assert atoms_among((floor * rng.lognormal(0.5, 0.5, 200)).clip(floor), None).tolist() == [floor]


def test_an_end_of_the_range_shows_by_what_is_missing_past_it(monkeypatch):
    def share_with_atoms(analyser):
        draws, groups = [analyser(results(42, seed)) for seed in range(200)], np.zeros(42, np.intp)
        return np.mean([len(Results.of(x, x, groups, 1, 1, groups > 0).atoms) > 0 for x in draws])

    assert (share_with_atoms(np.asarray) < 0.02, share_with_atoms(ANALYSERS["floor"]) > 0.7) == (True, True)
    monkeypatch.setattr(priors, "CUT_OFF", 0)
    assert share_with_atoms(ANALYSERS["floor"]) < 0.3


def test_two_results_make_a_floor_where_no_others_are_alike(panel):
    values = np.sort(np.random.default_rng(0).lognormal(3, 0.35, 42))
    assert adapted(panel, values.clip(values[1])).cell("x").ppf(1e-6) == pytest.approx(values[1], 1e-12)


@pytest.mark.parametrize("analyser", ANALYSERS.values(), ids=ANALYSERS)
@pytest.mark.parametrize(("count", "ill"), [(300, 0), (2000, 0.2)], ids=["volunteers", "routine"])
def test_the_limits_are_those_of_the_targets_analyser(panel, analyser, count, ill):
    model = adapted(panel, analyser(results(count, 1, ill)), routine=bool(ill))
    assert (model.report.set_aside, miss(model, analyser) < 0.08) == ([], True)


def test_a_substitute_stands_for_all_that_is_under_the_next_result(panel, monkeypatch):
    monkeypatch.setattr(priors, "IN_A_GAP", np.inf)
    assert miss(adapted(panel, ANALYSERS["zeros"](results(2000, 1, 0.2)), routine=True), ANALYSERS["zeros"]) > 0.2


def test_the_ill_who_fill_a_ceiling_are_not_counted_as_healthy(panel):
    assert miss(adapted(panel, results(2000, 1, 0.2).clip(max=55), routine=True), np.asarray) < 0.08


@pytest.mark.parametrize("floor", [12, 16])
def test_the_targets_floor_takes_the_place_of_the_sources(floor):
    panel = denshare.fit_source(pd.DataFrame({"x": results(16_000, 0).clip(14)}), by={})
    model = adapted(panel, results(120, 1).clip(floor))
    assert (model.report.set_aside, model.cell("x").ppf(1e-6), model.cell("x").ppf(0.025)) == ([], floor, floor)


def test_zeros_that_the_law_does_not_explain_leave_the_rest_in_place(panel):
    values = np.r_[np.zeros(30), np.exp(3 + 0.35 * ndtri((np.arange(45) + 0.5) / 45))]
    cell = adapted(panel, values).cell("x")
    assert cell.ppf(0.4 + 0.6 * np.array([0.1, 0.5, 0.9])) == pytest.approx([12.8, 20.1, 31.5], rel=0.06)


def test_a_sources_substitute_is_not_lent_to_a_target_that_detects_more(monkeypatch):
    rng = np.random.default_rng(0)
    source = rng.lognormal(3, 0.6, 16_000).round(1)
    panel = denshare.fit_source(pd.DataFrame({"x": source * (source >= 11)}), by={})

    def mean_lower_limit():
        draws = np.random.default_rng(1).lognormal(3, 0.6, (15, 42)).round(1)
        return np.mean([adapted(panel, values).intervals()[0].lower.estimate for values in draws])

    assert mean_lower_limit() == pytest.approx(6.2, rel=0.2)
    monkeypatch.setattr("denshare.target.ends.Side._past_the_gap", lambda _, atom: atom)
    assert mean_lower_limit() < 4.5


@pytest.mark.parametrize("count", [42, 300])
def test_a_low_code_is_no_substitute(panel, count):
    model = adapted(panel, np.r_[results(count, 1), np.ones(count // 14)])
    assert ({cell.value for cell in model.report.set_aside}, miss(model, np.asarray) < 0.15) == ({1}, True)
