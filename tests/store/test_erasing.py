"""What a SQLite database's files hold after a model is deleted."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

from denshare.errors import NotFound, Unavailable
from denshare.service.access import LOCAL
from denshare.service.origins import Origins
from denshare.service.target import TargetService
from denshare.store import monitors
from denshare.store.database import Database, url_of
from denshare.store.documents import MODELS

SECRET = "73.190462851"
READER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("BEGIN")
print(connection.execute("SELECT count(*) FROM documents").fetchall(), flush=True)
sys.stdin.readline()
connection.rollback()
print(flush=True)
sys.stdin.read()
"""
# In another process, since closing a file here would drop this one's locks on it.
SEARCH = (
    "import pathlib, sys; print(*(f.name for f in pathlib.Path().iterdir() if sys.argv[1].encode() in f.read_bytes()))"
)


def holders(folder):
    return subprocess.check_output([sys.executable, "-c", SEARCH, SECRET], cwd=folder, text=True).split()


@pytest.fixture
def target(tmp_path):
    with Database(url_of(tmp_path / "store.db")) as database:
        with database.writing() as connection:
            entry = MODELS.add(connection, "lab", MODELS.next_version(connection, "lab"), ["a"], {}, SECRET * 1000)
            monitors.add(connection, entry, SECRET.encode() * 1000, 0.1)
        yield TargetService(database, Origins({}))


@contextmanager
def reader(folder):
    """Another process in the middle of a read. What this yields ends the read, and leaves the database open."""
    command = [sys.executable, "-c", READER, folder / "store.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def finish():
            print(file=process.stdin, flush=True)
            process.stdout.readline()

        process.stdout.readline()
        yield finish


def test_a_deletion_waits_for_a_reader_and_leaves_nothing(target, tmp_path):
    with ThreadPoolExecutor(1) as caller, reader(tmp_path) as finish:
        deletion = caller.submit(target.remove, LOCAL, "lab")
        while target.models("", 1) and not deletion.done():
            with suppress(TimeoutError):
                deletion.result(0.01)
        assert holders(tmp_path)
        assert not deletion.done()
        finish()
        assert deletion.result().versions == [1]
        assert not holders(tmp_path)


def test_a_deletion_that_a_reader_outlasts_says_so_and_can_be_repeated(target, tmp_path, monkeypatch):
    with reader(tmp_path) as finish:
        monkeypatch.setattr("denshare.store.engines._LOCK_SECONDS", 0)
        for _ in range(2):
            with pytest.raises(Unavailable, match="may still hold it; repeat"):
                target.remove(LOCAL, "lab")
        finish()
        with pytest.raises(NotFound):
            target.remove(LOCAL, "lab")
        assert not holders(tmp_path)


def test_a_stale_copy_in_unused_space_goes_too(target, tmp_path):
    """SQLite now and then leaves one when it moves a row. This leaves one for certain."""
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        connection.executescript(f"""
            PRAGMA secure_delete = OFF;
            INSERT INTO datasets VALUES ('{SECRET * 9}', 1, 1, 0);
            DELETE FROM datasets WHERE delta = 1
        """)
    target.remove(LOCAL, "lab")
    assert not holders(tmp_path)
