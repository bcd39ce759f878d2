"""Whether intervals, their ranges and p-values do on real data what they claim. Prints the table of docs/benchmarks.md.

python -m benchmarks.calibration
"""

import numpy as np
import pandas as pd

import denshare
from benchmarks.accuracy.scenarios import from_nycflights
from denshare.density import Box

TARGET_ROWS = (10, 30, 120)
DRAWS = 12


def measure(scenario, rng):
    """All of the target's rows, spread over their recording step, stand for its population."""
    center = denshare.fit_source(scenario.source, bounds=scenario.bounds, resolution=scenario.resolution)
    spread = scenario.resolution * rng.uniform(-0.5, 0.5, scenario.target.shape)
    population = Box.from_ends(scenario.bounds).fold(scenario.target + spread)
    for rows in np.repeat(TARGET_ROWS, DRAWS):
        model = denshare.adapt(center, rng.choice(scenario.target, rows))
        yield "Rows with a p-value under 0.05", rows, np.mean(model.score(scenario.target[:500]).p_value < 0.05)
        for column, values in zip(model.columns, population.T, strict=True):
            ends = model.marginal(column).interval()
            inside = (ends.lower.estimate <= values) & (values <= ends.upper.estimate)
            yield "Rows inside the 95% interval", rows, inside.mean()
            for end, share in ((ends.lower, 0.025), (ends.upper, 0.975)):
                yield "90% ranges that hold the true end", rows, end.low <= np.quantile(values, share) <= end.high
        if len(model.columns) == 2:
            for first, second in rng.choice(population, 15):
                try:
                    ends = model.given({"x1": first}).interval()
                except denshare.InvalidInput:  # beyond the data
                    continue
                inside = ends.lower.estimate <= second <= ends.upper.estimate
                yield "Rows inside the 95% interval given another column", rows, inside


def main():
    rng = np.random.default_rng(0)
    scenarios = (scenario for scenario in from_nycflights() if len(scenario.bounds) <= 3)
    results = pd.DataFrame(
        [each for scenario in scenarios for each in measure(scenario, rng)], columns=["", "rows", "share"]
    )
    print(
        results.astype({"share": float})
        .pivot_table("share", "", "rows", sort=False)
        .to_string(float_format="{:.1%}".format)
    )


if __name__ == "__main__":
    main()
