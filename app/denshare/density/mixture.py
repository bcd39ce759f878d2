"""A probability density, and the questions that it answers."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import le

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from denshare.density.folding import MAX_IMAGES, Box
from denshare.density.inversion import Inverse
from denshare.density.slicing import Slicer
from denshare.density.summation import TRUSTED_ABOVE, RoughSummation, Summation, on_all_cores
from denshare.density.tabulation import WORTH_A_TABLE, Table
from denshare.density.terms import LOG_2PI, Floats, Terms, blocks, log_sum_exp
from denshare.density.upright import Upright
from denshare.density.warp import Warp, log_jacobian, unwarped, warped
from denshare.limits import MAX_MAGNITUDE

_NEGLIGIBLE_WEIGHT = 1e-14
_UPRIGHT_FROM = 200  # images of a term, past which a product over its columns is less work than their sum
_IMAGES_A_WALK = 2000  # making so many takes as long as slicing at one point
_MOST_UNFOLDED = 3e6  # as a bound; the images that matter are then few enough to make
_TERMS_GIVEN = 2500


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
    thinned_to: int | None = None
    """The most mirror images that `pdf` may sum. With too few it is an estimate, which is right on average."""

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

    @cached_property
    def image_count(self) -> float:
        """A bound on the terms and mirror images that the exact density sums at each point."""
        return sum(count for _, count in self._sorted_terms[0])

    def rough(self, images: int) -> "Density":
        """The same, with a `pdf` that takes no longer than so many `images` do."""
        return self if self.width == 1 or self.image_count <= images else replace(self, thinned_to=images)

    def marginal(self, columns: Sequence[int]) -> "Density":
        if len(columns) > 1:
            return self._marginal(columns)
        return self._columns[columns[0]] if self.width > 1 else self

    def conditional(self, columns: Sequence[int], values: Floats) -> "Density":
        """The density of the other columns where `columns` have `values`, which lie inside the box."""
        rest = [column for column in range(self.width) if column not in columns]
        sliced, logs, possible = [], [], self._parts_at(columns, values)
        for part in possible:
            warps = [part.warps[column] for column in columns]
            slicer = Slicer(part.terms, self.box.warped(part.warps), columns)
            terms, log = slicer.conditional(warped(warps, values[None])[0], _TERMS_GIVEN // len(possible))
            sliced.append(Part(tuple(part.warps[column] for column in rest), terms))
            logs.append(log + log_jacobian(warps, values[None])[0])
        parts, shares = [], np.exp(logs - np.max(logs))
        for part, share in zip(sliced, shares / shares.sum(), strict=True):
            if (kept := share * part.terms.weights > _NEGLIGIBLE_WEIGHT).any():
                parts.append(Part(part.warps, part.terms.take(kept)).with_mass(share))
        return Density(tuple(parts), self.box.marginal(rest))

    def pdf(self, points: Floats) -> Floats:
        """The density at `points` (n, d)."""
        if self._is_sliced(points):
            return np.exp(self._sliced_logpdf(points))
        if len(points) == 1 and (value := self._at(points[0].tolist())):
            return np.array([value])
        if table := self._table_for(points):
            return on_all_cores(lambda run: np.exp(table(run)), points)
        return on_all_cores(self._pdf, points)

    def logpdf(self, points: Floats) -> Floats:
        """Its logarithm, which is finite however far a point lies from the terms."""
        if self._is_sliced(points):
            return self._sliced_logpdf(points)
        if len(points) == 1 and (value := self._at(points[0].tolist())):
            return np.array([math.log(value)])
        return on_all_cores(self._table_for(points) or self._logpdf, points)

    def cdf(self, values: Floats) -> Floats:
        """The mass at or below each of `values` (n,). For a density of one column."""
        below, _ = self._smooth_curve(np.clip(values, self.box.low, self.box.high))
        for value, share in self.masses[0].items():
            below += share * (values >= value)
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

    def _marginal(self, columns: Sequence[int]) -> "Density":
        return Density(tuple(part.marginal(columns) for part in self.parts), self.box.marginal(columns))

    @cached_property
    def _columns(self) -> list["Density"]:
        """They are kept, and with them their tables of quantiles."""
        return [self._marginal([column]) for column in range(self.width)]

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

    def _smooth_curve(self, values: Floats) -> tuple[Floats, Floats]:
        """The cdf and the density of the parts that are no point mass, at `values` (n,) inside the bounds."""
        below, heights = np.zeros((2, len(values)))
        for warp, terms, start in self._smooth_images:
            inner, slopes, peaks = warp.forward(values), warp.slope(values), terms.weights / terms.deviations[:, 0]
            for block in blocks(len(values), len(terms)):
                scores = (inner[block] - terms.means) / terms.deviations
                below[block] += terms.weights @ (ndtr(scores) - start)
                heights[block] += peaks @ np.exp(-0.5 * np.minimum(scores**2 + LOG_2PI, 1400)) * slopes[block]
        return below, heights

    @cached_property
    def _smooth_images(self) -> list[tuple[Warp, Terms, Floats]]:
        """With the share of each image that lies below the low bound."""
        smooth = [(part.warps[0], part.terms) for part in pooled(self._unfolded) if not part.masses]
        return [(warp, own, ndtr((warp.forward(self.box.low) - own.means) / own.deviations)) for warp, own in smooth]

    @cached_property
    def _smooth_quantiles(self) -> Inverse:
        steps = np.array([-9.0, -3.0, -1.0, 1.0, 3.0, 9.0])
        around_terms = [warp.inverse(own.means + steps * own.deviations) for warp, own, _ in self._smooth_images]
        knots = np.vstack(around_terms).clip(self.box.low, self.box.high).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return Inverse(self._smooth_curve, np.unique(knots))

    def _is_sliced(self, points: Floats) -> bool:
        """Whether the mirror images are too many to make, at all or for so few points."""
        is_exact = self.width > 1 and self.thinned_to is None
        return is_exact and self.image_count > min(_MOST_UNFOLDED, _IMAGES_A_WALK * (1 + len(points)))

    def _sliced_logpdf(self, points: Floats) -> Floats:
        inside, logs = self.box.contains(points), np.full(len(points), -np.inf)
        by_part = [
            log_jacobian(warps, points[inside]) + [slicer.logpdf(point) for point in warped(warps, points[inside])]
            for warps, slicer in self._slicers
        ]
        logs[inside] = log_sum_exp(np.array(by_part + [each.logpdf(points[inside]) for each in self._uprights]))
        return logs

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
        by_part += [each.logpdf(points) for each in self._uprights]
        return np.where(self.box.contains(points), log_sum_exp(np.array(by_part)), -np.inf)

    @cached_property
    def _summations(self) -> list[Summation | Upright]:
        summation = RoughSummation if self.thinned_to else Summation
        return [*(summation(part.warps, part.terms) for part in pooled(self._unfolded)), *self._uprights]

    @cached_property
    def _sorted_terms(self) -> tuple[list[tuple[Part, float]], list[Part]]:
        """Those that are summed as images, with a bound on the number of these; and those that are products."""
        summed, upright = [], []
        for part in self.parts:
            counts = self.box.warped(part.warps).image_counts(part.terms)
            is_product = part.terms.are_upright & (counts > _UPRIGHT_FROM)
            if is_product.any():
                upright.append(Part(part.warps, part.terms.take(is_product)))
            if not is_product.all():
                summed.append((Part(part.warps, part.terms.take(~is_product)), float(counts[~is_product].sum())))
        return summed, upright

    @cached_property
    def _uprights(self) -> list[Upright]:
        return [Upright(part.warps, part.terms, self.box) for part in self._sorted_terms[1]] if self.width > 1 else []

    @cached_property
    def _unfolded(self) -> list[Part]:
        unfolded = []
        for part in [part for part, _ in self._sorted_terms[0]] if self.width > 1 else self.parts:
            most = round(self.thinned_to * part.terms.mass) if self.thinned_to else MAX_IMAGES
            unfolded.append(Part(part.warps, self.box.warped(part.warps).images(part.terms, most)[0]))
        return unfolded

    @cached_property
    def _slicers(self) -> list[tuple[tuple[Warp, ...], Slicer]]:
        parts, columns = pooled(part for part, _ in self._sorted_terms[0]), range(self.width)
        return [(part.warps, Slicer(part.terms, self.box.warped(part.warps), columns)) for part in parts]
