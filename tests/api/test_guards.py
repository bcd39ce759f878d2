"""What holds for every route."""

import http.client
import json
import re

import pytest


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_health(service, path):
    assert service.http.get(path).json() == {"status": "ok"}


def test_an_unknown_route_or_method_is_a_problem(service, refusal):
    assert "no such route" in refusal(service.http.get("/nowhere"), 404)
    wrong_method = service.http.get("/source/fit")
    assert "method" in refusal(wrong_method, 405)
    assert wrong_method.headers["allow"] == "POST"


@pytest.mark.parametrize("path", ["/source/fit", "/target/adapt", "/density"])
def test_a_body_must_be_one_json_object_and_come_with_no_query(service, refusal, path):
    assert "Content-Type: application/json" in refusal(service.http.post(path, data={"x": "1"}), 415)
    assert "no query parameters" in refusal(service.http.post(f"{path}?epsilon=0.1", json={"x": [1]}), 422)
    for body in (b"", b'{"x": [1,', b"\xff\xfe", b"[" * 100_000, b"[1, 2]", b'{"x": [1], "name": "\\ud800"}'):
        response = service.http.post(path, content=body, headers={"Content-Type": "application/json"})
        assert re.search("Invalid JSON|should be an object", refusal(response, 422))


def test_a_huge_body_is_refused_before_it_is_sent(service):
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"))
    connection.request("POST", "/source/fit", headers={"Content-Type": "application/json", "Content-Length": 2**30})
    with connection.getresponse() as response:
        assert (response.status, json.load(response)["detail"]) == (413, "the body is over 256 MiB; send fewer rows")
    connection.close()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "page.example"},
        {"Host": "127.0.0.1.page.example:8000"},
        {"Host": "localhost:80@page.example"},
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
)
def test_a_web_page_or_a_proxy_cannot_spend_the_budget(service, name, source_rows, refusal, headers):
    refusal(service.http.post("/source/fit", json={"dataset": name, "x": source_rows}, headers=headers), 403)
    refusal(service.http.get("/source/budget", params={"dataset": name}), 404)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_the_services_own_pages_are_answered(service, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert service.http.get("/source/budget", headers=headers).status_code == 200


def test_the_docs_load_nothing_from_outside_and_every_reference_resolves(service):
    assert "://" not in service.http.get("/docs").text
    response = service.http.get("/openapi.json")
    referenced = set(re.findall(r'"\$ref":"#/components/schemas/([^"]+)"', response.text))
    assert "Metadata" in referenced
    assert referenced <= response.json()["components"]["schemas"].keys()
