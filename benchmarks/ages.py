"""Limits as curves of age, beside a quantile spline that has no privacy, and how long they take.

python -m benchmarks.ages [--seed 0] [--only accuracy|speed]

An error is that of the share of unseen people past a limit, in normal scores, averaged over bands of sex and age.
"""

import io
import time

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from sklearn.linear_model import QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

import denshare
from benchmarks.parts import run
from denshare.demo import laboratory

FITS = 6
STEPS = {"ALP (U/L)": 1, "Creatinine (mg/dL)": 0.01, "Phosphate (mg/dL)": 0.1}


def made_up(count, rng, width=3):
    """Each column has a newborn phase and a puberty of its own."""
    age = np.where(rng.random(count) < 0.2, np.exp(rng.uniform(-5.9, 0, count)), rng.uniform(1, 18, count))
    is_male, columns = rng.random(count) < 0.5, {}
    for at in range(width):
        middle = (4 - at % 6) * np.exp(-age / 0.1 / (1 + at % 4)) + age / 9 + at % 3 * is_male * expit(age - 13)
        columns[f"t{at}"] = 100 * np.exp(0.2 * (middle + rng.normal(size=count)))
    return pd.DataFrame({"Sex": np.where(is_male, "M", "F"), "Age": age, **columns})


def by_denshare(seen, unseen, span):
    laws = denshare.fit_source(seen, by={"Sex": ["F", "M"], "Age": {"smooth": span}}, all_columns=True).laws
    return np.transpose(list(laws.flags(unseen).values()))


def by_splines(seen, unseen, _):
    flags = np.full(unseen.iloc[:, 2:].shape, "")
    for sex, own in seen.groupby("Sex"):
        asked = unseen[rows := unseen.Sex.to_numpy() == sex]
        for at, column in enumerate(seen.columns[2:]):
            for share, flag in ((0.025, "L"), (0.975, "H")):
                spline = make_pipeline(SplineTransformer(8), QuantileRegressor(quantile=share, alpha=0))
                limits = spline.fit(own[["Age"]] ** 0.5, own[column]).predict(asked[["Age"]] ** 0.5)
                flags[np.flatnonzero(rows)[(asked[column] - limits) * (share - 0.5) > 1e-9], at] = flag
    return flags


def accuracy(rng):
    people = pd.read_csv(io.BytesIO(laboratory.hospital()))[["Sex", "Age", *STEPS]].dropna()
    people = people.assign(Age=people.Age + 0.5)  # they are whole years
    unrounded = people[1::2].astype(dict.fromkeys(STEPS, float))  # a tie with a limit would count on neither side
    unrounded[list(STEPS)] += rng.uniform(-0.5, 0.5, (len(unrounded), len(STEPS))) * list(STEPS.values())
    studies = {
        "NHANES": (people[::2], unrounded, [12, 80], [12, 15, 20, 30, 45, 60, 80]),
        "Made up": (made_up(10_000, rng), made_up(200_000, rng), [0, 18], [0, 0.02, 0.1, 0.3, 1, 3, 7, 11, 14, 18]),
    }
    print("| Data | denshare | Quantile splines |")
    for label, (seen, unseen, span, edges) in studies.items():
        bands, errors = [unseen.Sex.to_numpy(), np.digitize(unseen.Age, edges)], []
        for method in [by_denshare] * FITS + [by_splines]:
            flags = pd.DataFrame(method(seen, unseen, span))
            shares = [(flags == flag)[flags != "?"].astype(float).groupby(bands).mean() for flag in "LH"]
            errors.append(np.nanmean(np.abs(ndtri(np.clip(shares, 0.002, 1)) - ndtri(0.025))))
        *ours, theirs = errors
        print(f"| {label} | {np.mean(ours):.2f} ({min(ours):.2f} to {max(ours):.2f}) | {theirs:.2f} |", flush=True)


def speed(rng):
    rows, start = made_up(100_000, rng, 20), time.perf_counter()
    panel = denshare.fit_source(rows, by={"Sex": ["F", "M"], "Age": {"smooth": [0, 18]}})
    print(f"Fitting 20 columns from 100,000 rows: {time.perf_counter() - start:.1f} s")
    model, start = denshare.adapt(panel, rows[:200]), time.perf_counter()
    model.flags(rows)
    print(f"Flagging those rows: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    run(__doc__, accuracy, speed)
