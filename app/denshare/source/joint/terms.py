"""A few Gaussian terms under a warp that stand for one column's fitted shares, by EM for grouped values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, softmax, xlogy

from denshare.density import Box, Floats, Part, Terms, Warp
from denshare.density.folding import reflections
from denshare.density.laws import normal_density
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source.survey.bell import BULK, Bell

_EM_STEPS, _PATIENCE = 25, 2
_FAR, _MOST_STRAYS = 4.0, 0.001  # in spreads, and a share
_NARROWEST = 0.35  # of the bin in which a term lies
_ORIGINS = np.array([-6, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 6])  # of a warp, in spreads from the middle
_SCALES = np.array([0.03, 0.15, 0.5, 1, 2, 4])
_APART = 60  # spreads, past which values are a mode of their own and no tail


def mixture_for(edges: Floats, shares: Floats, box: Box, most: int, price: float, warp_price: float) -> Part:
    """It grows to `most` terms while each gains its `price`. A warp must gain `warp_price` more. Both are in nats."""
    fits = []
    for warp in dict.fromkeys([Warp(), best_warp(edges, shares)]):
        grouped = _Grouped(warp.forward(edges), shares, box.warped([warp]))
        mixture, costs = grouped.term_over(0, len(shares)), [np.inf] * _PATIENCE
        for count in range(1, most + 1):
            starts = [grouped.with_bump(mixture)] + [_with_shoulders(mixture)] * (count < 4) if count > 1 else [mixture]
            mixture = min(map(grouped.refined, starts), key=grouped.loss)
            costs.append(grouped.loss(mixture) + price * count + (warp_price + price / 2) * bool(warp.scale))
            fits.append((costs[-1], warp, mixture))
            if min(costs[:-_PATIENCE]) < min(costs[-_PATIENCE:]) or grouped.loss(mixture) < price:
                break
    _, warp, (weights, means, deviations) = min(fits, key=lambda fit: fit[0])
    return Part((warp,), Terms(weights, means[:, None], deviations[:, None, None] ** 2))


def best_warp(edges: Floats, shares: Floats) -> Warp:
    """Under which the `shares` between `edges` are nearest to a normal law, as in Johnson's SU family."""
    scores, below = np.linspace(-2.6, 2.6, 53), np.r_[0, shares.cumsum()] / shares.sum()
    values, plain = np.interp(ndtr(scores), below, edges), Bell.through(np.interp(BULK, below, edges), Warp())
    is_near = np.abs(plain.scores(values)) < _APART
    values, weights = values[is_near], softmax(-(scores[is_near] ** 2) / 2)
    warps = [Warp()] + [
        Warp(float(origin), float(scale))
        for origin in np.r_[plain.values(_ORIGINS), values[[0, -1]]]
        for scale in plain.spread * _SCALES
        # From too far an origin all values would be rounded to one, which would pass for a perfect fit.
        if max(abs(origin), scale) <= MAX_MAGNITUDE and scale >= max(MIN_SPREAD, 1e4 * np.spacing(abs(origin)))
    ]
    bent = np.array([warp.forward(values) - warp.at(plain.middle)[0] for warp in warps])
    variances = (bent - (bent @ weights)[:, None]) ** 2 @ weights
    costs = np.log(variances + 1e-300) / 2 - np.array([warp.log_slope(values) for warp in warps]) @ weights
    return warps[np.argmin(costs)]


def _with_shoulders(mixture: Floats) -> Floats:
    """With its heaviest term as a narrower and a wider one, which no bump on one side leads to."""
    heaviest = mixture[0].argmax()
    return np.hstack([np.delete(mixture, heaviest, axis=1), mixture[:, [heaviest]] * [[0.6, 0.4], [1, 1], [0.8, 1.3]]])


@dataclass(frozen=True, eq=False)
class _Grouped:
    """The `shares` between warped `edges`. A mixture is an array (3, k) of weights, means and deviations."""

    edges: Floats
    shares: Floats
    box: Box

    def term_over(self, first: int, last: int) -> Floats:
        edges, shares = self.edges[first : last + 1], self.shares[first:last] + 1e-300
        middles = edges[1:] / 2 + edges[:-1] / 2
        mean = middles[0] + np.average(middles - middles[0], weights=shares)
        variance = np.average((middles - mean) ** 2 + np.diff(edges) ** 2 / 12, weights=shares)
        return np.array([[shares.sum()], [mean], [np.sqrt(variance)]])

    def loss(self, mixture: Floats) -> float:
        return float(xlogy(self.shares, self.shares / self._expected(mixture)).sum())

    def with_bump(self, mixture: Floats) -> Floats:
        """With one more term, over the run of bins that it leaves shortest of rows."""
        totals = np.pad(np.cumsum([self.shares, self._expected(mixture)], axis=1), [(0, 0), (1, 0)])
        seen, expected = (totals[:, None] - totals[:, :, None]).clip(1e-15)
        gains = (xlogy(seen, seen / expected) - seen + expected) * (seen > expected)
        first, last = np.unravel_index(gains.argmax(), gains.shape) if gains.any() else (0, len(self.shares))
        bump = self.term_over(int(first), int(last))
        bump[0] = max(seen[first, last] - expected[first, last], 1e-6)
        return np.hstack([mixture, bump])

    def refined(self, mixture: Floats) -> Floats:
        for _ in range(_EM_STEPS):
            weights, means, deviations = mixture
            scores, chances = self._chances(mixture)
            heights, ratios = normal_density(scores), self.shares / self._total(weights, chances)
            rows, firsts, seconds = (
                np.einsum("kmb,m,b->k", own, self._images[1], ratios)
                for own in (chances, -np.diff(heights), chances - np.diff(scores * heights))
            )
            rows = rows.clip(1e-300)
            means, variances = means + deviations * firsts / rows, seconds / rows - (firsts / rows) ** 2
            widths = np.diff(self.edges)[self.edges[1:-1].searchsorted(means)]
            deviations = np.maximum(deviations * np.sqrt(variances.clip(0.1)), _NARROWEST * widths)
            mixture = np.array([weights * rows / (weights @ rows), means, deviations])
        return mixture

    @cached_property
    def _strays(self) -> Floats:
        """A few far rows, which may be only the fit's prior. They must not widen a term that holds the bulk."""
        low, median, high = np.interp(ndtr([-1, 0, 1]), self.shares.cumsum(), self.edges[1:])
        far = self.shares * (np.abs(self.edges[1:] / 2 + self.edges[:-1] / 2 - median) > _FAR * (high - low) / 2)
        return np.asarray(far * min(_MOST_STRAYS / (far.sum() + 1e-300), 1))

    @cached_property
    def _images(self) -> tuple[Floats, Floats]:
        """The edges with their mirror images in the bounds (m, edges), and the direction of each run (m,)."""
        runs, signs = reflections(self.edges, self.box.low[0], self.box.high[0], periods=1)
        return np.ascontiguousarray(runs.T), signs

    def _chances(self, mixture: Floats) -> tuple[Floats, Floats]:
        """Each term's score at each edge of each image, and its signed chance between them."""
        scores = ((self._images[0] - mixture[1, :, None, None]) / mixture[2, :, None, None]).clip(-30, 30)
        tails = np.copysign(ndtr(-np.abs(scores)), -scores)
        return scores, np.diff(tails) + np.diff(1.0 * ~np.signbit(scores))

    def _total(self, weights: Floats, chances: Floats) -> Floats:
        return np.asarray(weights @ (self._images[1] @ chances) + self._strays + 1e-15)

    def _expected(self, mixture: Floats) -> Floats:
        return self._total(mixture[0], self._chances(mixture)[1])
