"""The domain boundary beside the p-value, and what the reduction by curvature saves.

python -m benchmarks.boundary
"""

from functools import partial

import numpy as np

import denshare
from benchmarks.accuracy.scenarios import from_nycflights
from benchmarks.speed.timing import seconds, shown
from denshare.companions.boundary import Boundary


def against_the_p_value(rng):
    """Strangers are drawn evenly over the range of the target's rows."""
    shares = []
    for scenario in from_nycflights():
        center = denshare.fit_source(scenario.source, bounds=scenario.bounds, resolution=scenario.resolution)
        model, unseen = denshare.adapt(center, scenario.target[:30]), scenario.target[30:1030]
        strangers = rng.uniform(unseen.min(axis=0), unseen.max(axis=0), unseen.shape)
        groups = model.rvs(5000, rng), unseen, strangers
        shares.append([[model.inside(x).mean(), np.mean(model.score(x).p_value >= 0.05)] for x in groups])
    for label, (inside, usual) in zip(
        ("fresh draws", "unseen rows", "strangers"), np.mean(shares, axis=0), strict=True
    ):
        print(f"Accepted of {label}: boundary {inside:.1%}, p-value {usual:.1%}")
    print(
        f"The boundary accepts {np.min(shares, axis=0)[0, 0]:.1%} to {np.max(shares, axis=0)[0, 0]:.1%} of fresh draws"
    )


def reduction(rng):
    rows, fresh = rng.normal(size=(2, 100_000, 2)) @ [[1, 0.6], [0, 0.8]]
    for drop in (None, "high"):
        boundary = (fit := partial(Boundary.of_rows, rows, drop=drop))()
        print(
            f"100,000 rows, drop={drop}: fitted in {shown(seconds(fit, 2))}, "
            f"asked in {shown(seconds(partial(boundary.inside, fresh), 2))}, "
            f"{len(boundary.description.points)} support vectors, {boundary.inside(fresh).mean():.1%} accepted"
        )


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    against_the_p_value(generator)
    reduction(generator)
