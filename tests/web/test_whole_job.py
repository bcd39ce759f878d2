"""From a hospital's export to a laboratory's information system, with nothing but the page."""

import io
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import denshare
from denshare.tables import read_table
from tests.panels.test_ages import children
from tests.web.user import (
    adapt,
    alert,
    button,
    cells,
    check,
    downloaded,
    fact,
    follow,
    give_center,
    menu,
    only_rows_where,
    publish,
    saved,
    textbox,
    unfold,
    upload,
    values_read,
)

ROUTINE = "Routine results, which include ill people"
# The value of each of the table's lines in a picture, by the picture's own axis.
DRAWN_LINES = """(plot) => {
    const ticks = [...plot.querySelectorAll(".tick.y")];
    const [low, high] = ticks.map((tick) => [tick.y.baseVal[0].value - 4, +tick.textContent]);
    const value = (y) => low[1] + ((y - low[0]) * (high[1] - low[1])) / (high[0] - low[0]);
    return [...plot.querySelectorAll(".table-line")].map((line) => value(line.y1.baseVal.value));
}"""


def export(count, seed, factor):
    """A line for each result of two months. A tenth are ill, and come back two days later."""
    rng, people = np.random.default_rng([seed, 1]), children(count, seed)
    is_ill = rng.random(count) < 0.1
    people[["alp", "flat"]] = people[["alp", "flat"]].mul(factor * np.where(is_ill, 2.5, 1), axis=0).round(1)
    people["Taken"] = pd.Timestamp("2026-03-01") + pd.to_timedelta(rng.integers(58, size=count), "D")
    people["DOB"] = people.Taken - pd.to_timedelta((people.pop("age") * 365.25).astype(int), "D")
    people = people.assign(
        MRN=[f"P{at}" for at in range(count)], Ward=rng.choice(["GP", "ITU", "ED"], count, p=[0.9, 0.05, 0.05])
    )
    visits = pd.concat([people, people[is_ill].assign(Taken=lambda own: own.Taken + pd.Timedelta(days=2))])
    results = visits.melt(["MRN", "sex", "DOB", "Taken", "Ward"], var_name="Test", value_name="Result")
    return results.assign(Unit="U/L").to_csv(index=False, date_format="%d/%m/%Y")


LABORATORY = export(2400, 1, 1.1)


def test_an_export_becomes_verified_approved_and_exported_limits(visit, service, name):
    def ask(route, **query):
        return service.http.get(route, params={"name": name, **query}).raise_for_status().json()

    page = visit(service.url, refusals=[422])
    center = share(page, name)

    follow(page, "Find intervals")
    give_center(page, center)
    give_month(page, "is before, or under")
    adapt(page, name)
    lines = ask("/intervals")["intervals"]
    options = {"long": {"name": "Test", "value": "Result", "unit": "Unit"}, "person": "MRN", "age": "DOB,Taken"}
    where = {"Ward": {"!=": ["ITU", "ED"]}, "Taken": {"<": "2026-04-01"}}
    table = read_table(LABORATORY.encode(), private=False)
    direct = denshare.adapt(json.loads(center), table, routine=True, where=where, **options)
    assert limits(lines) == pytest.approx(limits([line.model_dump() for line in direct.intervals()]))
    look_at_the_curves(page, lines, steps=len(direct.intervals(merged=False)))

    follow(page, "Flag results")
    flags = flag(page)
    result, ends = flags.Result.astype(float), flags.Interval.str.split(" to ", expand=True).astype(float)
    assert np.where(flags.Flag == "Above", result > ends[1], result < ends[0]).all()
    assert not flags.Group.str.contains("<").any()  # they are by the curve, at the exact age

    follow(page, "Verify")
    give_month(page, "is from")
    button(page, "Verify and store").click()
    expect(page.get_by_role("heading", name="This round")).to_be_focused()
    accepted = [line for line in ask("/intervals")["intervals"] if line["status"] == "accepted"]
    expect(page.locator(".card").first).to_contain_text(f"{len(accepted)} accepted")

    page.get_by_role("link", name="Next: approve them").first.click()
    expect(page.locator(".card").first.get_by_role("link")).to_have_count(0)
    start = str(date.today() + timedelta(days=7))
    approve(page, start)
    approved = ask("/intervals", on=start)["intervals"]
    assert (approved[0]["group"], approved[0]["upper"]["estimate"]) == (lines[0]["group"], 250)
    assert len(approved) == len(accepted) + (
        lines[0]["group"] not in [own["group"] for own in accepted if own["column"] == "alp"]
    )
    assert all(line["upper"]["estimate"] % 5 == 0 for line in approved if line["column"] == "flat")

    unfold(page, "Your own codes")
    textbox(page, "LOINC of alp").fill("6768-6")
    file_name, content = saved(page, "Download as CSV")
    assert file_name == f"{name}.v1.approval-1.from-{start}.csv"
    exported = pd.read_csv(io.BytesIO(content))
    assert (len(exported), exported.loinc[0], set(exported.status)) == (len(approved), "6768-6", {"approved"})
    assert len(json.loads(downloaded(page, "Download as FHIR"))["entry"]) == 2
    report = downloaded(page, "Download the report").decode()
    assert all(text in report for text in (f"by The director, from {start}", "Ward != ITU, ED:", "to &lt;1 year:"))


def share(page, name):
    follow(page, "Share a center")
    upload(page, export(20_000, 0, 1))
    expect(alert(page)).to_contain_text("could have the day or the month first")
    menu(page, "Order in dates").select_option("dmy")
    for test in ("alp", "flat"):
        page.get_by_role("checkbox", name=test, exact=True).check()
    button(page, "Group by sex and age").click()
    page.keyboard.type("0 to 18")
    page.get_by_label("These are routine results").check()
    textbox(page, "Name").fill(name)
    unfold(page, "A new dataset")
    textbox(page, "Name of the dataset").fill(name)
    button(page, "Make the dataset").click()
    expect(menu(page, "Dataset")).to_have_value(name)
    check(page)
    expect(fact(page, "Groups")).to_have_text("sex: F, M; age: a smooth curve from 0 to under 18")
    expect(fact(page, "Privacy")).to_contain_text("Protects each person")
    publish(page)
    expect(page.get_by_role("img", name="Centiles of alp")).to_have_count(2)
    file_name, center = saved(page, "Download the center")
    assert file_name.startswith(f"{name}.v1.20")
    return center.decode()


def give_month(page, comparison):
    expect(page.get_by_label("Or type or paste")).to_be_visible()
    upload(page, LABORATORY)
    expect(alert(page)).to_contain_text("whether they are routine results")
    only_rows_where(page, "Ward", "is not", "ITU, ED")
    only_rows_where(page, "Taken", comparison, "2026-04-01")
    menu(page, "The results are").select_option(ROUTINE)
    expect(values_read(page).first).to_be_visible()


def limits(lines):
    return [line[end]["estimate"] for line in lines for end in ("lower", "upper") if line[end]]


def look_at_the_curves(page, lines, steps):
    expect(page.locator(".limits tbody tr:not(.test)")).to_have_count(len(lines))
    for column in ("flat", "alp"):
        menu(page, "Curves of").select_option(column)
        for sex in "FM":
            plot = page.get_by_role("img", name=f"Centiles of {column} (U/L) by age (years), {sex}")
            own = [line for line in lines if line["column"] == column and line["group"].get("sex", sex) == sex]
            assert plot.evaluate(DRAWN_LINES) == pytest.approx(limits(own), rel=1e-3)
    assert plot.locator(".centile").count() >= 3
    expect(plot.locator(".tick.x").nth(1)).to_have_text("7 d")

    page.locator(".opener").last.click()
    textbox(page, "age").fill("17")
    textbox(page, "A result of flat").fill("200")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Above the 95% interval")
    menu(page, "Lines").select_option("One for each group")
    expect(page.locator(".limits tbody tr:not(.test)")).to_have_count(steps)


def flag(page):
    """The first results that are listed. Each has the flag, and the patient, that its own row has in the file."""
    expect(button(page, "Flag the results")).to_be_visible()
    upload(page, LABORATORY)
    expect(values_read(page).first).to_be_visible()
    button(page, "Flag the results").click()
    flagged = pd.read_csv(io.BytesIO(downloaded(page, "Download your table with its flags")))
    texts = np.reshape(cells(page, "Results outside").all_text_contents(), (-1, 7))
    listed = pd.DataFrame(texts, columns=["Row", "MRN", "Group", "Test", "Result", "Interval", "Flag"])
    in_file = flagged.iloc[listed.Row.astype(int) - 2]
    assert in_file.MRN.tolist() == listed.MRN.tolist()
    assert in_file.flag.map({"L": "Below", "H": "Above"}).tolist() == listed.Flag.tolist()
    return listed


def approve(page, start):
    textbox(page, "Approved by").fill("The director")
    page.get_by_label("In force from").fill(start)
    page.get_by_label("Leave out the lines").check()
    unfold(page, "Round the limits")
    textbox(page, "Step for flat").fill("5")
    textbox(page, "Reason").fill("Easier to read")
    button(page, "Approve other limits for a line").click()
    menu(page, "Group").select_option(index=1)
    for label, text in {"Lower limit": "40", "Upper limit": "250", "Reason for these": "As the guideline says"}.items():
        textbox(page, label).fill(text)
    button(page, "Approve").click()
    expect(page.get_by_text(f"will be in force from {start}")).to_be_visible()
