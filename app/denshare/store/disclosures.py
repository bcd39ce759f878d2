"""The record of each fit, and the center of one that awaits its release. No other query reads a draft."""

import sqlalchemy as sa

from denshare.errors import NotFound
from denshare.formats.disclosure import Disclosure
from denshare.store.tables import disclosures


def add(connection: sa.Connection, record: Disclosure, draft: str | None) -> None:
    fields = {"name": record.name, "version": record.version, "text": record.model_dump_json(), "draft": draft}
    connection.execute(disclosures.insert(), fields)


def find(connection: sa.Connection, name: str, version: int) -> tuple[Disclosure, str | None]:
    """With its center, while that is a draft."""
    query = sa.select(*disclosures.c["text", "draft"]).filter_by(name=name, version=version)
    if not (row := connection.execute(query).first()):
        raise NotFound("no_such_fit")
    return Disclosure.model_validate_json(row.text), row.draft


def drafts(connection: sa.Connection, name: str | None = None) -> list[Disclosure]:
    query = sa.select(disclosures.c.text).where(disclosures.c.draft.is_not(None))
    found = map(
        Disclosure.model_validate_json, connection.scalars(query if name is None else query.filter_by(name=name))
    )
    return sorted(found, key=lambda record: (record.fitted.at, record.version))


def settle(connection: sa.Connection, record: Disclosure) -> None:
    update = disclosures.update().filter_by(name=record.name, version=record.version)
    connection.execute(update.values(text=record.model_dump_json(), draft=None))
