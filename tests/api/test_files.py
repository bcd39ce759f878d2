"""Files as the bodies of fits, adaptations and questions."""

import io

import numpy as np
import pandas as pd
import pytest

from denshare.api.questions import MEDIA_TYPES
from denshare.demo.processes import running
from denshare.limits import MAX_TARGET_ROWS

RANDOM = np.random.default_rng(0)
SOURCE = pd.DataFrame(
    {"id": range(3000), "ward": "A", "age": RANDOM.uniform(20, 80, 3000), "glucose": RANDOM.normal(90, 12, 3000)}
).round(1)
TARGET = SOURCE[["glucose", "ward", "id", "age"]][:20].rename(columns=str.upper)
WRITERS = {
    "csv": lambda frame, stream: frame.to_csv(stream, index=False, sep=";", decimal=","),
    "tsv": lambda frame, stream: frame.to_csv(stream, index=False, sep="\t", encoding="utf-16"),
    "parquet": lambda frame, stream: frame.to_parquet(stream),
    "xlsx": lambda frame, stream: frame.to_excel(stream, index=False),
}
READERS = {
    "csv": lambda stream: pd.read_csv(stream, sep=";", decimal=","),
    "tsv": lambda stream: pd.read_csv(stream, sep="\t", encoding="utf-16"),
    "parquet": pd.read_parquet,
    "xlsx": lambda stream: pd.read_excel(stream, engine="openpyxl"),
}


def saved(frame, kind="csv"):
    stream = io.BytesIO()
    WRITERS[kind](frame, stream)
    return stream.getvalue()


@pytest.fixture(scope="module")
def send(service):
    def post(path, content, headers=None, **query):
        return service.http.post(path, content=content, params=query, headers=headers)

    return post


@pytest.fixture(scope="module")
def model(service, send, fit_into):
    """The name of a center of age and glucose, and of a model adapted from it."""
    fit_into(service, SOURCE[["age", "glucose"]], "files")
    send("/target/adapt", saved(TARGET), name="files", source_name="files").raise_for_status()
    return "files"


def test_a_fit_takes_its_options_from_the_query_and_keeps_no_count_of_skipped_rows(service, send, name):
    gappy = SOURCE.assign(age=SOURCE.age.mask(SOURCE.id < 7))
    options = {"bounds": ["0:", "18:90"], "resolution": ["", "0.1"], "units": ["mg/dL", "years"], "issuer": "Lab"}
    columns = ["level=Glucose", "age"]
    answer = send(
        "/source/fit", saved(gappy), name=name, dataset=name, columns=columns, person="ID", epsilon=2, **options
    )
    assert answer.status_code == 201, answer.text
    assert answer.json()["skipped_rows"] == 7
    exported = service.http.get("/source/center", params={"name": name})
    center = exported.json()
    assert center["columns"] == ["level", "age"]
    assert (center["bounds"], center["resolution"]) == ([[0, None], [18, 90]], [None, 0.1])
    assert (center["privacy"]["unit"], center["privacy"]["epsilon"]) == ("person", 2)
    assert (center["metadata"]["units"], center["metadata"]["issuer"]) == (["mg/dL", "years"], "Lab")
    assert "skipped" not in exported.text + service.http.get("/audit").text + service.log.read_text()


def test_a_retried_file_pays_once(send, name, refusal):
    def fit(column):
        return send("/source/fit", saved(SOURCE), {"Idempotency-Key": name}, name=name, dataset=name, columns=column)

    first = fit("age").json()
    assert first["budget"]["spent_epsilon"] == 1
    assert fit("age").json() == first
    assert "other options" in refusal(fit("glucose"), 422)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "choose the ones to share, such as age, glucose"),
        ({"columns": "ward"}, "6 and more, column 'ward' is not a number"),
        ({"columns": "age", "epsilom": 1}, "epsilom: unknown field"),
        ({"columns": "age", "epsilon": [1, 2]}, "epsilon: it is given more than once"),
        ({"columns": "age", "epsilon": "nan"}, "epsilon"),
        ({"columns": "age", "bounds": "0,9"}, "LOW:HIGH"),
        ({"columns": "age", "bounds": ["0:", "0:"]}, "one per column"),
        ({"columns": "age", "y": "glucose"}, "publish_curve"),
        ({"columns": "id", "person": "id"}, "asked for twice"),
        ({"columns": "age", "metadata": "Lab"}, "does not fit in a query"),
    ],
)
def test_a_refused_file_costs_nothing(service, send, name, refusal, query, cause):
    assert cause in refusal(send("/source/fit", saved(SOURCE), dataset=name, **query), 422)
    refusal(service.http.get("/source/budget", params={"dataset": name}), 404)


@pytest.mark.parametrize("media_type", ["text/plain", "application/x-www-form-urlencoded", "application/octet-stream"])
def test_any_media_type_carries_a_file_but_not_from_another_site(send, refusal, media_type):
    headers = {"Content-Type": media_type}
    assert send("/tables/columns", saved(TARGET), headers).json()["rows"] == 20
    refusal(send("/source/fit", saved(SOURCE), headers | {"Origin": "null"}, columns="age"), 403)


def test_a_form_and_unlabelled_json_are_told_how_to_send(service, send, refusal):
    assert "--data-binary" in refusal(service.http.post("/source/fit", files={"file": saved(TARGET)}), 415)
    assert "application/json" in refusal(send("/source/fit", b'{"x": [1,\n2]}'), 415)


def test_a_file_adapts_as_its_rows_do_in_json(service, send, model, name):
    from_file = send("/target/adapt", saved(TARGET, "xlsx"), name=name, source_name=model, mu=2).json()
    fields = {"name": name, "source_name": model, "mu": 2, "x": TARGET[["AGE", "GLUCOSE"]].to_numpy().tolist()}
    from_json = service.http.post("/target/adapt", json=fields).json()
    assert (from_file.pop("skipped_rows"), from_file.pop("reading")["rows_used"]) == (0, len(TARGET))
    assert from_file | {"version": 2, "created_at": from_json["created_at"]} == from_json


def test_pairs_and_the_papers_options_come_from_a_file(send, model, name):
    pairs = b"glucose,f\n70,0.008\n90,0.033\n110,0.008\n"
    answer = send("/target/adapt", pairs, name=name, source_name=model, y="f", **{"lambda": 2}).json()
    assert (answer["input"], answer["method"], answer["columns"]) == ("pairs", "paper", ["glucose"])


def test_errors_and_warnings_number_rows_as_the_file_does(send, model, name, refusal):
    content = b"Export\n\nid,glucose\nA,NA\n" + b"".join(b"B,%d\n" % level for level in (9000, *range(80, 100)))
    query = {"name": name, "source_name": model}
    assert "row 5, column 'glucose': outside" in refusal(send("/target/adapt", content, bounds="0:500", **query), 422)
    assert any(
        text.startswith("row 5, column 'glucose': set aside")
        for text in send("/target/adapt", content, **query).json()["warnings"]
    )


@pytest.mark.parametrize("kind", WRITERS)
def test_a_scored_file_comes_back_whole_with_the_scores_of_json(service, send, model, kind):
    gappy = TARGET.assign(AGE=TARGET.AGE.mask(TARGET.ID == 3))
    response = send("/score", saved(gappy, kind), name=model)
    assert (response.headers["content-type"], response.headers["denshare-skipped-rows"]) == (MEDIA_TYPES[kind], "1")
    scored = READERS[kind](io.BytesIO(response.content))
    added = ["p_value", "top_column", "age_flag", "glucose_flag", "not_judged", "limits_status"]
    pd.testing.assert_frame_equal(scored.drop(columns=added), gappy)
    x = gappy[["AGE", "GLUCOSE"]].dropna().to_numpy().tolist()
    expected = service.http.post("/score", json={"name": model, "x": x}).json()
    np.testing.assert_allclose(scored.p_value, np.insert(expected["p_value"], 3, np.nan), rtol=1e-12)
    assert scored.top_column.dropna().tolist() == expected["top_column"]


@pytest.mark.parametrize("path", ["/density", "/cdf", "/score"])
@pytest.mark.parametrize("about", [{}, {"given": ["age:50"]}])
def test_a_file_with_one_of_the_columns_asks_about_that_one(service, send, model, path, about):
    answer = send(path, b"Glucose\n80\nNA\n95.5\n", {"Accept": "application/json"}, name=model, **about).json()
    expected = service.http.post(path, json={"name": model, "x": [80, 95.5], "column": "glucose", **about}).json()
    assert answer.pop("reading")["columns"][0]["first_values"] == [80, 95.5]
    assert answer == expected | {"skipped_rows": 1, "row_numbers": [2, 4]}


def test_the_accept_header_picks_the_kind_of_file(send, model):
    response = send("/cdf", saved(TARGET), {"Accept": MEDIA_TYPES["parquet"]}, name=model, column="age")
    scored = pd.read_parquet(io.BytesIO(response.content))
    assert scored.sort_values("AGE").cdf.is_monotonic_increasing


def test_a_page_can_see_a_files_columns_and_rows(send, refusal):
    content = b"Export\nid;ward;level (g/L)\n1;A;5,5\n2;B;\n"
    outline = send("/tables/columns", content).json()
    assert [column["numeric"] for column in outline["columns"]] == [False, False, True]
    assert outline["columns"][2] == {"name": "level (g/L)", "bare_name": "level", "unit": "g/L", "numeric": True}
    assert (outline["rows"], outline["header_row"], outline["notices"][0]["code"]) == (2, 2, "rows_above_header")
    for target, shown in ((False, None), (True, [5.5])):
        rows = send("/tables/rows", content, columns="level", target=target).json()
        assert rows.pop("reading")["columns"][0]["first_values"] == shown
        assert rows == {"columns": ["level"], "x": [[5.5]], "row_numbers": [3], "skipped_rows": 1}
    assert "100,000 rows" in refusal(send("/tables/rows", b"level\n" + b"1\n" * (MAX_TARGET_ROWS + 1)), 422)


def example_requests(method, path, operation):
    """What /docs sends when Execute is pressed, for each example body. Nothing, if a value must be typed first."""
    query = {}
    for parameter in operation.get("parameters", []):
        schema = parameter["schema"]
        offered = [example["value"] for example in parameter.get("examples", {}).values()]
        offered += [schema[word] for word in ("example", "default") if word in schema]
        if offered and parameter["in"] == "path":
            path = path.format(**{parameter["name"]: offered[0]})
        elif offered:
            query[parameter["name"]] = offered[0]
        elif parameter.get("required"):
            return []
    request = {"method": method, "url": path, "params": query}
    if "requestBody" not in operation:
        return [request]
    bodies = {kind: body["example"] for kind, body in operation["requestBody"]["content"].items() if "example" in body}
    return [
        request | {"headers": {"Content-Type": kind}, "json" if kind == "application/json" else "content": example}
        for kind, example in bodies.items()
    ]


def test_the_examples_in_the_docs_run_in_page_order_on_a_new_service(tmp_path):
    with running("both", tmp_path) as service:
        paths = service.http.get("/openapi.json").json()["paths"]
        operations = [(method, path, operation) for path in paths for method, operation in paths[path].items()]
        tags = [operation["tags"] for _, _, operation in operations]
        for method, path, operation in sorted(operations, key=lambda entry: tags.index(entry[2]["tags"])):
            requests = example_requests(method, path, operation)
            if (operation["tags"] == ["releases"] and path != "/source/drafts") or path == "/target/insert":
                continue  # these need a draft or an insert
            assert bool(requests) == (method != "delete"), f"{method} {path}"  # no deletion is one click away
            for request in requests:
                response = service.http.request(**request)
                assert response.is_success, f"{method} {path}: {response.text}"
        # So none of them can have superseded a real center or model, or charged a real dataset.
        stored = [service.http.get(f"/{side}/versions").json()["documents"] for side in ("source", "target")]
        budgets = service.http.get("/source/budgets").json()["budgets"]
        assert {each["name"] for own in stored for each in own} == {"api-example"}
        touched = [each["dataset"] for each in budgets if each["releases"] or each["limit_epsilon"] != 4]
        assert touched == ["api-example"]
