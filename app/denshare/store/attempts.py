"""Fits that a caller may retry: what each asked for, and what came of it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from denshare.store.tables import attempts, releases


@dataclass(frozen=True)
class Attempt:
    actor: str
    idempotency_key: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """With neither a `version` nor a `failure`, the fit is still running or was cut off."""

    options: dict[str, Any]
    version: int | None
    failure: dict[str, Any] | None
    started_at: datetime


def add(connection: sa.Connection, attempt: Attempt, release_id: int) -> None:
    connection.execute(attempts.insert().values(**asdict(attempt), release_id=release_id))


def outcome_of(connection: sa.Connection, attempt: Attempt) -> Outcome | None:
    query = sa.select(attempts.c.options, releases.c.version, attempts.c.failure, releases.c.created_at)
    row = connection.execute(query.join_from(attempts, releases).where(_is(attempt))).first()
    return Outcome(*row) if row else None


def note_failure(connection: sa.Connection, attempt: Attempt, failure: dict[str, Any]) -> None:
    """Keeps the first."""
    connection.execute(attempts.update().where(_is(attempt), attempts.c.failure.is_(None)).values(failure=failure))


def _is(attempt: Attempt) -> sa.ColumnElement[bool]:
    return (attempts.c.actor == attempt.actor) & (attempts.c.idempotency_key == attempt.idempotency_key)
