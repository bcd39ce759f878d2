"""The target's use cases: adapt a center, store the model, find it again, and ask it."""

from datetime import date
from functools import lru_cache

from denshare.errors import Conflict
from denshare.formats.answers import Answer
from denshare.formats.records import Deleted, Listed, ModelAnswer, Provenance
from denshare.formats.requests import AdaptRequest
from denshare.formats.verification import WhichLimits
from denshare.intake import told_of
from denshare.present.verdicts import in_words
from denshare.service.access import Caller
from denshare.service.drift import DriftService, start_monitor
from denshare.service.origins import Origins
from denshare.service.standing import StandingService
from denshare.store import approvals, audit
from denshare.store.database import Database
from denshare.store.documents import MODELS, Entry
from denshare.target.approval import approved_table, in_force
from denshare.target.asking import MayBeApproved, Question
from denshare.target.drift import Baseline
from denshare.target.in_force import InForce
from denshare.target.model import Model
from denshare.target.models import AnyModel, model_from_json, subject_of
from denshare.target.questions import Intervals
from denshare.target.subjects import Subject

_CACHED_MODELS = 128


class TargetService:
    def __init__(self, database: Database, origins: Origins) -> None:
        self._database = database
        self.origins = origins
        self.drift = DriftService(database, self.find)
        self.standing = StandingService(database, self.find)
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
            entry = MODELS.add(
                connection, name, version, model.columns, provenance.model_dump(), text, may_grow=not baseline
            )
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

    def asked(self, question: Question) -> tuple[Entry, AnyModel, Subject]:
        """The version that a question means, and what to put it to."""
        if isinstance(question, MayBeApproved) and question.is_of_approved:
            approval = self.standing.approval(question.name, question.version, question.on)
            entry, model = self.find(question.name, approval.entry.version)
            return entry, model, InForce(subject_of(model), self.standing.states(entry.name, entry.version), approval)
        entry, model = self.find(question.name, question.version)
        return entry, model, self.standing.of_model(entry, model) if question.has_status else subject_of(model)

    def ask(self, question: Question) -> Answer:
        if isinstance(question, Intervals) and question.is_of_approved:
            approval = self.standing.approval(question.name, question.version, question.on)
            return approved_table(approval, self.standing.states(question.name, approval.entry.version), question)
        entry, _, subject = self.asked(question)
        answer = question.put_to(subject, entry.name, entry.version)
        return answer.model_copy(update={"created_at": entry.created_at}) if isinstance(question, Intervals) else answer

    def report(self, which: WhichLimits) -> str:
        from denshare.present import record  # with its templates and its library

        if which.insert:
            entry, insert = self.standing.insert(which.insert, which.version)
            return record.of_insert(insert, self.standing.rounds(which.replaced(version=entry.version)), entry.version)
        entry, model = self.find(which.name, which.version)
        rounds, history = self.standing.rounds(which.replaced(version=entry.version)), self.standing.history(entry.name)
        approval = self.standing.of_model(entry, model).approval
        return record.html_report(model, rounds, _described(entry, model), approval, history.approvals)

    def models(self, after: str, limit: int) -> list[Listed]:
        with self._database.reading() as connection:
            return list(map(Listed.model_validate, MODELS.newest(connection, after, limit)))

    def remove(self, caller: Caller, name: str, version: int | None = None, *, force: bool = False) -> Deleted:
        """It takes `force` to remove a version that was approved, and one in force goes only with all the others."""
        with self._database.erasing() as connection:
            versions, history = MODELS.remove(connection, name, version), approvals.history(connection, name)
            if not force and any(entry.version in versions for entry in history):
                raise Conflict("version_was_approved")
            if version is None or not MODELS.find(connection, name):
                approvals.remove(connection, name)
            elif version in {entry.version for entry in [in_force(history, date.today()), *history[-1:]] if entry}:
                raise Conflict("version_in_force")
            audit.record(connection, caller.actor, "delete_model", name=name, versions=versions)
        return Deleted(name=name, versions=versions)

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
