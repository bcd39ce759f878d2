"""Where each column's values lie, all groups taken together. Nothing is known of their size at first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from denshare.data.codes import USUAL_CODES
from denshare.data.columns import Column
from denshare.density import Floats, Indices
from denshare.limits import MAX_MAGNITUDE
from denshare.privacy.curator import Curator
from denshare.privacy.panels import KINDS, PooledHistograms, WithoutCodes
from denshare.privacy.tallies import Roundness, Tally
from denshare.source.panel.piles import located, suspected
from denshare.source.panel.strays import CLEAR, codes_past, is_a_gap
from denshare.source.panel.view import Sight, Survey, View

_OCTAVES = 2.0 ** np.arange(-66, 100)
_MOST_ZOOMS = 12
_CLEAR_ALONE = 5.5
_NOISE_SHARE = 1 / 130  # of the rows, in one bin
_LEAST_SHARE, _MOST_SHARE = 0.02, 0.1
_GAP_EFFORT, _MOST_FOR_GAPS = 5, 0.04  # in histograms for each column, and of the grant for all
_DIGITS = 5
_LEFT_FOR_CELLS = 0.65


def surveyed(curator: Curator, columns: Sequence[Column], rows: float, sampling: float) -> dict[int, Survey]:
    """Of the columns that have enough values to be found."""
    share = (curator.deviation / (_NOISE_SHARE * rows * sampling)) ** 2
    share = np.clip(share, _LEAST_SHARE / len(columns), _MOST_SHARE / len(columns))
    surveyor = _Surveyor(curator, len(columns), share, sampling)
    sights = surveyor.settled(views := surveyor.first_views(columns))
    # One value that most rows share, as when half a detection limit is recorded, makes no strays of the others.
    spikes = [at for at, sight in sights.items() if sight.survey.is_constant and sight.survey.has_strays.any()]
    sights |= surveyor.settled({at: replace(views[at], seeks_gaps=False) for at in spikes})
    for end in (0, -1):
        sights |= surveyor.settled(surveyor.with_piles(sights, end))
    return {at: sight.survey for at, sight in sorted(sights.items())}


@dataclass(frozen=True, eq=False)
class _Surveyor:
    curator: Curator
    width: int
    share: float
    """Of the grant, for one histogram of one column."""
    sampling: float

    def first_views(self, columns: Sequence[Column]) -> dict[int, View]:
        octaves = {at: _octaves(column) for at, column in enumerate(columns)}
        counts, noise = self._counted(dict.fromkeys(octaves, USUAL_CODES), octaves)
        found = {at: clear for at, own in counts.items() if len(clear := _clear_octaves(own[1:-1] / noise))}
        spans = {at: (octaves[at][clear], octaves[at][clear + 1]) for at, clear in found.items()}
        unknown = {at: (*spans[at], counts[at][1:-1][found[at]].sum()) for at in found if not columns[at].step}
        steps, views = self._steps(unknown) if unknown else {}, {}
        for at, (lows, highs) in spans.items():
            column = replace(columns[at], step=steps.get(at, columns[at].step))
            views[at] = View.first(column, lows, highs, codes_past(lows[0] - (column.step or 0), highs[-1]))
        return views

    def settled(self, views: dict[int, View]) -> dict[int, Sight]:
        """Each view is bettered until it will do, or the cells need what is left."""
        sights: dict[int, Sight] = {}
        for _ in range(_MOST_ZOOMS):
            if not views:
                break
            codes = {at: view.codes for at, view in views.items()}
            counts, noise = self._counted(codes, {at: view.tallied for at, view in views.items()}, kinds=True)
            seen = {at: Sight(views[at], own.reshape(KINDS, -1), noise) for at, own in counts.items()}
            for end in (0, -1):
                seen |= self._with_gaps(seen, end)
            sights |= seen
            views = {at: better for at, sight in seen.items() if self._may_go_on and (better := sight.better)}
        return sights

    def with_piles(self, sights: Mapping[int, Sight], end: int) -> dict[int, View]:
        """New views of the columns that have one at this `end`."""
        suspects = {at: own for at, sight in sights.items() if (own := suspected(sight, end)) and self._may_go_on}
        views = {at: sights[at].with_codes for at in suspects}
        found = located(suspects, views, end, partial(self._counted, {at: own.codes for at, own in views.items()}))
        return {at: views[at].with_pile(value, end) for at, value in found.items()}

    def _with_gaps(self, sights: Mapping[int, Sight], end: int) -> dict[int, Sight]:
        """Those that have one at this `end`."""
        edges = {at: own for at, sight in sights.items() if (own := sight.gap(end)) is not None}
        if not (edges and self._may_go_on):
            return {}
        effort = min(_GAP_EFFORT, _MOST_FOR_GAPS / self.share / len(edges))
        counts, noise = self._counted({at: sights[at].codes for at in edges}, edges, kinds=True, effort=effort)
        return {
            at: replace(sights[at], view=sights[at].view.with_gap(edges[at][1], end))
            for at, own in counts.items()
            if is_a_gap(own[1 if end else 2], own[2 if end else 1], noise)
        }

    @property
    def _may_go_on(self) -> bool:
        return self.curator.left > _LEFT_FOR_CELLS

    def _steps(self, columns: Mapping[int, tuple[Floats, Floats, float]]) -> dict[int, float]:
        """From its octaves' ends and its count: the coarsest power of ten of which most values are multiples."""
        sizes = {at: np.floor(np.log10(np.abs(own[:2]).max())) for at, own in columns.items()}
        tried = {at: 10.0 ** (size + np.arange(-_DIGITS, 2)) for at, size in sizes.items()}
        codes = {at: codes_past(lows[0], highs[-1]) for at, (lows, highs, _) in columns.items()}
        noisy, noise = self._measured(Roundness({1 + at: steps for at, steps in tried.items()}), codes, effort=0.5)
        found = {}
        for (at, steps), counts in zip(tried.items(), noisy.reshape(len(tried), -1), strict=True):
            # The last count holds the zeros, and the first the missing. A tenth of each step's fit the next too.
            own = counts[1:-1]
            if own.max() > max(CLEAR * noise, 0.6 * (columns[at][2] - counts[-1])):
                found[at] = float(f"{steps[own.argmax()]:.0e}")
        return found

    def _counted(
        self, codes: Mapping[int, Floats], edges: Mapping[int, Floats], kinds: bool = False, effort: float = 1
    ) -> tuple[dict[int, Floats], float]:
        counts, noise = self._measured(
            PooledHistograms(self.width, edges, kinds), {at: codes[at] for at in edges}, effort
        )
        ends = np.cumsum([(len(own) + 1) * (KINDS if kinds else 1) for own in edges.values()])
        return dict(zip(edges, np.split(counts, ends[:-1]), strict=True)), noise

    def _measured(self, tally: Tally, codes: Mapping[int, Floats], effort: float) -> tuple[Floats, float]:
        """`codes` are those of each column in the `tally`."""
        share = effort * self.share * len(codes)
        noisy = self.curator.measure(WithoutCodes(tally, self.width, codes), share, self.sampling)
        return noisy.values / self.sampling, noisy.deviation / self.sampling


def _clear_octaves(deviations: Floats) -> Indices:
    """Of several hundred, so one that stands alone must be clearer than one beside another."""
    is_clear = deviations > CLEAR
    return np.flatnonzero(is_clear & ((np.convolve(is_clear, np.ones(5))[2:-2] > 1) | (deviations > _CLEAR_ALONE)))


def _octaves(column: Column) -> Floats:
    above = _OCTAVES[_OCTAVES.searchsorted((column.step or 0) / 4) : _OCTAVES.searchsorted(MAX_MAGNITUDE)]
    low = column.bounds[0]
    return np.concatenate([-above[:1] if low is not None and low >= 0 else -above[::-1], above])
