import json

import numpy as np
import pytest
from scipy.stats import norm

from denshare import Center

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def fit(service, name):
    return lambda **fields: service.http.post("/source/fit", json={"name": name, "dataset": name, **fields})


@pytest.fixture
def budget(service, name):
    return lambda: service.http.get("/source/budget", params={"dataset": name})


def test_a_fit_says_what_it_read_and_what_it_cost(service, name, fit, source_rows):
    response = fit(x=source_rows, metadata={"units": ["m"]})
    answer, center = response.json(), Center.from_json(service.http.get(f"/source/center?name={name}").content)
    assert response.status_code == 201
    assert answer.items() >= {"name": name, "version": 1, "columns": ["x1"], "method": "auto", "input": "rows"}.items()
    assert (answer["id"], answer["terms"], center.metadata.units) == (center.id, len(center.weights), ["m"])
    assert answer["privacy"].items() >= {"mechanism": "discrete_gaussian", "epsilon": 1, "unit": "row"}.items()
    assert (answer["budget"]["spent_epsilon"], answer["budget"]["releases_left"]) == (1, 11)


def test_a_version_keeps_its_bytes_and_reading_it_is_free(service, name, fit, budget, source_rows):
    fit(x=source_rows)
    first = service.http.get("/source/center", params={"name": name}).content
    fit(x=source_rows)
    assert service.http.get("/source/center", params={"name": name, "version": 1}).content == first
    assert service.http.get("/source/center", params={"name": name}).json()["version"] == 2
    assert [release["version"] for release in budget().json()["releases"]] == [1, 2]


@pytest.mark.parametrize(("options", "method"), [({}, "auto"), ({"bandwidth": 0.71, "lambda": 1}, "paper")])
def test_a_published_curve_is_marked_unprotected(fit, budget, options, method):
    x = np.linspace(-4, 4, 100)
    answer = fit(x=x.tolist(), y=norm.pdf(x).tolist(), publish_curve=True, **options).json()
    assert (answer["input"], answer["method"], answer["privacy"]["mechanism"]) == ("pairs", method, "none")
    assert budget().json()["spent_epsilon"] == 0
    assert [release["protected"] for release in budget().json()["releases"]] == [False]


def test_a_dataset_of_people_refuses_a_fit_by_row(fit, source_rows, refusal):
    people = [number // 2 if number < 100 else f"p{number // 2}" for number in range(len(source_rows))]
    assert fit(x=source_rows, person=people, max_rows_per_person=2).json()["budget"]["unit"] == "person"
    assert "give `person`" in refusal(fit(x=source_rows), 409)


def test_a_limit_stops_fits_until_it_is_raised(service, name, fit, source_rows, refusal):
    created = service.http.put("/source/budget", params={"dataset": name}, json={"limit_epsilon": 0.5}).json()
    assert created.items() >= {"dataset": name, "limit_epsilon": 0.5, "releases_left": 0, "releases": []}.items()
    assert "limit of 0.5" in refusal(fit(x=source_rows), 409)
    service.http.put("/source/budget", json={"dataset": name, "limit_epsilon": 1})
    assert fit(x=source_rows).status_code == 201


def test_the_default_dataset_exists_from_the_start(service):
    answer = service.http.get("/source/budget").json()
    assert answer.items() >= {"spent_epsilon": 0, "limit_epsilon": 4, "delta": 1e-6, "releases_left": 12}.items()


def test_unusable_rows_stay_paid_for_and_leave_the_name_free(fit, budget, source_rows, refusal):
    rows = [[value, 7.3] for value in source_rows * 4]
    detail = refusal(fit(x=rows, columns=["age", "dose"]), 422)
    assert "dose" in detail
    assert detail.count("stays spent") == 1
    assert [release["version"] for release in budget().json()["releases"]] == [None]
    assert fit(x=source_rows, columns=["age"]).json()["version"] == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "x: this field is required"),
        ({"x": []}, "x: it is empty"),
        ({"x": "1,2"}, "x: give a list"),
        ({"x": [[1, 2], [3]]}, "ragged; row 2"),
        ({"x": [1, [2, 3]]}, "ragged; row 2"),
        ({"x": [1, -float("inf")]}, "row 2, column 1: infinite"),
        ({"x": [1, 10**400]}, "row 2"),
        ({"x": [1, 2, True]}, "row 3, column 1 is not a number"),
        ({"x": [[1, "2"]]}, "row 1, column 2 is not a number"),
        ({"x": [[[1]]]}, "x: give a list of numbers"),
        ({"x": [[0] * 9]}, "the limit is 8"),
        ({"x": [1, 2], "y": [0.1, 0.2]}, "publish_curve"),
        ({"x": [1, 2], "y": [0.1, -0.2], "publish_curve": True}, "y: row 2: a density cannot be negative"),
        ({"x": [1, 2], "y": [0.1, 0.2], "publish_curve": "yes"}, "publish_curve: Input should be a valid boolean"),
        ({"x": [1, 1], "y": [0.1, 0.1], "publish_curve": True}, "only one value"),
        ({"x": [1, 2], "epsilon": "1"}, "epsilon: Input should be a valid number"),
        ({"x": [1, 2], "epsilon": True}, "epsilon: Input should be a valid number"),
        ({"x": [1, 2], "epsilon": float("nan")}, "epsilon: Input should be a finite number"),
        ({"x": [1, 2], "epsilom": 1}, "epsilom: unknown field"),
        ({"x": [1, 2], "bounds": [[3, 1]]}, "bounds, entry 1: the low bound"),
        ({"x": [1, 2], "columns": ["a", "b"]}, "columns: it has 2 entries"),
        ({"x": [1, 2], "person": [1, 1.5]}, "person: row 2 has no usable id"),
        ({"x": [1, 2], "person": [1]}, "person"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_trace(service, name, budget, refusal, fields, cause):
    body = json.dumps({"name": name, "dataset": name, **fields})
    assert cause in refusal(service.http.post("/source/fit", content=body, headers=JSON), 422)
    assert "no dataset" in refusal(budget(), 404)
    assert "no center" in refusal(service.http.get("/source/center", params={"name": name}), 404)


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("name=shared&version=2", 404, "the newest is 1"),
        ("version=0", 422, "version"),
        (f"version={10**30}", 422, "version"),
        ("nmae=shared", 422, "nmae: unknown field"),
        ("name=a&name=shared", 422, "more than once"),
    ],
)
def test_a_bad_question_for_a_center(service, shared_center, refusal, query, status, cause):
    assert cause in refusal(service.http.get(f"/source/center?{query}"), status)


@pytest.mark.parametrize(
    "body", [{}, {"limit_epsilon": -1}, {"limit_epsilon": "9"}, {"limit_epsilon": 9, "dataset": "another"}]
)
def test_a_bad_limit_creates_nothing(service, name, budget, refusal, body):
    refusal(service.http.put("/source/budget", params={"dataset": name}, json=body), 422)
    refusal(budget(), 404)
