"""A laboratory's bias: for each column one shift and one stretch, which all of its groups nearly share.

The posterior is held on a grid. Shifts are in the column's spread, and stretches are logarithms.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, softmax

from denshare.density import Floats
from denshare.density.terms import log_sum_exp
from denshare.target import priors
from denshare.target.expectation import BiasPrior, Expectation
from denshare.target.observations import Results, spread_of
from denshare.target.offsets import Offsets
from denshare.target.patients import Patients, as_ill
from denshare.target.reference import Reference

# About the likeliest bias, where it is finest.
_SHIFTS, _STRETCHES = 0.3 * np.sinh(np.linspace(-3.9, 3.9, 77)), 0.25 * np.sinh(np.linspace(-2.1, 2.1, 19))
_LEVELS = (np.arange(21) + 0.5) / 21
_DEALT = ndtri(_LEVELS)[np.arange(21) * 8 % 21]  # a Fibonacci lattice pairs stretches with shifts evenly
_SCORES = np.linspace(-6, 6, 121)
_DISTANCES = np.sinh(np.linspace(-10, 10, 101))  # in spreads
_FINEST = 1e-9  # of a shift: a finer grid about it is lost in rounding
_NEVER = 1e-12  # a smaller chance is lost in rounding


@dataclass(frozen=True, eq=False)
class Bias:
    """Even draws from each group's posterior. A warped value u becomes median + shift + factor (u - median)."""

    shifts: Floats  # (groups, draws)
    factors: Floats
    price: float
    """In nats: by how much the results' likelihood under these draws exceeds the evidence."""
    optimism: Floats
    """For each given result, in nats: by how much its likelihood would fall if it were held out."""

    @classmethod
    def none(cls, groups: int, results: int) -> Self:
        return cls(np.zeros((groups, 1)), np.ones((groups, 1)), 0.0, np.zeros(results))

    def shares_below(self, reference: Reference, values: Floats, group: int) -> Floats:
        """Of the smooth part under each draw, at warped `values` (m,): (draws, m)."""
        median = reference.medians[group]
        unmoved = (values - median - self.shifts[group, :, None]) / self.factors[group, :, None] + median
        return reference.smooth.shares_below(unmoved, group)

    def placed(self, reference: Reference) -> tuple[Floats, Floats]:
        """Each group's median and spread."""
        shifts, factors = np.median(self.shifts, axis=1), np.median(self.factors, axis=1)
        return reference.medians + shifts, reference.spreads * factors


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What one column's results say of its bias."""

    reference: Reference
    results: Results

    @classmethod
    def of(cls, reference: Reference, results: Results) -> Self:
        """A bias shows as well in a few dozen cells of each group as in all of its results."""
        results = results.gathered(min(0.03 * len(results.by_group), 0.4))
        # With none of the smooth part seen, it is the share of the atoms that has changed.
        is_seen = ~results.holding(reference.atoms).any(axis=1)
        return cls(reference, results if is_seen.any() else replace(results, counts=0 * results.counts))

    @cached_property
    def by_size(self) -> Floats:
        """The log evidence for each size of shift and of stretch."""
        of_column, areas = self._messages.sum(axis=0), _areas(*self._grid)
        found = self._prior.summed(np.exp(of_column - of_column.max()) * areas)
        return np.asarray(np.log(found) + of_column.max() + self._tables[1].sum())

    @property
    def log_evidence(self) -> float:
        usual = Expectation.usual()
        biased = np.log1p(-usual.none) + log_sum_exp((np.log(usual.sizes) + self.by_size).ravel())
        return float(np.logaddexp(np.log(usual.none) + self.unbiased(self.results), biased))

    def posterior(self, sizes: Floats) -> Bias:
        """`sizes` are those of an `Expectation`."""
        (shifts, stretches), (tables, peaks), reference = self._grid, self._tables, self.reference
        offsets, areas = Offsets.of(reference, self.results), _areas(shifts, stretches)
        prior = self._prior.logs(sizes) + offsets.log_chances(shifts)
        messages = offsets.in_columns_terms(self._messages, self._grid)
        whole = prior + messages.sum(axis=1)
        from_others = offsets.in_groups_terms(whole[:, None] - messages, self._grid)
        from_others = softmax(from_others, axis=(0, 2, 3)).sum(axis=0) * areas
        posterior = (sum(chance * a.T @ from_others @ b for chance, a, b in self._blurs) + 1e-300) * tables
        drawn = np.array([_draws(shifts, stretches, own / own.sum()) for own in posterior])
        drawn += (priors.BLUR - 1) * (drawn - drawn.mean(axis=2, keepdims=True))
        shifts, factors = reference.spread * drawn[:, 0], np.exp(drawn[:, 1])
        chances = np.concatenate([self._chances(g, own, shifts[g], factors[g]) for g, own in self.results.by_group], 1)
        chances, of_ill = self._with_the_ill(chances, np.median(shifts, axis=1)[self.results.groups])
        fitted = self.results.counts @ np.log(chances.mean(axis=0)) - of_ill.mean()
        price = fitted - log_sum_exp((whole + np.log(areas)).ravel()) - peaks.sum()
        return Bias(shifts, factors, float(price), np.log(chances).var(axis=0).clip(0, 1)[self.results.places])

    def unbiased(self, results: Results) -> float:
        """The log likelihood of `results` with no bias."""
        return float(replace(self, results=results)._logs(np.zeros(1), np.zeros(1)).sum())

    @cached_property
    def _shown(self) -> tuple[float, float]:
        """The shift and the stretch that carry the smooth part to the results' own middle and spread."""
        reference, results = self.reference, self.results
        offsets = reference.warp.forward(results.middles) - reference.medians[results.groups]
        if not len(offsets := offsets[results.sampled(apart_from=reference.atoms)] / reference.spread):
            return 0.0, 0.0
        shift, spread = float(np.median(offsets)), spread_of(offsets) if len(offsets) >= priors.FEWEST_TO_JUDGE else 0
        return shift, float(np.log(max(spread or 1, _FINEST * abs(shift))))

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """It lies around the likeliest of some biases near none, and of some near what the results show."""
        (shift, stretch), steps, best = self._shown, np.linspace(-1, 1, 21), []
        for shifts, stretches in (
            (2 * steps, steps[9:12] / 2),
            (shift + 1.5 * np.exp(stretch) * steps, stretch + steps[::5] / 2),
        ):
            prior = BiasPrior.of(self.reference, self._shown, shifts, stretches)
            logs = self._logs(shifts, stretches).sum(axis=0) + prior.logs(Expectation.usual().sizes)
            across, along = np.unravel_index(logs.argmax(), logs.shape)
            best.append((logs.max(), shifts[across], stretches[along]))
        _, shift, stretch = np.array(max(best)).tolist()
        return shift + np.exp(stretch) * _SHIFTS, stretch + _STRETCHES

    @cached_property
    def _prior(self) -> BiasPrior:
        return BiasPrior.of(self.reference, self._shown, *self._grid)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        """Each group's likelihood over the grid, scaled to a peak of 1, and the log of that scale."""
        logs = self._logs(*self._grid)
        peaks = logs.max(axis=(1, 2))
        return np.exp(logs - peaks[:, None, None]).astype(np.float32), peaks

    @property
    def _messages(self) -> Floats:
        """For each group, the log likelihood of the column's bias."""
        tables = self._tables[0].astype(float)
        return np.asarray(np.log(sum(chance * a @ tables @ b.T for chance, a, b in self._blurs) + 1e-300))

    @cached_property
    def _blurs(self) -> list[tuple[float, Floats, Floats]]:
        """From the column's bias to a group's own."""
        deviation = self.reference.group_deviation
        kinds = priors.OF_A_GROUP if deviation is None else ((1, deviation + 0.01, min(deviation, 1) / 4 + 0.01),)
        return [(chance, _blur(0, shift), _blur(1, stretch)) for chance, shift, stretch in kinds]

    def _logs(self, shifts: Floats, stretches: Floats) -> Floats:
        logs, factors = np.zeros((len(self.reference.smooth), len(shifts), len(stretches))), np.exp(stretches)
        moves, by_group = self.reference.spread * shifts[:, None], self.results.by_group
        chances = np.concatenate([self._chances(group, own, moves, factors) for group, own in by_group], axis=2)
        chances, of_ill = self._with_the_ill(chances, moves)
        for group, own in by_group:
            logs[group] = np.log(chances[..., own]) @ self.results.counts[own] - of_ill / len(by_group)
        return logs

    def _with_the_ill(self, chances: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """From the healthy law's `chances` (..., biases, results). Also the price of the ill people's shares."""
        if not (is_routine := self.results.may_be_ill).any():
            return chances, np.zeros(1)
        spreads = self.reference.spreads[self.results.groups]
        ill = as_ill(*(((ends - moves) / spreads)[..., is_routine] for ends in self._terms[:2]))
        patients = Patients.among(healthy := chances[..., is_routine], ill, self.results.counts[is_routine])
        chances[..., is_routine] = patients.healthy * healthy + patients.ill_chances
        return chances, patients.price

    def _chances(self, group: int, own: slice, shifts: Floats, factors: Floats) -> Floats:
        """Of a group's results under each bias. Adds a last axis."""
        (offsets, shares), (low, high, at_atoms, smooth) = self._curves[group], self._terms[:, own]
        below = [np.interp((ends - shifts[..., None]) / factors[..., None], offsets, shares) for ends in (low, high)]
        return np.asarray(np.maximum(at_atoms + smooth * (below[1] - below[0]), _NEVER))

    @cached_property
    def _terms(self) -> Floats:
        ends = np.array(self.reference.ends_of(self.results)) - self.reference.medians[self.results.groups]
        return np.vstack([ends, self.reference.chances_at_atoms(self.results)])

    @cached_property
    def _curves(self) -> dict[int, tuple[Floats, Floats]]:
        """For each group with results: offsets from its median, and the share below each, outliers included."""
        reference, curves = self.reference, {}
        quantiles, reach = reference.smooth.at(_SCORES), priors.OUTLIER_REACH * reference.spread
        for group, _ in self.results.by_group:
            median, far = reference.medians[group], reference.spread * _DISTANCES
            offsets = np.union1d(np.append(quantiles[group], reference.smooth.values[group]) - median, far)
            shares = reference.smooth.shares_below(offsets + median, group)
            curves[group] = offsets, shares + priors.OUTLIERS * (np.arctan(offsets / reach) / np.pi + 0.5 - shares)
        return curves


def _draws(shifts: Floats, stretches: Floats, posterior: Floats) -> tuple[Floats, Floats]:
    """Evenly spaced quantiles of the shift, each with a stretch that goes with it."""
    marginal = posterior.sum(axis=1) + 1e-300
    means = posterior @ stretches / marginal
    deviations = np.sqrt(np.sum(posterior * (stretches - means[:, None]) ** 2, axis=1) / marginal)
    places = np.interp(_LEVELS, np.append(0, marginal.cumsum()), np.arange(len(shifts) + 1) - 0.5)
    nearest = np.round(places).astype(np.intp).clip(0, len(shifts) - 1)
    return np.interp(places, np.arange(len(shifts)), shifts), means[nearest] + deviations[nearest] * _DEALT


def _areas(shifts: Floats, stretches: Floats) -> Floats:
    return np.outer(np.gradient(shifts), np.gradient(stretches))


def _blur(axis: int, deviation: float) -> Floats:
    grid = (_SHIFTS, _STRETCHES)[axis]
    weights = np.exp(-(((grid[:, None] - grid) / deviation) ** 2) / 2) * np.gradient(grid)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
