"""A panel has each group's own limits, and withholds what its rows cannot support."""

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.errors import InvalidInput, UnusableRows
from denshare.tables import read_table
from tests.panels.laws import BY, errors, results
from tests.privacy.seeded import noise_by_content


def withheld(panel):
    return {name: [cell.withheld for cell in cells] for name, cells in zip(panel.columns, panel.cells, strict=True)}


def test_every_kind_of_column_gets_its_limits(panel, population):
    found, held = errors(panel.intervals(), population)
    assert (len(found), np.abs(found).mean() < 0.07, np.abs(found).max() < 0.4) == (36, True, True)
    assert held.mean() > 0.8


def test_many_zeros_are_a_mass(panel):
    cell = panel.laws.cell("zeros", sex="F", age=20)
    assert cell.cdf([-1e-9, 0]) == pytest.approx([0, 0.5], abs=0.07)
    assert np.mean(cell.rvs(4000, 0) == 0) == pytest.approx(cell.cdf(0), abs=0.03)


def test_columns_that_go_together_keep_their_tails():
    rows = results(18_000, 1)[["sex", "age", "normal"]]
    copies = rows.assign(**{f"copy{at}": rows.normal for at in range(15)})
    found, _ = errors(denshare.fit_source(copies, by=BY).intervals(columns=["normal"]), rows)
    assert np.abs(found.mean(axis=0)).max() < 0.15


@pytest.mark.parametrize(("sign", "limit", "far"), [("<", 20, 1), (">", 27, 0)])
def test_censored_cells_leave_the_far_limit_right(population, sign, limit, far):
    rows = results(18_000, 3)[["sex", "age", "skewed"]]
    is_past = rows.skewed < limit if sign == "<" else rows.skewed > limit
    rows["skewed"] = rows.skewed.astype(object).mask(is_past, f"{sign}{limit}")
    found, held = errors(denshare.fit_source(rows, by=BY).intervals(), population)
    assert (is_past.mean() > 0.35, abs(found[:, far].mean()) < 0.1, held[:, 1 - far].mean() > 0.8) == (True,) * 3


def test_thin_empty_and_constant_cells_are_withheld_and_the_rest_released():
    rows = results(18_000, 4)[["sex", "age", "normal", "skewed"]]
    rows = rows[(rows.sex == "F") | (rows.age < 50) | (rows.index < 120)]
    rows = rows.assign(skewed=rows.skewed.where(rows.sex == "M"), constant=7.0, rare=rows.normal.where(rows.index < 30))
    assert withheld(denshare.fit_source(rows, by=BY)) == {
        "normal": [False] * 5 + [True],
        "skewed": [True, True, True, False, False, True],
        "constant": [True] * 6,
        "rare": [True] * 6,
    }
    planned = denshare.plan(rows, by=BY)
    assert [(group.rows, "normal" in group.thin, "skewed" in group.thin) for group in planned.groups[::5]] == [
        (3000, False, True),
        (20, True, True),
    ]
    with pytest.raises(UnusableRows, match="rows that a cell needs"):
        denshare.fit_source(rows[:60], by=BY)


def test_a_cell_that_is_constant_in_one_group_has_that_value_for_its_limits():
    rows = results(18_000, 5)[["sex", "age", "normal"]].round()
    rows.loc[(rows.sex == "F") & (rows.age < 30), "normal"] = 100
    constant, *others = denshare.fit_source(rows[rows.age < 70], by=BY).intervals()
    assert [end.estimate for end in constant.ends] == [100, 100]
    assert np.abs(errors(others, rows)[0]).max() < 0.3


def test_a_column_that_is_half_zeros_keeps_them_among_many_columns():
    rng = np.random.default_rng(0)
    for _ in range(3):
        rows = np.column_stack([np.arange(16_000) % 2, 3 * rng.normal(size=(16_000, 15)).clip(0).round(2)])
        lines = denshare.fit_source(rows, columns=["age", *"abcdefghijklmno"], by={"age": [0, 1, 2]}).intervals()
        assert [line.lower and line.lower.estimate for line in lines] == [0] * 30
        misses = np.abs([line.upper.estimate - 3 * 1.96 for line in lines])
        assert (misses.mean() < 0.2, misses.max() < 1.5) == (True, True)


def test_a_noisy_round_closes_no_tail_for_good_where_all_groups_are_small():
    rng, ages, errors = np.random.default_rng(0), np.arange(4000) % 17 + 1.5, []
    for _ in range(20):
        rows = np.column_stack([ages, *(10 + ages / 5 + rng.normal(size=(6, 4000)))])
        panel = denshare.fit_source(rows, columns=["age", *"abcdef"], by={"age": list(range(1, 19))})
        for column in panel.columns:
            lines = [line for line in panel.intervals(columns=[column]) if not line.withheld]
            ends = [[end.estimate - 10 - sum(line.group["age"]) / 10 for end in line.ends] for line in lines]
            errors += [np.abs(np.subtract(ends, [-1.96, 1.96])).mean(axis=0).max()] if lines else []
    assert np.mean(errors) < 0.2


def test_neighbouring_bands_borrow_from_each_other(monkeypatch):
    rng, ages = np.random.default_rng(0), np.arange(6000) % 17 + 1.5
    sources = [np.column_stack([ages, *(10 + ages / 5 + rng.normal(size=(6, 6000)))]) for _ in range(4)]

    def error():
        options = {"columns": ["age", *"abcdef"], "by": {"age": list(range(1, 19))}}
        lines = [line for x in sources for line in denshare.fit_source(x, **options).intervals() if not line.withheld]
        return np.mean([abs(line.upper.estimate - (11.96 + sum(line.group["age"]) / 10)) for line in lines])

    smooth = error()
    monkeypatch.setattr("denshare.source.cells.rounds.loadings_of", lambda groups: [np.ones((len(groups), 1))])
    assert smooth < min(0.13, 0.85 * error())


def test_all_columns_takes_the_results_and_finds_their_steps():
    rows = results(9000, 6)[["sex", "age", "normal", "skewed"]].round({"normal": 0, "skewed": 1})
    rows = rows.rename(columns={"normal": "Sodium (mmol/L)"}).assign(patient_id=range(9000), ward="East", empty="")
    table = read_table(rows.to_csv(index=False).encode())
    panel = denshare.fit_source(table, by=BY, all_columns=True)
    assert (panel.columns, panel.resolution, panel.metadata.units) == (["Sodium", "skewed"], [1, 0.1], ["mmol/L", ""])


def test_a_row_in_no_group_adds_nothing(panel):
    strangers = pd.concat([results(500, 7, sex="X"), results(500, 8, age=70), results(5, 9, age=np.nan)])
    with pytest.warns(UserWarning, match=r"in none of the groups.*1,000 in all|missing value.*5 in all") as told:
        assert denshare.fit_source(pd.concat([strangers, results(18_000, 0)]), by=BY).cells == panel.cells
    assert len(told) == 2


@pytest.mark.parametrize(
    ("by", "cause"),
    [
        ({"age": [20, 10]}, "rising order"),
        ({"age": [20]}, "two edges"),
        ({"sex": ["F", "f"]}, "letter case"),
        ({"age": list(range(202))}, "201 groups; the limit is 200"),
        ({"ward": ["A"]}, "no column is named 'ward'"),
    ],
)
def test_groups_that_make_no_sense_are_refused(by, cause):
    with pytest.raises(InvalidInput, match=cause):
        denshare.fit_source(results(12, 0), by=by)


def test_a_panel_is_read_back_and_a_damaged_one_refused(panel):
    assert denshare.Panel.from_json(panel.to_json()) == panel
    with pytest.raises(InvalidInput, match=r"Panel\.load"):
        denshare.Center.from_json(panel.to_json())
    document = panel.model_dump(mode="json")
    document["cells"][0][0]["quantiles"].reverse()
    with pytest.raises(InvalidInput, match="both rising"):
        denshare.Panel.given(document)


@pytest.mark.parametrize(("magnitude", "deviations"), [(2, 5), (52, 5), (97, 5), (52, 9), (97, 9)])
def test_a_chance_count_far_from_the_values_does_not_lose_the_column(monkeypatch, population, magnitude, deviations):
    def noise(totals, scale):
        noisy = noise_by_content(totals, scale)
        planted.append(len(totals) == 101)  # the magnitudes of one column
        noisy[magnitude:][: planted[-1]] = deviations * scale
        return noisy

    planted = []
    monkeypatch.setattr("denshare.privacy.curator.add_discrete_gaussian", noise)
    found, _ = errors(denshare.fit_source(results(6000, 0)[["sex", "age", "normal"]], by=BY).intervals(), population)
    assert (sum(planted), len(found), np.abs(found).max() < 0.6) == (1, 6, True)


@pytest.mark.parametrize("kind", [1, 2])
def test_a_chance_count_of_censored_cells_makes_no_detection_limit(monkeypatch, population, kind):
    def noise(totals, scale):
        noisy = noise_by_content(totals, scale)
        if 60 < len(totals) < 100 and not totals[len(totals) // 3 :].any():  # a survey's three kinds of cell
            filled = np.flatnonzero(totals > 3 * scale)
            noisy[kind * len(totals) // 3 + filled[-3 if kind == 1 else 2]] = 5 * scale
            planted.append(True)
        return noisy

    planted = []
    monkeypatch.setattr("denshare.privacy.curator.add_discrete_gaussian", noise)
    panel = denshare.fit_source(results(18_000, 0)[["sex", "age", "skewed"]], by=BY)
    assert (any(planted), np.abs(errors(panel.intervals(), population)[0]).max() < 0.3) == (True, True)


def test_a_limit_among_scattered_values_has_a_wide_range():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(100_000) < 0.035, rng.uniform(110, 410, 100_000), rng.normal(90, 8, 100_000))
    panel = denshare.fit_source(results(100_000, 0)[["sex", "age"]].assign(glucose=values.round()), by=BY)
    assert np.median([line.upper.high for line in panel.intervals()]) > np.quantile(values, 0.975)


def test_a_row_in_ten_tails_at_once_keeps_its_weight():
    """It is too long for its own group's sum."""
    rng = np.random.default_rng(0)
    people = results(12_000, 0)[["sex", "age"]]
    common = rng.normal(size=len(people))
    people = people.assign(**{f"x{at}": 0.98 * common + 0.2 * rng.normal(size=len(people)) for at in range(10)})
    lines = denshare.fit_source(people, by=BY).intervals()
    truth = np.ptp(people.iloc[:, 2:].quantile([0.025, 0.975]), axis=0).mean()
    assert np.mean([line.upper.estimate - line.lower.estimate for line in lines]) == pytest.approx(truth, rel=0.025)


def test_ranges_hold_where_few_columns_share_a_tail_that_only_men_have():
    def with_a_tail(scores, is_male):
        return scores + is_male * 0.75 * np.maximum(scores - 1, 0) ** 1.5

    rng, people, held = np.random.default_rng(0), results(6000, 0)[["sex", "age"]], []
    for _ in range(8):
        scores = 0.95 * rng.normal(size=6000) + np.sqrt(1 - 0.95**2) * rng.normal(size=(5, 6000))
        rows = people.assign(**dict(zip("abcde", with_a_tail(scores, people.sex.to_numpy() == "M"), strict=True)))
        for line in denshare.fit_source(rows, by=BY).intervals():
            truths = with_a_tail(np.array([-1.96, 1.96]), line.group["sex"] == "M")
            held += [end.low <= truth <= end.high for end, truth in zip(line.ends, truths, strict=True)]
    assert 0.83 < np.mean(held) < 0.96


def test_a_column_with_no_released_cell_has_no_unit():
    """It could be that of one row."""
    people = results(9000, 0)[["sex", "age", "normal"]].assign(rare=[5.0] + [np.nan] * 8999, rare_unit="mg/dL")
    panel = denshare.fit_source(people, by=BY, columns=["normal", "rare"])
    assert panel.columns == ["normal", "rare"]
    assert "mg/dL" not in panel.to_json()


def test_a_rare_test_gets_more_of_the_grant(monkeypatch):
    sources = np.random.default_rng(0).normal(50, 5, (8, 24_000, 8))
    sources[:, :, 0], sources[:, 3000:, 1] = np.arange(24_000) % 6, np.nan

    def doubt():
        panels = [denshare.fit_source(x, columns=["age", *"abcdefg"], by={"age": list(range(7))}) for x in sources]
        lines = [line for panel in panels for line in panel.intervals(columns=["a"])]
        return np.mean([end.high - end.low for line in lines for end in line.ends])

    favoured = doubt()
    monkeypatch.setattr("denshare.source.tuning.BY_RARITY", 0)
    assert favoured < 0.9 * doubt()


def test_an_error_in_a_cells_size_does_not_pass_for_heavy_tails(monkeypatch):
    sources = np.random.default_rng(0).normal(size=(32, 3000, 2))
    sources[:, :, 0] = np.arange(3000) % 5
    sources[:, :, 1] *= 1.25 ** (sources[:, :, 0] % 3)
    sources = [own[at:] for at, own in enumerate(sources)]  # equal sizes would all get the same seeded noise

    def error():
        panels = [denshare.fit_source(x, columns=["age", "x"], by={"age": list(range(6))}) for x in sources]
        widths = [[line.upper.estimate - line.lower.estimate for line in own.intervals()] for own in panels]
        return np.abs(widths / 1.25 ** (np.arange(5) % 3) - 3.92).mean()

    counted = error()
    monkeypatch.setattr("denshare.source.tuning.COUNT_PORTION", 0)
    assert counted < 0.85 * error()
