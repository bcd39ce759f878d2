"""What the service gives the page: its files, the cost of a fit, and the lines to draw."""

import numpy as np
import pytest
from scipy import stats

import denshare
from denshare.density import Box, Density, Part, Terms
from denshare.formats.center import Center
from denshare.present.curves import draw


@pytest.mark.parametrize(
    ("path", "media_type"),
    [("/", "text/html"), ("/static/main.js", "text/javascript"), ("/static/volunteers.csv", "text/csv")],
)
def test_files_come_with_a_strict_policy(service, path, media_type):
    headers = service.http.get(path).raise_for_status().headers
    assert headers["content-type"].startswith(media_type)
    assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert (headers["x-content-type-options"], headers["x-frame-options"]) == ("nosniff", "DENY")


@pytest.mark.parametrize("name", ["README.md", "..%2Fdrawing.py", "absent.js"])
def test_no_other_file_is_served(service, refusal, name):
    refusal(service.http.get(f"/static/{name}"), 404)


def test_the_quoted_cost_is_what_a_fit_then_spends(service, name, source_rows):
    for epsilon, new in ((1, True), (0.7, False)):
        planned = {"dataset": name, "epsilon": epsilon}
        quote = service.http.get("/source/cost", params=planned).json()
        budget = service.http.post("/source/fit", json={"name": name, "x": source_rows, **planned}).json()["budget"]
        assert (quote["spent_epsilon_after"], quote["new_dataset"]) == (budget["spent_epsilon"], new)


def test_the_curves_are_the_librarys_and_store_nothing(service, shared_center, name, source_rows):
    rows = [10 * value + 2 for value in source_rows[:12]]
    body = {"name": name, "center": shared_center, "x": rows, "convert": [10]}
    service.http.post("/target/adapt", json=body).raise_for_status()
    lines = service.http.post("/target/curves", json={**body, "column": ["LEVEL"]}).json()["lines"]

    expected = {
        "source": lambda x: np.exp(Center.checked(shared_center).density.logpdf(x[:, None] / 10)) / 10,
        "alone": denshare.adapt(shared_center, rows, convert=[10], mu=0).pdf,
        "adapted": denshare.adapt(shared_center, rows, convert=[10]).pdf,
    }
    assert [line["series"] for line in lines] == list(expected)
    for line in lines:
        x, heights = np.transpose(line["points"])
        assert heights == pytest.approx(expected[line["series"]](x), rel=1e-4)
    assert service.http.get(f"/target/models/{name}").json()["version"] == 1
    alone = service.http.post("/target/curves", json={"name": name, "column": ["level"]})
    assert alone.json()["lines"] == lines


@pytest.mark.parametrize("columns", [["level", "Level"], ["absent"], []])
def test_a_view_that_cannot_be_drawn_is_refused(service, shared_center, refusal, columns):
    assert "column" in refusal(service.http.get("/source/curves", params={"name": "shared", "column": columns}), 422)


def density_of(weights, means, covariances):
    terms = Terms(np.array(weights), np.array(means), np.array(covariances))
    return Density((Part.straight(terms),), Box.unbounded(terms.width))


def test_a_normals_contours_are_the_ellipses_that_hold_their_shares():
    density = density_of([1.0], [[5.0, 0.0]], [[[4.0, 0.6], [0.6, 1.0]]])
    lines = draw({"source": density}, ["a", "b"], ["b", "a"]).lines
    assert [line.share for line in lines] == [0.5, 0.9]
    for line in lines:
        offsets = np.array(line.points) - [0, 5]
        squared = np.sum(offsets @ np.linalg.inv([[1, 0.6], [0.6, 4]]) * offsets, axis=1)
        assert 1 - np.exp(-squared / 2) == pytest.approx(line.share, abs=0.02)


def test_a_narrow_peak_is_drawn_at_its_height():
    density = density_of([0.9, 0.1], [[0.0], [0.777]], [[[1.0]], [[1e-10]]])
    (line,) = draw({"source": density}, ["a"], ["a"]).lines
    assert np.max(line.points) == pytest.approx(0.1 / (1e-5 * np.sqrt(2 * np.pi)), rel=0.01)


def test_a_point_mass_is_told_beside_the_curve_and_does_not_dwarf_it():
    rng = np.random.default_rng(0)
    center = denshare.fit_source(rng.gamma(3, size=9000) * (rng.random(9000) > 0.3), bounds=[[0, None]])
    (line,) = draw({"source": center.density}, ["a"], ["a"]).lines
    assert line.masses == [(0, pytest.approx(0.3, abs=0.02))]
    assert np.max(np.array(line.points)[:, 1]) == pytest.approx(0.7 * stats.gamma(3).pdf(2), rel=0.1)
