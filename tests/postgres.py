"""A throw-away PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest

from tests.processes import reserved_port

_INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
_OWNER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root


@dataclass(frozen=True)
class Postgres:
    folder: Path
    port: int

    def run(self, program, *arguments):
        command = [Path(_INITDB).resolve().with_name(program), *arguments]
        subprocess.run(command, user=_OWNER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        # A vacuum would change its files while a test reads or measures them, and a busy disk would make it late.
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c autovacuum=off -c fsync=off"
        self.run("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "-D", "data", "--mode", "immediate")

    def new_database(self, encoding="UTF8"):
        server, name = f"postgresql://denshare@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0")
        return f"{server}/{name}"


@contextmanager
def throw_away_server():
    if not _INITDB:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed, so it was not tested")
    with reserved_port() as port, tempfile.TemporaryDirectory() as folder:
        if _OWNER:
            shutil.chown(folder, _OWNER)
        server = Postgres(Path(folder), port)
        server.run(
            "initdb", "-D", "data", "-U", "denshare", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        server.start()
        try:
            yield server
        finally:
            server.crash()
