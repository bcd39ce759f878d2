"""The ill among routine results: broad bells on both sides of the healthy law, whose shares are fitted.

    p(result) = w0 healthy(result | bias) + sum of w(k) bell(k, result)

Together the bells take any shape, except a narrow one inside the healthy people's own interval.
"""

from typing import NamedTuple, Self, cast

import numpy as np
from scipy.special import ndtr

from denshare.density import Floats
from denshare.density.illness import Overlap
from denshare.target import priors

_MIDDLES, _WIDTHS = np.transpose([(side * middle, width) for side in (-1, 1) for middle, width in priors.ILL])
_PRIOR = np.append(1 - priors.ILL_SHARE, np.full(len(_MIDDLES) + 1, priors.ILL_SHARE / (len(_MIDDLES) + 1)))
_ROUNDS, _OVERSHOOT = 14, 1.6


def as_ill(low: Floats, high: Floats) -> Floats:
    """Each result's probability under each bell, on a new last axis. Its ends are in spreads from the median."""
    bells = ndtr((high[..., None] - _MIDDLES) / _WIDTHS) - ndtr((low[..., None] - _MIDDLES) / _WIDTHS)
    anywhere = (np.arctan(high / priors.ERROR_REACH) - np.arctan(low / priors.ERROR_REACH)) / np.pi
    return np.concatenate([bells, anywhere[..., None] + 1e-15], axis=-1)


class Patients(NamedTuple):
    """For each of some biases."""

    shares: Floats
    """The healthy share and then each bell's, on the last axis."""
    ill_chances: Floats
    """For each result: the probability that an ill person gave it."""

    @classmethod
    def among(cls, healthy: Floats, ill: Floats, counts: Floats) -> Self:
        """By EM, from the results' probabilities: `healthy` (..., biases, results) and `ill` (..., results, bells)."""
        healthy, ill, counts = (cast(Floats, own.astype(np.float32)) for own in (healthy, ill, counts))
        prior = (priors.ILL_STRENGTH * _PRIOR).astype(np.float32)
        shares = np.broadcast_to(prior / prior.sum(), (*healthy.shape[:-1], len(prior)))
        for _ in range(_ROUNDS):
            ratios = counts / (shares[..., :1] * healthy + shares[..., 1:] @ ill.mT)
            pulls = np.concatenate([np.vecdot(ratios, healthy)[..., None], ratios @ ill], axis=-1) + prior / shares
            shares = shares * (pulls / (counts.sum() + prior.sum())) ** _OVERSHOOT
            shares /= shares.sum(axis=-1, keepdims=True)
        return cls(shares.astype(float), (shares[..., 1:] @ ill.mT).astype(float))

    @property
    def healthy(self) -> Floats:
        return self.shares[..., :1]

    @property
    def price(self) -> Floats:
        """In nats, for shares that are not the usual ones."""
        return np.asarray(priors.ILL_STRENGTH * np.log(_PRIOR / self.shares) @ _PRIOR)

    @property
    def overlap(self) -> Overlap:
        """Under a lone bias."""
        [shares] = self.shares
        return Overlap(float(shares[0]), float(shares[1:] @ as_ill(np.array(-1.96), np.array(1.96))))
