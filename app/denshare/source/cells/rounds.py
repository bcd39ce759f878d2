"""The one mechanism, for a column alone or a whole panel: survey; then measure, log and fit, round by round."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np

from denshare.data.codes import USUAL_CODES
from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.privacy.partitions import in_threads
from denshare.source import tuning
from denshare.source.cells.apart import second_starts
from denshare.source.cells.bins import Bins
from denshare.source.cells.features import features_for
from denshare.source.cells.log import Log
from denshare.source.cells.prior import Prior, loadings_of
from denshare.source.cells.regression import Fit
from denshare.source.cells.sizes import counted_cells
from denshare.source.cells.sums import Asked, with_sums
from denshare.source.survey.findings import Survey
from denshare.source.survey.rounds import histograms_of
from denshare.source.tallier import Tallier

T = TypeVar("T")

_GROUPS_WORTH_THREADS = 20
_FIRST_STEPS, _STEPS_BETWEEN, _STEPS_ANEW, _LAST_STEPS = 3, 4, 8, 10
_BINS_FOR_LIMITS, _MOST_BINS = 28, 150  # over a column's bulk


@dataclass(eq=False)
class Cells:
    tallier: Tallier
    sizes: Floats
    """Of the groups."""
    prior_for: Callable[[Bins], Prior]
    fits: dict[int, Fit]
    """Of the columns that were found and vary."""
    left_out: dict[int, float]
    """The share of each one's values that were codes."""

    @classmethod
    def surveyed(cls, tallier: Tallier, groups: Groups, sizes: Floats, *, detailed: bool, keep_codes: bool) -> Self:
        """`sizes` are those of `group_sizes`. The fits rest on the survey alone."""
        box, deviation = tallier.box, tallier.curator.deviation
        prior_for = partial(Prior.of, loadings=loadings_of(groups), heaping=detailed, is_curve=bool(groups.smooth))
        if not keep_codes:  # these would be clamped to a bound, and pass for results
            ends = zip(box.low, box.high, strict=True)
            tallier.codes = {at: USUAL_CODES[USUAL_CODES.clip(*own) != USUAL_CODES] for at, own in enumerate(ends)}
        surveys = {at: Survey(own, keep_codes) for at, own in histograms_of(tallier, sizes.sum()).items()}
        if not (surveys := {at: own for at, own in surveys.items() if own.varies}):
            return cls(tallier, sizes, prior_for, {}, {})
        tallier.codes = {at: np.union1d(own.codes, tallier.codes.get(at, [])) for at, own in surveys.items()}

        rows, variances, of_codes = counted_cells(tallier, groups, sizes)
        fits, left_out = {}, {}
        noise = deviation * math.sqrt(len(surveys))
        count = min(6 * sizes.sum() ** (1 / 3), 2.2 * math.sqrt(sizes.sum() / noise), _MOST_BINS)
        for (at, survey), own, of_own, coded in zip(surveys.items(), rows, variances, of_codes, strict=True):
            bins = Bins.of(survey, count if detailed else _BINS_FOR_LIMITS)
            log = Log.of_survey(bins, own, of_own)
            fits[at] = Fit.first(log, prior_for(bins))
            coded = max(coded, survey.histogram.exact @ survey.is_code)
            left_out[at] = coded / (coded + own.sum())
        cells = cls(tallier, sizes, prior_for, fits, left_out)
        cells.fits = cells.by_column(lambda at: fits[at].refitted(fits[at].log, _FIRST_STEPS))
        return cells

    def measure(self, rounds: Sequence[tuning.Round], share: float) -> None:
        """Spends `share` of the grant."""
        few = tuning.SMALL_GROUP * self.tallier.curator.deviation * math.sqrt(len(self.fits))
        for each in rounds:
            asked = {
                at: Asked(fit.log, features_for(fit.shares, each, fit.lies_apart & (fit.log.rows < few)), fit.shares)
                for at, fit in self.fits.items()
            }
            logs = with_sums(
                self.tallier, self.sizes, asked, min(each.portion * share, self.tallier.curator.left), each.bound
            )
            refitted = partial(self._refitted, logs=logs, steps=_LAST_STEPS if each is rounds[-1] else _STEPS_BETWEEN)
            self.fits = self.by_column(refitted)
            if each is not rounds[-1]:
                self.fits = self.by_column(lambda at: self._finer(self.fits[at]))

    def by_column(self, work: Callable[[int], T]) -> dict[int, T]:
        """With few groups the arrays are small, and threads would only wait for Python's lock."""
        columns, each = list(self.fits), in_threads if len(self.sizes) >= _GROUPS_WORTH_THREADS else map
        return dict(zip(columns, each(work, columns), strict=True))

    def _refitted(self, at: int, logs: Mapping[int, Log], steps: int) -> Fit:
        fit = self.fits[at].refitted(logs[at], steps)
        starts = (self._finer(own.fit(fit.log, self.prior_for(own.bins))) for own in second_starts(fit))
        others = [own.refitted(own.log, max(steps, _STEPS_ANEW)) for own in starts]
        return min([fit, *others], key=Fit.deviance) if others else fit

    def _finer(self, fit: Fit) -> Fit:
        bins = fit.log.bins.finer_for(np.vstack([fit.shares, fit.law.unmoved]))
        return replace(fit, log=fit.log.on(bins), prior=self.prior_for(bins)) if len(bins) > len(fit.log.bins) else fit
