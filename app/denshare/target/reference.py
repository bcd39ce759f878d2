"""The laws that a bias acts on: a center's, or a plain bell. Their smooth part moves, and their atoms stay."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr

from denshare.density import Floats, Indices, Warp
from denshare.density.laws import KNOTS, MAX_SCORE, Laws, scores_of
from denshare.limits import MIN_SPREAD
from denshare.target import priors
from denshare.target.ends import Side
from denshare.target.estimate import Estimate
from denshare.target.observations import Results, scale_of, spread_of
from denshare.target.recording import MOST_ATOMS

_LEAST_SHARE = 1e-3  # past a bound, for it to be an atom
_SECANT = 0.3  # in scores: the stretch beside a floor whose slope is carried on under it
_WARP_PRICE = 1.5  # in nats: what a bell must gain on another scale than the plain one
_ROUNDS = 12
_BULK = 3.0  # in spreads
_BELL = np.array([-MAX_SCORE, MAX_SCORE])


@dataclass(frozen=True, eq=False)
class Reference:
    """A floor or a ceiling clips the smooth part, so its share follows the bias. Other atoms keep their shares."""

    smooth: Laws
    """Warped, and carried on past a floor or a ceiling."""
    warp: Warp
    atoms: Floats
    shares: Floats
    """Each group's at each atom, apart from what is clipped: (groups, atoms)."""
    clips: tuple[float, float]
    """The floor and the ceiling, which are among the atoms, or else infinite."""
    bounds: tuple[float, float]
    standard_errors: Floats
    price: float
    """In nats, for what was taken from the results themselves."""
    undetected: float = -np.inf
    """The value under which all is reported as the floor, if that is a substitute such as 0 or a limit over √2."""
    group_deviation: float | None = None
    """For a bell: how far the groups' medians lie from each other, in spreads."""

    @classmethod
    def of(cls, center: Estimate, results: Results, shown: Floats, bounds: tuple[float, float]) -> Self:
        """`shown` are the atoms that the results show."""
        warp, sides = center.warp, [Side(center, -1, bounds[0]), Side(center, 1, bounds[1])]
        # A comb, or a light atom amid rounded values, is a heap that the source's analyser or its staff made.
        is_light = center.shares_at(center.atoms).max(axis=0) < priors.HEAP * bool(results.step)
        are_heaps = zip(center.atoms, is_light | (len(center.atoms) > MOST_ATOMS), strict=True)
        lasting = [atom for atom, is_heap in are_heaps if not (is_heap and atom) or any(s.ends_at(atom) for s in sides)]
        own = np.union1d(lasting, [side.bound for side in sides if side.shares_past(side.bound).max() > _LEAST_SHARE])
        own = np.unique(own.clip(*bounds))
        new = shown[~results.holding(shown)[results.holding(own).any(axis=1)].any(axis=0)]
        atoms, (outer, clips, starts) = np.union1d(own, new), np.transpose([s.end(results, own, new) for s in sides])
        inner = np.isin(atoms, own) & ~np.isin(atoms, outer)
        shares = center.shares_at(atoms) * inner
        smooth = _smooth_part(center, warp.forward(atoms[inner]), shares[:, inner], warp.forward(starts))
        price = priors.NEW_ATOM * len(new)
        found = cls(smooth, warp, atoms, shares, (clips[0], clips[1]), bounds, center.standard_errors, price)
        found = replace(found, undetected=found._undetected(results))
        for at in np.flatnonzero(np.isin(atoms, new) | (np.isin(atoms, outer) & ~np.isin(atoms, clips))).tolist():
            shares[:, at] = found._excess(results, atoms[at])
        return replace(found, shares=shares / np.maximum(shares.sum(axis=1, keepdims=True) / (1 - _LEAST_SHARE), 1))

    @classmethod
    def bell(cls, results: Results, atoms: Floats, like: Self) -> Self:
        """A normal law where the results lie. Only with too few of them does it take its spread from `like`."""
        free = results.sampled(apart_from=atoms)
        if results.routine_share and len(free):  # the far ones are ill, and would make it far too wide
            offsets = like.warp.forward(results.middles[free]) - like.medians[results.groups[free]]
            free = free[np.abs(offsets - np.median(offsets)) <= _BULK * (spread_of(offsets) or np.inf)]
        warp, medians, spread, price, deviation = like.warp, like.medians, like.spread, 0.0, 0.0
        values, groups = warp.forward(results.middles[free]), results.groups[free]
        sides = np.isinf(results.high[free]) * 1.0 - np.isinf(results.low[free])
        if len(free) - len(np.unique(groups)) >= priors.FEWEST_TO_JUDGE - 1 and _about_means(values, groups).any():
            if results.routine_share > priors.MOSTLY_ROUTINE:  # a scale that was fitted would take in the ill
                warp = scale_of(results.middles[free]) if warp.scale else warp
                values, spread, _ = _censored_normal(warp.forward(results.middles[free]), sides, groups)
            else:
                warp, values, spread, price = _best_bell(results.middles[free], sides, groups, like.bounds[0])
        if len(free):
            medians, deviation, paid = _group_means(values, groups, spread, len(like.smooth))
            price += paid
        lines = warp.inverse(medians[:, None] + spread * np.linspace(-3, 3, 2))
        # A narrow bell could have lain anywhere in the center's breadth.
        breadth = np.ptp(like.warp.forward(lines), axis=1).mean() / 6
        price += max(np.log(like.spread / max(breadth, MIN_SPREAD)), 0)
        plain = Estimate(list(lines), [np.linspace(-3, 3, 2)] * len(lines), warp, np.zeros((len(lines), len(KNOTS))))
        found = cls.of(plain, results, atoms, (-np.inf, np.inf))
        return replace(found, bounds=like.bounds, price=found.price + price, group_deviation=deviation)

    @property
    def is_bell(self) -> bool:
        return self.group_deviation is not None

    def support(self, results: Results) -> tuple[float, float]:
        """A floor or a ceiling ends it, unless some results lie beyond."""
        (low, high), (floor, ceiling) = self.bounds, self.clips
        return (
            low if (results.high < floor).any() else max(low, floor),
            high if (results.low > ceiling).any() else min(high, ceiling),
        )

    @property
    def medians(self) -> Floats:
        return self._quantiles[:, 1]

    @cached_property
    def spreads(self) -> Floats:
        low, median, high = self._quantiles.T
        return np.asarray(np.maximum((high - low) / 3.92, np.maximum(64 * np.spacing(np.abs(median)), MIN_SPREAD)))

    @cached_property
    def spread(self) -> float:
        return float(np.median(self.spreads))

    @cached_property
    def _quantiles(self) -> Floats:
        """At 2.5%, 50% and 97.5% of the smooth part that is not clipped."""
        clips, groups = self.warp.forward(np.array(self.clips)), range(len(self.smooth))
        low, high = np.array([self.smooth.shares_below(clips, group) for group in groups]).T[:, :, None]
        return self.smooth.at(scores_of(low + (high - low) * np.array([0.025, 0.5, 0.975])))

    def ends_of(self, results: Results) -> tuple[Floats, Floats]:
        """Warped. A result at a floor stands for all of the smooth part below it."""
        at_floor, at_ceiling = (results.holding(np.array(self.clips)) & np.isfinite(self.clips)).T
        high = np.where(at_floor, np.maximum(results.high, self.undetected), results.high)
        low, high = self.warp.forward(results.low), self.warp.forward(high)
        return np.where(at_floor, -np.inf, low), np.where(at_ceiling, np.inf, high)

    def chances_at_atoms(self, results: Results) -> tuple[Floats, Floats]:
        """For each result: the share of the atoms that it may be, and that of the smooth part."""
        shares = self.shares[results.groups]
        return (shares * results.holding(self.atoms)).sum(axis=1), 1 - shares.sum(axis=1)

    def _shares_below(self, value: float, results: Results) -> Floats:
        """Of the smooth part, in each result's group."""
        warped = self.warp.forward(np.array(value))
        return np.array([self.smooth.shares_below(warped, group) for group in range(len(self.smooth))])[results.groups]

    def _undetected(self, results: Results) -> float:
        """The next result above the floor, if the gap up to it would otherwise hold several."""
        floor = self.clips[0]
        if floor < 0 or not len(above := results.low[results.low > floor]):
            return -np.inf
        in_gap = self._shares_below(above.min(), results) - self._shares_below(floor + (results.step or 0) / 2, results)
        return float(above.min()) if results.counts @ in_gap > priors.IN_A_GAP else -np.inf

    def _excess(self, results: Results, atom: float) -> float:
        """The share of the results at an `atom` that clipping does not explain. At an end, the ill may fill it."""
        counts = results.counts * ~(results.may_be_ill & (atom in self.clips or ~results.surround(np.array(atom))))
        there = counts @ (results.holding(np.array([atom]))[:, 0] & np.isfinite(results.high - results.low))
        below = self._shares_below(max(atom, self.undetected), results)
        clipped = counts @ (below if atom == self.clips[0] else (1 - below) * (atom == self.clips[1]))
        return float(max(there - clipped - 2 * np.sqrt(clipped), 0) / (counts.sum() - clipped + 0.5))


def _smooth_part(center: Estimate, atoms: Floats, shares: Floats, outer: Floats) -> Laws:
    """Without the `atoms`, and carried on past the `outer` values."""
    if not len(center.atoms):
        return center.laws
    laws, lines = center.redrawn(center.warp).laws if len(atoms) else center.laws, []
    spread = max(float(np.ptp(laws.at(np.array([-3.0, 3])), axis=1).max()) / 6, 0.0)
    for group, (values, scores, own) in enumerate(zip(laws.values, laws.scores, shares, strict=True)):
        foot, top = laws.scores_of(outer[:1], group), laws.scores_of(outer[1:], group, "left")
        values, scores = values.clip(*outer), scores.clip(foot, np.maximum(foot, top))
        kept = np.append(True, np.diff(values) > 0) | ~np.isin(values, np.append(atoms, outer))
        if own.any():
            scores = scores_of((ndtr(scores) - (values[:, None] > atoms) @ own) / max(1 - own.sum(), 1e-9))
        line = _spread_out(values[kept], np.maximum.accumulate(scores[kept]))
        if len(line[0]) < 2 or np.ptp(line[1]) < _SECANT:  # nearly all of it is an atom
            atom, reach = float(np.median(values)), spread or abs(float(values[0])) / 10 or 1.0
            line = atom + reach * _BELL, _BELL + (3 if atom == outer[0] else -3 if atom == outer[1] else 0)
        lines.append(_with_secants(*line))
    return Laws.through(*zip(*lines, strict=True))


def _spread_out(values: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """A heap was rounded from the values about it, so the line runs straight through its middle."""
    values, first, counts = np.unique(values, return_index=True, return_counts=True)
    feet, tops = scores[first], scores[first + counts - 1]
    middles = np.where(is_heap := tops > feet, scores_of((ndtr(feet) + ndtr(tops)) / 2), feet)
    is_kept = is_heap | (np.abs(middles[:, None] - middles[is_heap]) >= (tops - feet)[is_heap]).all(axis=1)
    line, at = np.array([values, middles])[:, is_kept], np.flatnonzero(is_heap[is_kept])[1:-1]
    # Where two analysers' steps interleave, the middles zigzag.
    line[:, at] = (line[:, at - 1] + 2 * line[:, at] + line[:, at + 1]) / 4
    return line[0], line[1]


def _with_secants(values: Floats, scores: Floats) -> tuple[Floats, Floats]:
    inside = np.interp([scores[0] + _SECANT, scores[-1] - _SECANT], scores, values)
    values = np.r_[2 * values[0] - inside[0], values, 2 * values[-1] - inside[1]]
    scores = np.r_[scores[0] - _SECANT, scores, scores[-1] + _SECANT]
    return values[np.abs(scores) <= MAX_SCORE + _SECANT / 2], scores[np.abs(scores) <= MAX_SCORE + _SECANT / 2]


def _best_bell(values: Floats, sides: Floats, groups: Indices, bound: float) -> tuple[Warp, Floats, float, float]:
    """The scale on which the values are most like a bell, those values, their deviation and the price of choosing."""
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9]).tolist()
    spread = spread_of(values) or float(values.std())
    prices = {Warp(origin, spread / 2): _WARP_PRICE for origin in (low - spread, low, median, high, high + spread)}
    prices |= dict.fromkeys([Warp(), scale_of(values)] if bound >= 0 else [Warp()], 0.0)
    fits = {warp: _censored_normal(warp.forward(values), sides, groups) for warp in prices}
    best = max(prices, key=lambda warp: fits[warp][2] + warp.log_slope(values[sides == 0]).sum() - prices[warp])
    return best, *fits[best][:2], prices[best] + np.log(2)


def _censored_normal(ends: Floats, sides: Floats, groups: Indices) -> tuple[Floats, float, float]:
    """By EM: the values expected, their deviation and the log likelihood. `sides` are -1 below an end and 1 above."""
    values, unknown, freedom = ends, 0.0, len(ends) - len(np.unique(groups))
    for _ in range(_ROUNDS if sides.any() else 1):
        offsets = _about_means(values, groups)
        deviation = float(np.sqrt((offsets @ offsets + unknown) / freedom)) + MIN_SPREAD
        scores = (ends - values + offsets) / deviation
        logs = np.where(sides, log_ndtr(-sides * scores), -(scores**2) / 2 - np.log(deviation))
        ratios = sides * np.exp(np.where(sides, -(scores**2) / 2 - logs, 0)) / np.sqrt(2 * np.pi)
        values = np.where(sides, ends + deviation * (ratios - scores), ends)
        unknown = deviation**2 * np.sum(sides**2 + ratios * (scores - ratios))
    return values, deviation, float(logs.sum())


def _about_means(values: Floats, groups: Indices) -> Floats:
    values = values - values[0]
    return np.asarray(values - (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups])


def _group_means(values: Floats, groups: Indices, spread: float, count: int) -> tuple[Floats, float, float]:
    """Drawn together as far as chance explains their differences. Also their deviation in spreads, and their price."""
    sizes, mean = np.bincount(groups, minlength=count), values.mean()
    offsets, seen = np.bincount(groups, values - mean, count) / sizes.clip(1) / spread, sizes > 0
    variance = max(np.sum(offsets**2) / max(seen.sum() - 1, 1) - np.mean(1 / sizes[seen]), 0)
    trust = variance * sizes / (variance * sizes + 1)
    return mean + spread * trust * offsets, float(np.sqrt(variance)), float(trust.sum()) / 2
