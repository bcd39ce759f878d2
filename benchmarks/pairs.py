"""Accuracy and time of everything that takes (x, density) pairs: python benchmarks/pairs.py [--tasks N] [--seed N]"""

import argparse
import time

import numpy as np
from rich.console import Console
from rich.table import Table
from scipy import stats

import denshare

GRID = np.linspace(-4, 4, 500)
CURVE_GRID = np.linspace(-6, 6, 300)
LARGEST_GAIN = 500  # so that the shifts that are found exactly do not carry the mean
SKEWED = [(stats.gamma, 3, 12), (stats.lognorm, 0.15, 0.45), (stats.weibull_min, 1.8, 4), (stats.skewnorm, 1, 4)]
CURVES = {
    "normal": ([stats.norm()], None),
    "Cauchy": ([stats.cauchy()], None),
    "log-normal": ([stats.lognorm(1)], [[0, None]]),
    "exponential": ([stats.expon()], [[0, None]]),
    "gamma by t(4)": ([stats.gamma(3), stats.t(4)], None),
    "six gammas": ([stats.gamma(6)] * 6, None),
    "six exponentials": ([stats.expon()] * 6, [[0, None]] * 6),
}


def mixture(weights, means, deviations):
    return lambda x: stats.norm.pdf(x[:, None], means, deviations) @ weights / np.sum(weights)


def standardised(law, like=None):
    mean, deviation = (like or law).mean(), (like or law).std()
    return lambda x: law.pdf(mean + deviation * x) * deviation


def random_modes(rng):
    count = rng.choice([2, 2, 3])
    means = np.linspace(-1, 1, count) * rng.uniform(0.9, 1.7) + rng.normal(0, 0.15, count)
    return rng.dirichlet(np.full(count, 6)), means, rng.uniform(0.45, 0.85, count)


def moved(rng):
    source, shift, scale = mixture(*random_modes(rng)), rng.normal(0, 0.2), rng.lognormal(0, 0.13)
    return source, lambda x: source((x - shift) / scale) / scale


def other_tails(rng):
    laws = [stats.t(rng.uniform(3, 10)), stats.logistic(0, 0.6), stats.gennorm(rng.uniform(1.2, 4), 0, 1.4)]
    law = laws[rng.integers(len(laws))]
    return stats.norm.pdf, lambda x: law.pdf(x - 0.1)


def skewed(rng):
    family, low, high = SKEWED[rng.integers(len(SKEWED))]
    return stats.norm.pdf, standardised(family(rng.uniform(low, high)))


def other_parameter(rng):
    family, low, high = SKEWED[rng.integers(len(SKEWED))]
    shape = rng.uniform(low, high)
    other = family(shape * np.exp(rng.choice([-1, 1]) * rng.uniform(0.1, 0.35)))
    return standardised(family(shape)), standardised(other, like=family(shape))


def new_mode(rng):
    share, place = rng.uniform(0.05, 0.2), rng.choice([-1, 1]) * rng.uniform(0.8, 2.8)
    return stats.norm.pdf, mixture([1 - share, share], [0, place], [1, rng.uniform(0.4, 1.2)])


def changed_modes(rng):
    weights, means, deviations = random_modes(rng)
    noise = rng.normal(size=(3, len(means))) * (np.arange(3) <= rng.integers(3))[:, None]
    changed = weights * np.exp(0.4 * noise[0]), means + 0.2 * noise[1], deviations * np.exp(0.15 * noise[2])
    return mixture(weights, means, deviations), mixture(*changed)


def shifts_table(tasks, rng):
    """How many times five pairs lower the source's mean squared error: a geometric mean over random tasks."""
    table = Table("Shift", "Exact y", "5% noise", "Paper, exact y", "Paper, 5% noise", "Seconds")
    for shift in (moved, other_tails, skewed, other_parameter, new_mode, changed_modes):
        gains, seconds = [], []
        for _ in range(tasks):
            source, target = shift(rng)
            center = denshare.fit_source(CURVE_GRID, y=source(CURVE_GRID), publish_curve=True)
            x = rng.uniform(1, 3, 5) * [-1, -1, 1, 1, rng.choice([-1, 1])]
            heights = target(x), target(x) * rng.lognormal(0, 0.05, 5)
            start = time.process_time()
            models = [denshare.adapt(center, x, y) for y in heights]
            seconds.append((time.process_time() - start) / len(heights))
            models += [denshare.adapt(center, x, y, method="paper") for y in heights]
            errors = [np.mean((model.pdf(GRID) - target(GRID)) ** 2) for model in models]
            gains.append(np.minimum(np.mean((source(GRID) - target(GRID)) ** 2) / errors, LARGEST_GAIN))
        figures = (f"{gain:.1f}" for gain in stats.gmean(gains))
        table.add_row(shift.__name__.replace("_", " "), *figures, f"{np.median(seconds):.2f}")
    return table


def curves_table(rng):
    """The total variation between a curve and the center made from 5,000 of its pairs."""
    table = Table("Curve", "Terms", "Distance", "Seconds", "Paper's terms", "Paper's distance", "Paper's seconds")
    for name, (laws, bounds) in CURVES.items():
        x, unseen = np.stack([law.rvs((2, 5000), random_state=rng) for law in laws], axis=-1)
        y, truth = (np.prod([law.pdf(rows[:, at]) for at, law in enumerate(laws)], axis=0) for rows in (x, unseen))
        figures = []
        for method in ("auto", "paper"):
            start = time.process_time()
            center = denshare.fit_source(x, y=y, publish_curve=True, bounds=bounds, method=method)
            seconds = time.process_time() - start
            distance = np.maximum(0, 1 - np.exp(center.density.logpdf(unseen)) / truth).mean()
            figures += [str(len(center.weights)), f"{distance:.4f}", f"{seconds:.2f}"]
        table.add_row(name, *figures)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=20, help="random tasks for each kind of shift")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    Console().print(shifts_table(options.tasks, generator), curves_table(generator))
