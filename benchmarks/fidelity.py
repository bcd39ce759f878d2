"""How closely a center follows each column of its own rows, against a noisy histogram with the same privacy.

    python -m benchmarks.fidelity [--fits 5]

A figure is the Kolmogorov distance in percent, read midway between recorded values and averaged over the columns. The
rival spends its whole budget on one histogram for each column, so it knows nothing of how they go together. It is told
each column's range for free, and is given its best number of bins, spacing and threshold in hindsight.
"""

import argparse
from functools import partial
from importlib.resources import files
from itertools import product

import numpy as np
import pandas as pd

from denshare import fit_source
from denshare.privacy.accounting import rho_for

CHEMISTRY, FLIGHTS = "nhanes_2009_2016.csv.gz", "united.csv"
SOURCES = {  # the file, and the recording step of each column
    "ALT": (CHEMISTRY, {"ALT (U/L)": 1}),
    "Creatinine": (CHEMISTRY, {"Creatinine (mg/dL)": 0.01}),
    "Cholesterol": (CHEMISTRY, {"Cholesterol (mg/dL)": 1}),
    "Sodium": (CHEMISTRY, {"Sodium (mmol/L)": 1}),
    "Air time": (FLIGHTS, {"air_time": 1}),
    "Age and ALP": (CHEMISTRY, {"Age": 1, "ALP (U/L)": 1}),
    "Delays and air time": (FLIGHTS, {"dep_delay": 1, "arr_delay": 1, "air_time": 1}),
    "Liver tests": (CHEMISTRY, {"ALT (U/L)": 1, "AST (U/L)": 1, "GGT (U/L)": 1, "Albumin (g/dL)": 0.1}),
}
TRIALS = [(4000, 0.25), (4000, 1), (4000, 4), (16_000, 1)]  # rows and epsilon
SETTINGS = list(product((8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512), (False, True), (-np.inf, 0, 1, 2)))


def distance(cdf, values, step):
    between = (np.unique(np.rint(values / step))[:, None] + [-0.5, 0.5]).ravel() * step
    return 100 * np.abs(cdf(between) - np.sort(values).searchsorted(between) / len(values)).max()


def of_center(rows, steps, epsilon):
    density = fit_source(rows, resolution=steps, epsilon=epsilon).density
    return np.mean([distance(density.marginal([at]).cdf, rows[:, at], step) for at, step in enumerate(steps)])


def noisy_histogram(values, step, noise, setting, rng):
    """Its distribution function. Bins hold whole steps, and may widen with their distance from the median."""
    bins, widening, threshold = setting
    middle, spread = np.median(values), np.subtract(*np.quantile(values, [0.75, 0.25]))
    ends = np.array([values.min() - step, values.max()])
    edges = np.linspace(*ends, bins + 1)
    if widening:
        edges = middle + spread * np.sinh(np.linspace(*np.arcsinh((ends - middle) / spread), bins + 1))
    edges = np.unique(np.rint(edges / step) + 0.5) * step
    counts = np.histogram(values, edges)[0] + rng.normal(0, noise, len(edges) - 1)
    totals = np.r_[0, np.where(counts > threshold * noise, counts, 0).cumsum()]
    return partial(np.interp, xp=edges, fp=np.maximum.accumulate(totals / totals[-1]).clip(0, 1))


def of_rival(rows, steps, epsilon, fits, rng):
    noise = np.sqrt(len(steps) / (2 * rho_for(epsilon)))

    def mean_distance(setting):
        columns = list(zip(rows.T, steps, strict=True)) * fits
        return np.mean([distance(noisy_histogram(*column, noise, setting, rng), *column) for column in columns])

    return min(map(mean_distance, SETTINGS))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fits", type=int, default=5, help="private fits averaged in each cell")
    fits, rng, ratios = parser.parse_args().fits, np.random.default_rng(0), []
    print(f"| Source | Columns | {' | '.join(f'{size:,} rows, epsilon {epsilon}' for size, epsilon in TRIALS)} |")
    print("|---" * (2 + len(TRIALS)) + "|")
    for name, (file, columns) in SOURCES.items():
        rows = pd.read_csv(files("denshare.demo") / "data" / file)[list(columns)].dropna().to_numpy(float)
        steps = list(columns.values())
        ours = [np.mean([of_center(rows[:size], steps, epsilon) for _ in range(fits)]) for size, epsilon in TRIALS]
        rivals = [of_rival(rows[:size], steps, epsilon, fits, rng) for size, epsilon in TRIALS]
        ratios.append(np.divide(ours, rivals))
        cells = (f"{own:.2f} ({rival:.2f})" for own, rival in zip(ours, rivals, strict=True))
        print(f"| {name} | {len(steps)} | {' | '.join(cells)} |", flush=True)
    print(f"| Over the rival's | | {' | '.join(f'{ratio:.2f}' for ratio in np.exp(np.log(ratios).mean(axis=0)))} |")


if __name__ == "__main__":
    main()
