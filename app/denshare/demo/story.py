"""A large airline shares the shape of its delays, and a small one that knows 30 flights borrows it."""

import json
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from scipy.stats import gaussian_kde

from denshare.demo import plot
from denshare.demo.flights import KNOWN_FLIGHTS, departure_delays
from denshare.demo.plot import LogDensity
from denshare.demo.processes import Service, port_if_free, running
from denshare.density import Floats
from denshare.errors import Unavailable
from denshare.formats.center import Center

_SOURCE_PORT, _TARGET_PORT = 8001, 8002


def run(folder: Path, stay: bool) -> None:
    """Tells the story with two services whose files are in `folder`. If `stay`, they serve on until Ctrl-C."""
    folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinding is what stops the services
    _say("Starting a source and a target, each a process with its own database.")
    with (
        suppress(KeyboardInterrupt),
        running("source", folder, f"--port={port_if_free(_SOURCE_PORT)}") as source,
        running("target", folder, f"--port={port_if_free(_TARGET_PORT)}", f"--source=united={source.url}") as target,
    ):
        try:
            _tell(source, target, folder)
        except httpx.TransportError:
            raise Unavailable("demo_service_silent", folder=str(folder)) from None
        if stay:
            _suggest(source, target)
            _wait(source, target)


def _tell(source: Service, target: Service, folder: Path) -> None:
    center = _publish(source)
    known, unseen = np.split(departure_delays("virgin_america"), [KNOWN_FLIGHTS])
    estimates = {
        "adapted from United's center": _adapt(target, known),
        f"{len(known)} flights alone, denshare": _adapt_ignoring_source(target, known),
        f"{len(known)} flights alone, scipy gaussian_kde": gaussian_kde(known).logpdf,
        "United's center as it is": lambda x: center.density.logpdf(x[:, None]),
    }
    _say(f"\n3. Mean log density of {len(unseen):,} other Virgin America flights, in nats (higher is better):\n")
    for label, log_density in estimates.items():
        _say(f"     {label:40}{log_density(unseen).mean():8.3f}")
    plot.save(folder / "delays.png", estimates, known, unseen)
    _say(f"\n   The plot is {folder / 'delays.png'}")


def _publish(source: Service) -> Center:
    if source.http.get("/source/center").is_success:
        _say(f"\n1. The source, United ({source.url}), reuses its center from an earlier run, at no cost.")
    else:
        delays = departure_delays("united")
        _say(f"\n1. The source, United ({source.url}), fits a private center to {len(delays):,} departure delays.")
        metadata = {"issuer": "United (example)", "population": "Flights from New York in 2013", "units": ["minutes"]}
        _post(source, "/source/fit", x=delays.tolist(), columns=["dep_delay"], resolution=[1], metadata=metadata)
    center = Center.from_json(source.http.get("/source/center").content)
    budget = source.http.get("/source/budget").json()
    _say(
        f"   The center is {len(center.weights)} Gaussian terms, and holds no flight. "
        f"Epsilon spent: {budget['spent_epsilon']:.2f} of {budget['limit_epsilon']:g}."
    )
    return center


def _adapt(target: Service, known: Floats) -> LogDensity:
    _say(f"\n2. The target, Virgin America ({target.url}), fetches it over HTTP and adapts it to {len(known)} flights.")
    report = _post(target, "/target/adapt", x=known.tolist())
    _say(f"   It takes {report['source_share']:.0%} of its density from the source.")
    if gain := report["gain"]:
        _say(
            f"   Cross-validation on those few flights puts the source's worth at {gain['estimate']:+.2f} "
            f"+/- {gain['standard_error']:.2f} nats (verdict: {report['verdict']})."
        )
    return _served(target, report["name"])


def _adapt_ignoring_source(target: Service, known: Floats) -> LogDensity:
    return _served(target, _post(target, "/target/adapt", name="alone", x=known.tolist(), mu=0)["name"])


def _served(target: Service, name: str) -> LogDensity:
    return lambda x: np.array(_post(target, "/density", name=name, x=x.tolist())["log_density"], dtype=float)


def _suggest(source: Service, target: Service) -> None:
    rows = json.dumps({"name": "mine", "x": [-6, -3, 0, 2, 11, 48]})
    _say("\nBoth services are still up. In another terminal, try:\n")
    for arguments in (
        [f"{target.url}/density?x=0&x=15&x=60"],
        [f"{target.url}/target/models/default"],
        [f"{target.url}/target/adapt", "-H", "Content-Type: application/json", "-d", rows],
        [f"{source.url}/source/center"],
        [f"{source.url}/source/budget"],
    ):
        _say(f"  curl {shlex.join(arguments)}")
    _say(f"\nThe routes are listed at {source.url}/docs and {target.url}/docs. Ctrl-C stops both.")


def _wait(*services: Service) -> None:
    while True:
        for service in services:
            if service.process.poll() is not None:
                raise Unavailable("demo_service_stopped", url=service.url, log=str(service.log))
        time.sleep(0.5)


def _post(service: Service, path: str, **body: Any) -> Any:
    response = service.http.post(path, json=body)
    if not response.is_success:
        raise Unavailable("demo_request_failed", path=path, detail=response.json()["detail"])
    return response.json()


def _say(line: str) -> None:
    print(line, flush=True)
