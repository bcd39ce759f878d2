"""Folded terms at given values of some columns, without making all of their mirror images.

The columns are taken one at a time. Each path so far branches at the images of the next value, and the paths are
thinned before they multiply again. Each step is a folded normal density given the steps before it, so the result has a
mass of exactly 1 however few paths are kept. It is exact if all are kept, or if a term's columns are independent.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from denshare.density.folding import PERIODS, Box, reflections
from denshare.density.terms import LOG_2PI, Floats, Indices, Terms
from denshare.density.thinning import thinned

_PATHS = 4096
_NEGLIGIBLE = 25.0  # in nats, below a term's best path


class Slicer:
    """For `terms` that are folded into `box`, at values of `columns`."""

    def __init__(self, terms: Terms, box: Box, columns: Sequence[int]) -> None:
        self._box = box.marginal(columns)
        rest = [column for column in range(terms.width) if column not in columns]
        # The other columns stay as they are, to be folded in the box that is left.
        unfolded = Box(np.r_[self._box.low, [-np.inf] * len(rest)], np.r_[self._box.high, [np.inf] * len(rest)])
        self._terms = unfolded.fold_terms(terms.marginal([*columns, *rest]))

    def logpdf(self, values: Floats) -> float:
        """Of the given columns, at `values` inside the box."""
        return float(np.logaddexp.reduce(self._walk(values)[0]))

    def conditional(self, values: Floats, most: int) -> tuple[Terms, float]:
        """About `most` terms of mass 1 over the other columns, and the log density at `values`."""
        logs, owners, shares, means = self._walk(values)
        total = float(np.logaddexp.reduce(logs))
        weights, roots = np.exp(logs - total), self._terms.roots[:, len(values) :, len(values) :]
        # All the paths of a term whose columns are independent are the same term, so its first stands for them.
        is_upright = self._terms.are_upright[owners]
        distinct = np.flatnonzero(~is_upright | (np.diff(owners, prepend=-1) > 0))
        kept, shares = thinned(np.where(is_upright, 1, shares)[distinct], owners[distinct], weights, most)
        kept = distinct[kept]
        return Terms(weights[owners[kept]] * shares, means.T[kept], (roots @ roots.mT)[owners[kept]]), total

    def _walk(self, values: Floats) -> tuple[Floats, Indices, Floats, Floats]:
        """Each term's weighted log density (k,). For each path: its term, its share of that, and its means (r, m)."""
        terms = self._terms
        logs, owners, means = np.log(terms.weights), np.arange(len(terms)), terms.means.T
        shares = np.ones(len(terms))
        for column, ends in enumerate(zip(self._box.low, self._box.high, strict=True)):
            (places,), _ = reflections(values[[column]], *ends, PERIODS)
            squares = ((places - terms.means[:, [column]]) / terms.deviations[:, [column]]) ** 2
            in_reach = squares <= squares.min(axis=1, keepdims=True) + 2 * _NEGLIGIBLE
            parents, places = _branches(owners, in_reach, places)

            owners, roots = owners[parents], terms.roots[:, column:, column].T
            scores = (places - means[0][parents]) / roots[0][owners]
            paths = np.log(shares)[parents] - scores**2 / 2
            tops = np.maximum.reduceat(paths, owners.searchsorted(np.arange(len(terms))))
            paths -= tops[owners]
            alive = np.flatnonzero(paths > -_NEGLIGIBLE)
            owners, shares = owners[alive], np.exp(paths[alive])
            sums = np.bincount(owners, shares)
            logs = logs + tops + np.log(sums / roots[0]) - LOG_2PI / 2

            if len(means) > 1:
                kept, shares = thinned(shares / sums[owners], owners, np.exp(logs - logs.max()), _PATHS)
                owners, kept = owners[kept], alive[kept]
                means = means[1:].take(parents[kept], axis=1) + roots[1:].take(owners, axis=1) * scores[kept]
        return logs, owners, shares, means


def _branches(owners: Indices, in_reach: NDArray[np.bool_], places: Floats) -> tuple[Indices, Floats]:
    """Each path once for each of the `places` that are `in_reach` (k, places) of its term; and that place."""
    counts, reached = in_reach.sum(axis=1), places[in_reach.nonzero()[1]]
    each = counts[owners]
    parents = np.repeat(np.arange(len(owners)), each)
    return parents, reached[np.arange(len(parents)) + (counts.cumsum()[owners] - each.cumsum())[parents]]
