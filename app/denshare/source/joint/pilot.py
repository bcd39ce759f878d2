"""The mixture that a center's fits give, and the core set that the ball picks from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from denshare.density import Box, Part, Terms
from denshare.density.warp import unwarped, warped
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.source import tuning
from denshare.source.cells.rounds import Cells
from denshare.source.joint.core_set import Detail
from denshare.source.joint.marginal import Marginal
from denshare.source.joint.mixtures import fit_joint
from denshare.source.joint.patterns import split_by_masses
from denshare.source.tallier import Tallier

# Tuned; benchmarks/center_loss.py measures a change.
_PORTIONS = 0.29, 0.53  # of what is left, for several columns by themselves: with few rows, and with plenty
_ROWS_PER_NOISE = 110  # 500 rows for one column at epsilon 1
_REACH, _SEEN = 2.0, 0.01  # in deviations; and the least weight of a term, over the heaviest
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

    @classmethod
    def of(cls, tallier: Tallier, rows: float, columns: Sequence[Marginal]) -> "Pilot":
        """Several columns spend the rest of the grant, to learn how they go together."""
        box, width = tallier.box, len(columns)
        if width == 1:
            body, masses = columns[0].rest, columns[0].mass_parts(columns[0].peak_deviation)
        else:
            body, masses = fit_joint(tallier, rows, columns), []
            if any(column.masses for column in columns):
                body, masses = split_by_masses(body, columns, box)
        body = Part(body.warps, box.warped(body.warps).fold_terms(body.terms))
        tails = _tails(body, width * tallier.curator.deviation / (rows * body.terms.mass))
        detail = Detail.of(columns, body, masses, box, rows)
        return cls(body.with_mass(1), detail, tails, rows, masses, [column.nonnegative for column in columns])

    @property
    def part(self) -> Part:
        return self._with_tails(self.body.terms)

    def reduced(self) -> Part:
        """The ball's core set, with the tails."""
        return self._with_tails(self.detail.core_set(self.body.terms))

    def _with_tails(self, terms: Terms) -> Part:
        return _representable(Part(self.body.warps, Terms.joined([terms.with_mass(1 - self.tails.mass), self.tails])))


def fit_pilot(cells: Cells) -> Pilot:
    """Each column is fitted as a panel's with one group is. A row that has a code in any column is left out."""
    tallier, width = cells.tallier, len(cells.fits)
    curator, rows = tallier.curator, max(cells.sizes[0] * math.prod(1 - own for own in cells.left_out.values()), 1)
    plenty = (rows / rows_needed(width, curator.deviation) / 3) ** 2
    share = curator.left * (1 if width == 1 else float(np.interp(plenty, [0, 1], _PORTIONS)))
    cells.measure(tuning.FOR_DENSITY, share)
    deviation = curator.deviation * math.sqrt(width / (share * tuning.BIN_PORTION))
    columns = [
        Marginal.of(fit.log.bins, fit.laws[0], tallier.box.marginal([at]), rows, deviation, alone=width == 1)
        for at, fit in cells.fits.items()
    ]
    return Pilot.of(tallier, rows, columns)


def rows_needed(width: int, deviation: float) -> float:
    """For a good center. With a noisy count of under half as many, the fit is refused."""
    return _ROWS_PER_NOISE * max(deviation, 0.5) * math.sqrt(width)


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
    # A long tail may go on past the last rows that showed, so the wider one lies midway between the outermost terms.
    seen = body.terms.means[body.terms.weights > _SEEN * body.terms.weights.max()]
    means = np.array([mean, seen.min(axis=0) / 2 + seen.max(axis=0) / 2])
    return Terms(min(hidden, _MOST_HIDDEN) * _TAIL_WEIGHTS, means, np.array(covariances))


def _representable(part: Part) -> Part:
    """Keeps terms within what a center may state, for rows at the very limits of size."""
    terms, width = part.terms, part.terms.width
    limits = Box(np.full(width, -0.999 * MAX_MAGNITUDE), np.full(width, 0.999 * MAX_MAGNITUDE)).warped(part.warps)
    factors = terms.deviations.clip(2 * MIN_SPREAD, 5 * MAX_MAGNITUDE) / terms.deviations
    return Part(part.warps, replace(terms, means=terms.means.clip(limits.low, limits.high)).widened(factors))
