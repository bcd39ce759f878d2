"""The limits of a small band that lies far from all others, and of a small band beside it that does not.

python -m benchmarks.apart [--seed 0] [--only bands]

An error is a limit's distance from the truth, in the deviations of the band's own bell.
"""

from itertools import product

import numpy as np
import pandas as pd

import denshare
from benchmarks.parts import run

FITS, COLUMNS, LARGE_BANDS = 8, "abcdef", [1200] * 5
KINDS = "whole", "with another spread", "in part"


def scores_of_a_far_band(kind, rng):
    """A way to draw them, and their spread."""
    shift, spread = rng.choice([-1, 1]) * rng.uniform(5, 12), 1 if kind == "whole" else 2 ** rng.uniform(-1, 1)
    portion = rng.uniform(0.3, 0.8) if kind == "in part" else 1
    spread = 1 if kind == "in part" else spread
    return lambda count: shift * (rng.random(count) < portion) + spread * rng.normal(size=count), spread


def study(kind, small, rng):
    """The errors, and whether the ranges hold, each (columns, far or near, ends)."""
    sizes = [small, *LARGE_BANDS, small]
    bands, growths = [scores_of_a_far_band(kind, rng) for _ in COLUMNS], rng.uniform(0.02, 0.25, len(COLUMNS))
    rows = pd.DataFrame({"age": np.repeat(np.arange(len(sizes)), sizes)})
    for column, (draw, _), growth in zip(COLUMNS, bands, growths, strict=True):
        rows[column] = 100 * np.exp(growth * np.r_[draw(small), rng.normal(size=len(rows) - small)])
    panel, errors, held = denshare.fit_source(rows, by={"age": list(range(len(sizes) + 1))}), [], []
    for column, (draw, spread), growth in zip(COLUMNS, bands, growths, strict=True):
        far, *_, near = panel.intervals(columns=[column])
        if far.withheld or near.withheld:
            continue
        truths = np.quantile([draw(100_000), rng.normal(size=100_000)], [0.025, 0.975], axis=1).T
        found = [[(end.low, end.estimate, end.high) for end in line.ends] for line in (far, near)]
        low, estimate, high = np.moveaxis(np.log(np.clip(found, 1e-3, None) / 100) / growth - truths[..., None], 2, 0)
        errors.append(np.abs(estimate) / [[spread], [1]])
        held.append((low <= 0) & (high >= 0))
    return np.reshape(errors, (-1, 2, 2)), np.reshape(held, (-1, 2, 2))


def bands(rng):
    print("| Rows | The far band | Error | Over 1 | Ranges hold | The near band's error | Over 1 |")
    for small, kind in product((220, 600), KINDS):
        errors, held = map(np.concatenate, zip(*(study(kind, small, rng) for _ in range(FITS)), strict=True))
        far, near = (f"{own.mean():.2f} | {np.mean(own > 1):.0%}" for own in errors.swapaxes(0, 1))
        print(f"| {small} | {kind} | {far} | {held[:, 0].mean():.0%} | {near} |", flush=True)


if __name__ == "__main__":
    run(__doc__, bands)
