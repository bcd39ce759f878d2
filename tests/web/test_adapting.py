"""The target's form, used as a person would, against real services."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

import denshare
from denshare.demo.processes import running
from denshare.density import Terms
from denshare.service.access import AccessService
from denshare.store.database import Database, url_of
from tests.laws import center_of
from tests.panels.laws import results
from tests.web.user import (
    adapt,
    alert,
    button,
    choose,
    csv,
    fact,
    follow,
    give_center,
    menu,
    numbers_in,
    paste,
    textbox,
    unfold,
    upload,
    values_read,
)

MARKUP = "<img src=x onerror=alert(1)>"
ENZYMES = center_of(Terms(np.ones(1), np.array([[20.0, 40.0]]), 9 * np.eye(2)[None]), ["ALT", "AST"]).to_json()


@pytest.fixture
def form(visit, service, shared_center):
    return lambda **options: visit(service.url, "/#adapt?name=shared", **options)


def test_columns_are_matched_by_name_or_by_hand_and_those_left_out_are_named(visit, service):
    page = visit(service.url, "/#adapt")
    give_center(page, ENZYMES)
    paste(page, "AST (U/L),GGT (U/L),ALT (U/L)\n41,9,19\n38,8,22")
    expect(values_read(page)).to_have_text(["2", "19", "41", "3", "22", "38"])
    expect(page.locator(".warning")).to_have_text("Not used: GGT (U/L).")

    paste(page, "41\t19\n38\t22")
    expect(alert(page)).to_contain_text("Choose which column is which")
    menu(page, "Your column for ALT").select_option("column2")
    expect(values_read(page)).to_have_text(["1", "19", "2", "22"])
    expect(page.locator(".warning")).to_have_text("Not used: column1.")

    paste(page, "id,test,result\nA,AST,41\nA,GPT,19\nB,GPT,22\nB,AST,38")
    unfold(page, "A long table")
    for role, heading in {"Sample": "id", "Test": "test", "Result": "result"}.items():
        menu(page, f"{role} column").select_option(heading)
    menu(page, "Your column for ALT").select_option("GPT")
    expect(values_read(page)).to_have_text(["2", "19", "41", "4", "22", "38"])


def test_what_was_said_of_a_file_is_proposed_for_the_next_but_no_match_by_place(visit, service, name):
    panel = denshare.fit_source(results(9000, 0).iloc[:, :4], by={"sex": ["F", "M"]}, columns=["normal", "skewed"])
    page = visit(service.url, "/#adapt", refusals=[422])
    give_center(page, panel.to_json())
    paste(page, "Geschlecht,Wert,\nw,104,21\nM,118,25\nw,lost,19")
    for column, heading in {"sex": "Geschlecht", "normal": "Wert", "skewed": "column3"}.items():
        menu(page, f"Your column for {column}").select_option(heading)
    textbox(page, "No result").fill("lost")
    expect(alert(page)).to_contain_text("Type w:CATEGORY under “Other spellings of sex”")
    textbox(page, "Other spellings of sex").fill("w:F")
    adapt(page, name)

    follow(page, "Verify")
    expect(button(page, "Verify and store")).to_be_visible()
    paste(page, "Wert,Geschlecht,\n101,w,7\nlost,M,8")
    expect(values_read(page)).to_have_text(["2", "F", "101"])
    expect(menu(page, "Your column for normal")).to_be_visible()
    expect(textbox(page, "No result")).to_be_visible()


def test_decimal_commas_are_kept_in_pasted_values_and_in_a_factor(form, service, name, source_rows):
    values = [round(0.0555 * value, 4) for value in source_rows[:25]]
    page = form(locale="de-DE", refusals=[422])
    paste(page, "4,3\n5,1\n6,2")
    expect(alert(page)).to_contain_text("set “Decimal mark”")
    menu(page, "Decimal mark").select_option(",")  # the refusal brought it into sight
    expect(values_read(page)).to_have_text(["1", "4.3", "2", "5.1", "3", "6.2"])
    unfold(page, "Other units")
    textbox(page, "Factor for level").press_sequentially("0,0555")
    unfold(page, "Other units")
    paste(page, "\n".join(map(str, values)).replace(".", ","))
    expect(values_read(page).nth(1)).to_have_text(str(values[0]))
    expect(textbox(page, "Factor for level")).to_be_visible()
    adapt(page, name)

    [difference] = service.http.get(f"/target/models/{name}").json()["differences"]
    assert difference["source_spread"] == pytest.approx(0.0555, rel=0.1)
    expect(page.locator(".plot .line")).to_have_count(3)
    expect(page.locator(".plot .datum")).to_have_count(25)
    expect(page.get_by_text("true limit lies in that range 9 times in 10")).to_be_visible()
    menu(page, "Covering").select_option("80%")
    interval = service.http.get("/interval", params={"name": name, "coverage": 0.8}).json()
    for cell, end in enumerate((interval["lower"], interval["upper"]), start=1):
        shown = numbers_in(page.locator(".limits td").nth(cell))
        assert shown == pytest.approx([end["estimate"], end["low"], end["high"]], abs=0.0006)

    for value, words in (("0,01", "Inside the 95% interval."), ("1", "Above the 95% interval.")):
        textbox(page, "A result of level").fill(value)
        expect(page.get_by_role("status")).to_have_count(0)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(words)


def test_rows_are_pairs_only_if_the_user_says_so(form, service, name):
    x = np.linspace(-1.5, 2.5, 7)
    page = form()
    for heading, kind in (("Density", "rows"), ("f(x)", "pairs")):
        upload(page, csv(f"level,{heading}", zip(x, stats.norm.pdf(x, 0.5), strict=True)))
        expect(page.locator(".warning")).to_have_text(f"Not used: {heading}.")
        if kind == "pairs":
            menu(page, "Each row holds").select_option(heading)
        adapt(page, name)
        assert service.http.get(f"/target/models/{name}").json()["input"] == kind
        expect(page.locator(".plot circle")).to_have_count(7 * (kind == "pairs"))
        follow(page, "Find intervals")
        expect(page.locator(".limits")).to_have_count(0)  # no result stands beside the next inputs


def test_a_strangers_markup_stays_text(visit, service, shared_center):
    page = visit(service.url, "/#adapt", refusals=[422])
    give_center(page, json.dumps({**shared_center, "weights": [0.5]}))
    expect(alert(page)).to_contain_text("The center: ")
    hostile = {
        **shared_center,
        "id": "own",
        "name": MARKUP,
        "columns": [MARKUP],
        "metadata": {"issuer": "</p><script>x()</script>"},
    }
    give_center(page, json.dumps(hostile))
    expect(fact(page, "Issuer")).to_have_text("</p><script>x()</script>")
    expect(alert(page)).to_have_count(0)
    upload(page, f"{MARKUP}\n0.1\n0.5\n-0.3", f"{MARKUP}.csv")
    adapt(page)
    for place in (page.locator("h1"), page.locator(".plot .title").first, page.locator(".opener")):
        expect(place).to_have_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)


def test_a_target_with_keys_fetches_from_its_source(visit, service, shared_center, tmp_path):
    with Database(url_of(tmp_path / "target.db")) as database:
        key, _ = AccessService(database).create_key(["adapt", "query"])
    with running("target", tmp_path, f"--source=hospital={service.url}") as target:
        page = visit(target.url, "/#target", refusals=[401, 422])
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
        expect(menu(page, "From").locator("option")).to_have_text(["The source hospital", "A file"])
        page.reload()
        textbox(page, "Its name at the source").fill("shared")
        button(page, "Fetch").click()
        paste(page, "level\n1e40")
        expect(alert(page)).to_contain_text("Row 2")
        paste(page, "level\n0.1\n-0.4\n1.2")
        adapt(page)
        expect(page.locator("h2").first).to_have_text("Too little data to judge the source")
        expect(page.get_by_role("link", name="Share", exact=True)).to_be_hidden()
        page.close()  # or a late request would find the service gone


def test_other_units_are_refused_at_once_at_their_boxes_and_so_is_a_factor_left_from_the_last_file(
    visit, service, name
):
    tests, factors = ["Ca", "Crea", "Glu", "Urate", "Na"], [0.25, 0.0884, 0.0555, 0.0595]
    center = center_of(Terms(np.ones(1), np.full((1, 5), 10.0), np.eye(5)[None]), tests).model_dump(mode="json")
    rows = np.random.default_rng(0).normal(10, 1, (12, 5))
    page = visit(service.url, "/#adapt", refusals=[422])
    give_center(page, json.dumps(center | {"id": "own", "metadata": {"units": [*["mg/dL"] * 4, "mmol/L"]}}))
    paste(page, csv(",".join(f"{test} (mmol/L)" for test in tests), rows * [*factors, 1]))
    expect(values_read(page).first).to_be_visible()
    button(page, "Find my intervals").click()
    marked = page.locator("[aria-invalid]")
    expect(marked).to_have_count(4)
    expect(page.locator(".fault:visible")).to_have_text(["From mg/dL to mmol/L"] * 4)
    expect(textbox(page, "Factor for Na")).to_be_hidden()
    for done, (test, factor) in enumerate(zip(tests, factors, strict=False), start=1):
        textbox(page, f"Factor for {test}").fill(str(factor))
        expect(marked).to_have_count(4 - done)
    adapt(page, name)

    follow(page, "Find intervals")
    expect(fact(page, "Tests")).to_be_visible()
    paste(page, csv(",".join(f"{test} (mg/dL)" for test in tests[:4]), rows[:, :4]))
    expect(values_read(page).first).to_be_visible()
    button(page, "Find my intervals").click()
    expect(alert(page)).to_contain_text("the factor from mg/dL is 1, not 0.25")
    expect(marked).to_have_count(4)


def test_values_on_one_line_and_a_file_that_is_no_center_are_refused_in_the_pages_words(form, tmp_path):
    page = form(refusals=[422])
    for between in (", ", "\t", " "):
        paste(page, between.join(f"{value:.2f}" for value in np.linspace(-2, 2, 30)))
        expect(alert(page)).to_contain_text("values are on one line")
        paste(page, "")
        expect(alert(page)).to_have_count(0)

    menu(page, "From").select_option("A file")
    (file := tmp_path / "center.json").write_text("[1, 2]")
    choose(page, file, "The center\N{RIGHT SINGLE QUOTATION MARK}s file")
    expect(alert(page)).to_have_text("That file is not a center. Choose the one that the source downloaded.")
    file.write_text(ENZYMES)
    choose(page, file, "The center\N{RIGHT SINGLE QUOTATION MARK}s file")
    expect(fact(page, "Tests")).to_have_text("ALT, AST")


def test_a_center_that_holds_a_negative_zero_still_matches_its_id(visit, service, source_rows):
    text = denshare.fit_source(np.abs(source_rows), columns=["level"], bounds=[[-0.0, None]]).to_json()
    assert "[-0.0," in text
    page = visit(service.url, "/#adapt")
    give_center(page, text)
    expect(fact(page, "Tests")).to_contain_text("level")
