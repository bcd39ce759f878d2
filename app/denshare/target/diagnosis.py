"""What an adaptation's report concludes: whether the source helped, how the target differs, and what looks wrong."""

import numpy as np
from scipy.spatial import KDTree

from denshare.companions.boundary import Boundary
from denshare.data.observations import Observations
from denshare.density import Density, Floats
from denshare.formats.report import Alignment, Difference, Gain, Verdict
from denshare.notices import Notice
from denshare.target.problem import Adaptation

QUARTILES = np.array([0.25, 0.5, 0.75])
_NORMAL_QUARTILE_GAP = 1.349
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


def quartiles(density: Density) -> Floats:
    """Of each column, (3, d)."""
    return np.column_stack([density.marginal([column]).ppf(QUARTILES) for column in range(density.width)])


def differences(source: Density, target: Density, columns: list[str]) -> list[Difference]:
    found = []
    for column, before, after in zip(columns, quartiles(source).T, quartiles(target).T, strict=True):
        (source_median, source_spread), (median, spread) = _median_and_spread(before), _median_and_spread(after)
        found.append(
            Difference(
                column=column,
                source_median=source_median,
                target_median=median,
                source_spread=source_spread,
                target_spread=spread,
            )
        )
    return found


def alignment(difference: Difference, *, moved: bool) -> Alignment:
    """The shift and scale that carry the source's median and spread to the target's."""
    scale = difference.target_spread / difference.source_spread if moved else 1.0
    shift = difference.target_median - scale * difference.source_median if moved else 0.0
    return Alignment(column=difference.column, shift=shift, scale=scale)


def outside_share(source: Density, rows: Floats) -> float:
    """About 0.05 if the rows are like the source's."""
    return float(np.mean(~Boundary.of_density(source, outliers=0.05, fitted=400).inside(rows)))


def other_units(source: Density, target_quartiles: Floats, rows: int | None, columns: list[str]) -> list[Notice]:
    """For columns where `target_quartiles` (3, d) suggest other units. They come from `rows` rows, or from a curve."""
    warnings = []
    well_known = rows is None or rows >= _ROWS_THAT_SHOW_A_SPREAD
    tail = 0.01 if well_known else 0.001
    for position, column in enumerate(columns):
        lowest, *middle, highest = source.marginal([position]).ppf(np.r_[tail, QUARTILES, 1 - tail])
        median, spread = _median_and_spread(target_quartiles[:, position])
        ratio = spread / _median_and_spread(np.array(middle))[1]
        if not lowest <= median <= highest:
            warnings.append(Notice.of("outside_source_range", column=column))
        elif well_known and not 1 / _OTHER_UNITS_RATIO < ratio < _OTHER_UNITS_RATIO:
            warnings.append(Notice.of("other_spread", column=column, how="more" if ratio > 1 else "less"))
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


def _median_and_spread(quartiles: Floats) -> tuple[float, float]:
    lower, median, upper = quartiles.tolist()
    return median, max(upper - lower, np.spacing(abs(median))) / _NORMAL_QUARTILE_GAP
