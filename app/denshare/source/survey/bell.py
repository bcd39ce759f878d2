"""A first guess of a column's law: close to normal or to log-normal, but with heavier tails."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from denshare.density import Floats, Warp
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source import tuning

BULK = ndtr(np.array([-1.0, 0.0, 1.0]))
"""The shares below the values that place a bell."""

_FAR_WIDTH = 3  # of the wide law, in spreads


@dataclass(frozen=True)
class Bell:
    warp: Warp
    middle: float
    spread: float

    @classmethod
    def through(cls, bulk: Floats, warp: Warp) -> Self:
        middle, slope = warp.at(float(bulk[1]))
        least = slope * max(4 * np.spacing(abs(bulk[1])), MIN_SPREAD)
        return cls(warp, middle, float(max(np.ptp(warp.forward(bulk)) / 2, least)))

    def untruncated(self, below: float, above: float) -> Self:
        """The whole bell, if this one stands for what is left without those two shares of it."""
        low, middle, high = ndtri(below + (1 - below - above) * BULK).tolist()
        spread = 2 * self.spread / (high - low)
        return replace(self, middle=self.middle - spread * middle, spread=spread)

    def scores(self, values: Floats) -> Floats:
        return (self.warp.forward(values) - self.middle) / self.spread

    def values(self, scores: Floats) -> Floats:
        return self.warp.inverse(self.middle + self.spread * scores).clip(-2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE)

    def shares(self, edges: Floats) -> Floats:
        scores = self.scores(edges)
        tails = _share_beyond(np.abs(scores))
        return np.where(scores[:-1] * scores[1:] > 0, np.abs(np.diff(tails)), 1 - tails[:-1] - tails[1:]).clip(0)


def log_heaviness(scores: Floats) -> Floats:
    """By how much a bell's log density lies above a normal law's."""
    near = np.abs(scores).clip(0, 8)
    far = near + 0.01
    return np.asarray(np.log((_share_beyond(near) - _share_beyond(far)) / (ndtr(-near) - ndtr(-far))))


def _share_beyond(distances: Floats) -> Floats:
    near = stdtr(tuning.TAIL_FREEDOM, distances * stdtrit(tuning.TAIL_FREEDOM, BULK[0]))
    return np.asarray(
        (1 - tuning.FAR_SHARE) * near + tuning.FAR_SHARE * stdtr(tuning.FAR_FREEDOM, -distances / _FAR_WIDTH)
    )
