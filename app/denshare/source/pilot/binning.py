"""One fine histogram per column, with bins that follow the rows and never split a recording step."""

from collections.abc import Sequence

import numpy as np

from denshare.density import Floats
from denshare.privacy.tallies import Breakdowns
from denshare.source.pilot.location import Window
from denshare.source.pilot.rounding import Grid
from denshare.source.pilot.survey import Breakdown, Histogram, Survey
from denshare.source.pilot.ties import find_shared_values

# Tuned; benchmarks/center_loss.py measures a change.
_MAX_BINS = 200
_REFINEMENTS = 3
_REFINEMENT_COST = 1 / 100, 0.02  # the noise wanted, as a share of the rows, and the most of the grant
_PIECES = 12  # into which a crowded bin is cut
_TAIL_BINS = 3  # of the outline, kept beyond the last that surely holds rows


def fine_histograms(
    survey: Survey, windows: Sequence[Window], outlines: Sequence[Histogram], grids: Sequence[Grid], portion: float
) -> list[Breakdown]:
    """Spends `portion` of what is left once the bins are settled. The outermost edges may be the bounds."""
    curator = survey.curator
    deviation = curator.deviation * np.sqrt(len(grids) / (portion * curator.left))
    bins = min(6 * survey.rows ** (1 / 3), 2.4 * np.sqrt(survey.rows / deviation), _MAX_BINS)

    def tidied(column: int, edges: Floats) -> Floats:
        return _tidied(edges, grids[column], curator.box.low[column], curator.box.high[column])

    edges = {
        column: tidied(column, _following(outline, window, bins))
        for column, (outline, window) in enumerate(zip(outlines, windows, strict=True))
    }
    crowded = dict(edges) if survey.rows > 300 * deviation else {}
    found = survey.histograms(crowded, *_REFINEMENT_COST)
    shared = find_shared_values(survey, found or dict(enumerate(outlines)), grids)
    for done in range(_REFINEMENTS):
        if done:
            found = survey.histograms(crowded, *_REFINEMENT_COST)
            found = {column: _emptied(counts, shared[column]) for column, counts in found.items()}
        finer = {column: tidied(column, _cut(found[column], 6 * survey.rows / bins)) for column in found}
        crowded = {column: finer[column] for column in finer if len(finer[column]) > len(edges[column])}
        edges |= crowded
    # Zero and the bounds are where masses most often lie, and to count them apart costs nothing.
    usual = np.column_stack([np.zeros(len(grids)), curator.box.low, curator.box.high])
    values = {column: np.r_[shared[column], usual[column][np.isfinite(usual[column])]] for column in edges}
    # A lone column's censored rows are always asked for, so that the question does not tell whether there are any.
    tally = Breakdowns(edges, values, sides=len(grids) == 1)
    return list(survey.breakdowns(tally, portion * curator.left).values())


def _following(outline: Histogram, window: Window, bins: float) -> Floats:
    """About `bins` bins. A stretch gets them by the root of its rows: between equal widths and equal counts."""
    near = window.holds(outline)
    first, last = np.flatnonzero(near | (outline.sure > 0))[[0, -1]]
    first, last = max(first - _TAIL_BINS, 0), min(last + _TAIL_BINS, len(near) - 1)
    roots = np.sqrt(np.maximum(outline.inner[first : last + 1] - outline.deviation, 0) + 1)
    places = np.r_[0, np.maximum(bins * roots / roots.sum(), 0.5).cumsum()]
    return np.interp(np.linspace(0, places[-1], round(places[-1]) + 1), places, outline.edges[first : last + 2])


def _cut(found: Histogram, most: float) -> Floats:
    crowded = np.flatnonzero(found.sure > most)
    pieces = np.linspace(found.edges[crowded], found.edges[crowded + 1], _PIECES + 1)
    return np.append(found.edges, pieces[1:-1])


def _emptied(found: Histogram, values: Floats) -> Histogram:
    """No cut can thin a bin that holds a shared value."""
    return found.plus(values, -found.counts[found.edges.searchsorted(values, "right")])


def _tidied(edges: Floats, grid: Grid, low: float, high: float) -> Floats:
    """Distinct edges, midway between recorded values, that cover what `edges` cover and stay within the bounds."""
    # Rows often pile up on a bound, so each that is in reach gets a narrow bin.
    margin = grid.step / 2 or np.diff(np.unique(edges)).min() / 4
    beside = [edge for edge in (low + margin, high - margin) if edges.min() <= edge <= edges.max()]
    zero = grid.below_zero  # an edge there tells negative rows from the others
    if edges.min() < zero < edges.max():
        edges = np.where(np.abs(edges - zero) == np.abs(edges - zero).min(), zero, edges)
    elif low < zero < edges.min() < np.ptp(edges):
        edges = np.append(edges, zero)
    top = np.nextafter(high, np.inf)  # rows clamped to the high bound must count as below it
    return np.unique(np.clip(grid.between_values(np.r_[edges, beside]), low, top)).astype(float)


def without_comb(found: Histogram) -> Histogram:
    """Where rows sit in lone bins, they were rounded to an unknown step: gives each value the stretch around it."""
    full = found.sure > 0
    lone = full & ~np.r_[False, full[:-1]] & ~np.r_[full[1:], False]
    if lone.sum() < 4 or found.inner[lone].sum() < found.counts.sum() / 3:
        return found
    values = found.middles[full]
    between = (values[:-1] + values[1:]) / 2
    edges = np.r_[2 * values[0] - between[0], between, 2 * values[-1] - between[-1]]
    edges = np.clip(edges, found.edges[0], found.edges[-1])
    counts = np.bincount(edges.searchsorted(np.r_[-np.inf, found.middles, np.inf]), found.counts)
    deviation = found.deviation * np.sqrt(len(found.counts) / len(counts))
    return Histogram(edges, counts.astype(float), deviation, found.seen)
