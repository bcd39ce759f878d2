"""The rounds of verification of each version of a model."""

import sqlalchemy as sa

from denshare.formats.reading import FromRows
from denshare.formats.verification import UsedRows, Verification, Verifications
from denshare.limits import MAX_PAGE_BYTES
from denshare.store.documents import MODELS
from denshare.store.tables import verifications


def add(connection: sa.Connection, done: Verification) -> None:
    MODELS.entry(connection, done.name, done.version)  # it may have been deleted meanwhile
    text, used_rows = (
        done.model_dump_json(exclude=set(FromRows.model_fields)),
        done.used and done.used.model_dump_json(),
    )
    key = {"kind": MODELS.kind, "name": done.name, "version": done.version}
    connection.execute(verifications.insert().values(**key, text=text, used_rows=used_rows))


def page(connection: sa.Connection, name: str, version: int, after: int, limit: int) -> Verifications:
    """Whole rounds, the oldest first, until they fill a page."""
    own = sa.select(verifications.c.id).filter_by(name=name, version=version).order_by(verifications.c.id)
    ids, rounds, size = connection.scalars(own.offset(after).limit(limit + 1)).all(), list[Verification](), 0
    for id in ids[:limit]:
        text = connection.scalars(sa.select(verifications.c.text).filter_by(id=id)).one()
        if (size := size + len(text)) > MAX_PAGE_BYTES and rounds:
            break
        rounds.append(Verification.model_validate_json(text))
    return Verifications(verifications=rounds, next=after + len(rounds) if len(rounds) < len(ids) else None)


def of(connection: sa.Connection, name: str, version: int) -> list[Verification]:
    """The oldest first."""
    query = sa.select(*verifications.c["text", "used_rows"]).where(verifications.c.name == name)
    return [
        Verification.model_validate_json(text).model_copy(update={"used": rows and UsedRows.model_validate_json(rows)})
        for text, rows in connection.execute(query.filter_by(version=version).order_by(verifications.c.id))
    ]
