"""A stored model of two tests in two groups, and files of results whose verdicts are known."""

import numpy as np
import pandas as pd
from scipy.stats import norm

import denshare

LAWS = {"Sodium": (140, 2.2, "mmol/L"), "ALT": (30, 6, "U/L")}
BY = {"sex": ["F", "M"], "age": [18, 50, 80]}
GROUPS = [(sex, age) for sex in "FM" for age in (18, 50)]
INTERVALS = [(column, *group) for column in LAWS for group in GROUPS]
OUTSIDE = {"accepted": 0, "repeat": 3, "rejected": 6}


def results(rng, count, groups=GROUPS, outside=None):
    """So many in each group, spread as the laws say. `outside` moves some past the limits of (column, sex, age)."""
    frames = []
    for sex, age in groups:
        own = {"sex": sex, "age": age + rng.integers(0, 30, count)}
        for column, (middle, spread, unit) in LAWS.items():
            scores = rng.permutation(norm.ppf((np.arange(count) + rng.random(count)) / count))
            if outside is not None:
                scores = scores.clip(-1.6, 1.6)
                moved = outside.get((column, sex, age), 0)
                scores[:moved] = np.resize([2.5, -2.5], moved) + rng.normal(0, 0.05, moved)
            own[f"{column} ({unit})"] = (middle + spread * scores).round(2)
        frames.append(pd.DataFrame(own))
    return pd.concat(frames, ignore_index=True)


def adapted(backend, name):
    rng = np.random.default_rng(0)
    return backend.adapt(results(rng, 100), center=denshare.fit_source(results(rng, 3000), by=BY), name=name)


def statuses(table):
    return {(line.column, line.group["sex"], line.group["age"][0]): line.status for line in table.intervals}
