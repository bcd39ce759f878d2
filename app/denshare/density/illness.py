"""What routine results cannot show of their healthy part, at a source and at a target alike."""

from typing import NamedTuple

import numpy as np

from denshare.density import Floats
from denshare.density.laws import KNOTS

# benchmarks/routine.py and benchmarks/clinic.py measure a change.
_UNSEEN = np.array([0.04, 0.25, 2.2])  # in scores: always, by the ill share, and by the share inside the interval
_LEAST_SHARE, _MOST_OVERLAP, _INDISTINCT_ERROR = 0.6, 0.15, 0.8
_GROWTH = np.abs(KNOTS) / 2


class Overlap(NamedTuple):
    """Shares of all results."""

    healthy: float
    ill_inside: float
    """Inside the healthy people's 95% interval."""

    @property
    def is_apart(self) -> bool:
        return self.healthy > _LEAST_SHARE and self.ill_inside < _MOST_OVERLAP

    @property
    def errors(self) -> Floats:
        """Those that no model shows and no number of results removes, in scores at the knots."""
        return np.asarray(np.linalg.norm(_UNSEEN * [1, 1 - self.healthy, self.ill_inside]) * _GROWTH.clip(0.4))


def indistinct(errors: Floats) -> Floats:
    """The standard errors where no healthy part stands out."""
    return np.asarray(np.maximum(errors, _INDISTINCT_ERROR * _GROWTH.clip(0.6)))
