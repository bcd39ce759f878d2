"""How near the limits from routine results come to those of the healthy rows alone, at epsilon 1.

    python -m benchmarks.routine [--seed 0] [--only column|panel|speed]

For one column, an error is in the healthy population's normal scores. For a panel it is as in benchmarks.panels.
"""

import io
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import inv_boxcox, ndtr, ndtri

import denshare
from benchmarks.clinic import RIVALS, by_rival, groups_of
from benchmarks.parts import run
from denshare.demo import laboratory
from denshare.demo.yardstick import Yardstick, limits_in

ENDS = ndtri([0.025, 0.975])
SCORES = np.linspace(-3.3, 3.3, 133)
RELEASES, DRAWS = 4, 8  # of a panel
KINDS = {
    "shifted up": lambda of, rng: of.healthy + rng.uniform(2.5, 4) * of.spread,
    "on both sides": lambda of, rng: of.healthy + rng.uniform(1.5, 6, of.count) * of.spread * np.where(of.rises, 1, -1),
    "skewed by factors": lambda of, rng: of.healthy * np.where(of.rises, of.up, of.down) ** rng.gamma(4, 1, of.count),
    "low, overlapping": lambda of, rng: of.low * of.down ** rng.normal(1, 1.2, of.count),
    "spread evenly": lambda of, rng: rng.uniform(max(of.low - 2 * of.spread, 0), of.high + 10 * of.spread, of.count),
    "starting abruptly inside the interval": lambda of, rng: of.inside + rng.exponential(3 * of.spread, of.count),
}


def ill(kind, count, known, rng):
    """Results of ill people, beside the `known` ones of healthy people."""
    low, middle, inside, high = np.quantile(known, [0.025, 0.5, 0.9, 0.975])
    factors = {"up": (high / middle) ** 0.5, "down": (max(low, middle / 20) / middle) ** 0.5}
    people = {"count": count, "healthy": rng.choice(known, count), "rises": rng.random(count) < 0.7}
    of = SimpleNamespace(low=low, inside=inside, high=high, spread=(high - low) / 3.92, **factors, **people)
    return np.abs(KINDS[kind](of, rng))


def made_ill(values, kind, rng, share=0.2):
    known, is_ill = values[~np.isnan(values)], (rng.random(len(values)) < share) & ~np.isnan(values)
    results = values.copy()
    results[is_ill] = ill(kind, is_ill.sum(), known, rng)
    return results


def _populations(rng):
    """Healthy values before rounding, and their recording step: made up, then the example's adult men."""
    for _ in range(15):
        power = rng.random()
        variation = np.exp(rng.uniform(np.log(0.03), np.log(0.55 - 0.3 * power)))
        scores = rng.normal(size=rng.choice([5000, 20_000, 50_000])).clip(-3.5)
        yield "made up", 100 * inv_boxcox(variation * scores, power), 1.0 if variation > 0.05 else 0.1
    people = pd.read_csv(io.BytesIO(laboratory.hospital())).query("Sex == 'M' and Age >= 20")
    for _, column in people.iloc[:, 2:].items():
        values = column.dropna().to_numpy()
        step = next(step for step in (1, 0.1, 0.01) if np.allclose(values / step, np.round(values / step)))
        yield "NHANES", np.abs(values + step * rng.uniform(-0.5, 0.5, len(values))), step


def column(rng):
    populations, seconds = list(_populations(rng)), []
    print("| The ill | Made up | NHANES | Plain quantiles | 90% ranges hold |\n|---|--:|--:|--:|--:|")
    for kind in [None, *KINDS]:
        errors, plain, held = {}, [], []
        for source, healthy, step in populations:
            values = np.round((made_ill(healthy, kind, rng) if kind else healthy) / step) * step
            start = time.perf_counter()
            center = denshare.fit_source(values, routine=True, bounds=[[0, None]])
            seconds.append(time.perf_counter() - start)
            ends = [[end.estimate, end.low, end.high] for end in center.interval().ends]
            found = np.column_stack([ends, np.quantile(values, ndtr(ENDS))])
            estimate, low, high, own = np.interp(found, np.quantile(healthy, ndtr(SCORES)), SCORES).T - ENDS
            errors.setdefault(source, []).append(np.abs(estimate))
            plain.append(np.abs(own))
            held.append((low <= 0) & (high >= 0))
        figures = " | ".join(f"{np.mean(own):.2f}" for own in (*errors.values(), plain))
        print(f"| {(kind or 'none').capitalize()} | {figures} | {np.mean(held):.0%} |", flush=True)
    print(f"\nA fit takes {np.median(seconds):.2f} s at the median, and {max(seconds):.2f} s at most.")


def panel(rng):
    source, people = (pd.read_csv(io.BytesIO(file)) for file in (laboratory.hospital(), laboratory.population()))
    steps = denshare.fit_source(source, by=laboratory.BY).resolution
    yardstick = Yardstick(steps, rng)
    in_source, in_target = (
        own.groupby(["Sex", pd.cut(own.Age, laboratory.BY["Age"], right=False)]) for own in (source, people)
    )
    print("| The ill | With `routine` | Without | 90% ranges hold | Seconds to fit |\n|---|--:|--:|--:|--:|")
    for kind in [None, *KINDS]:
        results, figures = source.copy(), []
        for name, step in zip(source.columns[2:] if kind else [], steps, strict=False):
            values = in_source[name].transform(lambda own: made_ill(own.to_numpy(float), kind, rng))  # noqa: B023
            results[name] = (values / step).round() * step
        for routine in (True, False):
            start = time.perf_counter()
            centers = [denshare.fit_source(results, by=laboratory.BY, routine=routine) for _ in range(RELEASES)]
            seconds = (time.perf_counter() - start) / RELEASES
            studies = ((center, in_target.sample(7, replace=True, random_state=rng)) for center in centers * DRAWS)
            estimate, low, high = np.swapaxes([limits_in(denshare.adapt(*own).intervals()) for own in studies], 0, 1)
            held = np.mean((low <= yardstick.truth) & (yardstick.truth <= high))
            figures.append((yardstick.error(estimate), held, seconds))
        (error, held, seconds), (without, *_) = figures
        label = (kind or "none").capitalize()
        print(f"| {label} | {error:.2f} | {without:.2f} | {held:.0%} | {seconds:.1f} |", flush=True)


def speed(rng):
    """refineR is timed on the first column's cells, and is left out unless `Rscript` has it."""
    results = pd.read_csv(io.BytesIO(laboratory.hospital()))
    tests = results.columns[2:]
    results[tests] = np.transpose([made_ill(results[name].to_numpy(float), "shifted up", rng) for name in tests]).round(
        2
    )
    start = time.perf_counter()
    denshare.fit_source(results, by=laboratory.BY, routine=True)
    ours, cells = time.perf_counter() - start, [own[tests[0]].dropna() for own in groups_of(results)]
    print(f"A panel of {len(tests)} by {len(cells)}: {ours:.1f} s")
    start = time.perf_counter()
    if by_rival(RIVALS["refineR"], cells) is not None:
        theirs = time.perf_counter() - start
        print(
            f"refineR: {theirs / len(cells):.1f} s a cell, and {theirs * len(tests) / ours:.0f} times as long for all"
        )


if __name__ == "__main__":
    run(__doc__, column, panel, speed)
