"""The page, used as a person would, against real services."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from denshare.demo.processes import running
from denshare.service.access import AccessService
from denshare.store.database import Database, url_of

MARKUP = "<img src=x onerror=alert(1)>"


def upload(name, text):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def adapt(page, name):
    page.get_by_label("Model name").fill(name)
    button(page, "Adapt").click()
    expect(page.locator("#target-figure .plot")).to_be_visible()


def numbers_in(locator):
    return [float(number) for number in re.findall(r"-?[\d.]+", locator.inner_text().replace("\N{MINUS SIGN}", "-"))]


@pytest.fixture(scope="module")
def keyed_target(service, tmp_path_factory):
    """A target with keys, whose one source is the shared service."""
    folder = tmp_path_factory.mktemp("keyed_target")
    with Database(url_of(folder / "target.db")) as database:
        access = AccessService(database)
        keys = {scopes: access.create_key(scopes.split())[0] for scopes in ("query", "adapt query")}
    with running("target", folder, f"--source=hospital={service.url}") as target:
        yield target.url, keys


def test_a_source_sees_the_cost_pays_once_and_downloads_the_center(visit, service, name, source_rows):
    page = visit(service.url, refusals=[504])
    rows = [(f"p{number // 2}", abs(value)) for number, value in enumerate(source_rows)]
    page.locator("#source-file").set_input_files(upload("lab.csv", csv("patient,level", [*rows, ("p0", "")])))
    expect(page.get_by_role("checkbox", name="level")).to_be_checked()
    for label, value in {"Lowest": "0", "Unit": "mg/dL", "Center name": name, "Dataset": name}.items():
        page.get_by_label(label, exact=True).first.fill(value)
    page.get_by_text("One person, several rows").click()
    page.get_by_label("Person column").select_option("patient")
    expect(page.locator("#cost")).to_contain_text("A new dataset. A fit takes spending from 0 to 1, of a limit of 4")
    page.get_by_label("Epsilon").press("Enter")
    expect(button(page, "Fit the center")).to_be_enabled()

    # The first answer is lost on its way back, so the user has to press again.
    page.route("**/source/fit?*", lambda route: (route.fetch(), route.fulfill(status=504)), times=1)
    button(page, "Fit the center").dblclick()
    expect(page.locator("#fit-step > .error")).to_contain_text("504")
    button(page, "Fit the center").click()
    expect(page.get_by_role("img", name="Density of level")).to_be_visible()
    expect(page.locator("#cost")).to_contain_text("from 1 to 1.45")
    assert len(service.http.get("/source/budget", params={"dataset": name}).json()["releases"]) == 1

    expect(page.locator("#guarantee")).to_contain_text("any one person")
    expect(page.locator("#source-reading")).to_contain_text("Left out for a missing value: row")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the center").click()
    stored = service.http.get("/source/center", params={"name": name})
    assert download.value.path().read_bytes() == stored.content
    assert json.loads(page.locator("#center-json").text_content()) == stored.json()
    assert (stored.json()["bounds"], stored.json()["metadata"]["units"]) == ([[0, None]], ["mg/dL"])

    page.get_by_label("Epsilon").fill("4")
    expect(page.locator("#cost")).to_contain_text("past the limit of 4")
    expect(button(page, "Fit the center")).to_be_disabled()

    page.reload()
    page.get_by_label("Stored centers").select_option(name)
    button(page, "Open").click()
    expect(page.locator("#center-json")).to_contain_text(stored.json()["id"])


def test_the_example_goes_through_both_sides_with_two_columns_on_a_phone(visit, service, name):
    page = visit(service.url)
    page.set_viewport_size({"width": 360, "height": 740})
    button(page, "Try example flights").click()
    page.get_by_role("checkbox", name="air_time").check()
    button(page, "Fit the center").click()
    expect(page.get_by_role("img", name="Contours of arr_delay and air_time")).to_be_visible()
    assert service.http.get("/source/budget?dataset=example").json()["spent_epsilon"] == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#source-file").set_input_files(upload("real.csv", "level\n1\n2"))
    expect(page.get_by_label("Dataset")).to_have_value("default")

    page.get_by_role("link", name="Adapt it to other data").click()
    button(page, "Try 30 flights of another airline").click()
    adapt(page, name)
    plot = page.locator("#target-figure .plot")
    for series in ("source", "alone", "adapted"):
        expect(plot.locator(f".line.outer.{series}").first).to_be_visible()
    expect(page.locator("#intervals tbody th")).to_have_text(["arr_delay", "air_time"])
    page.locator("#target-figure").get_by_label("Across").select_option("air_time")
    expect(plot).to_have_accessible_name("Density of air_time")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_typed_rows_give_the_services_own_interval_and_score(visit, service, shared_center, name, source_rows):
    page = visit(service.url, "/#target")
    page.get_by_role("combobox", name="From").select_option("shared")
    page.get_by_label("Or type or paste").fill("4.5\n1.5")
    expect(button(page, "Adapt")).to_be_enabled()
    page.get_by_text("Other units").click()
    page.get_by_label("Factor for level").fill("2")
    page.get_by_label("Or type or paste").fill("\n".join(f"{2 * value + 0.3:.3f}" for value in source_rows[:25]))
    adapt(page, name)
    assert numbers_in(page.locator("#differences td").last)[0] == pytest.approx(2, abs=0.3)  # the factor was kept
    expect(page.locator("#explanation")).to_contain_text("your 25 rows")
    expect(page.locator("#target-figure .plot .line")).to_have_count(3)
    expect(page.locator("#target-figure .plot .datum")).to_have_count(25)

    page.get_by_label("Covering").select_option("80%")
    interval = service.http.get("/interval", params={"name": name, "coverage": 0.8}).json()
    for cell, end in enumerate((interval["lower"], interval["upper"])):
        shown = numbers_in(page.locator("#intervals td").nth(cell))
        assert shown == pytest.approx([end["estimate"], 90, end["low"], end["high"]], abs=0.006)

    for value, words in (("0.3", "Inside the 95% interval."), ("19", "Above the 95% interval.")):
        page.locator("#lookup-form input").fill(value)
        page.keyboard.press("Enter")
        expect(page.locator("#lookup-answer strong")).to_have_text(words)


def test_pairs_from_a_file_and_a_strangers_markup_stays_text(visit, service, shared_center, name):
    page = visit(service.url, "/#target", refusals=[422])
    expect(page.locator("#center-status")).to_contain_text("version")
    page.get_by_role("combobox", name="From").select_option("A file")
    page.locator("#center-file").set_input_files(upload("center.json", json.dumps({**shared_center, "weights": [0.5]})))
    expect(page.locator("#center-step > .error")).to_contain_text("Center: ")

    hostile = {**shared_center, "name": MARKUP, "columns": [MARKUP], "metadata": {"issuer": "</p><script>x()</script>"}}
    page.locator("#center-file").set_input_files(upload(MARKUP, json.dumps(hostile)))
    x = np.linspace(-1.5, 2.5, 7)
    pairs = csv(f"density,{MARKUP}", zip(stats.norm.pdf(x, 0.5), x, strict=True))
    page.locator("#target-file").set_input_files(upload(f"{MARKUP}.csv", pairs))
    adapt(page, name)

    assert service.http.get(f"/target/models/{name}").json()["input"] == "pairs"
    assert numbers_in(page.locator("#differences td").first)[1] == pytest.approx(0.5, abs=0.05)
    expect(page.locator("#target-figure .plot circle")).to_have_count(7)
    expect(page.locator("#center-status")).to_contain_text("</p><script>x()</script>")
    expect(page.locator("#target-figure .title").first).to_have_text(MARKUP)
    expect(page.locator("#intervals tbody th")).to_have_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)


def test_a_target_with_keys_asks_for_one_and_fetches_from_its_source(visit, keyed_target, shared_center, name):
    url, keys = keyed_target
    page = visit(url, refusals=[401, 403, 422])

    def enter(key):
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")

    enter("dsk_guess")
    expect(page.get_by_role("dialog")).to_contain_text("unknown or revoked")
    enter(keys["query"])
    expect(page.locator("#center-step > .error")).to_contain_text("needs a key with the scope 'adapt'")
    button(page, "Use another key").click()
    enter(keys["adapt query"])
    expect(page.locator("#origin option")).to_have_text(["hospital", "A file"])

    page.reload()
    page.get_by_label("Its name at the source").fill("shared")
    button(page, "Fetch").click()
    page.get_by_label("Or type or paste").fill("level\n0.1\n-0.4\n1.2")
    adapt(page, name)
    expect(page.locator("#verdict")).to_have_text("Too little data to judge the source")
    page.get_by_label("Or type or paste").fill("level\n1e40")
    button(page, "Adapt").click()
    expect(page.locator("#adapt-form > .error")).to_contain_text("Row 2")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.get_by_text("Choose a file", exact=True)).to_be_hidden()
    expect(visit(url, refusals=[401]).get_by_role("dialog")).to_be_visible()  # another tab has no key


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
