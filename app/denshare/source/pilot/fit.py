"""The order of the questions to the curator, and the center that the ball picks from their answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from denshare.density import Box, Part, Terms
from denshare.density.warp import unwarped, warped
from denshare.errors import UnusableRows
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.privacy.curator import Curator
from denshare.privacy.tallies import Count
from denshare.source.pilot.binning import fine_histograms
from denshare.source.pilot.column import fit_column
from denshare.source.pilot.core_set import Detail
from denshare.source.pilot.joint import fit_joint
from denshare.source.pilot.location import outline_columns
from denshare.source.pilot.patterns import split_by_masses
from denshare.source.pilot.rounding import find_grids
from denshare.source.pilot.survey import Survey
from denshare.source.pilot.waves import sharpened

# Tuned; benchmarks/center_loss.py measures a change.
_COUNT_SHARE = 0.02
# Of what is left, for the fine bins and then their waves. With several columns, the rest learns how they go together.
_PORTIONS_ALONE, _PORTIONS = (0.7, 1.0), (0.29, 0.34)
_ROWS_PER_NOISE = 110  # 500 rows for one column at epsilon 1
_REACH = 2.0  # deviations
_TAIL_WEIGHTS, _MOST_HIDDEN = np.array([1.5, 0.4]), 0.02  # the weights multiply the share that noise could hide


@dataclass(frozen=True, eq=False)
class Pilot:
    """`body` and `detail` are what the tallies show. `tails` are broad, light terms for rows that noise could hide."""

    body: Part
    detail: Detail
    tails: Terms
    rows: float  # noisy
    masses: list[Part]
    """The parts that hold a point mass, each with its share of the whole. The body and the tails have the rest."""
    nonnegative: list[bool]

    @property
    def part(self) -> Part:
        return self._with_tails(self.body.terms)

    def reduced(self) -> Part:
        """The ball's core set, with the tails."""
        return self._with_tails(self.detail.core_set(self.body.terms))

    def _with_tails(self, terms: Terms) -> Part:
        return _representable(Part(self.body.warps, Terms.joined([terms.with_mass(1 - self.tails.mass), self.tails])))


def fit_pilot(curator: Curator, names: Sequence[str], resolution: Sequence[float | None]) -> Pilot:
    """Spends the curator's grant. The result depends on the rows only through its answers."""
    width = len(names)
    survey = Survey(curator, _counted(curator, width))
    windows, outlines = outline_columns(survey, names)
    grids = find_grids(survey, windows, resolution)
    for_bins, for_waves = _PORTIONS_ALONE if width == 1 else _PORTIONS
    if width > 1:  # with few rows, the columns' dependence has more need of the grant
        for_waves *= min(1, survey.rows / (3 * _ROWS_PER_NOISE * curator.deviation * math.sqrt(width))) ** 2
    histograms = sharpened(survey, fine_histograms(survey, windows, outlines, grids, for_bins), for_waves)
    columns = [
        fit_column(found, grid, curator.box.marginal([index]), survey.rows, alone=width == 1)
        for index, (grid, found) in enumerate(zip(grids, histograms, strict=True))
    ]
    if width == 1:
        body, masses = columns[0].rest, columns[0].mass_parts(columns[0].peak_deviation)
    else:
        body, masses = fit_joint(survey, columns), []
        if any(column.masses for column in columns):
            body, masses = split_by_masses(body, columns, curator.box)
    body = Part(body.warps, curator.box.warped(body.warps).fold_terms(body.terms))
    tails = _tails(body, width * curator.deviation / (survey.rows * body.terms.mass))
    detail = Detail.of(columns, body, masses, curator.box, survey.rows)
    return Pilot(body.with_mass(1), detail, tails, survey.rows, masses, [column.nonnegative for column in columns])


def rows_needed(width: int, deviation: float) -> float:
    """For a good center. With a noisy count of under half as many, the fit is refused."""
    return _ROWS_PER_NOISE * max(deviation, 0.5) * math.sqrt(width)


def _counted(curator: Curator, width: int) -> float:
    rows = float(curator.measure(Count(), _COUNT_SHARE).values[0])
    needed = rows_needed(width, curator.deviation)
    if rows < needed / 2:
        raise UnusableRows("too_few_source_rows", width=width, needed=float(f"{needed:.2g}"))
    return rows


def _tails(body: Part, hidden: float) -> Terms:
    """They reach 2 and 5 times as far as the body, in the data's units: under a warp, a term that wide explodes."""
    mean, covariance = body.terms.moments()
    reach = _REACH * np.sqrt(np.diag(covariance))
    middle, *ends = unwarped(body.warps, np.array([mean, mean - reach, mean + reach]))
    covariances = []
    for stretch, shape in ((2, covariance), (5, np.diag(np.diag(covariance)))):
        farther = warped(body.warps, middle + stretch * (np.array(ends) - middle))
        factors = np.clip(np.abs(farther - mean).max(axis=0) / reach, 1, stretch)
        covariances.append(shape * np.outer(factors, factors))
    return Terms(min(hidden, _MOST_HIDDEN) * _TAIL_WEIGHTS, np.array([mean, mean]), np.array(covariances))


def _representable(part: Part) -> Part:
    """Keeps terms within what a center may state, for rows at the very limits of size."""
    terms, width = part.terms, part.terms.width
    limits = Box(np.full(width, -0.999 * MAX_MAGNITUDE), np.full(width, 0.999 * MAX_MAGNITUDE)).warped(part.warps)
    factors = terms.deviations.clip(2 * MIN_SPREAD, 5 * MAX_MAGNITUDE) / terms.deviations
    return Part(part.warps, replace(terms, means=terms.means.clip(limits.low, limits.high)).widened(factors))
