"""A hospital shares its table of results, and a laboratory makes its own table of limits with no volunteer."""

import shlex
import signal
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from denshare.client import Client
from denshare.demo import laboratory
from denshare.demo.processes import Service, running
from denshare.demo.yardstick import STANDARD_VOLUNTEERS, Yardstick, by_group, limits_in
from denshare.errors import Unavailable
from denshare.formats.answers import IntervalTable
from denshare.formats.options import GivenMetadata
from denshare.present import centiles, intervals
from denshare.tables import new_table, read_table
from denshare.target.questions import Intervals

_NAME = "chemistry"
_LINES_SHOWN = 15
_SOURCE_PORT, _TARGET_PORT = 8001, 8002
_EXPORT: dict[str, Any] = {
    "long": {"name": "Test", "value": "Result", "unit": "Unit"},
    "person": "Patient",
    "age": {"born": "Born", "on": "Taken"},
    "where": {"Ward": {"!=": "ITU"}, "Taken": {"<": "2026-04-01"}},
}


def run(folder: Path, stay: bool) -> None:
    """Tells the story with two services whose files are in `folder`. If `stay`, they serve on until Ctrl-C."""
    folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinding is what stops the services
    _say("Starting a source and a target, each a process with its own database.")
    with (
        suppress(KeyboardInterrupt),
        running("source", folder, port=_SOURCE_PORT) as source,
        running("target", folder, f"--source=hospital={source.url}", port=_TARGET_PORT) as target,
    ):
        with Client(source.url) as hospital, Client(target.url) as own:
            _publish(hospital)
            _compare(own, _adapt(own, folder))
        if stay:
            _suggest(source, target)
            _wait(source, target)


def _publish(source: Client) -> None:
    if _NAME in [center.name for center in source.centers()]:
        _say(f"\n1. The hospital ({source.url}) reuses its panel from an earlier run, at no cost.")
    else:
        table = read_table(laboratory.hospital())
        _say(f"\n1. The hospital ({source.url}) fits one private panel to the results of {len(table):,} people.")
        metadata = GivenMetadata(issuer="An example hospital", population="NHANES 2009 to 2016")
        source.fit(table, name=_NAME, dataset=_NAME, by=laboratory.BY, all_columns=True, metadata=metadata)
    budget, columns = source.budget(_NAME), source.center(_NAME).columns
    _say(
        f"   It describes {len(columns)} analytes by sex and age, and holds nobody's results. "
        f"Epsilon spent: {budget.spent_epsilon:.2f} of {budget.limit_epsilon:g}."
    )


def _adapt(target: Client, folder: Path) -> IntervalTable:
    export = read_table(laboratory.export(), private=False)
    target.adapt(export, name=_NAME, source_name=_NAME, routine=True, **_EXPORT)
    _say(f"\n2. The laboratory ({target.url}) fetches it, and adapts it to one month of its routine results.\n")
    table = target.intervals(name=_NAME)
    for line in islice(intervals.as_lines(table), _LINES_SHOWN):
        _say(f"   {line}".rstrip())
    (folder / "intervals.xlsx").write_bytes(new_table(intervals.as_columns(table), "xlsx"))
    centiles.draw(target, Intervals(name=_NAME)).savefig(folder / "intervals.png", dpi=120)
    _say(f"   ...\n\n   All {len(table.intervals)} are in {folder / 'intervals.xlsx'}, and drawn in intervals.png.")
    return table


def _compare(target: Client, table: IntervalTable) -> None:
    target.adapt(read_table(laboratory.volunteers(), private=False), name="volunteers", source_name=_NAME)
    of_volunteers = target.intervals(name="volunteers").intervals
    steps, few = {line.column: line.resolution for line in table.intervals}, laboratory.VOLUNTEERS_IN_A_GROUP
    yardstick = Yardstick(list(steps.values()), np.random.default_rng(0))
    groups = len(yardstick.truth)
    errors = {
        "denshare, routine results alone": yardstick.error(limits_in(table.intervals)[0]),
        f"denshare, {few * groups} volunteers": yardstick.error(limits_in(of_volunteers)[0]),
        f"the standard method, {STANDARD_VOLUNTEERS * groups} volunteers": 1.0,
        "the hospital's exact limits": yardstick.error(yardstick.unrounded_limits(by_group(laboratory.hospital()))),
        f"plain quantiles of {few * groups} volunteers": yardstick.error(yardstick.own_limits(few)),
    }
    _say("\n3. How far the limits lie from those of the laboratory's whole population (lower is better):\n")
    for label, error in errors.items():
        _say(f"     {label:40}{error:6.2f}")


def _suggest(source: Service, target: Service) -> None:
    cell = f"name={_NAME}&column=ALT&given=sex:F&given=age:34"
    _say("\nBoth services are still up. In another terminal, try:\n")
    for url in (
        f"{target.url}/density?{cell}&x=10&x=20&x=60",
        f"{target.url}/interval?{cell}",
        f"{target.url}/intervals?name={_NAME}&column=Sodium",
        f"{source.url}/source/center?name={_NAME}",
        f"{source.url}/source/budget?dataset={_NAME}",
    ):
        _say(f"  curl {shlex.quote(url)}")
    _say(f"\nThe routes are listed at {source.url}/docs and {target.url}/docs. Ctrl-C stops both.")


def _wait(*services: Service) -> None:
    while True:
        for service in services:
            if service.process.poll() is not None:
                raise Unavailable("demo_service_stopped", url=service.url, log=str(service.log))
        time.sleep(0.5)


def _say(line: str) -> None:
    print(line, flush=True)
