"""The drift monitor of each version of a model: its fixed baseline, and its evidence so far."""

from typing import Any

import sqlalchemy as sa

from denshare.errors import NotFound
from denshare.store.documents import MODELS, Entry
from denshare.store.tables import monitors


def add(connection: sa.Connection, model: Entry, draws: bytes, tolerance: float) -> None:
    key = {"kind": MODELS.kind, "name": model.name, "version": model.version}
    connection.execute(monitors.insert().values(**key, draws=draws, tolerance=tolerance))


def baseline(connection: sa.Connection, name: str, version: int) -> tuple[bytes, float]:
    row = _read(connection, name, version, "draws", "tolerance")
    return row.draws, row.tolerance


def evidence(connection: sa.Connection, name: str, version: int) -> dict[str, Any] | None:
    """None before the first row."""
    fields: dict[str, Any] | None = _read(connection, name, version, "evidence").evidence
    return fields


def set_evidence(connection: sa.Connection, name: str, version: int, fields: dict[str, Any]) -> None:
    connection.execute(monitors.update().where(_of(name, version)).values(evidence=fields))


def _read(connection: sa.Connection, name: str, version: int, *columns: str) -> sa.Row[Any]:
    if row := connection.execute(sa.select(*monitors.c[columns]).where(_of(name, version))).first():
        return row
    raise NotFound("deleted", kind="model")


def _of(name: str, version: int) -> sa.ColumnElement[bool]:
    return (monitors.c.kind == MODELS.kind) & (monitors.c.name == name) & (monitors.c.version == version)
