"""The target's use cases: adapt a center, store the model, and find it again."""

from dataclasses import dataclass
from functools import lru_cache

from numpy.typing import ArrayLike

from denshare.service.access import Caller
from denshare.service.origins import CenterChoice, Origins
from denshare.store import audit
from denshare.store.database import Database
from denshare.store.shelf import MODELS, Entry
from denshare.transfer.model import Model
from denshare.transfer.options import TargetOptions
from denshare.transfer.target import adapt_with

_CACHED_MODELS = 128


@dataclass(frozen=True)
class StoredModel:
    entry: Entry
    model: Model


class TargetService:
    def __init__(self, database: Database, origins: Origins) -> None:
        self._database = database
        self._origins = origins
        # A version never changes and its number is never reused, so a cached model cannot go stale.
        self._model = lru_cache(_CACHED_MODELS)(self._load)

    def adapt(
        self, caller: Caller, name: str, choice: CenterChoice, x: ArrayLike, y: ArrayLike | None, options: TargetOptions
    ) -> StoredModel:
        """Adapts the chosen center, and stores the model as the next version of `name`."""
        center, provenance = self._origins.obtain(caller, choice)
        model = adapt_with(center, x, y, options)
        text = model.to_json()
        with self._database.writing() as connection:
            version = MODELS.next_version(connection, name)
            entry = MODELS.add(connection, name, version, model.columns, provenance.model_dump(), text)
            audit.record(connection, caller.actor, "adapt", name=name, version=version, center_id=center.id)
        return StoredModel(entry, model)

    def find(self, name: str, version: int | None = None) -> StoredModel:
        """Asks the database every time which version is meant, since another process may have added or deleted one."""
        with self._database.reading() as connection:
            entry = MODELS.entry(connection, name, version)
        return StoredModel(entry, self._model(name, entry.version))

    def models(self, after: str, limit: int) -> list[Entry]:
        with self._database.reading() as connection:
            return MODELS.newest(connection, after, limit)

    def remove(self, caller: Caller, name: str, version: int | None = None) -> list[int]:
        with self._database.writing() as connection:
            versions = MODELS.remove(connection, name, version)
            audit.record(connection, caller.actor, "delete_model", name=name, versions=versions)
        return versions

    def _load(self, name: str, version: int) -> Model:
        with self._database.reading() as connection:
            return Model.from_json(MODELS.text(connection, name, version))
