"""The error of 95% reference limits, and how often their 90% ranges hold. Prints the tables of docs/benchmarks.md.

python -m benchmarks.limits [SEED]

An error is the mean absolute one, over that of the quantiles of 120 rows: under 1 beats the standard way. A width is
in the same unit. The laws are known, so the true limits are exact.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import denshare
from denshare.target.distribution import Distribution

ENDS = np.array([0.025, 0.975])
POPULATION = 200_000
LAWS = {
    "normal": lambda rng, n: rng.normal(140, 2.5, n),
    "log-normal": lambda rng, n: rng.lognormal(3, 0.45, n),
    "gamma": lambda rng, n: rng.gamma(6, 2, n),
    "heavy tails": lambda rng, n: np.abs(90 + 6 * rng.standard_t(4, n)),
    "left tail": lambda rng, n: 100 * rng.weibull(14, n),
    "shoulder": lambda rng, n: rng.normal(50, 5, n) + (rng.random(n) < 0.2) * rng.gamma(4, 3, n),
}
# Target rows, source rows, the usual shift in deviations, the usual change of shape, and slipped decimal points.
SETTINGS = {
    "10 rows": (10, 5000, 0.5, 1, 0),
    "30 rows": (30, 5000, 0.5, 1, 0),
    "120 rows": (120, 5000, 0.5, 1, 0),
    "30 rows, one slipped": (30, 5000, 0.5, 1, 1),
    "30 rows, source 2 deviations off": (30, 5000, 2, 1, 0),
    "30 rows, shape far from the source's": (30, 5000, 0.5, 2.5, 0),
    "30 rows, source of 300 rows": (30, 300, 0.5, 1, 0),
}
CENTERS, DRAWS = 4, 8


def changed(values, shift, reshaping, rng):
    """As at another laboratory: a factor, and in the logarithm a stretch and a slight curve."""
    logs = np.log(values)
    middle, spread = np.median(logs), logs.std()
    standard = (logs - middle) / spread
    stretched = standard * np.exp(reshaping * (rng.normal(0, 0.1) + rng.normal(0, 0.1) * np.tanh(standard / 2)))
    return np.exp(middle + spread * (stretched + shift * rng.choice([-1, 1]) * rng.uniform(0.7, 1.3)))


def figures(limits, truth, unit):
    estimate, low, high = np.transpose([[end.estimate, end.low, end.high] for end in (limits.lower, limits.upper)])
    return {
        "error": np.mean(np.abs(estimate - truth) / unit),
        "held": np.mean((low <= truth) & (truth <= high)),
        "width": np.mean((high - low) / unit),
    }


def truth_and_unit(population, rng):
    truth = np.quantile(population, ENDS)
    standard = np.quantile(rng.choice(population, (300, 120)), ENDS, axis=1, method="weibull").T
    return truth, np.abs(standard - truth).mean(axis=0)


def epsilon_for(source_rows):
    return 1 if source_rows > 500 else 3  # at the default, fewer rows are refused


def level(values):
    return np.exp(stats.trim_mean(np.log(values), 0.1))


def from_rows(law, setting, rng):
    count, source_rows, shift, reshaping, slips = setting
    for _ in range(CENTERS):
        source = law(rng, source_rows)
        center = denshare.fit_source(source, bounds=[[0, None]], epsilon=epsilon_for(source_rows))
        for _ in range(DRAWS):
            population = changed(law(rng, POPULATION), shift, reshaping, rng)
            truth, unit = truth_and_unit(population, rng)
            rows = rng.choice(population, count)
            rows[:slips] *= rng.choice([0.1, 10])
            model, logs = denshare.adapt(center, rows), np.log(rows)
            rivals = {
                "without the source": model.alone.ppf(ENDS),
                "rescaled source": np.quantile(source, ENDS) * level(rows) / level(source),
                "log-normal fit": np.exp(logs.mean() + stats.norm.ppf(ENDS) * logs.std(ddof=1)),
                "sample quantiles": np.quantile(rows, ENDS),
            }
            errors = {name: np.mean(np.abs(ends - truth) / unit) for name, ends in rivals.items()}
            yield figures(model.interval(), truth, unit) | {"set aside": len(model.report.set_aside)} | errors


def from_center(law, source_rows, rng):
    truth, unit = truth_and_unit(law(rng, POPULATION), rng)
    for _ in range(3 * CENTERS):
        center = denshare.fit_source(law(rng, source_rows), bounds=[[0, None]], epsilon=epsilon_for(source_rows))
        yield figures(Distribution.of_center(center).interval(), truth, unit)


def from_pairs(count, noise, rng):
    grid = np.linspace(0.01, 40, 500)
    for shape in (5, 12, 40):
        source = stats.gamma(shape, scale=10 / shape)
        center = denshare.fit_source(grid, y=source.pdf(grid), publish_curve=True)
        for _ in range(2 * DRAWS):
            own = shape * rng.lognormal(0, 0.3)
            target = stats.gamma(own, rng.normal(0, 0.2 * source.std()), 10 / own)
            x = target.ppf((np.arange(count) + rng.uniform(0.1, 0.9, count)) / count)
            model = denshare.adapt(center, x, y=target.pdf(x) * rng.lognormal(0, noise, count))
            yield figures(model.interval(), *truth_and_unit(target.rvs(10 * POPULATION, rng), rng))


def given_age(count, rng):
    def people(size, shift=0.0, slope=0.0, scale=1.0, age=None):
        ages = rng.uniform(20, 80, size) if age is None else np.full(size, age)
        return np.c_[ages, np.exp(4 + shift + (0.006 + slope) * (ages - 50) + scale * rng.normal(0, 0.2, size))]

    for _ in range(CENTERS):
        center = denshare.fit_source(people(20_000), columns=["age", "level"])
        for _ in range(2 * DRAWS):
            change = rng.normal(0, 0.08), rng.normal(0, 0.002), rng.lognormal(0, 0.1)
            model = denshare.adapt(center, people(count, *change))
            for age in rng.uniform(22, 78, 3):
                population = people(POPULATION, *change, age)[:, 1]
                yield figures(model.given({"age": age}).interval(), *truth_and_unit(population, rng))


def show(results):
    table = pd.DataFrame({name: pd.DataFrame(list(runs)).mean() for name, runs in results.items()}).T
    print(table.to_string(float_format="{:.2f}".format), end="\n\n", flush=True)


def main():
    rng = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 2)
    laws = LAWS.values()
    show({name: [run for law in laws for run in from_rows(law, each, rng)] for name, each in SETTINGS.items()})
    show(
        {f"a center of {n} rows": [run for law in laws for run in from_center(law, n, rng)] for n in (300, 5000)}
        | {f"{n} pairs, noise {noise:.0%}": from_pairs(n, noise, rng) for n in (5, 12) for noise in (0, 0.05)}
        | {f"{n} rows, given an age": given_age(n, rng) for n in (10, 30, 120)}
    )


if __name__ == "__main__":
    main()
