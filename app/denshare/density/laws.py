"""One column's laws, one for each of several groups.

A law is a rising polyline of (value, normal score) points: the share below a value is Phi(score). It is straight
between its points, and runs straight on past its ends. A value that is repeated is an atom, such as a floor. A stretch
of nearly equal scores is a gap between two modes. Values are warped, so a log-normal law needs only two points.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import scipy
from scipy.special import ndtr, ndtri

from denshare.density.terms import Floats, Indices

MAX_SCORE = 7.0
"""A law ends here, with a share of 1e-12 left."""
KNOTS = np.array([-2.6, ndtri(0.025), -1, 0, 1, ndtri(0.975), 2.6])
"""The scores at which a law's standard errors are given."""
LIMITS, MEDIAN = [1, -2], 3
"""The places of the 95% limits and of the median among the knots."""

_LEAST_RISE = 1e-3  # in score, of an end segment that is carried on
_FAR_SCORE = 3.0  # past it so few values lie that a thinned law may stray further


@dataclass(frozen=True, eq=False)
class Laws:
    values: tuple[Floats, ...]
    scores: tuple[Floats, ...]
    """Each law's run from -`MAX_SCORE` to `MAX_SCORE`."""

    @classmethod
    def through(cls, values: Iterable[Floats], scores: Iterable[Floats]) -> Self:
        """From two or more points of each law. Neither their values nor their scores may fall."""
        lines = [_carried_on(*line) for line in zip(values, scores, strict=True)]
        return cls(tuple(line[0] for line in lines), tuple(line[1] for line in lines))

    @classmethod
    def through_knots(cls, knots: Floats) -> Self:
        """The smooth curves through values (laws, 7) at `KNOTS`, as a panel of format 2 means them."""
        knots = knots.reshape(-1, len(KNOTS))
        least = np.maximum(1e-3 * np.ptp(knots, axis=1) / np.ptp(KNOTS), 1e3 * np.spacing(np.abs(knots).max(initial=0)))
        slopes = np.maximum(np.diff(knots) / np.diff(KNOTS), least[:, None])
        at = np.array([-MAX_SCORE, *KNOTS, MAX_SCORE])
        heights = np.pad((np.pad(slopes, [(0, 0), (1, 1)], mode="edge") * np.diff(at)).cumsum(axis=1), [(0, 0), (1, 0)])
        scores = np.linspace(-MAX_SCORE, MAX_SCORE, 141)
        table = scipy.interpolate.PchipInterpolator(at, knots[:, [3]] + heights - heights[:, [4]], axis=1)(scores)
        return cls(tuple(np.maximum.accumulate(table, axis=1)), (scores,) * len(table))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, laws: Iterable[int]) -> Self:
        laws = list(laws)
        return type(self)(tuple(self.values[law] for law in laws), tuple(self.scores[law] for law in laws))

    def at(self, scores: Floats) -> Floats:
        """The values (laws, m) at `scores`, which are (m,) or (laws, m)."""
        asked = np.broadcast_to(scores, (len(self), scores.shape[-1]))
        return np.reshape(list(map(np.interp, asked, self.scores, self.values)), asked.shape)

    def scores_of(self, values: Floats, law: int, side: Literal["left", "right"] = "right") -> Floats:
        """At an atom, the score of its top, or with "left" of its foot."""
        if side == "left":
            return -np.interp(-values, -self.values[law][::-1], -self.scores[law][::-1])
        return np.interp(values, self.values[law], self.scores[law])

    def shares_below(self, values: Floats, law: int, side: Literal["left", "right"] = "right") -> Floats:
        """The share at or below each value, or with "left" strictly below."""
        return np.asarray(ndtr(self.scores_of(values, law, side)))

    @cached_property
    def atoms(self) -> Floats:
        """The values, in order, that are an atom of any law."""
        return np.unique(np.concatenate([np.empty(0), *(own[1:][np.diff(own) == 0] for own in self.values)]))


def normal_density(scores: Floats) -> Floats:
    return np.asarray(np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi))


def scores_of(shares: Floats) -> Floats:
    return np.asarray(ndtri(shares.clip(0, 1)).clip(-MAX_SCORE, MAX_SCORE))


def fewest_points(values: Floats, scores: Floats, tolerance: float, most: int) -> Indices:
    """The points of a polyline that keep it within `tolerance` in score, or the `most` that come nearest.

    Both ends of an atom are always among them, and so are the points about each 95% limit, which then stays as it is.
    This is Douglas and Peucker's method, on all segments at once.
    """
    rises = np.diff(values) > 0
    before, after = np.append(True, rises), np.append(rises, True)
    is_kept, is_free = before != after, before & after
    is_kept[[0, -1]] = True
    about_limits = (scores.searchsorted(KNOTS[LIMITS]) - [[0], [1]]).clip(0, len(scores) - 1)
    is_kept[about_limits] |= is_free[about_limits]
    allowed = tolerance * np.maximum(np.abs(scores) - _FAR_SCORE + 1, 1) ** 3
    while True:
        kept = np.flatnonzero(is_kept)
        errors = np.abs(np.interp(values, values[kept], scores[kept]) - scores) / allowed * (is_free & ~is_kept)
        worst = np.maximum.reduceat(errors, kept)[is_kept.cumsum() - 1]
        added = np.flatnonzero((errors == worst) & (errors > 1))
        if not len(added) or len(kept) >= most:
            return kept
        is_kept[added[np.argsort(-errors[added])[: most - len(kept)]]] = True


def _carried_on(values: Floats, scores: Floats) -> tuple[Floats, Floats]:
    if scores[0] > -MAX_SCORE:
        slope = (values[1] - values[0]) / max(scores[1] - scores[0], _LEAST_RISE)
        values, scores = np.append(values[0] - slope * (MAX_SCORE + scores[0]), values), np.append(-MAX_SCORE, scores)
    if scores[-1] < MAX_SCORE:
        slope = (values[-1] - values[-2]) / max(scores[-1] - scores[-2], _LEAST_RISE)
        values, scores = np.append(values, values[-1] + slope * (MAX_SCORE - scores[-1])), np.append(scores, MAX_SCORE)
    return values, scores
