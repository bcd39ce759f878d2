import json
from urllib.parse import quote

import numpy as np
import pytest
from scipy.stats import norm

import denshare

ROWS = np.random.default_rng(1).normal(0.2, 1, 30).tolist()


@pytest.fixture
def adapt(service, name, shared_center):
    def post(**fields):
        body = json.dumps({"name": name, "center": shared_center, "x": ROWS, **fields})
        return service.http.post("/target/adapt", content=body, headers={"Content-Type": "application/json"})

    return post


@pytest.fixture(scope="module")
def bounded(service, shared_center):
    """The name of a model that is zero below -5."""
    fields = {"name": "bounded", "center": shared_center, "x": ROWS, "bounds": [[-5, None]]}
    return service.http.post("/target/adapt", json=fields).raise_for_status().json()["name"]


def test_an_adaptation_reports_and_is_described_the_same_later(service, name, adapt, shared_center):
    response = adapt()
    answer = response.json()
    assert response.status_code == 201
    assert answer.items() >= {"name": name, "version": 1, "columns": ["level"], "input": "rows"}.items()
    assert answer.keys() >= {"method", "mu", "source_share", "alignment", "verdict", "warnings"}
    assert (answer["center_id"], answer["provenance"]["origin"]) == (shared_center["id"], "inline")
    assert service.http.get(f"/target/models/{name}").json() == answer


def test_the_served_density_is_the_one_that_the_library_computes(service, name, adapt, shared_center):
    adapt()
    x = [-1.5, 0.0, 2.25]
    asked = service.http.get("/density", params={"name": name, "x": x}).json()
    assert asked == service.http.post("/density", json={"name": name, "x": x}).json()
    assert (asked["name"], asked["version"], asked["x"]) == (name, 1, x)
    assert asked["density"] == pytest.approx(denshare.adapt(shared_center, ROWS).pdf(x), rel=1e-4)
    assert asked["log_density"] == pytest.approx(np.log(asked["density"]))


@pytest.mark.parametrize(("options", "method"), [({}, "auto"), ({"mu": 1, "bandwidth": 0.8, "lambda": 1}, "paper")])
def test_pairs_are_adapted_by_either_method(adapt, options, method):
    x = [-2.5, -1.5, 1.2, 1.8, 2.6]
    answer = adapt(x=x, y=norm.pdf(x, 0.1, 1.1).tolist(), **options).json()
    assert (answer["input"], answer["method"]) == ("pairs", method)


def test_role_both_reads_its_own_center(adapt, shared_center):
    answer = adapt(center=None, source_name="shared").json()
    assert (answer["center_id"], answer["provenance"]["origin"]) == (shared_center["id"], "own")


def test_a_new_version_is_served_at_once_and_the_old_one_stays(service, name, adapt):
    def at_zero(**version):
        return service.http.get("/density", params={"name": name, "x": 0, **version}).json()

    adapt()
    first = at_zero()
    adapt(x=[value + 6 for value in ROWS])
    assert at_zero()["version"] == 2
    assert at_zero()["density"][0] < first["density"][0] / 2
    assert at_zero(version=1) == first


def test_a_true_zero_has_no_log_and_a_far_point_has_one(service, bounded):
    answer = service.http.get("/density", params={"name": bounded, "x": [-6, 300]}).json()
    assert (answer["density"][0], answer["log_density"][0]) == (0, None)
    assert answer["log_density"][1] < -10


def test_commas_separate_coordinates_and_a_name_keeps_its_columns(service, fit_into, name, adapt, refusal):
    rows = np.random.default_rng(2).normal(size=(5000, 2)).tolist()
    fit_into(service, rows, name)
    adapt(center=None, source_name=name, x=rows[:30]).raise_for_status()
    answer = service.http.get(f"/density?name={name}&x=0,0.5&x=9,9").json()
    assert answer["x"] == [[0, 0.5], [9, 9]]
    assert answer["density"][0] > 0.03 > answer["density"][1]
    assert service.http.post("/density", json={"name": name, "x": [0, 0.5]}).json()["x"] == [[0, 0.5]]
    assert "has 1 column(s)" in refusal(service.http.get(f"/density?name={name}&x=0&x=0.5"), 422)
    assert "x1, x2" in refusal(adapt(), 409)


def test_a_name_is_only_text(service, adapt):
    name = "lab/é ?&#%'; DROP TABLE documents;--"
    adapt(name=name).raise_for_status()
    assert service.http.get(f"/target/models/{quote(name, safe='')}").json()["name"] == name


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"x": []}, 422, "x: it is empty"),
        ({"x": [[0, 1], [2, 3]]}, 422, "x: it has 2 column(s)"),
        ({"x": [0, float("inf")]}, 422, "row 2, column 1"),
        ({"x": [0, 1], "y": [0.4, -0.1]}, 422, "y: row 2: a density cannot be negative"),
        ({"x": [0, 1], "y": [0.4, False]}, 422, "y: row 2, column 1 is not a number"),
        ({"x": [1, -1], "bounds": [[0, None]]}, 422, "row 2, column 'level': outside the bounds"),
        ({"mu": -1}, 422, "mu"),
        ({"url": "http://localhost"}, 422, "url: unknown field"),
        ({"source_name": "shared"}, 422, "not both"),
        ({"center": {}}, 422, "center.id: this field is required"),
        ({"center": None, "source": "nobody"}, 422, "--source NAME=URL"),
        ({"center": None, "source_name": "missing"}, 404, "no center has that name"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(service, name, adapt, refusal, fields, status, cause):
    assert cause in refusal(adapt(**fields), status)
    assert "no model" in refusal(service.http.get(f"/target/models/{name}"), 404)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kernel": {"covariances": [[[-1]]]}}, "positive definite"),
        ({"format": 2}, "center.format"),
        ({"weights": [True]}, "center.weights, entry 1"),
        ({"points": [[float("inf")]]}, "center.points, entry 1.1"),
    ],
)
def test_a_malformed_center_is_refused(adapt, shared_center, refusal, changes, cause):
    sound = {**shared_center, "points": [[0]], "weights": [1], "kernel": {"covariances": [[[1]]]}}
    assert cause in refusal(adapt(center={**sound, **changes}), 422)


def test_a_model_is_never_accepted_as_a_center(service, adapt, shared_center, bounded, refusal):
    saved = json.loads(denshare.adapt(shared_center, ROWS).to_json())
    for model in (saved, service.http.get(f"/target/models/{bounded}").json()):
        assert "never accepted as a center" in refusal(adapt(center=model), 422)


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("name=missing&x=0", 404, "no model has that name"),
        ("name=bounded&version=2&x=0", 404, "the newest is 1"),
        ("name=bounded", 422, "x: this field is required"),
        ("name=bounded&x=0&x=zero", 422, "x: write it as"),
        ("name=bounded&x=nan", 422, "NaN"),
        ("name=bounded&x=0,1", 422, "x: it has 2 column(s)"),
        ("name=bounded&x=0&y=1", 422, "y: unknown field"),
    ],
)
def test_a_bad_question(service, bounded, refusal, query, status, cause):
    assert cause in refusal(service.http.get(f"/density?{query}"), status)


@pytest.mark.parametrize(("fields", "status"), [({"name": "missing"}, 404), ({"x": []}, 422), ({"x": ["1"]}, 422)])
def test_a_bad_batch(service, bounded, refusal, fields, status):
    refusal(service.http.post("/density", json={"name": bounded, "x": [0], **fields}), status)
