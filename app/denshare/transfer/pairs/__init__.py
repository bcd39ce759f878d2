"""The default adaptation from (x, density) pairs.

    anchor the center -> average its reshapings by their evidence -> the mu-regularised ball picks the correction

Shapes that owe nothing to the source compete on the same evidence, so an unrelated source drops out by itself.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from denshare.density import Box, Density, Floats, Part, Terms
from denshare.density.terms import log_sum_exp
from denshare.transfer.curve import fit_free_curve
from denshare.transfer.curve.probes import Probes
from denshare.transfer.curve.regression import first_guess, thinned
from denshare.transfer.curve.tilting import coordinate_count
from denshare.transfer.pairs.anchor import Anchor, Pairs
from denshare.transfer.pairs.changes import CHANGES, Changes
from denshare.transfer.pairs.correction import corrected
from denshare.transfer.pairs.reshaping import Reshaping, reshape
from denshare.transfer.problem import Adaptation, Problem

_MAX_WEIGHED = 100  # pairs; beyond these the free mixture, which sees many more, carries the detail
_FEWEST_FOR_GAINS = 4
_RELATED = 0.15  # the total variation up to which a source is close; at twice this it is not
_NEAR, _ANYWHERE = 0.2, 1.5  # prior deviations of an anchor's move
_LOG_PRIOR_FAR, _LOG_PRIOR_UNRELATED = np.log([0.03, 0.03])

_UNMOVED: Changes = [(weight, {**change, "move": 0.0}) for weight, change in CHANGES]
_UNTIED: Changes = [(weight, {**change, "move": _ANYWHERE}) for weight, change in CHANGES]
# Without a source, nothing says that the curve is exactly normal.
_ROUGHLY_NORMAL = [(weight, change) for weight, change in _UNTIED if change.keys() & {"skew", "kurtosis", "tilt"}]


def adapt_to_pairs(problem: Problem, y: Floats) -> Adaptation:
    """Adapts the center to the densities `y` (n,) at `problem.x`."""
    kept = thinned(y, _MAX_WEIGHED)
    pairs, center = Pairs(problem.x[kept], y[kept]), Anchor.at(problem.center, problem.box)
    guess = first_guess(problem.x, y, center.spread)
    sourced = _with_source(center, pairs, guess, problem.align)
    alone = _without_source(Pairs(problem.x, y), pairs, guess, problem.box)
    gains = _held_out(sourced + alone) - _held_out(alone) if len(y) >= _FEWEST_FOR_GAINS else None

    reshapings = alone if problem.mu == 0 else sourced + alone
    weights = softmax([reshaping.log_evidence for reshaping in reshapings])
    likely = [(reshaping, weight) for reshaping, weight in zip(reshapings, weights, strict=True) if weight > 1e-3]
    total = sum(weight for _, weight in likely)
    shapes = Density(tuple(each.anchor.part.with_mass(weight / total) for each, weight in likely), problem.box)
    probes = Probes.around(shapes)
    estimate = np.sum([weight / total * np.exp(each.logpdf(probes.points)) for each, weight in likely], axis=0)

    aligned = max(sourced, key=lambda reshaping: reshaping.log_evidence).anchor.density
    if problem.mu is None:
        share = _source_share(np.exp(aligned.logpdf(probes.points)), estimate, probes, weights[: len(sourced)].sum())
    else:
        share = problem.mu / (1 + problem.mu)
    return Adaptation(corrected(aligned, share, shapes, probes, estimate), share, gains)


def _with_source(center: Anchor, pairs: Pairs, guess: Terms, align: bool) -> list[Reshaping]:
    """The center near its own place, and the center wherever the pairs lie."""
    if not align:
        return [reshape(center, pairs, _UNMOVED, 0)]
    near = _settled(center.fitted(pairs, _NEAR)[0], pairs, CHANGES, 0, -np.inf)
    return [near, _settled(_placed(center, pairs, guess), pairs, _UNTIED, _LOG_PRIOR_FAR, near.log_evidence)]


def _without_source(everything: Pairs, pairs: Pairs, guess: Terms, box: Box) -> list[Reshaping]:
    """A normal curve to reshape, and with enough pairs a free mixture, which pays BIC's price for its coordinates."""
    normal = _placed(Anchor.at(Part.straight(guess), box), pairs, guess)
    reshapings = [_settled(normal, pairs, _ROUGHLY_NORMAL, _LOG_PRIOR_UNRELATED, -np.inf)]
    count = len(everything.y)
    if count >= 2 * coordinate_count(guess.width):
        fit, warps = fit_free_curve(everything.x, everything.y, box)
        price_per_pair = fit.coordinates * 0.5 * np.log(count / np.clip(fit.error, 1e-7, 1)) / count
        mixture = Anchor.at(Part(warps, fit.terms.with_mass(1)), box)
        free = reshape(mixture, pairs, _UNMOVED, -price_per_pair * len(pairs.y))
        reshapings.append(replace(free, held_out=free.held_out - price_per_pair))
    return reshapings


def _placed(shape: Anchor, pairs: Pairs, guess: Terms) -> Anchor:
    """The shape fitted to the pairs wherever they lie, from a start at their spread or at their height."""
    start = shape.rehomed(guess.means[0], guess.deviations[0])
    excess = start.density.logpdf(pairs.x).max() - np.log(pairs.y.max())
    stretched = start.stepped(np.repeat([0, np.clip(excess / guess.width, -2, 2)], guess.width))
    return min((anchor.fitted(pairs, _ANYWHERE) for anchor in (start, stretched)), key=lambda fit: fit[1])[0]


def _settled(anchor: Anchor, pairs: Pairs, changes: Changes, log_prior: float, rival: float) -> Reshaping:
    """Reshapes, then again about the move found, where the linear model is best, unless a `rival` is far ahead."""
    first = reshape(anchor, pairs, changes, log_prior)
    if first.log_evidence < rival - 3:
        return first
    second = reshape(anchor.stepped(first.further_move.clip(-1, 1)), pairs, changes, log_prior)
    return second if second.log_evidence > first.log_evidence - 2 else first


def _held_out(reshapings: list[Reshaping]) -> Floats:
    """Each pair's log predictive density given the others, with the hypotheses re-weighed without it."""
    evidences = np.concatenate([reshaping.log_evidences for reshaping in reshapings])
    scores = np.concatenate([reshaping.held_out for reshaping in reshapings])
    return log_sum_exp(evidences) - log_sum_exp(evidences[:, None] - scores)


def _source_share(source: Floats, estimate: Floats, probes: Probes, probability: float) -> float:
    """As much of the source as fits under the estimate, since the correction can only add, times the trust in it.

    Many pairs need no source, and then its `probability` falls; it keeps the trust if it is close to their curve.
    """
    distance = np.maximum(estimate - source, 0) @ probes.volumes
    shares = np.linspace(0, 1, 201)
    overshoots = np.maximum(shares[:, None] * source - estimate, 0) @ probes.volumes
    room = shares[overshoots <= 1e-5 + 0.005 * min(distance, 0.1)].max()
    return float(room * np.clip(2 - distance / _RELATED, min(probability, 1), 1))
