"""Keys, known only by the digest of their secret."""

from dataclasses import asdict, dataclass, field
from datetime import datetime

import sqlalchemy as sa

from denshare.store.tables import keys, now

_KEYS = sa.select(*keys.c["id", "label", "scopes", "centers", "created_at", "revoked_at", "expires_at"])


@dataclass(frozen=True)
class Key:
    id: str
    label: str
    scopes: list[str]
    centers: list[str]
    """The centers that it may read. Empty means all."""
    created_at: datetime = field(default_factory=now)
    revoked_at: datetime | None = None
    expires_at: datetime | None = None


def add(connection: sa.Connection, key: Key, digest: str) -> None:
    connection.execute(keys.insert().values(**asdict(key), digest=digest))


def every_key(connection: sa.Connection) -> list[Key]:
    return [Key(*row) for row in connection.execute(_KEYS.order_by(keys.c.created_at, keys.c.id))]


def has_any(connection: sa.Connection) -> bool:
    return connection.execute(_KEYS.limit(1)).first() is not None


def find_live(connection: sa.Connection, digest: str) -> Key | None:
    is_live = keys.c.revoked_at.is_(None) & (keys.c.expires_at.is_(None) | (keys.c.expires_at > now()))
    row = connection.execute(_KEYS.where(keys.c.digest == digest, is_live)).first()
    return Key(*row) if row else None


def revoke(connection: sa.Connection, key_id: str) -> bool:
    """False if no live key has that id."""
    update = keys.update().where(keys.c.id == key_id, keys.c.revoked_at.is_(None)).values(revoked_at=now())
    return connection.execute(update).rowcount == 1
