"""Watches new rows for a sign that a model's population has moved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from denshare.companions.drift import FALSE_ALARMS, DriftTest, Evidence
from denshare.data.arrays import as_rows, column_names, column_positions, picked
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.target.model import Model
from denshare.target.questions import Answer

_DRAWS = 2000
_STANDARD_ERRORS = 1.5
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.1, 0.3


class DriftStatus(BaseModel):
    drifted: bool = Field(description="Whether it is time to adapt again. Once true, it stays true.")
    observed_rows: int
    alarm_row: int | None = Field(description="Which of the observed rows raised the alarm, counted from 1.")
    moved: list[str] = Field(description="The columns that have drifted even when taken alone.")
    p_value: float = Field(description="Valid however often it is read. The alarm is raised at 0.05.")

    @classmethod
    def of(cls, columns: Sequence[str], evidence: Evidence | None) -> Self:
        if evidence is None:
            return cls(drifted=False, observed_rows=0, alarm_row=None, moved=[], p_value=1)
        p_values = evidence.p_values
        return cls(
            drifted=evidence.alarm_row is not None,
            observed_rows=evidence.rows,
            alarm_row=evidence.alarm_row,
            moved=[column for at, column in enumerate(columns) if p_values[at] <= FALSE_ALARMS],
            p_value=p_values.min(),
        )


class DriftAnswer(DriftStatus, Answer):
    pass


@dataclass(frozen=True, eq=False)
class Baseline:
    """What rows are compared with: draws from a model, and how far from them its own population may lie."""

    draws: Floats
    tolerance: float

    @classmethod
    def of(cls, model: Model) -> Self:
        draws = model.density.sample(_DRAWS, np.random.default_rng(0))
        for column, step in zip(draws.T, model.report.resolution, strict=True):
            if step:  # or a column of small counts would differ from its draws by being whole
                column[:] = np.round(column / step) * step
        # A model is off by about a standard error of its rows. Pairs say nothing of how good their curve is.
        error = _STANDARD_ERRORS / math.sqrt(model.report.rows) if model.report.input == "rows" else math.inf
        return cls(draws, min(max(error, _LEAST_TOLERANCE), _MOST_TOLERANCE))

    def test(self) -> DriftTest:
        return DriftTest(self.draws, self.tolerance)


class DriftMonitor:
    """Takes rows as they come, and says when they no longer fit `model`. It stores none of them."""

    def __init__(self, model: Model) -> None:
        self._columns = model.columns
        self._test = Baseline.of(model).test()
        self._evidence = self._test.start()

    @property
    def status(self) -> DriftStatus:
        return DriftStatus.of(self._columns, self._evidence)

    def observe(self, x: ArrayLike) -> DriftStatus:
        """Takes one row or many, oldest first. A data frame's columns are found by name."""
        self._evidence = self._test.after(self._evidence, self._test.prepared(whole_rows(x, self._columns)))
        return self.status


def whole_rows(x: Any, columns: Sequence[str], names: Sequence[str] | None = None) -> Floats:
    """`x` as rows (n, d) of a model's `columns`. `names` says which columns `x` has, if in another order."""
    if (labels := column_names(x)) and (len(columns) > 1 or len(labels) > 1):
        x = picked(x, names or columns)
    rows = as_rows(x)
    if len(rows) == len(columns) and np.ndim(x) == 1:
        rows = rows.T
    positions = column_positions(names or columns, columns, "model")
    if rows.shape[1] != len(columns) or sorted(positions) != list(range(len(columns))):
        raise InvalidInput(f"a row must have each of the model's columns, once: {', '.join(columns)}")
    return rows[:, np.argsort(positions)]
