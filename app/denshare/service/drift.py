"""The drift monitor's use cases: take new rows, and say whether the population has moved."""

from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from denshare.companions.drift import DriftTest, Evidence
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.answers import DriftAnswer
from denshare.formats.requests import ObserveRequest
from denshare.intake import as_points, is_table, observed, told_of
from denshare.limits import MAX_TARGET_ROWS
from denshare.store import monitors
from denshare.store.database import Database
from denshare.store.documents import MODELS, Entry
from denshare.target.drift import Baseline, status_of

_CACHED_TESTS = 16
_STORED_FLOAT = "<f8"


def start_monitor(connection: sa.Connection, model: Entry, baseline: Baseline) -> None:
    """The draws are stored, since another release of numpy might draw others, and the evidence refers to these."""
    monitors.add(connection, model, baseline.draws.astype(_STORED_FLOAT).tobytes(), baseline.tolerance)


class DriftService:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._test = lru_cache(_CACHED_TESTS)(self._load)

    def status(self, name: str, version: int | None) -> DriftAnswer:
        with self._database.reading() as connection:
            model = MODELS.entry(connection, name, version)
            return _answer(model, _evidence(connection, model))

    def observe(self, request: ObserveRequest) -> DriftAnswer:
        """Counts all of the rows or none, after those of every call that has already finished."""
        with self._database.reading() as connection:
            model = MODELS.entry(connection, request.name, request.version)
        if is_table(request.x):
            found = observed(request, model.columns)
            return told_of(self._observe(model, as_points(found.exact, model.columns, found.names)), found)
        return self._observe(model, as_points(request.x, model.columns, request.columns))

    def _observe(self, model: Entry, rows: Floats) -> DriftAnswer:
        if len(rows) > MAX_TARGET_ROWS:
            raise InvalidInput("too_many_rows", field="x", limit=MAX_TARGET_ROWS)
        test = self._test(model.name, model.version, len(model.columns))
        batch = test.prepared(rows)  # the long part, during which other writers must not wait
        with self._database.writing() as connection:
            evidence = test.after(_evidence(connection, model) or test.start(), batch)
            monitors.set_evidence(connection, model.name, model.version, evidence.to_fields())
        return _answer(model, evidence)

    def _load(self, name: str, version: int, width: int) -> DriftTest:
        with self._database.reading() as connection:
            draws, tolerance = monitors.baseline(connection, name, version)
        return Baseline(np.frombuffer(draws, _STORED_FLOAT).reshape(-1, width), tolerance).test()


def _evidence(connection: sa.Connection, model: Entry) -> Evidence | None:
    fields = monitors.evidence(connection, model.name, model.version)
    return Evidence.from_fields(fields) if fields else None


def _answer(model: Entry, evidence: Evidence | None) -> DriftAnswer:
    status = status_of(model.columns, evidence)
    return DriftAnswer(name=model.name, version=model.version, columns=model.columns, **dict(status))
