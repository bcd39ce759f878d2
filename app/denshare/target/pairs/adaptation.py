"""The default adaptation from (x, density) pairs.

    anchor the center -> average its reshapings by their evidence -> the mu-regularised ball picks the correction

Shapes that owe nothing to the source compete on the same evidence, so an unrelated source drops out by itself.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtr, softmax

from denshare.density import Box, Density, Floats, Part, Terms
from denshare.density.laws import scores_of
from denshare.density.terms import log_sum_exp
from denshare.solver.correction import corrected, room_for
from denshare.solver.curve.coordinates import coordinate_count
from denshare.solver.curve.fitting import fit_free_curve
from denshare.solver.curve.probes import Probes
from denshare.solver.curve.regression import CurveFit, first_guess, thinned
from denshare.target.diagnosis import narrowing
from denshare.target.pairs.anchor import Anchor, Pairs
from denshare.target.pairs.changes import CHANGES, Changes
from denshare.target.pairs.mass import check_mass
from denshare.target.pairs.reshaping import Reshaping, reshape
from denshare.target.posterior import Posterior, Weighted
from denshare.target.problem import Adaptation, Problem, mu_for, share_for

# Tuned; benchmarks/pairs.py measures a change.
_MAX_WEIGHED = 100  # pairs; beyond these the free mixture, which sees many more, carries the detail
_FEWEST_FOR_GAINS = 4
_RELATED = 0.15  # the total variation up to which a source is close; at twice this it is not
_NEAR, _ANYWHERE = 0.2, 1.5  # prior deviations of an anchor's move
_LOG_PRIOR_FAR, _LOG_PRIOR_UNRELATED = np.log([0.03, 0.03])
_FAR_AHEAD, _SLIGHTLY_BEHIND = 3, 2  # nats of evidence
_CLOSE_FIT, _PLAUSIBLE_MASSES = 0.02, (0.1, 1.5)
_LEAST_SHARE = 1e-9  # at a mu of exactly 0 the source's shapes would not compete
_DRAWS = 400
_UNMODELLED = 0.004  # in normal scores, at the median: what no hypothesis holds, however exact the pairs

_JointLevels = Callable[[int, Floats], Weighted]

_UNMOVED: Changes = [(weight, {**change, "move": 0.0}) for weight, change in CHANGES]
_UNTIED: Changes = [(weight, {**change, "move": _ANYWHERE}) for weight, change in CHANGES]
# Without a source, nothing says that the curve is exactly normal.
_ROUGHLY_NORMAL = [(weight, change) for weight, change in _UNTIED if change.keys() & {"skew", "kurtosis", "tilt"}]


def adapt_to_pairs(problem: Problem, y: Floats) -> Adaptation:
    """Adapts the center to the densities `y` (n,) at `problem.x`."""
    everything, free = _prepared(problem.x, y, problem.box)
    kept = thinned(everything.y, _MAX_WEIGHED)
    pairs, center = Pairs(everything.x[kept], everything.y[kept]), Anchor.at(problem.center, problem.box)
    guess = first_guess(everything.x, everything.y, center.spread)
    homes = [Anchor.at(part, problem.box) for part in problem.centers]
    at_pairs = [home.rehomed(guess.means[0], guess.deviations[0]) for home in homes]
    check_mass(pairs, [*homes, *at_pairs, Anchor.at(Part.straight(guess), problem.box)])
    lent = [_with_source(home, pairs, guess, problem.align) for home in homes]
    sourced = [replace(each, log_evidences=each.log_evidences - np.log(len(lent))) for own, _ in lent for each in own]
    anchors = [anchor for _, own in lent for anchor in own]
    normal = _placed(Anchor.at(Part.straight(guess), problem.box), pairs, guess)
    alone = [_settled(normal, pairs, _ROUGHLY_NORMAL, _LOG_PRIOR_UNRELATED)]
    if free:
        alone.append(_reshaped_mixture(free, len(everything.y), pairs, problem.box))
    gains = _held_out(sourced + alone) - _held_out(alone) if len(kept) >= _FEWEST_FOR_GAINS else None

    by_itself = corrected(center.density, 0, *_averaged(alone, problem.box))
    if problem.mu == 0:
        own, by_center = _posterior(by_itself, _levels(alone, by_itself)), np.zeros(len(lent))
        return Adaptation(by_itself, by_itself, 0.0, gains, center_weights=by_center, posterior=own, narrowing=0.0)

    shapes, probes, estimate = _averaged(sourced + alone, problem.box)
    distances = [np.maximum(estimate - each.density.pdf(probes.points), 0) @ probes.volumes for each in anchors]
    aligned, distance = anchors[np.argmin(distances)].density, float(np.min(distances))
    if problem.mu is None:
        # Many pairs need no source, and then its evidence falls. It keeps the credit if it is close to their curve.
        trust = min(1, max(float(_weights(sourced + alone)[: len(sourced)].sum()), 2 - distance / _RELATED))
        share, mu = trust * max(0, 1 - distance), mu_for(max(trust * room_for(aligned, probes, estimate), _LEAST_SHARE))
    else:
        share, mu = share_for(problem.mu), problem.mu
    density = corrected(aligned, share_for(mu), shapes, probes, estimate)
    posterior = _posterior(density, _levels(sourced + alone, density))
    narrowed = narrowing(density, posterior, _posterior(density, _levels(alone, by_itself)))
    by_center = _weights(sourced).reshape(len(lent), -1).sum(axis=1)
    return Adaptation(
        density, by_itself, share, gains, mu=mu, center_weights=by_center, posterior=posterior, narrowing=narrowed
    )


def _prepared(x: Floats, y: Floats, box: Box) -> tuple[Pairs, CurveFit | None]:
    """The distinct pairs, normalised if they are plainly no density, and a free mixture if there are enough."""
    # An exact repeat says nothing new, but would pass for proof that y has no noise.
    distinct = np.unique(np.column_stack([x, y]), axis=0)
    x, y = distinct[:, :-1], distinct[:, -1]
    if len(y) < 2 * coordinate_count(x.shape[1]):
        return Pairs(x, y), None
    free = fit_free_curve(x, y, box)
    # A mass somewhat below 1 may only mean that the pairs miss a mode which the source knows.
    plainly_off = free.error < _CLOSE_FIT and not _PLAUSIBLE_MASSES[0] < free.terms.mass < _PLAUSIBLE_MASSES[1]
    return Pairs(x, y / free.terms.mass if plainly_off else y), free


def _with_source(center: Anchor, pairs: Pairs, guess: Terms, align: bool) -> tuple[list[Reshaping], list[Anchor]]:
    """The center reshaped near its own place and wherever the pairs lie, and every alignment tried on the way."""
    if not align:
        return [reshape(center, pairs, _UNMOVED, 0)], [center]
    near, far = center.fitted(pairs, _NEAR)[0], _placed(center, pairs, guess)
    from_near = _settled(near, pairs, CHANGES, 0)
    from_far = _settled(far, pairs, _UNTIED, _LOG_PRIOR_FAR, rival=from_near.log_evidence)
    return [from_near, from_far], [near, far, from_near.anchor, from_far.anchor]


def _reshaped_mixture(free: CurveFit, count: int, pairs: Pairs, box: Box) -> Reshaping:
    """The mixture has already seen all `count` pairs, so it pays BIC's price for its coordinates."""
    price_per_pair = free.coordinates * 0.5 * np.log(count / np.clip(free.error, 1e-7, 1)) / count
    anchor = Anchor.at(Part(free.warps, free.terms.with_mass(1)), box)
    reshaping = reshape(anchor, pairs, _UNMOVED, -price_per_pair * len(pairs.y))
    return replace(reshaping, held_out=reshaping.held_out - price_per_pair)


def _placed(shape: Anchor, pairs: Pairs, guess: Terms) -> Anchor:
    """The shape fitted to the pairs wherever they lie, from a start at their spread or at their height."""
    start = shape.rehomed(guess.means[0], guess.deviations[0])
    excess = start.density.logpdf(pairs.x).max() - np.log(pairs.y.max())
    stretched = start.stepped(np.repeat([0, np.clip(excess / guess.width, -2, 2)], guess.width))
    return min((anchor.fitted(pairs, _ANYWHERE) for anchor in (start, stretched)), key=lambda fit: fit[1])[0]


def _settled(anchor: Anchor, pairs: Pairs, changes: Changes, log_prior: float, rival: float = -np.inf) -> Reshaping:
    """Reshapes, then again about the move found, where the linear model is best, unless a `rival` is far ahead."""
    first = reshape(anchor, pairs, changes, log_prior)
    if first.log_evidence < rival - _FAR_AHEAD:
        return first
    second = reshape(anchor.stepped(first.further_move.clip(-1, 1)), pairs, changes, log_prior)
    return second if second.log_evidence > first.log_evidence - _SLIGHTLY_BEHIND else first


def _weights(reshapings: list[Reshaping]) -> Floats:
    return np.asarray(softmax([reshaping.log_evidence for reshaping in reshapings]))


def _averaged(reshapings: list[Reshaping], box: Box) -> tuple[Density, Probes, Floats]:
    """The mixture of the likely anchors, probes around it, and the posterior mean density at those."""
    likely = [(each, weight) for each, weight in zip(reshapings, _weights(reshapings), strict=True) if weight > 1e-3]
    total = sum(weight for _, weight in likely)
    shapes = Density(tuple(each.anchor.part.with_mass(weight / total) for each, weight in likely), box)
    probes = Probes.around(shapes)
    return shapes, probes, np.sum([weight / total * np.exp(each.logpdf(probes.points)) for each, weight in likely], 0)


def _posterior(density: Density, levels: _JointLevels) -> Posterior:
    return Posterior.of_draws(density, [partial(levels, at) for at in range(density.width)])


def _levels(reshapings: list[Reshaping], density: Density) -> _JointLevels:
    """The cdf of each draw is summed over probes. So is that of `density`, whose exact cdf then cancels their error."""

    @cache
    def masses() -> tuple[Probes, Floats]:
        probes, rng = Probes.around(density), np.random.default_rng(0)
        counts = np.round(_DRAWS * _weights(reshapings)).astype(int)
        logs = [each.drawn(probes.points, count, rng) for each, count in zip(reshapings, counts, strict=True) if count]
        return probes, softmax(np.vstack([density.logpdf(probes.points), *logs]) + np.log(probes.volumes), axis=1)

    def levels(column: int, x: Floats) -> Weighted:
        probes, shares = masses()
        order = np.argsort(probes.points[:, column])
        scores = scores_of(np.cumsum(shares[:, order], axis=1) - shares[:, order] / 2)
        offsets = [np.interp(x, probes.points[order, column], draw - scores[0]) for draw in scores[1:]]
        own = scores_of(density.marginal([column]).cdf(x))
        unmodelled = _UNMODELLED * np.outer(np.random.default_rng(0).standard_normal(len(offsets)), 1 + own**2)
        return ndtr(own + offsets + unmodelled), np.full(len(offsets), 1 / len(offsets))

    return levels


def _held_out(reshapings: list[Reshaping]) -> Floats:
    """Each pair's log predictive density given the others, with the hypotheses re-weighed without it."""
    evidences = np.concatenate([reshaping.log_evidences for reshaping in reshapings])
    scores = np.concatenate([reshaping.held_out for reshaping in reshapings])
    return log_sum_exp(evidences) - log_sum_exp(evidences[:, None] - scores)
