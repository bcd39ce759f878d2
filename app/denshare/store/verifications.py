"""The rounds of verification of each version of a model or an insert."""

from typing import NamedTuple

import sqlalchemy as sa

from denshare.errors import Conflict, NotFound
from denshare.formats.reading import FromRows
from denshare.formats.verification import UsedRows, Verification, Verifications, Voided
from denshare.limits import MAX_PAGE_BYTES
from denshare.store.tables import verifications

_STORED = verifications.c["id", "text", "voided"]


class Tested(NamedTuple):
    kind: str
    name: str
    version: int


def add(connection: sa.Connection, done: Verification) -> int:
    text = done.model_dump_json(exclude={*FromRows.model_fields, "id", "voided"})
    key = {"kind": done.kind, "name": done.name, "version": done.version}
    insert = verifications.insert().values(**key, text=text, used_rows=done.used and done.used.model_dump_json())
    return int(connection.scalars(insert.returning(verifications.c.id)).one())


def void(connection: sa.Connection, id: int, voided: Voided) -> Verification:
    if not (row := connection.execute(sa.select(*_STORED).filter_by(id=id)).first()):
        raise NotFound("no_such_verification")
    if row.voided:
        raise Conflict("already_voided")
    connection.execute(verifications.update().filter_by(id=id).values(voided=voided.model_dump_json()))
    return _read(id, row.text, voided.model_dump_json())


def counts(connection: sa.Connection, tested: Tested) -> tuple[int, int]:
    """Of its rounds and of the voided ones. Every change raises one of the two."""
    query = sa.select(sa.func.count(verifications.c.id), sa.func.count(verifications.c.voided))
    rounds, voided = connection.execute(query.select_from(verifications).filter_by(**tested._asdict())).one()
    return rounds, voided


def page(connection: sa.Connection, tested: Tested, after: int, limit: int) -> Verifications:
    """Whole rounds, the oldest first, until they fill a page."""
    own = sa.select(verifications.c.id).filter_by(**tested._asdict()).order_by(verifications.c.id)
    ids, rounds, size = connection.scalars(own.offset(after).limit(limit + 1)).all(), list[Verification](), 0
    for id in ids[:limit]:
        row = connection.execute(sa.select(*_STORED).filter_by(id=id)).one()
        if (size := size + len(row.text)) > MAX_PAGE_BYTES and rounds:
            break
        rounds.append(_read(*row))
    return Verifications(verifications=rounds, next=after + len(rounds) if len(rounds) < len(ids) else None)


def of(connection: sa.Connection, tested: Tested, *, with_rows: bool = False) -> list[Verification]:
    """The oldest first."""
    query = sa.select(*_STORED, *[verifications.c.used_rows] * with_rows).filter_by(**tested._asdict())
    return [_read(*row) for row in connection.execute(query.order_by(verifications.c.id))]


def _read(id: int, text: str, voided: str | None, rows: str | None = None) -> Verification:
    kept = {
        "voided": voided and Voided.model_validate_json(voided),
        "used": rows and UsedRows.model_validate_json(rows),
    }
    return Verification.model_validate_json(text).model_copy(update={"id": id, **kept})
