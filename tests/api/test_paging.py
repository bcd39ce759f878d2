"""Verifications come a page at a time."""

import numpy as np

import denshare
from denshare.store import verifications
from denshare.store.database import Database, url_of


def test_rounds_are_paged_by_count_and_by_size(service, shared_center, name):
    def page(**query):
        answer = service.http.get("/target/verifications", params={"name": name, **query}).json()
        return [done["results"][0]["rows"] for done in answer["verifications"]], answer["next"]

    random = np.random.default_rng(0)
    with denshare.Client(service.url) as client:
        client.adapt(random.normal(size=40), center=shared_center, name=name)
        done = [client.verify(random.normal(size=rows), name=name) for rows in (20, 21, 22)]
        assert [page(), page(limit=2), page(after=2)] == [([20, 21, 22], None), ([20, 21], 2), ([22], None)]

        large = done[0].model_copy(update={"headline": "x" * 3 * 2**20})
        with Database(url_of(service.log.with_suffix(".db"))) as database, database.writing() as connection:
            for _ in range(2):
                verifications.add(connection, large)
        assert [page(), page(after=4)] == [([20, 21, 22, 20], 4), ([20], None)]
        assert [own.results[0].rows for own in client.verifications(name)] == [20, 21, 22, 20, 20]
