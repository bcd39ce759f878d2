"""The laboratory's record: verifying limits, voiding a round, and approving a table."""

from collections.abc import Callable
from datetime import date
from functools import lru_cache

import sqlalchemy as sa

from denshare.errors import Conflict, NotFound
from denshare.formats.approval import Approval, Approvals, Approved, ApproveRequest
from denshare.formats.panel import any_center
from denshare.formats.verification import (
    Insert,
    Verification,
    Verifications,
    VerifyInput,
    VerifyRequest,
    Voided,
    VoidRequest,
    WhichLimits,
)
from denshare.service.access import Caller
from denshare.store import approvals, audit, verifications
from denshare.store.database import Database
from denshare.store.documents import INSERTS, MODELS, Entry
from denshare.store.tables import now
from denshare.store.verifications import Tested
from denshare.target.approval import approved, in_force
from denshare.target.in_force import Standing, approved_cells
from denshare.target.models import AnyModel, subject_of
from denshare.target.verification import study
from denshare.target.verification.standing import States, states_after

_CACHED = 32


class StandingService:
    def __init__(self, database: Database, find: Callable[[str, int | None], tuple[Entry, AnyModel]]) -> None:
        self._database, self._find = database, find
        self._states = lru_cache(_CACHED)(self._replayed)
        self._whole = lru_cache(_CACHED)(lambda entry: self._read_approval(Approved.model_validate_json(entry)))

    def verify(self, caller: Caller, request: VerifyRequest) -> Verification:
        """Rounds take turns. One that another overtook while it was being counted is counted again."""
        if request.center:
            options = {
                field: getattr(request, field) for field in request.model_fields_set & set(VerifyInput.model_fields)
            }
            return any_center(request.center).verify(**options)
        while not (done := self._try_insert(caller, request) if request.insert else self._try_model(caller, request)):
            pass
        return done

    def void(self, caller: Caller, request: VoidRequest) -> Verification:
        with self._database.writing() as connection:
            done = verifications.void(connection, request.id, Voided(at=now(), reason=request.reason))
            audit.record(connection, caller.actor, "void", id=done.id, name=done.name, version=done.version)
        return done

    def page(self, which: WhichLimits, after: int, limit: int) -> Verifications:
        with self._database.reading() as connection:
            return verifications.page(connection, _tested(connection, which), after, limit)

    def rounds(self, which: WhichLimits) -> list[Verification]:
        with self._database.reading() as connection:
            return verifications.of(connection, _tested(connection, which))

    def insert(self, name: str, version: int | None) -> tuple[Entry, Insert]:
        with self._database.reading() as connection:
            entry = INSERTS.entry(connection, name, version)
            return entry, Insert.model_validate_json(INSERTS.text(connection, name, entry.version))

    def states(self, name: str, version: int) -> States:
        with self._database.reading() as connection:
            counts = verifications.counts(connection, tested := Tested(MODELS.kind, name, version))
        return self._states(tested, counts) if counts[0] else {}

    def of_model(self, entry: Entry, model: AnyModel) -> Standing:
        history = self.history(entry.name)
        current = in_force(history.approvals, history.on)
        approval = self._whole(current.model_dump_json()) if current and current.version == entry.version else None
        return Standing(subject_of(model), self.states(entry.name, entry.version), approval)

    def approve(self, caller: Caller, request: ApproveRequest) -> Approved:
        """In one transaction, so that no round can come between the statuses that it reads and the table."""
        entry, model = self._find(request.name, request.version)
        with self._database.writing() as connection:
            tested = _tested(connection, WhichLimits(name=entry.name, version=entry.version))
            standing = Standing(subject_of(model), states_after(verifications.of(connection, tested)))
            before = [approvals.whole(connection, last) for last in approvals.history(connection, entry.name)[-1:]]
            approval = approved(standing, entry.name, entry.version, request, next(iter(before), None))
            approvals.add(connection, approval)
            told = {"name": entry.name, "version": entry.version, "by": request.by, "from": str(request.from_)}
            audit.record(connection, caller.actor, "approve", **told)
        return approval.entry

    def history(self, name: str, on: date | None = None) -> Approvals:
        with self._database.reading() as connection:
            if not (entries := approvals.history(connection, name)):
                MODELS.entry(connection, name)
        current = in_force(entries, on := on or date.today())
        return Approvals(approvals=entries, on=on, in_force=current.number if current else None)

    def approval(self, name: str, version: int | None, on: date | None = None) -> Approval:
        """The one in force. A `version` must be its own."""
        entry = self.history(name, on).current()
        if version not in (None, entry.version):
            raise Conflict("other_version_in_force", field="version", version=entry.version)
        return self._whole(entry.model_dump_json())

    def _try_model(self, caller: Caller, request: VerifyRequest) -> Verification | None:
        approval = self.approval(request.name, request.version) if request.approved else None
        entry, model = self._find(request.name, approval.entry.version if approval else request.version)
        earlier = self._with_rows(tested := Tested(MODELS.kind, entry.name, entry.version))
        adapted_to = model.sample.rows if model.sample else None
        cells = approved_cells(approval) if approval else None
        done = study.of_model(subject_of(model), adapted_to, request, earlier, cells)
        with self._database.writing() as connection:
            MODELS.entry(connection, entry.name, entry.version)  # it may have been deleted meanwhile
            return _added(connection, caller, tested, done, earlier)

    def _try_insert(self, caller: Caller, request: VerifyRequest) -> Verification | None:
        """Other limits under a known name are its next version, which starts unverified."""
        name, limits, earlier = str(request.insert), request.limits, list[Verification]()
        try:
            entry, known = self.insert(name, request.version)
        except NotFound:
            if not limits or request.version:
                raise
            entry, known = None, None
        insert = Insert(lines=list(limits)) if limits else known
        assert insert is not None
        if entry and insert == known:
            earlier = self._with_rows(Tested(INSERTS.kind, name, entry.version))
        done = study.of_insert(request.replaced(limits=insert.lines), earlier)
        with self._database.writing() as connection:
            newest = INSERTS.find(connection, name, request.version)
            if (newest and newest.version) != (entry and entry.version):
                return None
            if not (entry and insert == known):
                version = INSERTS.next_version(connection, name)
                entry = INSERTS.add(connection, name, version, [], {}, insert.model_dump_json())
            return _added(connection, caller, Tested(INSERTS.kind, name, entry.version), done, earlier)

    def _with_rows(self, tested: Tested) -> list[Verification]:
        with self._database.reading() as connection:
            return verifications.of(connection, tested, with_rows=True)

    def _replayed(self, tested: Tested, counts: tuple[int, int]) -> States:
        return states_after(self.rounds(WhichLimits(name=tested.name, version=tested.version)))

    def _read_approval(self, entry: Approved) -> Approval:
        with self._database.reading() as connection:
            return approvals.whole(connection, entry)


def _tested(connection: sa.Connection, which: WhichLimits) -> Tested:
    documents = INSERTS if which.insert else MODELS
    entry = documents.entry(connection, which.insert or which.name, which.version)
    return Tested(documents.kind, entry.name, entry.version)


def _added(
    connection: sa.Connection, caller: Caller, tested: Tested, done: Verification, earlier: list[Verification]
) -> Verification | None:
    if verifications.counts(connection, tested) != (len(earlier), sum(own.voided is not None for own in earlier)):
        return None
    done = done.model_copy(update=tested._asdict())
    id = verifications.add(connection, done)
    audit.record(connection, caller.actor, "verify", id=id, **tested._asdict())
    return done.model_copy(update={"id": id})
