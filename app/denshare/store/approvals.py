"""The tables that were approved under each model's name. None is ever changed."""

import sqlalchemy as sa

from denshare.formats.approval import Approval, Approved
from denshare.store.tables import approvals


def add(connection: sa.Connection, approval: Approval) -> None:
    entry = approval.entry
    texts = {"entry": entry.model_dump_json(), "text": approval.model_dump_json()}
    connection.execute(approvals.insert().values(name=entry.name, number=entry.number, **texts))


def history(connection: sa.Connection, name: str) -> list[Approved]:
    """The oldest first."""
    query = sa.select(approvals.c.entry).filter_by(name=name).order_by(approvals.c.number)
    return list(map(Approved.model_validate_json, connection.scalars(query)))


def whole(connection: sa.Connection, entry: Approved) -> Approval:
    query = sa.select(approvals.c.text).filter_by(name=entry.name, number=entry.number)
    return Approval.model_validate_json(connection.scalars(query).one())


def remove(connection: sa.Connection, name: str) -> None:
    connection.execute(approvals.delete().filter_by(name=name))
