"""How well a model knows its own quantiles.

The error is taken on the normal-score scale, z = Phi^-1(cdf(x)). There any model is a standard normal, so the usual
variances apply, and mapping back gives a range that is as lopsided as the population's tail.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.density import Floats
from denshare.formats.report import Report
from denshare.privacy.accounting import rho_for

_SHAPE_TRUST = 0.5  # a borrowed shape would leave only a shift and a scale to learn, but it is never quite right
_ROWS_LENT = 8  # what a related source says of that shift and scale
_NOISY_BINS = 25  # a quantile adds up the noise of about this many of the source's tallies


@dataclass(frozen=True)
class Precision:
    rows: int
    source_share: float
    source_rows: float
    source_noise: float
    """The standard deviation, in rows, that privacy adds to a count below a quantile."""
    leverage: float = 0.0
    """Over the values that are given, the sum of 1 + their squared normal scores. Few rows lie near an odd one."""

    @classmethod
    def of(cls, report: Report) -> Self:
        privacy, noise = report.center_privacy, 0.0
        if privacy.epsilon and privacy.delta and (rho := rho_for(min(privacy.epsilon, 100), privacy.delta)):
            noise = (privacy.max_rows_per_person or 1) * math.sqrt(_NOISY_BINS / (2 * rho))
        return cls(report.rows, report.source_share, privacy.noisy_rows or math.inf, noise)

    def given(self, shares: Floats) -> Self:
        """After conditioning on values that have these `shares` of the population below them."""
        scores = ndtri(np.clip(shares, 1e-9, 1 - 1e-9))
        return replace(self, leverage=self.leverage + float(np.sum(1 + scores**2)))

    def range_of(self, shares: Floats, confidence: float) -> Floats:
        """The model's own levels (2, n) between which the population's quantiles at `shares` (n,) lie."""
        z = ndtri(shares)
        height = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        shape_known, shape_free = 1 + z**2 / 2, shares * (1 - shares) / height**2
        trust = _SHAPE_TRUST * self.source_share
        rows = self.rows + _ROWS_LENT * self.source_share
        from_rows = (trust * shape_known + (1 - trust) * shape_free + self.leverage) / rows
        from_center = shape_free / self.source_rows + (self.source_noise / self.source_rows / height) ** 2
        deviation = np.sqrt(from_rows + self.source_share**2 * from_center)
        reach = ndtri((1 + confidence) / 2) * deviation
        return np.asarray(ndtr(np.clip([z - reach, z + reach], -7, 7)))
