"""A cluster that is started with the very commands in the docs, on loopback addresses."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from denshare.errors import Unavailable
from denshare.service.cluster import cluster_map

DOCS = Path(__file__).parents[2] / "docs" / "reference" / "scale.md"
NETWORK = "127.0.0.2"  # stands for a machine's address on the cluster's network

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")


@contextmanager
def dask(kind, folder, address, *options, **environment):
    line = re.search(rf"^dask {kind} [^#\n]*", DOCS.read_text(), re.MULTILINE)[0]
    words = re.sub(r"(tcp://)?10\.0\.0\.1(:8786)?", address, line).replace("10.0.0.2", NETWORK).split()
    command = [sys.executable, "-m", *words, *options]
    with subprocess.Popen(command, cwd=folder, env={**os.environ, "TMPDIR": str(folder), **environment}) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def hosts(process):
    return sorted(socket.laddr.ip for socket in process.net_connections() if socket.status == psutil.CONN_LISTEN)


def test_http_stays_on_loopback_and_a_fit_notices_who_leaves_and_who_joins(tmp_path, monkeypatch):
    (other := tmp_path / "other" / "denshare-99.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: denshare\nVersion: 99\n")
    file = tmp_path / "scheduler.json"
    monkeypatch.setattr("denshare.service.cluster._PATIENCE_SECONDS", 60)
    with dask("scheduler", tmp_path, NETWORK, "--port=0", f"--scheduler-file={file}") as scheduler:
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.status() != psutil.STATUS_ZOMBIE
            time.sleep(0.01)
        address = json.loads(file.read_text())["address"]
        with dask("worker", tmp_path, address, "--no-nanny") as worker, cluster_map(address) as remote:
            assert list(remote(abs, [-1])) == [1]
            assert hosts(scheduler) == hosts(worker) == ["127.0.0.1", NETWORK]  # HTTP, and Dask's own protocol

            worker.kill()
            with monkeypatch.context() as impatient:
                impatient.setattr("denshare.service.cluster._DESERTED_SECONDS", 0)
                with pytest.raises(Unavailable, match="has had no workers"):
                    list(remote(abs, [-1]))

            with (
                dask("worker", tmp_path, address, "--no-nanny", PYTHONPATH=str(other.parent)),
                pytest.raises(Unavailable, match="a worker runs denshare 99"),
            ):
                list(remote(abs, [-1]))
