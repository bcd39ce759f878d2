"""The drift monitor's use cases: take new rows, and say whether the population has moved."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike

from denshare.companions.drift import DriftTest, Evidence
from denshare.errors import InvalidInput
from denshare.limits import MAX_TARGET_ROWS
from denshare.service.files import target_selection
from denshare.store import monitors
from denshare.store.database import Database
from denshare.store.documents import MODELS, Entry
from denshare.tables import Table
from denshare.target.drift import Baseline, DriftAnswer, DriftStatus, whole_rows

_CACHED_TESTS = 16
_STORED_FLOAT = "<f8"


def start_monitor(connection: sa.Connection, model: Entry, baseline: Baseline) -> None:
    """The draws are stored, since another release of numpy might draw others, and the evidence refers to these."""
    monitors.add(connection, model, baseline.draws.astype(_STORED_FLOAT).tobytes(), baseline.tolerance)


class DriftService:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._test = lru_cache(_CACHED_TESTS)(self._load)

    def observe(self, name: str, version: int | None, x: ArrayLike, columns: Sequence[str] | None) -> DriftAnswer:
        """Counts all of the rows or none, after those of every call that has already finished."""
        return self._observe(self._entry(name, version), x, columns)

    def observe_table(
        self, name: str, version: int | None, table: Table, columns: list[str] | None
    ) -> tuple[DriftAnswer, int]:
        """`observe`, for the table's columns that the model has. Also tells how many rows were skipped."""
        model = self._entry(name, version)
        file = target_selection(table, model.columns, columns, y=None)
        with file.naming_file_rows():
            return self._observe(model, file.x, file.columns), file.skipped

    def status(self, name: str, version: int | None) -> DriftAnswer:
        with self._database.reading() as connection:
            model = MODELS.entry(connection, name, version)
            return _answer(model, _evidence(connection, model))

    def _observe(self, model: Entry, x: ArrayLike, columns: Sequence[str] | None) -> DriftAnswer:
        rows = whole_rows(x, model.columns, columns)
        if len(rows) > MAX_TARGET_ROWS:
            raise InvalidInput(
                f"there are more than {MAX_TARGET_ROWS:,} rows, the limit for one call; send them in parts"
            )
        test = self._test(model.name, model.version, len(model.columns))
        batch = test.prepared(rows)  # the long part, during which other writers must not wait
        with self._database.writing() as connection:
            evidence = test.after(_evidence(connection, model) or test.start(), batch)
            monitors.set_evidence(connection, model.name, model.version, evidence.to_fields())
        return _answer(model, evidence)

    def _entry(self, name: str, version: int | None) -> Entry:
        with self._database.reading() as connection:
            return MODELS.entry(connection, name, version)

    def _load(self, name: str, version: int, width: int) -> DriftTest:
        with self._database.reading() as connection:
            draws, tolerance = monitors.baseline(connection, name, version)
        return Baseline(np.frombuffer(draws, _STORED_FLOAT).reshape(-1, width), tolerance).test()


def _evidence(connection: sa.Connection, model: Entry) -> Evidence | None:
    fields = monitors.evidence(connection, model.name, model.version)
    return Evidence.from_fields(fields) if fields else None


def _answer(model: Entry, evidence: Evidence | None) -> DriftAnswer:
    status = DriftStatus.of(model.columns, evidence)
    return DriftAnswer(name=model.name, version=model.version, columns=model.columns, **dict(status))
