"""The target's use cases: adapt a center, store the model, and find it again."""

from dataclasses import dataclass
from functools import lru_cache

from numpy.typing import ArrayLike

from denshare.formats.options import TargetOptions
from denshare.formats.records import Provenance
from denshare.service.access import Caller
from denshare.service.drift import DriftService, start_monitor
from denshare.service.files import adapt_to_file, target_selection
from denshare.service.origins import CenterChoice, Origins
from denshare.store import audit
from denshare.store.database import Database
from denshare.store.documents import MODELS, Entry
from denshare.tables import Table
from denshare.target.adaptation import adapt_with
from denshare.target.drift import Baseline
from denshare.target.model import Model

_CACHED_MODELS = 128


@dataclass(frozen=True)
class StoredModel:
    entry: Entry
    model: Model


class TargetService:
    def __init__(self, database: Database, origins: Origins) -> None:
        self._database = database
        self.origins = origins
        self.drift = DriftService(database)
        # A version never changes and its number is never reused, so a cached model cannot go stale.
        self._model = lru_cache(_CACHED_MODELS)(self._load)

    def adapt(
        self, caller: Caller, name: str, choice: CenterChoice, x: ArrayLike, y: ArrayLike | None, options: TargetOptions
    ) -> StoredModel:
        """Adapts the chosen center, and stores the model as the next version of `name`."""
        center, provenance = self.origins.obtain(caller, choice)
        return self._store(caller, name, adapt_with(center, x, y, options), provenance)

    def adapt_table(
        self, caller: Caller, name: str, choice: CenterChoice, table: Table, y: str | None, options: TargetOptions
    ) -> tuple[StoredModel, int]:
        """`adapt`, to the table's columns that the center has too. Also tells how many rows were skipped."""
        center, provenance = self.origins.obtain(caller, choice)
        file = target_selection(table, center.columns, options.columns, y)
        return self._store(caller, name, adapt_to_file(center, file, options), provenance), file.skipped

    def find(self, name: str, version: int | None = None) -> StoredModel:
        """Asks the database every time which version is meant, since another process may have added or deleted one."""
        with self._database.reading() as connection:
            entry = MODELS.entry(connection, name, version)
        return StoredModel(entry, self._model(name, entry.version))

    def models(self, after: str, limit: int) -> list[Entry]:
        with self._database.reading() as connection:
            return MODELS.newest(connection, after, limit)

    def remove(self, caller: Caller, name: str, version: int | None = None) -> list[int]:
        with self._database.erasing() as connection:
            versions = MODELS.remove(connection, name, version)
            audit.record(connection, caller.actor, "delete_model", name=name, versions=versions)
        return versions

    def _store(self, caller: Caller, name: str, model: Model, provenance: Provenance) -> StoredModel:
        text, center_id, baseline = model.to_json(), model.report.center_id, Baseline.of(model)
        with self._database.writing() as connection:
            version = MODELS.next_version(connection, name)
            entry = MODELS.add(connection, name, version, model.columns, provenance.model_dump(), text)
            start_monitor(connection, entry, baseline)
            audit.record(connection, caller.actor, "adapt", name=name, version=version, center_id=center_id)
        return StoredModel(entry, model)

    def _load(self, name: str, version: int) -> Model:
        with self._database.reading() as connection:
            return Model.from_json(MODELS.text(connection, name, version))
