"""The view of all columns at once: in the library, from the service, in a picture and on the page."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from playwright.sync_api import expect

from denshare.companions.view import View, outlines
from denshare.density import Terms
from tests.cli.shell import Shell
from tests.laws import center_of
from tests.web.user import adapt, give_center, paste

COLUMNS = ["age", "level", "height"]
ROWS = np.random.default_rng(0).normal([0, 2, 0], size=(30, 3))
CSV = "\n".join(",".join(map(str, row)) for row in [COLUMNS, *ROWS])
CENTER = center_of(Terms(np.ones(1), np.zeros((1, 3)), np.eye(3)[None]), COLUMNS)


@pytest.fixture(scope="module")
def adaptation(service):
    body = {"name": "viewed", "center": CENTER.model_dump(mode="json"), "x": ROWS.tolist()}
    service.http.post("/target/adapt", json=body).raise_for_status()
    return body


def test_a_shift_in_one_of_eight_columns_is_found_and_outlines_hold_their_shares():
    source, target, fresh = np.random.default_rng(0).normal(size=(3, 2000, 8))
    view = View.of_draws(source, target + 2 * np.eye(8)[5], list("abcdefgh"))
    assert view.titles[0] == "axis 1 (rises with f)"
    assert view.target[:, 0].mean() - view.source[:, 0].mean() > 1.6 * view.source[:, 0].std()
    for share, lines in outlines(view.source, [0.5, 0.9]).items():
        crossings = sum(Polygon(line).contains_points(view(fresh)) for line in lines)
        assert np.mean(crossings % 2) == pytest.approx(share, abs=0.04)


def test_the_services_view_is_not_fitted_to_rows_and_holds_none(service, adaptation):
    def drawn(rows):
        body = {**adaptation, "x": rows.tolist(), "column": COLUMNS}
        return service.http.post("/target/curves", json=body).raise_for_status().json()

    own, other = drawn(ROWS), drawn(np.vstack([ROWS[:1], ROWS[:9] - 3]))
    assert {line["series"] for line in own["lines"]} == {"source", "adapted"}
    assert {**own, "marks": own["marks"][0]} == {**other, "marks": other["marks"][0]}
    assert not np.isin(ROWS, np.vstack([own["marks"], *(line["points"] for line in own["lines"])])).any()


def test_a_picture_of_a_services_model_has_the_view(service, adaptation, tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    CENTER.save("center.json")
    shell.text(f"plot --url {service.url} --name {adaptation['name']} --center center.json -o plot.svg")
    assert "axis 1 (rises with level)" in Path("plot.svg").read_text()


def test_the_page_shows_all_columns_at_once_and_limits_by_one_of_them(visit, service, name):
    page = visit(service.url, "/#adapt")
    give_center(page, CENTER.to_json())
    paste(page, CSV)
    adapt(page, name)
    together = page.locator(".card", has_text="The tests together")
    together.get_by_label("All tests at once").check()
    expect(together.locator(".title").first).to_have_text("axis 1 (rises with level)")
    expect(together.locator(".legend li")).to_have_text(["Source", "Your model", "Your rows"])
    expect(together.locator(".plot circle")).to_have_count(len(ROWS))
    together.get_by_label("All tests at once").uncheck()
    expect(together.locator(".plot")).to_have_accessible_name("Contours of age and level")

    page.get_by_text("Limits by age").click()
    page.get_by_label("Values of").select_option("age")
    for label, text in {"From": "0", "To": "0,5", "In steps of": "0,5"}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Tab")
    expect(page.locator(".opener")).to_have_text(["age 0", "age 0.5"] * 2)
    expect(page.get_by_role("img", name="Density of level")).to_be_visible()
