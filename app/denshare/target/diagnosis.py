"""What an adaptation's report concludes: whether the source helped, how the target differs, and what looks wrong."""

import numpy as np
from scipy.spatial import KDTree

from denshare.companions.boundary import Boundary
from denshare.data.observations import Observations
from denshare.density import Density, Floats
from denshare.density.robust import QUARTILES, median_and_spread, quantiles
from denshare.formats.report import Alignment, Difference, Gain, Verdict
from denshare.notices import Notice
from denshare.target.problem import Adaptation

_LEAST_GAIN = 0.005  # in nats; many rows can make a far smaller gain significant, but not useful
_DISOWNED_SHARE, _RELIED_ON_SHARE = 0.25, 0.6
_SLIGHT_MISFIT, _GROSS_MISFIT = 0.25, 1.0  # in nats: what shifts of 0.7 and 1.4 standard deviations cost
_OTHER_UNITS_RATIO = 4
_ROWS_THAT_SHOW_A_SPREAD = 10
_FAR_GAP = 4  # times the range of the middle four fifths of the rows


def gain(gains: Floats | None) -> Gain | None:
    if gains is None:
        return None
    return Gain(estimate=float(gains.mean()), standard_error=float(gains.std(ddof=1) / np.sqrt(len(gains))))


def verdict(adaptation: Adaptation, gain: Gain | None, *, mu_is_given: bool) -> Verdict:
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


def differences(source: Density, target: Density, columns: list[str]) -> list[Difference]:
    figures = np.array([*_median_and_spread(source), *_median_and_spread(target)]).T.tolist()
    return [
        Difference(column=column, source_median=before, source_spread=spread, target_median=after, target_spread=own)
        for column, (before, spread, after, own) in zip(columns, figures, strict=True)
    ]


def alignment(difference: Difference, *, moved: bool) -> Alignment:
    """The shift and scale that carry the source's median and spread to the target's."""
    scale = difference.target_spread / difference.source_spread if moved else 1.0
    shift = difference.target_median - scale * difference.source_median if moved else 0.0
    return Alignment(column=difference.column, shift=shift, scale=scale)


def outside_share(source: Density, rows: Floats) -> float:
    """About 0.05 if the rows are like the source's."""
    return float(np.mean(~Boundary.of_density(source, outliers=0.05, fitted=400).inside(rows)))


def other_units(source: Density, target: Floats | Density, columns: list[str]) -> list[Notice]:
    """For columns in which the target's rows, or its curve, suggest other units."""
    well_known = isinstance(target, Density) or len(target) >= _ROWS_THAT_SHOW_A_SPREAD
    tail = 0.01 if well_known else 0.001
    (lowest, highest), (medians, spreads) = quantiles(source, [tail, 1 - tail]), _median_and_spread(target)
    ratios, warnings = spreads / _median_and_spread(source)[1], []
    for at, column in enumerate(columns):
        if not lowest[at] <= medians[at] <= highest[at]:
            warnings.append(Notice.of("outside_source_range", column=column))
        elif well_known and not 1 / _OTHER_UNITS_RATIO < ratios[at] < _OTHER_UNITS_RATIO:
            warnings.append(Notice.of("other_spread", column=column, how="more" if ratios[at] > 1 else "less"))
    return warnings


def far_rows(source: Density, rows: Observations, columns: list[str]) -> list[Notice]:
    """For rows that are far from every other row, and that the source's tails do not explain either."""
    warnings = []
    for position, column in enumerate(columns):
        values = rows.exact[:, [position]]
        if len(values) < 3:
            break
        low, high = np.quantile(values, 0.1, method="higher"), np.quantile(values, 0.9, method="lower")
        marginal = source.marginal([position])
        source_low, source_high = marginal.ppf(np.array([0.1, 0.9]))
        usual_range = high - low if high > low and len(values) >= _ROWS_THAT_SHOW_A_SPREAD else source_high - source_low
        outside = np.flatnonzero(np.maximum(low - values, values - high) > _FAR_GAP * usual_range)
        gaps = KDTree(np.unique(values)[:, None]).query(values[outside], k=2)[0][:, 1]
        lone = outside[gaps > _FAR_GAP * usual_range]
        below = marginal.cdf(values[lone, 0])
        if len(far := lone[np.minimum(below, 1 - below) * len(values) < 0.01]):
            warnings.append(Notice.of("far_rows", column=column, rows=rows.row_numbers[far]))
    return warnings


def _median_and_spread(of: Floats | Density) -> tuple[Floats, Floats]:
    median, spread = median_and_spread(of, QUARTILES)
    return median, np.maximum(spread, np.spacing(np.abs(median)))
