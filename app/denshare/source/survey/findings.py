"""What a column's histogram says of its sign, of its bulk and of its codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from denshare.data.codes import USUAL_CODES, is_zero_far
from denshare.density import Floats, Warp
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source import tuning
from denshare.source.survey.bell import BULK, Bell
from denshare.source.survey.histogram import Histogram

_NEGATIVE_DEVIATIONS = 3.0
_MOST_HIDDEN = 0.49  # on one side; a bell for more would leave too few bins to the rest


@dataclass(frozen=True, eq=False)
class Survey:
    histogram: Histogram
    keeps_codes: bool

    @property
    def varies(self) -> bool:
        found = self.histogram
        is_used = found.is_filled | (found.is_atom & ~self.is_code)
        return bool(is_used.sum() > 1 or (is_used & ~found.is_single).any())

    @cached_property
    def bell(self) -> Bell:
        """Results that are positive are mostly nearer to log-normal than to normal."""
        low, middle, high = self._bulk.tolist()
        is_log = not self._shows_negatives and low > 0 and middle < 1e3 * (high - low)
        seen = Bell.through(self._bulk, Warp(0, max(low / 4, middle / 1e4, MIN_SPREAD)) if is_log else Warp())
        return seen.untruncated(*(self.histogram.censored.sum(axis=1) / self.histogram.rows).clip(0, _MOST_HIDDEN))

    @cached_property
    def is_nonnegative(self) -> bool:
        atoms = self._values[self.histogram.is_atom & ~self.is_code]
        return not self._shows_negatives and not (atoms < 0).any()

    @cached_property
    def is_code(self) -> NDArray[np.bool_]:
        """For each bin: an atom that holds under half of the rows, far from the bulk and with no others near it."""
        found = self.histogram
        is_code = found.is_atom & (found.exact < found.rows / 2) & (not self.keeps_codes) & found.is_filled.any()
        is_code[is_code] = self._are_far(self._values[is_code]) if is_code.any() else []
        for at in np.flatnonzero(is_code):
            scores = self.bell.scores(self._values / 2 + found.edges[:-1] / 2)
            is_near = (np.abs(scores / scores[at] - 1) < 0.3) & ~found.is_atom
            noise = tuning.CLEAR * np.linalg.norm(found.deviations[is_near])
            is_code[at] = found.exact[is_near].sum() < noise + found.exact[at] / 4
        return np.asarray(is_code)

    @property
    def seen_codes(self) -> Floats:
        return np.asarray(self._values[self.is_code])

    @property
    def codes(self) -> Floats:
        """With the usual ones that lie far off, since a few rows of those would be lost in the noise."""
        found, usual = self.histogram, np.r_[0.0, USUAL_CODES]
        places = found.edges.searchsorted(usual).clip(1, len(found.exact)) - 1
        is_free = (self.is_code | ~(found.is_atom | found.is_filled))[places]
        is_far = self._are_far(usual) | ((usual < 0) & self.is_nonnegative)
        return np.union1d(self.seen_codes, usual[is_free & is_far & (not self.keeps_codes)])

    def _are_far(self, values: Floats) -> NDArray[np.bool_]:
        """Near a wide column, zero may be a result below detection."""
        is_far = np.abs(self.bell.scores(values)) > tuning.CODE_SPREADS
        return np.where(values == 0, is_zero_far(*self._bulk), is_far)

    @cached_property
    def _values(self) -> Floats:
        return self.histogram.grid.values_in(self.histogram.edges)

    @cached_property
    def _bulk(self) -> Floats:
        """The values at the scores -1, 0 and 1, of the exact rows that are at no atom, unless atoms make up the law."""
        found = self.histogram
        is_comb = found.exact @ found.teeth >= found.exact @ found.is_filled
        counts = found.exact * (found.is_filled | (found.is_atom & is_comb)) + 1e-9
        return np.asarray(np.interp(BULK, np.r_[0, counts.cumsum()] / counts.sum(), found.edges))

    @cached_property
    def _shows_negatives(self) -> bool:
        found = self.histogram
        is_negative = (found.edges[:-1] < 0) & (self._values < 0) & ~found.is_atom
        # Bins are summed from zero outward, since the far ones would only add their noise.
        is_near = is_negative & (found.edges[:-1] > -MAX_MAGNITUDE)
        counts, variances = (own[0, is_near][::-1].cumsum() for own in (found.counts, found.variances))
        is_clear = (counts > _NEGATIVE_DEVIATIONS * np.sqrt(variances)).any()
        is_clear |= (found.exact > tuning.CLEAR * found.deviations)[is_negative].any()
        at_atoms = found.exact @ (found.is_atom & (self._values < 0))
        return bool(is_clear or found.negative_rows > 2 * at_atoms or found.censored[0] @ (self._values <= 0))
