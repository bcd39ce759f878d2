"""How near a panel's limits come to the truth, beside the standard method, and how long a panel takes.

    python -m benchmarks.panels [--seed 0] [--only accuracy|bands|speed]

An error is a limit's mean distance from the truth, over that of the standard method with 120 volunteers in each group.
"""

import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import denshare
from benchmarks.parts import run
from denshare.demo import laboratory
from denshare.demo.processes import running
from denshare.demo.yardstick import Yardstick, by_group, limits_in

ENDS = [0.025, 0.975]
RELEASES, DRAWS = 6, 5


def accuracy(rng):
    source, people = (pd.read_csv(io.BytesIO(file)) for file in (laboratory.hospital(), laboratory.population()))
    panels = [denshare.fit_source(source, by=laboratory.BY) for _ in range(RELEASES)]
    yardstick = Yardstick(panels[0].resolution, rng)
    groups = people.groupby(["Sex", pd.cut(people.Age, laboratory.BY["Age"], right=False)])
    alone = yardstick.error(np.array([yardstick.own_limits(7) for _ in range(30)]))
    unchanged = yardstick.error(yardstick.unrounded_limits(by_group(laboratory.hospital())))
    print("| Method | Volunteers | Error | 90% ranges hold |\n|---|---|---|---|")
    print(f"| The standard method | 720 | 1.00 | |\n| Their own quantiles | 42 | {alone:.2f} | |")
    print(f"| The hospital's exact limits | 0 | {unchanged:.2f} | |")
    for count in (3, 7, 20):
        studies = ((panel, groups.sample(count, replace=True, random_state=rng)) for panel in panels * DRAWS)
        estimate, low, high = np.swapaxes([limits_in(denshare.adapt(*study).intervals()) for study in studies], 0, 1)
        held = np.mean((low <= yardstick.truth) & (yardstick.truth <= high))
        print(f"| denshare | {6 * count} | {yardstick.error(estimate):.2f} | {held:.0%} |", flush=True)


def children(count, rng):
    """Twelve made-up analytes that change with age as a child's do: steadily, in infancy, or at puberty by sex."""
    sex, age = rng.choice(["F", "M"], count), rng.uniform(1, 18, count)
    trends = [age / 8, 2 * np.exp(-age / 3), 2 * (sex == "M") / (1 + np.exp(13.5 - age)), 0 * age] * 3
    values = {f"x{at}": np.exp(3 + 0.2 * (trend + rng.normal(size=count))) for at, trend in enumerate(trends)}
    return pd.DataFrame({"sex": sex, "age": age, **values})


def bands(rng):
    people = children(1_000_000, rng)
    truth = np.log(people.groupby(["sex", people.age.astype(int)])[people.columns[2:]].quantile(ENDS).to_numpy())
    print("| Bands | Error at each year of age, in standard deviations | Withheld |\n|---|---|---|")
    for edges in ([1, 6, 12, 18], list(range(1, 19))):
        places, errors = np.searchsorted(edges, range(1, 18), side="right") - 1, []
        for _ in range(RELEASES):
            panel = denshare.fit_source(children(11_000, rng), by={"sex": ["F", "M"], "age": edges})
            for _ in range(3):
                found = limits_in(denshare.adapt(panel, children(42, rng)).intervals())[0]
                by_year = found.reshape(2, -1, 2, 12)[:, places].reshape(truth.shape)
                errors.append(np.abs(np.log(by_year) - truth) / 0.2)
        print(
            f"| {len(edges) - 1} for each sex | {np.nanmean(errors):.2f} | {np.isnan(errors).mean():.1%} |", flush=True
        )


def made_up(count, columns, rng):
    values = {f"x{at}": rng.lognormal(3, 0.3, count).round(1) for at in range(columns)}
    return pd.DataFrame({"sex": rng.choice(["F", "M"], count), "age": rng.integers(0, 100, count), **values})


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def command(folder, *arguments):
    """Its seconds and its peak memory in MB."""
    line = [sys.executable, "-m", "denshare.cli", *arguments, "--database", f"sqlite:///{folder}/store.db"]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def speed(rng):
    print("| Work | Seconds |\n|---|---|")
    for columns, count, rows in ((20, 3, 16_000), (20, 30, 160_000), (200, 3, 160_000)):
        by = {"sex": ["F", "M"], "age": np.linspace(0, 100, count + 1).tolist()}
        source, volunteers, size = (
            made_up(rows, columns, rng),
            made_up(14 * count, columns, rng),
            f"{columns} by {2 * count}",
        )
        panel, seconds = timed(lambda: denshare.fit_source(source, by=by))  # noqa: B023
        print(f"| `fit_source`, {size}, {rows:,} rows | {seconds:.2f} |")
        model, seconds = timed(lambda: denshare.adapt(panel, volunteers))  # noqa: B023
        print(
            f"| `adapt`, {size} | {seconds:.2f} |\n| `intervals`, {size} | {timed(model.intervals)[1]:.3f} |",
            flush=True,
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder, by = Path(scratch), ["--by", "sex=F,M", "--by", "age=0,20,50,100", "--all-columns"]
        made_up(16_000, 20, rng).to_csv(folder / "small.csv", index=False)
        made_up(42, 20, rng).to_csv(folder / "volunteers.csv", index=False)
        for part in range(10):
            pq.write_table(pa.table(made_up(1_000_000, 20, rng)), folder / f"part-{part}.parquet")
        for label, arguments in {
            "`denshare fit`, 20 by 6, 16,000 rows": ["fit", "small.csv", *by, "-o", "panel.json"],
            "`denshare adapt`": ["adapt", "panel.json", "volunteers.csv"],
            "`denshare fit`, 10,000,000 rows of Parquet": ["fit", "part-*.parquet", *by],
        }.items():
            print("| {} | {:.1f}, in {:.0f} MB |".format(label, *command(folder, *arguments)), flush=True)
        with running("target", folder) as service, denshare.Client(service.url) as client:
            client.adapt(pd.read_csv(folder / "volunteers.csv"), center=denshare.Panel.load(folder / "panel.json"))
            seconds = [timed(lambda: service.http.get("/intervals").raise_for_status())[1] for _ in range(11)]
            print(
                f"| `GET /intervals`, the first and then the median | {seconds[0]:.3f}, {np.median(seconds[1:]):.3f} |"
            )


if __name__ == "__main__":
    run(__doc__, accuracy, bands, speed)
