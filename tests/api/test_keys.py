"""Keys, scopes and the audit log, on a service that has keys."""

import subprocess
import sys
import time
from types import SimpleNamespace
from typing import get_args

import pytest

from denshare.api.context import opened
from denshare.api.settings import Settings
from denshare.demo.processes import running
from denshare.errors import InvalidInput
from denshare.service.access import AccessService, Scope
from denshare.store.database import Database, url_of

SCOPE_OF = {
    "POST /source/fit": "fit",
    "GET /source/center": "export",
    "GET /source/centers": "export",
    "DELETE /source/centers/{name}": "admin",
    "GET /source/budget": "fit",
    "PUT /source/budget": "admin",
    "POST /target/adapt": "adapt",
    "POST /target/observe": "adapt",
    "POST /target/verify": "adapt",
    **dict.fromkeys(("POST /target/void", "GET /target/insert"), "adapt"),
    "POST /target/approve": "approve",
    **dict.fromkeys(("GET /target/verifications", "GET /target/approvals", "GET /report"), "query"),
    "GET /target/drift": "query",
    "GET /target/models": "query",
    "GET /target/models/{name}": "query",
    "DELETE /target/models/{name}": "admin",
    **{f"{method} /{question}": "query" for method in ("GET", "POST") for question in ("density", "cdf", "score")},
    **{f"GET /{question}": "query" for question in ("quantile", "interval", "intervals", "sample")},
    **dict.fromkeys(("GET /inside", "POST /inside"), "query"),
    **dict.fromkeys(("GET /source/cost", "GET /source/budgets", "POST /source/plan"), "fit"),
    **{f"GET /source/{view}": "export" for view in ("versions", "overview", "table", "curves", "centiles")},
    **dict.fromkeys(("GET /target/sources", "POST /target/preview"), "adapt"),
    **{f"GET /target/{view}": "query" for view in ("versions", "overview", "table", "sheet", "centiles")},
    **dict.fromkeys(("POST /target/curves", "POST /target/flags"), "query"),
    "GET /target/file": "admin",
    "GET /metrics": "admin",
    "GET /audit": "audit",
    **{f"GET /source/{view}": "release" for view in ("drafts", "draft", "draft/facts", "disclosure")},
    "POST /source/release": "release",
}
FILE_ROUTES = {"POST /tables/columns", "POST /tables/rows", "POST /tables/matched"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyed")
    with Database(url_of(folder / "both.db")) as database, running("both", folder) as service:
        access = AccessService(database)

        def key(*scopes, **options):
            return {"Authorization": f"Bearer {access.create_key(scopes, **options)[0]}"}

        yield SimpleNamespace(http=service.http, key=key, admin=key("admin", label="Operator"), folder=folder)


def keys_command(url, *arguments):
    command = [sys.executable, "-m", "denshare.cli", "keys", *arguments, f"--database={url}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_every_route_but_health_is_in_the_table(keyed):
    paths = keyed.http.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert routes - {"GET /healthz", "GET /readyz"} == SCOPE_OF.keys() | FILE_ROUTES


@pytest.mark.parametrize("route", sorted(FILE_ROUTES))
def test_any_key_that_sends_rows_may_have_a_file_read(keyed, route):
    def status(headers):
        query = {"known": "level"} if route.endswith("matched") else {}
        return keyed.http.request(*route.split(), content="level\n1\n", params=query, headers=headers).status_code

    assert status({}) == 401
    statuses = {scope: status(keyed.key(scope)) for scope in get_args(Scope)}
    assert statuses == dict.fromkeys(get_args(Scope), 403) | dict.fromkeys(("fit", "adapt", "query", "admin"), 200)


@pytest.mark.parametrize("route", SCOPE_OF)
def test_a_route_admits_its_scope_and_admin_and_no_other(keyed, refusal, route):
    method, path = route.format(name="nothing").split()
    for headers in ({}, {"Authorization": "Bearer dsk_guess"}, {"Authorization": keyed.admin["Authorization"][7:]}):
        response = keyed.http.request(method, path, headers=headers)
        refusal(response, 401)
        assert response.headers["www-authenticate"] == "Bearer"
    for scope in get_args(Scope):
        response = keyed.http.request(method, path, headers=keyed.key(scope))
        if scope in (SCOPE_OF[route], "admin"):
            assert response.status_code in (200, 404, 415, 422)
        else:
            assert SCOPE_OF[route] in refusal(response, 403)


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/docs", "/static-offline-docs/swagger-ui.css"])
def test_health_and_pages_need_no_key_even_behind_a_proxy(keyed, path):
    assert keyed.http.get(path, headers={"Host": "denshare.example", "Via": "1.1 proxy"}).status_code == 200


def test_a_fit_key_cannot_open_a_new_budget_or_publish_a_curve(keyed, name, source_rows, refusal):
    def fit(**fields):
        return keyed.http.post("/source/fit", json={"name": name, "dataset": name, **fields}, headers=keyed.key("fit"))

    assert "admin" in refusal(fit(x=source_rows), 403)
    keyed.http.put("/source/budget", json={"dataset": name, "limit_epsilon": 2}, headers=keyed.admin)
    assert "admin" in refusal(fit(x=[-1, 0, 1], y=[0.24, 0.4, 0.24], publish_curve=True), 403)
    assert fit(x=source_rows).json()["version"] == 1


def test_a_partner_reads_only_its_centers_and_the_audit_log_shows_it_all(keyed, name, source_rows, refusal):
    http, partner = keyed.http, keyed.key("export", centers=[name], label="Clinic")
    for center in (name, "another"):
        http.post("/source/fit", json={"name": center, "dataset": name, "x": source_rows}, headers=keyed.admin)
    assert [each["name"] for each in http.get("/source/centers", headers=partner).json()["centers"]] == [name]
    assert http.get("/source/center", params={"name": name}, headers=partner).json()["name"] == name
    others = {
        refusal(http.get(f"/source/center?name={other}", headers=partner), 403) for other in ("another", "absent")
    }
    assert len(others) == 1

    http.put("/source/budget", json={"dataset": name, "limit_epsilon": 9}, headers=keyed.admin)
    assert http.delete(f"/source/centers/{name}", headers=keyed.admin).json() == {"name": name, "versions": [1]}
    refusal(http.get("/source/center", params={"name": name}, headers=partner), 404)
    assert len(http.get("/source/budget", params={"dataset": name}, headers=keyed.admin).json()["releases"]) == 2

    events = http.get("/audit?limit=5", headers=keyed.admin).json()["events"]
    release = events.pop(3)
    assert (release["action"], release["details"]["name"], release["details"]["columns"]) == (
        "release",
        "another",
        ["x1"],
    )
    assert [(event["actor_label"], event["action"], event["details"]) for event in events] == [
        ("Operator", "delete_center", {"name": name, "versions": [1]}),
        ("Operator", "set_limit", {"dataset": name, "limit_epsilon": 9}),
        ("Clinic", "export", {"name": name, "version": 1}),
        ("Operator", "fit", {"name": "another", "dataset": name, "epsilon": 1}),
    ]
    earlier = http.get(f"/audit?limit=1&before={events[-1]['id']}", headers=keyed.admin).json()["events"]
    assert earlier[0]["details"]["name"] == name


def test_an_idempotency_key_belongs_to_its_caller_and_its_options(keyed, name, source_rows, refusal):
    def fit(key, **fields):
        body = {"name": name, "dataset": name, "x": source_rows, **fields}
        return keyed.http.post("/source/fit", json=body, headers={**key, "Idempotency-Key": name})

    first = fit(keyed.admin)
    assert fit(keyed.admin).content == first.content
    assert "other options" in refusal(fit(keyed.admin, epsilon=0.5), 422)
    assert fit(keyed.key("fit")).json()["version"] == 2


def test_no_secret_is_stored_or_logged(keyed):
    keyed.http.get("/audit", headers=keyed.admin).raise_for_status()
    _, key_id, secret = keyed.admin["Authorization"].split("_")
    everything = b"".join(path.read_bytes() for path in keyed.folder.iterdir())
    assert key_id.encode() in everything
    assert secret.encode() not in everything


def test_the_first_key_closes_a_running_service_and_revoking_it_does_not_reopen_it(tmp_path, url):
    with running("source", tmp_path, f"--database={url}") as service:
        assert service.http.get("/source/centers").status_code == 200
        (secret,) = keys_command(url, "create", "--scope", "export", "--label", "Clinic").splitlines()
        key = {"Authorization": f"Bearer {secret}"}
        assert [service.http.get("/source/centers", headers=each).status_code for each in ({}, key)] == [401, 200]

        key_id, scopes, *_, label = keys_command(url, "list").splitlines()[1].split()
        assert (scopes, label) == ("export", "Clinic")
        keys_command(url, "revoke", key_id)
        time.sleep(1)  # the time that the manual promises
        assert [service.http.get("/source/centers", headers=each).status_code for each in ({}, key)] == [401, 401]
    with opened(Settings(url)) as restarted:
        assert restarted.access.needs_key()


@pytest.mark.parametrize(("host", "needs_key"), [("127.0.0.1", False), ("::1", False), ("0.0.0.0", True), ("::", True)])
def test_beyond_loopback_a_key_is_needed_before_any_exists(tmp_path, host, needs_key):
    with opened(Settings(url_of(tmp_path / "store.db"), host=host)) as context:
        assert context.access.needs_key() == needs_key


@pytest.mark.parametrize(
    ("scopes", "centers"), [([], []), (["root"], []), (["export", "adapt"], ["a"]), (["export"], [""])]
)
def test_a_key_that_would_not_mean_what_it_says_is_refused(keyed, scopes, centers):
    with pytest.raises(InvalidInput):
        keyed.key(*scopes, centers=centers)


def test_a_key_that_may_only_ask_is_not_shown_the_curve_of_the_rows_alone(keyed, name, shared_center):
    body = {"name": name, "center": shared_center, "x": [0.1, 0.4, -0.3, 0.8]}
    keyed.http.post("/target/adapt", json=body, headers=keyed.admin).raise_for_status()
    for scopes, series in ((["query"], ["adapted"]), (["query", "adapt"], ["source", "alone", "adapted"])):
        drawn = keyed.http.post("/target/curves", json={"name": name, "column": ["level"]}, headers=keyed.key(*scopes))
        assert [line["series"] for line in drawn.json()["lines"]] == series
