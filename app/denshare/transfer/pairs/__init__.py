"""The default adaptation from (x, density) pairs.

    anchor the center -> average its reshapings by their evidence -> the mu-regularised ball picks the correction

Shapes that owe nothing to the source compete on the same evidence, so an unrelated source drops out by itself.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from denshare.density import Box, Density, Floats, Part, Terms
from denshare.density.terms import log_sum_exp
from denshare.density.warp import warped
from denshare.transfer.curve import fit_whole_curve
from denshare.transfer.curve.probes import Probes, closest_parts, term_values, widened
from denshare.transfer.curve.regression import first_guess, thinned
from denshare.transfer.curve.tilting import coordinate_count, tilted
from denshare.transfer.pairs.anchor import Anchor, Pairs
from denshare.transfer.pairs.reshaping import Reshaping, reshape
from denshare.transfer.problem import Adaptation, Problem

_MAX_WEIGHED = 100  # pairs; beyond these the free mixture, which sees many more, carries the detail
_MAX_TERMS = 50
_FEWEST_FOR_GAINS = 4
_NEAR = {0.15: 0.7, 0.5: 0.3}  # deviations of the move, in the center's spreads, with their prior weights
_ANYWHERE = {1.5: 1.0}
_FIXED = {0.0: 1.0}
_LOG_PRIOR_FAR = np.log(0.05)
_LOG_PRIOR_UNRELATED = np.log(0.03)
_OVERSHOOT = 1e-4  # the mass by which the source's share may exceed the estimate


def adapt_to_pairs(problem: Problem, y: Floats) -> Adaptation:
    """Adapts the center to the densities `y` (n,) at `problem.x`."""
    kept = thinned(y, _MAX_WEIGHED)
    pairs, center = Pairs(problem.x[kept], y[kept]), Anchor.at(problem.center, problem.box)
    guess = first_guess(problem.x, y, center.spread)
    alone = _without_source(Pairs(problem.x, y), pairs, guess, problem.box)
    sourced = _with_source(center, pairs, guess, problem.align)
    gains = _held_out(sourced + alone) - _held_out(alone) if len(y) >= _FEWEST_FOR_GAINS else None

    reshapings = alone if problem.mu == 0 else sourced + alone
    weights = softmax([reshaping.log_evidence for reshaping in reshapings])
    likely = [(reshaping, weight) for reshaping, weight in zip(reshapings, weights, strict=True) if weight > 1e-4]
    anchors = Density(tuple(reshaping.anchor.part.with_mass(weight) for reshaping, weight in likely), problem.box)
    probes = Probes.around(anchors)
    estimate = sum(weight * np.exp(reshaping.logpdf(probes.points)) for reshaping, weight in likely)

    aligned = max(sourced, key=lambda reshaping: reshaping.log_evidence).anchor
    source = np.exp(aligned.density.logpdf(probes.points))
    if problem.mu is None:
        share = float(weights[: len(sourced)].sum()) * _largest_share(source, estimate, probes)
    else:
        share = problem.mu / (1 + problem.mu)
    parts = [aligned.part.with_mass(share)] if share > 0 else []
    if share < 1:
        correction = closest_parts(
            [_candidates(part, problem.box, probes, estimate) for part in anchors.parts],
            problem.box,
            probes.points,
            (estimate - share * source) / (1 - share),
            probes.volumes,
            limit=max(_MAX_TERMS - len(problem.center.terms), _MAX_TERMS // 2),
            tolerance=min(1e-6 / (1 - share) ** 2, 1e-2),
        )
        parts += [part.with_mass(part.terms.mass * (1 - share)) for part in correction]
    return Adaptation(Density(tuple(parts), problem.box), share, gains)


def _with_source(center: Anchor, pairs: Pairs, guess: Terms, align: bool) -> list[Reshaping]:
    if not align:
        return [reshape(center, pairs, _FIXED, True, 0)]
    near, _ = center.fitted(pairs, freedom=0.3)
    far = _placed(center, pairs, guess)
    return [_settled(near, pairs, _NEAR, True, 0), _settled(far, pairs, _ANYWHERE, True, _LOG_PRIOR_FAR)]


def _without_source(everything: Pairs, pairs: Pairs, guess: Terms, box: Box) -> list[Reshaping]:
    """A normal curve to reshape, and with enough pairs a free mixture, which pays BIC's price for its coordinates."""
    normal = _placed(Anchor.at(Part.straight(guess), box), pairs, guess)
    reshapings = [_settled(normal, pairs, _ANYWHERE, False, _LOG_PRIOR_UNRELATED)]
    count = len(everything.y)
    if count >= 2 * coordinate_count(guess.width):
        fit = fit_whole_curve(everything.x, everything.y, box)
        seen = len(pairs.y) / count
        price = fit.coordinates * seen * 0.5 * np.log(count / np.clip(fit.error, 1e-7, 1))
        free = reshape(Anchor.at(Part.straight(fit.terms.with_mass(1)), box), pairs, _FIXED, True, -price)
        reshapings.append(replace(free, held_out=free.held_out - fit.coordinates / count))
    return reshapings


def _placed(shape: Anchor, pairs: Pairs, guess: Terms) -> Anchor:
    """The shape fitted to the pairs wherever they lie, from a start at their spread or at their height."""
    start = shape.rehomed(guess.means[0], guess.deviations[0])
    excess = start.density.logpdf(pairs.x).max() - np.log(pairs.y.max())
    stretched = start.stepped(np.repeat([0, np.clip(excess / guess.width, -2, 2)], guess.width))
    fits = [anchor.fitted(pairs, freedom=1.5, rounds=8) for anchor in (start, stretched)]
    return min(fits, key=lambda fit: fit[1])[0]


def _settled(anchor: Anchor, pairs: Pairs, freedoms: dict[float, float], exact: bool, log_prior: float) -> Reshaping:
    """Reshapes twice, the second time about the move that the first found, where the linear model is at its best."""
    first = reshape(anchor, pairs, freedoms, exact, log_prior)
    second = reshape(anchor.stepped(first.further_move.clip(-1, 1)), pairs, freedoms, exact, log_prior)
    return second if second.log_evidence > first.log_evidence - 2 else first


def _held_out(reshapings: list[Reshaping]) -> Floats:
    """Each pair's log predictive density given the others, with the hypotheses re-weighed without it."""
    evidences = np.concatenate([reshaping.log_evidences for reshaping in reshapings])
    scores = np.concatenate([reshaping.held_out for reshaping in reshapings])
    return log_sum_exp(evidences) - log_sum_exp(evidences[:, None] - scores)


def _largest_share(source: Floats, estimate: Floats, probes: Probes) -> float:
    """How much of the source fits under the estimate. The correction can only add."""
    shares = np.linspace(0, 1, 201)
    overshoots = np.maximum(shares[:, None] * source - estimate, 0) @ probes.volumes
    return float(shares[overshoots <= _OVERSHOOT].max())


def _candidates(part: Part, box: Box, probes: Probes, estimate: Floats) -> Part:
    """The part's terms, the same bent towards the estimate, wider copies, and narrower ones spread among them."""
    terms, points = part.terms.with_mass(1), warped(part.warps, probes.points)
    bent, families = terms, [terms]
    for _ in range(2):
        values = term_values(Part(part.warps, bent), box, probes.points)
        floor = 1e-6 * estimate.max()
        log_ratio = np.log((estimate + floor) / (bent.weights @ values + floor))
        bent = tilted(bent, points, values * probes.volumes, log_ratio).with_mass(1)
        families.append(bent)
    extras = [widened(bent, 1 + 0.4 / terms.width)]
    rng = np.random.default_rng(0)
    for volume in (0.6, 0.3):
        places = rng.choice(len(points), 60, replace=False)
        owners = np.argmax(values[:, places] * bent.weights[:, None], axis=0)
        extras.append(widened(replace(bent.take(owners), means=points[places]), volume ** (1 / terms.width)))
    return Part(part.warps, Terms.joined(families + [extra.with_weights(0 * extra.weights) for extra in extras]))
