"""What is stored, and all that the page does with it."""

import io
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from scipy.stats import norm

import denshare
from denshare.demo.laboratory import VOLUNTEERS_IN_A_GROUP
from denshare.demo.processes import running
from denshare.notices import sentences
from tests.panels.test_ages import children
from tests.web.user import (
    PHONE,
    adapt,
    alert,
    button,
    cells,
    check,
    downloaded,
    follow,
    menu,
    paste,
    publish,
    saved,
    textbox,
    values_read,
)

EXAMPLE_ROWS = "Try the example\N{RIGHT SINGLE QUOTATION MARK}s volunteers"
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
PAST_THE_EDGE = (
    "(all) => all.filter((own) => own.getBoundingClientRect().right > innerWidth).map((own) => own.innerText)"
)


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.locator("span[data-verdict]:visible").evaluate_all(PAST_THE_EDGE) == []


def test_the_example_goes_from_a_hospitals_file_to_a_report_on_a_phone(visit, service, name):
    page = visit(service.url, refusals=[422], **PHONE)
    follow(page, "Share a center")
    button(page, "Try an example hospital").click()
    expect(menu(page, "Dataset")).to_have_value("example")
    expect(menu(page, "In").last).to_have_value("smooth")
    menu(page, "In").last.select_option("Bands")
    textbox(page, "Groups").last.fill("12, 20, 50, 80")
    check(page)
    assert_fits_a_phone(page)
    publish(page)
    follow(page, "Adapt it to your results")
    button(page, EXAMPLE_ROWS).click()
    adapt(page, name)
    assert_fits_a_phone(page)

    def ask(route, **query):
        return service.http.get(route, params={"name": name, **query})

    lines = ask("/intervals").json()["intervals"]
    expect(page.locator(".strip")).to_have_count(len(lines))
    expect(page.locator(".plot .datum")).to_have_count(VOLUNTEERS_IN_A_GROUP)
    (file_name, content), day = saved(page, "Download as CSV"), ask("/intervals").json()["created_at"][:10]
    assert file_name == f"{name}.v1.{day}.intervals.csv"
    for_programs = pd.read_csv(io.BytesIO(ask("/intervals", format="csv").content))
    for_programs = for_programs.drop(columns=["coverage", "confidence", "ucum"])
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(content)).set_axis(for_programs.columns, axis=1), for_programs)
    sheet = pd.read_excel(io.BytesIO(downloaded(page, "Download for Excel")), engine="openpyxl")
    assert list(sheet)[:9] == [
        *("Test", "Unit", "Sex", "Age from", "Age below", "Results", "95% interval"),
        *("Lower limit", "Lower limit, 90% range from"),
    ]
    shown = page.locator(".limits td:nth-of-type(3) strong").all_inner_texts()
    assert list(map(float, shown)) == sheet["Upper limit"].tolist()
    page.locator(".limits tbody", has_text="Creatinine").get_by_role("button", name="M, Age 20 to <50").click()
    expect(page.get_by_role("img", name="Density of Creatinine")).to_be_visible()
    textbox(page, "A result of Creatinine").fill("0,4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Below the 95% interval")

    follow(page, "Flag results")
    paste(page, "MRN,Geschlecht,Age,Sodium,ALT\nA7,F,30,140,900\nB8,M,60,99,20")
    menu(page, "Your column for Sex").select_option("Geschlecht")
    button(page, "Flag the results").click()
    flags = cells(page, "Results outside their interval or not judged")
    interval = sheet.set_index(["Test", "Sex", "Age from"])["95% interval"]
    expect(flags).to_have_text(
        [
            *("2", "A7", "F, Age 20 to <50", "ALT (U/L)", "900", interval["ALT", "F", 20], "Above"),
            *("3", "B8", "M, Age 50 to <80", "Sodium (mmol/L)", "99", interval["Sodium", "M", 50], "Below"),
        ]
    )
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


def test_merged_bands_stay_chosen_and_the_standing_leads_after_a_second_round(visit, service, name):
    by = {"sex": ["F", "M"], "age": [1, 9, 18]}
    rows = children(9000, 0).query("age >= 1")
    body = {"name": name, "center": denshare.fit_source(rows, by=by).model_dump(mode="json")}
    body |= {"x": rows[:400].to_numpy().tolist(), "columns": list(rows)}
    service.http.post("/target/adapt", json=body).raise_for_status()
    lines = service.http.get("/intervals", params={"name": name, "merged": True}).json()["intervals"]
    girls = next(line for line in lines if line["column"] == "alp" and line["group"] == {"sex": "F", "age": [9, 18]})

    def healthy(line, shift):
        low, high = (np.log(line[end]["estimate"]) for end in ("lower", "upper"))
        return np.exp(norm.ppf((np.arange(20) + 0.5) / 20, (low + high) / 2, (high - low) / 3.92) + shift).round(1)

    def verify(**results):
        paste(page, pd.DataFrame({"sex": "F", "age": 12, **results}).to_csv(index=False))
        expect(values_read(page).first).to_be_visible()
        button(page, "Verify and store").click()
        expect(page.get_by_role("heading", name="This round")).to_be_focused()

    page = visit(service.url, f"/#model?name={name}")
    page.get_by_label("Merge the groups").check()
    expect(page.locator(".strip")).to_have_count(len(lines))
    follow(page, "Next: verify them")
    standing, first = page.locator(".card").first, healthy(girls, 0)
    first[-3:] = girls["upper"]["estimate"] + np.array([1, 2, 3])
    verify(alp=first, flat=healthy(lines[-1], 0))
    expect(standing).to_contain_text("1 accepted, 1 to be repeated")
    expect(cells(standing, "Intervals that are not accepted").last).to_contain_text("repeat with 20 new results")
    verify(alp=healthy(girls, 0.01))
    expect(standing).to_contain_text(f"Of all {len(lines)} intervals: 2 accepted, {len(lines) - 2} unverified. The")
    expect(page.get_by_text("0 of 0")).to_have_count(0)

    page = visit(service.url, f"/#model?name={name}&tab=approve")
    expect(page.get_by_label("Merge the groups")).to_be_checked()
    textbox(page, "Approved by").fill("The director")
    page.get_by_label("Leave out the lines").check()
    button(page, "Approve").click()
    expect(page.get_by_role("status")).to_contain_text("Approved: 2 lines")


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
        follow(page, "Open the newest version")
        expect(menu(page, "Version")).to_have_value("2")
        page.close()  # or a late request would find the service gone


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


def test_no_sentence_that_the_page_can_meet_says_what_to_type_in_a_program(visit, service):
    typed = {code for code, text in sentences().items() if re.search(r"[\w}]=[\w{*]|--\w|`|/docs", text)}
    page_sends_no_such = {"unknown_name", "open_band", "limits_of_which_column", "read_for_a_target", "bad_trusted_key"}
    of_operators = {code for file in ("client", "commands", "service") for code in codes_in(file)}
    of_files = {"limits_table_headings", "limits_table_ages", "codes_table_headings", "delimiter_unclear"}
    wording = (Path(denshare.__file__).parent / "web/static/wording.js").read_text("utf-8")
    reworded = set(re.findall(r"^  (\w+): \(", wording, re.MULTILINE))
    assert typed - reworded - of_operators == page_sends_no_such | of_files
    refusal = service.http.post("/tables/matched", params={"known": "K", "by": '{"Sex": ["F"]}'}, content="K\n4")
    said = visit(service.url).evaluate(
        """async (notices) => (await import("./static/wording.js")).sentences(notices)""", refusal.json()["notices"]
    )
    assert said == "No column is named Sex. Choose yours under “Which column is which”."


def codes_in(file):
    return tomllib.loads((Path(denshare.__file__).parent / f"present/sentences/{file}.toml").read_text("utf-8"))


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
