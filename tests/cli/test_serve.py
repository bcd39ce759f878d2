import os
import shlex
import signal
import socket
import subprocess
import sys

import httpx
import pytest


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", ""], "--host is empty"),
        (["--source-key", "a=secret"], "no --source configures"),
        (["--source", "a=http://localhost", "--source-key", "a=@missing.key"], "missing.key"),
        (["--tls-cert", "missing.pem"], "PEM certificate"),
        (["--role", "boss"], "--role"),
        (["--prot", "1"], "--prot"),
        (["--source", "http://localhost"], "NAME=URL"),
        (["--source", "a=file:///center.json"], "NAME=URL"),
        (["--source", "a=http://localhost", "--source", "a=http://localhost"], "twice"),
        (["--role", "source", "--source", "a=http://localhost"], "another --role"),
        (["--database", "store.db"], "sqlite:///"),
    ],
)
def test_a_bad_option_is_one_line(shell, arguments, cause):
    assert cause in shell.failure(f"serve --port 0 {shlex.join(arguments)}")


def test_a_busy_port_is_one_line(shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in shell.failure(f"serve --port {taken.getsockname()[1]}")


def test_help_loads_no_numerical_web_or_database_code():
    command = [sys.executable, "-X", "importtime", "-m", "denshare.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "serve" in done.stdout
    assert "typer" in imported
    assert not imported & {"fastapi", "httpx", "matplotlib", "numpy", "pyarrow", "sqlalchemy"}


def test_variables_start_two_workers_on_the_default_database_and_ctrl_c_ends_them(tmp_path):
    settings = {"DENSHARE_ROLE": "source", "DENSHARE_PORT": "0", "DENSHARE_WORKERS": "2", "DENSHARE_DATABASE": ""}
    environment = {**os.environ, **settings, "HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "denshare.cli", "serve"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            with httpx.Client(base_url=process.stdout.readline().split()[-1], timeout=60, trust_env=False) as http:
                statuses = [http.get(path).status_code for path in ("/source/budget", "/density?x=0")]
        finally:
            process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)  # returns once no worker holds the pipe open
    assert (statuses, process.returncode) == ([200, 404], 0)
    assert len(list(tmp_path.rglob("denshare/denshare.db"))) == 1
