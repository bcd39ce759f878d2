"""From a verified model to the files of a laboratory information system."""

import io
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fhir.resources.R4B.bundle import Bundle

import denshare
from denshare.errors import Conflict, InvalidInput, NotFound
from tests.cli.shell import Shell
from tests.standing.laboratory import BY, GROUPS, adapted, results, statuses

TODAY = date.today()
OLD_MEN = {"column": "ALT", "group": {"sex": "M", "age": [50, 80]}}


@pytest.fixture
def client(service, name):
    """Its model has every line accepted, but for a rejected ALT of the older men."""
    with denshare.Client(service.url) as client:
        adapted(client, name)
        client.verify(results(np.random.default_rng(1), 20, outside={("ALT", "M", 50): 6}), name=name)
        yield client


def approve(client, name, days=0, **options):
    options.setdefault("override", [{**OLD_MEN, "upper": 50.5, "reason": "As the guideline has it"}])
    return client.approve(name=name, by="The director", from_=TODAY + timedelta(days), **options)


def test_a_rejected_line_is_marked_wherever_it_is_used(service, client, name):
    sheet = pd.read_csv(io.BytesIO(service.http.get("/intervals", params={"name": name, "format": "csv"}).content))
    assert sheet.status.tolist() == ["accepted"] * 7 + ["rejected"]
    assert ("do not report" in sheet.note[7], set(sheet.version), set(sheet.model)) == (True, {1}, {name})
    one = client.interval(name=name, column="ALT", given={"sex": "M", "age": 60})
    assert (one.status, [notice.code for notice in one.notices]) == ("rejected", ["line_stands"])
    flagged = service.http.post(
        "/score", params={"name": name}, content="sex,age,Sodium,ALT\nM,60,140,30\nF,20,140,30\n"
    )
    assert pd.read_csv(io.BytesIO(flagged.content)).limits_status.tolist() == [
        "Sodium: accepted; ALT: rejected",
        "accepted",
    ]


def test_a_rejection_reaches_the_merged_line_that_holds_it(client, name):
    lines = client.intervals(name=name, merged=True).intervals
    held = [
        line.column == "ALT" and line.group.get("sex", "M") == "M" and line.group.get("age", [0, 80])[1] == 80
        for line in lines
    ]
    assert len(lines) < 8
    assert [line.status == "rejected" for line in lines] == held
    with pytest.raises(InvalidInput, match="each rejected line needs"):
        approve(client, name, merged=True, override=None, reason="Merging does not mend it")


def test_a_rejected_merged_line_rejects_its_parts_until_their_own_results_speak(service, name):
    with denshare.Client(service.url) as client:
        adapted(client, name)
        outside = {("ALT", *group): 6 for group in GROUPS}
        client.verify(results(np.random.default_rng(1), 20, outside=outside), name=name, merged=True)
        assert list(statuses(client.intervals(name=name)).values()) == ["unverified"] * 4 + ["rejected"] * 4
        patient = pd.DataFrame({"sex": ["F"], "age": [20], "ALT": [30]})
        assert client.score(patient, name=name).status == {"ALT": ["rejected"]}
        client.verify(results(np.random.default_rng(2), 20, GROUPS[:1], outside={}), name=name)
        assert list(statuses(client.intervals(name=name)).values())[4:] == ["accepted"] + ["rejected"] * 3
        with pytest.raises(InvalidInput, match="covers only a part of the line"):
            approve(client, name, merged=True, reason="All the rest")


def test_a_line_that_is_not_accepted_or_is_changed_needs_a_reason(client, name):
    with pytest.raises(InvalidInput, match=r"each rejected line needs .* ALT, M, age 50 to <80"):
        approve(client, name, override=None, reason="That is not enough for a rejected one")
    with pytest.raises(InvalidInput, match="rounded or not accepted need a `reason`"):
        approve(client, name, round={"Sodium": 1})
    with pytest.raises(InvalidInput, match="reason"):
        approve(client, name, override=[{**OLD_MEN, "upper": 50}])
    with pytest.raises(NotFound, match="no approved table"):
        client.intervals(name=name, approved=True)

    assert approve(client, name, round={"Sodium": 1}, reason="Whole numbers").with_reason == 5
    lines = client.intervals(name=name, approved=True).intervals
    assert [end.estimate for end in lines[0].ends] == [136, 144]
    assert (lines[-1].lower, lines[-1].upper.estimate, lines[-1].reason) == (None, 50.5, "As the guideline has it")
    assert {line.status for line in lines} == {"approved"}
    assert list(statuses(client.intervals(name=name)).values()) == ["accepted"] * 4 + ["approved"] * 3 + ["rejected"]


def test_flags_follow_the_table_in_force_whatever_version_comes_later(client, name):
    patients = pd.DataFrame({"sex": ["M", "M", "F"], "age": [60, 60, 60], "ALT": [50.5, 50.6, 45]})
    approve(client, name, -10)
    later = results(np.random.default_rng(2), 50).assign(**{"ALT (U/L)": lambda rows: rows["ALT (U/L)"] + 10})
    client.adapt(later, center=denshare.fit_source(results(np.random.default_rng(0), 3000), by=BY), name=name)
    by_approved, by_newest = (client.score(patients, name=name, approved=own) for own in (True, False))
    assert (by_approved.version, by_approved.flags, by_approved.status) == (
        1,
        {"ALT": ["", "H", "H"]},
        {"ALT": ["approved"] * 3},
    )
    assert (by_newest.version, by_newest.flags["ALT"][2], by_newest.status["ALT"][2]) == (2, "", "unverified")

    with pytest.raises(InvalidInput, match="history cannot be rewritten"):
        approve(client, name, -11, reason="A new analyser")
    second = approve(client, name, 5, reason="A new analyser")
    assert [change.column for change in second.changes].count("ALT") == 3
    assert [client.approvals(name, TODAY + timedelta(days)).in_force for days in (-11, -10, 4, 5)] == [None, 1, 1, 2]
    assert [client.intervals(name=name, on=TODAY + timedelta(days)).version for days in (0, 5)] == [1, 2]


def test_lines_that_are_left_out_judge_nobody(client, name):
    assert approve(client, name, override=None, accepted_only=True).lines == 7
    scores = client.score(pd.DataFrame({"sex": ["M"], "age": [60], "ALT": [30]}), name=name, approved=True)
    assert (scores.flags, scores.not_judged) == ({"ALT": ["?"]}, {"ALT": ["no limits are approved for its group"]})


def test_an_approved_line_that_is_rejected_later_says_so(client, name):
    approve(client, name)
    client.verify(
        results(np.random.default_rng(3), 20, GROUPS[:1], {("Sodium", *GROUPS[0]): 6}), name=name, approved=True
    )
    line = client.intervals(name=name, approved=True).intervals[0]
    assert (line.status, "rejected" in str(line.notices[0])) == ("approved", True)


def test_an_approved_version_is_not_deleted_by_accident(client, name):
    approve(client, name, -1)
    adapted(client, name)
    for version, force, words in ((None, False, "was approved"), (1, False, "was approved"), (1, True, "in force")):
        with pytest.raises(Conflict, match=words):
            client.delete_model(name, version, force=force)
    approve(client, name, reason="Not yet verified")
    client.delete_model(name, 1, force=True)
    assert client.intervals(name=name, on=TODAY - timedelta(1)).version == 1
    assert client.delete_model(name, force=True).versions == [2]
    with pytest.raises(NotFound):
        client.approvals(name)


def test_the_bundle_is_valid_fhir_and_every_age_is_in_one_line(service, client, name):
    approve(client, name)
    query = {"name": name, "approved": True, "format": "fhir", "loinc": "ALT=1742-6", "code": ["alt=GPT", "Sodium=NA"]}
    response = service.http.get("/intervals", params=query)
    assert response.headers["content-type"] == "application/fhir+json"
    sodium, alt = (entry.resource for entry in Bundle.model_validate_json(response.content).entry)
    assert [(own.system, own.code) for own in alt.code.coding] == [
        ("http://loinc.org", "1742-6"),
        ("urn:denshare:laboratory", "GPT"),
    ]
    assert (sodium.quantitativeDetails.unit.coding[0].code, alt.qualifiedInterval[-1].range.high.code) == (
        "mmol/L",
        "U/L",
    )
    assert {"approved", "1", str(TODAY)} < {tag.code for tag in alt.meta.tag}
    for age in (18, 49, 49.9999, 50 - 1 / 365 / 24, 50, 79.99999):
        [line] = [
            own
            for own in alt.qualifiedInterval
            if own.gender == "male" and own.age.low.value <= age <= own.age.high.value
        ]
        assert (line.range.low is None, line.age.low.code) == (age >= 50, "a")


def test_fhir_has_no_range_for_a_rejected_line_and_no_guess_at_a_code(client, name):
    table = client.intervals(name=name)
    lines = json.loads(denshare.export(table, "fhir"))["entry"][1]["resource"]["qualifiedInterval"]
    assert ["range" in line for line in lines] == [True, True, True, False]
    with pytest.raises(InvalidInput, match="check digit"):
        denshare.export(table, "fhir", loinc={"ALT": "1724-6"})
    table.intervals[0].group["sex"] = "2"
    with pytest.raises(InvalidInput, match="2=female"):
        denshare.export(table, "fhir")
    assert b'"female"' in denshare.export(table, "fhir", gender={"2": "female"})


def test_the_commands_end_in_files_with_the_laboratorys_codes(service, client, name, tmp_path, monkeypatch, capsys):
    shell, where = Shell.within(tmp_path, monkeypatch, capsys), f"--url {service.url} --name {name}"
    Path("codes.csv").write_text("Test;LIS code;LOINC\nalt;=GPT;1742-6\nFerritin;FER;2276-4\n")
    said = shell.text(
        f"approve {where} --by Director --from {TODAY} --override 'ALT,sex:M,age:50:80=:50 By the guideline'"
    )
    assert "8 lines, 1 of them with a reason" in said
    assert "No code was given for Sodium" in shell.run(f"intervals {where} --approved --codes codes.csv -o lis.xlsx")[2]
    last = pd.read_excel("lis.xlsx", engine="openpyxl").iloc[-1]
    assert last[["code", "loinc", "status", "version", "date", "upper"]].tolist() == [
        "=GPT",
        "1742-6",
        "approved",
        1,
        str(TODAY),
        50,
    ]
    Bundle.model_validate_json(shell.text(f"intervals {where} --approved --codes codes.csv --format fhir"))
    assert "approval 1 is in force" in shell.text(f"approvals {where}")
    assert "By the guideline" in client.report(name)

    [done] = shell.json(f"verifications {where}")["verifications"]
    shell.text(f"void {done['id']} --url {service.url} --reason 'They were patients'")
    assert "already voided" in shell.failure(f"void {done['id']} --url {service.url} --reason Again")
    assert "Voided: They were patients" in shell.text(f"verifications {where}")
    assert "no verification with that id" in shell.failure(f"void 999999 --url {service.url} --reason None")


def test_the_library_has_the_same_standing_and_approval():
    rng = np.random.default_rng(0)
    model = denshare.adapt(denshare.fit_source(results(rng, 3000), by=BY), results(rng, 100))
    rounds = [model.verify(results(rng, 20, GROUPS[:3], {}))]
    assert [line.status for line in model.standing(rounds)] == (["accepted"] * 3 + ["unverified"]) * 2
    approval = model.approve(rounds, by="The director", from_=TODAY, accepted_only=True)
    assert pd.read_csv(io.BytesIO(denshare.export(approval.table))).status.tolist() == ["approved"] * 6
