"""What the mu-regularised ball adds to an adaptation to rows, in nats on unseen rows, and what the source adds.

python -m benchmarks.ball
"""

from unittest.mock import patch

import numpy as np
import pandas as pd

import denshare
from denshare.target.joint.blend import Candidates

DRAWS = 20
TARGETS = {
    "moved": lambda rng, n, d: rng.gamma(4, 1.1, (n, d)) + 0.3,
    "a new mode": lambda rng, n, d: np.where(
        rng.random((n, 1)) < 0.3, rng.normal(10, 0.8, (n, d)), rng.gamma(4, 1, (n, d))
    ),
}
OPTIONS = {"by default": {}, "mu=2, align=False": {"mu": 2, "align": False}}


def gains(center, rows, unseen, options):
    model = denshare.adapt(center, rows, **options)
    with patch.object(Candidates, "corrected", Candidates.blended):
        without = denshare.adapt(center, rows, **options)
    score = model.logpdf(unseen).mean()
    return score - without.logpdf(unseen).mean(), score - model.alone.logpdf(unseen).mean()


def main():
    rng, results = np.random.default_rng(0), []
    for width in (1, 2):
        center = denshare.fit_source(rng.gamma(4, 1, (20_000, width)))
        for name, target in TARGETS.items():
            unseen = target(rng, 3000, width)
            for count in np.repeat([30, 120], DRAWS):
                rows = target(rng, count, width)
                results += [(name, label, count, *gains(center, rows, unseen, each)) for label, each in OPTIONS.items()]
    table = pd.DataFrame(results, columns=["target", "options", "rows", "the ball", "the source"])
    print(table.groupby(["options", "target", "rows"]).mean().to_string(float_format="{:+.3f}".format))


if __name__ == "__main__":
    main()
