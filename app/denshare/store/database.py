"""A migrated database and its two kinds of transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from platformdirs import user_data_path

from denshare.errors import Unavailable
from denshare.store.engines import engine_for
from denshare.store.tables import datasets


def url_of(file: Path) -> str:
    return sa.URL.create("sqlite", database=str(file.absolute())).render_as_string()


def default_url() -> str:
    return url_of(user_data_path("denshare", appauthor=False) / "denshare.db")


class Database:
    """Opening one creates a SQLite file if need be, and brings its schema up to date."""

    def __init__(self, url: str) -> None:
        self._engine = engine_for(url)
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
        self._engine.pool.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._transaction(self._engine.begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends.

        Writers take turns across all threads, processes and replicas, so what one has read stays true until it
        commits. That is all that the ledger, the version numbers and the migrations need.
        """
        with self._transaction(self._engine.begin_writing) as connection:
            yield connection

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(sa.select(datasets.c.name).limit(1)).all()

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.pool.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            # A driver's later lines can quote the row that it was writing.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable("the database cannot be used just now", for_operator=cause) from None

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
