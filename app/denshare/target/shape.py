"""After the bias, what the results say of the shape: a smooth tilt of the biased law's log density.

    log p(bin | group) = log base(bin | group) + shared(bin) + own(bin, group) - a constant

Both are Gaussian processes, made of bumps. Each size of them in `priors.TILTS` gets a Laplace posterior, and their
evidence weighs them. With a few dozen results the tilt does almost nothing, and with thousands it follows any shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from denshare.density import Floats
from denshare.density.laws import KNOTS, LIMITS
from denshare.target import priors
from denshare.target.base import AT_KNOTS, Base, Overlaps, cumulative
from denshare.target.observations import Results
from denshare.target.precision import Precision

_RESULTS_FOR_DETAIL = 300
_SETTLED, _MOST_STEPS = 0.01, 40
_GROWTH = priors.CHANGE_AT_MEDIAN + (1 - priors.CHANGE_AT_MEDIAN) * (KNOTS / KNOTS[LIMITS[1]]) ** 2


class Shape(NamedTuple):
    masses: Floats
    variances: Floats
    """In scores, at the knots."""
    log_evidence: float
    held_out: Floats
    """Each result's log probability, as if it had not been seen."""


@dataclass(frozen=True, eq=False)
class Tilting:
    base: Base
    results: Results
    as_errors: Floats

    def untilted(self) -> Shape:
        logs = np.log(self._chances(self.base.masses))
        variances = self.base.bias_variances + self.base.reference.standard_errors**2
        variances += (priors.SHARED_CHANGE * _GROWTH) ** 2
        return Shape(self.base.masses, variances, float(self.results.counts @ logs), logs)

    def posterior(self, tilts: Sequence[priors.Tilt], shared_error: float) -> Shape:
        """`shared_error` is the share of the center's standard errors that its groups have in common."""
        base, fits = self.base, list[Shape]()
        errors = base.reference.standard_errors.clip(0, 2)
        common = shared_error * errors.min(axis=0)
        shared = base.changes(np.broadcast_to(np.hypot(priors.SHARED_CHANGE * _GROWTH, common), errors.shape))
        own = base.changes(np.sqrt((priors.OWN_CHANGE * _GROWTH) ** 2 + errors**2 - common**2))
        if self.results.total < priors.FEWEST_TO_JUDGE:  # the likeliest tilt would be a spike on each of so few
            tilts = [tilt._replace(wide=0, medium=0) for tilt in tilts]
        for tilt in tilts:
            fits.append(self._laplace(self._design(shared, tilt, is_own=False), self._design(own, tilt, is_own=True)))
            if len(fits) > 1 and fits[-1].log_evidence < fits[-2].log_evidence - _SETTLED:
                break
        logs = np.array([fit.log_evidence + np.log(tilt.chance) for fit, tilt in zip(fits, tilts, strict=False)])
        weights = softmax(logs)
        masses = softmax(np.tensordot(weights, np.log(np.add([fit.masses for fit in fits], 1e-300)), 1), axis=1)
        levels = cumulative(masses)
        apart = [(self._at_knots(levels, cumulative(fit.masses) - levels) / AT_KNOTS) ** 2 for fit in fits]
        variances = np.tensordot(weights, np.add([fit.variances for fit in fits], apart), 1)
        variances += (
            (priors.UNSEEN_CHANGE * _GROWTH) ** 2 / len(errors) / (1 + self.results.total / priors.SHOW_A_CHANGE)
        )
        held_out = np.log(weights @ np.exp([fit.held_out for fit in fits]))
        return Shape(masses, variances, float(np.logaddexp.reduce(logs)), held_out)

    def _design(self, changes: Floats, tilt: priors.Tilt, *, is_own: bool) -> Floats:
        """The tilt of each bin for each of some standard normal coefficients: (groups, bins, coefficients)."""
        base, size = self.base, priors.OWN_TILT if is_own else 1
        is_many = self.results.total / (len(changes) if is_own else 1) >= _RESULTS_FOR_DETAIL
        far = size * priors.FAR_TILT * (base.far_shares if is_own else base.in_far_parts)
        parts = [changes, far, size * tilt.part * base.parts]
        if tilt.wide:
            parts.append(size * tilt.wide * base.wide)
        if tilt.medium and (is_many or not is_own):
            parts.append(size * tilt.medium * base.medium)
        if tilt.narrow and is_many and not is_own:
            parts.append(tilt.narrow * base.narrow)
        return np.concatenate(parts, axis=2)

    def _laplace(self, shared: Floats, own: Floats) -> Shape:
        """Fisher scoring. The groups meet only in the shared coefficients, so each one's own are solved apart."""
        design, cut, counts = np.concatenate([shared, own], axis=2), shared.shape[2], self.results.counts
        log_base = np.log(self.base.masses + 1e-300)

        def at(coefficients: Floats) -> tuple[Floats, Floats, float]:
            masses = softmax(log_base + np.matvec(design, coefficients), axis=1)
            chances, squares = (
                self._chances(masses),
                np.sum(coefficients[0, :cut] ** 2) + np.sum(coefficients[:, cut:] ** 2),
            )
            return masses, chances, float(counts @ np.log(chances) - squares / 2)

        coefficients = np.zeros((len(design), design.shape[2]))
        masses, chances, objective = at(coefficients)
        for _ in range(_MOST_STEPS):
            which, bins, shares = self._overlaps
            expected = masses * np.bincount(bins, shares * (counts / chances)[which], masses.size).reshape(masses.shape)
            sizes = expected.sum(axis=1, keepdims=True)
            gradients = np.vecmat(expected - sizes * masses, design)
            centered = (design - np.vecmat(masses, design)[:, None]) * np.sqrt(sizes * masses)[:, :, None]
            precision = Precision.of(centered.mT @ centered, cut)
            step, gain = precision.step(gradients, coefficients)
            if gain < _SETTLED:
                break
            for length in 0.5 ** np.arange(12):
                if (tried := at(coefficients + length * step))[2] > objective:
                    break
            if tried[2] < objective + _SETTLED / 10:
                break
            coefficients, (masses, chances, objective) = coefficients + length * step, tried

        moves = (design - np.vecmat(masses, design)[:, None]) * masses[:, :, None]
        slopes = self._at_knots(cumulative(masses), cumulative(moves)) / AT_KNOTS[:, None]
        variances = precision.variances(slopes)
        # As far as the results settle a quantile, they also mend the error of the bias there.
        variances += self.base.bias_variances * variances / (np.sum(slopes**2, axis=2) + 1e-300)
        held_out = np.log(chances) - precision.freedom / self.results.total
        return Shape(masses, variances, objective - precision.log_determinant / 2, held_out)

    @cached_property
    def _overlaps(self) -> Overlaps:
        return self.base.overlaps(self.results)

    def _chances(self, masses: Floats) -> Floats:
        which, bins, shares = self._overlaps
        return np.asarray(np.bincount(which, shares * masses.ravel()[bins]) + self.as_errors + 1e-100)

    @staticmethod
    def _at_knots(levels: Floats, figures: Floats) -> Floats:
        """`figures` (groups, edges, ...) where the share below the edges reaches each knot."""
        groups, shares = np.arange(len(levels))[:, None], ndtr(KNOTS)
        after = (levels[:, :, None] < shares).sum(axis=1)
        start, end = levels[groups, after - 1], levels[groups, after]
        part = ((shares - start) / (end - start)).reshape(*after.shape, *[1] * (figures.ndim - 2))
        return np.asarray((1 - part) * figures[groups, after - 1] + part * figures[groups, after])
