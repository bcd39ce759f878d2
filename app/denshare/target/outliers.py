"""Results that the biased law does not explain: gross errors, or a mode or a tail that the center lacks.

On each side of the median, the results follow the law, or errors at some rate, or perhaps one far part with some share.
All of these are on a grid, so each result's chance of being an error is a plain sum. Far values vouch for each other
as a part, unless they look like slipped decimal points.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, softmax, xlogy

from denshare.density import Floats
from denshare.target import priors
from denshare.target.bias import Bias
from denshare.target.observations import Results
from denshare.target.patients import Patients, as_ill
from denshare.target.reference import Reference

SIDES = (-1, 1)

_PLACES, _SHARES = 12, 7  # of a far part, on the grid
_NARROW, _WIDE = 0.15, 0.7  # its widths, in the logarithm of the distance
_MOST_SHARE = 0.4
_BELL = 2.0  # in spreads: the deviation of what is unforeseen
_NEGLIGIBLE = 1e-3  # of the far parts' weight


@dataclass(frozen=True, eq=False)
class Outliers:
    chances: Floats
    """That each result is a gross error, or is an ill person's."""
    as_errors: Floats
    """Each result's probability of coming about as one."""
    log_distances: Floats
    widths: Floats
    weights: Floats
    """The posterior mean share of each far part on each side, (2, parts). Distances are in spreads."""
    unforeseen: float
    price: float
    """In nats: the divergence of this posterior from its prior."""
    patients: Patients | None
    """Among routine results, whatever the healthy law does not explain is illness."""

    @classmethod
    def of(cls, reference: Reference, bias: Bias, results: Results, *, has_errors: bool = True) -> Self:
        medians, spreads = (own[results.groups] for own in bias.placed(reference))
        low, high = ((ends - medians) / spreads for ends in reference.ends_of(results))
        middles = (reference.warp.forward(results.middles) - medians) / spreads
        unforeseen = priors.UNFORESEEN / (results.total + 8)
        healthy = _healthy(reference, bias, results) + unforeseen * _between(low / _BELL, high / _BELL) + 1e-300
        bound = (reference.warp.forward(np.array(reference.bounds[0])) - medians) / spreads
        errors = _errors(reference, medians, spreads, np.where(np.isinf(low) & (bound < high), bound, low), high)
        errors *= has_errors
        errors[~np.isnan(results.ties) & ~results.holding(reference.atoms).any(axis=1)] *= priors.TIE_AS_CODE

        is_routine, total = results.may_be_ill, results.total * (1 - results.routine_share)
        places = np.geomspace(priors.NEAREST_PART, max(np.abs(middles).max(), 30), _PLACES)
        least = np.log(places[1] / places[0]) / 2
        widths = np.append(np.hypot(1 / places, max(_NARROW, least)), np.full(_PLACES, max(_WIDE, least)))
        log_distances = np.log(np.tile(places, 2))
        shares = np.geomspace(1 / max(total, 100), _MOST_SHARE, _SHARES)
        rates, of_rates = np.transpose(priors.ERROR_RATES)
        of_parts = np.outer(softmax(-2 * log_distances), (1 - 2 * shares) / _SHARES).ravel()
        prior = np.outer(of_rates, np.append(1 - priors.FAR_PART, priors.FAR_PART * of_parts))
        added = np.append(0, np.tile(shares, len(widths)))
        left = 1 - added - rates[:, None] / 2 * has_errors

        chances, as_errors, weights, price = np.zeros(len(results)), np.zeros(len(results)), [], 0.0
        for side in SIDES:
            counts = results.counts[own := (side * middles > 1) & ~is_routine]
            near, far = (_standard(side * ends[own], log_distances, widths) for ends in (low, high)[::side])
            parts = added[:, None] * np.vstack([np.zeros(len(counts)), np.repeat(_between(near, far), _SHARES, axis=0)])
            wrong = rates[:, None, None] * errors[own]
            whole = left[:, :, None] * healthy[own] + wrong + parts
            logs = np.log(whole) @ counts + np.log(left) * (total - counts.sum())
            posterior = softmax(logs + np.log(prior))
            chances[own] = np.tensordot(posterior, wrong / whole, 2)
            as_errors[own] = posterior.sum(axis=1) @ rates * errors[own]
            weights.append((posterior.sum(axis=0) * added)[1:].reshape(-1, _SHARES).sum(axis=1))
            price += float(xlogy(posterior, posterior / prior).sum())
        matter = np.max(weights / (np.sum(weights, axis=1, keepdims=True) + 1e-300), axis=0) > _NEGLIGIBLE
        parts_kept = log_distances[matter], widths[matter], np.array(weights)[:, matter]
        patients = None
        if is_routine.any():
            counts, ill = results.counts[is_routine], as_ill(low[is_routine], high[is_routine])
            patients = Patients.among(healthy[None, is_routine], ill, counts)
            as_errors[is_routine] = (patients.ill_chances / patients.healthy)[0]
            chances[is_routine] = (as_errors / (as_errors + healthy))[is_routine]
            price += float(patients.price[0] - counts.sum() * np.log(patients.healthy[0, 0]))
        return cls(results.pooled(chances), as_errors, *parts_kept, unforeseen, price, patients)

    def masses(self, edges: Floats) -> Floats:
        """Between `edges` (groups, bins + 1), in spreads from the median: of each side's parts, and the unforeseen."""
        tails = [
            np.tensordot(weights, ndtr(-_standard(side * edges.ravel(), self.log_distances, self.widths)), 1)
            for side, weights in zip(SIDES, self.weights, strict=True)
        ]
        bell = self.unforeseen * _between(edges[:, :-1] / _BELL, edges[:, 1:] / _BELL)
        return np.array([*np.abs(np.diff(np.reshape(tails, (2, *edges.shape)))), bell])


def _healthy(reference: Reference, bias: Bias, results: Results) -> Floats:
    """Each result's probability under the biased law."""
    (low, high), chances = reference.ends_of(results), np.empty(len(results))
    for group, own in results.by_group:
        below, up_to = (bias.shares_below(reference, ends[own], group) for ends in (low, high))
        chances[own] = (up_to - below).mean(axis=0)
    chances *= (results.high >= reference.clips[0]) & (results.low <= reference.clips[1])
    at_atoms, smooth = reference.chances_at_atoms(results)
    return np.asarray(at_atoms + smooth * chances)


def _errors(reference: Reference, medians: Floats, spreads: Floats, low: Floats, high: Floats) -> Floats:
    """The probability of each result if it is an error. Its ends are in spreads from its group's median."""
    # The difference of two arc tangents, in a form that keeps its digits far out.
    start, end = (ends.clip(-1e100, 1e100) / priors.ERROR_REACH for ends in (low, high))
    anywhere = np.arctan2(end - start, 1 + start * end) / np.pi
    warp, slips = reference.warp, []
    for factor in (0.1, 10):
        near, middle, far = (warp.forward(factor * warp.inverse(medians + at * spreads)) for at in (-0.6, 0, 0.6))
        place, width = (middle - medians) / spreads, np.maximum((far - near) / spreads, 1e-9)
        slips.append(_between((low - place) / width, (high - place) / width) * (np.abs(place) > 1))
    return np.asarray(anywhere / 2 + sum(slips) / 4)


def _standard(distances: Floats, log_distances: Floats, widths: Floats) -> Floats:
    return np.asarray((np.log(distances.clip(1e-9)) - log_distances[:, None]) / widths[:, None])


def _between(low: Floats, high: Floats) -> Floats:
    """A standard normal's share, from whichever tail keeps its digits."""
    flip = np.where(low > 0, -1, 1)
    return np.asarray(np.abs(ndtr(flip * high) - ndtr(flip * low)))
