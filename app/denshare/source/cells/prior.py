"""The Gaussian process that carries each group's law away from the column's bell, in low rank.

    weight(group, function) = sum over r of loadings(group, r) * shared(r, function) + own(group, function)

Coefficients are independent. Those of one kind of basis function and one kind of loading form a block, and each block
has one variance, which the evidence sets.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from denshare.data.groups import Axis, Groups
from denshare.density import Floats, Indices
from denshare.source import tuning
from denshare.source.cells.bins import Bins
from denshare.source.cells.law import Basis
from denshare.source.survey.bell import log_heaviness

_WAVELENGTHS = {"slow": (3.5, np.inf), "medium": (1.4, 3.5), "fast": (0.55, 1.4)}  # in positions
_MOST_WAVES = 64
_LEAST_VARIATION = 0.03  # of a kernel over groups, that a loading must carry
_ALONG_AXES = ("shift", "stretch", "regions", "slow")


@dataclass(frozen=True, eq=False)
class Prior:
    basis: Basis
    """The groups' own coefficients use its first few functions."""
    loadings: Floats
    """For each shared coefficient, its weight in each group, (groups, shared)."""
    functions: Indices
    """For each shared coefficient, its basis function."""
    shared_blocks: Indices
    own_blocks: Indices
    variances: Floats
    """For each block, the usual one."""

    @classmethod
    def of(cls, bins: Bins, loadings: list[Floats], heaping: bool, is_curve: bool = False) -> Self:
        """`loadings` are those of `loadings_of`."""
        of_groups = tuning.STEP_VARIANCES if is_curve else tuning.GROUP_VARIANCES
        groups, bases = len(loadings[0]), _bases(bins)
        bases |= {"heaping": Basis.fixed(np.eye(len(bins)))} if heaping else {}
        of_all = tuning.SHARED_VARIANCES | {"heaping": tuning.HEAPING_VARIANCE}
        if groups == 1:  # they only tell groups apart
            del bases["shift"], bases["stretch"]
        kinds = sorted(bases, key=lambda kind: kind not in of_groups)
        ends = np.cumsum([len(bases[kind]) for kind in kinds])
        members = dict(zip(kinds, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        shared = [(loadings[0], kind, of_all[kind]) for kind in kinds if kind in of_all]
        shared += [(own, kind, of_groups[kind]) for own in loadings[1:] for kind in _ALONG_AXES if kind in of_groups]
        own_kinds = [kind for kind in kinds if kind in of_groups and groups > 1]
        return cls(
            Basis.joined([bases[kind] for kind in kinds]),
            np.hstack([np.repeat(own, len(members[kind]), axis=1) for own, kind, _ in shared]),
            np.concatenate([np.tile(members[kind], own.shape[1]) for own, kind, _ in shared]),
            np.repeat(np.arange(len(shared)), [own.shape[1] * len(members[kind]) for own, kind, _ in shared]),
            len(shared) + np.repeat(np.arange(len(own_kinds)), [len(members[kind]) for kind in own_kinds] or 0),
            np.array([*(variance for *_, variance in shared), *map(of_groups.get, own_kinds)]),
        )

    @property
    def aspects(self) -> Floats:
        """How much each of a group's own coefficients tells of its place and of its shape. A stretch tells of both."""
        of_place = self.basis.figures.frame[: len(self.own_blocks)] @ [1, 0.5]
        return np.column_stack([of_place, 1 - of_place])

    def in_groups(self, shared: Floats, own: Floats) -> Floats:
        """Each function's weight, (groups, functions, k), for `shared` (shared, k) and `own` (groups, own, k)."""
        weights = (self.functions == np.arange(len(self.basis))[:, None]) * self.loadings[:, None] @ shared
        weights[:, : own.shape[1]] += own
        return np.asarray(weights)


def loadings_of(groups: Groups) -> list[Floats]:
    """The ways in which groups are alike, each (groups, few): all, by a trend, near on one axis, and on every axis."""
    kernels = [_kernel(axis) for axis in groups.axes if len(axis) > 1]
    along = [[own if own is kernel else np.ones_like(own) for own in kernels] for kernel in kernels]
    loadings = [np.ones((len(groups), 1))]
    places = np.indices([len(axis) for axis in groups.axes]).reshape(-1, len(groups), 1)
    loadings += [2 * at / at.max() - 1 for at, axis in zip(places, groups.axes, strict=True) if len(axis.edges) > 4]
    for factors in along + [kernels] * (len(kernels) > 1):
        centred = (kernel := reduce(_product, factors)) - kernel.mean(axis=0)
        sizes, directions = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
        is_kept = sizes > _LEAST_VARIATION * sizes.sum()
        if 0 < is_kept.sum() < len(groups) - 1:  # or each group's own coefficients do the same
            loadings.append(directions[:, is_kept] * np.sqrt(sizes[is_kept]))
    return loadings + _along_a_curve(groups)


def _along_a_curve(groups: Groups) -> list[Floats]:
    """Bumps a few steps wide, as a newborn phase or a puberty is: for everyone alike, and for each category."""
    if not (axis := groups.smooth):
        return []
    places = np.linspace(0, len(axis) - 1, round((len(axis) - 1) / tuning.CURVE_REACH) + 1)
    bumps = np.exp(-(((np.arange(len(axis))[:, None] - places) / tuning.CURVE_REACH) ** 2))
    others = (lambda size: np.ones((size, 1))), np.eye
    kinds = [[bumps if own is axis else other(len(own)) for own in groups.axes] for other in others]
    return [reduce(_product, factors) for factors in kinds[: 1 + (len(groups) > len(axis))]]


def _product(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.kron(one, other))


def _kernel(axis: Axis) -> Floats:
    if axis.categories:
        return np.eye(len(axis.categories))
    places = np.linspace(0, 1, len(axis))
    return np.asarray(np.exp(-(((places[:, None] - places) / tuning.BAND_REACH) ** 2) / 2))


def _bases(bins: Bins) -> dict[str, Basis]:
    """A line and a square reweigh a bell without moving its ends, and `tails` makes those heavier or normal."""
    scores, positions = bins.scores[:, None], bins.positions
    line = tuning.STRAIGHT * np.arcsinh(scores.clip(-tuning.TREND_REACH, tuning.TREND_REACH) / tuning.STRAIGHT)
    tails = tuning.MOST_HEAVINESS * np.tanh(log_heaviness(scores) / tuning.MOST_HEAVINESS)
    bases = {"line": line, "square": line**2, "tails": tails, "modes": bins.modes}
    halves = np.arange(1, _MOST_WAVES + 1)
    waves = np.cos(np.pi * halves * (positions[1:] + positions[:-1])[:, None] / 2 / positions[-1])
    waves *= np.hypot(1, tuning.TAIL_GROWTH * line)
    wavelengths = 2 * positions[-1] / halves
    for kind, (shortest, longest) in _WAVELENGTHS.items():
        is_in = (shortest <= wavelengths) & (wavelengths < longest)
        powers = np.minimum(wavelengths[is_in], 2 * shortest) ** 2
        bases[kind] = waves[:, is_in] * np.sqrt(2 * powers / powers.sum())
    frames = {"shift": Basis.of_frame(0, len(bins)), "stretch": Basis.of_frame(1, len(bins))}
    return frames | {kind: Basis.moving(own) for kind, own in bases.items()} | {"regions": Basis.fixed(bins.regions)}
