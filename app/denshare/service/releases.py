"""From a fitted center to one that partners can fetch: at once, or as a draft that another key must release."""

from dataclasses import dataclass

from sqlalchemy import Connection

from denshare.errors import Conflict, Forbidden
from denshare.formats.center import Center
from denshare.formats.disclosure import Decision, Disclosure
from denshare.formats.panel import Panel, any_center
from denshare.formats.requests import ReleaseRequest, WhichDraft
from denshare.formats.signing import Signature
from denshare.service.access import LOCAL, Caller
from denshare.store import audit, disclosures, signers
from denshare.store.database import Database
from denshare.store.documents import CENTERS
from denshare.store.tables import now


@dataclass(frozen=True)
class ReleaseService:
    database: Database

    def drafts(self) -> list[Disclosure]:
        with self.database.reading() as connection:
            return disclosures.drafts(connection)

    def draft(self, which: WhichDraft) -> str:
        """The document that would leave. Its release adds only the signature."""
        with self.database.reading() as connection:
            return _undecided(connection, which)[1]

    def record(self, which: WhichDraft) -> tuple[Disclosure, Center | Panel | None]:
        """With its center, unless that is gone."""
        with self.database.reading() as connection:
            record, text = disclosures.find(connection, which.name, which.version)
            if CENTERS.find(connection, which.name, which.version):
                text = CENTERS.text(connection, which.name, which.version)
        return record, any_center(text) if text else None

    def decide(self, caller: Caller, request: ReleaseRequest) -> Disclosure:
        """Whoever can open the database has no key, and could publish in any case."""
        with self.database.writing() as connection:
            record, text = _undecided(connection, request)
            if caller.actor == record.fitted.actor != LOCAL.actor and not request.decline:
                raise Forbidden("own_draft")
            decided = Decision(actor=caller.actor, at=now(), reason=request.reason)
            record = record.model_copy(
                update={"state": "declined" if request.decline else "released", "decided": decided}
            )
            if request.decline:
                audit.record(
                    connection, caller.actor, "decline", name=record.name, version=record.version, id=record.id
                )
            else:
                publish(connection, caller, any_center(text), record)
            disclosures.settle(connection, record)
        return record

    def signer(self, *, rotate: bool = False) -> str:
        """The public key."""
        with self.database.writing() as connection:
            key = Signature.of(b"", (signers.rotate if rotate else signers.secret)(connection)).key
            if rotate:
                audit.record(connection, LOCAL.actor, "rotate_signer", key=key)
        return key


def publish(connection: Connection, caller: Caller, center: Center | Panel, record: Disclosure) -> Center | Panel:
    center = center.signed(signers.secret(connection))
    provenance = {"dataset": record.dataset}
    CENTERS.add(connection, center.name, center.version, list(center.columns), provenance, center.to_json())
    told = record.model_dump(include={"name", "version", "id", "dataset", "columns", "groups", "filters"})
    audit.record(connection, caller.actor, "release", **told, unit=record.privacy.unit, epsilon=record.privacy.epsilon)
    return center


def discard_drafts(connection: Connection, caller: Caller, name: str, version: int | None) -> list[int]:
    """Returns their versions."""
    found = [record for record in disclosures.drafts(connection, name) if version in (None, record.version)]
    for record in found:
        decided = Decision(actor=caller.actor, at=now())
        disclosures.settle(connection, record.model_copy(update={"state": "deleted", "decided": decided}))
    return [record.version for record in found]


def _undecided(connection: Connection, which: WhichDraft) -> tuple[Disclosure, str]:
    record, text = disclosures.find(connection, which.name, which.version)
    if text is None:
        raise Conflict("not_a_draft", state=record.state)
    return record, text
