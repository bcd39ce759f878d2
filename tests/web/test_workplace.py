"""What is stored, and all that the page does with it."""

import io
import re
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import denshare
from denshare.demo import laboratory
from denshare.demo.laboratory import VOLUNTEERS_IN_A_GROUP
from denshare.demo.processes import running
from denshare.notices import sentences
from tests.panels.test_ages import BY, children
from tests.web.user import (
    PHONE,
    adapt,
    alert,
    button,
    cells,
    check,
    downloaded,
    follow,
    give_center,
    menu,
    paste,
    publish,
    textbox,
    unfold,
    upload,
    values_read,
)

EXAMPLE_ROWS = "Try the example\N{RIGHT SINGLE QUOTATION MARK}s rows"
# The words of the page that take more than one line, though they would fit on one.
BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode())
        for (const word of walker.currentNode.data.matchAll(/\\b\\w{2,24}\\b/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    return broken;
}"""


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert page.evaluate(BROKEN_WORDS) == []


def test_the_example_goes_from_a_hospitals_file_to_a_report_on_a_phone(visit, service, name):
    page = visit(service.url, refusals=[422], **PHONE)
    follow(page, "Share a center")
    button(page, "Try an example hospital").click()
    expect(menu(page, "Dataset")).to_have_value("example")
    check(page)
    assert_fits_a_phone(page)
    publish(page)
    follow(page, "Adapt it to your volunteers")
    button(page, EXAMPLE_ROWS).click()
    adapt(page, name)
    assert_fits_a_phone(page)

    def ask(route, **query):
        return service.http.get(route, params={"name": name, **query})

    lines = ask("/intervals").json()["intervals"]
    expect(page.locator(".strip")).to_have_count(len(lines))
    expect(page.locator(".plot .datum")).to_have_count(VOLUNTEERS_IN_A_GROUP)
    assert downloaded(page, "Download as CSV") == ask("/intervals", format="csv").content
    sheet = pd.read_excel(io.BytesIO(downloaded(page, "Download for Excel")), engine="openpyxl")
    assert list(map(float, page.locator(".limits td:nth-of-type(3) strong").all_inner_texts())) == sheet.upper.tolist()
    page.locator(".limits tbody", has_text="Creatinine").get_by_role("button", name="M, Age 20 to <50").click()
    expect(page.get_by_role("img", name="Density of Creatinine")).to_be_visible()
    textbox(page, "A result of Creatinine").fill("0,4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Below the 95% interval")

    follow(page, "Flag results")
    paste(page, "Geschlecht,Age,Sodium,ALT\nF,30,140,900\nM,60,99,20")
    menu(page, "Your column for Sex").select_option("Geschlecht")
    button(page, "Flag the results").click()
    flags = cells(page, "Results outside their interval or not judged")
    expect(flags).to_have_text(["2", "ALT (U/L)", "900", "Above", "3", "Sodium (mmol/L)", "99", "Below"])
    flagged = pd.read_csv(io.BytesIO(downloaded(page, "Download your table with its flags")), keep_default_na=False)
    assert (flagged.ALT_flag.tolist(), flagged.Sodium_flag.tolist()) == (["H", ""], ["", "L"])
    paste(page, "Sex,Age,Sodium\nF,30,140")
    expect(flags).to_have_count(0)  # they were of other rows

    follow(page, "Verify")
    button(page, EXAMPLE_ROWS).click()
    expect(values_read(page).first).to_be_visible()
    page.get_by_role("button", name="Test other limits").click()
    menu(page, "Test").select_option("Potassium")
    menu(page, "Group").select_option("F, Age 20 to <50")
    textbox(page, "Upper limit").fill("3,6")
    button(page, "Verify and store").click()
    expect(page.locator("span[data-verdict]").first).to_contain_text("the limits are too low; rejected")
    assert_fits_a_phone(page)
    [result] = ask("/target/verifications").json()["verifications"][0]["results"]
    assert (result["column"], result["label"], result["upper"]) == ("Potassium", "F, Age 20 to <50", 3.6)
    page.reload()
    expect(page.locator("summary", has_text="1 rejected")).to_be_visible()
    assert downloaded(page, "Download the report") == ask("/report").content

    page.locator("summary", has_text="1 rejected").click()
    textbox(page, "Reason to void it").fill("A typing error")
    button(page, "Void this round").click()
    expect(page.locator("summary", has_text="Voided: A typing error")).to_be_visible()
    follow(page, "Approve")
    textbox(page, "Approved by").fill("The director")
    button(page, "Approve").click()
    expect(alert(page)).to_contain_text("need a reason")
    textbox(page, "Reason").fill("As before")
    button(page, "Approve").click()
    expect(page.get_by_role("status")).to_contain_text("Approved: 90 lines")
    assert_fits_a_phone(page)
    assert downloaded(page, "Download as FHIR").count(b'"ObservationDefinition"') == 15


def test_an_export_with_dates_and_returning_patients_gives_limits(visit, service, name):
    page, hospital = visit(service.url, "/#adapt"), pd.read_csv(io.BytesIO(laboratory.hospital())).dropna()
    panel = denshare.fit_source(hospital, by=laboratory.BY, columns=["ALT", "Sodium"])
    give_center(page, panel.to_json())
    upload(page, laboratory.export().decode())
    unfold(page, "A long table")
    unfold(page, "Ages from dates")
    columns = {"Test column": "Test", "Result column": "Result", "Unit column": "Unit", "Person column": "Patient"}
    for label, heading in (columns | {"Date of birth": "Born", "Date of the sample": "Taken"}).items():
        menu(page, label).select_option(heading)
    menu(page, "The results are").select_option("Routine results, which include ill people")
    adapt(page, name)
    assert service.http.get(f"/target/models/{name}").json()["routine"]["ALT"]["results"] > 1400


def test_versions_are_listed_linked_across_a_restart_downloaded_and_deleted(visit, shared_center, tmp_path):
    name = "a/b & c?#"
    with running("both", tmp_path) as first:
        for rows in ([0.1, 0.5, -0.4], [0.1, 0.5, -0.4, 1.1]):
            first.http.post("/target/adapt", json={"name": name, "center": shared_center, "x": rows}).raise_for_status()
        with visit(first.url) as page:  # closed first, or a late request would find the service gone
            link = page.get_by_role("link", name="version 1").get_attribute("href")
    with running("both", tmp_path) as second:
        page = visit(second.url, f"/{link}", refusals=[404])
        expect(page.locator("h1")).to_have_text(name)
        expect(page.get_by_text("This is an older version")).to_be_visible()
        follow(page, "About")
        (file := tmp_path / "model.json").write_bytes(downloaded(page, "Download the model"))
        assert denshare.Model.load(file).report.rows == 3
        assert second.http.get("/audit").json()["events"][0]["action"] == "export_model"

        page.once("dialog", lambda dialog: dialog.dismiss())
        button(page, "Delete this version").click()
        page.once("dialog", lambda dialog: dialog.accept())
        button(page, "Delete this version").click()
        expect(page.locator(".stored li")).to_contain_text("Version 2")
        expect(page.get_by_role("link", name="version 1")).to_have_count(0)
        page.go_back()
        expect(alert(page)).to_contain_text("no such version")


def test_each_option_that_a_sentence_names_has_a_name_on_the_page():
    wording = (Path(denshare.__file__).parent / "web/static/wording.js").read_text("utf-8")
    terms = set(re.findall(r"\{@(\w+)\}", " ".join(sentences().values())))
    never_on_the_page = {
        "bandwidth",
        "lambda",
        "nu",
        "method",
        "publish_curve",
        "source_version",
        "anyway",
        "idempotency_key",
    }
    assert terms - set(re.findall(r"^  (\w+): \"", wording, re.MULTILINE)) == never_on_the_page


def test_ticks_are_round_and_distinct_at_any_scale(visit, service):
    labels = visit(service.url).evaluate(
        """async (ranges) => {
            const { ticks } = await import("./static/axes.js");
            return ranges.map((range) => ticks(range, 3).map(({ label }) => label.replaceAll("\\u2212", "-")));
        }""",
        [[-0.11, 0.21], [1e6 + 0.5, 1e6 + 3.5], [0, 3.1e-12], [-1e20, 2.1e20]],
    )
    assert labels == [
        ["-0.1", "0", "0.1", "0.2"],
        ["1,000,001", "1,000,002", "1,000,003"],
        ["0", "1e-12", "2e-12", "3e-12"],
        ["-1e20", "0", "1e20", "2e20"],
    ]


def test_the_api_docs_render_offline(visit, service):
    expect(visit(service.url, "/docs").locator('[data-path="/target/adapt"]')).to_be_visible()


def test_a_smooth_age_gives_merged_lines(visit, service, name):
    page, panel = visit(service.url, "/#adapt"), denshare.fit_source(children(20_000, 0), by=BY)
    give_center(page, panel.to_json())
    upload(page, children(200, 1).to_csv(index=False))
    adapt(page, name)
    expect(page.locator(".strip")).to_have_count(len(service.http.get(f"/intervals?name={name}").json()["intervals"]))
    menu(page, "Lines").select_option("One for each group")
    expect(page.locator(".strip")).to_have_count(2 * len(panel.groups))


def test_a_draft_is_read_and_released(visit, service, name, fit_into):
    service.http.put("/source/budget", json={"dataset": name, "approval": True})
    fit_into(service, children(2000, 0)[["flat"]], name)
    page = visit(service.url)
    follow(page, "Drafts")
    expect(page.get_by_text("No condition.")).to_be_visible()
    assert b"Record of a disclosure" in downloaded(page, "Download the record")
    button(page, "Release it").click()
    expect(page.get_by_role("status")).to_contain_text("is released")
    assert service.http.get("/source/center", params={"name": name}).is_success
