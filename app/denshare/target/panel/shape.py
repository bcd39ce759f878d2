"""After the bias, what the results say of the shape: of each knot, in all groups together and in each alone.

With few results this hardly moves a knot, and it gives the doubt that the source's shape leaves. With many, it brings
each group to its own quantiles.
"""

import numpy as np

from denshare.density import Floats
from denshare.density.centiles import (
    KNOTS,
    MOVE_COVARIANCE,
    STEP_MEANS,
    STEP_SLOPES,
    Centiles,
    moves_for,
    steps_between,
)
from denshare.target.panel.cells import Results

_NEAR = np.exp(-np.abs(KNOTS[:, None] - KNOTS) / 1.5)
_GROWTH = 0.3 + 0.7 * (KNOTS / KNOTS[-2]) ** 2  # tails differ more than middles do
_SHARED, _OWN = 0.12, 0.05  # scores by which a limit tends to differ from the source's, once the bias is known
# The groups of routine results share one mixture, so they err together: by this much of the least of their doubts,
# smoothly from one limit to the other. The rest is each group's own.
_OF_THE_MIXTURE, _SMOOTH = 0.85, _NEAR**0.3
_PACES = (1, 1, 0.7, 0.5, 0.5, 0.4, 0.3, 0.3)  # at a sharp edge, full moves would overshoot back and forth
_SETTLED = 0.01
_ROWS_FOR_EXACT_MOVES = 200


def reshaped(
    start: Centiles, doubts: Floats, is_routine: bool, results: Results, weights: Floats
) -> tuple[Centiles, Floats]:
    """The curves, and each knot's variance in scores. `doubts` are the center's, and `weights` count the results."""
    of_mixture = is_routine * _OF_THE_MIXTURE * doubts.min(axis=0)
    shared = _NEAR * np.outer(_GROWTH, _GROWTH) * _SHARED**2 + _SMOOTH * np.outer(of_mixture, of_mixture)
    own = np.sqrt((_OWN * _GROWTH) ** 2 + doubts**2 - of_mixture**2)
    own = _NEAR * own[:, :, None] * own[:, None, :]
    rows = np.bincount(results.groups, weights, len(start)).astype(float)
    # A group with no results gets a precision of about 0.
    precisions = np.linalg.inv(own + MOVE_COVARIANCE / (rows[:, None, None] + 1e-9))
    shared = np.linalg.inv(np.linalg.inv(shared) + precisions.sum(axis=0))
    gains, centiles = own @ precisions, start
    moves = np.zeros_like(start.knots)
    for pace in _PACES:
        values = centiles.at(KNOTS + _called_for(centiles, results, weights, rows))
        seen = np.array([start.scores_of(own, group) for group, own in enumerate(values)]) - KNOTS
        common = shared @ np.einsum("gjk,gk->j", precisions, seen)
        change = common + np.einsum("gjk,gk->gj", gains, seen - common) - moves
        moves += pace * change
        centiles = Centiles.rising(start.at(KNOTS + moves))
        if np.abs(change).max() < _SETTLED:
            break
    left = np.eye(len(KNOTS)) - gains
    variances = np.diagonal(left @ own + left @ shared @ left.mT, axis1=1, axis2=2)
    # Censored results follow the curve wherever it goes, so they leave the doubt past their limit as it was.
    below, above = (
        results.high[np.isinf(results.low)].max(initial=-np.inf),
        results.low[np.isinf(results.high)].min(initial=np.inf),
    )
    is_unseen = (centiles.knots < below) | (centiles.knots > above)
    return centiles, np.where(is_unseen, np.maximum(variances, (_OWN * _GROWTH) ** 2 + doubts**2), variances)


def _called_for(centiles: Centiles, results: Results, weights: Floats, rows: Floats) -> Floats:
    excess = np.zeros_like(centiles.knots)
    for group, own in results.by_group():
        steps = steps_between(*(centiles.scores_of(ends[own], group) for ends in (results.low, results.high)))
        excess[group] = weights[own] @ (steps - STEP_MEANS) / (rows[group] + 1e-9)
    # The exact move is not linear, so it would turn the noise of a few rows into a bias.
    sure = excess * (rows / (rows + _ROWS_FOR_EXACT_MOVES))[:, None]
    return np.asarray(moves_for(sure) - (excess - sure) / STEP_SLOPES)
