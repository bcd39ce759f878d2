"""The survey's questions: each column's magnitudes, its grid, and then ever finer histograms until they settle."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from denshare.data.columns import OFF_THE_GRID
from denshare.density import Floats
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.privacy.tallies import OffGrid, Phases, Roundness
from denshare.source import tuning
from denshare.source.survey.grid import Grid
from denshare.source.survey.histogram import Histogram, cut
from denshare.source.survey.zoom import Zoom
from denshare.source.tallier import Counts, Tallier

_POWERS = np.geomspace(100 * MIN_SPREAD, 2 * MAX_MAGNITUDE, 50)  # about of 16
_MAGNITUDES = np.r_[-_POWERS[::-1], Grid().around(np.zeros(1))[:, 0], _POWERS]
_ZERO = len(_POWERS)  # the bin of that value
_SURVEYED_ROWS = 400_000
_MOST_ROUNDS, _MOST_PROBES, _MOST_ZOOMS = 7, 14, 8
_FEWEST_PIECES = 3  # of a magnitude, or a code could hide in a tail
_LEAST_PIECE = 5.5  # deviations: a bin that is cut further would hide its rows in the noise
_PROBE_COSTS = (1 / 25, 1e-5, 0.008), (1 / 11, 1e-5, 0.06)  # a fine one if that is cheap, and else a rough one

Cost = tuple[float, float, float]


def histograms_of(tallier: Tallier, rows: float) -> dict[int, Histogram]:
    """Of the columns whose values can be found through the noise."""
    surveyor = _Surveyor(tallier, rows, min(1, _SURVEYED_ROWS / rows))
    magnitudes = surveyor.magnitudes()
    sizes = {at: own.rows[0] @ own.is_clear for at, own in magnitudes.items()}
    grids = surveyor.grids(magnitudes, sizes)
    edges = {at: surveyor.within_bounds(at, grids[at], _first_edges(own)) for at, own in magnitudes.items()}
    found: dict[int, Histogram] = {}
    spread_out, cost = dict(sizes), tuning.ROUGH_COST
    for done in range(1, _MOST_ROUNDS + 1):
        for at, counts in surveyor.counted(edges, spread_out, cost, kinds=True).items():
            is_new = at not in found or found[at].grid != grids[at]
            found[at] = own = Histogram.first(grids[at], magnitudes[at], counts) if is_new else found[at].after(counts)
            spread_out[at] = max(sizes[at] - own.exact @ own.is_atom, 1)
        if done == _MOST_ROUNDS:
            break
        better = surveyor.better_grids({at: found[at] for at in edges})
        unsettled = {at: found[at] for at in edges if not found[at].is_settled and at not in better}
        edges, cost = surveyor.finer(unsettled, spread_out) if surveyor.may_go_on else {}, tuning.HISTOGRAM_COST
        for at, grid in better.items():
            grids[at], edges[at] = grid, surveyor.within_bounds(at, grid, found[at].edges)
            spread_out[at] = sizes[at]
    return found


@dataclass(frozen=True, eq=False)
class _Surveyor:
    tallier: Tallier
    rows: float
    sampling: float
    refuted: set[tuple[int, Grid]] = field(default_factory=set)

    @property
    def may_go_on(self) -> bool:
        return self.tallier.curator.left > tuning.LEFT_AFTER_SURVEY

    def magnitudes(self) -> dict[int, Counts]:
        """A column that shows no value but zero is looked at again, as one with far fewer rows."""
        found: dict[int, Counts] = {}
        unseen = list(range(self.tallier.width))
        for rows in (self.rows, self.rows / 8):
            edges = dict.fromkeys(unseen, np.asarray(_MAGNITUDES))
            found |= self.counted(edges, dict.fromkeys(unseen, rows), tuning.ROUGH_COST, kinds=False)
            unseen = [at for at in unseen if not np.delete(found[at].is_clear, _ZERO).any()]
        return {at: own for at, own in found.items() if at not in unseen}

    def grids(self, magnitudes: Mapping[int, Counts], sizes: Mapping[int, float]) -> dict[int, Grid]:
        columns, spans = self.tallier.columns, self.tallier.box.high - self.tallier.box.low
        declared = {at: min(step, spans[at]) for at in magnitudes if (step := columns[at].step)}
        ladders = {
            at: Grid.round_steps(np.abs([own.edges[:-1], own.edges[1:]])[:, own.is_clear].max())
            for at, own in magnitudes.items()
            if at not in declared
        }
        phases = self._remainders(Phases({1 + at: step for at, step in declared.items()}), sizes, effort=0.1)
        roundness = self._remainders(Roundness({1 + at: steps for at, steps in ladders.items()}), sizes, effort=1)
        grids = {at: Grid.of_phases(declared[at], *noisy) for at, noisy in phases.items()}
        guesses = {at: Grid.of_roundness(ladders[at], *noisy) for at, noisy in roundness.items()}
        kept = self._kept_to({at: (Grid(), own) for at, own in guesses.items() if own.step}, sizes)
        return grids | {at: own.with_another_digit() if own.step else own for at, own in guesses.items()} | kept

    def better_grids(self, histograms: Mapping[int, Histogram]) -> dict[int, Grid]:
        """Atoms that are evenly spaced suggest a step, and the remainders of all rows then decide."""
        if self.tallier.curator.left < tuning.LEFT_AT_LEAST:
            return {}
        guesses = {at: (own.grid, grid) for at, own in histograms.items() if (grid := own.grid_of_atoms)}
        found = self._kept_to(guesses, {at: histograms[at].rows for at in guesses})
        undeclared = [at for at in histograms if not self.tallier.columns[at].step]
        return found | {at: Grid() for at in undeclared if histograms[at].hides_its_spread}

    def _kept_to(self, guesses: Mapping[int, tuple[Grid, Grid]], sizes: Mapping[int, float]) -> dict[int, Grid]:
        """Of each column's known grid and a coarser guess, the guess if nearly all rows lie on it.

        They may only be heaped there, or the lowest may have another digit, just where a limit lies.
        """
        if not (asked := {at: guess for at, (_, guess) in guesses.items() if (at, guess) not in self.refuted}):
            return {}
        tally = OffGrid(
            {1 + at: (own.step, own.phase, guesses[at][0].slack_in(own) / own.step) for at, own in asked.items()}
        )
        share = self._share(min(sizes[at] for at in asked), tuning.OFF_GRID_COST, width=1)
        noisy = self.tallier.of_cells(tally, share, self.sampling)
        for at, off in zip(asked, noisy.values, strict=True):
            if off > max(OFF_THE_GRID * sizes[at] * tally.sensitivity, 3 * noisy.deviation):
                self.refuted.add((at, asked[at]))
        return {at: guess for at, guess in asked.items() if (at, guess) not in self.refuted}

    def _remainders(
        self, tally: Phases | Roundness, sizes: Mapping[int, float], effort: float
    ) -> dict[int, tuple[Floats, float]]:
        """Each column's counts, with their deviation."""
        if not (columns := [place - 1 for place in tally.steps]):
            return {}
        share = sum(self._share(sizes[at] / effort**0.5, tuning.GRID_COST) for at in columns)
        noisy = self.tallier.of_cells(tally, share, self.sampling)
        by_column = noisy.values.reshape(len(columns), -1)
        return {at: (counts, noisy.deviation) for at, counts in zip(columns, by_column, strict=True)}

    def _usual_atoms(self, at: int) -> Floats:
        """Zero and the bounds are where rows most often pile up, and to count them apart costs nothing."""
        box = self.tallier.box
        values = np.array([box.low[at], 0, box.high[at]]).clip(box.low[at], box.high[at])
        return np.asarray(values[np.isfinite(values)])

    def within_bounds(self, at: int, grid: Grid, edges: Floats) -> Floats:
        ends = np.clip([self.tallier.box.low[at], self.tallier.box.high[at]], -2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE)
        edges = np.r_[grid.between_values(edges), grid.around(self._usual_atoms(at)).ravel()]
        low, high = grid.around(ends).diagonal()
        return np.unique(np.r_[low, edges.clip(low, high), high])

    def counted(
        self, edges: Mapping[int, Floats], sizes: Mapping[int, float], cost: Cost, kinds: bool
    ) -> dict[int, Counts]:
        shares = {at: self._share(sizes[at], cost) for at in edges}
        return self.tallier.histograms(edges, shares, kinds, self.sampling)

    def finer(self, histograms: Mapping[int, Histogram], sizes: Mapping[int, float]) -> dict[int, Floats]:
        zooms = {at: _zooms(own) for at, own in histograms.items()}
        for _ in range(_MOST_PROBES):
            # A fit cannot spend the grant well on rows that all seem to lie in one place.
            hides_many = any(zoom.goes_on and zoom.rows > self.rows / 3 for own in zooms.values() for zoom in own)
            may_go_on = self.may_go_on or (hides_many and self.tallier.curator.left > tuning.LEFT_AT_LEAST)
            if not may_go_on or not self._probed(zooms):
                break
        edges = {}
        for at, own in histograms.items():
            noise = self.tallier.curator.deviation / np.sqrt(self._share(sizes[at], tuning.HISTOGRAM_COST))
            least = _LEAST_PIECE * noise / self.sampling
            added = np.concatenate([np.empty(0), *(zoom.edges(least) for zoom in zooms[at])])
            finer = own.finer_edges(added, least)
            if len(finer) > len(own.edges) or len(own.rounds) == 1:
                edges[at] = finer
        return edges

    def _probed(self, zooms: dict[int, list[Zoom]]) -> bool:
        """A column's zooms lie in different bins, so one histogram serves them all."""
        active = {at: going for at, own in zooms.items() if (going := [zoom for zoom in own if zoom.goes_on])}
        edges = {at: np.unique(np.concatenate([zoom.probe for zoom in own])) for at, own in active.items()}
        sizes = {at: min(zoom.rows for zoom in own) for at, own in active.items()}
        kinds = any(zoom.kind for own in active.values() for zoom in own)
        shares = {at: max(self._share(rows, cost) for cost in _PROBE_COSTS) for at, rows in sizes.items()}
        for at, found in self.tallier.histograms(edges, shares, kinds, self.sampling).items():
            for zoom in active[at]:
                first, last = found.edges.searchsorted([zoom.low, zoom.high])
                seen = found.edges[first : last + 1], found.rows[zoom.kind, first:last], found.deviation
                zooms[at][zooms[at].index(zoom)] = zoom.after(*seen)
        return bool(active)

    def _share(self, rows: float, cost: Cost, width: int | None = None) -> float:
        """Of the grant, for one column of so many `rows`, among all or among `width` that pay apart."""
        (noise, least, most), width = cost, width or self.tallier.width
        wanted = (self.tallier.curator.deviation / (noise * rows * self.sampling)) ** 2
        return float(np.clip(wanted, least / width, most / width))


def _first_edges(magnitudes: Counts) -> Floats:
    """The magnitudes that hold rows and those beside them are cut up. Those far from any become one bin."""
    counts, is_clear = magnitudes.rows[0], magnitudes.is_clear
    is_clear[_ZERO] = False
    is_beside, is_near = (np.convolve(is_clear, np.ones(reach), "same") > 0 for reach in (3, 5))
    pieces = np.where(
        is_clear, np.rint(counts / magnitudes.deviation / 4).clip(_FEWEST_PIECES, 8), _FEWEST_PIECES * is_beside
    )
    is_kept = np.append(is_near, False) | np.append(False, is_near)
    # Values of the other sign are looked for in one bin, up to the largest magnitude.
    edges: Floats = np.r_[
        _MAGNITUDES[is_kept], -np.abs(_MAGNITUDES[is_kept]).max(), cut(_MAGNITUDES, pieces * (_MAGNITUDES[1:] != 0))
    ]
    return edges


def _zooms(histogram: Histogram) -> list[Zoom]:
    """Into the bins that hide the most rows."""
    hidden, edges = histogram.hidden, histogram.edges
    most = hidden.max(axis=0)
    return [
        Zoom(histogram.grid, int(hidden[:, at].argmax()), most[at], edges[at], edges[at + 1])
        for at in np.argsort(-most)[:_MOST_ZOOMS]
        if most[at]
    ]
