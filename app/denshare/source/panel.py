"""From the fitted cells to a panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from denshare.data.columns import Column, Ends
from denshare.data.groups import Groups
from denshare.density import Box, Floats, Warp
from denshare.density.laws import MAX_SCORE
from denshare.errors import UnusableRows
from denshare.formats.options import SourceInput
from denshare.formats.panel import Cell, Panel
from denshare.formats.release import Asinh, HealthyPart, Privacy
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source.cells.bins import Bins
from denshare.source.cells.regression import Fit
from denshare.source.cells.rounds import Cells
from denshare.source.cells.sizes import least_rows

_FARTHEST_SCORE = 4.5  # past it a fit is only its prior, and a reader carries the last segment on
_CLEARLY_FILLED = 3  # standard errors


@dataclass(frozen=True, eq=False)
class Estimate:
    """One column's laws, as shares of its bins."""

    bins: Bins
    shares: Floats  # (groups, bins)
    standard_errors: Floats  # (groups, knots)
    rows: Floats
    row_errors: Floats
    healthy: HealthyPart | None = None

    @classmethod
    def of(cls, fit: Fit) -> Self:
        return cls(fit.log.bins, fit.laws, fit.standard_errors(), fit.log.rows, np.sqrt(fit.log.row_variances))

    @property
    def warp(self) -> Warp:
        """Close to a logarithm, if no value is negative."""
        if not self.bins.survey.is_nonnegative:
            return Warp()
        pooled = self.rows @ self.shares * ~self.bins.is_atom + 1e-9
        low = np.interp(0.05, pooled.cumsum() / pooled.sum(), self.bins.edges[1:])
        return Warp(0, float(np.clip(float(f"{low / 2:.2g}"), MIN_SPREAD, MAX_MAGNITUDE)))

    def cells(self, column: Column, least: int) -> list[Cell]:
        bins, warp, (low, high) = self.bins, self.warp, column.bounds
        ends = np.where(bins.is_atom, bins.grid.values_in(bins.edges), [bins.smooth_edges[:-1], bins.smooth_edges[1:]])
        # A bin beside an atom reaches up to it, so that the law has no gap there.
        values = np.where(np.r_[bins.is_atom, False], np.append(ends[0], 0), np.append(ends[0, 0], ends[1]))
        box = Box.from_ends([(0 if warp.scale and low is None else low, high)])
        values = np.maximum.accumulate(values.clip(box.low, box.high))
        released = np.flatnonzero(self.rows >= np.maximum(least, _CLEARLY_FILLED * self.row_errors)).tolist()
        found = {}
        for at in released:
            scores = ndtri(np.r_[0, self.shares[at].cumsum()[:-1], 1].clip(0, 1))
            first, last = scores.searchsorted([-_FARTHEST_SCORE, _FARTHEST_SCORE])
            line = values[first - 1 : last + 1], scores[first - 1 : last + 1].clip(-MAX_SCORE, MAX_SCORE)
            found[at] = Cell.of(self.rows[at], *line, self.standard_errors[at], warp)
        return [found.get(group, Cell(withheld=True)) for group in range(len(self.rows))]


def panel_of(cells: Cells, estimates: Mapping[int, Estimate], privacy: Privacy, options: SourceInput) -> Panel:
    columns, withheld = cells.tallier.columns, [Cell(withheld=True)] * len(cells.sizes)
    groups = options.groups or Groups(())
    least = least_rows(len(estimates), cells.tallier.curator.deviation, groups)
    laws = {at: own.cells(columns[at], least) for at, own in estimates.items()}
    if not (released := {at: estimates[at] for at, own in laws.items() if own != withheld}):
        raise UnusableRows("panel_too_thin", least=least)
    # Columns that nobody named include those of text, which have nothing to list.
    listed = list(released if options.all_columns else range(len(columns)))
    # A unit may have been read from a column's rows, and one that is not released may have few.
    described = [
        replace(columns[at], step=columns[at].step or released[at].bins.grid.step or None)
        if at in released
        else replace(columns[at], unit=None)
        for at in listed
    ]
    return Panel.made(
        described,
        options.metadata,
        findings(cells, {at: own.healthy for at, own in released.items()}, listed),
        by=groups.declared,
        transforms=[Asinh.of(released[at].warp) if at in released else None for at in listed],
        cells=[laws.get(at, withheld) for at in listed],
        privacy=privacy.replaced(noisy_rows=round(cells.sizes.sum())),
    )


def findings(cells: Cells, released: Mapping[int, HealthyPart | None], listed: Sequence[int]) -> dict[str, Any]:
    """The metadata that a center and a panel share, for the `listed` columns. What none has is left out."""
    bins = {at: cells.fits[at].log.bins for at in released}
    found: dict[str, tuple[Mapping[int, Any], Any]] = {
        "routine": (released, None),
        "left_out": ({at: round(cells.left_out[at], 2) for at in released}, 0.0),
        "codes": ({at: own.survey.seen_codes.tolist() for at, own in bins.items()}, []),
        "detection_limits": ({at: _detection_limits(own) for at, own in bins.items()}, (None, None)),
    }
    return {
        name: [own.get(at, nothing) for at in listed]
        for name, (own, nothing) in found.items()
        if any(each != nothing for each in own.values())
    }


def _detection_limits(bins: Bins) -> Ends:
    """Those that were found exactly, and past which next to no value is recorded."""
    found = {
        own.kind: float(bins.grid.values_in(own.ends)[0])
        for own in bins.limits
        if own.share > 0.9 and bins.grid.holds_one_value(own.ends)[0]
    }
    return found.get(1), found.get(2)
