"""A laboratory's bias: for each column one shift and one stretch, which all of its groups nearly share.

The posterior is held on a grid. Shifts are in the column's spread, and stretches are logarithms. The columns together
tell how large such biases are, and how lucky the draw of volunteers was. Any result may be a gross error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from denshare.density import Floats, Warp
from denshare.density.centiles import SCORES, Centiles
from denshare.target.panel.cells import Results
from denshare.target.panel.luck import told_by_others

_SHIFTS, _STRETCHES = np.linspace(-6.4, 6.4, 161), np.linspace(-0.98, 0.98, 29)
_SHIFT_SIZES, _STRETCH_SIZES = 0.25 * 1.6 ** np.arange(-3, 5), 0.08 * 1.6 ** np.arange(-2, 4)
# Analysers differ by some per cent. That is much of sodium's spread, and little of that of triglycerides.
_USUAL_VARIATION, _VARIATIONS, _BY_VARIATION = 0.15, (0.02, 0.7), -0.75
_OFFSET_SHARES = np.array([0, 0.5, 1])
_SIZE_DOUBT = 0.8  # in the logarithm of either size, before the columns are heard
# A group's own bias about the column's: its chance, and its usual shift and stretch. The last really differs.
_OWN = ((0.94, 0.05, 0.03), (0.055, 0.3, 0.1), (0.005, 2.5, 0.3))
_GROSS_CHANCE = 0.03  # it also stands for tails that are heavier than the source's
_GROSS_REACH = 3.0  # in spreads
_FAR_STRETCH, _ROWS_THAT_SHOW_A_SPREAD = 2.3, 8
_SHARES = ndtr(SCORES)


def _blur(grid: Floats, size: float) -> Floats:
    weights = np.exp(-(((grid[:, None] - grid) / size) ** 2) / 2)
    return np.asarray(weights / weights[len(grid) // 2].sum())


_BLURS = [(chance, _blur(_SHIFTS, shift), _blur(_STRETCHES, stretch)) for chance, shift, stretch in _OWN]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one column's results say, before any prior."""

    source: Centiles
    warp: Warp
    results: Results

    @cached_property
    def spread(self) -> float:
        return float(np.median(self.source.spreads))

    @cached_property
    def offsets(self) -> Floats:
        """Of each given cell from the middle of its group."""
        return np.asarray((self.results.middles - self.source.medians[self.results.groups])[self.results.places])

    @cached_property
    def grid(self) -> tuple[Floats, Floats]:
        """It lies around the results, however far off their units are."""
        results, offsets = self.results, self.offsets
        middle = np.median(offsets)
        ratio = np.ptp(np.quantile(offsets, [0.15, 0.85])) / 2.07 / self.spread
        # Censored results hide a part of the spread, so they may show it to be wide but never narrow.
        is_narrow = 0 < ratio < 1 / _FAR_STRETCH and np.isfinite(results.high - results.low).all()
        is_far = len(offsets) >= _ROWS_THAT_SHOW_A_SPREAD and (is_narrow or ratio > _FAR_STRETCH)
        stretch, shift = (np.log(ratio) if is_far else 0), middle / self.spread
        reach = max(np.exp(stretch), 0.1)
        return _SHIFTS * reach + (shift if abs(shift) > 2 * reach else 0), _STRETCHES + stretch

    @cached_property
    def likelihoods(self) -> Floats:
        """For each group, over the grid, scaled to a peak of 1."""
        shifts, stretches = self.grid
        logs = np.zeros((len(self.source), len(shifts), len(stretches)))
        for group, own in self.results.by_group():
            chances = self.chances(group, own, self.spread * shifts[:, None, None], np.exp(stretches)[:, None])
            logs[group] = np.log(chances + self.gross[own]) @ self.results.counts[own]
        return np.asarray(np.exp(logs - logs.max(axis=(1, 2), keepdims=True)))

    @cached_property
    def gross(self) -> Floats:
        """The chance of each result as a gross error, which follows a wide Cauchy law."""
        results, (shifts, stretches) = self.results, self.grid
        middles = self.source.medians[results.groups] + self.spread * np.median(shifts)
        reach = _GROSS_REACH * self.spread * np.exp(np.median(stretches))
        chances = (np.arctan((results.high - middles) / reach) - np.arctan((results.low - middles) / reach)) / np.pi
        return np.asarray(_GROSS_CHANCE * chances + 1e-300)

    def chances(self, group: int, own: slice, shift: Floats, factor: Floats) -> Floats:
        median, table = self.source.medians[group], self.source.table[group]
        low, high = ((ends[own] - median - shift) / factor + median for ends in (self.results.low, self.results.high))
        return np.asarray(np.interp(high, table, _SHARES) - np.interp(low, table, _SHARES))

    @cached_property
    def messages(self) -> Floats:
        """For each group, the log likelihood of the column's bias."""
        return np.asarray(np.log(self.blurred(self.likelihoods) + 1e-300))

    def blurred(self, tables: Floats) -> Floats:
        """From the column's bias to a group's own, or back."""
        return np.asarray(sum(chance * across @ tables @ along for chance, across, along in _BLURS))

    @cached_property
    def priors(self) -> tuple[Floats, Floats]:
        """Of the shift for each size, and of the stretch for each size and shift. Their tails are heavy.

        An analyser errs by a factor, by an offset or by both. On a logarithmic scale an offset also stretches.
        """
        shifts, stretches = self.grid
        before, after = (self.warp.log_slope(self._middle_after(own)) for own in (np.zeros(1), shifts))
        expected = _OFFSET_SHARES[:, None, None] * np.clip(after - before, -9, 9)[:, None]
        sizes = _SHIFT_SIZES * (self._variation / _USUAL_VARIATION) ** _BY_VARIATION
        return _student(shifts, sizes), _student(stretches - expected, _STRETCH_SIZES).mean(axis=1)

    @property
    def _variation(self) -> float:
        """The spread as a share of the middle. That means nothing for a column that may be negative."""
        middle = self._middle_after(np.zeros(1))
        if not self.warp.scale or middle[0] <= 0:
            return _USUAL_VARIATION
        return float(np.clip(self.spread / self.warp.slope(middle) / middle, *_VARIATIONS)[0])

    def _middle_after(self, shifts: Floats) -> Floats:
        return self.warp.inverse(np.median(self.source.medians) + self.spread * shifts)


def adjusted(columns: Sequence[Evidence], correlation: Floats) -> list[tuple[Floats, Floats]]:
    """For each column, the posterior mean and variance of each group's knots."""
    likelihoods = np.array([softmax(column.messages.sum(axis=0)) for column in columns])
    priors = _priors(columns, likelihoods)
    posteriors = likelihoods * priors
    shifts, stretches = (np.array(grids) for grids in zip(*(column.grid for column in columns), strict=True))
    # The spreads of two normal columns are correlated as the square of their means.
    of_shift = told_by_others(shifts, likelihoods.sum(axis=2), posteriors.sum(axis=2), correlation)
    of_stretch = told_by_others(stretches, likelihoods.sum(axis=1), posteriors.sum(axis=1), correlation**2)
    return list(map(_knots, columns, np.log(priors) + of_shift[:, :, None] + of_stretch[:, None, :]))


def _priors(columns: Sequence[Evidence], likelihoods: Floats) -> Floats:
    """Over each column's grid, with the sizes of bias that the other columns show."""
    logs = -(np.log(_SHIFT_SIZES / 0.25)[:, None] ** 2 + np.log(_STRETCH_SIZES / 0.08) ** 2) / (2 * _SIZE_DOUBT**2)
    shifts, stretches = zip(*(column.priors for column in columns), strict=True)
    heard = np.log([a @ (b * own).sum(axis=2).T for a, b, own in zip(shifts, stretches, likelihoods, strict=True)])
    sizes = softmax(logs + heard.sum(axis=0) - heard, axis=(1, 2))
    return np.array([np.einsum("ts,tsb->sb", own.T @ a, b) for a, b, own in zip(shifts, stretches, sizes, strict=True)])


def _knots(column: Evidence, prior: Floats) -> tuple[Floats, Floats]:
    from_others = prior + column.messages.sum(axis=0) - column.messages
    posterior = column.blurred(np.exp(from_others - logsumexp(from_others, axis=(1, 2), keepdims=True)))
    posterior = (posterior + 1e-300) * column.likelihoods
    posterior /= posterior.sum(axis=(1, 2), keepdims=True)
    shifts, factors = column.spread * column.grid[0], np.exp(column.grid[1])
    moments = np.vander(shifts, 3, increasing=True).T @ posterior @ np.vander(factors, 3, increasing=True)
    (_, factor, factor2), (shift, both, _), (shift2, _, _) = moments.transpose(1, 2, 0)[..., None]
    offsets = column.source.knots - column.source.medians[:, None]
    variances = shift2 - shift**2 + 2 * offsets * (both - shift * factor) + offsets**2 * (factor2 - factor**2)
    return column.source.medians[:, None] + shift + factor * offsets, np.maximum(variances, 0)


def _student(values: Floats, sizes: Floats) -> Floats:
    """With three degrees of freedom."""
    sizes = sizes.reshape(-1, *[1] * values.ndim)
    return 1 / sizes / np.square(1 + np.square(values / sizes) / 3)
