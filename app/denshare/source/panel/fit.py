"""From what was measured to a panel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from denshare.data.columns import Column
from denshare.density.laws import Laws
from denshare.errors import UnusableRows
from denshare.formats.options import SourceInput
from denshare.formats.panel import Cell, Panel
from denshare.formats.release import Asinh, Privacy
from denshare.limits import MAX_MAGNITUDE
from denshare.source.panel.column import Estimate
from denshare.source.panel.rounds import Measured


def fit_panel(found: Measured, columns: Sequence[Column], privacy: Privacy, options: SourceInput) -> Panel:
    rows, least, estimates, healthy = found
    withheld = [Cell(withheld=True)] * len(options.groups or ())
    cells = {at: list(_cells(estimate, least)) for at, estimate in estimates.items()}
    if not (released := [at for at, own in cells.items() if not all(cell.withheld for cell in own)]):
        raise UnusableRows("panel_too_thin", least=least)
    # Columns that nobody named include those of text, which have nothing to list.
    listed = released if options.all_columns else range(len(columns))
    return Panel.made(
        [
            replace(columns[at], step=estimates[at].survey.step) if at in released else _bare(columns[at])
            for at in listed
        ],
        options.metadata,
        {
            "routine": healthy and [healthy[at] if at in released else None for at in listed],
            "left_out": left_out([estimates[at] if at in released else None for at in listed]),
        },
        by=options.by or {},
        transforms=[Asinh.of(estimates[at].survey.warp) if at in estimates else None for at in listed],
        cells=[cells.get(at, withheld) for at in listed],
        privacy=privacy.replaced(noisy_rows=round(rows)),
    )


def left_out(estimates: Sequence[Estimate | None]) -> list[float] | None:
    shares = [round(own.left_out, 2) if own else 0.0 for own in estimates]
    return shares if any(shares) else None


def _bare(column: Column) -> Column:
    """Its unit may have been read from its rows, and they may be few."""
    return replace(column, unit=None)


def _cells(estimate: Estimate, least: int) -> Iterable[Cell]:
    quantiles = estimate.survey.warp.inverse(estimate.centiles.knots).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    quantiles = quantiles.clip(*estimate.survey.piles)
    varies = np.ptp(quantiles[:, 1:-1], axis=1) > (estimate.survey.step or 0)
    is_sound = varies & ~np.array(estimate.is_unfit | estimate.is_lost) & (estimate.rows >= least)
    warp = estimate.survey.warp
    laws = Laws.through_knots(warp.forward(quantiles))
    for rows, values, scores, doubts, is_released in zip(
        estimate.rows, laws.values, laws.scores, estimate.doubts_past_detection, is_sound, strict=True
    ):
        values = warp.inverse(values).clip(*estimate.survey.piles)
        yield Cell.of(rows, values, scores, doubts, warp) if is_released else Cell(withheld=True)
