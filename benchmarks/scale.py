"""Time and peak memory of `denshare fit` on many large files, streamed and on a local cluster.

    python -m benchmarks.scale [--rows 100000000] [--fewer-rows 10000000]

The files go in a temporary folder, at about 9 bytes a number. Memory is resident memory, sampled 20 times a second.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import LocalCluster
from scipy import stats

from denshare import Center

FILE_ROWS = 5_000_000
ROWS_A_PERSON = 5
LAW = stats.lognorm(0.5, scale=90)


def write_parts(folder, rows, columns=1, people=False):
    folder.mkdir()
    rng = np.random.default_rng(0)
    for start in range(0, rows, FILE_ROWS):
        count = min(FILE_ROWS, rows - start)
        table = {"x1": LAW.rvs(count, random_state=rng)}
        table |= {f"x{column}": np.log(table["x1"]) + rng.normal(size=count) for column in range(2, columns + 1)}
        if people:
            table["person"] = rng.integers(rows // ROWS_A_PERSON, size=count)
        pq.write_table(pa.table(table), folder / f"part-{start // FILE_ROWS:03}.parquet")
    return folder


def resident(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def report(title, folder, *options):
    """Runs the command on a ledger of its own, and prints a row of the table."""
    workers = psutil.Process().children(recursive=True) if "--cluster" in options else []
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "center.json")
        line = [
            "fit",
            "part-*.parquet",
            *options,
            "--database",
            f"sqlite:///{scratch}/ledger.db",
            "-o",
            output,
            "--json",
        ]
        started = time.perf_counter()
        command = psutil.Popen(
            [sys.executable, "-m", "denshare.cli", *line], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        own = theirs = 0
        while command.poll() is None:
            own, theirs = max(own, resident([command])), max(theirs, resident(workers))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        answer, errors = command.communicate()
        if command.returncode:
            sys.exit(errors.decode())
        shares = np.linspace(0.001, 0.999, 999)
        error = np.abs(Center.load(output).density.marginal([0]).cdf(LAW.ppf(shares)) - shares).max()
    rows = json.loads(answer)["privacy"]["noisy_rows"]
    on_workers = f"{theirs / 1e6:.0f} MB" if workers else ""
    print(f"| {title} | {rows:,} | {seconds:.1f} s | {own / 1e6:.0f} MB | {on_workers} | {error:.5f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--fewer-rows", type=int, default=10_000_000, help="for six columns, and for --person")
    options = parser.parse_args()
    rows, fewer = options.rows, options.fewer_rows
    print("| Fit | Noisy count | Time | Peak memory | Both workers | Largest CDF error |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        plain = write_parts(Path(scratch, "plain"), rows)
        report(f"{rows:,} rows", plain)
        with LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=scratch,
        ) as cluster:
            report("The same on a local cluster", plain, "--cluster", cluster.scheduler_address)
        wide = write_parts(Path(scratch, "wide"), fewer, columns=6)
        report(f"{fewer:,} rows, six columns", wide, *(f"--column=x{column}" for column in range(1, 7)))
        visits = write_parts(Path(scratch, "visits"), fewer, people=True)
        report(f"{fewer:,} rows, {ROWS_A_PERSON} a person, `--person`", visits, "--person", "person")


if __name__ == "__main__":
    main()
