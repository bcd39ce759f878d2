"""How near some limits come to the example laboratory's true ones, beside the standard method (CLSI EP28)."""

from collections.abc import Sequence

import numpy as np

from denshare.data.groups import Groups
from denshare.demo import laboratory
from denshare.density import Floats
from denshare.formats.limits import CellLimits
from denshare.formats.options import SourceInput
from denshare.intake import observed
from denshare.tables import read_table
from denshare.target.posterior import REFERENCE_LIMITS

STANDARD_VOLUNTEERS = 120
"""In each group."""

_STUDIES, _COPIES = 100, 10


class Yardstick:
    """Limits are arrays (groups, 2, columns)."""

    def __init__(self, steps: Sequence[float | None], rng: np.random.Generator) -> None:
        self._steps, self._rng = np.array([step or 0 for step in steps]), rng
        self._groups = by_group(laboratory.population())
        self.truth = self.unrounded_limits(self._groups)
        studies = [self.own_limits(STANDARD_VOLUNTEERS) for _ in range(_STUDIES)]
        self._standard_error = np.abs(np.array(studies) - self.truth).mean(axis=0)

    def error(self, limits: Floats) -> float:
        """Their mean distance from the truth, over the standard method's. Under 1 is better than that method."""
        return float(np.mean(np.abs(limits - self.truth) / self._standard_error))

    def own_limits(self, volunteers: int) -> Floats:
        """The plain quantiles of so many new volunteers in each group."""
        drawn = (self._rng.choice(people, volunteers) for people in self._groups)
        return np.array([np.nanquantile(own, REFERENCE_LIMITS, axis=0, method="weibull") for own in drawn])

    def unrounded_limits(self, groups: Sequence[Floats]) -> Floats:
        """A limit describes values before rounding, so each is spread over its recording step."""
        copies = (np.tile(people, (_COPIES, 1)) for people in groups)
        spread = (own + self._steps * self._rng.uniform(-0.5, 0.5, own.shape) for own in copies)
        return np.array([np.nanquantile(own, REFERENCE_LIMITS, axis=0) for own in spread])


def by_group(file: bytes) -> list[Floats]:
    rows = observed(SourceInput(x=read_table(file), by=laboratory.BY, all_columns=True))
    return [rows.low[rows.groups == group] for group in range(len(Groups.of(laboratory.BY)))]


def limits_in(lines: Sequence[CellLimits]) -> Floats:
    """The estimates, and the low and the high ends of their ranges. NaN where a cell is withheld."""
    ends = [[[end.estimate, end.low, end.high] for end in line.ends] or [[np.nan] * 3] * 2 for line in lines]
    return np.reshape(ends, (len({line.column for line in lines}), -1, 2, 3)).transpose(3, 1, 2, 0)
