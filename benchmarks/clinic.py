"""Limits from a panel and a laboratory's routine results, beside reflimR's and refineR's from the same results.

python -m benchmarks.clinic [--seed 0] [--only accuracy]

The two are left out unless `Rscript` has them.
"""

import io
import shutil
import subprocess
import time

import numpy as np
import pandas as pd
from scipy.special import ndtri

import denshare
from benchmarks.parts import run
from denshare.demo import laboratory
from denshare.formats.options import TargetInput
from denshare.intake import observed
from denshare.tables import read_table

TESTS = ["ALT (U/L)", "Creatinine (mg/dL)", "Potassium (mmol/L)", "Urate (mg/dL)"]
SHARES = np.array([0.025, 0.975])
RIVALS = {
    "reflimR": "reflimR::reflim(x, plot.it = FALSE)$limits[1:2]",
    "refineR": "refineR::getRI(refineR::findRI(x))$PointEst",
}
STUDIES = 40


def people(file):
    return pd.read_csv(io.BytesIO(file)).dropna(subset=TESTS)


def made_ill(rows, count, rng, share=0.15):
    """So many of `rows`, with a share of their results moved by a few deviations, mostly up."""
    drawn = rows.sample(count, replace=count > len(rows), random_state=rng)
    for test in rows.columns[2:]:
        step, spread = np.diff(np.unique(rows[test].dropna())).min(), np.log(rows[test].clip(0.05)).std()
        moves = (rng.random(count) < share) * rng.choice([1, -1], count, p=[0.75, 0.25]) * rng.gamma(3, 1, count)
        drawn[test] = ((drawn[test] * np.exp(spread * moves) / step).round().clip(1) * step).round(6)
    return drawn


def groups_of(rows):
    return [own for _, own in rows.groupby(["Sex", pd.cut(rows.Age, laboratory.BY["Age"], right=False)])]


def error(healthy, limits):
    """In normal scores, with ties in the limit's favour."""
    values, step = np.sort(healthy), np.diff(np.unique(healthy)).min()
    below, up_to = (values.searchsorted(np.add(limits, side * step / 2)) / len(values) for side in (-1, 1))
    return np.abs(ndtri(SHARES.clip(below, up_to).clip(0.002, 0.998)) - ndtri(SHARES)).mean()


def by_rival(call, samples):
    """NaN where it gives no limits. None if it is not installed."""
    script = f"""loadNamespace("{call.split("::")[0]}")
    for (line in readLines("stdin")) {{
        x <- as.numeric(strsplit(line, " ")[[1]])
        cat("limits", tryCatch(as.numeric(c({call}, NA, NA)[1:2]), error = function(e) c(NA, NA)), "\\n")
    }}"""
    text = "".join(" ".join(map(str, own)) + "\n" for own in samples)
    done = shutil.which("Rscript") and subprocess.run(
        ["Rscript", "-e", script], input=text, text=True, capture_output=True
    )
    if not done or done.returncode:
        return None
    lines = [line.replace("NA", "nan").split()[1:] for line in done.stdout.splitlines() if line.startswith("limits")]
    return np.array(lines, dtype=float)


def accuracy(rng):
    target = people(laboratory.population())[["Sex", "Age", *TESTS]]
    panel = denshare.fit_source(people(laboratory.hospital()), by=laboratory.BY)
    truths = [own[test].to_numpy() for test in TESTS for own in groups_of(target)]
    plain = [[np.quantile(rng.choice(own, 120), SHARES, method="weibull") for own in truths] for _ in range(STUDIES)]
    standard = np.mean([list(map(error, truths, own)) for own in plain])
    print(f"| Results in all | denshare | {' | '.join(RIVALS)} |")
    for count in (100, 300, 1000, 10_000):
        rows, start = made_ill(target, count, rng), time.perf_counter()
        lines = denshare.adapt(panel, rows, routine=True).intervals()
        found = [(np.array([[end.estimate for end in line.ends] for line in lines]), time.perf_counter() - start)]
        samples = [own[test].tolist() for test in TESTS for own in groups_of(rows)]
        for name, call in RIVALS.items():
            start = time.perf_counter()
            is_run = name != "refineR" or count >= 1000  # it asks for 1,000 in each group, and takes minutes
            found.append((by_rival(call, samples) if is_run else None, time.perf_counter() - start))
        print(f"| {count:,} | {' | '.join(_shown(truths, *own, standard) for own in found)} |", flush=True)


def _shown(truths, limits, seconds, standard):
    if limits is None:
        return "not run"
    errors = [error(*own) for own in zip(truths, limits, strict=True) if not np.isnan(own[1]).any()]
    lacking = f", {len(truths) - len(errors)} of {len(truths)} missing" * (len(errors) < len(truths))
    return f"{np.mean(errors) / standard:.2f} in {seconds:.1f} s{lacking}" if errors else "none"


def verification(rng):
    """Of typed limits for one log-normal analyte, with 15% of the results ill."""
    print("| Fault of the limits | Rejected, of 100 | Of 300 | Of 1,000 |")
    faults = {"None": (0, 1), "Half a deviation off": (0.5, 1), "One deviation off": (1, 1)}
    for label, (shift, width) in (
        faults | {"1.5 times too narrow": (0, 1 / 1.5), "1.5 times too wide": (0, 1.5)}
    ).items():
        limits, shares = {"x": (30 * np.exp(0.3 * (shift + width * ndtri(SHARES)))).round(1).tolist()}, []
        for count in (100, 300, 1000):
            ill = (rng.random((STUDIES, count)) < 0.15) * rng.gamma(3, 1, (STUDIES, count))
            studies = np.round(30 * np.exp(0.3 * (rng.normal(size=ill.shape) + ill)))
            shares.append(
                np.mean([denshare.verify(own, limits, routine=True).results[0].misfit is not None for own in studies])
            )
        print(f"| {label} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


def speed(rng):
    def wide(count):
        cells = {f"t{at}": np.exp(3 + 0.02 * (1 + at) * rng.normal(size=count)).round(1) for at in range(20)}
        return pd.DataFrame({"Sex": rng.choice(["F", "M"], count), "Age": rng.integers(12, 80, count), **cells})

    def timed(label, work):
        start = time.perf_counter()
        work()
        print(f"{label}: {time.perf_counter() - start:.1f} s", flush=True)

    panel = denshare.fit_source(wide(16_000), by=laboratory.BY)
    for count in (1000, 100_000):
        rows = made_ill(wide(count), count, rng)
        timed(f"Adapting 20 by 6 to {count:,} rows", lambda rows=rows: denshare.adapt(panel, rows, routine=True))
    rows = wide(100_000).assign(patient=rng.integers(0, 60_000, 100_000)).rename_axis("sample").reset_index()
    file = rows.melt(["sample", "patient", "Sex", "Age"]).to_csv(index=False).encode()
    options = {"long": {"name": "variable", "value": "value"}, "person": "patient", "routine": True}

    def read():
        observed(TargetInput.checked({"x": read_table(file, private=False), **options}), panel.columns, panel.groups)

    timed("Reading 2 million lines", read)
    timed(
        "pandas' read and pivot",
        lambda: pd.read_csv(io.BytesIO(file)).pivot(index="sample", columns="variable", values="value"),
    )


if __name__ == "__main__":
    run(__doc__, accuracy, verification, speed)
