"""What is kept of a fit so that its retry pays once."""

import numpy as np

from denshare.service.local import Local
from denshare.store.database import Database, url_of


def test_the_values_that_pick_rows_do_not_reach_the_database(tmp_path):
    rows = [["patient-4711", level] for level in np.random.default_rng(0).normal(size=2000).tolist()]
    options = {"columns": ["who", "level"], "where": {"who": "patient-4711"}, "idempotency_key": "once"}
    with Database(url := url_of(tmp_path / "store.db")) as database:
        first, retry = (Local(database, url).fit(rows, **options) for _ in range(2))
    assert (retry.id, retry.budget) == (first.id, first.budget)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert (b'"where"' in stored, b"patient-4711" in stored) == (True, False)
