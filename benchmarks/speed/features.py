"""Every feature through Python, HTTP and the command line, on a small input and a large one.

Python gets a data frame. The other two get the same rows as a CSV file, and also store what they make.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import denshare
from benchmarks.speed.timing import seconds, shown
from denshare.demo.processes import running

ANALYTES = [f"a{at}" for at in range(12)]
BY = {"sex": ["F", "M"], "age": [0, 30, 60, 100]}
COLUMNS = {"one": ANALYTES[:1], "four": ANALYTES[:4], "panel": [*BY, *ANALYTES]}
PANEL = {"by": ["sex=F,M", "age=0,30,60,100"], "columns": ANALYTES}
LONG = {"name": "test", "value": "result", "id": "sample"}
QUESTION_ROUTES = ("/interval", "/intervals", "/report")


def people(count, seed):
    rng = np.random.default_rng(seed)
    sex, age = rng.choice(["F", "M"], count), rng.integers(0, 100, count)
    shared = rng.normal(size=(count, 1)) + (sex == "M")[:, None] + age[:, None] / 60
    values = 20 * np.exp(0.1 * shared * np.cos(np.arange(12)) + 0.2 * rng.standard_t(9, (count, 12)))
    return pd.DataFrame(values.round(1), columns=ANALYTES).assign(sex=sex, age=age)


def as_long(rows):
    return rows.reset_index(names="sample").melt(["sample", *BY], var_name="test", value_name="result")


@dataclass(frozen=True)
class Feature:
    label: str
    subject: str
    """Which columns its rows have, and which center or model it uses."""
    sizes: tuple[int, ...]
    route: str
    python: Callable
    """Of the rows, the center and the model."""
    options: dict = field(default_factory=dict)
    """As a query or a command line has them."""
    shaped: Callable = lambda rows: rows


def _fit(label, subject, sizes, typed=None, shaped=Feature.shaped, **options):
    def python(rows, *_):
        return denshare.fit_source(rows, **options)

    return Feature(f"Fit {label}", subject, sizes, "/source/fit", python, typed or {}, shaped)


def _adapt(label, subject, sizes):
    return Feature(
        f"Adapt {label}", subject, sizes, "/target/adapt", lambda rows, center, _: denshare.adapt(center, rows)
    )


FEATURES = [
    _fit("one column", "one", (5000, 2_000_000)),
    _fit("four columns", "four", (5000, 500_000), {"columns": COLUMNS["four"]}),
    _fit("routine results", "one", (5000, 2_000_000), {"routine": True}, routine=True),
    _fit("a panel, 12 by 6", "panel", (10_000, 500_000), PANEL, by=BY),
    _fit("it from routine results", "panel", (10_000, 500_000), {**PANEL, "routine": True}, by=BY, routine=True),
    _fit(
        "it from a long table",
        "panel",
        (10_000, 100_000),
        {**PANEL, "long": "name=test,value=result,id=sample"},
        as_long,
        by=BY,
        long=LONG,
        columns=ANALYTES,
    ),
    _adapt("one column", "one", (30, 100_000)),
    _adapt("four columns", "four", (30, 100_000)),
    _adapt("a panel", "panel", (42, 100_000)),
    Feature("One interval", "one", (0,), "/interval", lambda _, __, model: model.interval()),
    Feature("A panel's intervals", "panel", (0,), "/intervals", lambda _, __, model: model.intervals()),
    Feature("Density, one column", "one", (100, 500_000), "/density", lambda rows, _, model: model.pdf(rows)),
    Feature("Score four columns", "four", (100, 100_000), "/score", lambda rows, _, model: model.score(rows)),
    Feature("Flag by a panel", "panel", (100, 100_000), "/score", lambda rows, _, model: model.flags(rows)),
    Feature("Inside, four columns", "four", (100, 100_000), "/inside", lambda rows, _, model: model.inside(rows)),
    Feature(
        "Watch four columns for drift",
        "four",
        (100, 100_000),
        "/target/observe",
        lambda rows, _, model: denshare.DriftMonitor(model).observe(rows),
    ),
    Feature("A panel's report", "panel", (0,), "/report", lambda _, __, model: denshare.html_report(model)),
    Feature("Verify a panel", "panel", (120, 100_000), "/target/verify", lambda rows, _, model: model.verify(rows)),
]


def _arguments(feature, name):
    verb, flags = feature.route.rpartition("/")[2], ["--name", name]
    for option, value in feature.options.items():
        flag = "-c" if option == "columns" else f"--{option}"
        flags += [flag] if value is True else [word for text in np.atleast_1d(value) for word in (flag, text)]
    files = [f"{feature.subject}.json"] * (verb == "adapt") + ["rows.csv"] * (feature.route not in QUESTION_ROUTES)
    saved = ["-o", "answers.csv"] * (verb in ("density", "score", "inside"))
    return [verb, *files, *flags, *saved, *["--dataset", name] * (verb == "fit")]


def _times(feature, size, center, model, folder, service):
    rows = feature.shaped(people(size, size)[COLUMNS[feature.subject]])
    rows.to_csv(folder / "rows.csv", index=False)
    makes = feature.route in ("/source/fit", "/target/adapt")
    name = f"{feature.label} {size}" if makes else feature.subject
    query = {"name": name, **feature.options} | {
        "/source/fit": {"dataset": name},
        "/target/adapt": {"source_name": feature.subject},
    }.get(feature.route, {})
    method, content = ("GET", None) if not size else ("POST", (folder / "rows.csv").read_bytes())
    command = [Path(sys.executable).with_name("denshare"), *_arguments(feature, name)]
    command.append(f"--database=sqlite:///{service.log.with_suffix('.db')}")
    works = (
        lambda: feature.python(rows, center, model),
        lambda: service.http.request(method, feature.route, params=query, content=content).raise_for_status(),
        lambda: subprocess.run(command, cwd=folder, capture_output=True, check=True),
    )

    def afresh():
        """A stored model passes over the rows that an earlier verification has counted."""
        if feature.route == "/target/verify":
            with denshare.Client(service.url) as client:
                client.adapt(people(42, 2)[COLUMNS[feature.subject]], center=center, name=name)

    return [shown(seconds(work, 1 if size > 50_000 else 3, afresh)) for work in works]


def features():
    print("\n| Work | Rows | Python | HTTP | Command |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, running("both", folder := Path(scratch)) as service:
        known = {}
        with denshare.Client(service.url) as client:
            for subject, columns in COLUMNS.items():
                by = {"by": BY} if subject == "panel" else {}
                client.fit(people(20_000, 1)[columns], name=subject, dataset=subject, **by)
                (center := client.center(subject)).save(folder / f"{subject}.json")
                client.adapt(people(42, 2)[columns], center=center, name=subject)
                known[subject] = center, denshare.adapt(center, people(42, 2)[columns])
        for feature in FEATURES:
            for size in feature.sizes:
                times = _times(feature, size, *known[feature.subject], folder, service)
                print(f"| {feature.label} | {f'{size:,}' if size else ''} | {' | '.join(times)} |", flush=True)
