"""Watches new rows for a sign that a model's population has moved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from denshare.companions.drift import FALSE_ALARMS, DriftTest, Evidence
from denshare.density import Floats
from denshare.formats.answers import DriftStatus
from denshare.intake import as_points
from denshare.target.model import Model

_DRAWS = 2000
_STANDARD_ERRORS = 1.5
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.1, 0.3
_MORE_COLUMNS = 0.25
_MOST_BESIDE_MASS = 0.6  # for a column that is mostly at its masses


def status_of(columns: Sequence[str], evidence: Evidence | None) -> DriftStatus:
    if evidence is None:
        return DriftStatus(drifted=False, observed_rows=0, alarm_row=None, moved=[], p_value=1)
    p_values = evidence.p_values
    return DriftStatus(
        drifted=evidence.alarm_row is not None,
        observed_rows=evidence.rows,
        alarm_row=evidence.alarm_row,
        moved=[column for at, column in enumerate(columns) if p_values[at] <= FALSE_ALARMS],
        p_value=p_values.min(),
    )


@dataclass(frozen=True, eq=False)
class Baseline:
    """What rows are compared with: draws from a model, and how far from them its own population may lie."""

    draws: Floats
    tolerance: float

    @classmethod
    def of(cls, model: Model) -> Self:
        draws = model.density.sample(_DRAWS, np.random.default_rng(0))
        for column, step, masses in zip(draws.T, model.report.resolution, model.density.masses, strict=True):
            if step:  # or a column of small counts would differ from its draws by being whole
                column[:] = np.where(np.isin(column, list(masses)), column, np.round(column / step) * step)
        # A model is off by about a standard error of its rows. Pairs say nothing of how good their curve is.
        error = _STANDARD_ERRORS / math.sqrt(model.report.rows) if model.report.input == "rows" else math.inf
        scarcity = max(_scarcity(sum(masses.values())) for masses in model.density.masses)
        most = _MOST_TOLERANCE if scarcity == 1 else _MOST_BESIDE_MASS
        # The more columns there are, the farther off the worst of them is.
        breadth = 1 + _MORE_COLUMNS * math.log(len(model.columns))
        return cls(draws, max(breadth * min(scarcity * error, most), _LEAST_TOLERANCE))

    def test(self) -> DriftTest:
        return DriftTest(self.draws, self.tolerance)


def _scarcity(at_masses: float) -> float:
    """How many times less well a column is known when few of its rows are off its masses.

    It is the variance of that share's normal score, over the variance for a share of a half.
    """
    share = min(max(at_masses, 0.5), 0.999)
    return 4 * share * (1 - share) * math.exp(ndtri(share) ** 2)


class DriftMonitor:
    """Takes rows as they come, and says when they no longer fit `model`. It stores none of them."""

    def __init__(self, model: Model) -> None:
        self._columns, self._units = model.columns, model.units
        self._test = Baseline.of(model).test()
        self._evidence = self._test.start()

    @property
    def status(self) -> DriftStatus:
        return status_of(self._columns, self._evidence)

    def observe(self, x: ArrayLike) -> DriftStatus:
        """Takes one row or many, oldest first. A data frame's columns are found by name."""
        rows = as_points(x, self._columns, units=self._units)
        self._evidence = self._test.after(self._evidence, self._test.prepared(rows[~np.isnan(rows).any(axis=1)]))
        return self.status
