"""Who did what, and when. An event is written in the transaction of the change that it records."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from denshare.store.tables import events, keys

Action = Literal[
    "fit",
    "publish_curve",
    "release",
    "decline",
    "rotate_signer",
    "export",
    "set_limit",
    "delete_center",
    "adapt",
    "verify",
    "void",
    "approve",
    "export_model",
    "delete_model",
    "create_key",
    "revoke_key",
]


@dataclass(frozen=True)
class Event:
    id: int
    at: datetime
    actor: str
    actor_label: str | None
    action: Action
    details: dict[str, Any]


def record(connection: sa.Connection, actor: str, action: Action, **details: Any) -> None:
    connection.execute(events.insert().values(actor=actor, action=action, details=details))


def newest(connection: sa.Connection, before: int | None, limit: int) -> list[Event]:
    query = sa.select(events.c.id, events.c.at, events.c.actor, keys.c.label, events.c.action, events.c.details)
    query = query.outerjoin_from(events, keys, events.c.actor == keys.c.id)
    if before is not None:
        query = query.where(events.c.id < before)
    return [Event(*row) for row in connection.execute(query.order_by(events.c.id.desc()).limit(limit))]
