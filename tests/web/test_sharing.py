"""The source's screens, used as a person would, against real services."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from denshare.demo.processes import running
from denshare.service.access import AccessService
from denshare.store.database import Database, url_of
from tests.web.user import (
    alert,
    button,
    check,
    choose,
    csv,
    downloaded,
    fact,
    follow,
    menu,
    publish,
    textbox,
    unfold,
    upload,
)

LEVELS = np.random.default_rng(0).normal(50, 5, 3000).round(1)
PATIENTS = csv(
    "PatNr;level", [(1000 + row // 2, f"{value}".replace(".", ",")) for row, value in enumerate(LEVELS)], ";"
)


@pytest.fixture
def form(visit, service, name):
    """The form, with a dataset of the test's own chosen."""

    def opened(limit=4, **options):
        service.http.put("/source/budget", json={"dataset": name, "limit_epsilon": limit}).raise_for_status()
        page = visit(service.url, "/#share", **options)
        menu(page, "Dataset").select_option(name)
        return page

    return opened


def releases(http, dataset, **options):
    return http.get("/source/budget", params={"dataset": dataset}, **options).json()["releases"]


@pytest.mark.parametrize("locale", ["en-GB", "de-DE"])
def test_a_typed_comma_is_a_decimal_mark_and_a_doubtful_one_is_refused(form, locale):
    page = form(locale=locale, refusals=[422])
    upload(page, PATIENTS)
    textbox(page, "Epsilon").fill("0,3")
    unfold(page, "Units, bounds and steps")
    textbox(page, "Step for level").fill("0,1")
    check(page)
    expect(fact(page, "This fit")).to_contain_text("Epsilon 0.3,")
    expect(fact(page, "Tests")).to_have_text("level in steps of 0.1")

    for label, text, refusal in (
        ("Highest for level", "1,000" if locale == "en-GB" else "1.000", "may be 1000 or"),
        ("Step for level", "0", "“Step”: it must be above 0, and not vanishingly small."),
    ):
        textbox(page, label).fill(text)
        button(page, "Check before publishing").click()
        expect(alert(page)).to_contain_text(refusal)
        expect(textbox(page, label) if "may be" in refusal else alert(page)).to_be_focused()
        textbox(page, label).fill("")
        expect(alert(page)).to_have_count(0)


def test_settings_outlive_a_new_reading_stay_in_sight_and_are_what_is_published(form, service, name):
    page = form()
    upload(page, PATIENTS)
    expect(page.get_by_role("checkbox", name="level")).to_be_checked()
    expect(page.get_by_role("checkbox", name="PatNr")).to_be_hidden()
    expect(menu(page, "Person column")).to_have_value("PatNr")
    unfold(page, "Units, bounds and steps")
    for label, text in {"Lowest for level": "0", "Unit for level": "mg/dL", "Name": name}.items():
        textbox(page, label).fill(text)
    check(page)

    unfold(page, "How to read it")
    menu(page, "Decimal mark").select_option(",")
    expect(button(page, "Publish the center")).to_be_hidden()  # that review was of another form
    unfold(page, "How to read it")
    upload(page, PATIENTS + "\n9;", "corrected.csv")
    check(page)
    expect(menu(page, "Decimal mark")).to_be_visible()
    expect(textbox(page, "Sheet")).to_be_hidden()
    expect(fact(page, "Tests")).to_have_text("level (mg/dL) from 0")
    expect(page.get_by_text("1,500 rows will be used")).to_be_visible()  # one of each person's two
    expect(fact(page, "First fit")).to_contain_text("must then protect each person")
    expect(page.get_by_text("Left out for a missing value: row 3002")).to_be_visible()
    assert not releases(service.http, name)

    publish(page)
    expect(page.get_by_role("status")).to_contain_text("has spent 1 of 4")
    stored = service.http.get("/source/center", params={"name": name})
    assert downloaded(page, "Download the center") == stored.content
    center = stored.json()
    assert (center["privacy"]["unit"], center["bounds"], center["metadata"]["units"]) == (
        "person",
        [[0, None]],
        ["mg/dL"],
    )

    follow(page, "Share")
    menu(page, "Person column").select_option("")
    check(page)
    expect(page.locator(".warning")).to_contain_text("unit of privacy is the person")
    expect(button(page, "Publish the center")).to_be_hidden()


def test_an_unchanged_form_pays_once_through_a_lost_answer_a_reload_and_another_key(visit, tmp_path):
    with Database(url_of(tmp_path / "source.db")) as database:
        admin, first, second, reader, fitter = (
            AccessService(database).create_key(scopes.split())[0]
            for scopes in ("admin", *["fit export"] * 2, "export", "fit")
        )
    (file := tmp_path / "levels.csv").write_text(PATIENTS)

    def enter(key):
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")

    def fill_in():
        page.get_by_label("A file: Excel").set_input_files(file)
        menu(page, "Dataset").select_option("ward")
        check(page)

    with running("source", tmp_path) as source:
        headers = {"Authorization": f"Bearer {admin}"}
        source.http.put("/source/budget", json={"dataset": "ward", "limit_epsilon": 4}, headers=headers)
        page = visit(source.url, "/#share", refusals=[401, 403, 409, 504])
        enter("dsk_guess")
        expect(page.get_by_role("dialog")).to_contain_text("unknown or revoked")
        enter(reader)
        expect(alert(page)).to_contain_text("Your key does not allow this")
        button(page, "Use another key").click()
        enter(first)
        expect(alert(page)).to_have_count(0)
        expect(page.get_by_role("link", name="Find intervals")).to_be_hidden()

        fill_in()
        page.route("**/source/fit?*", lambda route: (route.fetch(), route.fulfill(status=504)), times=1)
        button(page, "Publish the center").dblclick()
        expect(alert(page)).to_contain_text("504")
        expect(page.locator(".warning")).to_contain_text(re.compile("has now spent 1 of 4. .* costs nothing more"))
        expect(page.get_by_text("Nothing has been spent yet")).to_have_count(0)
        page.reload()
        fill_in()
        publish(page)

        follow(page, "Share")
        button(page, "Change key").click()
        enter(second)
        check(page)
        button(page, "Publish the center").click()
        expect(alert(page)).to_contain_text("nothing more was spent")
        assert [each["name"] for each in releases(source.http, "ward", headers=headers)] == ["level"]

        button(page, "Change key").click()
        enter(fitter)
        textbox(page, "Name").fill("unseen")
        check(page)
        button(page, "Publish the center").click()
        expect(alert(page)).to_contain_text("Your key does not allow this")
        expect(page.get_by_role("status")).to_contain_text("Published.")
        expect(visit(source.url, refusals=[401]).get_by_role("dialog")).to_be_visible()  # another tab has no key
        page.close()  # or a late request would find the service gone


def test_too_few_rows_and_a_spent_budget_are_told_before_anything_is_paid(form, service, name):
    page = form()
    upload(page, csv("level", LEVELS[:120, None]))
    check(page)
    expect(page.locator(".warning")).to_contain_text("120 rows are too few")
    expect(page.locator(".warning")).to_contain_text("collect more rows")
    expect(button(page, "Publish the center")).to_be_hidden()
    page.get_by_label("Pay for an attempt anyway").check()
    expect(button(page, "Publish the center")).to_be_visible()

    service.http.put("/source/budget", json={"dataset": name, "limit_epsilon": 0})
    upload(page, PATIENTS)
    check(page)
    expect(page.locator(".warning")).to_contain_text("no room for any further fit")
    expect(button(page, "Publish the center")).to_be_hidden()
    assert not releases(service.http, name)


def test_a_dataset_is_made_on_purpose_and_a_second_test_gets_a_name_of_its_own(visit, service, name, fit_into):
    fit_into(service, LEVELS, name, columns=["other"])
    page = visit(service.url, "/#share", refusals=[409])
    upload(page, csv(name, LEVELS[:, None]))
    button(page, "Check before publishing").click()
    expect(alert(page)).to_contain_text("Choose the dataset")

    unfold(page, "A new dataset")
    for typed, refusal in ((name.upper(), "would open a second budget"), (f"{name} ", "already")):
        textbox(page, "Name of the dataset").fill(typed)
        button(page, "Make the dataset").click()
        expect(alert(page)).to_contain_text(refusal)
    textbox(page, "Name of the dataset").fill(f"{name} children")
    button(page, "Make the dataset").click()
    expect(menu(page, "Dataset")).to_have_value(f"{name} children")
    check(page)
    expect(fact(page, "Name")).to_have_text(f"{name} 2")

    textbox(page, "Name").fill(name)
    check(page)
    expect(page.locator(".warning")).to_have_text("The center of that name is of other. Choose another name.")

    follow(page, "Budgets")
    budget = page.locator(".card").filter(has=page.get_by_role("heading", name=name, exact=True))
    unfold(budget, "Change the limit")
    textbox(budget, "Limit").fill("2,5")
    button(budget, "Set the limit").click()
    expect(fact(budget, "Spent")).to_have_text("1 of 2.5")
    expect(page.get_by_role("status")).to_have_text(f"The limit of {name} is now 2.5.")


def test_a_long_table_of_routine_results_becomes_a_panel(form, service, name):
    rng = np.random.default_rng(0)
    tests = {"Na": (140, 2, "mmol/L"), "Ca": (9.4, 0.4, "mg/dL"), "rare": (1, 0.1, "U")}
    rows = [
        (f"S{row}", "FM"[row % 2], test, round(rng.normal(mean + 5 * spread * (row % 9 == 0), spread), 2), unit)
        for row in range(6000)
        for test, (mean, spread, unit) in tests.items()
    ]
    page = form()
    upload(page, csv("sample,sex,test,result,unit", rows))
    for role in ("Sample", "Unit", "Test", "Result"):
        expect(menu(page, f"{role} column")).to_have_value(role.lower())
    for test in ("Na", "Ca"):
        page.get_by_role("checkbox", name=test, exact=True).check()
    page.get_by_role("button", name="Add groups").click()
    menu(page, "Group by").select_option("sex")
    textbox(page, "Groups").fill("F, M")
    page.get_by_label("These are routine results").check()
    textbox(page, "Name").fill(name)
    check(page)
    publish(page)

    center = service.http.get("/source/center", params={"name": name}).json()
    assert (center["columns"], center["metadata"]["units"]) == (["Ca", "Na"], ["mg/dL", "mmol/L"])
    assert center["by"] == {"sex": ["F", "M"]}
    expect(fact(page, "Routine results")).to_contain_text("healthy part")
    expect(page.get_by_role("img", name="Density of Ca")).to_be_visible()


def test_a_corrected_file_of_the_same_name_is_read_again_and_a_menu_unticks_only_its_choice(visit, service, tmp_path):
    page, file = visit(service.url, "/#share"), tmp_path / "results.csv"
    for count in (30, 40):
        file.write_text("a,b,c\n" + "1,2,3\n" * count)
        choose(page, file)
        expect(page.get_by_role("status")).to_contain_text(f"{count} rows")
        if count == 30:
            file.write_text("a,b,c\n" + "1,2,3\n" * 35)
            unfold(page, "How to read it")
            menu(page, "Decimal mark").select_option(".")
            expect(alert(page)).to_have_text("The file has changed since you chose it. Choose it again.")
    button(page, "Tick all").click()
    for heading in "abc":
        menu(page, "Person column").select_option(heading)
    assert [page.get_by_role("checkbox", name=name, exact=True).is_checked() for name in "abc"] == [True, True, False]

    menu(page, "Person column").select_option("")
    button(page, "Add groups").click()
    for heading in "abc":
        menu(page, "Group by").select_option(heading)
    assert [page.get_by_role("checkbox", name=name, exact=True).is_checked() for name in "abc"] == [True, True, False]
    button(page, "Remove").click()
    expect(button(page, "Add groups")).to_be_focused()


def test_tick_all_leaves_out_ids_and_edges_are_read_rightly_or_asked(form):
    ids = np.random.default_rng(0).choice(9_000_000, len(LEVELS), replace=False) + 1_000_000
    page = form(refusals=[422])
    upload(page, csv("UR,years,Na,K", zip(ids, 20 + ids % 40, LEVELS, LEVELS / 10, strict=True)))
    button(page, "Tick all").click()
    button(page, "Add groups").click()
    menu(page, "Group by").select_option("years")
    for typed, bands in (("18,40, 65", "18 to <40, 40 to <65"), ("17,5; 65", "17.5 to <65")):
        textbox(page, "Groups").fill(typed)
        check(page)
        expect(fact(page, "Groups")).to_have_text(f"years: {bands}")
    expect(fact(page, "Tests")).to_have_text("Na, K")

    for label, typed, refusal in (
        ("Epsilon", "99", "“Epsilon”: it must be at most 20."),
        ("Groups", "18,40 65", "“Groups”: 18,40 65 could be read in two ways. Put a semicolon between the numbers."),
    ):
        textbox(page, label).fill(typed)
        button(page, "Check before publishing").click()
        expect(alert(page)).to_have_text(refusal)


def test_a_paid_fit_that_fails_says_so_though_the_form_is_edited_while_it_runs(form, name):
    def edit_meanwhile(route):
        textbox(page, "Issuer").fill("A ward")
        route.continue_()

    page = form(refusals=[422])
    upload(page, csv("level", [[5]] * 3000))
    check(page)
    page.get_by_label("Pay for an attempt anyway").check()
    page.route("**/source/fit?*", edit_meanwhile)
    button(page, "Publish the center").click()
    for words in ("is constant", f"{name} has been charged, and has now spent 1 of 4", "would be paid for anew"):
        expect(page.locator(".warning")).to_contain_text(words)


def test_an_own_file_is_never_charged_to_the_example(form, service):
    service.http.put("/source/budget", json={"dataset": "example", "limit_epsilon": 4}).raise_for_status()
    page = form()
    button(page, "Try an example hospital").click()
    expect(menu(page, "Dataset")).to_have_value("example")
    textbox(page, "Population").fill("Our patients")
    upload(page, PATIENTS)
    expect(menu(page, "Dataset").get_by_role("option", name="example", exact=True)).to_have_count(0)
    page.get_by_role("checkbox", name="level").check()
    button(page, "Check before publishing").click()
    expect(alert(page)).to_contain_text("Choose the dataset")
