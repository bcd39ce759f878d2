"""Made-up laboratories whose limits are known."""

import numpy as np
import pandas as pd

BY = {"sex": ["F", "M"], "age": [10, 30, 50, 70]}


def results(count, seed, **only):
    """With as many people in each group, unless `only` fixes their sex or age."""
    rng, rows = np.random.default_rng(seed), np.arange(count)
    people = {"sex": np.array(["F", "M"])[rows % 2], "age": 10 + 20 * (rows // 2 % 3) + rng.uniform(0, 20, count)}
    people = pd.DataFrame(people | only)
    is_male, (a, b, c, d, e, f) = people.sex == "M", rng.normal(size=(6, count))
    return people.assign(
        normal=100 + 8 * is_male + people.age / 4 + 10 * a,
        skewed=np.exp(3 + 0.3 * is_male + 0.5 * b),
        apart=np.where(is_male, 500, 30) * np.exp(0.4 * c),
        signed=-3 + 2 * d,
        offset=1e6 + is_male + e,
        zeros=3 * np.maximum(f + 0.2 * is_male, 0),
    )


def errors(lines, population, columns=None):
    """Of each limit, (lines, 2), in the spread of its own side. Then whether its range holds the truth."""
    found, held = [], []
    for line in lines:
        if line.withheld or (columns and line.column not in columns):
            continue
        own = population[(population.sex == line.group["sex"]) & population.age.between(*line.group["age"])]
        lower, middle, upper = own[line.column].quantile([0.025, 0.5, 0.975])
        spreads = np.maximum([middle - lower, upper - middle], (upper - lower) / 8) / 1.96
        found.append(np.subtract([end.estimate for end in line.ends], [lower, upper]) / spreads)
        held.append([end.low <= truth <= end.high for end, truth in zip(line.ends, (lower, upper), strict=True)])
    return np.array(found), np.array(held)
