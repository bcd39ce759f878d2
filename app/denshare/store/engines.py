"""Everything that differs between SQLite and PostgreSQL."""

import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from denshare.errors import InvalidInput, Unavailable

_LOCK_SECONDS = 30
_CONNECT_SECONDS = 5
_WRITERS_LOCK = int.from_bytes(b"denshare")


@dataclass(frozen=True)
class Engine:
    """A pool of connections, and the statement that opens each kind of transaction."""

    pool: sa.Engine
    begin_reading: str
    begin_writing: str


def engine_for(url: str) -> Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    if parsed and parsed.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return _postgresql(parsed.set(drivername="postgresql+psycopg"))
    if not parsed or parsed.drivername != "sqlite" or parsed.query or not parsed.database:
        raise InvalidInput("database: give a URL such as sqlite:///denshare.db or postgresql://user@host/denshare")
    if parsed.database == ":memory:":
        raise InvalidInput("database: one in memory would forget the budget that was spent; give a file")
    _create_privately(Path(parsed.database))
    pool = sa.create_engine(parsed, hide_parameters=True, connect_args={"timeout": _LOCK_SECONDS})
    sa.event.listen(pool, "connect", _configure_sqlite)
    return Engine(pool, "BEGIN", "BEGIN IMMEDIATE")


def _postgresql(url: sa.URL) -> Engine:
    patience = {"connect_timeout": str(_CONNECT_SECONDS), "tcp_user_timeout": str(1000 * _LOCK_SECONDS)}
    pool = sa.create_engine(
        url.set(query={**patience, **url.query}),
        hide_parameters=True,
        pool_pre_ping=True,  # so that service resumes by itself after an outage
        pool_timeout=_CONNECT_SECONDS,
        connect_args={"prepare_threshold": None},  # a connection pooler in between may not keep prepared statements
    )
    # Read committed, or the snapshot would be taken before the wait for the lock and miss the last writer's commit.
    # The idle time-out frees the lock from a replica that vanished while it held it.
    writing = f"""
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SET LOCAL synchronous_commit = on;
        SET LOCAL lock_timeout = '{_LOCK_SECONDS}s';
        SET LOCAL idle_in_transaction_session_timeout = '{_LOCK_SECONDS}s';
        SELECT pg_advisory_xact_lock({_WRITERS_LOCK})
    """
    return Engine(pool, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY", writing)


def _create_privately(file: Path) -> None:
    """A target's models hold its rows. SQLite gives its side files the permissions of this one."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
    except OSError as error:
        raise Unavailable(f"the database cannot be created at {file}: {error.strerror}") from None


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    _use_write_ahead_log(connection)
    # A debit must survive a power cut. macOS needs `fullfsync` for that; elsewhere it does nothing.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # a deleted model held the target's rows


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Lets readers run beside a writer. If two processes switch a new file together, SQLite does not wait."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
