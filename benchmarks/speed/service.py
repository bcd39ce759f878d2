"""The service under load from `wrk`, on loopback, and the command's start."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.timing import report, seconds, shown
from denshare.demo.flights import departure_delays
from denshare.demo.processes import running
from denshare.service.access import AccessService
from denshare.store.database import Database, url_of
from tests.postgres import throw_away_server

SECONDS = 4
QUESTION = "/density?x=15"
SCRIPTS = {
    "fit hospital.csv --by sex=F,M --by age=12,20,50,80 --all-columns -o panel.json": (
        "fit_source(read_csv('hospital.csv'), by={'Sex': ['F', 'M'], 'Age': [12, 20, 50, 80]}).save('panel.json')"
    ),
    "adapt panel.json volunteers.csv": "adapt(Panel.load('panel.json'), read_csv('volunteers.csv')).save('model.json')",
}


def load(service, path, connections, during=lambda: time.sleep(SECONDS)):
    """Requests a second, and the 99th percentile of their times, for as long as `during` runs."""
    command = ["wrk", "--latency", "-t1", f"-c{connections}", "-d300s", service.url + path]
    command += ["-H", f"Authorization: {service.http.headers['Authorization']}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            during()
        finally:
            wrk.send_signal(signal.SIGINT)
        printed = wrk.stdout.read()
    if "Non-2xx" in printed:
        raise RuntimeError(f"some requests failed:\n{printed}")
    tail, unit = re.search(r"99%\s+([\d.]+)(us|ms|s)", printed).groups()
    return float(re.search(r"Requests/sec:\s+([\d.]+)", printed)[1]), float(tail) * {"us": 1e-6, "ms": 1e-3, "s": 1}[
        unit
    ]


@contextmanager
def serving(folder, url):
    """A replica, whose client has an admin key."""
    with Database(url) as database:
        key, _ = AccessService(database).create_key(["admin"])
    with running("both", folder, f"--database={url}") as service:
        service.http.headers["Authorization"] = f"Bearer {key}"
        yield service


def add_model(service):
    fit = {"x": departure_delays("united").tolist(), "resolution": [1]}
    service.http.post("/source/fit", json=fit).raise_for_status()
    service.http.post("/target/adapt", json={"x": departure_delays("virgin_america")[:30].tolist()}).raise_for_status()


def requests():
    rows = np.random.default_rng(0).lognormal(size=(2_000_000, 6)).round(3)
    large_fit = json.dumps({"name": "large", "x": rows.tolist()}).encode()
    with tempfile.TemporaryDirectory() as name, serving(Path(name), url_of(Path(name) / "speed.db")) as service:
        add_model(service)
        # In short turns, since a shared machine's speed wanders from one second to the next.
        turns = [load(service, path, 32, partial(time.sleep, 1))[0] for path in (QUESTION, "/healthz") * 10]
        rate, empty = np.mean(turns[::2]), np.mean(turns[1::2])
        report(
            "`GET /density`, one point, with a key",
            f"{rate:,.0f} a second",
            f"`/healthz`: {empty:,.0f} a second",
            f"{rate / empty:.0%}",
        )
        fit = partial(service.http.post, "/source/fit", content=large_fit, headers={"Content-Type": "application/json"})
        during = (partial(time.sleep, SECONDS), lambda: fit().raise_for_status())
        idle, busy = np.median([[load(service, QUESTION, 4, work)[1] for work in during] for _ in range(3)], axis=0)
        report(
            "Its p99 during a fit of 2,000,000 rows of six columns",
            shown(busy),
            f"Idle: {shown(idle)}",
            f"{busy / idle:.1f} times idle",
        )


def replicas():
    with tempfile.TemporaryDirectory() as name, throw_away_server() as postgres:
        url = postgres.new_database()
        with serving(Path(name), url) as one, serving(Path(name), url) as two, ThreadPoolExecutor(2) as callers:
            add_model(one)
            alone, _ = load(two, QUESTION, 32)
            both = sum(rate for rate, _ in callers.map(lambda replica: load(replica, QUESTION, 32), (one, two)))
    report(
        "The same from two replicas on one PostgreSQL",
        f"{both:,.0f} a second",
        f"One replica: {alone:,.0f} a second",
        f"{both / alone:.1f} times",
    )


def start():
    """A command also keeps the ledger or stores the model, which a script does not."""
    program = Path(sys.executable).with_name("denshare")
    with tempfile.TemporaryDirectory() as folder:
        settings = {**os.environ, "DENSHARE_DATABASE": url_of(Path(folder) / "speed.db")}

        def timed(*command):
            return seconds(lambda: subprocess.run(command, cwd=folder, env=settings, capture_output=True, check=True))

        report("`denshare --help`", shown(timed(program, "--help")))
        timed(program, "examples")
        for arguments, work in SCRIPTS.items():
            ours = timed(program, *arguments.split())
            script = timed(sys.executable, "-c", f"from denshare import *; from pandas import read_csv; {work}")
            ratio = f"{ours / script:.1f} times the time"
            report(
                f"`denshare {arguments.split()[0]}`, 15 by 6", shown(ours), f"A Python script: {shown(script)}", ratio
            )
