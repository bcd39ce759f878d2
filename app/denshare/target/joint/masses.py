"""Values that many rows share. They stay where they are, and only the other values are adapted.

Rows are grouped by their pattern: which of their cells are at which mass. Each group adapts the center's terms of the
same pattern in its free columns, and the groups are mixed by their shares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, softmax, xlogy

from denshare.density import Density, Floats, Part
from denshare.density.masses import Pattern, by_pattern, free_columns, held, peak_deviations, places_among, point
from denshare.density.robust import median_and_spread
from denshare.formats.model import UsedCenter
from denshare.target.problem import Adaptation, Problem, mu_for, share_for
from denshare.target.recording import atoms_among
from denshare.target.ties import Ties

_ROWS_LENT = np.array([0, 10, 100])  # what the center's shares may be worth; the counts choose among these
_CHANCES = np.array([0.2, 0.3, 0.5])  # of each, before the counts are seen
_UNFORESEEN = 0.01  # the prior share of a pattern that the center lacks
_LEAST_TRUST = 1e-9  # in one of several centers, so that every group keeps some share
_MOST_ADAPTED = 12  # groups; those with fewer rows keep the center's shape
_ROWS_THAT_SHOW_A_GAIN = 5
_SAME_SHARE = 1e-8

Adapt = Callable[[Problem], Adaptation]


@dataclass(frozen=True, eq=False)
class _Group:
    pattern: Pattern
    rows: Floats  # in the free columns, as the centers are
    centers: tuple[Part, ...]
    center_shares: tuple[float, ...]

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def free(self) -> list[int]:
        return free_columns(self.pattern)

    def within(self, problem: Problem) -> Problem:
        return replace(
            problem,
            center=self.centers[0],
            others=self.centers[1:],
            box=problem.box.marginal(self.free),
            resolution=problem.resolution[self.free],
            x=self.rows,
        )


def with_masses(problem: Problem, centers: Sequence[UsedCenter], adapt: Adapt) -> Adaptation:
    """Calls `adapt` for each group of rows that has a free column, the largest first."""
    ties = _ties(problem)
    masses = [_masses(own, centers, at) for at, own in enumerate(zip(*ties, strict=True))]
    if not any(masses):
        return adapt(problem)

    groups = _groups(problem, ties, masses)
    fits, shares, source_share = _fitted(problem, groups, adapt)
    smooth = next(group.centers[0] for group in groups if len(group.free) == len(masses))
    steps = np.array([column.evident_step(own) for column, own in zip(ties[0], masses, strict=True)])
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
        gain + (np.zeros(group.count) if fit is None or fit.gains is None else fit.gains)
        for group, fit, gain in zip(groups, fits, shares.gains, strict=True)
    ]
    # A large group scores only some of its rows, and must not count for less.
    scored = min(len(own) / group.count for group, own in zip(groups, gains, strict=True) if group.count)
    gains = [
        own[np.linspace(0, len(own), round(scored * group.count), endpoint=False).astype(int)]
        for group, own in zip(groups, gains, strict=True)
    ]
    misfits = shares.misfits + [(fit and fit.misfit) or 0 for fit in fits]
    largest = next(fit for fit in fits if fit)
    return replace(
        largest,
        density=mixed([fit.density if fit else None for fit in fits], shares.weights),
        alone=mixed([fit.alone if fit else None for fit in fits], shares.alone),
        source_share=source_share,
        mu=mu_for(source_share),
        gains=np.concatenate(gains) if len(problem.x) >= _ROWS_THAT_SHOW_A_GAIN else None,
        misfit=float(np.average(misfits, weights=shares.counts)),
    )


def _ties(problem: Problem) -> list[list[Ties]]:
    """For each center, for each column."""
    sources = (Density((center,), problem.box) for center in problem.centers)
    return [
        [Ties(cells, problem.resolution[at], source.marginal([at])) for at, cells in enumerate(problem.x.T)]
        for source in sources
    ]


def _masses(ties: Sequence[Ties], centers: Sequence[UsedCenter], column: int) -> list[float]:
    """Of the target's `column`, which has `ties` beside each of the `centers`."""
    named = (own.named_by(used, column) for own, used in zip(ties, centers, strict=True))
    return sorted(set(atoms_among(ties[0].cells, ties[0].step).tolist()).union(*named))


def _groups(problem: Problem, ties: Sequence[Sequence[Ties]], masses: Sequence[Sequence[float]]) -> list[_Group]:
    """One for each pattern of the rows or of a center, and always one that is all free. The largest comes first."""
    places = [np.column_stack(list(map(Ties.places_of_terms, of_center, masses))) for of_center in ties]
    of_rows, groups = by_pattern(places_among(problem.x, masses)), []
    for pattern in dict.fromkeys([(None,) * len(masses), *of_rows, *by_pattern(np.vstack(places))]):
        lent = (_lent(center, own, pattern) for center, own in zip(problem.centers, places, strict=True))
        centers, shares = zip(*lent, strict=True)
        free, rows = free_columns(pattern), problem.x[of_rows.get(pattern, slice(0))]
        groups.append(_Group(pattern, rows[:, free], centers, shares))
    return sorted(groups, key=lambda group: -group.count)


def _lent(center: Part, places: Floats, pattern: Pattern) -> tuple[Part, float]:
    """The center's terms of this pattern, and their share. With none, it lends any that have those columns free."""
    free, terms, own = free_columns(pattern), center.terms, by_pattern(places).get(pattern)
    lent = np.asarray(np.isnan(places[:, free]).all(axis=1)) if own is None else own
    part = Part(center.warps, terms.take(lent) if lent.any() else terms).marginal(free).with_mass(1)
    return part, 0.0 if own is None else float(terms.weights[own].sum())


def _fitted(
    problem: Problem, groups: Sequence[_Group], adapt: Adapt
) -> tuple[list[Adaptation | None], "_Shares", float]:
    """Each group's fit, the groups' shares, and the source's part in the whole.

    The data choose a trust for each of these. A given `mu` moves them all from there towards none or towards full
    trust, by the same fraction of the way, so the `mu` that was reported moves nothing.
    """
    if problem.mu == 0:
        return _adapted(problem, groups, adapt, [0.0] * len(groups)), _Shares.of(groups, 0.0), 0.0
    fits, shares = _adapted(problem, groups, adapt, [None] * len(groups)), _Shares.of(groups, None)
    trusts = [fit.source_share if fit else shares.borrowed for fit in fits]
    chosen = float(shares.weights @ trusts)
    if problem.mu is None or abs((given := share_for(problem.mu)) - chosen) < _SAME_SHARE:
        return fits, shares, chosen
    for_shares, *for_groups = (
        mu_for(trust * given / chosen if given < chosen else 1 - (1 - trust) * (1 - given) / (1 - chosen))
        for trust in (shares.borrowed, *trusts)
    )
    return _adapted(problem, groups, adapt, for_groups), _Shares.of(groups, for_shares), given


def _adapted(
    problem: Problem, groups: Sequence[_Group], adapt: Adapt, mus: Sequence[float | None]
) -> list[Adaptation | None]:
    """None for a group with no free column. A small group starts from where larger ones have moved its columns."""
    fits: list[Adaptation | None] = []
    shifts = np.full((len(problem.centers), len(problem.resolution)), np.nan)
    for group, mu in zip(groups, mus, strict=True):
        if not (free := group.free):
            fits.append(None)
            continue
        moved = tuple(map(Part.moved, group.centers, np.nan_to_num(shifts[:, free]), np.ones(len(shifts))))
        own = replace(group, centers=moved).within(replace(problem, mu=mu))
        before = [Density((center,), own.box) for center in moved]
        if not len(group.rows) or len(fits) >= _MOST_ADAPTED:
            even = np.full(len(moved), 1 / len(moved))
            lent = Density(tuple(map(Part.with_mass, moved, even)), own.box)
            fits.append(Adaptation(lent, lent, source_share=1.0, gains=None, center_weights=even))
            continue
        fits.append(fit := adapt(own))
        if problem.align and (unknown := np.isnan(shifts[:, free])).any():
            moves = median_and_spread(fit.density)[0] - [median_and_spread(center)[0] for center in before]
            shifts[:, free] = np.where(unknown, moves, shifts[:, free])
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
        counts = np.array([group.count for group in groups], dtype=float)
        centers = np.array([group.center_shares for group in groups]).T
        is_free = np.array([len(group.free) == len(group.pattern) for group in groups])
        centers = np.where((centers == 0) & (is_free | (counts > 0)), _UNFORESEEN, centers)
        centers /= centers.sum(axis=1, keepdims=True)
        trust = softmax(xlogy(counts, centers).sum(axis=1)).clip(_LEAST_TRUST)
        return cls(counts, trust @ centers / trust.sum(), 0.5 * is_free, mu)

    @property
    def alone(self) -> Floats:
        return np.asarray((self.counts + self.floor) / (self.counts + self.floor).sum())

    @property
    def borrowed(self) -> float:
        """The center's part in `weights`."""
        if self.mu is not None:
            return self.mu / (self.mu + 1)
        size, priors = self.counts.sum(), np.where(_ROWS_LENT[:, None], _ROWS_LENT[:, None] * self.center, 0.5)
        evidence = (gammaln(priors + self.counts) - gammaln(priors)).sum(axis=1)
        evidence += gammaln(priors.sum(axis=1)) - gammaln(priors.sum(axis=1) + size) + np.log(_CHANCES)
        return float(softmax(evidence) @ (_ROWS_LENT / (_ROWS_LENT + size)))

    @property
    def weights(self) -> Floats:
        return self.borrowed * self.center + (1 - self.borrowed) * self.alone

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
