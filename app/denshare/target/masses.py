"""Values that many rows share. They stay where they are, and only the other values are adapted.

Rows are grouped by their pattern: which of their cells are at which mass. Each group adapts the center's terms of the
same pattern in its free columns, and the groups are mixed by their shares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, softmax

from denshare.density import Density, Floats, Part
from denshare.density.masses import Pattern, by_pattern, free_columns, held, peak_deviations, places_among, point
from denshare.density.robust import median_and_spread
from denshare.formats.model import UsedCenter
from denshare.target.problem import Adaptation, Problem
from denshare.target.ties import Ties

_ROWS_LENT = np.array([0.5, 5, 50])  # what the center's shares may be worth; the counts choose among these
_UNFORESEEN = 0.01  # the prior share of a pattern that the center lacks
_MOST_ADAPTED = 12  # groups; those with fewer rows keep the center's shape
_ROWS_THAT_SHOW_A_GAIN = 5

Adapt = Callable[[Problem], Adaptation]


@dataclass(frozen=True, eq=False)
class _Group:
    pattern: Pattern
    rows: Floats  # in the free columns, as the center is
    center: Part
    center_share: float

    @property
    def free(self) -> list[int]:
        return free_columns(self.pattern)


def with_masses(problem: Problem, centers: Sequence[UsedCenter], adapt: Adapt) -> Adaptation:
    """Calls `adapt` for each group of rows that has a free column, the largest first."""
    source = Density((problem.center,), problem.box)
    ties = [Ties(cells, problem.resolution[at], source.marginal([at])) for at, cells in enumerate(problem.x.T)]
    masses = [column.masses(*_published(centers, at)) for at, column in enumerate(ties)]
    if not any(masses):
        return adapt(problem)

    groups = _groups(problem, ties, masses)
    fits = _adapted(problem, groups, adapt)
    shares = _Shares.of(groups, problem.mu)
    smooth = next(group.center for group in groups if len(group.free) == len(ties))
    steps = np.array([column.evident_step(own) for column, own in zip(ties, masses, strict=True)])
    deviations = peak_deviations(steps, *median_and_spread(Density((smooth,), problem.box)))

    def mixed(densities: list[Density | None], weights: Floats) -> Density:
        parts = []
        for group, density, weight in zip(groups, densities, weights, strict=True):
            own = [held(part, group.pattern, deviations) for part in density.parts] if density else None
            parts += [
                part.with_mass(weight * part.terms.mass) for part in own or [point(group.pattern, deviations)] if weight
            ]
        return Density(tuple(parts), problem.box)

    gains = [
        gain + (np.zeros(len(group.rows)) if fit is None or fit.gains is None else fit.gains)
        for group, fit, gain in zip(groups, fits, shares.gains, strict=True)
    ]
    borrowed = shares.weights @ [fit.source_share if fit else shares.borrowed for fit in fits]
    misfits = shares.misfits + [(fit and fit.misfit) or 0 for fit in fits]
    return replace(
        next(fit for fit in fits if fit),
        density=mixed([fit.density if fit else None for fit in fits], shares.weights),
        alone=mixed([fit.alone if fit else None for fit in fits], shares.alone),
        source_share=float(borrowed) if problem.mu is None else shares.borrowed,
        gains=np.concatenate(gains) if len(problem.x) >= _ROWS_THAT_SHOW_A_GAIN else None,
        misfit=float(np.average(misfits, weights=shares.counts)),
    )


def off_masses(source: Density, model: Density, cells: Floats, at: int) -> tuple[Density, Density, Floats]:
    """Column `at` of a center and of its model, and the target's `cells` (n,) in it, without the model's masses.

    Medians and spreads compare the two only in this form, since most of either may lie at one value.
    """
    source, model = source.marginal([at]), model.marginal([at])
    if not (masses := list(model.masses[0])) or not model.smooth:
        return source, model, cells
    (part,), ties = source.parts, Ties(cells, 0.0, source)
    if (free := np.isnan(replace(ties, step=ties.evident_step(masses)).places_of_terms(masses))).any():
        source = Density((Part(part.warps, part.terms.take(free)).with_mass(1),), source.box)
    return source, model.smooth[0], cells[~np.isin(cells, masses)]


def _published(centers: Sequence[UsedCenter], column: int) -> tuple[list[float], bool]:
    """The masses that the centers name in the target's `column`, and whether a center of rows is too old to."""
    named = [
        value * used.factors[column]
        for used in centers
        if used.center.metadata.masses
        for value in used.center.metadata.masses[used.positions[column]]
    ]
    return named, any(not used.center.metadata.masses and used.center.privacy.epsilon for used in centers)


def _groups(problem: Problem, ties: Sequence[Ties], masses: Sequence[Sequence[float]]) -> list[_Group]:
    """One for each pattern of the rows or of the center, and always one that is all free. The largest comes first."""
    places = np.column_stack([column.places_of_terms(own) for column, own in zip(ties, masses, strict=True)])
    of_rows, of_terms, terms = by_pattern(places_among(problem.x, masses)), by_pattern(places), problem.center.terms
    groups = []
    for pattern in dict.fromkeys([(None,) * len(ties), *of_rows, *of_terms]):
        free, rows = free_columns(pattern), problem.x[of_rows.get(pattern, slice(0))]
        lent = np.asarray(of_terms.get(pattern, np.isnan(places[:, free]).all(axis=1)))
        center = Part(problem.center.warps, terms.take(lent) if lent.any() else terms).marginal(free).with_mass(1)
        groups.append(_Group(pattern, rows[:, free], center, terms.weights[lent].sum() if pattern in of_terms else 0))
    return sorted(groups, key=lambda group: -len(group.rows))


def _adapted(problem: Problem, groups: Sequence[_Group], adapt: Adapt) -> list[Adaptation | None]:
    """None for a group with no free column. A small group starts from where larger ones have moved its columns."""
    fits: list[Adaptation | None] = []
    shifts = np.full(len(problem.resolution), np.nan)
    for group in groups:
        if not (free := group.free):
            fits.append(None)
            continue
        box, center = problem.box.marginal(free), group.center.moved(np.nan_to_num(shifts[free]), 1)
        before = Density((center,), box)
        if not len(group.rows) or len(fits) >= _MOST_ADAPTED:
            fits.append(Adaptation(before, before, source_share=1.0, gains=None))
            continue
        fit = adapt(replace(problem, center=center, box=box, resolution=problem.resolution[free], x=group.rows))
        if problem.align and len(shifts) > 1 and np.isnan(shifts[free]).any():
            moves = median_and_spread(fit.density)[0] - median_and_spread(before)[0]
            shifts[free] = np.where(np.isnan(shifts[free]), moves, shifts[free])
        fits.append(fit)
    return fits


@dataclass(frozen=True, eq=False)
class _Shares:
    """Of the groups, under a Dirichlet prior about the center's own."""

    counts: Floats
    center: Floats
    floor: Floats
    """Rows that are imagined without the center, so that a value off the masses is never impossible."""
    mu: float | None

    @classmethod
    def of(cls, groups: Sequence[_Group], mu: float | None) -> "_Shares":
        counts, center = np.array([(len(group.rows), group.center_share) for group in groups], dtype=float).T
        is_free = np.array([len(group.free) == len(group.pattern) for group in groups])
        center = np.where((center == 0) & (is_free | (counts > 0)), _UNFORESEEN, center)
        return cls(counts, center / center.sum(), 0.5 * is_free, mu)

    @property
    def alone(self) -> Floats:
        return np.asarray((self.counts + self.floor) / (self.counts + self.floor).sum())

    @property
    def borrowed(self) -> float:
        """The center's part in `weights`."""
        if self.mu is not None:
            return self.mu / (self.mu + 1)
        size, priors = self.counts.sum(), _ROWS_LENT[:, None] * self.center
        evidence = (gammaln(priors + self.counts) - gammaln(priors)).sum(axis=1)
        evidence += gammaln(_ROWS_LENT) - gammaln(_ROWS_LENT + size)
        return float(softmax(evidence) @ (_ROWS_LENT / (_ROWS_LENT + size)))

    @property
    def weights(self) -> Floats:
        own = self.alone if self.mu is not None else self.counts / self.counts.sum()
        return self.borrowed * self.center + (1 - self.borrowed) * own

    @property
    def gains(self) -> Floats:
        """For a row of each group that is held out: the log of its group's share with the center, less without."""
        return np.log(self.borrowed * self.center / self._held_out + 1 - self.borrowed)

    @property
    def misfits(self) -> Floats:
        return np.log(self._held_out / self.center)

    @property
    def _held_out(self) -> Floats:
        others = (self.counts - 1).clip(0) + 0.5
        return np.asarray(others / (self.counts.sum() - 1 + 0.5 * len(others)))
