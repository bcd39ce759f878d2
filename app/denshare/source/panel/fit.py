"""From a curator to a panel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.errors import UnusableRows
from denshare.formats.options import SourceInput
from denshare.formats.panel import Cell, Panel
from denshare.formats.release import Asinh, Privacy
from denshare.limits import MAX_MAGNITUDE
from denshare.privacy.curator import Curator
from denshare.source.panel.column import Estimate
from denshare.source.panel.rounds import measured


def fit_panel(
    curator: Curator, columns: Sequence[Column], groups: Groups, privacy: Privacy, options: SourceInput
) -> Panel:
    with threadpool_limits(1):  # BLAS's own threads make its many small matrices far slower
        rows, least, estimates = measured(curator, columns, groups)
    cells = {at: list(_cells(estimate, least)) for at, estimate in estimates.items()}
    if not (released := [at for at, own in cells.items() if not all(cell.withheld for cell in own)]):
        raise UnusableRows("panel_too_thin", least=least)
    # Columns that nobody named include those of text, which have nothing to list.
    listed = released if options.all_columns else range(len(columns))
    return Panel.made(
        [replace(columns[at], step=estimates[at].survey.step) if at in estimates else columns[at] for at in listed],
        options.metadata,
        {},
        by=options.by or {},
        transforms=[Asinh.of(estimates[at].survey.warp) if at in estimates else None for at in listed],
        cells=[cells.get(at, [Cell(withheld=True)] * len(groups)) for at in listed],
        privacy=privacy.replaced(noisy_rows=round(rows)),
    )


def _cells(estimate: Estimate, least: int) -> Iterable[Cell]:
    quantiles = estimate.survey.warp.inverse(estimate.centiles.knots).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    varies = ~np.array(estimate.is_constant) & (np.ptp(quantiles[:, 1:-1], axis=1) > (estimate.survey.step or 0))
    for rows, own, doubts, is_released in zip(
        estimate.rows, quantiles, estimate.doubts_past_detection, varies & (estimate.rows >= least), strict=True
    ):
        yield Cell.of(rows, own, doubts) if is_released else Cell(withheld=True)
