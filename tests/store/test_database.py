import multiprocessing
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from denshare.errors import Conflict, InvalidInput, NotFound, Unavailable
from denshare.store import ledger, tables
from denshare.store.database import Database, url_of
from denshare.store.documents import CENTERS, MODELS


@pytest.fixture
def database(url):
    with Database(url) as opened:
        yield opened


def add(database, shelf, name, text="{}", columns=("a",)):
    with database.writing() as connection:
        return shelf.add(connection, name, shelf.next_version(connection, name), list(columns), {}, text).version


def test_the_migrations_build_the_schema_that_the_queries_assume(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []
        assert MigrationContext.configure(connection).get_current_revision() == tables.REVISION


def test_a_database_that_is_up_to_date_opens_without_the_lock_or_alembic(database, url):
    script = (
        f"import sys, denshare.store.database as d; d.Database({url!r}).close(); sys.exit('alembic' in sys.modules)"
    )
    with database.writing():
        subprocess.run([sys.executable, "-c", script], check=True)


def test_only_the_owner_can_read_the_files(tmp_path):
    with Database(url_of(tmp_path / "new folder 100%?" / "store.db")) as database:
        add(database, MODELS, "lab")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {"new folder 100%?": 0o700, "store.db": 0o600, "store.db-wal": 0o600, "store.db-shm": 0o600}


def test_commits_wait_for_the_disk(url):
    if url.startswith("sqlite"):
        question, wanted = "PRAGMA synchronous", 2
    else:
        url, question, wanted = f"{url}?options=-csynchronous_commit%3Doff", "SHOW synchronous_commit", "on"
    with Database(url) as database, database.writing() as connection:
        assert connection.exec_driver_sql(question).scalar() == wanted


def test_a_failed_transaction_leaves_nothing(database):
    def add_and_fail():
        with database.writing() as connection:
            ledger.add_dataset(connection, ledger.Dataset("half done", 1, 1e-6))
            raise KeyError

    with pytest.raises(KeyError):
        add_and_fail()
    with database.reading() as connection:
        assert ledger.find_dataset(connection, "half done") is None


def test_versions_count_up_per_name_and_kind(database):
    versions = [add(database, CENTERS, "a", "first"), add(database, CENTERS, "a", "second")]
    versions += [add(database, CENTERS, "b"), add(database, MODELS, "a")]
    assert versions == [1, 2, 1, 1]
    with database.reading() as connection:
        assert CENTERS.entry(connection, "a").version == 2
        assert CENTERS.text(connection, "a", 1) == "first"
        with pytest.raises(NotFound, match="the newest is 2"):
            CENTERS.entry(connection, "a", 3)


def test_a_version_is_not_reused_after_its_document_is_removed(database):
    add(database, MODELS, "a")
    with database.writing() as connection:
        assert MODELS.remove(connection, "a") == [1]
    assert add(database, MODELS, "a", columns=["other"]) == 2


def test_names_are_listed_in_pages_by_their_newest_version(database):
    for name in "cabca":
        add(database, CENTERS, name)
    add(database, MODELS, "b")
    with database.writing() as connection:
        CENTERS.remove(connection, "c", 2)
        pages = [CENTERS.newest(connection, *page) for page in [("", 2), ("b", 2), ("", 9, {"b", "z"})]]
    listed = [[(entry.name, entry.version) for entry in page] for page in pages]
    assert listed == [[("a", 2), ("b", 1)], [("c", 1)], [("b", 1)]]


def test_migrations_do_not_race(url):
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(3, spawn) as processes:
        start = manager.Barrier(3, timeout=60)
        assert sorted(processes.map(open_and_add, [url] * 3, [start] * 3)) == [1, 2, 3]


def open_and_add(url, start):
    start.wait()
    with Database(url) as database:
        return add(database, MODELS, "a")


def test_other_columns_are_refused_and_take_no_version(database):
    add(database, MODELS, "a", columns=["u", "v"])
    with pytest.raises(Conflict, match="u, v"):
        add(database, MODELS, "a", columns=["v", "u"])
    assert add(database, MODELS, "a", columns=["u", "v"]) == 2


def test_concurrent_writers_get_distinct_versions(database):
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: add(database, MODELS, "a"), range(40))) == list(range(1, 41))


@pytest.mark.parametrize("url", ["store.db", "sqlite://", "sqlite:///:memory:", "mysql://user:secret@localhost/db"])
def test_a_database_that_cannot_keep_the_ledger_is_refused(url):
    with pytest.raises(InvalidInput, match="database") as refused:
        Database(url)
    assert "secret" not in str(refused.value)


def test_a_file_that_is_not_a_database_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("precious " * 100)
    with pytest.raises(Unavailable) as refused:
        Database(url_of(notes))
    assert "not a database" in refused.value.for_operator
    assert notes.read_text() == "precious " * 100


def test_a_database_of_a_newer_release_is_refused(tmp_path):
    Database(url_of(tmp_path / "store.db")).close()
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer denshare"):
        Database(url_of(tmp_path / "store.db"))
