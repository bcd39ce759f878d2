"""A search for groups that lie far from the others, whole or in part.

A small one leaves no clear mode in the survey. The regression only climbs, and would explain it by a long tail. So
each group's answers are compared with the usual law, shifted to every place in turn. That gives a second start.
"""

from dataclasses import replace

import numpy as np

from denshare.density import Floats
from denshare.source import tuning
from denshare.source.cells.law import Figures, Law
from denshare.source.cells.regression import Fit

_SHIFTS = np.linspace(-20, 20, 81)  # in spreads
_PORTIONS = np.array([1, 0.7, 0.55, 0.4, 0.25])
_SAME_PLACE = 0.7  # in spreads, within which the climb needs no help
_FREEDOM = tuning.GROUP_FREEDOM[0]  # of the Student law of a group's shift


def other_start(fit: Fit) -> Fit | None:
    """With those groups moved that the search finds far off, and not where `fit` has them."""
    if fit.log.groups == 1:
        return None
    shifts, portions = _likeliest_moves(fit)
    own, oddness = fit.mode.own.copy(), fit.oddness.copy()
    is_new = (np.abs(shifts - own[:, 0, 0]) + 2 * np.abs(own[:, 1, 0]) > _SAME_PLACE) | (portions != fit.portions)
    if not (is_moved := is_new & ((np.abs(shifts) > tuning.FAR_SHIFT) | (fit.portions < 1))).any():
        return None
    own[is_moved], oddness[is_moved] = 0, 1
    own[is_moved, 0, 0] = shifts[is_moved]
    oddness[is_moved, 0] += shifts[is_moved] ** 2 / fit.variances[fit.prior.own_blocks[0]] / (_FREEDOM + 1)
    portions = np.where(is_moved, portions, fit.portions)
    return replace(fit, mode=fit.mode._replace(own=own), oddness=oddness, portions=portions)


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
