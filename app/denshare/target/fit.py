"""The target's model of one column, in one group or many: its bias, then its outliers, then its shape.

The same fit is made over a plain bell in the center's place. That is what the results say alone, and the evidence of
the two says how far the center is to be believed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from denshare.density import Floats, Indices, Warp
from denshare.density.illness import Overlap, indistinct
from denshare.density.laws import KNOTS, LIMITS, MEDIAN
from denshare.formats.release import HealthyPart
from denshare.target import priors
from denshare.target.base import Base
from denshare.target.bias import Bias, Likelihood
from denshare.target.estimate import Estimate
from denshare.target.expectation import Expectation
from denshare.target.observations import Results
from denshare.target.outliers import Outliers
from denshare.target.reference import Reference
from denshare.target.shape import Shape, Tilting

_FEWEST_NEGATIVE = 3  # distinct values, which are then no codes
_CELL = 0.02  # in scores and in spreads: results closer than this are weighed together
_NEGLIGIBLE = 0.005
_MOST_SHARE = 0.99  # so that a given trust can always exceed the one that was chosen


@dataclass(frozen=True, eq=False)
class Measured:
    """A center's column in the target's units, and the target's results, each from `low` to `high`."""

    center: Estimate
    low: Floats
    high: Floats
    groups: Indices
    step: float | None
    bounds: tuple[float, float]
    is_routine: bool = False
    """Whether the center is of a source's routine results."""
    may_be_ill: NDArray[np.bool_] | None = None
    """Which of the target's are routine results, if any are."""

    @property
    def values(self) -> Floats:
        """For a censored result, its limit."""
        return np.where(np.isinf(self.low), self.high, self.low)

    def take(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        may_be_ill = None if self.may_be_ill is None else self.may_be_ill[kept]
        return replace(self, low=self.low[kept], high=self.high[kept], groups=self.groups[kept], may_be_ill=may_be_ill)

    @cached_property
    def results(self) -> Results:
        spread = float(np.ptp(self.center.values_at(np.array([-3.0, 3])), axis=1).min()) / 6
        may_be_ill = np.zeros(len(self.low), dtype=bool) if self.may_be_ill is None else self.may_be_ill
        results = Results.of(self.low, self.high, self.groups, self.step, spread, may_be_ill)
        return results.gathered(_CELL * np.sqrt(len(results.by_group)))

    @cached_property
    def likelihood(self) -> Likelihood:
        """Of results that are believed."""
        negatives = _FEWEST_NEGATIVE if self.results.routine_share else 1
        return Likelihood.of(self._reference(self.atoms, negatives), self.results)

    @cached_property
    def atoms(self) -> Floats:
        """A code is none. It stays among routine results, as one more that is not a healthy person's.

        Their lowest or highest may be a floor or a ceiling that the ill fill. As that it costs the healthy nothing.
        """
        results = self.results
        if not (results.routine_share and len(results.atoms)):
            return results.atoms
        is_code = self._screened(Expectation.usual()) > priors.SURE_ERROR
        return np.setdiff1d(results.atoms, results.ties[is_code & results.surround(results.ties)])

    @cached_property
    def screening(self) -> Likelihood:
        """Of results that may hold codes. No value is an atom just because many share it."""
        if np.isnan(self.results.ties).all() and not len(self._negatives):
            return self.likelihood
        reference = self._reference(self.results.floors_of(self.center), _FEWEST_NEGATIVE)
        return Likelihood.of(reference, self.results.ties_once(apart_from=reference.atoms))

    def error_chances(self, expected: Expectation) -> Floats:
        """That each result is a gross error. No routine result needs to be named as one."""
        if (is_routine := self.results.may_be_ill).all():
            return np.zeros(len(self.low))
        return np.asarray((self._screened(expected) * ~is_routine)[self.results.places])

    @property
    def routine_lead(self) -> float:
        """The log Bayes factor for ill people among the results, against the better account of them as healthy."""
        healthy = self.screening
        routine = replace(healthy, results=replace(healthy.results, may_be_ill=np.full(len(healthy.results), True)))
        if (lead := routine.log_evidence - healthy.log_evidence - priors.BY_ANY_CHANGE * healthy.results.total) < 0:
            return lead
        bell = Reference.bell(healthy.results, healthy.reference.atoms, healthy.reference)
        unrelated = replace(healthy, reference=bell).log_evidence - bell.price - priors.RELATED
        # The center's noise is no fault of the ill. For each result, a shift of e scores costs e² / 2, and a stretch
        # that moves the limits by as much costs (e / 2)².
        errors = self.center.standard_errors[healthy.results.groups]
        of_noise = healthy.results.counts @ (errors[:, MEDIAN] ** 2 / 2 + np.mean((errors[:, LIMITS] / 2) ** 2, axis=1))
        return min(lead, float(routine.log_evidence + of_noise - healthy.reference.price - unrelated))

    @property
    def _negatives(self) -> Floats:
        return np.unique(self.high[(self.high <= 0) & (self.low < 0)])

    def _screened(self, expected: Expectation) -> Floats:
        reference = self.screening.reference
        results, bias = self.results.ties_once(apart_from=reference.atoms), self.screening.posterior(expected.sizes)
        return Outliers.of(reference, bias, results).chances

    def _reference(self, shown: Floats, negatives: int) -> Reference:
        """So many negative values take away the warp, and with it the bound at zero."""
        center, (low, high) = self.center, self.bounds
        if center.warp.scale and len(self._negatives) >= negatives:
            center = center.redrawn(Warp())
        return Reference.of(center, self.results, shown, (max(low, 0) if center.warp.scale else low, high))


@dataclass(frozen=True, eq=False)
class Alternative:
    """The posterior under one account of the results."""

    tilting: Tilting
    shape: Shape
    log_weight: float
    """Its evidence, times its chance among the accounts that rest on the same center."""
    held_out: Floats
    """Each result's log probability, as if it had not been seen."""
    overlap: Overlap | None
    """Among routine results."""

    @classmethod
    def of(
        cls,
        measured: Measured,
        reference: Reference,
        bias: Bias,
        tilts: Sequence[priors.Tilt],
        chance: float,
        *,
        keep_all: bool,
    ) -> Self:
        results = measured.results
        outliers = Outliers.of(reference, bias, results, has_errors=not keep_all)
        tilting = Tilting(Base.of(reference, bias, outliers, results), results, outliers.as_errors)
        shared_error = priors.SHARED_BY_ROUTINE * measured.is_routine
        if results.routine_share > priors.MOSTLY_ROUTINE:
            tilts = tilts[:1]  # a larger one would take the shape of the ill
        shape = tilting.posterior(tilts, shared_error) if tilts else tilting.untilted()
        log_weight = shape.log_evidence - reference.price - bias.price - outliers.price + np.log(chance)
        if overlap := outliers.patients.overlap if outliers.patients else None:
            shape = shape._replace(
                variances=shape.variances + results.routine_share * (priors.OF_THE_FLOOR * overlap.errors) ** 2,
                held_out=shape.held_out + results.may_be_ill * np.log(overlap.healthy),
            )
        return cls(tilting, shape, log_weight, shape.held_out[results.places] - bias.optimism, overlap)

    @cached_property
    def estimate(self) -> Estimate:
        return self.tilting.base.estimate(self.shape.masses, self.shape.variances)

    @property
    def untilted(self) -> Estimate:
        shape = self.tilting.untilted()
        return self.tilting.base.estimate(shape.masses, shape.variances)

    @property
    def kept_share(self) -> float:
        """Of the probability, what is no far part's and the tilt left in place."""
        base = self.tilting.base
        return float(np.minimum(self.shape.masses, base.masses * (1 - base.far_shares.sum(axis=2))).sum(axis=1).mean())


@dataclass(frozen=True, eq=False)
class ColumnFit:
    """A `trust` is the weight of the centers together, and the bell has the rest."""

    measured: Sequence[Measured]
    """The same results beside each center."""
    related: Sequence[Alternative]
    """As many for each center."""
    alone: Alternative

    @classmethod
    def of(
        cls,
        measured: Sequence[Measured],
        expected: Expectation,
        chances: Sequence[float] = (),
        *,
        keep_all: bool = False,
        align: bool = True,
    ) -> Self:
        """The centers are equally likely, unless they have `chances`."""
        first, related, fitted = measured[0], [], partial(Alternative.of, keep_all=keep_all)
        none = Bias.none(len(first.center), len(first.low))
        for own, odds in zip(
            measured, len(measured) * np.array(chances) if chances else [1] * len(measured), strict=True
        ):
            reference = own.likelihood.reference
            if align:
                bias = own.likelihood.posterior(expected.sizes)
                related.append(fitted(own, reference, bias, priors.TILTS, odds * (1 - expected.none)))
                related.append(fitted(own, reference, none, priors.TILTS_WITHOUT_BIAS, odds * expected.none))
            else:
                related.append(fitted(own, reference, none, (), odds))
        bell = Reference.bell(first.results, first.atoms, first.likelihood.reference)
        bias = Likelihood.of(bell, first.results).posterior(expected.sizes)
        return cls(measured, related, fitted(first, bell, bias, priors.TILTS_OF_A_BELL, 1))

    @property
    def count(self) -> int:
        return len(self.alone.held_out)

    @cached_property
    def weights(self) -> Floats:
        """Among the `related`."""
        return np.asarray(softmax([own.log_weight for own in self.related]))

    @property
    def center_weights(self) -> Floats:
        return np.asarray(self.weights.reshape(len(self.measured), -1).sum(axis=1))

    @cached_property
    def lead(self) -> float:
        """The log of the Bayes factor for the centers, against an unrelated source."""
        logs = [own.log_weight for own in self.related]
        return float(np.logaddexp.reduce(logs) - np.log(len(self.measured)) - self.alone.log_weight)

    @cached_property
    def trust(self) -> float:
        """The posterior chance that a center's shape is the target's."""
        of_routine = priors.RELATED_BY_ROUTINE * self.measured[0].results.routine_share
        return float(expit(self.lead + priors.RELATED + of_routine))

    @cached_property
    def source_share(self) -> float:
        """How much of the model's shape is the centers'."""
        return min(self.trust * float(self.weights @ [own.kept_share for own in self.related]), _MOST_SHARE)

    def weighted(self, trust: float) -> list[tuple[Alternative, float]]:
        """Those that matter."""
        weights = np.append(trust * self.weights, 1 - trust)
        weights *= weights > _NEGLIGIBLE
        pairs = zip([*self.related, self.alone], (weights / weights.sum()).tolist(), strict=True)
        return [(own, weight) for own, weight in pairs if weight]

    @cached_property
    def healthy_part(self) -> HealthyPart | None:
        """Of the routine results, if there are any."""
        weighted = [(own.overlap, weight) for own, weight in self.weighted(self.trust) if own.overlap]
        if not weighted:
            return None
        overlap = Overlap(*np.sum([np.multiply(own, weight) for own, weight in weighted], axis=0).tolist())
        found, center = self._mixed(self.trust), self.measured[0].center
        widths = (np.ptp(center.warp.forward(own.values_at(KNOTS[LIMITS])), axis=1).mean() for own in (found, center))
        is_distinct = overlap.is_apart and next(widths) <= priors.MOST_STRETCH * next(widths)
        doubt = float(found.standard_errors[:, LIMITS].mean())
        return HealthyPart(share=round(overlap.healthy, 3), distinct=bool(is_distinct), doubt=round(doubt, 3))

    def estimate(self, trust: float) -> Estimate:
        found, healthy = self._mixed(trust), self.healthy_part
        if healthy and not healthy.distinct:
            return replace(found, standard_errors=indistinct(found.standard_errors))
        return found

    def _mixed(self, trust: float) -> Estimate:
        """A group without results has only the centers to go by."""
        trusts = np.where(np.bincount(self.measured[0].groups, minlength=len(self.measured[0].center)), trust, 1)
        weights = np.vstack([np.outer(self.weights, trusts), 1 - trusts])
        matter = weights.max(axis=1) > _NEGLIGIBLE
        estimates = [own.estimate for own, matters in zip([*self.related, self.alone], matter, strict=True) if matters]
        return Estimate.mixed(estimates, weights[matter] / weights[matter].sum(axis=0))

    def held_out(self, trust: float) -> Floats:
        return np.asarray(np.logaddexp.reduce([own.held_out + np.log(weight) for own, weight in self.weighted(trust)]))

    @property
    def misfit(self) -> float:
        """The nats by which the best center, as it was sent, predicts the results worse than the model does."""
        as_sent = max(own.likelihood.unbiased(own.results) for own in self.measured)
        return float(self.held_out(self.trust) @ self.measured[0].results.weights - as_sent)
