"""One column's healthy part as an ordinary center."""

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.density.centiles import SCORES
from denshare.density.layout import box_under, laid_out
from denshare.density.masses import LEAST_SHARE
from denshare.errors import UnusableRows
from denshare.formats.center import Center
from denshare.formats.options import Publisher
from denshare.formats.release import Privacy
from denshare.privacy.curator import Curator
from denshare.source.panel.fit import left_out
from denshare.source.routine.rounds import healthy_measured

_TERMS = 32


def healthy_center(curator: Curator, column: Column, privacy: Privacy, by: Publisher) -> Center:
    try:
        found = healthy_measured(curator, [column], Groups.of({}))
    except UnusableRows:
        raise UnusableRows("too_few_routine_rows", column=column.name) from None
    [estimate], healthy = found.estimates.values(), list((found.healthy or {}).values())
    warp, step = estimate.survey.warp, estimate.survey.step
    smooth, *masses = laid_out(
        warp.inverse(estimate.centiles.table[0]),
        SCORES,
        warp,
        box_under(warp, column.bounds),
        step,
        _TERMS,
        LEAST_SHARE,
    )
    privacy = privacy.replaced(noisy_rows=round(found.rows))
    told = {"nonnegative": [bool(warp.scale)], "routine": healthy, "left_out": left_out([estimate])}
    return Center.of(smooth, [column], privacy, by, masses, **told)
