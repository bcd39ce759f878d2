"""The fewest lines for one column, by Lahti's rule: no group has over 4.1% or under 0.9% past a common limit."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from denshare.data.groups import Group, Groups
from denshare.density.laws import KNOTS, LIMITS
from denshare.target.panel.column import ColumnLaws

FEW_BEYOND, MANY_BEYOND = 0.009, 0.041

_SCORES = np.array([[ndtri(FEW_BEYOND), KNOTS[LIMITS[0]], ndtri(MANY_BEYOND)]]) * [[1], [-1]]

_Block = tuple[tuple[int, int], ...]
"""For each axis, a run of its levels. One of categories has one level or all."""


class _Lines(NamedTuple):
    """Among as few lines, those that lie nearest to their groups' own limits come first."""

    number: int
    misfit: float
    blocks: tuple[_Block, ...]


def partition(laws: ColumnLaws, groups: Groups) -> list[Group]:
    """A common limit is the mean of its groups' warped limits. A key that is left out covers all of its values."""
    table = np.full((len(groups), 2, 3), np.nan)
    table[list(laws.places)] = laws.estimate.laws.at(_SCORES.ravel()).reshape(-1, 2, 3) * np.array([[1], [-1]])
    table = table.reshape(*map(len, groups.axes), 2, 3)

    @cache
    def as_one(block: _Block) -> _Lines | None:
        least, own, most = table[*(slice(*run) for run in block)].reshape(-1, 2, 3).transpose(2, 0, 1)
        common, slack = own.mean(axis=0), 1e-12 * np.abs(own)
        if not (np.isnan(own).all() or ((least - slack <= common) & (common <= most + slack)).all()):
            return None
        return _Lines(1, float(np.nansum(((own - common) / (most - least + slack + 1e-300)) ** 2)), (block,))

    def cut(block: _Block, at: int, *ends: int) -> list[_Block]:
        return [(*block[:at], run, *block[at + 1 :]) for run in pairwise(ends)]

    def splits(block: _Block) -> Iterator[list[_Block]]:
        wide = [at for at, (first, last) in enumerate(block) if last - first > 1]
        for at in wide:
            first, last = block[at]
            if groups.axes[at].categories:
                yield cut(block, at, *range(first, last + 1))
                continue
            for edge in range(first + 1, last):
                pieces = cut(block, at, first, edge, last)
                if len(wide) == 1 and not as_one(pieces[0]):
                    break
                yield pieces

    @cache
    def fewest(block: _Block) -> _Lines:
        return as_one(block) or min(_joined(list(map(fewest, pieces))) for pieces in splits(block))

    blocks = sorted(
        fewest(tuple((0, len(axis)) for axis in groups.axes)).blocks, key=lambda block: _order(block, groups)
    )
    return [
        {
            axis.name: axis.categories[first] if axis.categories else (axis.edges[first], axis.edges[last])
            for axis, (first, last) in zip(groups.axes, block, strict=True)
            if last - first < len(axis) or not axis.categories
        }
        for block in blocks
    ]


def shares_beyond(laws: ColumnLaws, places: list[int]) -> tuple[float, float]:
    """The least and the most that any of these laws has past one of their common limits."""
    own = laws.estimate
    common = np.broadcast_to(own.warp.inverse(own.laws.at(KNOTS[LIMITS])[places].mean(axis=0)), (len(own), 2))
    shares = ndtr(own.scores_nearest(common, KNOTS[LIMITS])[places] * [1, -1])
    return round(float(shares.min()), 4), round(float(shares.max()), 4)


def _joined(pieces: list[_Lines]) -> _Lines:
    blocks = tuple(block for own in pieces for block in own.blocks)
    return _Lines(len(blocks), sum(own.misfit for own in pieces), blocks)


def _order(block: _Block, groups: Groups) -> list[tuple[int, int]]:
    """Lines for everyone come first."""
    runs = zip(block, groups.axes, strict=True)
    return [(-1, 0) if axis.categories and last - first > 1 else (first, last) for (first, last), axis in runs]
