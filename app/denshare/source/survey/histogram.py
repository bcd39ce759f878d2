"""One column's histogram while it is surveyed. Its bins are only ever cut, so every round counts whole bins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from denshare.data.columns import OFF_THE_GRID
from denshare.density import Floats
from denshare.density.masses import LEAST_SHARE
from denshare.limits import MIN_SPREAD
from denshare.source import tuning
from denshare.source.survey.grid import Grid
from denshare.source.tallier import Counts

_MOST_PIECES, _FEWEST_TEETH = 8, 4
_BULK, _FAINTEST = 0.85, 1.5  # of the rows; and the deviations from which a count may be needed to make them up
_CROWDED = 1 / 25, 0.3  # the share of the rows from which a bin may call for another round, and from which it does


@dataclass(frozen=True, eq=False)
class Histogram:
    grid: Grid
    magnitudes: Counts
    """The first look, which is too coarse to log."""
    edges: Floats
    counts: Floats
    """What all rounds together show, for each kind of cell, (kinds, bins)."""
    variances: Floats
    rounds: tuple[Counts, ...]

    @classmethod
    def first(cls, grid: Grid, magnitudes: Counts, found: Counts) -> Self:
        return cls(grid, magnitudes, found.edges, found.rows, np.full_like(found.rows, found.deviation**2), (found,))

    def after(self, found: Counts) -> Self:
        """A bin that was cut may have had its rows in any of its pieces."""
        parents = self.edges.searchsorted(found.edges[1:]) - 1
        pieces = np.bincount(parents)[parents]
        before = self.counts[:, parents]
        variances = (self.variances[:, parents] + (pieces > 1) * before**2) / pieces
        gains = variances / (variances + found.deviation**2)
        counts = before / pieces + gains * (found.rows - before / pieces)
        return type(self)(
            self.grid, self.magnitudes, found.edges, counts, gains * found.deviation**2, (*self.rounds, found)
        )

    @cached_property
    def rows(self) -> float:
        return float(self.magnitudes.rows[0] @ self.magnitudes.is_clear)

    @property
    def negative_rows(self) -> float:
        return float(self.magnitudes.rows[0] @ (self.magnitudes.is_clear & (self.magnitudes.edges[1:] < 0)))

    @property
    def exact(self) -> Floats:
        return np.asarray(self.counts[0])

    @property
    def deviations(self) -> Floats:
        return np.asarray(np.sqrt(self.variances[0]))

    @cached_property
    def censored(self) -> Floats:
        """The rows below their value and those above it, (2, bins), where they are more than noise."""
        return np.where(self.counts[1:] > tuning.CLEAR * np.sqrt(self.variances[1:]), self.counts[1:], 0.0)

    @cached_property
    def is_single(self) -> NDArray[np.bool_]:
        return self.grid.holds_one_value(self.edges)

    @cached_property
    def is_atom(self) -> NDArray[np.bool_]:
        """A value that far more rows share than the values beside it."""
        beside = np.max(self._neighbours[:, 1:3], axis=1) if self.grid.step else np.zeros(len(self.exact))
        return self.is_single & self._stands_out(beside)

    @cached_property
    def is_filled(self) -> NDArray[np.bool_]:
        """The bins, other than atoms, that hold rows: the clear ones, and as many of the next as the bulk needs."""
        scores = np.where(self.is_atom, 0, self.exact / self.deviations)
        # A faint count is noise unless its magnitude is known to hold rows.
        places = self.magnitudes.edges.searchsorted(self.edges[1:] / 2 + self.edges[:-1] / 2) - 1
        scores *= self.magnitudes.is_clear.take(places, mode="clip") | (scores > tuning.CLEAR)
        order, missing = np.argsort(-scores), _BULK * self.rows - self.exact @ self.is_atom - self.censored.sum()
        least = scores[order[min(np.sum(self.exact[order].clip(0).cumsum() < missing), len(order) - 1)]]
        return np.asarray(scores >= (np.clip(least, _FAINTEST, tuning.CLEAR) if missing > 0 else tuning.CLEAR))

    @cached_property
    def hidden(self) -> Floats:
        """The rows of each kind that may lie far closer together than their bin shows, (kinds, bins)."""
        # A narrow mode may straddle two bins, and a floor or a ceiling has rows on one side only.
        beside = np.minimum(np.sort(self._neighbours, axis=1)[:, -2], self._neighbours[:, 1:3].mean(axis=1))
        beside[spans_magnitudes(self.edges[:-1], self.edges[1:])] = 0
        excess = (self.exact - beside) * self._stands_out(beside)
        return np.asarray(np.vstack([excess, self.censored]) * ~self.is_single)

    @property
    def is_settled(self) -> bool:
        crowded = np.clip(25 * self.deviations, *np.multiply(_CROWDED, self.rows))
        is_crowded = self.exact > np.maximum(crowded, 2 * tuning.CLEAR * self.deviations)
        return len(self.rounds) > 1 and not (self.hidden.any() or (is_crowded & ~self.is_single).any())

    @cached_property
    def teeth(self) -> NDArray[np.bool_]:
        """The atoms, if there are so many that the column is a comb. The outermost may be a floor or a code."""
        is_tooth = self.is_atom & (self.is_atom.sum() >= _FEWEST_TEETH)
        is_tooth[np.flatnonzero(is_tooth)[[0, -1]] if is_tooth.any() else []] = False
        return np.asarray(is_tooth)

    @property
    def hides_its_spread(self) -> bool:
        """As a step may that puts nearly all rows at one value."""
        return bool(self.grid.step and (self.exact * self.is_single).max() > 0.9 * self.rows)

    @property
    def grid_of_atoms(self) -> Grid | None:
        """A few that hold most rows are just atoms."""
        is_used = self.teeth if self.teeth.any() or self.exact @ self.is_atom > self.rows / 2 else self.is_atom
        if is_used.sum() < 2 or not (found := self.grid.coarser_through(self.grid.values_in(self.edges)[is_used])):
            return None
        is_off = self.grid.misses(found, self.edges) & (self.exact > tuning.CLEAR * self.deviations) & ~self.is_atom
        return found if self.exact @ is_off < OFF_THE_GRID * self.rows else None

    def finer_edges(self, added: Floats, least: float) -> Floats:
        """With `added` ones. The other bins are cut into pieces of about `least` rows or more."""
        pieces = np.rint(self.exact / max(least, self.rows / 40)).clip(1, _MOST_PIECES)
        pieces = np.maximum(pieces, np.floor(self.hidden.max(axis=0) / least).clip(1, 4))
        pieces[self.is_single | (np.diff(np.sort(added).searchsorted(self.edges)) > 0)] = 1
        new = np.r_[self.grid.between_values(cut(self.edges, pieces)), added]
        return np.union1d(self.edges, new.clip(self.edges[0], self.edges[-1]))

    @cached_property
    def _neighbours(self) -> Floats:
        """The rows that each bin would hold if it were as dense as each of the two on either side, (bins, 4)."""
        widths, has_width = np.diff(self.edges), ~self.is_single | bool(self.grid.step)
        heights, expected = self.exact[has_width].clip(0) / widths[has_width], np.zeros((len(widths), 4))
        expected[has_width] = sliding_window_view(np.pad(heights, 2), 5)[:, [0, 1, 3, 4]] * widths[has_width, None]
        return expected

    def _stands_out(self, beside: Floats) -> NDArray[np.bool_]:
        least = np.maximum(tuning.CLEAR * self.deviations, LEAST_SHARE * self.exact.clip(0).sum() / 2)
        return np.asarray((self.exact > tuning.PEAK_HEIGHT * beside) & (self.exact - beside > least))


def spans_magnitudes(low: ArrayLike, high: ArrayLike) -> NDArray[np.bool_]:
    near, far = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
    return np.asarray((np.sign(low) == np.sign(high)) & (far > 1000 * near) & (near >= MIN_SPREAD))


def cut(edges: Floats, pieces: Floats) -> Floats:
    """The new edges that cut each bin into so many `pieces`: by ratios where it spans magnitudes, and else evenly."""
    new = [np.empty(0)]
    for at in np.flatnonzero(pieces > 1):
        (near, far), count = sorted(edges[at : at + 2], key=abs), int(pieces[at])
        if near * np.sign(far) < abs(far) / 2:
            near = far * max(near / far, 16.0**-count)
        new.append((np.geomspace if 0 < near / far < 0.5 else np.linspace)(near, far, count + 1)[1:-1])
    return np.concatenate(new)
