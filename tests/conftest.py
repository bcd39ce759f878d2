"""Real services and databases."""

import uuid

import numpy as np
import pytest

from denshare.demo.processes import running
from denshare.store.database import url_of
from tests.postgres import throw_away_server


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One process in role `both`. Tests share it, so each works under a name and dataset of its own."""
    with running("both", tmp_path_factory.mktemp("service")) as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    with throw_away_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return url_of(tmp_path / "store.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture(scope="session")
def source_rows():
    return np.random.default_rng(0).normal(size=5000).tolist()


@pytest.fixture(scope="session")
def shared_center(service, source_rows):
    """The document of a private center of the standard normal, which `service` holds under the name `shared`."""
    fit = {"name": "shared", "dataset": "shared", "x": source_rows, "columns": ["level"]}
    service.http.post("/source/fit", json=fit).raise_for_status()
    return service.http.get("/source/center", params={"name": "shared"}).json()


@pytest.fixture(scope="session")
def refusal():
    """Checks that a response is a problem document with the given status, and returns its detail."""

    def detail(response, status):
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        problem = response.json()
        assert problem.keys() == {"type", "title", "status", "detail"}
        assert problem["status"] == status
        return problem["detail"]

    return detail
