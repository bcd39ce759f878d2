"""The bins on which a column's laws are held, and what is believed of them before the groups are measured."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from denshare.density import Floats, Indices
from denshare.source import tuning
from denshare.source.survey.bell import BULK, Bell
from denshare.source.survey.findings import Survey
from denshare.source.survey.grid import Grid
from denshare.source.survey.histogram import cut

_FARTHEST, _FARTHEST_RATIO = 1000, 1000  # in spreads of the bell, and over the largest value that was seen
_SQUEEZE = 1.5  # spreads, past which positions grow only as a logarithm
_BULK_LENGTH = 4.5  # in positions
_MOST_RISE, _STEEP_UP_TO = 0.35, 2.8  # in scores, over one bin; and the score past which that does not matter
_MOST_PIECES, _MANY_BINS = 4, 200
_MODE_EXCESS = 2.5  # times the bell's rows
_FAINTEST = 0.5  # deviations above that, down to which a clear mode goes on
_UNSEEN_FLANKS = 1.3  # a mode's spread, over that of its part which stands out of the noise
_PAST_AN_ATOM = 0.1  # of the bell's rows


@dataclass(frozen=True, eq=False)
class Bins:
    """Each holds the values above one edge, up to and with the next. The outermost also take all that lie beyond."""

    survey: Survey
    bell: Bell
    edges: Floats
    has_modes: bool = True
    """Whether the survey's far modes are those of the laws. They may only be groups that lie apart."""

    @classmethod
    def of(cls, survey: Survey, count: float) -> Self:
        """The survey's own, cut so that about `count` span the bulk. They reach far past the last row that it saw."""
        found, bell, grid = survey.histogram, survey.bell, survey.histogram.grid
        is_seen = found.is_filled | (found.is_atom & ~survey.is_code) | found.censored.any(axis=0)
        first, last = np.flatnonzero(is_seen)[[0, -1]]
        seen, far = found.edges[[first, last + 1]], bell.values(np.array([-_FARTHEST, _FARTHEST]))
        far = grid.between_values(far.clip(*(_FARTHEST_RATIO * np.abs(seen).max() * np.array([-1, 1]))))
        lowest = max(found.edges[0], grid.around(np.zeros(1))[0, 0] if survey.is_nonnegative else -np.inf)
        low, high = max(min(far[0], seen[0]), lowest), min(max(far[1], seen[1]), found.edges[-1])
        edges = np.unique(np.r_[low, found.edges.clip(low, high), high])

        positions = _positions(bell, edges)
        pieces = np.ceil(np.diff(positions) * count / _BULK_LENGTH / np.hypot(1, positions[1:] / 2.5)).astype(int)
        places = np.concatenate([at + np.arange(1, own) / own for at, own in enumerate(pieces) if own > 1] + [[]])
        new = bell.values(_SQUEEZE * np.sinh(np.interp(places, np.arange(len(edges)), positions) / _SQUEEZE))
        bins = cls(survey, bell, np.union1d(edges, grid.between_values(new).clip(low, high)))
        if grid.step:
            return bins
        # A value that was counted apart and is no atom joins a bin beside it, on the side where its rows are seen.
        idle = np.flatnonzero(grid.holds_one_value(bins.edges) & ~bins.is_atom)
        joins_lower = (found.censored[1, bins.parents[idle]] > 0) | (idle == len(bins) - 1)
        return cls(survey, bell, np.delete(bins.edges, idle + ~joins_lower))

    def finer_for(self, shares: Floats) -> Self:
        """Cut where any of these laws (laws, bins) or any mode rises steeply."""
        rises = np.diff(_scores(np.vstack([shares, self._modes[1:]]))).max(axis=0)
        pieces = np.ceil(rises / _MOST_RISE).clip(1, _MOST_PIECES if len(self) < _MANY_BINS else 1)
        pieces[self.grid.holds_one_value(self.edges)] = 1
        return replace(self, edges=np.union1d(self.edges, self.grid.between_values(cut(self.edges, pieces))))

    def within(self, wider: Self) -> Indices:
        """For each, the bin of `wider` that it is a piece of."""
        return wider.edges.searchsorted(self.edges[1:]) - 1

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def grid(self) -> Grid:
        return self.survey.histogram.grid

    @cached_property
    def parents(self) -> Indices:
        """The survey's bin in which each lies."""
        middles = np.maximum(self.edges[:-1] / 2 + self.edges[1:] / 2, np.nextafter(self.edges[:-1], np.inf))
        return self.survey.histogram.edges.searchsorted(middles) - 1

    @cached_property
    def is_atom(self) -> NDArray[np.bool_]:
        return np.asarray((self.survey.histogram.is_atom & ~self.survey.is_code)[self.parents])

    @cached_property
    def smooth_edges(self) -> Floats:
        """The same, but that a bin of no width has two equal edges."""
        has_no_width = self.grid.holds_one_value(self.edges) & (not self.grid.step)
        return np.where(np.append(has_no_width, False), np.roll(self.edges, -1), self.edges)

    @cached_property
    def scores(self) -> Floats:
        """Of each bin's middle, by the bell."""
        scores = self.bell.scores(self.edges)
        return (scores[1:] + scores[:-1]) / 2

    @cached_property
    def positions(self) -> Floats:
        """Of the edges, along the axis on which a log density is smooth. Modes and steep stretches get room on it."""
        found = self.survey.histogram
        known, seen = found.edges.clip(*self.edges[[0, -1]]), found.exact * found.is_filled + 1e-12
        positions, at_known = (
            2 * _SQUEEZE * np.arcsinh(_positions(self.bell, own) / 2 / _SQUEEZE) for own in (self.edges, known)
        )
        lacking = np.diff(tuning.ROOM * _scores(seen[None] / seen.sum())[0] - at_known).clip(0) * self.has_modes
        positions += np.interp(self.edges, found.edges, np.r_[0, lacking.cumsum()])
        positions += tuning.ROOM * _scores(self._modes[1:]).sum(axis=0)
        return np.asarray(positions - positions[0])

    @cached_property
    def prior(self) -> Floats:
        """The rows expected in each: a heavy-tailed bell for each mode, and the atoms."""
        found = self.survey.histogram
        rows = np.where(self.is_atom, found.exact[self.parents], self._bells.sum(axis=0))
        for past in self._past_atoms.values():
            rows[past] *= _PAST_AN_ATOM
        for limit in self.limits:
            rows *= 1 + limit.hidden * max(limit.rows / float(rows @ limit.hidden + 1e-9) - 1, 0) * (limit.share > 0.9)
        return np.asarray(rows.clip(1e-12 * rows.sum()))

    @cached_property
    def smooth(self) -> Floats:
        """The same under the bells alone."""
        return np.asarray(self._bells.sum(axis=0).clip(1e-12 * self.prior.sum()))

    @cached_property
    def modes(self) -> Floats:
        """How much of each bin belongs to each further mode, (bins, modes)."""
        return np.asarray(self._modes[1:] / (self._modes.sum(axis=0) + 1e-300) * ~self.is_atom).T

    @property
    def rows_in_modes(self) -> float:
        return float(self._bells[1:].sum())

    @cached_property
    def regions(self) -> Floats:
        """Stretches whose shares are free, (bins, regions): atoms, and what is past a floor or not detected."""
        regions = [
            *np.eye(len(self))[self.is_atom],
            *self._past_atoms.values(),
            *(limit.hidden for limit in self.limits if limit.share > 0.9),
        ]
        return np.array(regions, dtype=float).reshape(-1, len(self)).T

    @cached_property
    def limits(self) -> list["DetectionLimit"]:
        """By Kaplan and Meier: a limit applies to as many of the rows as it hides of those that lie past it."""
        found, limits = self.survey.histogram, []
        for kind, side in ((1, 1), (2, -1)):
            censored, left, order = found.censored[kind - 1], 1.0, side * np.arange(len(found.exact))
            for at in np.flatnonzero(censored)[::-side]:
                is_past = (order < side * at) & np.isin(side * order, self.parents) & ~self.survey.is_code
                seen = found.exact[is_past].sum()
                seen *= seen > 3 * np.linalg.norm(found.deviations[is_past])
                share = left * censored[at] / (censored[at] + censored[is_past].sum() + seen)
                hidden = self._past(found.edges[at : at + 2], side, bool(found.is_single[at]))
                limits.append(DetectionLimit(kind, found.edges[at : at + 2], censored[at], share, hidden))
                left -= share
        return limits

    @cached_property
    def seen(self) -> tuple[int, int]:
        """The edges between which values are recorded as they are: inside any floor, ceiling or detection limit."""
        low, high = 1, len(self) - 1
        for at, past in self._clipped.items():
            is_ceiling = past[-1] or at == len(self) - 1
            low, high = (low, at) if is_ceiling else (max(at, int(past.sum())) + 1, high)
        for own in self.limits:
            if own.share > 0.5 and own.kind == 1:
                low = max(low, int(self.edges.searchsorted(own.ends[1])))
            elif own.share > 0.5:
                high = min(high, int(self.edges.searchsorted(own.ends[0], "right")) - 1)
        return min(low, high), high

    def as_recorded(self, shares: Floats) -> Floats:
        """Those of a smooth law, (..., bins), with all that lies past a floor or a ceiling moved onto it."""
        for at, past in self._clipped.items():
            shares = np.where(past, 0, shares + (np.arange(len(self)) == at) * (shares @ past)[..., None])
        return shares

    def in_masses(self, shares: Floats) -> Floats:
        """Of `shares` (groups, bins), what each lone atom amid the values has more than the values beside it."""
        places, (low, high) = np.arange(len(self)), self.seen
        is_mass = self.is_atom & (low <= places) & (places < high) & ~self.survey.histogram.teeth.any()
        a_step = np.pad(shares * ~is_mass * self.grid.step / np.diff(self.edges), [(0, 0), (1, 1)])
        return np.asarray(is_mass * (shares - np.maximum(a_step[:, :-2], a_step[:, 2:])).clip(0))

    def _past(self, ends: Floats, side: int, is_single: bool) -> Floats:
        """How much of each bin is past a limit that lies between `ends`. The outermost bin always is."""
        middles = self.edges[1:] / 2 + self.edges[:-1] / 2
        if is_single:
            past = 1.0 * (self.edges[1:] <= ends[0] if side > 0 else self.edges[:-1] >= ends[1])
        else:
            past = np.interp(middles, ends, [1, 0][::side])
        past[0 if side > 0 else -1] = 1
        return np.asarray(past)

    @cached_property
    def _fractions(self) -> Floats:
        """Of its parent's width."""
        return np.asarray((np.diff(self.edges) / np.diff(self.survey.histogram.edges)[self.parents]).clip(max=1))

    @cached_property
    def _bells(self) -> Floats:
        """The rows under the column's bell, and under one for each stretch that holds far more: (modes, bins)."""
        found = self.survey.histogram
        rows = max(found.rows - found.exact @ found.is_atom, found.deviations.max())
        bells, first = [rows * self.bell.shares(self.edges)], rows * self.survey.bell.shares(self.edges)
        expected = np.bincount(self.parents, first, len(found.exact))
        excess = ((found.exact - _MODE_EXCESS * expected) / found.deviations * ~found.is_atom)[self.parents]
        runs = np.cumsum(np.diff(excess > _FAINTEST, prepend=False))
        for run in np.unique(runs[(excess > tuning.CLEAR) & self.has_modes]):
            below = np.r_[0, np.cumsum(found.exact[self.parents] * self._fractions * (runs == run))]
            bell = Bell.through(np.interp(BULK, below / below[-1], self.edges), self.survey.bell.warp)
            bells.append(below[-1] * replace(bell, spread=_UNSEEN_FLANKS * bell.spread).shares(self.edges))
        return np.array(bells)

    @property
    def _modes(self) -> Floats:
        """Each of those as a law by itself, since a group may have just one."""
        return np.asarray(self._bells / self._bells.sum(axis=1, keepdims=True))

    @cached_property
    def _clipped(self) -> dict[int, NDArray[np.bool_]]:
        """The bins whose rows are recorded at each floor or ceiling. A zero stands for all that is undetected."""
        found, clipped = self.survey.histogram, dict(self._past_atoms)
        up_to_the_first = self.parents <= found.is_filled.argmax()
        for at in clipped:
            if not self.grid.values_in(self.edges)[at] and up_to_the_first[at]:
                clipped[at] = up_to_the_first & (np.arange(len(self)) != at)
        return clipped

    @cached_property
    def _past_atoms(self) -> dict[int, NDArray[np.bool_]]:
        """The bins past each atom that is at an end of all that was seen, and so likely a floor or a ceiling."""
        found, places = self.survey.histogram, np.arange(len(self))
        first, last = np.flatnonzero(self.is_atom | found.is_filled[self.parents])[[0, -1]]
        return {int(at): past for at, past in ((first, places < first), (last, places > last)) if self.is_atom[at]}


@dataclass(frozen=True, eq=False)
class DetectionLimit:
    kind: int
    ends: Floats
    """Of the survey's bin in which it lies."""
    rows: float
    share: float
    """Of all rows, that were measured under it."""
    hidden: Floats
    """How much of each bin lies past it."""


def _positions(bell: Bell, values: Floats) -> Floats:
    return _SQUEEZE * np.arcsinh(bell.scores(values) / _SQUEEZE)


def _scores(shares: Floats) -> Floats:
    """Of some laws at the edges, as far out as their steepness matters."""
    below = np.cumulative_sum(shares, axis=1, include_initial=True)
    return np.asarray(ndtri(below.clip(ndtr(-_STEEP_UP_TO), ndtr(_STEEP_UP_TO))))
