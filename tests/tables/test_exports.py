"""An information system's export as it comes: dates, conditions and returning patients."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats import typed
from denshare.formats.options import SourceInput, TargetInput
from denshare.intake import observed
from denshare.privacy.rows import RowsInMemory
from denshare.tables import read_table
from denshare.tables.dates import ages, days_in
from tests.cli.shell import Shell


def days(*cells, order=None, private=True):
    text = "x;taken\n" + "".join(f"1;{cell}\n" for cell in cells)
    table = read_table(text.encode(), private=private, header_row=1)
    return days_in(table, "taken", SourceInput(x=table, date_order=order)).astype(str).tolist()


def test_every_usual_spelling_of_a_date_is_that_day():
    cells = "2026-03-04", "2026/3/4 08:15", "2026-03-04T23:59:59+02:00", "4.3.2026", "20260304", "04-MAR-2026"
    assert days(*cells, "March 4, 2026", "") == ["2026-03-04"] * 7 + ["NaT"]


def test_only_a_target_lets_other_rows_settle_the_order_in_a_date():
    assert days("03/04/2026", "13/04/2026", private=False)[0] == days("03/04/2026", order="dmy")[0] == "2026-04-03"
    assert days("03/04/2026", order="mdy") == ["2026-03-04"]
    for cells, private in ((["03/04/2026", "13/04/2026"], True), (["03/04/2026"], False)):
        with pytest.raises(InvalidInput, match="`date_order`"):
            days(*cells, private=private)


@pytest.mark.parametrize("cell", ["2026-02-30", "2026-13-01", "4.3.26", "secret", "46085"])
def test_what_is_no_date_is_named_by_its_row_and_not_quoted(cell):
    with pytest.raises(InvalidInput, match=r"^row 3, column 'taken' is not a date") as refused:
        days("2026-03-04", cell)
    assert cell not in str(refused.value)


def test_whole_years_are_those_of_the_calendar():
    rng = np.random.default_rng(0)
    born = [date(1996, 1, 1) + timedelta(int(at)) for at in rng.integers(0, 1500, 3000)]
    on = [own + timedelta(round(365.25 * rng.integers(1, 90)) + int(rng.integers(-2, 3))) for own in born]
    expected = [b.year - a.year - ((b.month, b.day) < (a.month, a.day)) for a, b in zip(born, on, strict=True)]
    assert np.floor(ages(*np.array([born, on], "datetime64[D]"))).tolist() == expected


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        (["ward!=itu"], [1, 3, 4]),
        (["ward=GP,ED"], [1, 3]),
        (["ward!=GP,ED"], [2, 4]),
        (["ward<GP"], [3]),
        (["taken>=2026-03-01", "taken<=2026-03-31"], [2, 3]),
        (["taken!=2026-03-31"], [1, 2, 4]),
        (["crp<5"], [1]),
        (["crp>9", "ward!=ED"], [2]),
    ],
)
def test_conditions_on_text_dates_and_numbers(conditions, kept):
    text = b"x,ward,taken,crp\n1,GP,28.2.2026,<5\n2,ITU,1.3.2026,100\n3,ED,31.3.2026 23:00,10\n4,,,\n"
    rows = observed(SourceInput(x=read_table(text), columns=["x"], where=typed.conditions(conditions)))
    assert rows.low[:, 0].tolist() == kept


def test_a_date_equals_that_day_however_it_is_written_and_may_be_missing():
    text = b"x,taken\n1,28.2.2026\n2,2026-03-01 08:15\n3,1 Mar 2026\n4,Not done\n"
    for sign, kept in {"=": [2, 3], "!=": [1, 4]}.items():
        asked = SourceInput(
            x=read_table(text), columns=["x"], where={"taken": {sign: "2026-03-01"}}, missing=["not done"]
        )
        assert observed(asked).low[:, 0].tolist() == kept


def export(people, seed=0):
    """Everyone has sodium at each of up to four visits, and a third have one PTH. Those who come back are ill."""
    rng, lines = np.random.default_rng(seed), []
    for person in range(people):
        visits = 4 if person % 10 == 0 else 1
        own = f"P{person}", f"{1950 + person % 40}-05-06", "FM"[person % 2]
        lines += [(*own, f"2026-03-{1 + at:02}", "Na", round(rng.normal(140, 2))) for at in range(visits)]
        lines += [(*own, "2026-03-20", "PTH", round(rng.lognormal(3.5, 0.3)))] * (person % 3 == 0)
    return pd.DataFrame(lines, columns=["patient", "dob", "sex", "taken", "test", "result"]).sample(
        frac=1, random_state=0
    )


AS_IT_COMES = {"long": {"name": "test", "value": "result"}, "person": "patient", "age": "dob,taken"}
BY = {"sex": ["F", "M"], "age": [18, 90]}


def test_a_rare_test_keeps_all_of_its_people_at_both_ends():
    options = {"columns": ["Na", "PTH"], "by": BY, **AS_IT_COMES}
    assert denshare.plan(export(3000), **options).rows == 3000
    panel = denshare.fit_source(export(9000), **options)
    assert sum(line.rows for line in panel.intervals(columns=["PTH"])) == pytest.approx(3000, rel=0.1)
    report = denshare.adapt(panel, export(300, 1), routine=True, **AS_IT_COMES).report
    assert {name: own.results for name, own in report.routine.items()} == {"Na": 300, "PTH": 100}


def test_an_export_in_several_files_gives_each_person_one_row(tmp_path, monkeypatch, capsys):
    shell, rows = Shell.within(tmp_path, monkeypatch, capsys), export(600)
    rows[::2].to_csv("a.csv", index=False)
    rows[1::2].assign(taken=pd.to_datetime(rows.taken)).to_parquet("b.parquet", index=False)
    flags = "--long name=test,value=result --person patient --age dob,taken --where 'taken>2026-01-01' -c Na -c PTH"
    plan = shell.json(f"fit a.csv b.parquet {flags} --by age=18,90 --plan")
    assert (plan["rows"], plan["groups"][0]["thin"]) == (600, [])


@pytest.mark.parametrize("seed", range(20))
def test_whatever_one_person_has_they_add_one_row_of_their_own_results(seed):
    """The tallies' bound is for one row. A cell here holds its person's number, its group and a fraction."""
    rng = np.random.default_rng(seed)
    people, groups = rng.zipf(1.5, 300) % 40, rng.integers(0, 3, 300)
    cells = (10 * people + groups)[:, None] + rng.random((300, 4))
    cells[:, 1:][rng.random((300, 3)) < 0.6] = np.nan
    [part] = RowsInMemory(Observations(cells, cells, people=people, groups=groups)).partitions(1)
    tallied = np.vstack(list(part))
    assert sorted(tallied[:, 1] // 10) == sorted(set(people))
    for group, *results in tallied:
        own = cells[(people == results[0] // 10) & (groups == group)]
        assert all(np.isnan(own[:, at]).all() or result in own[:, at] for at, result in enumerate(results))


def test_each_of_a_persons_results_is_as_likely_to_count():
    rows = pd.DataFrame({"patient": np.arange(6000) // 3, "x": np.tile([1.0, 2, 3], 2000)})
    kept = observed(TargetInput(x=rows, person="patient"), ["x"]).low[:, 0]
    assert np.bincount(kept.astype(int))[1:] == pytest.approx([667] * 3, abs=70)
