"""A probability density, and the questions that it answers."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import le

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import elementwise
from scipy.special import ndtr

from denshare.density.folding import Box
from denshare.density.summation import TRUSTED_ABOVE, Summation, on_all_cores
from denshare.density.tabulation import WORTH_A_TABLE, Table
from denshare.density.terms import Floats, Terms, blocks, log_sum_exp
from denshare.density.warp import Warp, log_jacobian, unwarped, warped
from denshare.limits import MAX_MAGNITUDE

_NEGLIGIBLE_WEIGHT = 1e-14


@dataclass(frozen=True, eq=False)
class Part:
    """Terms that live in warped coordinates, one warp per column. Their mass is the part's share of a density."""

    warps: tuple[Warp, ...]
    terms: Terms

    @classmethod
    def straight(cls, terms: Terms) -> "Part":
        return cls((Warp(),) * terms.width, terms)

    @property
    def masses(self) -> dict[int, float]:
        """The columns that it holds at one value, with those values."""
        return {column: warp.origin for column, warp in enumerate(self.warps) if warp.is_mass}

    def with_mass(self, mass: float) -> "Part":
        return Part(self.warps, self.terms.with_mass(mass))

    def moved(self, shift: ArrayLike, scale: ArrayLike) -> "Part":
        """The law of `scale * x + shift`, column by column, for positive scales."""
        shifts, scales = (np.broadcast_to(values, self.terms.width).tolist() for values in (shift, scale))
        return Part(tuple(map(Warp.moved, self.warps, shifts, scales)), self.terms.moved(shift, scale))

    def marginal(self, columns: Sequence[int]) -> "Part":
        return Part(tuple(self.warps[column] for column in columns), self.terms.marginal(columns))


def pooled(parts: Iterable[Part]) -> list[Part]:
    """The same terms, as one part for each set of warps."""
    groups: dict[tuple[Warp, ...], list[Terms]] = defaultdict(list)
    for part in parts:
        groups[part.warps].append(part.terms)
    return [Part(warps, Terms.joined(terms)) for warps, terms in groups.items()]


@dataclass(frozen=True, eq=False)
class Density:
    """The sum of `parts`, each folded into `box`. It is never negative, has mass 1 and is zero outside the box.

    A part may hold some columns at one value each. Shares, quantiles, draws and conditionals take such a point mass
    exactly, and `pdf` shows it as a narrow peak.

    >>> normal = Terms(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    >>> half_normal = Density((Part.straight(normal),), Box.from_ends([(0, None)]))
    >>> np.exp(half_normal.logpdf(np.array([[-1.0], [0.0]]))).round(4)
    array([0.    , 0.7979])
    """

    parts: tuple[Part, ...]
    box: Box

    @property
    def width(self) -> int:
        return len(self.box.low)

    @property
    def term_count(self) -> int:
        return sum(len(part.terms) for part in self.parts)

    @cached_property
    def most_work_per_point(self) -> int:
        """A bound on the terms and mirror images that `pdf` sums, which is known without making them."""
        return self.term_count * self.box.most_images

    @cached_property
    def masses(self) -> list[dict[float, float]]:
        """For each column, the share of the population at each of its point masses, in rising order of value."""
        shares: list[dict[float, float]] = [defaultdict(float) for _ in range(self.width)]
        for part in self.parts:
            for column, value in part.masses.items():
                shares[column][value] += part.terms.mass
        return [dict(sorted(own.items())) for own in shares]

    @cached_property
    def smooth(self) -> tuple["Density", float] | None:
        """What is left without the masses, if anything, and its share."""
        parts = [part for part in self.parts if not part.masses]
        mass = sum(part.terms.mass for part in parts)
        rest = Density(tuple(part.with_mass(part.terms.mass / mass) for part in parts), self.box)
        return (rest, mass) if parts else None

    def marginal(self, columns: Sequence[int]) -> "Density":
        return Density(tuple(part.marginal(columns) for part in self.parts), self.box.marginal(columns))

    def conditional(self, columns: Sequence[int], values: Floats) -> "Density":
        """The density of the other columns where `columns` have `values`, which lie inside the box."""
        known = np.isin(np.arange(self.width), columns)
        # Only the known columns are unfolded here. The others stay folded, in the box that is left.
        mirrors = Box(np.where(known, self.box.low, -np.inf), np.where(known, self.box.high, np.inf))
        rest = np.flatnonzero(~known).tolist()
        sliced, possible = [], self._parts_at(columns, values)
        for part in possible:
            warps = part.marginal(columns).warps
            images, _ = mirrors.warped(part.warps).images(part.terms)
            terms, logs = images.conditional(columns, warped(warps, values[None])[0])
            sliced.append((terms, logs + np.log(terms.weights) + log_jacobian(warps, values[None])))
        top = max(logs.max() for _, logs in sliced)
        total = sum(np.exp(logs - top).sum() for _, logs in sliced)
        parts = []
        for part, (terms, logs) in zip(possible, sliced, strict=True):
            weights = np.exp(logs - top) / total
            if (kept := weights > _NEGLIGIBLE_WEIGHT).any():
                parts.append(Part(part.marginal(rest).warps, terms.with_weights(weights).take(kept)))
        return Density(tuple(parts), self.box.marginal(rest))

    def pdf(self, points: Floats) -> Floats:
        """The density at `points` (n, d)."""
        if len(points) == 1 and (value := self._at(points[0].tolist())):
            return np.array([value])
        if table := self._table_for(points):
            return on_all_cores(lambda run: np.exp(table(run)), points)
        return on_all_cores(self._pdf, points)

    def logpdf(self, points: Floats) -> Floats:
        """Its logarithm, which is finite however far a point lies from the terms."""
        if len(points) == 1 and (value := self._at(points[0].tolist())):
            return np.array([math.log(value)])
        return on_all_cores(self._table_for(points) or self._logpdf, points)

    def cdf(self, values: Floats) -> Floats:
        """The mass at or below each of `values` (n,). For a density of one column."""
        below = np.zeros(len(values))
        for value, share in self.masses[0].items():
            below += share * (values >= value)
        inside = np.clip(values, self.box.low, self.box.high)
        for part in (part for part in self._unfolded if not part.masses):
            (warp,), means, deviations = part.warps, part.terms.means, part.terms.deviations
            start = ndtr((warp.forward(self.box.low) - means) / deviations)
            for block in blocks(len(values), len(means)):
                below[block] += part.terms.weights @ (ndtr((warp.forward(inside[block]) - means) / deviations) - start)
        return np.where(values >= self.box.high, 1.0, np.clip(below, 0, 1))

    def ppf(self, shares: Floats) -> Floats:
        """The value below which each of `shares` (n,) lies. For a density of one column."""
        values = self._quantiles_among_masses(shares) if self.masses[0] else self._smooth_quantiles(shares)
        return np.where(shares <= 0, self.box.low, np.where(shares >= 1, self.box.high, values))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws (size, d)."""
        weights, draws = np.array([part.terms.mass for part in self.parts]), []
        for part, count in zip(self.parts, rng.multinomial(size, weights / weights.sum()), strict=True):
            draws.append(unwarped(part.warps, self.box.warped(part.warps).fold(part.terms.sample(count, rng))))
            draws[-1][:, list(part.masses)] = list(part.masses.values())
        finite = np.concatenate(draws).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return rng.permutation(finite.clip(self.box.low, self.box.high))

    def _parts_at(self, columns: Sequence[int], values: Floats) -> list[Part]:
        """Those that can give `values`. A value that is a mass comes from that mass, where any part has it."""
        given = dict(zip(columns, values.tolist(), strict=True))
        held = [{column: part.masses[column] for column in given.keys() & part.masses} for part in self.parts]
        hits = [len(own) if own.items() <= given.items() else -1 for own in held]
        return [part for part, count in zip(self.parts, hits, strict=True) if count == max(hits)]

    def _quantiles_among_masses(self, shares: Floats) -> Floats:
        places, weights = np.array(list(self.masses[0].items())).T
        tops = self.cdf(places)
        passed = tops.searchsorted(shares)
        following = passed.clip(max=len(places) - 1)
        values: Floats = places[following]
        between = (passed == len(places)) | (shares <= (tops - weights)[following])
        if self.smooth and between.any():
            rest, mass = self.smooth
            left = (shares - np.r_[0, weights.cumsum()][passed])[between] / mass
            ends = np.r_[-np.inf, places, np.inf]
            values[between] = rest._smooth_quantiles(left).clip(ends[passed[between]], ends[passed[between] + 1])
        return values

    def _smooth_quantiles(self, shares: Floats) -> Floats:
        knots, levels = self._cdf_table
        above = np.searchsorted(levels, shares).clip(1, len(knots) - 1)
        left, right = knots[above - 1], knots[above]
        root = elementwise.find_root(
            lambda x, share: self.cdf(x) - share, (left, right), args=(shares,), tolerances={"fatol": 1e-15}
        )
        # A share within rounding of a knot's level may not be bracketed; the nearer knot is then the answer.
        nearer = np.where(shares - levels[above - 1] < levels[above] - shares, left, right)
        return np.asarray(np.where(root.success, root.x, nearer))

    def _at(self, point: list[float]) -> float | None:
        """The quick sum at one point, if it can be relied on."""
        value = sum(summation.at(point) for summation in self._summations)
        inside = all(map(le, self.box.low.tolist(), point)) and all(map(le, point, self.box.high.tolist()))
        return value if inside and value > TRUSTED_ABOVE else None

    def _table_for(self, points: Floats) -> Table | None:
        if self.width > 1 or len(points) < WORTH_A_TABLE:
            return None
        reach = np.array([-8, 8])
        ends = np.vstack(
            [part.warps[0].inverse(part.terms.means + reach * part.terms.deviations) for part in self.parts]
        )
        return Table.of(self._logpdf, points, (ends[:, 0], ends[:, 1]))

    def _pdf(self, points: Floats) -> Floats:
        values, doubtful = self._summed(points)
        if doubtful.any():
            values[doubtful] = np.exp(self._exact_logpdf(points[doubtful]))
        return values

    def _logpdf(self, points: Floats) -> Floats:
        values, doubtful = self._summed(points)
        logs = np.log(np.maximum(values, TRUSTED_ABOVE))
        if doubtful.any():
            logs[doubtful] = self._exact_logpdf(points[doubtful])
        return logs

    def _summed(self, points: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The quick sums, and which of them cannot be relied on."""
        first, *others = self._summations
        values = sum((summation(points) for summation in others), start=first(points))
        return values, ~((values > TRUSTED_ABOVE) & self.box.contains(points))

    def _exact_logpdf(self, points: Floats) -> Floats:
        by_part = [
            part.terms.logpdf(warped(part.warps, points)) + log_jacobian(part.warps, points) for part in self._unfolded
        ]
        return np.where(self.box.contains(points), log_sum_exp(np.array(by_part)), -np.inf)

    @cached_property
    def _summations(self) -> list[Summation]:
        return [Summation(part.warps, part.terms) for part in pooled(self._unfolded)]

    @cached_property
    def _unfolded(self) -> list[Part]:
        return [Part(part.warps, self.box.warped(part.warps).images(part.terms)[0]) for part in self.parts]

    @cached_property
    def _cdf_table(self) -> tuple[Floats, Floats]:
        """Points that bracket every quantile closely, and the mass below each."""
        steps = np.array([-9.0, -3.0, -1.0, 1.0, 3.0, 9.0])
        around_terms = [
            part.warps[0].inverse(part.terms.means + steps * part.terms.deviations).ravel() for part in self._unfolded
        ]
        knots = np.clip(np.concatenate(around_terms), self.box.low, self.box.high)
        knots = np.unique(np.clip(knots, -MAX_MAGNITUDE, MAX_MAGNITUDE))
        return knots, np.maximum.accumulate(self.cdf(knots))
