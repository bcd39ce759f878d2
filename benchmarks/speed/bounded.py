"""What bounds cost, in CPU seconds: the first score, a conditional's interval, and adapting to many rows or terms."""

import time
from functools import cache, partial

import numpy as np
from scipy.special import ndtr

import denshare

# Each kind of column: how it is made from a normal score, and its bounds.
KINDS = {
    "Unbounded": (lambda z: z, None),
    "Log-normal": (lambda z: np.exp(0.4 * z), None),  # never negative, so it is bounded at zero by default
    "Exponential": (lambda z: -np.log(ndtr(-z)), (0, None)),
    "Uniform": (ndtr, (0, 1)),
}


def rows(kind, count, width, seed, shift=0.0):
    """Every two columns have a correlation of about 0.4."""
    rng = np.random.default_rng(seed)
    scores = np.sqrt(0.4) * rng.normal(size=(count, 1)) + np.sqrt(0.6) * rng.normal(size=(count, width))
    return KINDS[kind][0](scores + shift)


def target_rows(kind, count, width, seed=1):
    return rows(kind, count, width, seed, shift=0.2)


@cache
def center(kind, width):
    bounds = KINDS[kind][1]
    return denshare.fit_source(rows(kind, 20_000, width, 0), bounds=bounds and [bounds] * width)


def center_of_kernels(kind, count, width):
    """A document such as another program may write: a term at each row, with covariances that all differ."""
    points, document = rows(kind, count, width, 0), center(kind, width).model_dump(mode="json")
    sizes = np.random.default_rng(0).uniform(0.4, 0.7, (count, width, 1))
    document["kernel"] = {"covariances": (np.cov(points.T) * sizes * sizes.mT).tolist()}
    return denshare.Center.model_validate(document | {"points": points.tolist(), "weights": [1 / count] * count})


@cache
def stored_model(kind, width):
    return denshare.adapt(center(kind, width), target_rows(kind, 30, width)).to_json()


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def first_time(question, kind, width):
    """The least of three, each on a model that has just been opened."""
    models = [denshare.Model.from_json(stored_model(kind, width)) for _ in range(3)]
    point = np.median(target_rows(kind, 100, width), axis=0)
    return min(cpu_seconds(partial(question, model, point)) for model in models)


def report(work, measure):
    print(f"| {work} | {' | '.join(f'{measure(kind):.2g}' for kind in KINDS)} |", flush=True)


def scores():
    for width in (4, 5, 8):
        measure = partial(first_time, lambda model, point: model.score([point]), width=width)
        report(f"First `score`, {width} columns", measure)


def conditionals():
    def question(model, point):
        return model.given(dict(zip(model.columns[1:], point[1:], strict=True))).interval()

    for width in (4, 6, 8):
        report(f"`given` {width - 1} of {width} columns, then `interval`", partial(first_time, question, width=width))


def many_rows():
    def measure(kind, width):
        return cpu_seconds(partial(denshare.adapt, center(kind, width), target_rows(kind, 100_000, width)))

    for width in (1, 3, 8):
        report(f"Adapt to 100,000 rows of {width}", partial(measure, width=width))


def many_terms():
    def measure(kind):
        return cpu_seconds(partial(denshare.adapt, center_of_kernels(kind, 500, 8), target_rows(kind, 30, 8)))

    report("Adapt a center of 500 terms and 8 columns to 30 rows", measure)


def bounded():
    print(f"\n| Work | {' | '.join(KINDS)} |\n|---{'|--:' * len(KINDS)}|")
    for part in (scores, conditionals, many_rows, many_terms):
        part()
