"""The order of a private fit's steps, for a panel and for any other center. They see only noisy tallies."""

from dataclasses import replace

from denshare.data.groups import Groups
from denshare.density import Density
from denshare.errors import UnusableRows
from denshare.formats.center import Center
from denshare.formats.options import SourceInput
from denshare.formats.panel import Panel
from denshare.formats.release import HealthyPart, Privacy
from denshare.source import tuning
from denshare.source.cells.rounds import Cells
from denshare.source.cells.sizes import group_sizes, least_rows, rows_to_survey
from denshare.source.healthy.rounds import healthy_parts
from denshare.source.joint.marginal import Marginal
from denshare.source.joint.pilot import Pilot, fit_pilot, rows_needed
from denshare.source.panel import Estimate, findings, panel_of
from denshare.source.paper import center_from_pilot
from denshare.source.tallier import Tallier


def released(tallier: Tallier, privacy: Privacy, options: SourceInput) -> Center | Panel:
    """Spends the grant."""
    return _panel(tallier, options.groups, privacy, options) if options.groups else _center(tallier, privacy, options)


def _panel(tallier: Tallier, groups: Groups, privacy: Privacy, options: SourceInput) -> Panel:
    curator, sizes = tallier.curator, group_sizes(tallier, groups)
    if sizes.max() < (least := least_rows(1, curator.deviation, groups)):
        raise UnusableRows("panel_too_thin", least=least)
    cells = Cells.surveyed(tallier, groups, sizes, detailed=False, keep_codes=options.keep_all)
    if not cells.fits or sizes.sum() < rows_to_survey(len(cells.fits), curator.deviation) / 2:
        raise UnusableRows("no_column_found", needed=rows_to_survey(tallier.width, curator.deviation))
    if options.routine:
        return panel_of(cells, healthy_parts(cells, groups), privacy, options)
    cells.measure(tuning.FOR_CURVES if groups.smooth else tuning.FOR_LIMITS, curator.left)
    return panel_of(cells, cells.by_column(lambda at: Estimate.of(cells.fits[at])), privacy, options)


def _center(tallier: Tallier, privacy: Privacy, options: SourceInput) -> Center:
    groups, deviation = Groups.of({}), tallier.curator.deviation
    sizes, needed = group_sizes(tallier, groups), rows_needed(tallier.width, deviation)
    if sizes[0] < needed / 2:
        raise UnusableRows("too_few_source_rows", width=tallier.width, needed=float(f"{needed:.2g}"))
    cells = Cells.surveyed(tallier, groups, sizes, detailed=not options.routine, keep_codes=options.keep_all)
    for at, column in enumerate(tallier.columns):
        if at not in cells.fits:
            raise UnusableRows("constant_column", column=column.name)
    healthy: dict[int, HealthyPart | None] = dict.fromkeys(cells.fits)
    if options.routine:
        [own] = healthy_parts(cells, groups).values()
        marginal = Marginal.of(own.bins, own.shares[0], tallier.box, own.rows[0], deviation, alone=False)
        pilot, healthy[0] = replace(Pilot.of(tallier, own.rows[0], [marginal]), rows=sizes[0]), own.healthy
    else:
        pilot = fit_pilot(cells)
    if options.chosen_method == "paper":
        part = center_from_pilot(Density((pilot.part,), tallier.box), options.bandwidth, options.lambda_, options.nu)
    else:
        part = pilot.reduced()
    found = findings(cells, healthy, list(cells.fits)) | {"nonnegative": pilot.nonnegative}
    privacy = privacy.replaced(noisy_rows=round(pilot.rows))
    return Center.of(part, tallier.columns, privacy, options.metadata, pilot.masses, **found)
