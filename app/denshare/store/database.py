"""A migrated database and its two kinds of transaction."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from platformdirs import user_data_path

from denshare.errors import NotFound, Unavailable
from denshare.store.engines import engine_for
from denshare.store.tables import REVISION

_REST_SECONDS = 0.1  # between checks, which hold the writers' lock


def url_of(file: Path) -> str:
    return sa.URL.create("sqlite", database=str(file.absolute())).render_as_string()


def without_secrets(url: str) -> str:
    return sa.make_url(url).set(query={}).render_as_string(hide_password=True)


def default_url() -> str:
    return url_of(user_data_path("denshare", appauthor=False) / "denshare.db")


class Database:
    """Opening one creates a SQLite file if need be, and brings its schema up to date."""

    def __init__(self, url: str) -> None:
        self._engine = engine_for(url)
        self._next_check = 0.0
        try:
            if self._revisions() != [REVISION]:
                self._migrate()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.pool.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with _transaction(self._engine.pool, self._engine.begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends.

        Writers take turns across all threads, processes and replicas, so what one has read stays true until it
        commits. That is all that the ledger, the version numbers and the migrations need.
        """
        with _transaction(self._engine.pool, self._engine.begin_writing) as connection:
            yield connection

    @contextmanager
    def erasing(self) -> Iterator[sa.Connection]:
        """`writing`, after which no file of a SQLite database holds what was deleted."""
        try:
            with self.writing() as connection:
                yield connection
        except NotFound:
            self._scrub()  # it may have gone in a deletion that was cut short
            raise
        self._scrub()

    def check_writable(self) -> None:
        """Raises `Unavailable` unless a fit could be stored. It connects anew, as a fit does, and keeps nothing."""
        time.sleep(max(0, self._next_check - time.monotonic()))
        try:
            with _transaction(self._engine.unpooled, self._engine.begin_writing) as connection:
                self._engine.check_room(connection)
                connection.rollback()
        finally:
            self._next_check = time.monotonic() + _REST_SECONDS

    def _scrub(self) -> None:
        with _failing_as("deletion_incomplete"):
            self._engine.scrub()

    def _revisions(self) -> list[str]:
        with self.reading() as connection:
            if sa.inspect(connection).has_table("alembic_version"):
                return list(connection.exec_driver_sql("SELECT * FROM alembic_version").scalars())
            self._engine.check_new(connection)
            return []

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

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
                raise Unavailable("database_too_new") from None


@contextmanager
def _transaction(pool: sa.Engine, opening: str) -> Iterator[sa.Connection]:
    with _failing_as("database_unusable"), pool.begin() as connection:
        connection.exec_driver_sql(opening)
        yield connection


@contextmanager
def _failing_as(code: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error) as error:
        # A driver's later lines can quote the row that it was writing.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise Unavailable(code, for_operator=cause) from None
