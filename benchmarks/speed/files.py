"""Large files in and out: a long export beside pandas, and a batch of densities by HTTP beside Python."""

import io
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import denshare
from benchmarks.speed.features import ANALYTES, BY, as_long, people
from benchmarks.speed.timing import report_beside
from denshare.data.groups import Groups
from denshare.demo.processes import running
from denshare.formats.options import TargetInput
from denshare.intake import observed
from denshare.tables import read_table

LINES, POINTS = 2_000_000, 500_000


def long_file():
    samples = LINES // len(ANALYTES)
    by_test = as_long(people(samples, 0))
    by_test["patient"] = np.random.default_rng(0).integers(samples // 2, size=samples)[by_test["sample"]]
    by_sample = by_test.sort_values("sample", kind="stable").assign(
        sample=lambda rows: "S" + rows["sample"].astype(str),
        result=lambda rows: rows.result.astype(str).where(rows.result > 12, "<12"),
    )
    long = {"name": "test", "value": "result"}

    def read(file, options):
        data = TargetInput.checked({"x": read_table(file, private=False), "routine": True, **options})
        return observed(data, ANALYTES, Groups.of(BY))

    def pivot(file):
        return pd.read_csv(io.BytesIO(file)).pivot(index="sample", columns="test", values="result")

    for label, rows, options in [
        ("with one result a person", by_test, {"long": long, "person": "patient"}),
        ("with ids of text and censored results", by_sample, {"long": long | {"id": "sample"}}),
    ]:
        file = rows.to_csv(index=False).encode()
        work = f"Read a long file of {LINES:,} lines, {label}"
        report_beside(work, partial(read, file, options), "pandas' read and pivot", partial(pivot, file))


def densities():
    source, target, rows = (people(count, count)[ANALYTES[:1]] for count in (20_000, 42, POINTS))
    model = denshare.adapt(center := denshare.fit_source(source), target)
    bodies = {
        "CSV": (rows.to_csv(index=False).encode(), "text/csv"),
        "JSON": (json.dumps({"x": rows[ANALYTES[0]].tolist()}).encode(), "application/json"),
        "Parquet": (rows.to_parquet(), "application/octet-stream"),
    }
    with tempfile.TemporaryDirectory() as scratch, running("target", Path(scratch)) as service:
        with denshare.Client(service.url) as client:
            client.adapt(target, center=center)

        def ask(content, media_type):
            service.http.post("/density", content=content, headers={"Content-Type": media_type}).raise_for_status()

        for kind, body in bodies.items():
            work = f"`POST /density`, {POINTS:,} points as {kind}"
            report_beside(work, partial(ask, *body), "`pdf` in Python", partial(model.pdf, rows))
