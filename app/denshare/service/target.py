"""The target's use cases: adapt a center, store the model, find it again, and ask it."""

from functools import lru_cache

from denshare.formats.answers import Answer
from denshare.formats.records import Deleted, Listed, ModelAnswer, Provenance
from denshare.formats.requests import AdaptRequest
from denshare.formats.verification import Verification, Verifications, VerifyRequest
from denshare.intake import told_of
from denshare.present.verdicts import in_words
from denshare.service.access import Caller
from denshare.service.drift import DriftService, start_monitor
from denshare.service.origins import Origins
from denshare.store import audit, verifications
from denshare.store.database import Database
from denshare.store.documents import MODELS, Entry
from denshare.target.asking import Question
from denshare.target.drift import Baseline
from denshare.target.model import Model
from denshare.target.models import AnyModel, model_from_json, subject_of
from denshare.target.verification.study import verified

_CACHED_MODELS = 128


class TargetService:
    def __init__(self, database: Database, origins: Origins) -> None:
        self._database = database
        self.origins = origins
        self.drift = DriftService(database, self.find)
        # A version never changes and its number is never reused, so a cached model cannot go stale.
        self._model = lru_cache(_CACHED_MODELS)(self._load)

    def adapt(self, caller: Caller, request: AdaptRequest) -> ModelAnswer:
        """Adapts the chosen center, and stores the model as the next version of its name."""
        from denshare.target.adapting import adapted  # a command that only asks should not wait for this

        centers, provenance = self.origins.obtain(caller, request)
        (model, rows), name = adapted(centers, request), request.name
        text, baseline = model.to_json(), Baseline.of(model) if isinstance(model, Model) else None
        with self._database.writing() as connection:
            version = MODELS.next_version(connection, name)
            entry = MODELS.add(connection, name, version, model.columns, provenance.model_dump(), text)
            if baseline:
                start_monitor(connection, entry, baseline)
            audit.record(
                connection, caller.actor, "adapt", name=name, version=version, center_id=model.report.center_id
            )
        return told_of(_described(entry, model), rows)

    def find(self, name: str, version: int | None = None) -> tuple[Entry, AnyModel]:
        """Asks the database every time which version is meant, since another process may have added or deleted one."""
        with self._database.reading() as connection:
            entry = MODELS.entry(connection, name, version)
        return entry, self._model(name, entry.version)

    def describe(self, name: str, version: int | None = None) -> ModelAnswer:
        return _described(*self.find(name, version))

    def ask(self, question: Question) -> Answer:
        entry, model = self.find(question.name, question.version)
        return question.put_to(subject_of(model), entry.name, entry.version)

    def verify(self, caller: Caller, request: VerifyRequest) -> Verification:
        entry, model = self.find(request.name, request.version)
        done = verified(subject_of(model), model.sample, request, self._verifications(entry))
        done = done.model_copy(update={"name": entry.name, "version": entry.version})
        with self._database.writing() as connection:
            verifications.add(connection, done)
            audit.record(connection, caller.actor, "verify", name=entry.name, version=entry.version)
        return done

    def verifications(self, name: str, version: int | None, after: int, limit: int) -> Verifications:
        with self._database.reading() as connection:
            return verifications.page(connection, name, MODELS.entry(connection, name, version).version, after, limit)

    def report(self, name: str, version: int | None = None) -> str:
        from denshare.present.record import html_report  # with its template and its library

        entry, model = self.find(name, version)
        return html_report(model, self._verifications(entry), _described(entry, model))

    def models(self, after: str, limit: int) -> list[Listed]:
        with self._database.reading() as connection:
            return list(map(Listed.model_validate, MODELS.newest(connection, after, limit)))

    def remove(self, caller: Caller, name: str, version: int | None = None) -> Deleted:
        with self._database.erasing() as connection:
            versions = MODELS.remove(connection, name, version)
            audit.record(connection, caller.actor, "delete_model", name=name, versions=versions)
        return Deleted(name=name, versions=versions)

    def _verifications(self, model: Entry) -> list[Verification]:
        with self._database.reading() as connection:
            return verifications.of(connection, model.name, model.version)

    def _load(self, name: str, version: int) -> AnyModel:
        with self._database.reading() as connection:
            return model_from_json(MODELS.text(connection, name, version))


def _described(entry: Entry, model: AnyModel) -> ModelAnswer:
    headline, explanation = in_words(model.report)
    return ModelAnswer(
        **dict(model.report),
        name=entry.name,
        version=entry.version,
        created_at=entry.created_at,
        provenance=Provenance(**entry.provenance),
        headline=headline,
        explanation=explanation,
    )
