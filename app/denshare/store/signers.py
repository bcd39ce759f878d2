"""The source's signing key. Only the newest is kept, since a signature carries its own public key."""

import secrets

import sqlalchemy as sa

from denshare.store.tables import signers


def secret(connection: sa.Connection) -> bytes:
    """It is made when it is first needed, so this takes a writing transaction."""
    return bytes(connection.scalar(sa.select(signers.c.secret)) or rotate(connection))


def rotate(connection: sa.Connection) -> bytes:
    connection.execute(signers.delete())
    connection.execute(signers.insert(), {"secret": (new := secrets.token_bytes(32))})
    return new
