"""A column's laws, from the weights of some functions.

A smooth law is tilted, and then moved to each group's own middle and spread. So groups share a shape however far apart
they lie. What belongs to a value, as an atom or a detection limit does, stays in its place and has a tilt of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from denshare.density import Floats
from denshare.density.laws import normal_density
from denshare.source.cells.bins import Bins

_FARTHEST_SCORE = 7.0  # past it, a sum of shares is lost in rounding
_LEAST_SHARE = 1e-15
_SIDES = np.array([-1, 1])
_NARROWEST = 1e-6  # of a bin's distance: a stretch would move a narrower one too steeply to solve for
_NEAREST = 1e-3  # to a bound, in spreads


class Figures(NamedTuple):
    """What makes a law: two tilts of its log density, (..., bins), and a shift with a log stretch, (..., 2)."""

    moving: Floats
    fixed: Floats
    frame: Floats


@dataclass(frozen=True, eq=False)
class Basis:
    """What a weight of 1 on each function adds to the figures."""

    figures: Figures

    @classmethod
    def moving(cls, tilts: Floats) -> Self:
        """`tilts` are (bins, functions)."""
        return cls(Figures(tilts.T, 0 * tilts.T, np.zeros((tilts.shape[1], 2))))

    @classmethod
    def fixed(cls, tilts: Floats) -> Self:
        return cls(Figures(0 * tilts.T, tilts.T, np.zeros((tilts.shape[1], 2))))

    @classmethod
    def of_frame(cls, figure: int, bins: int) -> Self:
        return cls(Figures(np.zeros((1, bins)), np.zeros((1, bins)), np.eye(2)[[figure]]))

    @classmethod
    def joined(cls, bases: Sequence[Self]) -> Self:
        return cls(Figures._make(map(np.vstack, zip(*(own.figures for own in bases), strict=True))))

    def __len__(self) -> int:
        return len(self.figures.frame)


@dataclass(frozen=True, eq=False)
class Law:
    """Of each group."""

    bins: Bins
    figures: Figures
    portions: Floats | float = 1.0
    """Of each group's rows, that are moved. A band may hold newborns beside infants."""

    @cached_property
    def shares(self) -> Floats:
        """(groups, bins)."""
        return self._tilted(np.log(self._move.after / self._move.before) * ~self.bins.is_atom)

    @property
    def unmoved(self) -> Floats:
        return self._tilted(0.0)

    def slopes(self, along: Figures) -> Floats:
        """How the shares change, (groups, k, bins), along k directions: (k, ...), or (groups, k, ...)."""
        of_logs = np.where(self.bins.is_atom, along.moving, self._move.log_slopes(along)) + along.fixed
        return np.asarray(self.shares[:, None] * (of_logs - np.vecdot(self.shares[:, None], of_logs)[..., None]))

    def change(self, by: Figures) -> Floats:
        """Of the shares, if they were linear in the figures."""
        return self.slopes(Figures._make(own[:, None] for own in by))[:, 0]

    def _tilted(self, further: Floats | float) -> Floats:
        return np.asarray(softmax(np.log(self.bins.prior) + self.figures.moving + self.figures.fixed + further, axis=1))

    @cached_property
    def _move(self) -> "_Move":
        bins = self.bins
        smooth = softmax(np.log(bins.smooth) + self.figures.moving, axis=1)
        return _Move(_unbounded(bins.survey.bell.scores(bins.edges)), smooth, self.figures.frame, self.portions)


class _Move:
    """A shift and a stretch of smooth laws, whose scores are taken to be straight between the edges."""

    def __init__(self, edges: Floats, shares: Floats, frames: Floats, portions: Floats | float) -> None:
        """`edges` are in the column's spreads."""
        shifts, factors, self._shares = frames[:, [0]], np.exp(frames[:, [1]].clip(-9, 9)), shares
        scores = ndtri(np.cumulative_sum(shares, axis=1, include_initial=True).clip(*ndtr(_FARTHEST_SCORE * _SIDES)))
        origins = (edges[1:-1] - shifts) / factors
        places = np.interp(origins, edges, np.arange(len(edges)))
        self._upper = np.ceil(places).astype(np.intp).clip(1, len(edges) - 1)
        low, high = (np.take_along_axis(scores, at, axis=1) for at in (self._upper - 1, self._upper))
        part = places - self._upper + 1
        moved = low + part * (high - low)
        self.before, after = (
            np.diff(ndtr(own), prepend=0, append=1).clip(_LEAST_SHARE) for own in (scores[:, 1:-1], moved)
        )
        self._portions = np.reshape(portions, (-1, 1))
        self.after = self._portions * after + (1 - self._portions) * self.before

        # How the share below each edge follows the frame, and the shares below the two edges about its origin.
        heights, is_inside = normal_density(moved), (edges[0] <= origins) & (origins <= edges[-1])
        widths = np.maximum(edges[self._upper] - edges[self._upper - 1] + 1e-9, _NARROWEST * np.abs(origins))
        densities = is_inside * heights * (high - low) / widths
        self._by_frame = -np.stack([densities / factors, densities * origins], axis=1)
        self._by_lower, self._by_upper = (
            weight * heights / normal_density(own) * (np.abs(own) < _FARTHEST_SCORE - 0.01)
            for weight, own in ((1 - part, low), (part, high))
        )

    def log_slopes(self, along: Figures) -> Floats:
        """Of the moved shares, before they are scaled to a sum of 1."""
        shares = self._shares[:, None]
        means = np.vecdot(shares, along.moving)[..., None]
        unmoved = np.cumulative_sum(shares * (along.moving - means), axis=2, include_initial=True).mT
        groups = np.arange(len(shares))[:, None]
        below = self._by_lower[..., None] * unmoved[groups, self._upper - 1]
        below += self._by_upper[..., None] * unmoved[groups, self._upper] + (along.frame @ self._by_frame).mT
        below += (1 - self._portions[..., None]) * (unmoved[:, 1:-1] - below)
        return np.asarray(np.diff(below.mT, prepend=0, append=0) / self.after[:, None] + means)


def _unbounded(edges: Floats) -> Floats:
    """Near the outermost these become logarithms, so that no move piles a law against a bound or opens a gap there."""
    low, high = np.log(_NEAREST - np.expm1([edges[0] - edges, edges - edges[-1]]))
    return np.asarray(edges + low - high)
