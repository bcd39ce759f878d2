"""A few volunteers give a laboratory its own table."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from scipy.stats import norm

import denshare
from denshare.errors import InvalidInput
from tests.panels.laws import BY, errors, results

SMOOTH = ["normal", "skewed", "apart", "signed", "offset"]


def elsewhere(rows):
    """On another analyser."""
    return rows.assign(normal=1.05 * rows.normal, skewed=0.8 * rows.skewed + 1, signed=rows.signed + 1)


def limits(model, column, group=0):
    return np.array([end.estimate for end in model.intervals(columns=[column])[group].ends])


@pytest.fixture(scope="module")
def volunteers():
    return elsewhere(results(42, 1))


@pytest.fixture(scope="module")
def model(panel, volunteers):
    return denshare.adapt(panel, volunteers)


def test_42_volunteers_do_as_well_as_120_a_group_and_the_ranges_hold(panel, population):
    truth = elsewhere(population[:90_000])
    runs = [
        errors(denshare.adapt(panel, elsewhere(results(42, seed))).intervals(), truth, SMOOTH) for seed in range(12)
    ]
    found, held = map(np.array, zip(*runs, strict=True))
    standard = 0.8 * 2.67 / np.sqrt(120)  # the mean error of a normal sample's 2.5% quantile
    assert np.abs(found).mean() < standard < np.abs(errors(panel.intervals(), truth, SMOOTH)[0]).mean()
    assert 0.84 < held.mean() < 0.98


def test_many_rows_outgrow_the_sources_shape(panel):
    def flat(rows):
        return rows.assign(normal=np.random.default_rng(len(rows)).uniform(80, 130, len(rows)))

    model = denshare.adapt(panel, flat(results(18_000, 2))[["sex", "age", "normal", "zeros"]], routine=False)
    assert np.abs(errors(model.intervals(), flat(results(90_000, 3)))[0]).max() < 0.25


def test_a_group_that_differs_is_followed_alone(panel):
    rows = results(120, 4)
    before = denshare.adapt(panel, rows)
    rows.loc[(rows.sex == "F") & (rows.age < 30), "normal"] += 40
    after = denshare.adapt(panel, rows)
    assert np.mean(limits(after, "normal") - limits(before, "normal")) == pytest.approx(40, abs=8)
    assert limits(after, "normal", 3) == pytest.approx(limits(before, "normal", 3), abs=2)


def test_a_group_with_no_rows_is_carried_over_and_a_column_with_none_is_left_out(panel):
    model = denshare.adapt(panel, elsewhere(results(240, 5, sex="F"))[["sex", "age", "normal"]])
    lines = model.intervals()
    assert [(line.column, line.carried_over) for line in lines] == [("normal", False)] * 3 + [("normal", True)] * 3
    medians = [model.cell("normal", sex=sex, age=40).ppf(0.5) for sex in "FM"]
    assert medians == pytest.approx([1.05 * 110, 1.05 * 118], abs=3)
    assert model.report.notices[0].values["columns"] == panel.columns[1:]


def test_a_slip_is_set_aside_and_named(panel, volunteers, model):
    slipped = volunteers.assign(normal=volunteers.normal.mask(volunteers.index == 6, 1090.0))
    mended = denshare.adapt(panel, slipped)
    assert [(cell.row, cell.column, cell.value) for cell in mended.report.set_aside] == [(7, "normal", 1090)]
    assert limits(mended, "normal") == pytest.approx(limits(model, "normal"), abs=1.5)
    kept = denshare.adapt(panel, slipped, keep_all=True)
    if_kept = [end.estimate for end in mended.report.set_aside[0].limits_if_kept.ends]
    assert (kept.report.set_aside, limits(kept, "normal")) == ([], pytest.approx(if_kept, rel=1e-3))


def test_censored_results_are_used_and_mark_the_limit(panel, population):
    rows = results(1800, 6)[["sex", "age", "skewed"]]
    lines = denshare.adapt(
        panel, rows.assign(skewed=rows.skewed.astype(object).mask(rows.skewed < 20, "<20"))
    ).intervals()
    assert {(line.lower.censored, line.lower.detection_limit, line.upper.censored) for line in lines} == {
        (True, 20, False)
    }
    assert abs(errors(lines, population)[0][:, 1].mean()) < 0.2


def test_other_units_are_converted_or_pointed_out(panel, volunteers, model):
    scaled = volunteers.assign(skewed=18 * volunteers.skewed)
    converted, unconverted = (denshare.adapt(panel, scaled, convert=by) for by in ({"skewed": 18}, None))
    assert limits(converted, "skewed") == pytest.approx(18 * limits(model, "skewed"), rel=0.002)
    assert limits(unconverted, "skewed") == pytest.approx(18 * limits(model, "skewed"), rel=0.3)
    assert [[notice.code for notice in own.report.notices] for own in (converted, unconverted)] == [[], ["other_units"]]


@pytest.mark.parametrize("column", ["normal", "skewed", "apart", "signed"])
def test_a_cell_is_a_density_that_agrees_with_the_table(model, column):
    cell, line = model.cell(column, sex="m", age=50), model.intervals(columns=[column])[-1]
    grid = np.linspace(line.lower.estimate, line.upper.estimate, 4000)
    assert trapezoid(cell.pdf(grid), grid) == pytest.approx(0.95, abs=0.002)
    assert cell.cdf(grid[[0, -1]]) == pytest.approx([0.025, 0.975])
    assert (cell.interval().ends, cell.ppf(0.975)) == (line.ends, pytest.approx(line.upper.estimate))


def test_results_are_flagged_by_their_own_group(model):
    day = elsewhere(results(6000, 7))
    flags = model.flags(day)
    for own in (day.sex == "F", day.sex == "M"):
        assert np.mean(np.array(flags["apart"])[own] != "") == pytest.approx(0.05, abs=0.035)
    rows = [["F", 20, 300], ["M", 20, 300], ["M", 20, "<5"], ["M", 99, 300], ["F", 20, "<30"]]
    assert model.flags(rows, columns=["sex", "age", "apart"]) == {"apart": ["H", "", "L", "?", "?"]}


def test_a_row_in_no_group_is_refused_until_it_is_mapped(panel, volunteers, model):
    german = volunteers.replace({"F": "w"}).rename(columns={"sex": "Geschlecht", "signed": "BE"})
    names = ["sex=Geschlecht", "signed=BE"]
    with pytest.raises(InvalidInput, match=r"rows 1, 3, .* is 'w', and the panel has F or M.* sex=w:CATEGORY"):
        denshare.adapt(panel, german, columns=names)
    assert denshare.adapt(panel, german, columns=names, labels={"sex": {"W": "f"}}).intervals() == model.intervals()
    with pytest.raises(InvalidInput, match=r"row 1, column 'age' is 70.*from 10 to under 70"):
        denshare.adapt(panel, volunteers.assign(age=volunteers.age.mask(volunteers.index == 0, 70)))


def test_a_long_table_gives_the_same_model(panel, volunteers, model):
    long = volunteers.reset_index().melt(["index", "sex", "age"], var_name="test")
    roles = {"name": "test", "value": "value", "id": "index"}
    assert denshare.adapt(panel, long, long=roles).intervals() == model.intervals()


def test_a_saved_model_gives_the_same_table(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert denshare.PanelModel.load(tmp_path / "model.json").intervals() == model.intervals()
    with pytest.raises(InvalidInput, match=r"PanelModel\.load"):
        denshare.Model.load(tmp_path / "model.json")


@pytest.mark.parametrize("side", [1, -1])
def test_a_floor_or_a_ceiling_that_is_recorded_as_a_number_is_never_flagged(side):
    def recorded(count, seed, factor):
        rows = results(count, seed)[["sex", "age", "skewed"]]
        return rows.assign(skewed=(factor * rows.skewed).clip(*((17, None) if side == 1 else (None, 33))).round(1))

    panel, people = denshare.fit_source(recorded(18_000, 0, 1), by=BY), recorded(6000, 1, 1.15**side)
    for seed in range(2, 10):
        flags = denshare.adapt(panel, recorded(42, seed, 1.15**side)).flags(people)["skewed"]
        assert flags.count("L" if side == 1 else "H") == 0


def log_normal(scores, variation):
    columns = {f"x{at}": 100 * np.exp(own) for at, own in enumerate((variation * scores).T)}
    return pd.DataFrame(columns).assign(sex=np.resize(BY["sex"], len(scores)))


def log_limits(model):
    return np.log([[end.estimate / 100 for end in line.ends] for line in model.intervals()])


def test_a_shift_is_believed_sooner_where_it_is_only_a_few_per_cent():
    rng, variation = np.random.default_rng(0), np.array([0.02, 0.6])
    panel = denshare.fit_source(log_normal(rng.normal(size=(12_000, 2)), variation), by={"sex": BY["sex"]})
    scores = np.repeat(norm.ppf((np.arange(20) + 0.5) / 20), 2).reshape(-1, 2) + 0.4
    moves = log_limits(denshare.adapt(panel, log_normal(scores, variation))) - log_limits(panel)
    narrow, wide = moves.reshape(2, -1).mean(axis=1) / variation
    assert 0 < wide < 0.75 * narrow < 0.3
