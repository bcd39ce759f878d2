"""The drift monitor's use cases: take new rows, and say whether the population has moved."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from denshare.companions.drift import DriftTest, Evidence
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.answers import DriftAnswer
from denshare.formats.report import Report
from denshare.formats.requests import ObserveRequest
from denshare.intake import as_points, is_plain, observed_like, told_of
from denshare.limits import MAX_TARGET_ROWS
from denshare.store import monitors
from denshare.store.database import Database
from denshare.store.documents import Entry
from denshare.target.drift import Baseline, status_of
from denshare.target.models import AnyModel

_CACHED_TESTS = 16
_STORED_FLOAT = "<f8"


def start_monitor(connection: sa.Connection, model: Entry, baseline: Baseline) -> None:
    """The draws are stored, since another release of numpy might draw others, and the evidence refers to these."""
    monitors.add(connection, model, baseline.draws.astype(_STORED_FLOAT).tobytes(), baseline.tolerance)


class DriftService:
    def __init__(self, database: Database, find: Callable[[str, int | None], tuple[Entry, AnyModel]]) -> None:
        self._database, self._find = database, find
        self._test = lru_cache(_CACHED_TESTS)(self._load)

    def status(self, name: str, version: int | None) -> DriftAnswer:
        entry, model = self._watched(name, version)
        with self._database.reading() as connection:
            return _answer(entry, model.report, _evidence(connection, entry))

    def observe(self, request: ObserveRequest) -> DriftAnswer:
        """Counts all of the rows or none, after those of every call that has already finished."""
        entry, model = self._watched(request.name, request.version)
        names, units = model.columns, model.report.units
        if is_plain(request):
            return _answer(
                entry, model.report, self._observe(entry, as_points(request.x, names, request.columns, units))
            )
        found = observed_like(request, model.report.described)
        evidence = self._observe(entry, as_points(found.exact, names, found.names))
        return told_of(_answer(entry, model.report, evidence), found)

    def _watched(self, name: str, version: int | None) -> tuple[Entry, AnyModel]:
        entry, model = self._find(name, version)
        if model.report.groups:
            raise InvalidInput("no_drift_for_panels")
        return entry, model

    def _observe(self, model: Entry, rows: Floats) -> Evidence:
        if len(rows) > MAX_TARGET_ROWS:
            raise InvalidInput("too_many_rows", field="x", limit=MAX_TARGET_ROWS)
        test = self._test(model.name, model.version, len(model.columns))
        batch = test.prepared(rows)  # the long part, during which other writers must not wait
        with self._database.writing() as connection:
            evidence = test.after(_evidence(connection, model) or test.start(), batch)
            monitors.set_evidence(connection, model.name, model.version, evidence.to_fields())
        return evidence

    def _load(self, name: str, version: int, width: int) -> DriftTest:
        with self._database.reading() as connection:
            draws, tolerance = monitors.baseline(connection, name, version)
        return Baseline(np.frombuffer(draws, _STORED_FLOAT).reshape(-1, width), tolerance).test()


def _evidence(connection: sa.Connection, model: Entry) -> Evidence | None:
    fields = monitors.evidence(connection, model.name, model.version)
    return Evidence.from_fields(fields) if fields else None


def _answer(model: Entry, report: Report, evidence: Evidence | None) -> DriftAnswer:
    status = dict(status_of(model.columns, evidence))
    heading = report.model_dump(include={"columns", "units", "notices"})
    return DriftAnswer(name=model.name, version=model.version, **heading, **status)
