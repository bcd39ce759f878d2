"""What an adaptation's report concludes: whether the source helped, how the target differs, and what looks wrong."""

import math

import numpy as np

from denshare.companions.boundary import Boundary
from denshare.density import Density, Floats
from denshare.density.robust import QUARTILES, normal_gap
from denshare.formats.report import Alignment, Difference, Gain, Verdict
from denshare.limits import MIN_SPREAD
from denshare.notices import Notice
from denshare.target.posterior import REFERENCE_LIMITS, Posterior
from denshare.target.problem import Adaptation

COMPARED_AT = np.array([0.001, 0.01, *QUARTILES, 0.99, 0.999])

_LEAST_GAIN = 0.005  # in nats; many rows can make a far smaller gain significant, but not useful
_DISOWNED_SHARE, _RELIED_ON_SHARE = 0.25, 0.6
_SLIGHT_MISFIT, _GROSS_MISFIT = 0.25, 1.0  # in nats: what shifts of 0.7 and 1.4 standard deviations cost
_OTHER_SPREAD, _LEAST_FACTOR, _SPREAD_SLACK = 4, 1.5, 2.5
_ROWS_THAT_SHOW_A_SPREAD = 10


def gain(gains: Floats | None) -> Gain | None:
    if gains is None:
        return None
    return Gain(estimate=float(gains.mean()), standard_error=float(gains.std(ddof=1) / np.sqrt(len(gains))))


def verdict(adaptation: Adaptation, gain: Gain | None, *, mu_is_given: bool) -> Verdict:
    """From held-out scores, for the ways of adapting that have no evidence: joint models, pairs and the paper's."""
    if gain is None:
        return "too_few_rows"
    if gain.estimate > max(gain.standard_error, _LEAST_GAIN):
        return "helps"
    disowned = gain.estimate < -2 * gain.standard_error if mu_is_given else adaptation.source_share < _DISOWNED_SHARE
    # Share alone misleads both ways: rows can bend any center to fit them, and many rows outgrow a good one.
    if adaptation.misfit is not None:
        doubted = adaptation.misfit > _GROSS_MISFIT and adaptation.source_share < _RELIED_ON_SHARE
        disowned = doubted or (disowned and adaptation.misfit > _SLIGHT_MISFIT)
    return "incompatible" if disowned else "no_gain"


def difference(column: str, source: Floats, target: Floats) -> Difference:
    """From the quantiles of each at `COMPARED_AT`."""
    (before, spread), (after, own) = _median_and_spread(source), _median_and_spread(target)
    return Difference(column=column, source_median=before, source_spread=spread, target_median=after, target_spread=own)


def alignment(difference: Difference, *, moved: bool) -> Alignment:
    """The shift and scale that carry the source's median and spread to the target's."""
    scale = difference.target_spread / difference.source_spread if moved else 1.0
    shift = difference.target_median - scale * difference.source_median if moved else 0.0
    return Alignment(column=difference.column, shift=shift, scale=scale)


def outside_share(source: Density, rows: Floats) -> float:
    """About 0.05 if the rows are like the source's."""
    return float(np.mean(~Boundary.of_density(source, outliers=0.05, fitted=400).inside(rows)))


def narrowing(density: Density, with_source: Posterior, alone: Posterior) -> float:
    """The share by which the ranges of the 95% limits are narrower with the source, as a geometric mean."""
    ratios = []
    for column in range(density.width):
        levels = np.array([each.marginal([column]).range_of(REFERENCE_LIMITS, 0.9) for each in (with_source, alone)])
        ends = density.marginal([column]).ppf(levels.ravel()).reshape(levels.shape)
        widths = ends[:, 1] - ends[:, 0] + 1e-3 * np.ptp(ends) + MIN_SPREAD  # a limit on a point mass has no width
        ratios.append(np.log(widths[0] / widths[1]))
    return float(-np.expm1(np.mean(ratios)))


def mismatch(column: str, source: Floats, target: Floats, rows: float) -> list[Notice]:
    """If the target's quantiles at `COMPARED_AT`, which rest on so many `rows`, are far from the source's."""
    well_known = rows >= _ROWS_THAT_SHOW_A_SPREAD
    (source_median, source_spread), (median, spread) = _median_and_spread(source), _median_and_spread(target)
    outside, ratio = not source[int(well_known)] <= median <= source[-1 - well_known], spread / source_spread
    if not (outside or (well_known and not 1 / _OTHER_SPREAD < ratio < _OTHER_SPREAD)):
        return []
    # A median that could as well be zero says nothing of a factor.
    factor = median / source_median if abs(source_median) > source_spread / 2 else 0.0
    if _explains(factor, ratio if well_known else None):
        return [Notice.of("other_units", column=column, factor=factor)]
    if outside:
        return [Notice.of("outside_source_range", column=column)]
    return [Notice.of("other_spread", column=column, how="more" if ratio > 1 else "less")]


def lies_elsewhere(notices: list[Notice]) -> bool:
    return any(notice.code in ("other_units", "outside_source_range", "other_spread") for notice in notices)


def _explains(factor: float, spread_ratio: float | None) -> bool:
    """Whether the `factor` between two medians is large enough for a unit's, and holds for the spreads too."""
    if factor <= 0 or abs(np.log(factor)) < np.log(_LEAST_FACTOR):
        return False
    if spread_ratio is None:
        return True
    return bool(abs(np.log(spread_ratio / factor)) < min(np.log(_SPREAD_SLACK), 0.75 * abs(np.log(factor))))


def _median_and_spread(quantiles: Floats) -> tuple[float, float]:
    lower, median, upper = quantiles[2:-2].tolist()
    return median, max((upper - lower) / normal_gap(QUARTILES), math.ulp(median), MIN_SPREAD)
