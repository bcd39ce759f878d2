"""A migrated database and its two kinds of transaction. Everything particular to SQLite is here."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from platformdirs import user_data_path

from denshare.errors import InvalidInput, Unavailable
from denshare.store.tables import datasets

_LOCK_SECONDS = 30


def url_of(file: Path) -> str:
    return sa.URL.create("sqlite", database=str(file.absolute())).render_as_string()


def default_url() -> str:
    return url_of(user_data_path("denshare", appauthor=False) / "denshare.db")


class Database:
    """Opening one creates its file if need be, and brings its schema up to date."""

    def __init__(self, url: str) -> None:
        _create_privately(_file_of(url))
        self._engine = sa.create_engine(url, hide_parameters=True, connect_args={"timeout": _LOCK_SECONDS})
        sa.event.listen(self._engine, "connect", _configure)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends.

        Writers take turns across all threads and processes, so what one has read stays true until it commits.
        """
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(sa.select(datasets.c.name).limit(1)).all()

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except sa.exc.DatabaseError as error:
            raise Unavailable(f"the database cannot be used: {error.orig}") from None

    def _migrate(self) -> None:
        # A wheel carries the migrations beside this file; a checkout has them at its root.
        here = Path(__file__).parent
        folder = here / "migrations" if (here / "migrations").is_dir() else here.parents[2] / "migrations"
        config = Config()
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise Unavailable("the database was written by a newer denshare, or by another program") from None


def _file_of(url: str) -> Path:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    if not parsed or parsed.drivername != "sqlite" or parsed.query or not parsed.database:
        raise InvalidInput("database: give the URL of a SQLite file, such as sqlite:///denshare.db")
    if parsed.database == ":memory:":
        raise InvalidInput("database: one in memory would forget the budget that was spent; give a file")
    return Path(parsed.database)


def _create_privately(file: Path) -> None:
    """A target's models hold its rows. SQLite gives its side files the permissions of this one."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
    except OSError as error:
        raise Unavailable(f"the database cannot be created at {file}: {error.strerror}") from None


def _configure(connection: sqlite3.Connection, _: object) -> None:
    _use_write_ahead_log(connection)
    # A debit must survive a power cut. macOS needs `fullfsync` for that; elsewhere it does nothing.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")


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
