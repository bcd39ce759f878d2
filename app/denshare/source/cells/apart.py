"""Second starts, for groups that lie apart. The regression only climbs, and could explain them by long tails.

Large ones make the pooled law wide or many-peaked, and a fit may take that for the shape of each. A small one leaves no
trace in the pooled law, so its answers are compared with the usual law, shifted to every place in turn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from denshare.density import Floats
from denshare.source import tuning
from denshare.source.cells.bins import Bins
from denshare.source.cells.law import Figures, Law
from denshare.source.cells.log import Log
from denshare.source.cells.prior import Prior
from denshare.source.cells.regression import Fit

_QUARTILES = np.array([0.25, 0.5, 0.75])
_SHIFTS = np.linspace(-20, 20, 81)  # in spreads
_PORTIONS = np.array([1, 0.7, 0.55, 0.4, 0.25])
_SAME_PLACE = 0.7  # in spreads, within which the climb needs no help
_FREEDOM = tuning.GROUP_FREEDOM[0]  # of the Student law of a group's shift


class Start(NamedTuple):
    bins: Bins
    shifts: Floats
    portions: Floats

    def fit(self, log: Log, prior: Prior) -> Fit:
        """Each group has nothing of its own but its shift, and is as odd as that makes it."""
        fit = replace(Fit.first(log.on(self.bins), prior), portions=self.portions)
        fit.mode.own[:, 0, 0] = self.shifts
        fit.oddness[:, 0] += self.shifts**2 / fit.variances[prior.own_blocks[0]] / (_FREEDOM + 1)
        return fit


def second_starts(fit: Fit) -> list[Start]:
    return [start for start in (_aligned(fit), _searched(fit)) if start] if fit.log.groups > 1 else []


def _aligned(fit: Fit) -> Start | None:
    """One bell, as narrow as a usual group, and shifted to each group's median. None if `fit` has just that."""
    bins, bell = fit.log.bins, fit.log.bins.survey.bell
    below, edges = np.cumsum(fit.shares * ~bins.is_atom + 1e-12, axis=1), bell.scores(bins.edges)
    low, medians, high = np.transpose([np.interp(_QUARTILES * own[-1], np.r_[0, own], edges) for own in below])
    usual, shifts = float(np.median(high - low) / np.ptp(ndtri(_QUARTILES))), fit.law.figures.frame[:, 0]
    if np.ptp(medians - shifts * (fit.portions == 1)) <= tuning.FAR_SHIFT * usual:
        return None
    bins = replace(bins, bell=replace(bell, spread=usual * bell.spread), has_modes=False)
    return Start(bins, medians, np.ones_like(fit.portions))


def _searched(fit: Fit) -> Start | None:
    """With those groups moved that the search finds far off, and not where `fit` has them. They may be the modes."""
    (shifts, portions), own, bins = _likeliest_moves(fit), fit.mode.own[..., 0], fit.log.bins
    is_new = (np.abs(shifts - own[:, 0]) + 2 * np.abs(own[:, 1]) > _SAME_PLACE) | (portions != fit.portions)
    if not (is_moved := is_new & ((np.abs(shifts) > tuning.FAR_SHIFT) | (fit.portions < 1))).any():
        return None
    bins = replace(bins, has_modes=bool(bins.rows_in_modes > 2 * (portions * fit.log.rows) @ is_moved))
    shifts = fit.law.figures.frame[:, 0] + is_moved * (shifts - own[:, 0])
    return Start(bins, shifts, np.where(is_moved, portions, fit.portions))


def _likeliest_moves(fit: Fit) -> tuple[Floats, Floats]:
    """For each group, its shift from where the others would put it, and the portion of its rows that are shifted."""
    alike = replace(fit, mode=fit.mode._replace(own=0 * fit.mode.own), portions=np.ones_like(fit.portions)).law
    moving, fixed = (np.tile(np.average(own, 0, fit.log.rows), (len(_SHIFTS), 1)) for own in alike.figures[:2])
    shifted = Law(fit.log.bins, Figures(moving, fixed, np.c_[_SHIFTS, 0 * _SHIFTS])).shares
    shifts = _SHIFTS - alike.figures.frame[:, [0]]
    of_prior = (_FREEDOM + 1) * np.log1p(shifts**2 / _FREEDOM / tuning.GROUP_VARIANCES["shift"])
    costs = _misfits(fit, alike.unmoved, shifted) + of_prior[:, None]
    costs[:, 1:] += np.where(np.abs(_SHIFTS) > 2 * tuning.FAR_SHIFT, tuning.PORTION_PRICE, np.inf)
    portions, places = np.unravel_index(costs.reshape(len(costs), -1).argmin(axis=1), costs.shape[1:])
    return shifts[np.arange(len(costs)), places], _PORTIONS[portions]


def _misfits(fit: Fit, unmoved: Floats, shifted: Floats) -> Floats:
    """By how much the answers' squared errors would grow if one group moved, (groups, portions, shifts)."""
    log, growth = fit.log, np.zeros((fit.log.groups, len(_PORTIONS), len(shifted)))
    for (queries, _, variances), errors in zip((log.by_group, log.pooled), fit.residuals, strict=True):
        now, staying = (queries @ own[..., None] for own in (fit.shares, unmoved))
        of_move = staying - queries @ shifted.T
        for at, portion in enumerate(_PORTIONS):
            changes = log.rows[:, None, None] * (now - staying + portion * of_move)
            growth[:, at] += (changes * (changes + 2 * errors) / variances[..., None]).sum(axis=1)
    return growth
