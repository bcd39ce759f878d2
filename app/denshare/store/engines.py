"""Everything that differs between SQLite and PostgreSQL."""

import os
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from denshare.errors import InvalidInput, Unavailable

_LOCK_SECONDS = 30
_CONNECT_SECONDS = 5
_WRITERS_LOCK = int.from_bytes(b"denshare")
_ROOM_KIB = 1024  # more than a fit stores
_READ_ONLY, _UNTRANSLATABLE = "25006", "22P05"  # PostgreSQL's error codes


class Engine(ABC):
    """A pool of connections, and the statement that opens each kind of transaction."""

    begin_reading: str
    begin_writing: str

    def __init__(self, url: sa.URL, connect_args: dict[str, Any], **pooling: Any) -> None:
        self.pool = sa.create_engine(url, hide_parameters=True, connect_args=connect_args, **pooling)
        self.unpooled = sa.create_engine(url, hide_parameters=True, connect_args=connect_args, poolclass=sa.NullPool)

    @abstractmethod
    def check_new(self, connection: sa.Connection) -> None:
        """Refuses an empty database that is unfit for the schema."""

    @abstractmethod
    def check_room(self, connection: sa.Connection) -> None:
        """Fails if a fit could not be stored. Give it an unpooled connection's writing transaction, and roll back."""

    @abstractmethod
    def scrub(self) -> None:
        """Clears the files of what has been deleted, as far as a client of the database can."""


def engine_for(url: str) -> Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    if parsed and parsed.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return _PostgreSQL(parsed.set(drivername="postgresql+psycopg"))
    if not parsed or parsed.drivername != "sqlite" or parsed.query or not parsed.database:
        raise InvalidInput("bad_database_url", field="database")
    if parsed.database == ":memory:":
        raise InvalidInput("database_in_memory", field="database")
    return _SQLite(parsed, Path(parsed.database).absolute())


class _PostgreSQL(Engine):
    begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # Read committed, or the snapshot would be taken before the wait for the lock and miss the last writer's commit.
    # Every level of synchronous_commit but `off` waits for the local disk, and is the operator's to choose.
    # The idle time-out frees the lock from a replica that vanished while it held it.
    begin_writing = f"""
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
        SET LOCAL lock_timeout = '{_LOCK_SECONDS}s';
        SET LOCAL idle_in_transaction_session_timeout = '{_LOCK_SECONDS}s';
        SELECT pg_advisory_xact_lock({_WRITERS_LOCK})
    """

    def __init__(self, url: sa.URL) -> None:
        patience = {"connect_timeout": str(_CONNECT_SECONDS), "tcp_user_timeout": str(1000 * _LOCK_SECONDS)}
        super().__init__(
            url.set(query={**patience, **url.query, "client_encoding": "UTF8"}),
            {"prepare_threshold": None},  # a connection pooler in between may not keep prepared statements
            pool_pre_ping=True,  # so that service resumes by itself after an outage
            pool_timeout=_CONNECT_SECONDS,
        )
        sa.event.listen(self.pool, "handle_error", _on_postgresql_error)

    def check_new(self, connection: sa.Connection) -> None:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding not in ("UTF8", "SQL_ASCII"):  # the second keeps UTF-8 as it comes
            raise InvalidInput("database_encoding", field="database", encoding=encoding)

    def check_room(self, connection: sa.Connection) -> None:
        # A row that is rolled back would stay until a vacuum. This spills to a file beside the tables instead.
        connection.exec_driver_sql(f"""
            UPDATE datasets SET delta = delta WHERE false;
            SET LOCAL work_mem = '64kB';
            SET LOCAL temp_tablespaces = '';
            SELECT count(*) FROM unnest(array_fill(repeat('0', 1024), ARRAY[{_ROOM_KIB}]))
        """)

    def scrub(self) -> None:
        """The server's vacuum, its log and its archives are its operator's."""


def _on_postgresql_error(context: sa.engine.ExceptionContext) -> None:
    code = getattr(context.original_exception, "sqlstate", None)
    if code == _READ_ONLY:
        context.is_disconnect = True  # the pool's sessions would stay read-only after the database has ceased to be
    elif code == _UNTRANSLATABLE:
        raise InvalidInput("name_not_in_encoding")


class _SQLite(Engine):
    begin_reading = "BEGIN"
    begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, url: sa.URL, file: Path) -> None:
        _create_privately(file)
        super().__init__(url, {"timeout": _LOCK_SECONDS})
        self._file = file
        for engine in self.pool, self.unpooled:
            sa.event.listen(engine, "connect", _configure_sqlite)

    def check_new(self, connection: sa.Connection) -> None:
        """Any file will do."""

    def check_room(self, connection: sa.Connection) -> None:
        # This process keeps the file open, and so keeps the rights that it had. A worker does not.
        if not os.access(self._file, os.W_OK):
            raise sqlite3.OperationalError("the database's file is read-only")
        # With no cache the pages go to the end of the log, where the next writer overwrites them.
        connection.exec_driver_sql("PRAGMA cache_size = 1")
        connection.exec_driver_sql(f"CREATE TABLE room AS SELECT zeroblob({1024 * _ROOM_KIB})")

    def scrub(self) -> None:
        with closing(self.unpooled.raw_connection()) as connection:
            cursor = connection.cursor()
            # `secure_delete` misses the copies that a row leaves behind when it moves between pages.
            cursor.execute("PRAGMA temp_store = MEMORY")  # or the other models would pass through a temporary file
            cursor.execute("VACUUM")
            # A checkpoint keeps writers out while it waits for readers, so it waits in short turns.
            cursor.execute("PRAGMA busy_timeout = 250")

            def empty_the_log() -> bool:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                return not cursor.fetchall()[0][0]

            _persist(empty_the_log, pause=0.15)


def _create_privately(file: Path) -> None:
    """A target's models hold its rows. SQLite gives its side files the permissions of this one."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
    except OSError as error:
        raise Unavailable("database_not_created", path=str(file), cause=error.strerror) from None


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    _persist(lambda: _use_write_ahead_log(connection), pause=0.01)
    # A debit must survive a power cut. macOS needs `fullfsync` for that; elsewhere it does nothing.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # a deleted model held the target's rows


def _use_write_ahead_log(connection: sqlite3.Connection) -> bool:
    """Lets readers run beside a writer. If two processes switch a new file together, SQLite does not wait."""
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _persist(succeeds: Callable[[], bool], pause: float) -> None:
    deadline = time.monotonic() + _LOCK_SECONDS
    while not succeeds():
        if time.monotonic() > deadline:
            raise sqlite3.OperationalError("another connection keeps the database busy")
        time.sleep(pause)
