"""A column's bins for one round, and where each lies on each group's present curve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from denshare.density import Floats
from denshare.density.centiles import SCORES, Centiles
from denshare.privacy.panels import KINDS
from denshare.source.panel.view import Survey, on_the_grid

UNIT = 100
"""Features are whole hundredths."""

_EDGES, _FENCE_EDGES = 120, 8
_FENCE_STEPS = 4
_NARROW = 0.05  # the chance of a bin for which its middle can stand


@dataclass(frozen=True, eq=False)
class Bins:
    survey: Survey
    centiles: Centiles

    @cached_property
    def edges(self) -> Floats:
        """As many in each group's range, however narrow that is. A few more tell what lies past the fences."""
        near = np.quantile(self.centiles.at(np.linspace(-3.4, 3.4, _EDGES)), np.linspace(0, 1, _EDGES))
        far = np.quantile(self.fences, np.linspace(0, 1, _FENCE_EDGES), axis=0, method="nearest")
        edges = np.r_[[0] * self._keeps_zeros, self.survey.warp.inverse(np.r_[near, far.ravel()])]
        return np.unique(on_the_grid(edges, self.survey.step, self.survey.inside))

    @cached_property
    def fences(self) -> Floats:
        """(groups, 2). They are the ends of the survey's body for a curve inside it, and else far out on the curve."""
        warp, medians, body = self.survey.warp, self.centiles.medians[:, None], self.survey.body
        steps = warp.forward(warp.inverse(medians) + (self.survey.step or 0)) - medians
        reach = np.maximum(SCORES[-1] * self.centiles.spreads[:, None], _FENCE_STEPS * steps)
        own = medians + [-1, 1] * np.maximum(np.abs(self.centiles.table[:, [0, -1]] - medians), reach)
        is_within = (self.centiles.knots[:, :1] > body[0]) & (self.centiles.knots[:, -1:] < body[1])
        return np.where(is_within & np.isfinite(body), body, own)

    @property
    def chances(self) -> Floats:
        return np.diff(self._shares) + 1e-15

    @property
    def scores(self) -> Floats:
        """A few for each bin, spread evenly by chance, (groups, bins, points)."""
        points = 1 if np.diff(self._shares).max() < _NARROW else 8
        shares = self._shares[:, :-1, None] + np.diff(self._shares)[..., None] * (np.arange(points) + 0.5) / points
        return np.asarray(ndtri(np.clip(shares, ndtr(-7), ndtr(7))))

    def table(self, features: Floats) -> NDArray[np.int8]:
        """From the `features` at `scores`, with two last ones for lying past each fence. A stray has only those."""
        is_past = self._is_past
        is_stray = (is_past & self.survey.has_strays).any(axis=-1, keepdims=True)
        results = for_each_slot(features.mean(axis=2), self.chances) * ~is_stray
        return whole(np.concatenate([results, is_past], axis=-1))

    @property
    def _keeps_zeros(self) -> bool:
        """A logarithm puts them far off, however near they are."""
        return bool(self.survey.warp.scale and 0 not in self.survey.codes)

    @property
    def _is_past(self) -> NDArray[np.bool_]:
        """Each fence, (groups, slots, 2). A censored cell never is."""
        margin, (low, high) = (self.survey.step or 0) / 2, self.survey.warp.inverse(self.fences).T[..., None]
        is_past = np.zeros((len(self.centiles), KINDS * (len(self.edges) + 1) + 1, 2), dtype=bool)
        is_past[:, : len(self.edges), 0] = self.edges - margin <= low
        is_past[:, 1 : len(self.edges) + 1, 1] = self.edges + margin >= high
        is_past[:, 0] &= not self._keeps_zeros
        return is_past

    @cached_property
    def _shares(self) -> Floats:
        """Below each bin's two ends, (groups, bins + 1)."""
        edges = np.concatenate([[-np.inf], self.survey.warp.forward(self.edges), [np.inf]])
        return np.array([self.centiles.shares_below(edges, group) for group in range(len(self.centiles))])


def for_each_slot(exact: Floats, chances: Floats) -> Floats:
    """From the features of each bin. A censored cell gets the mean of all past it, and a missing one nothing."""
    chances = chances[..., None]
    below = (exact * chances).cumsum(axis=1) / chances.cumsum(axis=1)
    above = ((exact * chances)[:, ::-1].cumsum(axis=1) / chances[:, ::-1].cumsum(axis=1))[:, ::-1]
    return np.concatenate([exact, below, above, np.zeros_like(exact[:, :1])], axis=1)


def whole(features: Floats) -> NDArray[np.int8]:
    return np.rint(np.clip(UNIT * features, -127, 127)).astype(np.int8)
