"""Values that many rows share: finding them digit by digit in noisy counts, and judging which are masses."""

from collections.abc import Mapping, Sequence

import numpy as np

from denshare.density import Floats, Indices
from denshare.density.masses import ABOVE_NEIGHBOURS, LEAST_SHARE
from denshare.source.pilot.rounding import Grid
from denshare.source.pilot.survey import Breakdown, Histogram, Survey

_PEAK_HEIGHT = 1.5  # times the higher of the two bins beside it
_PEAK_DEVIATIONS = 3.5
_COMB_TEETH = 4  # so many peaks of like size are the work of rounding
_PROBE_NOISE, _PROBE_MOST = 1 / 10, 0.04  # as a share of the rows sought, and of the grant
_MAX_PROBES = 12  # each settles one or two digits
_MOST_FOR_PROBES = 0.3  # of the grant


def find_shared_values(survey: Survey, rough: Mapping[int, Histogram], grids: Sequence[Grid]) -> dict[int, Floats]:
    """For each column, the values behind the peaks of its rough histogram. A column with no peak costs nothing."""
    reserve = survey.curator.left - _MOST_FOR_PROBES
    shared = {}
    for column, found in rough.items():
        bins, excesses = _peaks(found, grids[column])
        sought = excesses > max(_tooth(excesses), LEAST_SHARE * survey.rows)
        values = (
            _probed(survey, column, found.edges[at], found.edges[at + 1], excess, reserve)
            for at, excess in zip(bins[sought], excesses[sought], strict=True)
        )
        shared[column] = np.array([value for value in values if value is not None])
    return shared


def split_masses(found: Breakdown, grid: Grid, rows: float) -> tuple[Histogram, dict[float, float]]:
    """The histogram without its masses, and the rows at each mass. Other values that were counted apart go back in."""
    rest, tooth = found.rest, _tooth(_peaks(found.rest.plus(found.values, found.ties), grid)[1])
    least = max(rest.least_sure, LEAST_SHARE * rows, tooth)
    explained = np.array([_explained(rest, grid, value) for value in found.values])
    is_mass = found.ties > np.maximum(least, explained)
    masses = dict(zip(found.values[is_mass].tolist(), found.ties[is_mass].tolist(), strict=True))
    # A count that is mostly noise would only blur its bin.
    returned = ~is_mass & (found.ties > 2 * rest.deviation)
    return rest.plus(found.values[returned], found.ties[returned]), masses


def _widths(found: Histogram, grid: Grid) -> Floats:
    """Of the bins: on a grid, the number of recorded values in each."""
    return np.diff(np.ceil(found.edges / grid.step - grid.phase) if grid.step else found.edges)


def _peaks(found: Histogram, grid: Grid) -> tuple[Indices, Floats]:
    """The inner bins that stand clear of both neighbours, and by how many rows. The greatest comes first."""
    bins = np.flatnonzero(_widths(found, grid) > 0)
    widths, counts = _widths(found, grid)[bins], found.inner[bins]
    heights = np.pad(counts.clip(0) / widths, 1)
    expected = np.maximum(heights[:-2], heights[2:]) * widths
    excesses, chance = counts - expected, np.sqrt(2 * found.deviation**2 + 2 * expected)
    peaks = np.flatnonzero((counts > _PEAK_HEIGHT * expected) & (excesses > _PEAK_DEVIATIONS * chance))
    peaks = peaks[np.argsort(-excesses[peaks])]
    return bins[peaks], excesses[peaks]


def _tooth(excesses: Floats) -> float:
    """The size up to which a peak is one of a comb."""
    return ABOVE_NEIGHBOURS * float(excesses[_COMB_TEETH - 1]) if len(excesses) >= _COMB_TEETH else 0.0


def _explained(rest: Histogram, grid: Grid, value: float) -> float:
    """The most rows at `value` that rounding explains. Unless a step is declared, it may be as wide as a bin."""
    at = int(rest.edges.searchsorted(value, "right")) - 1
    near = slice(max(at - 2, 0), at + 3)
    counts, widths = rest.inner[near], _widths(rest, grid)[near]
    by_step = ABOVE_NEIGHBOURS * (counts / widths.clip(1)).max(initial=0) if grid.step else 0.0
    on_both_sides = min(rest.counts[max(at - 1, 0) : at + 1].max(initial=0), rest.counts[at + 1 : at + 4].max())
    return float(by_step if grid.declared else max(by_step, on_both_sides))


def _probed(survey: Survey, column: int, low: float, high: float, rows: float, reserve: float) -> float | None:
    """The value from `low` to `high` that about `rows` share, if there is one.

    Each probe counts the rows at round numbers and between them. The next looks into the fullest gap.
    """
    box = survey.curator.box
    for _ in range(_MAX_PROBES):
        if survey.curator.left < reserve:
            break
        bounds = [end for end in (box.low[column], box.high[column]) if low <= end <= high]
        values = np.unique(np.r_[_round_numbers(low, high), bounds])
        found = survey.probe(column, values, _PROBE_NOISE * rows / survey.rows, _PROBE_MOST)
        gaps, least = found.rest.inner, max(found.rest.least_sure, rows / 3)
        if found.ties.max() > least:
            return float(values[found.ties.argmax()])
        if gaps.max(initial=0) <= least:
            break
        low, high = values[gaps.argmax() :][:2]
    return None


def _round_numbers(low: float, high: float) -> Floats:
    """Up to about 150 decimals that span `low` to `high`, each just as it would be read from text."""
    if high - low < 150 * np.spacing(max(abs(low), abs(high))):
        return np.linspace(low, high, 301)
    exponent = int(np.ceil(np.log10((high - low) / 150)))
    first, last = (int(end / 10.0**exponent) for end in (low, high))
    return np.array([float(f"{digits}e{exponent}") for digits in range(first - 2, last + 3)])
