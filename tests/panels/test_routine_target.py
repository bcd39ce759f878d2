"""A laboratory's routine results: adapting to them, and verifying on them."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import denshare
from denshare.errors import InvalidInput
from denshare.target import patients, priors
from tests.panels.laws import BY, errors, results

TESTS = ["normal", "skewed"]
ILLNESSES = {
    "above": lambda rng, count: rng.gamma(3, 1.2, count),
    "below": lambda rng, count: -rng.uniform(2, 6, count),
    "on both sides": lambda rng, count: rng.normal(0, 5, count),
    "in a narrow mode": lambda rng, count: np.full(count, 6.0),
}


def laboratory(count, seed, ill=0.0, illness="above", shift=0.6):
    """Its analyser reads so many deviations above the source's."""
    rng, rows = np.random.default_rng(seed + 99), results(count, seed)[[*BY, *TESTS]]
    moves = shift + (rng.random((2, count)) < ill) * [ILLNESSES[illness](rng, count) for _ in TESTS]
    return rows.assign(normal=(rows.normal + 10 * moves[0]).round(1), skewed=rows.skewed * np.exp(0.5 * moves[1]))


@pytest.fixture(scope="module")
def panel():
    return denshare.fit_source(laboratory(30_000, 0, shift=0), by=BY)


@pytest.fixture(scope="module")
def model(panel):
    return denshare.adapt(panel, laboratory(1500, 1))


@pytest.fixture(scope="module")
def healthy():
    return laboratory(200_000, 2)


def test_the_shares_of_the_ill_are_those_that_an_optimiser_finds():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=400), rng.normal(5, 1, 100)]
    healthy, ill = stats.norm.pdf(values) / 100, patients.as_ill(values - 0.005, values + 0.005)

    def cost(logs):
        shares = np.exp(logs) / np.exp(logs).sum()
        return -np.log(np.c_[healthy, ill] @ shares).sum() - priors.ILL_STRENGTH * np.log(shares) @ patients._PRIOR

    found = patients.Patients.among(healthy[None], ill, np.ones(500))
    assert cost(np.log(found.shares[0])) < optimize.minimize(cost, np.log(patients._PRIOR)).fun + 0.2
    assert found.overlap.healthy == pytest.approx(0.78, abs=0.03)


@pytest.mark.parametrize("illness", ILLNESSES)
def test_the_limits_are_the_healthy_peoples_whatever_the_illness(panel, healthy, illness):
    rows = laboratory(900, 3, 0.2, illness)
    adapted = denshare.adapt(panel, rows, routine=True)
    off, held = errors(adapted.intervals(), healthy)
    assert np.abs(off).mean() < 0.17
    assert held.mean() > 0.8
    assert all(0.7 < own.share < 0.92 and own.distinct for own in adapted.report.routine.values())
    assert (adapted.report.verdict != "incompatible", adapted.report.set_aside) == (True, [])
    assert np.abs(errors(denshare.adapt(panel, rows, routine=False).intervals(), healthy)[0]).mean() > 0.4


def test_a_lone_column_takes_routine_results_and_their_codes():
    rng = np.random.default_rng(0)
    center = denshare.fit_source(rng.normal(100, 10, 20_000))
    rows = np.r_[rng.normal(106, 10, 800), rng.normal(150, 20, 200), [999] * 40].round()
    lower, upper = denshare.adapt(center, rows, routine=True).interval().ends
    assert [lower.estimate, upper.estimate] == pytest.approx([86.4, 125.6], abs=2.5)


def test_no_number_of_routine_results_closes_the_ranges(panel):
    lines = denshare.adapt(panel, laboratory(120_000, 4, 0.2), routine=True).intervals(columns=["normal"])
    assert all(2 < end.high - end.low < 8 for line in lines for end in line.ends)


def test_where_most_are_ill_the_line_says_so_and_its_range_is_wide(panel):
    adapted = denshare.adapt(panel, laboratory(900, 5, 0.75), routine=True)
    for line in adapted.intervals(columns=["normal"]):
        assert "no_healthy_part_here" in [notice.code for notice in line.notices]
        assert line.upper.high - line.upper.low > 20


def test_undeclared_routine_results_are_refused_and_healthy_ones_are_not(panel, model):
    for work in (lambda rows: denshare.adapt(panel, rows), model.verify):
        with pytest.raises(InvalidInput, match=r"`routine`.*`routine: false`"):
            work(laboratory(300, 6, 0.15))
        assert all(work(laboratory(300, seed)) for seed in range(10, 14))


@pytest.mark.parametrize("seed", range(6))
def test_the_refusal_does_not_hang_on_the_far_tails_of_a_noisy_panel(seed):
    panel = denshare.fit_source(laboratory(4000, seed, shift=0), by=BY)
    rows, rng = laboratory(1500, 20), np.random.default_rng(seed)
    mildly_ill = rows.assign(normal=rows.normal + (rng.random(1500) < 0.15) * rng.uniform(20, 35, 1500).round())
    with pytest.raises(InvalidInput, match="too many of 'normal'"):
        denshare.adapt(panel, mildly_ill)
    assert denshare.adapt(panel, rows).report.verdict != "incompatible"


def test_very_many_results_are_refused_only_if_some_are_ill(panel):
    assert denshare.adapt(panel, laboratory(100_000, 21)).report.rows == 100_000
    with pytest.raises(InvalidInput, match="routine results"):
        denshare.adapt(panel, laboratory(100_000, 21, 0.1))


def test_a_plain_bell_is_not_taken_for_illness_where_the_source_is_unlike_it():
    rng = np.random.default_rng(0)
    source = pd.DataFrame({"sex": rng.choice(["F", "M"], 9000), "level": rng.choice([1, 2.5, 7], 9000)})
    panel = denshare.fit_source(source, by={"sex": ["F", "M"]})
    model = denshare.adapt(panel, source[:300].assign(level=rng.normal(6, 1, 300)))
    assert model.report.verdict == "incompatible"
    assert [end.estimate for end in model.intervals()[0].ends] == pytest.approx([4.04, 7.96], abs=0.4)


def test_rows_in_no_group_are_skipped_and_counted(panel):
    rows = pd.concat([laboratory(300, 7, 0.1), laboratory(5, 8).assign(age=95)])
    with pytest.warns(UserWarning, match="5 in all"):
        assert denshare.adapt(panel, rows, routine=True).report.rows == 300


def test_volunteers_stand_beside_routine_results(panel, healthy):
    routine, volunteers = laboratory(300, 9, 0.2).drop(columns="skewed"), laboratory(60, 10)
    volunteers.loc[3, "normal"] = 1200
    both = denshare.adapt(panel, routine, routine=True, volunteers=volunteers)
    assert [(name, own.results, own.volunteers) for name, own in both.report.routine.items()] == [("normal", 300, 59)]
    assert [(cell.row, cell.value) for cell in both.report.set_aside] == [(4, 1200)]
    assert np.abs(errors(both.intervals(columns=["normal"]), healthy)[0]).mean() < 0.15
    alone = denshare.adapt(panel, volunteers).cell("skewed", sex="F", age=20).ppf([0.1, 0.9])
    assert both.cell("skewed", sex="F", age=20).ppf([0.1, 0.9]) == pytest.approx(alone, rel=0.03)
    assert "routine and healthy" in denshare.html_report(both)


def verdicts(done):
    return {result.verdict for result in done.results}


def test_right_limits_are_accepted_and_a_new_lot_that_reads_high_is_rejected(panel, model):
    first = model.verify(laboratory(900, 11, 0.2), routine=True)
    second = model.verify(laboratory(900, 12, 0.2, shift=1.6), routine=True, earlier=[first])
    assert (verdicts(first), verdicts(second)) == ({"accepted"}, {"rejected"})
    assert {result.misfit for result in second.results} == {"too_low"}
    third = model.verify(laboratory(900, 13, 0.2), routine=True, earlier=[first, second])
    assert {result.status for result in third.results} == {"rejected"}
    assert "Healthy part of routine results" in denshare.html_report(model, [first])
    assert verdicts(panel.verify(laboratory(900, 14, 0.2, shift=0), routine=True)) == {"accepted"}
    assert verdicts(model.verify(laboratory(120, 15, 0.2), routine=True)) == {"too_few_rows"}


@pytest.mark.parametrize(
    ("limits", "misfit"),
    [((10, 50), None), ((None, 50), None), ((5, 100), "too_wide"), ((13, 38), "too_narrow"), ((15, 75), "too_high")],
)
def test_an_insert_is_verified_on_routine_results_with_no_model(limits, misfit):
    rng = np.random.default_rng(0)
    rows = np.exp(np.log(500) / 2 + np.log(5) / 3.92 * np.r_[rng.normal(size=850), rng.normal(4, 1.5, 150)]).round()
    [result] = denshare.verify(rows, {"alt": limits}, routine=True).results
    assert (result.misfit, result.verdict) == (misfit, "rejected" if misfit else "accepted")


def test_routine_results_from_a_finer_assay_are_not_judged_on_the_scale_of_the_sources_floor():
    def crp(count, seed):
        return results(count, seed)[[*BY]].assign(crp=np.exp(1.2 * np.random.default_rng(seed).normal(size=count)))

    panel = denshare.fit_source(crp(16_000, 0).pipe(lambda rows: rows.assign(crp=rows.crp.clip(2.5))), by=BY)
    uppers = [line.upper.estimate for line in denshare.adapt(panel, crp(1500, 1), routine=True).intervals()]
    assert np.log(uppers) / 1.2 == pytest.approx([1.96] * 6, abs=0.3)
