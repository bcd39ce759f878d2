"""An adapted density with its report: what a target serves and stores."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denshare.data.columns import positions_of
from denshare.density import Density, Floats
from denshare.formats.limits import CellLimits, Side
from denshare.formats.model import StoredModel
from denshare.formats.options import TargetData
from denshare.formats.records import CenterSummary
from denshare.intake import as_points, is_plain
from denshare.target.adapted import Adapted
from denshare.target.distribution import Distribution
from denshare.target.flags import Flags, flags_by, recorded_cdf
from denshare.target.posterior import Posterior, worth_of_fit
from denshare.target.reach import Reach
from denshare.target.subjects import Given, Joint


class Model(Distribution, Adapted[StoredModel]):
    """The target's distribution, and the report on how it was made. It holds rows, so it is not private."""

    _format = StoredModel

    def __init__(self, stored: StoredModel) -> None:
        report, density = stored.report, stored.density_of(stored.parts)
        super().__init__(density, report.columns, _posterior(stored), report.units, Reach.of(stored, density))
        Adapted.__init__(self, stored)
        self.centers = [CenterSummary.model_validate(used.center) for used in stored.centers]

    @cached_property
    def source(self) -> Density | None:
        """Its center, in the target's columns and units. A model of format 1 does not keep it."""
        return self._stored.density_of(self._stored.centers) if self._stored.centers else None

    @cached_property
    def alone(self) -> Density | None:
        """The fit to the target's data without the center, likewise."""
        return self._stored.density_of(self._stored.alone) if self._stored.alone else None

    @cached_property
    def subject(self) -> Joint:
        return Joint(self, self.report.described, self.report.notices, self.report.rows)

    def intervals(
        self, coverage: float = 0.95, confidence: float = 0.9, side: Side | None = None, given: Given | None = None
    ) -> list[CellLimits]:
        """The interval of each column that is not `given`."""
        taken = positions_of(list(given or ()), self.columns, "given")
        columns = [name for at, name in enumerate(self.columns) if at not in taken]
        return self.subject.intervals(coverage, confidence, side, columns, given or {})

    def flags(self, x: ArrayLike, **options: Any) -> Flags:
        """For each column and point: L below the 95% interval, H above it, empty inside, and ? if not judged."""
        data = TargetData.checked({"x": x, **options})
        if is_plain(data):
            data = data.replaced(x=as_points(x, self.columns, data.columns, self.units), columns=None)
        return flags_by(self.subject, data)

    def recorded_cdf(self, x: ArrayLike) -> Floats:
        """The chance that a value, rounded to the resolution, is at most each `x`. For one column."""
        step = self.report.resolution[0]
        return recorded_cdf(self, np.asarray(x, dtype=float), step) if step else self.cdf(x)


def _posterior(stored: StoredModel) -> Posterior:
    if stored.bands:
        return Posterior(np.array(stored.bands))
    report = stored.report
    return Posterior.of_sample(worth_of_fit(report.rows, report.source_share), len(report.columns))
