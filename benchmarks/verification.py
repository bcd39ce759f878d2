"""How often a verification passes limits that are right, and limits that are wrong in a known way.

python -m benchmarks.verification [--seed 0]
"""

import io

import numpy as np
import pandas as pd

import denshare
from benchmarks.parts import run
from denshare.demo import laboratory

STUDIES = 400
FAULTS = {
    "None": (0, 1),
    "Half a deviation off": (0.5, 1),
    "One deviation off": (1, 1),
    "1.5 times too narrow": (0, 1 / 1.5),
    "1.5 times too wide": (0, 1.5),
    "Twice too wide": (0, 2),
}


def in_two_rounds(model, draw, **options):
    first = model.verify(draw(), **options)
    if not any(result.verdict == "repeat" for result in first.results):
        return first.results, first.fits
    second = model.verify(draw(), earlier=[first], **options).results
    return [two if one.verdict == "repeat" else one for one, two in zip(first.results, second, strict=True)], first.fits


def known_faults(rng):
    def people(count):
        return np.round(30 * np.exp(0.3 * rng.normal(size=count)))

    model = denshare.adapt(denshare.fit_source(people(20_000), resolution=[1]), people(300))
    print("| Fault | Rejected, of 20 | Misfit found, of 20 | Rejected, of 120 | Misfit found, of 120 |")
    for label, (shift, width) in FAULTS.items():
        limits, shares = (30 * np.exp(0.3 * (shift + width * np.array([-1.96, 1.96])))).round(1).tolist(), []
        for count in (20, 120):
            studies = [in_two_rounds(model, lambda: people(count), limits=limits) for _ in range(STUDIES)]  # noqa: B023
            shares += np.mean(
                [(cell.verdict == "rejected", fit.verdict != "fits") for [cell], [fit] in studies], 0
            ).tolist()
        print(f"| {label} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def adapted_panels(rng):
    source, people = (pd.read_csv(io.BytesIO(file)) for file in (laboratory.hospital(), laboratory.population()))
    groups = people.groupby(["Sex", pd.cut(people.Age, laboratory.BY["Age"], right=False)])
    panel, rejected, misfit = denshare.fit_source(source, by=laboratory.BY), [], []
    for _ in range(20):
        model = denshare.adapt(panel, groups.sample(7, random_state=rng))
        results, fits = in_two_rounds(model, lambda: groups.sample(23, random_state=rng))
        rejected += [result.verdict == "rejected" for result in results]
        misfit += [fit.verdict != "fits" for fit in fits]
    print(
        f"NHANES panels: {np.mean(rejected):.1%} of cells rejected, a misfit found in {np.mean(misfit):.1%} of columns"
    )


if __name__ == "__main__":
    run(__doc__, known_faults, adapted_panels)
