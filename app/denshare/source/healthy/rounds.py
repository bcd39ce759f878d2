"""What a fit to routine results asks for, once the usual rounds have placed each cell's rows."""

import math

import numpy as np

from denshare.data.groups import Groups
from denshare.privacy.cells import AlignedHistograms
from denshare.source import tuning
from denshare.source.cells.prior import loadings_of
from denshare.source.cells.rounds import Cells
from denshare.source.cells.sums import Asked, with_sums
from denshare.source.healthy.frames import Frames
from denshare.source.healthy.mixture import roughly_separated, separated
from denshare.source.healthy.separation import Separation
from denshare.source.panel import Estimate

_FEWEST_BINS, _MOST_BINS = 24, 60


def healthy_parts(cells: Cells, groups: Groups) -> dict[int, Estimate]:
    """Spends the rest of the grant."""
    curator, is_alone = cells.tallier.curator, len(groups) == 1
    if not is_alone:
        cells.measure(tuning.FOR_FRAMES, tuning.ROUGH_PORTION * curator.left)
    found = _separations(cells, (1 if is_alone else tuning.MIXTURE_PORTION) * curator.left)
    if is_alone:
        return {at: own.estimate(separated(own.aligned())) for at, own in found.items()}
    loadings = np.hstack(loadings_of(groups))[:, 1:]
    for portion, separate in zip(tuning.FRAME_PORTIONS, (roughly_separated, separated), strict=True):
        parts = {at: separate(own.aligned()) for at, own in found.items()}
        asked = {at: Asked(own.log, *own.features(parts[at])) for at, own in found.items()}
        logs = with_sums(cells.tallier, cells.sizes, asked, portion * curator.left, tuning.BOUND_AT_TAILS)
        found = {at: own.refitted(parts[at], logs[at], loadings) for at, own in found.items()}
    return {at: own.estimate(parts[at]) for at, own in found.items()}


def _separations(cells: Cells, share: float) -> dict[int, Separation]:
    noise = cells.tallier.curator.deviation * math.sqrt(len(cells.fits) / share)
    # Each bin brings its own noise, so few rows call for few bins.
    count = int(np.clip(1.8 * math.sqrt(cells.sizes.sum() / noise), _FEWEST_BINS, _MOST_BINS))
    frames = {at: Frames.of(fit) for at, fit in cells.fits.items()}
    edges = {at: Separation.edges_for(fit.log, frames[at], count) for at, fit in cells.fits.items()}
    noisy = cells.tallier.of_cells(AlignedHistograms(edges), share)
    return {
        at: Separation.first(cells.fits[at], frames[at], edges[at], counts, noisy.deviation)
        for at, counts in zip(edges, noisy.values.reshape(len(edges), -1), strict=True)
    }
