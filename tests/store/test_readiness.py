"""A database that is full or read-only."""

import os
import subprocess
import sys
import tempfile

import psutil
import psycopg
import pytest

from denshare.demo.processes import running
from denshare.errors import Unavailable
from denshare.service.access import LOCAL
from denshare.service.source import SourceService
from denshare.store.database import Database


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
def test_a_full_database_is_not_ready_until_it_has_room_again(tmp_path, source_rows):
    with running("source", tmp_path) as source:

        def statuses(largest_file):
            server = psutil.Process(source.process.pid)
            for process in [server, *server.children(recursive=True)]:
                process.rlimit(psutil.RLIMIT_FSIZE, (largest_file, psutil.RLIM_INFINITY))
            fit = source.http.post("/source/fit", json={"x": source_rows})
            return fit.status_code, source.http.get("/readyz").status_code, source.http.get("/healthz").status_code

        assert statuses(4096) == (503, 503, 200)
        assert statuses(psutil.RLIM_INFINITY) == (201, 200, 200)


def test_checks_do_not_grow_the_database(url, tmp_path):
    with Database(url) as database:

        def size():
            database.check_writable()
            if url.startswith("sqlite"):
                return sum(file.stat().st_size for file in tmp_path.iterdir())
            with database.reading() as connection:
                return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()

        assert size() == size() == size()


def test_a_file_that_has_become_read_only_is_not_ready():
    script = """
import os, sys
from denshare.notices import sentences
from denshare.store.database import Database, Path, url_of
Database(url_of(Path("warm.db"))).close()  # loads the libraries while they can be read
sentences()
if os.getuid() == 0:
    os.setuid(65534)  # root may write to anything
with Database(url_of(Path("store.db"))) as database:
    database.check_writable()
    print("ready")
    os.chmod("store.db", 0o400)
    database.check_writable()
"""
    with tempfile.TemporaryDirectory() as folder:
        if os.getuid() == 0:
            os.chown(folder, 65534, -1)
        run = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert run.stdout == "ready\n"
    assert run.stderr.endswith("the database cannot be used just now\n")


def alter(url, change):
    server, _, name = url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} {change}")


@pytest.mark.parametrize("setting", ["default_transaction_read_only = on", "temp_file_limit = '512kB'"])
def test_postgresql_is_not_ready_while_it_is_read_only_or_has_no_room(postgres, setting):
    with Database(url := postgres.new_database()) as database:
        alter(url, f"SET {setting}")
        with pytest.raises(Unavailable):
            database.check_writable()
        alter(url, "RESET ALL")
        database.check_writable()


def test_sessions_that_began_read_only_are_replaced(postgres):
    Database(url := postgres.new_database()).close()
    alter(url, "SET default_transaction_read_only = on")
    with Database(url) as database:
        with pytest.raises(Unavailable):
            SourceService(database).set_limit(LOCAL, "default", 1)
        alter(url, "RESET ALL")
        SourceService(database).set_limit(LOCAL, "default", 1)
