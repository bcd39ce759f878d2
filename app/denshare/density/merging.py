"""Fewer terms for nearly the same density, by Runnalls's method: merge the pairs whose loss has the least bound."""

from collections.abc import Sequence

import numpy as np

from denshare.density.mixture import Part
from denshare.density.terms import Floats, Indices, Terms, blocks

_FLATTEST = 25  # in nats of volume


def merged(parts: Sequence[Part], limit: int, budget: float) -> list[Part]:
    """At most `limit` terms in all, unless that could lose too much. Each part keeps its mass and moments.

    In each round every term names its best partner, and the cheapest of those pairs merge. The `budget`, in nats, is
    for the sum of their bounds; the true loss is a small part of that.
    """
    if sum(len(part.terms) for part in parts) <= limit:
        return list(parts)
    terms = Terms.joined([part.terms for part in parts])
    owners = np.repeat(np.arange(len(parts)), [len(part.terms) for part in parts])
    while (excess := len(terms) - limit) > 0:
        volumes = np.linalg.slogdet(terms.covariances).logabsdet
        partners = _partners(terms, volumes, owners)
        unions, costs = _unions(terms, volumes, partners)
        cheapest = np.argsort(costs, kind="stable")[:excess]
        if not (chosen := _disjoint(cheapest[costs[cheapest].cumsum() <= budget], partners)):
            break
        budget -= costs[chosen].sum()
        places = np.arange(len(terms))
        places[chosen] += len(terms)
        terms, owners = Terms.joined([terms, unions]), np.delete(owners, partners[chosen])
        terms = terms.take(np.delete(places, partners[chosen]))
    return [Part(part.warps, terms.take(owners == number)) for number, part in enumerate(parts)]


def _partners(terms: Terms, volumes: Floats, owners: Indices) -> Indices:
    """For each term, the one of its part that promises the least loss; or itself, if it is alone.

    The loss is judged by the divergences of the two from each other, which one matrix product gives for all pairs.
    """
    standard = terms.moved(-terms.means.mean(axis=0) / (unit := terms.deviations.mean(axis=0)), 1 / unit)
    means, precisions, (first, second) = standard.means, standard.whitening, np.triu_indices(terms.width)
    precisions = precisions.mT @ precisions
    pulls, squares = np.matvec(precisions, means), standard.covariances + means[:, :, None] * means[:, None]
    # Twice the divergence of term i from term j is moments[i] @ coefficients[j].
    moments = np.column_stack([squares[:, first, second], means, np.ones(len(terms)), -volumes - terms.width])
    quadratic = precisions[:, first, second] * (2 - (first == second))
    coefficients = np.column_stack([quadratic, -2 * pulls, np.vecdot(pulls, means) + volumes, np.ones(len(terms))])
    moments *= terms.weights[:, None]

    partners, ends = np.arange(len(terms)), np.bincount(owners).cumsum()
    for own in map(slice, np.r_[0, ends[:-1]], ends):
        for block in blocks(count := own.stop - own.start, count, at_least=32):
            there, back = moments[own][block] @ coefficients[own].T, coefficients[own][block] @ moments[own].T
            merits = 1 / there.clip(1e-300, np.inf) + 1 / back.clip(1e-300, np.inf)
            np.fill_diagonal(merits[:, block], -1)
            partners[own][block] = own.start + merits.argmax(axis=1)
    return partners


def _unions(terms: Terms, volumes: Floats, partners: Indices) -> tuple[Terms, Floats]:
    """Each term together with its partner, and a bound on the Kullback-Leibler divergence that this adds."""
    others = terms.take(partners)
    weights = terms.weights + others.weights
    theirs, gaps = (others.weights / weights)[:, None, None], (others.means - terms.means)[:, :, None]
    covariances = (1 - theirs) * (terms.covariances + theirs * gaps * gaps.mT) + theirs * others.covariances
    unions = Terms(weights, terms.means + (theirs * gaps)[:, :, 0], covariances)
    signs, joined = np.linalg.slogdet(covariances)
    costs = (weights * joined - terms.weights * volumes - others.weights * volumes[partners]) / 2
    # Two terms can be so far apart that their union is flat to rounding, and could not be factorised.
    is_sound = (signs > 0) & (2 * np.log(unions.deviations).sum(axis=1) - joined < _FLATTEST)
    return unions, np.where(is_sound & (partners != np.arange(len(terms))), costs, np.inf)


def _disjoint(suitors: Indices, partners: Indices) -> list[int]:
    """Those of the `suitors`, in order, whose pair shares no term with an earlier one."""
    chosen, taken = [], set[int]()
    for pair in zip(suitors.tolist(), partners[suitors].tolist(), strict=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            chosen.append(pair[0])
    return chosen
