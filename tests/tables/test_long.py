"""Long tables become records, picked rows are counted, and several tests are never read as one."""

import numpy as np
import pandas as pd
import pytest

from denshare.errors import InvalidInput
from denshare.formats.options import SourceInput, TargetInput
from denshare.intake import observed
from denshare.tables import read_table
from tests.cli.shell import Shell

RNG = np.random.default_rng(0)
WIDE = pd.DataFrame({"Glucose": RNG.normal(5, 0.5, 12).round(1), "NA": RNG.normal(140, 2, 12).round()})
LONG = pd.DataFrame(
    [
        (f"P{row}", test, WIDE[test][row], unit)
        for row in range(12)
        for test, unit in (("Glucose", "mmol/L"), ("NA", "mEq/L"))
    ],
    columns=["patient", "test", "result", "unit"],
)
ROLES = {"name": "test", "value": "result", "id": "patient", "unit": "unit"}


def file(frame, private=False):
    return read_table(frame.to_csv(index=False).encode(), private=private)


def at_target(x, known=("glucose", "na"), **options):
    return observed(TargetInput(x=x, **options), known)


def at_source(frame, **options):
    return observed(SourceInput(x=file(frame, private=True), **options))


def code_of(work, *arguments, **options):
    with pytest.raises(InvalidInput) as refused:
        work(*arguments, **options)
    return refused.value.notices[0].code


@pytest.mark.parametrize("order", [LONG.index, LONG.sort_values("test", kind="stable").index])
def test_a_file_a_frame_and_a_list_give_the_wide_table(order):
    frame = LONG.loc[order]
    listed = {"x": frame.to_numpy().tolist(), "columns": list(frame)}
    for given in ({"x": file(frame)}, {"x": frame}, listed):
        rows = at_target(**given, long=ROLES)
        assert rows.exact.tolist() == WIDE.to_numpy().tolist()
        assert [(column.name, column.unit) for column in rows.columns] == [("glucose", "mmol/L"), ("na", "mEq/L")]


def test_every_row_is_used_or_counted():
    rows = at_target(file(LONG.drop(3)), long=ROLES)
    assert (len(rows), rows.skipped, rows.notices[0].rows) == (11, 1, (4,))
    [others] = at_target(file(LONG), ["glucose"], long=ROLES).notices
    assert (others.code, others.values["count"]) == ("rows_of_other_tests", 12)


def test_a_bad_result_is_named_by_its_own_row():
    frame = LONG.astype({"result": object})
    frame.loc[5, "result"] = "clotted"
    with pytest.raises(InvalidInput, match="row 7, column 'result' is not a number but 'clotted'"):
        at_target(file(frame), long=ROLES)
    assert len(at_target(file(frame), long=ROLES, missing=["Clotted"])) == 11
    assert len(at_target(file(frame), ["glucose"], long=ROLES)) == 12


def test_clashes_are_refused():
    other_unit = LONG.assign(unit=LONG.unit.mask(LONG.index == 2, "mg/dL"))
    assert code_of(at_target, other_unit, long=ROLES) == "two_units"
    assert code_of(at_target, pd.concat([LONG, LONG[:1]]), long=ROLES) == "test_repeated"
    assert code_of(at_target, LONG, long={"name": "test", "value": "result"}) == "long_needs_id"
    two_people = LONG.assign(who=LONG.patient.mask(LONG.index == 1, "Q1"))
    assert code_of(at_source, two_people, long=ROLES, columns=["glucose", "na"], person="who") == "record_of_two_people"


def test_a_source_publishes_no_name_or_unit_that_rests_on_one_row():
    assert code_of(at_source, LONG, long=ROLES) == "name_the_tests"
    for spelling in ("µmol/mL", ""):
        frame = LONG.assign(unit=LONG.unit.mask(LONG.index == 2, spelling))
        assert code_of(at_source, frame, long=ROLES, columns=["glucose"]) == "two_units"
        assert at_target(frame, long=ROLES).columns[0].unit == "mmol/L"
    frame, options = LONG.assign(unit="see Ann Lee"), {"long": ROLES, "columns": ["glucose"]}
    assert code_of(at_source, frame, **options) == "unit_not_known"
    assert at_source(frame, **options, metadata={"units": ["scoops"]}).columns[0].unit is None


def test_one_test_may_repeat_for_a_person():
    rows = at_source(pd.concat([LONG, LONG]), long=ROLES, columns=["sodium=NA"], person="patient")
    assert (rows.names, len(rows), len(set(rows.people))) == (["sodium"], 24, 12)


@pytest.mark.parametrize(
    "frame",
    [
        LONG,
        LONG.drop(columns="unit").replace({"Glucose": "GLU"}),
        LONG[["test", "result"]].replace({"Glucose": "Zucker"}),
        LONG[["unit", "result"]],
        LONG.drop(columns="unit").assign(age=np.repeat(range(30, 42), 2)).replace({"Glucose": "K"}),
    ],
)
def test_several_tests_are_not_pooled(frame):
    assert code_of(at_target, file(frame), columns=["glucose=result"]).endswith("_pooled")
    assert code_of(at_source, frame, columns=["result"]).endswith("_pooled")


def test_the_refusal_shows_options_that_work():
    with pytest.raises(InvalidInput, match="as name=test,value=result,id=patient,unit=unit and"):
        at_target(file(LONG))
    rows = at_target(file(LONG), columns=["glucose=result"], where={"test": " GLUCOSE"})
    assert rows.exact[:, 0].tolist() == WIDE.Glucose.tolist()
    assert rows.notices[0].values["count"] == 12
    assert len(at_target(file(LONG), columns=["glucose=result"], where={"test": "*", "unit": "*"})) == 24


def test_groups_of_one_test_are_read():
    rng = np.random.default_rng(1)
    for count in [*range(8, 60), 2000]:
        sex = np.repeat(rng.choice(["F", "M"], count), 2)[:count]
        frame = pd.DataFrame({"id": [f"P{row // 2}" for row in range(count)], "visit": np.resize(["V1", "V2"], count)})
        frame = frame.assign(sex=sex, ward=rng.choice(["East", "West", "ICU"], count))
        frame["creatinine"] = rng.normal(np.where(sex == "F", 68, 86), 11)
        assert len(at_target(frame, ["creatinine"])) == count


def test_rows_are_picked_by_any_of_some_values_in_any_spelling():
    table = read_table(b"sex;age;level\nf;30,0;1\nF ;31;2\nM;30;3\nX;30;4\n", private=False)
    assert at_target(table, ["level"], where={"Sex": ["F", "x"], "age": 30}).exact.tolist() == [[1], [4]]
    assert code_of(at_target, table, ["level"], where={"sex": "female"}) == "no_row_picked"


def test_an_excluded_row_is_not_read():
    table = read_table(b"id,level\nA1,1\nA2,oops\nA3,3\n", private=False)
    assert at_target(table, ["level"], exclude=[3]).row_numbers.tolist() == [2, 4]
    assert at_target([1, 2, 3], ["level"], exclude=[1]).exact.tolist() == [[2], [3]]
    assert code_of(at_target, table, ["level"], exclude=[9]) == "no_such_row"


def test_a_list_may_hold_what_a_file_does():
    rows = at_target([5, "<2", None, "lost", -999, ">9"], ["level"], missing=["lost", -999])
    assert (rows.as_cells(), rows.skipped) == ([[5], ["<2"], [">9"]], 3)
    with pytest.raises(InvalidInput, match=r"rows 2, 4.* 'lost' \(2 in all.*row 3.* 'late' \(1 in all"):
        at_target([5, "lost", "late", "lost"], ["level"])


def test_a_frames_summary_rows_are_not_records():
    frame = pd.DataFrame({"sample": [f"S{row}" for row in range(12)], "glucose": WIDE.Glucose})
    frame.loc[12] = ["Summe", frame.glucose.sum()]
    assert len(at_target(frame)) == 12
    assert code_of(observed, SourceInput(x=frame)) == "summaries_in_frame"


def test_a_source_takes_no_table_that_was_read_for_a_target():
    assert code_of(observed, SourceInput(x=file(WIDE), columns=["NA"])) == "read_for_a_target"


def test_a_large_long_table_is_not_pooled_in_a_panel():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame({"sample": range(25_000), "sex": rng.choice(["F", "M"], 25_000)})
    wide = wide.assign(age=rng.integers(20, 80, 25_000), K=rng.normal(4, 0.3, 25_000), urate=rng.normal(5.5, 1, 25_000))
    long = wide.melt(["sample", "sex", "age"], var_name="test")
    assert code_of(at_source, long, by={"sex": ["F", "M"]}, all_columns=True) == "tests_pooled"
    assert len(at_source(wide, by={"age": [20, 80]}, all_columns=True)) == 25_000


def test_labels_that_differ_only_in_their_kind_of_unit_are_two_tests():
    labels, roles = ["Neut (%)", "Neut (10^9/L)"], {"name": "test", "value": "result", "id": "id"}
    table = pd.DataFrame({"id": [1, 1, 2, 2], "test": labels * 2, "result": [50, 4, 60, 5]})
    both = at_source(table, long=roles, columns=[f"share={labels[0]}", f"count={labels[1]}"])
    assert (both.low.tolist(), [column.unit for column in both.columns]) == ([[50, 4], [60, 5]], ["%", "10^9/L"])
    assert at_source(table, long=roles, columns=[f"count={labels[1]}"]).low.tolist() == [[4], [5]]
    assert code_of(at_source, table, long=roles, columns=["a=Neut", f"b={labels[0]}"]) == "column_used_twice"


def test_a_long_table_of_nearly_empty_records_is_refused_before_they_are_made():
    tests = [f"T{number}" for number in range(200)]
    frame = pd.DataFrame({"id": range(130_000), "test": np.resize(tests, 130_000), "result": 5.0})
    options = {"long": {"name": "test", "value": "result", "id": "id"}, "by": {}}
    assert code_of(observed, SourceInput(x=frame, columns=tests, **options)) == "long_too_wide"
    assert len(observed(SourceInput(x=frame, columns=tests[:20], **options))) == 13_000


@pytest.mark.parametrize("files", ["'*.csv'", "'*.parquet'"])
@pytest.mark.parametrize("options", ["", "--by sex=F,M", "--by sex=F,M --person who"])
def test_a_record_counts_once_however_its_table_is_cut(files, options, tmp_path, monkeypatch, capsys):
    shell, frame = Shell.within(tmp_path, monkeypatch, capsys), LONG.assign(sex="F", who=LONG.patient.str[:2])
    for test, rows in frame.groupby("test"):
        rows.to_csv(f"{test}.csv", index=False)
    frame.to_parquet("all.parquet", row_group_size=5)
    fit = f"fit {files} --long name=test,value=result,id=patient,unit=unit -c glucose -c na {options} --plan"
    plan = shell.json(fit)
    assert (plan["groups"][0]["rows"], plan["units"]) == (10 if "who" in options else 12, ["mmol/L", "mEq/L"])
    frame[3:4].to_csv("z.csv", index=False)
    frame[3:4].to_parquet("z.parquet")
    if "who" in options:  # a person may have a test again, and gives one result of it
        assert shell.json(fit)["groups"] == plan["groups"]
    else:
        said = shell.failure(fit)
        assert " and z." in said
        assert "the same test for the same id" in said


def test_one_record_does_not_show_a_source_the_decimal_mark():
    def glucose(*more):
        text = "".join(f"{line}\n" for line in ["patient;test;result;unit", "P1;Glucose;1,234;", "P1;K;4;", *more])
        return observed(SourceInput(x=read_table(text.encode()), long=ROLES, columns=["glucose", "k"])).low[0, 0]

    assert code_of(glucose, "P2;Glucose;5,5;", "P2;K;4,1;") == "decimal_mark_unclear"
    assert glucose("P2;Glucose;5,5;", "P3;K;4,1;") == 1.234


def test_a_test_that_the_table_lacks_is_named():
    with pytest.raises(InvalidInput, match="column 'sodium' has no result"):
        at_source(LONG, long=ROLES, columns=["glucose", "sodium"])
