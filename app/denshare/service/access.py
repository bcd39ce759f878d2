"""Keys: making and revoking them, finding who holds one, and what it allows."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal, get_args

from denshare.errors import Forbidden, InvalidInput, NotFound, Unauthenticated
from denshare.formats.document import Document, Label
from denshare.store import audit, keyring
from denshare.store.audit import Event
from denshare.store.database import Database
from denshare.store.keyring import Key
from denshare.store.tables import now

Scope = Literal["export", "fit", "query", "adapt", "approve", "release", "audit", "admin"]

_TRUSTED_SECONDS = 0.5  # how long a process goes on accepting a key without asking whether it was revoked


@dataclass(frozen=True)
class Caller:
    actor: str
    scopes: frozenset[str]
    centers: frozenset[str] | None = None

    def may(self, scope: Scope) -> bool:
        return bool({scope, "admin"} & self.scopes)

    def require(self, scope: Scope, code: str) -> None:
        if not self.may(scope):
            raise Forbidden(code, scope=scope)

    def require_center(self, name: str) -> None:
        if self.centers is not None and name not in self.centers:
            raise Forbidden("center_not_allowed")


LOCAL = Caller("local", frozenset({"admin"}))
"""Whoever can open the database, or reach a service that has never had a key."""


class _KeyText(Document):
    label: Label | None
    center: list[Label]


class AccessService:
    def __init__(self, database: Database, *, exposed: bool = False) -> None:
        self._database = database
        self.locked = exposed
        """True once a key is known to be needed. It never turns false again."""
        self._recent: dict[str, tuple[float, Caller]] = {}

    def create_key(
        self, scopes: Sequence[str], label: str | None = None, centers: Sequence[str] = (), expires: date | None = None
    ) -> tuple[str, Key]:
        """Returns the secret, which is not kept and cannot be shown again."""
        if not scopes or not set(scopes) <= set(get_args(Scope)):
            raise InvalidInput("unknown_scope", field="scope", scopes=get_args(Scope))
        if centers and set(scopes) != {"export"}:
            raise InvalidInput("centers_need_export", field="center")
        _KeyText.checked({"label": label, "center": centers})
        end = datetime(expires.year, expires.month, expires.day, tzinfo=UTC) if expires else None
        if end and end <= now():
            raise InvalidInput("key_expires_in_the_past", field="expires")
        key = Key(secrets.token_hex(6), label or "", sorted(set(scopes)), sorted(set(centers)), expires_at=end)
        secret = f"dsk_{key.id}_{secrets.token_hex(32)}"
        with self._database.writing() as connection:
            keyring.add(connection, key, _digest(secret))
            audit.record(connection, LOCAL.actor, "create_key", id=key.id, scopes=key.scopes, centers=key.centers)
        return secret, key

    def list_keys(self) -> list[Key]:
        with self._database.reading() as connection:
            return keyring.every_key(connection)

    def revoke_key(self, key_id: str) -> None:
        with self._database.writing() as connection:
            if not keyring.revoke(connection, key_id):
                raise NotFound("no_such_key")
            audit.record(connection, LOCAL.actor, "revoke_key", id=key_id)

    def events(self, before: int | None, limit: int) -> list[Event]:
        with self._database.reading() as connection:
            return audit.newest(connection, before, limit)

    def needs_key(self) -> bool:
        if not self.locked:
            with self._database.reading() as connection:
                if keyring.has_any(connection):
                    self.locked = True
        return self.locked

    def recent_holder(self, secret: str) -> Caller | None:
        """The holder of a key that the database vouched for a moment ago. It never blocks."""
        until, caller = self._recent.get(_digest(secret), (0.0, None))
        return caller if time.monotonic() < until else None

    def holder(self, secret: str) -> Caller:
        until, digest = time.monotonic() + _TRUSTED_SECONDS, _digest(secret)
        with self._database.reading() as connection:
            key = keyring.find_live(connection, digest)
        if key is None:
            raise Unauthenticated("unknown_key")
        caller = Caller(key.id, frozenset(key.scopes), frozenset(key.centers) or None)
        self._recent[digest] = until, caller
        return caller


def _digest(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
