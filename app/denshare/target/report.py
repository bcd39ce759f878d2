"""What a report concludes from the fits of its columns, for a lone column and for a panel alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from denshare.density import Floats
from denshare.formats.release import HealthyPart
from denshare.formats.report import Verdict
from denshare.limits import MIN_SPREAD
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.fit import ColumnFit
from denshare.target.posterior import REFERENCE_LIMITS


@dataclass(frozen=True, eq=False)
class Findings:
    """Of one column. Those of many take little memory, unlike their fits."""

    lead: float
    """In nats, as `misfit` is, and for all results together."""
    misfit: float
    count: float
    """What the results count as."""
    gains: Floats
    """For each result, its held-out log probability with the source less that without."""
    source_share: float
    log_narrowing: float
    healthy: HealthyPart | None

    @classmethod
    def of(cls, fit: ColumnFit, trust: float, estimate: Estimate) -> Self:
        seen = np.unique(fit.measured[0].groups)
        ratio = np.mean(np.log(_widths(estimate) / _widths(fit.alone.estimate))[seen])
        gains, count = fit.held_out(trust) - fit.alone.held_out, fit.measured[0].results.total
        return cls(fit.lead, fit.misfit, count, gains, fit.source_share, float(ratio), fit.healthy_part)


def verdict_on(columns: Sequence[Findings], rows: int) -> Verdict:
    """By the evidence against an unrelated source. Many rows outgrow even a good one, which is not incompatible."""
    if rows < priors.FEWEST_TO_JUDGE:
        return "too_few_rows"
    lead, misfit, count = np.sum([(own.lead, own.misfit, own.count) for own in columns], axis=0)
    if lead > priors.LEAST_GAIN * count:
        return "helps"
    is_disowned = np.mean([own.source_share for own in columns]) < priors.RELIED_ON
    return "incompatible" if is_disowned and misfit > priors.GROSS_MISFIT * count else "no_gain"


def narrowing_of(columns: Sequence[Findings]) -> float:
    """The share by which the ranges of the 95% limits are narrower with the source, as a geometric mean."""
    return float(-np.expm1(np.mean([own.log_narrowing for own in columns])))


def _widths(estimate: Estimate) -> Floats:
    """Of the 90% ranges, (groups, 2). A limit on an atom has next to none."""
    ends = np.stack([estimate.ranges(share, 0.9) for share in REFERENCE_LIMITS], axis=1)
    return np.asarray(ends[..., 2] - ends[..., 1] + 1e-3 * np.ptp(ends, axis=(1, 2))[:, None] + MIN_SPREAD)
