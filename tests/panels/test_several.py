"""Panels from several hospitals in one adaptation."""

import numpy as np
import pytest

import denshare
from denshare.errors import InvalidInput
from denshare.service.local import Local
from denshare.store.database import Database
from tests.panels.laws import BY, errors, results

TESTS = ["normal", "skewed", "apart", "signed"]


def panel_of(rows, columns=TESTS, by=BY):
    return denshare.fit_source(rows, by=by, columns=columns)


def test_a_good_panel_among_two_bad_ones_does_as_well_as_alone():
    rows, population = results(16_000, 0), results(100_000, 1)
    wide = rows.assign(
        **{name: rows[name] * np.random.default_rng(0).lognormal(0.1, 0.35, len(rows)) for name in TESTS}
    )
    good, *bad = map(
        panel_of, (rows, wide, rows.assign(sex=rows.sex[::-1].to_numpy(), signed=-np.exp(rows.signed / 3)))
    )
    alone, among = (
        [denshare.adapt(panels, results(42, seed)[[*BY, *TESTS]]) for seed in range(2, 10)]
        for panels in (good, [*bad, good])
    )
    one, other = (np.mean([np.abs(errors(own.intervals(), population)[0]) for own in each]) for each in (alone, among))
    assert other < 1.05 * one
    assert all(own.report.center_id == good.id and len(own.centers) == 3 for own in among)


def test_a_later_panel_adds_an_analyte_to_the_same_model_in_any_unit(url):
    rows, own = (results(count, count).rename(columns={"normal": "Hb (g/L)"}) for count in (12_000, 60))
    first = panel_of(rows[rows.age < 50], ["Hb (g/L)"])
    later = panel_of(
        rows.assign(**{"HB (g/dL)": rows["Hb (g/L)"] / 10}).drop(columns="Hb (g/L)"), ["skewed", "HB (g/dL)"]
    )
    with Database(url) as database:
        local = Local(database, url)
        local.adapt(own, center=first)
        assert (local.adapt(own, centers=[first, later]).version, len(local.model("default", None).columns)) == (2, 2)
        model = local.target.find("default")[1]
    assert model.cell("Hb", sex="F", age=60).ppf(0.5) == pytest.approx(115, abs=4)
    assert model.cell("skewed", sex="F", age=20).ppf(0.5) == pytest.approx(np.exp(3), rel=0.2)


def test_panels_with_other_groups_are_refused():
    rows = results(6000, 0)
    with pytest.raises(InvalidInput, match="same groups"):
        denshare.adapt([panel_of(rows), panel_of(rows, by={"sex": ["F", "M"]})], rows[:30])
