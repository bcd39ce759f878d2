"""Fewer terms for nearly the same density, by Runnalls's method: merge the pair whose loss has the least bound."""

from collections.abc import Sequence

import numpy as np

from denshare.density.mixture import Part
from denshare.density.terms import Floats, Indices, Terms

_MOST_NATS = 0.03  # for the sum of the bounds; the true loss is about a hundredth of that


def merged(parts: Sequence[Part], limit: int) -> list[Part]:
    """At most `limit` terms in all, unless that could lose too much. Each part keeps its mass and moments."""
    excess = sum(len(part.terms) for part in parts) - limit
    if excess <= 0:
        return list(parts)
    mergers, lost = [_Merger(part.terms) for part in parts], 0.0
    for _ in range(excess):
        cheapest = min(mergers, key=lambda merger: merger.least_cost)
        if (lost := lost + cheapest.least_cost) > _MOST_NATS:
            break
        cheapest.merge()
    return [Part(part.warps, merger.terms) for part, merger in zip(parts, mergers, strict=True)]


class _Merger:
    """Holds, for each pair of terms, a bound on the Kullback-Leibler divergence that merging them adds."""

    def __init__(self, terms: Terms) -> None:
        self._weights, self._means, self._covariances = (
            array.copy() for array in (terms.weights, terms.means, terms.covariances)
        )
        self._volumes = np.linalg.slogdet(self._covariances).logabsdet
        self._costs = np.full((len(terms), len(terms)), np.inf)
        for term in range(1, len(terms)):
            self._price(term, np.arange(term))
        self.least_cost = float(self._costs.min())

    @property
    def terms(self) -> Terms:
        return Terms(self._weights, self._means, self._covariances).take(self._weights > 0)

    def merge(self) -> None:
        kept, gone = divmod(int(self._costs.argmin()), len(self._costs))
        (self._weights[kept],), (self._means[kept],), (self._covariances[kept],) = self._joined(kept, np.array([gone]))
        self._volumes[kept] = np.linalg.slogdet(self._covariances[kept]).logabsdet
        self._weights[gone], self._costs[gone], self._costs[:, gone] = 0, np.inf, np.inf
        others = np.flatnonzero(self._weights)
        self._price(kept, others[others != kept])
        self.least_cost = float(self._costs.min())

    def _price(self, term: int, others: Indices) -> None:
        weights, _, covariances = self._joined(term, others)
        signs, volumes = np.linalg.slogdet(covariances)
        apart = self._weights[term] * self._volumes[term] + self._weights[others] * self._volumes[others]
        # Two terms can be so far apart that their union is flat to rounding, and could not be factorised.
        flatness = np.log(np.diagonal(covariances, axis1=1, axis2=2)).sum(axis=1) - volumes
        costs = np.where((signs > 0) & (flatness < 25), (weights * volumes - apart) / 2, np.inf)
        self._costs[term, others] = self._costs[others, term] = costs

    def _joined(self, term: int, others: Indices) -> tuple[Floats, Floats, Floats]:
        """The weight, mean and covariance of `term` together with each of `others`."""
        weights = self._weights[term] + self._weights[others]
        theirs = (self._weights[others] / weights)[:, None, None]
        gaps = (self._means[others] - self._means[term])[:, :, None]
        covariances = (1 - theirs) * (self._covariances[term] + theirs * gaps * gaps.mT) + theirs * self._covariances[
            others
        ]
        return weights, self._means[term] + (theirs * gaps)[:, :, 0], covariances
