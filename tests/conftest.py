"""Real services and databases."""

import gc
import uuid

import numpy as np
import pytest

from denshare.demo.processes import running
from denshare.notices import sentences
from denshare.privacy.people import _winners
from denshare.service.local import Local
from denshare.store.database import Database, url_of
from tests.postgres import throw_away_server
from tests.privacy.seeded import noise_by_content

gc.set_threshold(200_000)  # as the command does: the collector would spend a sixth of the time on loaded libraries


def capped_alike(people, most):
    """A person's rows are chosen by lot, and other rows would get other noise."""
    return _winners(people, np.random.default_rng(0).random(len(people)), most)


@pytest.fixture(scope="session", autouse=True)
def _seeded_fits():
    """No threshold is held against unseeded noise. A server's cannot be seeded, so its centers are made here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("denshare.privacy.curator.add_discrete_gaussian", noise_by_content)
        patch.setattr("denshare.privacy.rows.capped", capped_alike)
        patch.setattr("denshare.privacy.rows.lots", lambda: np.random.default_rng(0))
        yield


@pytest.fixture(scope="session")
def fit_into():
    """Stores a center in a running service's database, with seeded noise."""

    def fit(service, x, name, **options):
        with Database(url := url_of(service.log.with_suffix(".db"))) as database:
            Local(database, url).fit(x, name=name, dataset=name, **options)
        return service.http.get("/source/center", params={"name": name}).json()

    return fit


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
def shared_center(service, fit_into, source_rows):
    """The document of a private center of the standard normal, which `service` holds under the name `shared`."""
    return fit_into(service, source_rows, "shared", columns=["level"])


@pytest.fixture(scope="session")
def refusal():
    """Checks that a response is a problem document with the given status, and returns its detail."""

    def detail(response, status):
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        problem = response.json()
        assert problem.keys() == {"type", "title", "status", "detail", "notices"}
        assert problem["status"] == status
        assert {notice["code"] for notice in problem["notices"]} <= sentences().keys()
        return problem["detail"]

    return detail
