"""Immutable, numbered versions of named documents: a source's centers and a target's models and inserts."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, count
from typing import Any, Literal

import sqlalchemy as sa

from denshare.errors import Conflict, NotFound
from denshare.store.tables import documents, names

_MISSING = {"center": "no_such_center", "model": "no_such_model", "insert": "no_such_insert"}
_ENTRY = documents.c["name", "version", "column_names", "provenance", "created_at"]
# Built once, since every question runs one of them, and building takes longer than running.
_NAMED = sa.select(*_ENTRY).filter_by(kind=sa.bindparam("kind"), name=sa.bindparam("name"))
_NEWEST = _NAMED.order_by(documents.c.version.desc()).limit(1)
_NUMBERED = _NAMED.filter_by(version=sa.bindparam("version"))


@dataclass(frozen=True)
class Entry:
    """What is known of a document without reading it."""

    name: str
    version: int
    columns: list[str]
    provenance: dict[str, Any]
    created_at: datetime


@dataclass(frozen=True)
class Documents:
    kind: Literal["center", "model", "insert"]

    def entry(self, connection: sa.Connection, name: str, version: int | None = None) -> Entry:
        """The given version, or else the newest."""
        if entry := self.find(connection, name, version):
            return entry
        if newest := self.find(connection, name):
            raise NotFound("no_such_version", kind=self.kind, version=newest.version)
        raise NotFound(_MISSING[self.kind])

    def text(self, connection: sa.Connection, name: str, version: int) -> str:
        query = sa.select(documents.c.text).where(self._named(documents, name), documents.c.version == version)
        if (text := connection.scalar(query)) is None:
            raise NotFound("deleted", kind=self.kind)
        return str(text)

    def newest(
        self, connection: sa.Connection, after: str, limit: int, among: Collection[str] | None = None
    ) -> list[Entry]:
        """The newest version of each name that sorts after `after`, in order."""
        latest = sa.select(documents.c.name, sa.func.max(documents.c.version)).group_by(documents.c.name)
        latest = latest.where(documents.c.kind == self.kind, documents.c.name > after)
        if among is not None:
            latest = latest.where(documents.c.name.in_(among))
        query = sa.select(*_ENTRY).where(
            documents.c.kind == self.kind, sa.tuple_(documents.c.name, documents.c.version).in_(latest.correlate(None))
        )
        return [Entry(*row) for row in connection.execute(query.order_by(documents.c.name).limit(limit))]

    def versions(self, connection: sa.Connection, among: Collection[str]) -> list[Entry]:
        """Every version of these names, the newest first."""
        query = sa.select(*_ENTRY).where(documents.c.kind == self.kind, documents.c.name.in_(among))
        return [Entry(*row) for row in connection.execute(query.order_by(documents.c.version.desc()))]

    def unused_name(self, connection: sa.Connection, wanted: str) -> str:
        """`wanted`, with a number after it if a document has that name."""
        candidates = chain([wanted], (f"{wanted} {number}" for number in count(2)))
        return next(name for name in candidates if not self.find(connection, name))

    def remove(self, connection: sa.Connection, name: str, version: int | None = None) -> list[int]:
        """Removes the given version, or else all of them. Returns their numbers."""
        self.entry(connection, name, version)
        removal = documents.delete().where(self._named(documents, name))
        if version is not None:
            removal = removal.where(documents.c.version == version)
        return sorted(connection.scalars(removal.returning(documents.c.version)))

    def check_columns(self, connection: sa.Connection, name: str, columns: list[str]) -> None:
        """Whoever reads the newest version of a name must find the columns that they found before."""
        # A database whose encoding cannot hold these names says so now, before a fit is paid for.
        connection.execute(sa.select(sa.literal("".join(columns))))
        newest = self.find(connection, name)
        if newest and newest.columns != columns:
            raise Conflict("other_columns", field="name", kind=self.kind, columns=newest.columns)

    def next_version(self, connection: sa.Connection, name: str) -> int:
        """Takes a number that the name has never had."""
        advance = names.update().where(self._named(names, name)).values(last_version=names.c.last_version + 1)
        if version := connection.scalar(advance.returning(names.c.last_version)):
            return int(version)
        connection.execute(names.insert().values(kind=self.kind, name=name, last_version=1))
        return 1

    def add(
        self,
        connection: sa.Connection,
        name: str,
        version: int,
        columns: list[str],
        provenance: dict[str, Any],
        text: str,
        *,
        may_grow: bool = False,
    ) -> Entry:
        """A panel's model `may_grow` by columns, since each of those is asked about alone."""
        if not (may_grow and (newest := self.find(connection, name)) and set(newest.columns) < set(columns)):
            self.check_columns(connection, name, columns)
        connection.execute(
            documents.insert().values(
                kind=self.kind, name=name, version=version, column_names=columns, provenance=provenance, text=text
            )
        )
        return self.entry(connection, name, version)

    def find(self, connection: sa.Connection, name: str, version: int | None = None) -> Entry | None:
        query = _NEWEST if version is None else _NUMBERED
        row = connection.execute(query, {"kind": self.kind, "name": name, "version": version}).first()
        return Entry(*row) if row else None

    def _named(self, table: sa.Table, name: str) -> sa.ColumnElement[bool]:
        return (table.c.kind == self.kind) & (table.c.name == name)


CENTERS = Documents("center")
MODELS = Documents("model")
INSERTS = Documents("insert")
