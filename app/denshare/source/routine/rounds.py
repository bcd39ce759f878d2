"""What a fit to routine results asks of the curator, once each cell's rows are roughly placed."""

import math
from collections.abc import Sequence

import numpy as np

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.privacy.curator import Curator
from denshare.privacy.panels import AlignedHistograms
from denshare.source.panel.bins import UNIT
from denshare.source.panel.rounds import Measured, Rounds
from denshare.source.routine.column import WEIGHTS, Separation

# Tuned; benchmarks/routine.py measures a change. Shares are of what is left.
_STEP_SHARES, _HISTOGRAM_SHARE, _FRAME_SHARES = (0.08, 0.12), 0.55, (0.4, 1.0)
_FEWEST_BINS, _MOST_BINS = 24, 60


def healthy_measured(curator: Curator, columns: Sequence[Column], groups: Groups) -> Measured:
    rounds, is_alone = Rounds.surveying(curator, columns, groups), len(groups) == 1
    if not is_alone:
        rounds.place()
        for share in _STEP_SHARES:
            rounds.step(share, rounds.first_bound)
    found = _separations(rounds, (1 if is_alone else _HISTOGRAM_SHARE) * curator.left)
    parts = {at: own.parts for at, own in found.items()}
    for share in () if is_alone else _FRAME_SHARES:
        parts = {at: own.parts for at, own in found.items()}
        bound = UNIT * np.linalg.norm(WEIGHTS) * math.sqrt(rounds.values_a_row(found) + 2)
        sums, noise = rounds.summed({at: own.features for at, own in found.items()}, bound, share * curator.left)
        found = {at: own.after(sums[at], noise, rounds.kernels) for at, own in found.items()}
    healthy = {at: own.healthy(parts[at]) for at, own in found.items()}
    rounds.estimates = {at: estimate for at, (estimate, _) in healthy.items()}
    return rounds.measured._replace(healthy={at: part for at, (_, part) in healthy.items()})


def _separations(rounds: Rounds, share: float) -> dict[int, Separation]:
    noise = rounds.curator.deviation * math.sqrt(len(rounds.estimates) / share)
    # Each bin brings its own noise, so few rows call for few bins.
    count = int(np.clip(1.8 * math.sqrt(rounds.sizes.sum() / noise), _FEWEST_BINS, _MOST_BINS))
    bins = {at: Separation.bins_for(own, count) for at, own in rounds.estimates.items()}
    noisy = rounds.measure(AlignedHistograms(bins), share)
    return {
        at: Separation.first(rounds.estimates[at], bins[at], counts, noisy.deviation)
        for at, counts in zip(bins, noisy.values.reshape(len(bins), -1), strict=True)
    }
